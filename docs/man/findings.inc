# FINDINGS

A finding says what a capture cannot show. Commands warn of those that affect their output, with the
id in brackets.

## What was recorded

*no-switches*, *subsampled*, *no-timestamps*
	There are no scheduler events, -F thinned them, or the text has no times. No wait can be
	measured.

*no-switch-ins*
	Switch-ins are missing, or only some CPUs were recorded. Some time is uncertain.

*no-wakeups*
	Wakeups are missing. Some time is unsplit.

*unknown-wakers*
	Wakeups from other CPUs have no waker, or ftrace text does not mark interrupts.

*no-stacks*, *no-samples*
	There are no stacks, or no CPU samples.

*no-lock-addresses*, *no-lock-events*, *no-file-events*
	Futexes, kernel locks or file locks are told apart by their stacks only.

*unanswered-requests*
	A local server took a request and slept on it for the last second or more, perhaps for a lock; or it
	stopped answering a client that went on asking.

*possible-timeouts*
	A timer ended the waits on one descriptor, and nothing shows whether an answer was due; or a
	server's timer brought an answer after about a second or more.

*unknown-waits*, *uncertain-time*
	Much waiting is in kernel code whose purpose is not known, or much of the capture is missing.

*unknown-disk-load*
	Without block events, a slow disk, a neighbour and an I/O limit look alike.

*silent-server*
	Requests timed out, and whoever should have answered left no event.

*unknown-direction*
	A thread waited long on a socket whose other end was held up, and nothing shows which is the client.

*slow-answers*
	No stall was found, but one answer took far longer than most, or may have stood in a queue.

*piled-up-threads*
	Threads that were started for connections sleep, and have answered nobody.

*brokered-waits*
	A thread waited long at a broker for a message from a busy thread. It may be an idle consumer,
	or a caller whose job stood in a queue.

*unexplained-semaphore*
	A thread began to wait for a System V semaphore, and never got it. The
	capture does not show whether that is a lock or a queue of jobs.

*unopened-pipe*
	A thread waited throughout for the other end of a named pipe to be opened.

*unread-output*
	A thread's last sleep was a write of over a second, for which no reader made room.

*unrecorded-peers*
	Nothing else was found, but waits on sockets were ended by something outside the recording.

*unexplained-futex*, *retry-loops*, *tasks-not-threads*
	Contention may be missed: futex waits, or sleeps that lengthen, may be for locks;
	goroutines, tokio or asyncio tasks, or virtual threads wait without blocking a thread.

*held-up-requests*, *user-spinning*, *held-semaphore*
	A server slept within requests on what look like signals; a thread spun on a lock in user code; a
	System V semaphore was never released. *trace-report* counts these, and *lock-report* only sums them.

*maybe-throttled*, *no-cgroups*
	A CPU limit cannot be ruled out; throttling is known by process only.

*unknown-occupants*
	Threads waited for a CPU behind others that were not recorded.

*unexplained-waits*
	Much uninterruptible waiting has no known reason.

*shared-requests*, *unmatched-requests*
	Requests overlap on one thread; some are of no thread in the capture.

*inferred-threads*, *assumed-unit*
	A log does not say which thread served a request; or what unit its durations are in.

*cut-requests*, *instant-requests*
	The slowest request is not wholly in the capture; every logged duration is zero.

*not-recordable*
	This kernel or perf lacks an event that was asked for.

*filtered*, *throttled*
	A filter hid scheduler events; the kernel paused sampling.

*undated-waits*
	Totals from *perf record --off-cpu* have no times, and are left out.

*parked-threads*
	Java or Python threads outside any pool were parked throughout, perhaps in a deadlock, or a
	program's only thread was.

*silent-threads*
	Few or none of the chosen threads ran or woke, and no snapshot says why.

## Damage

*lost-records*, *overwritten*
	The recorder's buffers overflowed. Time around the gaps is uncertain.

*unusable-snapshot*
	The snapshot is damaged, newer than this program or another capture's, and is left out.

*steal*
	The hypervisor took 10% of the busy time, and 100 ms.

*unreadable*
	One of several captures cannot be read, and is left out.

*truncated*, *damaged-records*, *skipped-lines*
	The input is cut short, or parts of it cannot be read. The rest is used.

*unknown-tracepoints*
	A tracepoint's format is missing, so its samples are only counted.

*out-of-order*
	Events came too late to be put in order.

## Names

These appear from the share of time given, perf's own stacks aside.

*unresolved-symbols*
	A file is damaged; kernel symbols or JIT names are missing (5%); a file is missing, or stripped
	and not the C or C++ runtime (15%).

*binary-mismatch*
	A file is another build (1%), or the kernel another kernel (5%).

*unverified-binary*
	A local file only seems to be the one recorded elsewhere (1%).

*shallow-stacks*, *truncated-stacks*
	Callers are missing, for want of frame pointers (40%) or of a larger dump (5%).

*deferred-stacks*
	The deferred user half of a stack never came (1%).

## Folded input

*bad-line*, *empty-input*
	A line was skipped; one of several files has no stacks.

*mixed-columns*, *two-columns*
	Only some lines have two counts; all have, and only the second is used.

*one-sided*
	*fold-diff*'s filter matched nothing in one file.

*other-maps*, *several-maps*
	bpftrace printed maps without stacks, or more than one with.

*picture-differential*, *picture-estimated*, *picture-unclear*
	Another tool's SVG lacks the counts before, some exact counts, or a frame's caller.

*idle-gate*, *total-too-small*, *script-attribute*
	*--fail-above* cannot trip; *--total* was ignored; *--nameattr* named a script.
