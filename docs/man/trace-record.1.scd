trace-record(1)

# NAME

trace-record - record what the analyses need, with perf

# SYNOPSIS

*trace-record* [_OPTION_...] [*-a* | *-p* _PID_,...] [*--*] [_COMMAND_...]

# DESCRIPTION

Runs *perf record*, with no shell and no sudo, until _COMMAND_ ends or Ctrl-C. It takes the events
that this kernel and perf have, and buffers that fit the limits. Without *-a* or *-p* it records
_COMMAND_ alone. It ends with the size, any loss and the next command.

SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGALRM and SIGUSR1 end the recording whole, and then _COMMAND_
gets SIGTERM. The capture grows as _FILE_.recording-_XXXXXX_, and takes its name at the end.

_FILE_.snapshot holds what /proc showed at the end: where sleeping threads stand, and who holds what.
That includes Java's ReentrantLocks and write locks, if the JVM is HotSpot with compressed references.

Under sudo the capture goes to the user who called, with the kernel's symbols in _FILE_.kallsyms,
where the other commands find them.

# OPTIONS

## What to record

*-a*, *--all*
	The whole machine, which gives the fullest answer.

*-p*, *--pid* _PID_,...
	These running processes, and the children that they start later. A note lists the children
	that already run, and so are left out.

## Evidence

*--light*
	Cost less: no CPU samples, sleep timers, *sched_wakeup* or automatic DWARF. Waits, wakers and
	culprit threads remain; what a running thread did does not.

*--for* _QUESTION_,...
	Add dearer evidence: *disk* (devices, which *-a* has anyway), *locks* (every futex call and kernel lock) or *interrupts*.

*--call-graph* auto|fp|dwarf|none
	*auto* takes DWARF for an x86-64 program without frame pointers, in itself or most of its
	libraries, or for a runtime in the C library; but never with *-a*.

*--dump-size* _SIZE_
	How much of the stack DWARF copies: 16K, or up to 64K.

*--no-runtime-names*
	Leave PYTHONPERFSUPPORT, NODE_OPTIONS and JAVA_TOOL_OPTIONS alone. Otherwise they are set where
	_COMMAND_ is such a runtime, names one, or is a script, so that it writes /tmp/perf-_PID_.map.

*-e*, *--event* _EVENT_
	Record this too: _GROUP_:_NAME_, or a probe for this recording only, as ./_FILE_:_FUNCTION_,
	./_FILE_:_FUNCTION_%return or ./_FILE_:%_PROVIDER_:_MARKER_.

*--begin* _EVENT_, *--end* _EVENT_
	Likewise, for *request-report*(1).

## Result

*-o*, *--output* _FILE_
	Write _FILE_, not perf.data. An earlier one is kept as _FILE_.old. If _COMMAND_ exits 126 or 127,
	as a shell does after a typo, it stays, and the new one is _FILE_.failed.

*--ring* _SIZE_|_TIME_
	Keep only the last events: 64M for all CPUs together, or 30s. For a time it takes up to an
	eighth of the memory, and says if that is too little: at once, or when _COMMAND_ has run for a
	second. SIGUSR2 moves what
	the ring holds to _FILE_._TIMESTAMP_, and goes on.

*--until-pressure* cpu|io|memory[:_TIME_]
	End when the kernel reports that tasks stalled for _TIME_ (200ms) within two seconds.

*--buffer* _SIZE_
	The memory for events that perf has yet to write, for all CPUs together.

*--pack* _DIR_
	Run *trace-pack*(1) afterwards.

*--print*
	Print perf's command line, and record nothing.

## General

@include switches.inc

# EXIT STATUS

That of _COMMAND_; otherwise 0 when done, 1 if nothing was recorded, 2 for wrong usage.

# EXAMPLES

```
trace-record -a -- sleep 10
trace-record -a --for disk --ring 256M --pack perf.pack
trace-record -p 1234 --begin ./app:serve --end ./app:serve%return
```

# SEE ALSO

*offcpu-tools*(7), *trace-report*(1), *perf-record*(1)
