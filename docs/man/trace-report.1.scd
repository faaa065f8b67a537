trace-report(1)

# NAME

trace-report - rank what went wrong in a capture, and name the culprits

# SYNOPSIS

*trace-report* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Follows each delay to its root cause. Stalls come first, by the victims' summed delay, then
dependencies. diagnoses.md in the manual has the kinds, the thresholds and the method. The selection
chooses victims; kernel threads and the recorder are victims only if it names them.

Several captures give one ranked report. Without any, it reads standard input, or ./perf.data if
that is a terminal or empty. Findings are part of the output.

# OPTIONS

## Report

*--format* text|json|html
	The default is *text*. *html* is one page to explore and to send; see html-report.md.

@include html.inc

*-n*, *--limit* _N_
	Show _N_ diagnoses in text; the default is 3, and 0 shows all.

*--fail-above* _TIME_
	Exit with status 3 unless the captures show that no stall is larger: also if they cannot tell, or
	more time than this is uncertain. In microseconds, or with a unit.

@include threads.inc

@include time.inc

@include stacks.inc

@include sites.inc

@include symbols.inc

@include capture.inc

@include general.inc

# OUTPUT

JSON has *outcome* (*stall*, *no-stall* or *unknown*), *verdict*, *findings* and these:

*diagnoses*
	*kind*, *is_stall*, *delay_ns*, *summary*, *evidence*, *cure*, *next* (a command), *subject* (the
	lock, handler or device), *capture*, *host*, *victims* (*comm*, *pid*, *tid*, *delay_ns*), *worst*
	(a victim, with *start_ns* and *end_ns*) and *culprit*: *comm*, *pid*, *tid*, *cgroup*, *title*, *stack* and
	*site*, both root first. The culprit and any of its members may be null. For interrupts, its name
	is the handler's. *burst* is null, or the *start_ns* and *end_ns* of the only time that is counted.
	*via* lists, as *victims* does, up to eight threads that the delay came through. *origin* is null, or
	like *culprit* the client or parent that it acted for; the *threads* of each is how many of that
	name share the blame. *rule* says which case of the kind it is. *gain* has *elapsed_ns*, *predicted_ns*,
	*is_bound* and more of *what-if*(1), for the work of these victims without the cause. Of long work only the middle
	is replayed (*is_from_part*). It is null for a hang, beyond the tenth diagnosis, and where the replay misses
	the recording or that part is not typical.

*captures*
	*name*, *host*, *start_ns*, *end_ns*, *threads*, *silent_threads*; their time as *running_ns*,
	*runnable_ns*, *waiting_ns*, *idle_ns* and *unknown_ns*; *unexplained_ns*; *hottest* (*comm*, *function*,
	*threads*, *running_ns*); and the kinds that went *unchecked*.

# EXAMPLES

```
trace-record -a -- sleep 10 && trace-report
trace-report --format json --fail-above 500ms host-*.data
```

# SEE ALSO

*offcpu-tools*(7), *trace-record*(1), *request-report*(1), *lock-report*(1), *critical-path*(1)
