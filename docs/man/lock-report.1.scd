lock-report(1)

# NAME

lock-report - rank locks by waiting, and name their holders

# SYNOPSIS

*lock-report* [_OPTION_...] [_CAPTURE_...]

# DESCRIPTION

Lists the locks that threads slept on, by total wait, with the waiters' call sites, the holders, and
what the holders were doing meanwhile. Each wait is cut at every release of its lock, and each piece
is charged to the thread that released at its end. What remains is *[unknown holder]*.

Addresses come from syscalls:sys_enter_futex, raw_syscalls:sys_enter or the user registers. Without
them, waits are grouped by call site and chain of wakers, which is weaker evidence. Kernel locks
need lock:contention_begin and lock:contention_end. CPU samples show what a running holder did.

Condition variables, semaphores and joins are listed apart, with their signallers. Waits for locks
that are still open at the end are listed as a possible hang or deadlock.

The thread, time and wait options choose the victims. Finding no contention is not an error.

# OPTIONS

## Report

*--format* text|tsv|json|folded
	See *OUTPUT*. Only folded takes several captures, which it adds up.

*-n*, *--limit* _N_
	Show at most _N_ locks in text; the default is 10. With 0, show all, however small.

*--precise*
	Give folded microseconds with three decimals.

@include threads.inc

@include time.inc

@include waits.inc

@include stacks.inc

@include symbols.inc

@include capture.inc

@include general.inc

# OUTPUT

Folded lines have the lock, the holder's name, its frames, its state, and microseconds of waiting.

TSV has a row per lock: *name*, *address*, *kind*, *evidence*, *wait_ns*, *waits*, *max_ns*,
*waiters*, *pid*, and the heaviest holder as *holder*, *holder_tid* and *holder_ns*.

JSON has three lists. A *stack* or *site* is an array of frames, outermost first; a site has only the
innermost few of the program's own. What is unknown is null, as are the ids of an entry that stands
for several threads of one name. Victims, signallers and each holder's activities stop at the 50
heaviest.

*locks*
	By falling *wait_ns*. Each has the first nine TSV columns, and *open*, *deduced_waits*,
	*shares_cache_line_with*, *victims* and *holders*. A victim has *comm*, *pid*, *tid*, *wait_ns*
	and *site*. A holder has *comm*, *pid*, *tid*, *wait_ns* and *activities*, each with *wait_ns*,
	*state*, *reason*, *stack* and, for running time without samples, *released_at*. The holders add
	up to the lock's *wait_ns*, and the unknown holder comes last.

*open_waits*
	Longest first: *comm*, *pid*, *tid*, *lock*, *kind*, *since_ns*, *wait_ns*, *stack*, and
	*until*, which is capture-end or process-end.

*signals*
	Waits that are no contention. Each is like a lock, with *signallers* in place of *holders*.

*kind* is mutex, rwlock, gil, monitor, handoff, futex, kernel-mutex, kernel-rwsem, kernel-semaphore
or kernel-spinlock; signals add condvar, semaphore, barrier, join, park and signal. *evidence* is
futex-events, registers, lock-events or waker-chain.

# EXAMPLES

```
perf record -a -g --user-regs=di,si -e sched:sched_switch,sched:sched_waking \\
    -e cpu-clock/freq=999/ -- sleep 10
lock-report perf.data
lock-report -p 1234 --format folded perf.data | flamesvg > holders.svg
```

# SEE ALSO

*offcpu-tools*(7), *critical-path*(1), *offcpu-fold*(1), *flamesvg*(1)
