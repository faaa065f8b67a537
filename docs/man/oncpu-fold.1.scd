oncpu-fold(1)

# NAME

oncpu-fold - fold the samples of a capture by stack

# SYNOPSIS

*oncpu-fold* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Writes one line for each sampled stack: the thread's name, user frames, kernel frames, and the
number of samples. Samples of an idle CPU stand under *swapper*. Several captures are added up.

# OPTIONS

## Output

*--weight* count|time|period
	Write the number of samples (the default), microseconds under *[running]*, or the sum of the
	samples' periods.

	For time, each thread's exact running time is shared among its samples, by period. A thread with
	no sample gets a line without frames, and idle CPUs get none. In a capture without switches, time
	is estimated from the periods of cpu-clock or task-clock.

@include event.inc

@include folded-time.inc

@include threads.inc

@include time.inc

@include stacks.inc

@include symbols.inc

@include capture.inc

@include general.inc

# EXAMPLES

```
perf record -g -F 999 -- COMMAND
oncpu-fold < perf.data | flamesvg > cpu.svg
oncpu-fold --event cache-misses --weight period perf.data
```

# SEE ALSO

*offcpu-tools*(7), *wall-fold*(1), *flamesvg*(1), *fold-top*(1)
