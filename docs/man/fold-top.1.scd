fold-top(1)

# NAME

fold-top - rank the frames of a profile

# SYNOPSIS

*fold-top* [_OPTION_...] [_FOLDED_...]

# DESCRIPTION

Adds up the profiles in its operands, or in standard input, and ranks their
frames. A frame's *total* is the weight of the stacks that hold it, so recursion
counts once. Its *self* weight is that of the stacks in which it is the last
frame other than a state. Where there are states, the total is split by them.

Every off-CPU stack ends in the scheduler. So in text without *--sort*, a wait is
the self weight of the program's last frame, or else of the thread.

TSV and JSON have *frame*, *self* and *total*, in the profile's unit. Time adds
*self_ns* and *total_ns*. States add *running*, *woken*, *preempted*, *blocked*,
*unsplit* and *uncertain*, and the same with *self\_* in front.

# OPTIONS

## Table

*--callers* _FRAME_
	Rank the direct callers of _FRAME_ by the weight of those calls. _FRAME_
	is a name or, if no frame has that name, a regular expression. Shares are
	of _FRAME_'s total.

*--callees* _FRAME_
	Likewise, rank what _FRAME_ calls directly.

*--sort* self|total
	The default is *self*, or *total* for callers and callees.

*-n*, *--limit* _ROWS_
	Write at most so many rows, or all for 0. The default is 30 in text, and
	otherwise all.

*--format* text|tsv|json
	The default is *text*.

@include folded-input.inc

@include filters.inc

@include general.inc

# EXAMPLES

```
offcpu-fold perf.data | fold-top
fold-top --callers pthread_mutex_lock app.folded
fold-top --format tsv last-month.svg
```

# SEE ALSO

*offcpu-tools*(7), *flamesvg*(1), *fold-diff*(1), *fold-filter*(1)
