"""Cases of lock contention, and reading lock-report's JSON."""
from collections import Counter

from .synth import Capture

TIMED_OUT = -110


class LockCase:
    """
    Threads of one process, each running on a CPU of its own from time 0.

    source: what records addresses: "events", "raw" (raw_syscalls), two registers, or None.
    """

    def __init__(self, *names, source="events"):
        self.source, self.cpus, self.statements = source, {}, []
        self.threads(*names)

    def add(self, statements):
        self.statements.append(statements)
        return self

    def threads(self, leader, *others):
        """Adds a process."""
        for name in leader, *others:
            self.cpus[name] = len(self.cpus)
            self.add(f"thread {name}" + (f" process={leader}" if name != leader else ""))
            self.add(f"0 cpu{self.cpus[name]} sw idle R>{name}")
        return self

    def call(self, statement):
        return self.add(statement) if self.source in ("events", "raw") else self

    def sleep(self, time, name, stack, address, primitive="__lll_lock_wait", op=0x80, val=2,
              timeout=0):
        self.call(f"{time} {name} futex {op} {address} val={val} timeout={timeout}")
        registers = ""
        if self.source and "," in self.source:
            first, second = self.source.split(",")
            registers = f"{first}={address} {second}={op}"
        return self.add(f"{time} sw {name} S>idle {registers} [{stack};{primitive};futex_wait_[k]]")

    def resume(self, time, name, result):
        self.add(f"{time} cpu{self.cpus[name]} sw idle R>{name}")
        return self.call(f"{time} {name} futex_exit {result}")

    def wake(self, time, waker, name, stack, address):
        self.call(f"{time} {waker} futex wake {address} val=1")
        self.add(f"{time} {waker} wakes {name} [{stack};futex_wake_[k]]")
        return self.resume(time, name, 0)

    def expire(self, time, name):
        self.add(f"{time} cpu{self.cpus[name]} idle wakes {name}, hard irq")
        return self.resume(time, name, TIMED_OUT)

    def capture(self, **settings):
        if self.source == "raw":
            settings["recorded"] = "sched_switch sched_waking sys_enter sys_exit"
        return Capture("\n".join(self.statements), **settings)


def holders(*locks):
    """{name: ns}, after checking that each lock's holders add up to its waiting."""
    charged = Counter()
    for lock in locks:
        assert sum(holder["wait_ns"] for holder in lock["holders"]) == lock["wait_ns"]
        for holder in lock["holders"]:
            charged[holder["comm"]] += holder["wait_ns"]
    return dict(charged)


def lock_named(report, name):
    (lock,) = (lock for lock in report["locks"] if lock["name"] == name)
    return lock
