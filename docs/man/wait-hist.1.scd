wait-hist(1)

# NAME

wait-hist - percentiles and histograms of scheduler and block I/O latency

# SYNOPSIS

*wait-hist* [_OPTION_...] [_CAPTURE_...]

*wait-hist* *--merge* [_OPTION_...] [_JSON_...]

# DESCRIPTION

Measures one kind of interval, and gives its percentiles, its maximum, when and
to whom the worst case happened, and a histogram. Several captures are added up.

Percentiles are by nearest rank, within 0.5%; other figures are exact. A percentile is withheld unless
a value can lie beyond it: p50 needs 2 values, p90 10, p99 100 and p99.9 1,000. Incomplete intervals
are counted as *censored*.

# OPTIONS

## Histogram

*--of* woken|preempted|runnable|blocked|offcpu|running|block-io
	What to measure:

	- *woken*, the default: from wakeup or creation to switch-in.
	- *preempted*: from a switch-out while runnable to switch-in.
	- *runnable*: both of those.
	- *blocked*: from a blocking switch-out to wakeup.
	- *offcpu*: whole waits, from switch-out or creation to switch-in.
	- *running*: from switch-in to switch-out.
	- *block-io*: from block:block\_rq\_issue to block:block\_rq\_complete.

	The options under Waits do not go with *running* or *block-io*, and *-m* and *-M* test the whole wait.

*--by* none|comm|tid|cpu|reason|device|cgroup
	A histogram for each thread name, thread, CPU, wait reason, MAJOR:MINOR or cgroup, by falling total. The
	CPU is where a runnable thread ran next, a blocked one stopped, or a request was issued. An
	unrecorded key is *[unknown]*.

*--format* text|tsv|json|svg
	The default is *text*.

*-n*, *--limit* _GROUPS_
	In text and SVG, draw bars for this many groups, those with the most
	time first. The default is 8, and 0 draws all. Tables list every group,
	and the SVG begins with their sum.

*--merge*
	Add up files written by *--format json*, in any order, with the same bytes as one run
	over their captures. They must agree in *--of* and *--by*. A file may be
	compressed, and may hold several documents in a row.

*--baseline* _FILE_
	Compare with a file written by *--format json*, whose *--of* and *--by* become the defaults.
	Text shows both distributions. TSV has *figure*, *baseline_ns* and *now_ns* for all groups
	together. JSON has the old groups under *baseline*.

*--fail-above* _PERCENTILE_:_GROWTH_,...
	Exit with status 3 if p50, p90, p99 or p99.9 of all groups together grew by more than a share
	of the baseline's, as in *p99:20%*, or a time, as in *p99:5ms*. Too few durations on either side
	for that percentile is an error.

@include threads.inc

@include time.inc

@include waits.inc

@include symbols.inc

@include capture.inc

@include general.inc

# OUTPUT

TSV has a row per group: *key*, *comm*, *count*, *p50_ns*, *p90_ns*, *p99_ns*,
*p999_ns*, *max_ns*, *total_ns*, *censored*, *worst_start_ns*, *worst_tid*,
*worst_comm* and *worst_host*.

JSON has *format* ("wait-hist"), *version* (1), *of*, *by*, *censored* and *groups*. A group has *key*,
*count*, the percentiles or null, *min_ns*, *max_ns*, *total_ns*, *censored*, *censored_max_ns*, with
*--by tid* also *comm*, and:

*worst*
	*start_ns*, *pid*, *tid*, *comm*, *cpu* and *host* of the earliest maximum; null where unknown.

*buckets*
	*low_ns*, *high_ns* (exclusive) and *count*, ascending, without empty ones. They are 1 ns wide
	below 200 ns, 2 ns from there and 5 ns from 500 ns; each decade repeats that at ten times the size.

A document may have 256 MiB and eight million values, and is refused if its figures contradict its
buckets. Warnings are not saved. Keys may be added within a version.

# EXAMPLES

```
wait-hist --of blocked --by reason -p 1234 perf.data
wait-hist --of block-io --by device --format svg perf.data > io.svg
parallel wait-hist --format json ::: *.data | wait-hist --merge
```

# SEE ALSO

*offcpu-tools*(7), *thread-states*(1), *critical-path*(1)
