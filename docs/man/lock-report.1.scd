lock-report(1)

# NAME

lock-report - rank locks by waiting, and name their holders

# SYNOPSIS

*lock-report* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Lists the user, kernel and file locks that threads waited for, with the waiters' call sites, the
holders and what they were doing; then possible hangs, and signals. The thread, time and wait options
choose the victims. Finding no contention is no error. blame.md in the manual gives the method, and
the values of *kind* and *evidence*.

"tid 507 and others" names the thread with over half of the line's time. Of each file, the latest 256
granted ranges and 64 refused ones are followed.

# OPTIONS

## Report

*--format* text|tsv|json|folded
	See *OUTPUT*. Only folded takes several captures, which it adds up.

*-n*, *--limit* _N_
	Show at most _N_ locks in text; the default is 10. With 0, show all, however small.
	Text and its findings rest on the heaviest 1,000 or _N_, whichever is more; the rest are only counted.

*--precise*
	Give folded microseconds with three decimals.

@include threads.inc

@include time.inc

@include waits.inc

@include stacks.inc

@include sites.inc

@include symbols.inc

@include capture.inc

@include general.inc

# OUTPUT

Folded lines have the lock, the holder's name, its frames, its state, and microseconds of waiting.

TSV has a row per lock: *name*, *address*, *kind*, *evidence*, *wait_ns*, *waits*, *max_ns*,
*waiters*, *pid*, and the heaviest holder as *holder*, *holder_tid* and *holder_ns*.

JSON has three lists. A *stack* or *site* is an array of frames, outermost first. What is unknown is null, as are the ids of an entry that stands
for several threads of one name. Victims, signallers and each holder's activities stop at the 50
heaviest.

*locks*
	By falling *wait_ns*. Each has the first nine TSV columns, and *open*, *deduced_waits*,
	*polled_waits*, *shares_cache_line_with*, *victims*, *holders* and *priority_inversions*. A victim,
	or a thread that kept a holder off its CPU, has *comm*, *pid*, *tid*, *wait_ns*, *site* and
	*source* (file:line). A holder has *comm*, *pid*, *tid*, *wait_ns* and *activities*, each with
	*wait_ns*, *state*, *reason*, *stack*, *source* and, for running time without samples,
	*released_at*. The holders add up to the lock's *wait_ns*, and the unknown holder comes last.

*open_waits*
	Longest first: *comm*, *pid*, *tid*, *lock*, *kind*, *since_ns*, *wait_ns*, *stack*,
	*probable_holder*, and *until*, which is capture-end or process-end.

*signals*
	Waits that are not counted as contention. Each is like a lock, with *signallers* in place of
	*holders*, and *may_be_lock*.

# EXAMPLES

```
lock-report perf.data
lock-report -p 1234 --format folded perf.data | flamesvg > holders.svg
```

# SEE ALSO

*offcpu-tools*(7), *critical-path*(1), *offcpu-fold*(1), *flamesvg*(1)
