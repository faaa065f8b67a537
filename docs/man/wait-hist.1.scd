wait-hist(1)

# NAME

wait-hist - percentiles and histograms of scheduler and block I/O latency

# SYNOPSIS

*wait-hist* [_OPTION_...] [_CAPTURE_...]

*wait-hist* *--merge* [_OPTION_...] [_JSON_...]

# DESCRIPTION

Measures one kind of interval, and gives its percentiles, its maximum, when and
to whom the worst case happened, and a histogram. Several captures are added up.

Only complete intervals are measured. One whose start or end was not recorded,
or that *--time* cuts, is counted as *censored*.

Percentiles are by nearest rank and within 0.5%. The count, total and maximum
are exact. A percentile is withheld below 2 values for p50, 10 for p90, 100 for
p99 and 1,000 for p99.9.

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

	The options under Waits do not go with *running* or *block-io*.

*--by* none|comm|tid|cpu|reason|device
	A histogram for each thread name, thread, CPU, wait reason or block device.

*--format* text|tsv|json|svg
	The default is *text*.

*-n*, *--limit* _GROUPS_
	In text and SVG, draw bars for this many groups, those with the most
	time first. The default is 8, and 0 draws all. Tables list every group.

*--merge*
	Add up files written by *--format json*, with the same result as one run
	over their captures. They must agree in *--of* and *--by*. A file may be
	compressed, and may hold several documents in a row.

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

JSON has *format*, *version*, *of*, *by*, *censored* and *groups*. A group has
*key*, *count*, the percentiles, *min_ns*, *max_ns*, *total_ns*, *censored*,
*censored_max_ns*, *worst* and *buckets*, and with *--by tid* also *comm*.

# EXAMPLES

```
wait-hist perf.data
wait-hist --of blocked --by reason -p 1234 perf.data
wait-hist --of block-io --by device --format svg perf.data > io.svg
parallel wait-hist --format json ::: *.data | wait-hist --merge
```

# SEE ALSO

*offcpu-tools*(7), *thread-states*(1), *critical-path*(1)
