## Input

A capture is perf.data in any form, or *perf script* text, plain or wrapped in gzip, xz or zstd. With
no operand it is read from standard input, or from ./perf.data if that is a terminal.

*--formats-from* _CAPTURE_
	Take tracepoint formats from another capture of the same kernel, for a file that lost its own
	when perf was killed.

*-f*, *--folded*
	Accepted as in bcc; changes nothing.
