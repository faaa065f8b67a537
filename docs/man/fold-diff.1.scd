fold-diff(1)

# NAME

fold-diff - compare profiles, and find the frames that explain the change

# SYNOPSIS

*fold-diff* [_OPTION_...] _BEFORE_ _AFTER_

*fold-diff* [_OPTION_...] *--before* _FILE_... *--after* _FILE_...

*fold-diff* [_OPTION_...] [_DIFFERENTIAL_]

# DESCRIPTION

Writes every stack with its count before and after, for *flamesvg*(1), or ranks the frames. Several
runs of a side give their mean. folded.md in the manual gives the method.

TSV and JSON list every frame, largest change first: *frame*, *before*, *after*
and *delta*, which include callees and are in the profile's unit; *explains*;
and *verdict*, one of grew, shrank, new, gone, same and noise. A side with
several runs adds *before_sd* or *after_sd*. Time adds *before_ns*, *after_ns*
and *delta_ns*.

# OPTIONS

## Comparison

*--before* _FILE_
	A run from before the change. Repeat the option for each run.

*--after* _FILE_
	A run from after it.

*-n*, *--normalize*
	Scale every run to the mean total of the runs after, to compare shares.

*--per* _A_,_B_
	Divide the runs before by _A_ and those after by _B_: their operations or
	seconds. Or give a number for each run, those before first.

*--fail-above* _N_%
	Exit with status 3 if the scaled total grows by more than _N_ percent.
	With *--keep* or *--drop*, that is the total of the chosen stacks; none in one file is an error.

*--format* folded|text|tsv|json
	The default is *folded*.

*--limit* _ROWS_
	Rows of a table: by default 30 in text, otherwise all. Text leaves out tiny changes and most
	noisy and idle rows unless _ROWS_ is 0.

@include folded-input.inc

@include filters.inc

@include general.inc

# EXAMPLES

```
fold-diff old.folded new.folded | flamesvg > diff.svg
fold-diff --format text --keep '^commit$' --fail-above 5% main.folded branch.folded
```

# SEE ALSO

*offcpu-tools*(7), *flamesvg*(1), *fold-filter*(1), *fold-top*(1)
