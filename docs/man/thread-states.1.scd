thread-states(1)

# NAME

thread-states - show how each thread's wall time divides

# SYNOPSIS

*thread-states* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Lists each thread with its wall time and the states that add up to it, those that wanted a CPU for
longest first. *offcpu-tools*(7) explains the states. No stacks are needed.

The text table ends each row with a verdict:

*short of CPU*
	Runnable for at least a fifth of its wall time.

*busy*
	Running for at least half of its wall time.

*waiting*, *off CPU*, *unclear*
	Mostly blocked, unsplit or uncertain.

*silent*
	No event names it. The text table only counts these if there are over twenty.

TSV and JSON have *pid*, *tid*, *comm*, *span_ns*, *running_ns*, *woken_ns*, *preempted_ns*,
*blocked_ns*, *unsplit_ns*, *uncertain_ns*, the switch-outs as *voluntary* and *involuntary*, and
*global_tid*, the id outside the recorder's pid namespace. An id is -1 if the capture does not give
it, and 0 for a thread outside that namespace. JSON is an array with an object for each row.

# OPTIONS

## Output

*--format* text|tsv|json
	The default is *text*.

*--intervals*
	List every interval of one capture, by start. TSV and JSON have *tid*, *comm*, *state*,
	*start_ns*, *end_ns*, *cpu*, *waker_tid* and *waker*, which is a name or *[interrupt]*. The CPU
	of a runnable interval is the one that the thread then ran on.

@include threads.inc

@include time.inc

@include symbols.inc

@include capture.inc

@include general.inc

# EXAMPLES

```
perf record -a -e sched:sched_switch,sched:sched_wakeup -- sleep 10
thread-states -u perf.data
thread-states --intervals -t 4021 --time +2,+2.5 --format tsv perf.data
```

# SEE ALSO

*offcpu-tools*(7), *offcpu-fold*(1), *wait-hist*(1), *critical-path*(1)
