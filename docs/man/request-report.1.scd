request-report(1)

# NAME

request-report - say why the slow requests were slow

# SYNOPSIS

*request-report* [_OPTION_...] [_CAPTURE_]

# DESCRIPTION

A request is a thread and a time. This gives their percentiles, what the slow ones spend that typical
ones do not, and each slow one's causes, which add up to its duration. Without one of the ways
to find requests, it suggests frames for *--between*, and exits with status 2. The capture is found
as in *trace-report*(1).

# OPTIONS

## Requests

*--requests* _FILE_
	The program's log; see LOGS.

*--columns* _NAME_,...
	A table's columns, in place of a header; an unknown name skips one. Or give some fields their
	meaning: *end=ts,duration_ms=took*. *tid=* ignores the log's ids.

*--log-format* _PATTERN_
	The lines of any other log, in the manner of nginx: *'$pid [$msec] ${took_ms}ms $uri'*.

*--between* _FRAME_
	From the wakeup of one wait under this user or kernel function to the start of the next. If the
	function itself waits, the waits of its callees do not count. If no
	function has just that name, its ending serves: *accept* finds accept4 and Server::accept.

*--begin* _EVENT_, *--end* _EVENT_
	Between two tracepoints or probes of one thread. An end belongs to the latest beginning.

*--marker* _NAME_
	The spans that a program wrote to ftrace's *trace_marker*, for frames and real-time loops: atrace's
	*B|*_PID_*|*_NAME_ and *E*, its *S* and *F*, or _NAME_ beside *begin* or *start* and then *end*, *stop* or
	*done*. Details may follow the name after a space.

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

These need no option, even behind the prefix of Kubernetes, docker or journalctl:

- PostgreSQL's durations, with a prefix that begins *%m [%p* or *%n %p*, or in csvlog or jsonlog;
- the default formats of Envoy and Istio;
- JSON lines and _key_=_value_ lines;
- tables of _tid start end_ [_label_], parted by commas, tabs, semicolons or spaces. A header, under
  up to 20 lines of title, names another order.

Keys and headers have these names, in any case and spelling:

|[ *Column*
:[ *Also called*
|  tid
:  thread, lwp; pid, process
|  start
:  begin, start time
|  end
:  finish, stop, msec; outside tables also time, timestamp, ts
|  duration
:  request_time, latency, elapsed, took
|  label
:  name, route, uri, path, url

Any two of start, end and duration suffice. Numbers are seconds, unless a unit follows them or the
name, as in *duration_ms*. The units of nginx, Envoy, Caddy, Traefik, pino, lograge, MongoDB and Elastic's schema
are known; any other key without a unit gets a warning, or is refused if its numbers are whole. Times
are the capture's, or since 1970, or ISO 8601; the last two need *perf record -k monotonic*, and
fractions of a second. No zone means UTC, and a name such as IST needs *TZ*.

Without ids, *-t*, *-p* or *--comm* names the server. Where that, or a pid, means several threads, a
request goes to the one that ran at its start and end, or is left out if that cannot be told. A
request that moves between threads, as a goroutine may, is not followed. A log is refused if
its ids mean threads that slept through most requests, as a container's pid 1 may.

Requests not wholly inside the capture are counted and left out. So are other lines, and a
half-written last one. A log is refused if no more lines are requests than are unreadable; a server's
other messages do not count for that. The limits are 1 MiB a line, 256 fields and 100,000,000 requests.

# OUTPUT

JSON has *requests*, *p50_ns*, *p90_ns*, *p99_ns* and *max_ns* by nearest rank, and the same in *labels*
for each *label*; the counts *outside*, *unmatched*, *shared* and *skipped* (lines); *findings*; and:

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
