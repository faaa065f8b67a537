what-if(1)

# NAME

what-if - predict how much a fix would gain

# SYNOPSIS

*what-if* [_OPTION_...] [_CAPTURE_]

# DESCRIPTION

Replays a capture with something changed, and says how long the work would take and what would limit
it then. Several changes combine. With none, it ranks ten diagnoses, each removed, and eight heavy
functions, each twice as fast.

The work is the selected threads, or else the job of the first diagnosis's victims. Without a
diagnosis it is the recorded command, or the busiest program. Threads that only tick do not count.

If the replay with nothing changed misses the recording by over 15%, nothing is predicted.

# OPTIONS

## Changes

*--remove* _N_
	Take away diagnosis _N_, as *trace-report*(1) numbers them with the same selection. A hang cannot be
	replayed, nor a queue of clients that were not recorded.

*--faster* _FRAME_:_FACTOR_
	Divide the time in this function and its callees by _FACTOR_, on CPU and asleep. Its waits
	for other threads change only with those threads. A factor below 1 slows it down.

*--cpus* _N_
	Give the work _N_ CPUs. It starts no more threads or jobs than it did.

*--format* text|json
	The default is *text*.

@include threads.inc

@include time.inc

@include symbols.inc

@include capture.inc

@include general.inc

# OUTPUT

JSON has *work* (a name), *threads*, *cpus*, *elapsed_ns*, *replayed_ns*, *is_faithful*, *is_ongoing*,
*busy_ns* (the threads' replayed time without their pauses), *findings* and *predictions*. Each of those has
*change*, *predicted_ns*, *predicted_busy_ns*, *is_bound* (the gain is an upper limit), *then_limited_by*,
and *gains*: *elapsed*, or *latency* where pauses fill up the time that is saved.

# EXAMPLES

```
what-if perf.data
what-if --remove 1 --faster parse:2 perf.data
what-if --comm make --cpus 8 perf.data
```

# SEE ALSO

*offcpu-tools*(7), *trace-report*(1), *critical-path*(1), *trace-diff*(1)
