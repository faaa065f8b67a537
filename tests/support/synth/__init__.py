"""Synthetic captures, written as a few lines of what happened.

    capture = Capture("0 sw app S>idle [main;nap] / 500 sw idle R>app")
    run("offcpu-fold", *capture.write(tmp_path))      # or write(tmp_path, pipe=True); see Form

Statements are separated by " / " or newlines; capture.add() takes more. Each reads

    TIME [cpuN] [THREAD] VERB ARGUMENTS [, hard irq | , soft irq] [, in THREAD] [KEY=VALUE] [STACK]

TIME is in microseconds after START_NS, and may have decimals. The CPU defaults to where THREAD
is running, else 0; THREAD defaults to the CPU's occupant. `idle` is tid 0. A STACK is in brackets,
root first: [main;read;vfs_read_[k]]. A frame written as 0x... has no symbol.

    sw A S>B                   A leaves the CPU in state R, R+, S, D, T, t, X, Z, P or I; B enters
    A wakes B                  sched_waking in A's context
    sched_wakeup B             likewise sched_waking and sched_wakeup_new; target=CPU
    A sample                   event=cpu-clock, period=1000000
    A switch_out S, A switch_in    a lone SWITCH record; other=THREAD
    A forks B, A spawns B      a new process or thread, with the keys of `thread`
    A renames NAME, A execs NAME, A exits
    lost COUNT                 a LOST record; see also Capture.drop()
    A futex OP ADDRESS         OP is wait, wake, wait_bitset, ... or a number; val=, timeout=1
    A futex_exit RESULT
    A lock_begin ADDRESS, A lock_end ADDRESS    flags=32
    A block_issue SECTOR, A block_complete SECTOR    sectors=8, rwbs=R, major=8, minor=0
    A connect STEP ADDRESS PORT    STEP is begins, succeeds, fails or closes; socket=0
    A timer EXPIRY             hrtimer_start; function=hrtimer_wakeup, slack=50 (0 for others)
    A timer_expires FUNCTION   hrtimer_expire_entry; timer=ADDRESS
    A softirq_entry VECTOR, A softirq_exit VECTOR
    A irq_entry NUMBER NAME, A irq_exit NUMBER
    A migrates B CPU           sched_migrate_task; origin=CPU
    A flock TYPE INODE         read, write or unlock; ret=0, flags=, major=8, minor=0, owner=
                               Likewise posix_lock, fcntl_setlk and locks_remove; start=0, end=
    A probe NAME               a tracepoint that means nothing to us: probe_app:begin or :end
    A becomes                  from now on has another prio= or cgroup=
    A offcpu DURATION          a sample of `perf record --off-cpu`
    A deferred COOKIE [STACK]  the user frames of earlier samples that had cookie=COOKIE

An ADDRESS is a number or the name of a variable. Any sample may set user registers: di=, si=,
x0=, x1=, ... Each name is a process of its own with a tid from 101 up, unless declared first:

    thread NAME [process=OTHER] [tid=N] [pid=N] [global_tid=N] [comm="any name"] [kernel=1]
                [prio=120] [cgroup=/path] [parent=PID]

Naming any cgroup records as with --all-cgroups. Children inherit priority and cgroup.
"""
from .capture import Capture
from .form import FORMS, Form
from .model import START_NS

__all__ = ["Capture", "FORMS", "Form", "START_NS"]
