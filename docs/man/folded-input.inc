## Input

Folded text, the output of bcc, bpftrace, DTrace or async-profiler, or a flame graph SVG, plain or in
gzip, xz or zstd. A senseless line is skipped with a warning. UTF-16, a count such as 1,5, a table or
a log, and input without a stack are errors.

*--columns* 1|2
	Counts on each line. A frame may end in a number, so the default is two only if every line has two.
	Input that looks like a table is then read all the same.

*--unit* _NAME_
	*ns*, *us*, *ms*, *s*, *bytes* or any other word; *us* by default if there are state frames.
	Units cannot be mixed.

*--countname* _NAME_
	The same as *--unit*.
