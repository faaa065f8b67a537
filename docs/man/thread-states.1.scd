thread-states(1)

# NAME

thread-states - show how each thread's wall time divides

# SYNOPSIS

*thread-states* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Lists each thread with its wall time and the states that add up to it, those that wanted a CPU for
longest first. states.md in the manual defines them. No stacks are needed.

The text table ends each row with a verdict:

*throttled by*..., *shares CPU*..., *short of CPU*...
	Runnable for at least a fifth of its wall time, by the main cause. The cures follow the table.

*loses*...
	Interrupts took a fifth of its wall time.

*busy*
	Running for at least half of its wall time.

*waiting*, *off CPU*, *unclear*
	Mostly blocked, unsplit or uncertain.

*silent*
	No event names it. The text table only counts these if there are over twenty.

A text table of over thirty rows, many of which share a name, is followed by the sums by name.

TSV and JSON have *pid*, *tid*, *comm*, *span_ns*, *running_ns*, *woken_ns*, *preempted_ns*,
*blocked_ns*, *unsplit_ns*, *uncertain_ns*, the switch-outs as *voluntary* and *involuntary*, and
*global_tid*, the id outside the recorder's pid namespace. An id is -1 if the capture does not give
it, and 0 for a thread outside that namespace. Then come two parts of runnable time, *throttled_ns* and
*idle_cpu_ns* (another CPU idled), one of running time, *interrupted_ns*, and *cgroup*; each is
empty or null where the capture cannot tell. JSON is an array with an object for each row.

# OPTIONS

## Output

*--format* text|tsv|json|trace|svg
	The default is *text*. For *trace* and *svg*, see TIMELINES.

*--by* tid|comm|pid|cgroup
	Sum the threads. TSV and JSON add *threads*, and leave out the ids and names that differ.

*--throttling*
	List only the throttling, which text otherwise shows below the table. A row has *cgroup* (or
	without one, a *comm* and *pid*), *cpu*, *throttled_ns*, *periods*, *period_ns* and *evidence*.
	Time counts once however many threads waited, as in the kernel's cpu.stat.

*--intervals*
	List every interval of one capture, by start. TSV and JSON have *tid*, *comm*, *state*,
	*start_ns*, *end_ns*, *cpu*, *waker_tid* and *waker*, which is a name or *[interrupt]*. The CPU
	of a runnable interval is the one that the thread then ran on. Then come *pid*, *reason*, *cause*
	(the kind that has most of the wait, as in *trace-report*(1), or *idle*), *culprit_tid* and *stack*,
	folded. diagnoses.md has a query for SQLite.

@include threads.inc

@include time.inc

@include symbols.inc

@include capture.inc

@include general.inc

# TIMELINES

Both take one capture, and follow the selection of threads and time.

*--format svg* draws a row for each thread. Each pixel column stacks its states, giving even the briefest
a pixel, so the file does not grow with the capture. Up to 250 wakeups are drawn as arrows, and up to
500 threads: those that wanted a CPU for longest. Point at an interval for its time, cause and
waker. Throttling is red, and an arrowhead marks a wait that is cut short.

*--format trace* writes trace-event JSON, for Perfetto and Chromium's performance panel: a slice for
each interval, named by its state, with *cpu*, *waker*, *reason*, *stack*, *behind*, *throttled_ns* and
*cut* where they apply. Each wakeup between selected threads is a flow, from the waker's act to the
switch-in. Times are perf's, in microseconds; round them to three decimals. After 25 days of uptime they
are less *otherData.offset_seconds*. A thread outside the recorder's pid namespace has its global id plus
10,000,000. The file takes several hundred bytes an interval, so select from a long capture.

# EXAMPLES

```
thread-states -u perf.data
thread-states --intervals -t 4021 --time +2,+2.5 --format tsv perf.data
thread-states -p 4020 --format svg perf.data > timeline.svg
```

# SEE ALSO

*offcpu-tools*(7), *offcpu-fold*(1), *wait-hist*(1), *critical-path*(1)
