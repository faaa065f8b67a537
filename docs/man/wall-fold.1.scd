wall-fold(1)

# NAME

wall-fold - fold all of each thread's time, on CPU and off

# SYNOPSIS

*wall-fold* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Writes the lines of *offcpu-fold*(1) and of *oncpu-fold --weight time* together, in microseconds.
Each thread's lines add up to its wall time, so one graph shows whether a function is slow because
it computes or because it waits.

The options under Waits remove off-CPU time only.

# OPTIONS

## Output

@include event.inc

@include fold-waits.inc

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
wall-fold < perf.data | flamesvg > wall.svg
```

# SEE ALSO

*offcpu-tools*(7), *offcpu-fold*(1), *oncpu-fold*(1), *flamesvg*(1)
