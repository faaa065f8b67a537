trace-info(1)

# NAME

trace-info - say what a capture holds and how far to trust it

# SYNOPSIS

*trace-info* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Prints a capture's origin, events and time by state, the commands that can use it, and its findings,
each with its fix. Findings go to standard output here, and trip *--strict*.

JSON is an object, or an array of them for several captures, with these keys:

*file*, *container*, *kernel*, *arch*, *hostname*, *perf_version*, *cpus*, *command_line*
	Where it came from; null or empty if it does not say.

*scope*
	*system*, *some-cpus* or *tasks*.

*start_ns*, *duration_ns*, *lost_records*
	From the first timed event to the last.

*events*
	Each with *name*, *samples*, *per_second*, and *stacks*: *none*, *callchain* or *dwarf*.

*threads*, *silent_threads*, *span_ns*, *unsplit_ns*, *uncertain_ns*
	Summed over all threads.

*commands*
	The commands that can use it, though perhaps not with every option: without wakeups,
	*wait-hist* needs *--of offcpu*, *preempted* or *running*.

*findings*
	Each with *id*, *message* and *fix*.

# OPTIONS

## Output

*--format* text|tsv|json
	The default is *text*. TSV has the events only.

@include symbols.inc

@include capture.inc

@include general.inc

# EXAMPLES

```
trace-info perf.data
trace-info --strict --format json perf.data > info.json
```

# SEE ALSO

*offcpu-tools*(7), *trace-pack*(1), *perf-record*(1)
