"""Captures of shapes that are hard to record, each with about `events` events."""
from support.synth import Capture

WAITING = "[main;serve;step_{};futex_wait_[k];schedule_[k]]"


def processes(events: int) -> Capture:
    """A shell runs one short command after another."""
    capture = Capture("0 sw idle R>shell")
    for number in range(events // 10):
        now, child = 100 * number, f"child{number}"
        capture.add(f"""{now + 1} shell forks {child} comm=shell
            {now + 2} shell sched_wakeup_new {child}
            {now + 3} sw shell S>{child} [main;wait4;do_wait_[k];schedule_[k]]
            {now + 4} {child} execs job
            {now + 5} sw {child} S>idle {WAITING.format(number % 50)}
            {now + 20} idle wakes {child}
            {now + 21} sw idle R>{child}
            {now + 30} {child} wakes shell
            {now + 31} {child} exits
            {now + 32} sw {child} X>shell""")
    return capture


def many_cpus(events: int, cpus: int) -> Capture:
    """On each CPU, two threads hand a turn back and forth."""
    capture = Capture()
    for number in range(events // 2):
        turn, cpu = divmod(number, cpus)
        leaving, entering = f"t{cpu}-{turn % 2}", f"t{cpu}-{1 - turn % 2}"
        capture.add(f"""{2 * number} cpu{cpu} {leaving} wakes {entering}
            {2 * number + 1} cpu{cpu} sw {leaving} S>{entering} {WAITING.format(turn % 8)}""")
    return capture


def chain(events: int) -> Capture:
    """Each thread calls the next, and the answer comes back. The depth grows with the events."""
    depth, now = max(events // 400, 2), 0
    capture = Capture("thread t0 tid=100")
    for level in range(1, depth + 1):
        capture.add(f"thread t{level} process=t0 tid={100 + level} comm=link")
    steps = [(level, level + 1) for level in range(depth)]
    steps += [(callee, caller) for caller, callee in reversed(steps)]
    for leaving, entering in steps * (events // (2 * len(steps))):
        capture.add(f"""{now} t{leaving} wakes t{entering} [main;futex_wake_[k]]
            {now + 1} sw t{leaving} S>t{entering} {WAITING.format(0)}""")
        now += 2
    return capture


# name: (the capture, how it is stored, the events at full size)
SHAPES = {
    "processes": (processes, {"round_size": 5000}, 100_000),
    "cpus": (lambda events: many_cpus(events, 256), {"round_size": 20_000}, 200_000),
    "round": (lambda events: many_cpus(events, 8), {"round_size": 10**9}, 200_000),
    "chain": (chain, {"round_size": 5000}, 200_000),
}
