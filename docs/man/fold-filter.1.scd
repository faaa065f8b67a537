fold-filter(1)

# NAME

fold-filter - merge, filter and export folded stacks

# SYNOPSIS

*fold-filter* [_OPTION_...] [_FOLDED_...]

# DESCRIPTION

Adds up the profiles in its operands, or in standard input, chooses and rewrites
their stacks, and writes one line for each stack, sorted bytewise. Counts stay
exact. Input with two counts on each line keeps both.

# OPTIONS

## Output

*--scale* _FACTOR_
	Multiply the counts.

*--format* folded|pprof|speedscope
	The default is *folded*. *pprof*, also for Pyroscope and Parca, has *time* in nanoseconds, *space*
	in bytes or a count, rounded to whole numbers, and the label *state*. *speedscope* keeps units of
	time and bytes. In both, state frames are the leaves unless *--ignore-state* is given, and a
	differential is two series, *before* and *after*.

@include folded-input.inc

@include filters.inc

@include general.inc

# EXAMPLES

```
fold-filter --focus '^handle_request$' --merge-threads host-*.folded | flamesvg > request.svg
offcpu-fold perf.data | fold-filter --format pprof -o offcpu.pb.gz
```

# SEE ALSO

*offcpu-tools*(7), *flamesvg*(1), *fold-diff*(1), *fold-top*(1)
