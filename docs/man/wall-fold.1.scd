wall-fold(1)

# NAME

wall-fold - fold all of each thread's time, on CPU and off

# SYNOPSIS

*wall-fold* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Writes the lines of *offcpu-fold*(1) and of *oncpu-fold --weight time* together, in microseconds.
Each thread's lines add up to its wall time, so one graph shows whether a function is slow because
it computes or because it waits.

A thread's exact running time is shared among its CPU samples, by period. Without samples it is one
line, _NAME_;[running]. The options under Waits remove off-CPU time only.

# OPTIONS

## Output

@include event.inc

@include folded-time.inc

@include threads.inc

@include time.inc

@include waits.inc

@include stacks.inc

@include symbols.inc

@include capture.inc

@include general.inc

# EXAMPLES

```
perf record -g --switch-events -e sched:sched_switch,sched:sched_wakeup \\
    -e cpu-clock/freq=999/ -- COMMAND
wall-fold < perf.data | flamesvg > wall.svg
```

# SEE ALSO

*offcpu-tools*(7), *offcpu-fold*(1), *oncpu-fold*(1), *flamesvg*(1)
