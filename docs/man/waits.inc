## Waits

What these options remove is reported on standard error.

*--state* _STATE_,...
	Only blocked, runnable, woken, preempted, unsplit or uncertain time. Runnable is woken and
	preempted. *D*, *S* and *R* keep only the waits that began in that state of the kernel's, as
	do bcc's numbers *2*, *1* and *0* (*3* is both sleeps). So *D,blocked* leaves out the wake-up
	latency after uninterruptible waits.

*--reason* _REASON_,...
	Only waits for these, with the wake-up latency that follows: futex, sleep, disk (block I/O,
	writeback, a journal), net (also NFS), pipe, poll (also io\_uring, AIO, inotify), child, fault
	(not yet at the disk), memory (reclaim, memory.high, compaction, swap-in), kernel-lock (also
	RCU), file-lock, signal, ipc (System V, message queues, eventfd, FUSE, binder, userfaultfd),
	tty, idle (a kernel or io\_uring thread without work), stopped (a signal, debugger or frozen cgroup), gpu or none.

*--exclude-reason* _REASON_,...
	All waits but these.

*-m*, *--min-block-time* _TIME_
	Only waits at least this long, from switch-out to switch-in and before clipping. _TIME_ is in
	microseconds, or has a unit: ns, us, ms or s.

*-M*, *--max-block-time* _TIME_
	Only waits at most this long.
