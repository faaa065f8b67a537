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
	*pprof* is the gzipped protocol buffer that pprof, Pyroscope and Parca
	read, with time in nanoseconds and the thread state as the label *state*.
	*speedscope* is that viewer's JSON. The default is *folded*.

@include folded-input.inc

@include filters.inc

@include general.inc

# EXAMPLES

Add up a fleet, with numbered workers as one:

```
fold-filter --merge-threads host-*.folded > fleet.folded
```

Draw only what happens under one function:

```
fold-filter --focus '^handle_request$' app.folded | flamesvg > request.svg
```

Open an off-CPU profile in pprof:

```
offcpu-fold perf.data | fold-filter --format pprof -o offcpu.pb.gz
go tool pprof -top -cum offcpu.pb.gz
```

# SEE ALSO

*offcpu-tools*(7), *flamesvg*(1), *fold-diff*(1), *fold-top*(1)
