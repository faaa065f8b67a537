## Input

A capture is perf.data from perf or simpleperf, *perf script* text, trace.dat or ftrace text, plain or wrapped
in gzip, xz or zstd. With no operand it is read from standard input, or from ./perf.data if that is a terminal.

*--clock-hz* _N_
	The rate of an ftrace clock that is printed as a count, such as x86-tsc. Give 1000000000 for
	nanoseconds.

*--formats-from* _CAPTURE_
	Take tracepoint formats from another capture of the same kernel, unless the samples contradict them.

*--command-lines*
	Show all the arguments of programs, which may hold secrets.

*-f*, *--folded*
	Accepted as in bcc; changes nothing.
