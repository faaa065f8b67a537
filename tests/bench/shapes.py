"""Captures of shapes that are hard to record. Each has events in proportion to `size`."""
import random
from pathlib import Path

from .writer import (DEAD, FUNCTIONS, FUTEX_WAIT, FUTEX_WAKE, IDLE, PREEMPTED, RUNNING, SLEEPING,
                     Writer)

MAIN, FIRST_WORKER = 100, 1000
LIBRARIES, PAGE = 0x7f0000000000, 0x1000
LOCK = "main;fn{};pthread_mutex_lock;futex_wait_[k];schedule_[k]"
UNLOCK = "main;fn{};pthread_mutex_unlock;futex_wake_[k];try_to_wake_up_[k]"
READ = "main;fn{};pipe_read_[k];schedule_[k]"
WRITE = "main;fn{};pipe_write_[k];try_to_wake_up_[k]"
SLEEP = "main;fn{};do_nanosleep_[k];schedule_[k]"


def start(out: Writer, workers: int) -> range:
    out.thread(MAIN, MAIN, "main")
    tids = range(FIRST_WORKER, FIRST_WORKER + workers)
    for tid in tids:
        out.thread(tid, MAIN, f"w{tid}")
    return tids


def variants(out: Writer, pattern: str, count: int = 50) -> list[bytes]:
    return [out.stack(pattern.format(number)) for number in range(count)]


def run_children(out: Writer, count: int, execs: bool) -> None:
    read, write, sleep = (out.stack(pattern.format(0)) for pattern in (READ, WRITE, SLEEP))
    for child in range(FIRST_WORKER, FIRST_WORKER + count):
        out.fork(MAIN, child)
        out.switch(0, MAIN, SLEEPING, child, read)
        if execs:
            out.execute(child, "job")
        out.map(child, LIBRARIES - PAGE, PAGE, "/lib/own.so")
        out.nap(0, child, sleep)
        out.wake(0, child, MAIN, write)
        out.exit(child)
        out.switch(0, child, DEAD, MAIN)


def processes(size: int) -> Writer:
    """a shell runs one short command after another"""
    out = Writer()
    start(out, 0)
    out.switch(0, IDLE, RUNNING, MAIN)
    run_children(out, size, execs=True)
    return out


def mmaps(size: int) -> Writer:
    """one process maps many regions, from the top down, and blocks in each"""
    out = Writer()
    start(out, 0)
    out.switch(0, IDLE, RUNNING, MAIN)
    for number in range(size):
        address = LIBRARIES - 2 * PAGE * number
        out.map(MAIN, address, PAGE, f"/lib/lib{number % 100}.so")
        out.nap(0, MAIN, out.callchain([out.address("schedule_[k]")],
                                       [address + 16, out.address("main")]))
    return out


def forkmaps(size: int) -> Writer:
    """a parent with many mappings forks as many children, and each maps one more"""
    out = Writer()
    start(out, 0)
    out.switch(0, IDLE, RUNNING, MAIN)
    for number in range(size):
        out.map(MAIN, LIBRARIES + 2 * PAGE * number, PAGE, f"/lib/lib{number % 100}.so")
    run_children(out, size, execs=False)
    return out


