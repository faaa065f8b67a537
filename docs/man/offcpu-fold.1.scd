offcpu-fold(1)

# NAME

offcpu-fold - fold the time that threads spent off CPU, by stack and state

# SYNOPSIS

*offcpu-fold* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Writes a line for each stack at which threads waited: the thread's name, user frames, kernel frames,
the state, and microseconds. The states are *[blocked]*, *[unsplit]* and *[uncertain]*, each with its
reason if known, as in *[blocked:futex]*; *[runnable:woken]* and *[runnable:preempted]*. Several
captures are added up.

# OPTIONS

## Output

*--weight* count|time
	Write the number of waits, with no state frame, or their time (the default).

*--wakers*
	Above blocked time, add a frame named \-\-, the waker's frames from leaf to root, and its name,
	as bcc's offwaketime does. The name is *[interrupt]* for a timer or a device, and *[unknown]*
	where the capture cannot tell. Record sched:sched_waking to know every waker.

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
offcpu-fold -u --state blocked -m 5ms --exclude-reason poll,sleep perf.data
offcpu-fold --wakers --comm postgres perf.data | flamesvg > wakers.svg
```

# SEE ALSO

*offcpu-tools*(7), *wall-fold*(1), *thread-states*(1), *flamesvg*(1), *lock-report*(1)
