"""Cases of lock contention, and reading lock-report's JSON."""
import re
import tempfile
from collections import Counter
from pathlib import Path

from .synth import Capture
from .tools import run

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

    def pause(self, start, end, name, stack="main;nap;do_nanosleep_[k]", state="S"):
        """A sleep that a timer ends."""
        self.add(f"{start} sw {name} {state}>idle [{stack}]")
        self.add(f"{end} cpu{self.cpus[name]} idle wakes {name}, hard irq [hrtimer_wakeup_[k]]")
        return self.add(f"{end} cpu{self.cpus[name]} sw idle R>{name}")

    def block(self, start, end, name, stack, waker, wake_stack, state="S"):
        """A sleep that a thread ends."""
        self.add(f"{start} sw {name} {state}>idle [{stack}]")
        self.add(f"{end} {waker} wakes {name} [{wake_stack}]")
        return self.add(f"{end} cpu{self.cpus[name]} sw idle R>{name}")

    def in_order(self):
        """Sorts what was added by time. Statements of one time keep their order."""
        parts = [part.strip() for text in self.statements for part in re.split(r" / |\n", text)]
        self.statements = sorted(filter(None, parts), key=lambda part: (
            -1 if part.startswith("thread ") else float(part.split()[0])))
        return self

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


def lock_report(folder, capture, *options, **settings):
    """Runs lock-report for JSON on a LockCase, a Capture, or the statements of one."""
    if not isinstance(capture, Capture):
        capture = (capture.in_order().capture(**settings) if isinstance(capture, LockCase)
                   else Capture(capture, **settings))
    return run("lock-report", "--format", "json", *options,
               *capture.write(Path(tempfile.mkdtemp(dir=folder))))


def holders_us(*locks):
    return {name: ns / 1000 for name, ns in holders(*locks).items()}