def stacks(size: int) -> Writer:
    """two threads pass a lock back and forth, and no two stacks are alike"""
    out, rng = Writer(), random.Random(1)
    holder, waiter = start(out, 2)
    functions = [out.address(f"fn{number}") for number in range(FUNCTIONS)]
    lock, unlock = out.address("pthread_mutex_lock"), out.address("pthread_mutex_unlock")
    waiting = [out.address("schedule_[k]"), out.address("futex_wait_[k]")]
    waking = [out.address("try_to_wake_up_[k]"), out.address("futex_wake_[k]")]
    out.switch(0, IDLE, RUNNING, holder)
    for _ in range(size // 3):
        out.sample("cpu-clock", 0, holder, out.callchain([], rng.choices(functions, k=8)))
        out.wake(0, holder, waiter, out.callchain(waking, [unlock, *rng.choices(functions, k=8)]))
        out.switch(0, holder, SLEEPING, waiter,
                   out.callchain(waiting, [lock, *rng.choices(functions, k=8)]))
        holder, waiter = waiter, holder
    return out


def runq(size: int) -> Writer:
    """many threads take turns on one CPU"""
    out = Writer()
    preempted, previous = variants(out, "main;fn{};schedule_[k]"), IDLE
    for tid in [*start(out, size)] * 3:
        out.switch(0, previous, PREEMPTED, tid, preempted[tid % 50])
        previous = tid
    return out


def fanin(size: int, futexes: bool = True) -> Writer:
    """many threads wait all along for one that is busy"""
    out = Writer(futexes=futexes)
    waiters, lock, unlock = start(out, size), out.stack(LOCK.format(1)), out.stack(UNLOCK.format(1))
    work, sleep = variants(out, "main;fn{}"), variants(out, SLEEP)
    for tid in waiters:
        out.switch(0, IDLE, RUNNING, tid)
        out.enter_futex(0, tid, FUTEX_WAIT, 64 * tid, lock)
        out.switch(0, tid, SLEEPING, IDLE, lock)
    out.switch(0, IDLE, RUNNING, MAIN)
    for number in range(10 * size):
        out.sample("cpu-clock", 0, MAIN, work[number % 50])
        out.nap(0, MAIN, sleep[number % 50])
    for tid in waiters:
        out.enter_futex(0, MAIN, FUTEX_WAKE, 64 * tid, unlock)
        out.wake(0, MAIN, tid, unlock, target=1)
        out.exit_futex(0, MAIN, 1)
        out.switch(1, IDLE, RUNNING, tid)
        out.exit_futex(1, tid, 0)
        out.switch(1, tid, SLEEPING, IDLE, sleep[1])
    return out


def faninchain(size: int) -> Writer:
    """the same, without futex events"""
    return fanin(size, futexes=False)


def chain(size: int) -> Writer:
    """each of many threads calls the next, and the answer comes back"""
    out = Writer()
    tids, write, read = start(out, size), out.stack(WRITE.format(0)), variants(out, READ)
    calls = list(zip(tids, tids[1:]))
    out.switch(0, IDLE, RUNNING, tids[0])
    for leaving, entering in (calls + [call[::-1] for call in reversed(calls)]) * 3:
        out.wake(0, leaving, entering, write)
        out.switch(0, leaving, SLEEPING, entering, read[leaving % 20])
    return out


def cpus(count: int, size: int, round_size: int = 0) -> Writer:
    """on each CPU, two threads pass a turn back and forth"""
    out, rng = Writer(count, round_size=round_size or 1000 * count), random.Random(1)
    tids, lock, unlock = start(out, 2 * count), variants(out, LOCK), variants(out, UNLOCK)
    running = list(tids[::2])
    for cpu, tid in enumerate(running):
        out.switch(cpu, IDLE, RUNNING, tid)
    for number, cpu in enumerate(rng.choices(range(count), k=size // 2)):
        leaving, entering = running[cpu], running[cpu] ^ 1
        out.wake(cpu, leaving, entering, unlock[number % 50])
        out.switch(cpu, leaving, SLEEPING, entering, lock[number % 50])
        running[cpu] = entering
    return out


def write_ftrace(path: Path, size: int) -> None:
    """The text that tracefs prints, for eight CPUs as in cpus()."""
    rng, running = random.Random(1), list(range(FIRST_WORKER, FIRST_WORKER + 16, 2))
    with path.open("w") as out:
        out.write("# tracer: nop\n#\n")
        for number, cpu in enumerate(rng.choices(range(8), k=size // 2)):
            old, new = running[cpu], running[cpu] ^ 1
            task = f"{'worker':>16}-{old:<7} [{cpu:03}] d..2."
            out.write(f"{task} {100 + number * 4e-6:12.6f}: sched_waking: comm=worker pid={new} "
                      f"prio=120 target_cpu={cpu:03}\n"
                      f"{task} {100 + number * 4e-6 + 2e-6:12.6f}: sched_switch: prev_comm=worker "
                      f"prev_pid={old} prev_prio=120 prev_state=S ==> next_comm=worker "
                      f"next_pid={new} next_prio=120\n")
            running[cpu] = new
