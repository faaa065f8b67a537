request-report(1)

# NAME

request-report - say why the slow requests were slow

# SYNOPSIS

*request-report* [_OPTION_...] [_CAPTURE_]

# DESCRIPTION

A request is a thread and a time. This gives their percentiles, what the slow ones spend that typical
ones do not, and each slow one's causes, which add up to its duration. Without one of the three ways
to find requests, it suggests frames for *--between*, and exits with status 2. The capture is found
as in *trace-report*(1).

# OPTIONS

## Requests

*--requests* _FILE_
	The program's log; see LOGS.

*--columns* _NAME_,...
	The log's columns, in place of a header. Any unknown name skips one.

*--between* _FRAME_
	From the wakeup of one wait under this user or kernel function to the start of the next. If the
	function itself waits, the waits of its callees do not count. If no
	function has just that name, its ending serves: *accept* finds accept4 and Server::accept.

*--begin* _EVENT_, *--end* _EVENT_
	Between two tracepoints or probes of one thread. An end belongs to the latest beginning.

## Report

*--format* text|json|folded|html
	Folded has microseconds per typical and per slow request, which *flamesvg*(1) compares.
	*html* opens each slow request on a timeline.

@include html.inc

*--slowest* _N_
	How many requests are slow; the default is 5.

@include threads.inc

@include time.inc

@include stacks.inc

@include sites.inc

@include symbols.inc

@include capture.inc

@include general.inc

# LOGS

Rows are _tid start end_ [_label_], separated by commas, tabs, semicolons or spaces. A header, under
up to 20 lines of title, names another order, in any case and spelling:

|[ *Column*
:[ *Also called*
|  tid
:  thread, lwp; pid, for a process with one active thread
|  start
:  begin, start time
|  end
:  finish, stop, msec
|  duration
:  request_time, latency, elapsed
|  label
:  name, route, uri, path, url

Any two of start, end and duration suffice. Numbers are seconds, unless a unit follows them or the
column's name, as in *duration_ms*. Times are the capture's, or since 1970, or ISO 8601 (UTC without a
zone); the last two need *perf record -k monotonic*. Requests not wholly inside the capture are counted
and left out. A bad row is an error. The limits are 1 MiB a row, 256 columns and 100,000,000 rows.

# OUTPUT

JSON has *requests*, *p50_ns*, *p90_ns*, *p99_ns* and *max_ns* by nearest rank, and the same in *labels*
for each *label*; the counts *outside*, *unmatched* and *shared*; *findings*; and:

*slow*
	*label*, *comm*, *pid*, *tid*, *start_ns*, *duration_ns*, *shared*, and *causes*: *kind*, *summary*,
	*culprit*, *delay_ns* and the *count* of waits or runs. Kinds and culprits are *trace-report*(1)'s,
	with running, sleep, other and unknown besides.

*excess*
	Causes, with the average *slow_ns* and *typical_ns*.

# EXAMPLES

```
request-report --between do_epoll_wait --comm redis perf.data
request-report --requests log.csv --format folded perf.data | flamesvg > tail.svg
```

# SEE ALSO

*offcpu-tools*(7), *trace-record*(1), *trace-report*(1), *wait-hist*(1)
