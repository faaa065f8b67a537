## Input

Input is folded text, the multi-line output of bcc or bpftrace, or a flame
graph SVG, plain or compressed with gzip, xz or zstd. A line that makes no sense
is skipped, with a warning that gives its number.

*--columns* 1|2
	How many counts each line has. By default there are two if every line of
	the file ends in two numbers.

*--unit* _NAME_
	What the counts are: *ns*, *us*, *ms*, *s*, *bytes*, or any other word. By
	default, input with state frames is in microseconds. Files in different
	units cannot be mixed.

*--countname* _NAME_
	The same as *--unit*.
