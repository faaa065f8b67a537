## General

*-o*, *--output* _PATH_
	Write to _PATH_, which is replaced only on success, and keeps its owner and mode. Links are
	followed, and /dev/stdout or /dev/fd/_N_ is written where it stands. Any capture, and any file
	that the command reads, is refused; only *fold-filter* may rewrite its operand.

@include switches.inc

# EXIT STATUS

0 when done; 1 for unusable input, an empty selection or failed output; 2 for wrong usage; 3 when a
gate tripped. *offcpu-tools*(7) has the findings and common limits.
