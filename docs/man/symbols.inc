## Symbols

*--symfs* _DIR_
	Look for the recorded binaries under _DIR_ first.

*--kallsyms* _FILE_
	The recording machine's /proc/kallsyms.

*--vmlinux* _FILE_
	The recording machine's kernel image, with symbols.

*--buildid-dir* _DIR_
	A perf build-id cache or an unpacked *perf archive*, instead of ~/.debug.

*--pack* _DIR_
	A directory written by *trace-pack*(1).

*--debuginfod*
	Fetch missing files from the servers in $DEBUGINFOD\_URLS. Nothing else uses the network.
