## Waits

What these options remove is reported on standard error.

*--state* _STATE_,...
	Only blocked, runnable, woken, preempted, unsplit or uncertain time. Runnable is woken and
	preempted.

*--reason* _REASON_,...
	Only waits for futex, sleep, disk, net, pipe, poll, child, fault, kernel-lock, idle, stopped or
	none. The wake-up latency that follows a wait has that wait's reason.

*--exclude-reason* _REASON_,...
	All waits but these.

*-m*, *--min-block-time* _TIME_
	Only waits at least this long, from switch-out to switch-in and before clipping. _TIME_ is in
	microseconds, or has a unit: ns, us, ms or s.

*-M*, *--max-block-time* _TIME_
	Only waits at most this long.
