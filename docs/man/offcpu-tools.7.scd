offcpu-tools(7)

# NAME

offcpu-tools - where a thread's time went, and who kept it waiting

# SYNOPSIS

```
trace-record -a -- sleep 10 && trace-report
offcpu-fold < perf.data | flamesvg > out.svg
```

# DESCRIPTION

Small filters that read perf's scheduler captures offline. Data goes to standard output and warnings
to standard error. What a capture cannot show is labelled so, and a warning gives the recording that
would show it. The manual explains recording, thread states and the methods.

# COMMANDS

## From a slow machine to the culprit

*trace-record*(1)
	A capture with what the analyses need.

*trace-report*(1)
	What went wrong, ranked.

*what-if*(1)
	How much a fix would gain.

*trace-diff*(1)
	What changed between two captures.

*request-report*(1)
	Why the slow requests were slow.

## Reading captures

*trace-info*(1)
	What a capture holds, and how far to trust it.

*thread-states*(1)
	Time per thread and state; timelines.

*offcpu-fold*(1)
	Time off CPU, by stack.

*oncpu-fold*(1)
	CPU samples, by stack.

*wall-fold*(1)
	Both, in one unit.

*wait-hist*(1)
	Latency percentiles and histograms.

*lock-report*(1)
	Contended locks and their holders.

*critical-path*(1)
	What a thread ultimately waited for.

*trace-pack*(1)
	Binaries and symbols, for another machine.

## Reading folded stacks

*flamesvg*(1)
	A flame graph.

*fold-top*(1)
	A ranking of frames.

*fold-diff*(1)
	What changed.

*fold-filter*(1)
	Merging, filtering and exports.

# TABLES

Text is for people, and may change. In TSV and JSON, times are integer nanoseconds, and columns and
keys are never removed or renamed. Unprintable bytes become \\xNN, and a TSV cell that a spreadsheet
would take for a formula gets a leading '.

@include findings.inc

# LIMITS

*perf.data*
	8,192 CPUs; 8,192 events with 4,194,304 ids; 65,535 bytes a record; 64 MiB of formats in a pipe;
	4,194,304 steps back in time a round; 5,000-fold expansion past 64 MiB.

*perf script text*
	16 MiB an event. CPUs from 8,192 and event names past 65,536 are skipped.

*ftrace text*
	8,192 CPUs; 65,536 kinds of event; 4,096 events between one and its stack.

*simpleperf*
	As perf.data, and 256 MiB a record that comes in parts.

*Captures*
	All threads' times must add up to less than 2^64 ns (584 years).

*Stacks*
	DWARF for x86-64 and arm64, to 4,096 frames. The kernel silently cuts frame-pointer chains at
	kernel.perf\_event\_max\_stack (127). Deferred stacks cost 20 bytes a sample. Split DWARF and
	compressed kernel modules are not read. Text keeps perf's names, whatever the symbol options.

*Folded input*
	Counts and totals to 2^64 - 1, exact to 9 decimals; 32 MiB a line. An SVG may have 2^26 frames in
	its stacks and no XML entity; nothing outside it is loaded.

# ENVIRONMENT

*TMPDIR*
	Holds piped or compressed input that is read twice or out of order: file-mode perf.data, ftrace, waiting
	records past 8 MiB, a differential past 1 MiB.

*OFFCPU_THREADS*
	1 keeps all work on one thread, as does confinement to one CPU. More adds a worker that reads
	ahead, and lets up to four captures, or changes of *what-if*, be worked on at once. The default is the
	number of CPUs. Captures take turns once 2 GB are needed, or an eighth of the memory of the machine, the
	container or *ulimit -m*. The output is the same.

*DEBUGINFOD_URLS*
	The servers that *--debuginfod* asks, through libdebuginfod. 

# SEE ALSO

*perf-record*(1), and the manual in share/doc/offcpu-tools under the prefix of
the installation.
