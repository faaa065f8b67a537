trace-diff(1)

# NAME

trace-diff - say what changed between a good capture and a bad one

# SYNOPSIS

*trace-diff* [_OPTION_...] _BEFORE_ _AFTER_++
*trace-diff* [_OPTION_...] *--before* _FILE_... *--after* _FILE_...

# DESCRIPTION

Follows the time of the same work to its root causes in each capture, as *trace-report*(1) does, and
lists what differs, largest first. Times are summed over threads, without idle time. Causes are
matched by kind, program and function, whatever their threads, pids, containers and build paths.

## The work

It is the selected threads, or all of a recording of chosen processes. Of a whole machine's twelve
busiest programs, it is the recorded command; or else a client or a job rather than a server, and
of those the one that changed most. A program that starts during the capture, or is the recorded
command, includes its children. An older one that mostly waits for its children gives way to them,
and one that spends most of its time stalling another gives way to that.

## The unit

Without an option, *per* is the first of these that fits:

*run*
	The work begins and ends in every capture, with about as many requests.

*request*
	It is a client. Requests are counted from wakeups, so some may be missed, and an
	answer in two pieces may count twice. *--per* gives the true numbers. Or it is a server
	that woke as many unrecorded clients, or started as many threads, on both sides.

*wakeup*
	It is any other server whose clients were not recorded. Each wakeup for input counts.
	If it waits for input for under a fifth of its time, most requests need no wakeup: give
	*--per*. Where its answers or new threads would make it slower, and its wakeups do not,
	the outcome is *unknown*.

*second*, *cpu-second*
	Nothing can be counted; the latter is for threads that never idle.

Sleep counts where it delays the work: not between a load generator's requests, nor in a thread that
only ticks, nor after the end of the run if every capture ends so.

## Noise

Waiting for a CPU briefly, or behind other programs, is noise, also where a lock's holder or a
server did that waiting. So is waiting for perf's own locks, and the CPU time of a client that paces
itself, unless it doubles.

On a machine that others crowd, so are the turns of the work's own threads: waiting behind each
other for a CPU or an interpreter's lock, and a collector's waiting for a CPU or for its helpers. The
CPU time of those threads still counts. To gate on a loss of parallelism, use a quiet machine.

Noise decides the outcome only if it is the largest change and has a culprit.

A machine's speed varies, so the outcome is *same* within 25%. The margin is 10% if the largest change
is a sleep or a doubling, or if each side has several captures, which Welch's t-test must then tell
apart. It is never above *--fail-above*. A function is a change of its own if its samples differ by
three standard deviations.

# OPTIONS

## Comparison

*--before* _FILE_..., *--after* _FILE_...
	The captures of each side. Several give each change its standard deviation.

*--fail-above* _N_%
	Exit with status 3 if the time without noise grows by more, or the outcome is *unknown*.

*--with-noise*
	Let that gate count noise too.

*--format* text|json|folded|html
	The default is *text*. *folded* has microseconds per unit, for *flamesvg*(1); *html* is one page
	with the changes and that graph.

*-n*, *--limit* _N_
	Show _N_ changes in text; the default is 5, and 0 shows all.

## Unit of work

*--per* _A_,_B_
	How much work each side did; or a number for each capture, with those from before first.

*--requests* _FILE_, *--columns* _NAME_,..., *--log-format* _PATTERN_, *--between* _FRAME_
	Compare only the time in requests, as *request-report*(1) finds them. Give one log for all the
	captures, or repeat *--requests* for each.

@include threads.inc

@include time.inc

@include stacks.inc

@include sites.inc

@include symbols.inc

@include capture.inc

@include general.inc

# OUTPUT

JSON has *outcome* (*slower*, *faster*, *same* or *unknown*), *verdict*, *program*, *per* (*unit* with
*--per*), *findings*, and for each side, as *before\_* and *after\_*: *ns* per unit, *spread_ns*, *units*
and *elapsed_ns*. *without_noise* has the first two again.

*changes* add up to the whole difference. Each has *kind*, *summary*, *culprit* and *origin* as in
*trace-report*(1); *next*, *is_noise*, *is_within_spread*; and for each side *ns*, *spread_ns* and *waits*.

# FINDINGS

*different-recordings*
	The captures have different events or symbols. Only what all show is compared.

*other-work*
	Another program changed too, or a busier one is missing from some captures.

*uneven-runs*, *unknown-load*, *unknown-waits*, *unrecorded-peers*, *unexplained-change*
	The spread hides a large growth; there is no unit of work, or no true count; waiting cannot
	be told from idling; reads from outside, which may be for requests and so are noise, grew;
	or the run took longer than its changes explain. The outcome is then *unknown* rather than
	*same*.

# EXAMPLES

```
trace-record -o good.data -- ./old; trace-record -o bad.data -- ./new
trace-diff good.data bad.data
trace-diff --fail-above 10% --before main-*.data --after branch-*.data
```

# SEE ALSO

*offcpu-tools*(7), *trace-report*(1), *request-report*(1), *fold-diff*(1), *flamesvg*(1)
