critical-path(1)

# NAME

critical-path - show what threads were ultimately waiting for

# SYNOPSIS

*critical-path* *-t* _TID_ | *-p* _PID_ | *--comm* _REGEX_ [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Replaces each blocked interval of the chosen threads with what its waker did over the same time,
recursively, across threads and processes. A path ends at any other state, at an interrupt or an
unknown waker, and at a repeated thread. Time outside a waker's span stays with the waiter.

The paths add up to the threads' span. With a wait option, they start only from the waits that it
keeps, and add up to those.

The text ranks the causes in which paths end, each with the threads that it held up, and says who
was on the CPU during runnable time. Record with *-a* and sched:sched_waking to know every waker, and
with CPU samples to know what running threads did.

# OPTIONS

## Report

*--format* text|json|folded
	See *OUTPUT*. Only folded takes several captures, which it adds up.

*--slowest* _N_
	Explain only the _N_ longest waits of the chosen threads, from switch-out to switch-in. Text and
	JSON take them one by one; folded output adds them up.

*-n*, *--limit* _N_
	Show at most _N_ causes in text; the default is 10. With 0, show all, however small.

*--precise*
	Give folded microseconds with three decimals, so that they add up exactly.

@include threads.inc

@include time.inc

@include waits.inc

@include stacks.inc

@include symbols.inc

@include capture.inc

@include general.inc

# OUTPUT

A folded line has a thread's name and frames, *[waiting for]*, the next thread's name and frames, and
so on, then the state of the last, and microseconds. Past 128 hops, *[more threads]* stands for the
middle of a path.

JSON has *span_ns*, *threads* (*comm*, *pid*, *tid*, *span_ns*) and these:

*total_ns*
	The time explained, to which the causes add up.

*causes*
	Heaviest first. Each has *total_ns* and an activity: *comm*, *pid*, *tid*, *state*, *reason* and
	*site*, which is the innermost few of the program's frames, outermost first. For a blocked
	thread, *end* is interrupt, unknown-waker, unrecorded-waker, repeated-thread or still-waiting,
	and *waker* has a name if one is known. *chain* lists the activities along the heaviest route,
	from a chosen thread to the cause, and *chain_ns* is that route's time.

*cpu_occupants*
	Who had the CPU during runnable time: *comm*, *pid*, *tid* and *total_ns*. A null name is an idle
	or unrecorded CPU.

With *--slowest*, those three move into each entry of *waits*, beside *start_ns* and the *waiter*'s
activity. Threads of one name share an entry, with null ids, unless *--root* tells them apart.

# EXAMPLES

```
perf record -a -g -e sched:sched_switch,sched:sched_waking -e cpu-clock/freq=999/ -- sleep 10
critical-path --comm client perf.data
critical-path -t 1234 --slowest 3 perf.data
critical-path -p 1234 --format folded perf.data | flamesvg > path.svg
```

# SEE ALSO

*offcpu-tools*(7), *lock-report*(1), *offcpu-fold*(1), *wait-hist*(1), *flamesvg*(1)
