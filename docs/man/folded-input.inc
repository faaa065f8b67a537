## Input

Folded text, the output of bcc, bpftrace, DTrace or async-profiler, a pprof profile or a flame graph
SVG, plain or in gzip, xz or zstd. A senseless line is skipped with a warning. UTF-16, a count such as 1,5, a table or
a log, and input without a stack are errors.

*--columns* 1|2
	Counts on each line. A frame may end in a number, so the default is two only if every line has two.
	Input that looks like a table is then read all the same.

*--sample-type* _NAME_
	Which of a pprof profile's values to read, such as *alloc_space*; by default, the one that pprof
	shows. It gives the unit. Labels are not read. The limit is 268,435,456 frames in all samples.

*--unit* _NAME_
	*ns*, *us*, *ms*, *s*, *bytes* or any other word; *us* by default if there are state frames.
	Units cannot be mixed.

*--countname* _NAME_
	The same as *--unit*.
