offcpu-tools(7)

# NAME

offcpu-tools - where a thread's time went, and who kept it waiting

# SYNOPSIS

```
perf record -a -g -e sched:sched_switch,sched:sched_wakeup -- sleep 10
offcpu-fold < perf.data | flamesvg > out.svg
```

# DESCRIPTION

Small filters that read perf's scheduler captures offline, on any machine and
without perf. Data goes to standard output and warnings to standard error. What
a capture cannot show is labelled so, and the warning gives the *perf record*
line that would show it.

# COMMANDS

## Reading captures

A capture is perf.data in any form, or *perf script* text.

*trace-info*(1)
	What is in a capture, and how far to trust it.

*thread-states*(1)
	Time per thread and state, as a table, a timeline or a Perfetto trace.

*offcpu-fold*(1)
	Time off CPU by stack and state, as folded stacks.

*oncpu-fold*(1)
	CPU samples by stack.

*wall-fold*(1)
	All time, on CPU and off, in one unit.

*wait-hist*(1)
	Percentiles and histograms of scheduler and block I/O latency.

*lock-report*(1)
	Locks ranked by waiting, and what their holders were doing.

*critical-path*(1)
	What a thread was ultimately waiting for.

*trace-pack*(1)
	Collects what is needed to name a capture's frames on another machine.

## Reading folded stacks

A folded stack is a line of frames, root first and separated by semicolons, and
then a count. These commands also read the output of bcc and bpftrace, and flame
graph SVGs.

*flamesvg*(1)
	An interactive flame graph.

*fold-top*(1)
	A ranked table of frames.

*fold-diff*(1)
	What changed between two profiles.

*fold-filter*(1)
	Merges, focuses and prunes profiles; exports to pprof and speedscope.

# RECORDING

The line in the synopsis is enough for most questions. These also show wakers
and time on CPU. The first records the machine, with the addresses of locks (on
arm64, give x0,x1); the second records one program.

```
EVENTS="-e sched:sched_switch,sched:sched_wakeup,sched:sched_waking
        -e cpu-clock/freq=999/"
perf record $EVENTS --buildid-all -g --user-regs=di,si -a -- sleep 10
perf record $EVENTS --buildid-all --call-graph dwarf,4096 \\
        -m 64M --switch-events -- COMMAND
```

# THREAD STATES

A thread's states add up to its span, to the nanosecond.

*running*
	On a CPU.

*blocked*
	From a switch-out, when it cannot run, to its wakeup.

*woken*
	Runnable, from the wakeup to the switch-in.

*preempted*
	Runnable, from a switch-out when it could have run on.

*unsplit*
	Blocked and then woken, with no wakeup recorded to divide the two.

*uncertain*
	Across a missing switch-in or lost records: an upper bound on time off CPU.

@include findings.inc

# EXIT STATUS

0 when done, perhaps with warnings; 1 for unusable input or failed output; 2 for
wrong usage; 3 when *--strict* or *--fail-above* trips.

# ENVIRONMENT

*TMPDIR*
	Where input that must be read twice or out of order is kept meanwhile.

*DEBUGINFOD_URLS*
	The servers that *--debuginfod* asks. Nothing else uses the network.

# SEE ALSO

*perf-record*(1), and the manual in share/doc/offcpu-tools under the prefix of
the installation.
