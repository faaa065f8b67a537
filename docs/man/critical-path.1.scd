critical-path(1)

# NAME

critical-path - show what threads were ultimately waiting for

# SYNOPSIS

*critical-path* *-t* _TID_ | *-p* _PID_ | *--comm* _REGEX_ [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Follows the chosen threads' wakers, ranks the causes in which their waits end, and says who had the
CPU during runnable time. The paths add up to the threads' span or, with a wait option, to the waits
that it keeps. blame.md in the manual gives the method.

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

@include sites.inc

@include symbols.inc

@include capture.inc

@include general.inc

# OUTPUT

A folded line has a thread's name and frames, *[waiting for]*, the next thread's name and frames, and
so on, then the state of the last, and microseconds. A path keeps its first 126 threads,
*[more threads]* and the last.

JSON has *span_ns*, *threads* (*comm*, *pid*, *tid*, *span_ns*) and these:

*total_ns*
	The time explained, to which the causes add up.

*causes*
	Heaviest first. Each has *total_ns* and an activity: *comm*, *pid*, *tid*, *state*, *reason* and
	*site*, which is the innermost few of the program's frames, outermost first. For a blocked
	thread, *end* is interrupt, unknown-waker, unrecorded-waker, repeated-thread or still-waiting,
	and *waker* has a name if one is known. *chain* lists the activities along the heaviest route,
	from a chosen thread to the cause, and *chain_ns* is that route's time. For a runnable thread,
	*runnable_cause* is throttled, idle-cpu, contention, waking-cpu or unknown.

*cpu_occupants*
	The runnable time: *comm*, *pid*, *tid*, *cgroup* and *site* of the thread in front, *total_ns*,
	*cause* and *idle_cpu_ns*. The name is null where no thread is to blame.

*cgroups_in_front*, *throttled_ns*, *idle_cpu_ns*, *interrupted_ns*
	The same by *cgroup*, and in sum; and what interrupts took from the running time.

With *--slowest*, these move into each entry of *waits*, beside *start_ns* and the *waiter*'s
activity. Threads of one name share an entry, with null ids, unless *--root* tells them apart.

# EXAMPLES

```
critical-path -t 1234 --slowest 3 perf.data
critical-path -p 1234 --format folded perf.data | flamesvg > path.svg
```

# SEE ALSO

*offcpu-tools*(7), *lock-report*(1), *offcpu-fold*(1), *wait-hist*(1), *flamesvg*(1)
