"""Turns statements into the events that a kernel would offer, whether or not they are recorded."""
import re
import shlex
from dataclasses import replace
from fractions import Fraction

from .model import REGISTERS, START_NS, Event, Task, Variable

FUTEX_OPERATIONS = {"wait": 0, "wake": 1, "requeue": 3, "cmp_requeue": 4, "wake_op": 5,
                    "lock_pi": 6, "unlock_pi": 7, "wait_bitset": 9, "wake_bitset": 10}
FUTEX_PRIVATE = 128
FILE_LOCK_TYPES = ("read", "write", "unlock")
FL_POSIX, FL_FLOCK, FL_CLOSE, FL_SLEEP = 1, 2, 64, 128
IRQ_FLAGS = {"hard": 0x08, "soft": 0x10}


def nanoseconds(microseconds):
    return int(Fraction(microseconds) * 1000)


def value(word, kernel=False):
    return int(word, 0) if re.fullmatch(r"-?\d\w*", word) else Variable(word, kernel)


def split_keys(text):
    words = shlex.split(text) if '"' in text else text.split()
    pairs = [word.split("=", 1) for word in words if re.match(r"\w+=", word)]
    return [word for word in words if not re.match(r"\w+=", word)], dict(pairs)


class World:
    def __init__(self):
        self.tasks = {}  # by name, as they are now
        self.identities = []  # (name, task), for all that each name has been
        self.existing = []
        self.occupants = {}
        self.events = []
        self.next_tid = 101

    def run(self, text):
        for statement in filter(None, map(str.strip, re.split(r" / |\n", text))):
            if statement.startswith("thread "):
                (_, name), keys = split_keys(statement)
                self.existing.append(self.create(name, **keys))
            else:
                self.perform(statement)

    def create(self, name, process=None, tid=None, pid=None, global_tid=None, comm=None, kernel=0,
               prio=120, cgroup=None, parent=None):
        leader = process and self.task(process)
        if tid is None:
            tid, self.next_tid = self.next_tid, self.next_tid + 1
        task = Task(comm or name, leader.pid if leader else int(pid or tid), int(tid),
                    int(global_tid or tid), bool(int(kernel)), int(prio),
                    cgroup or (leader.cgroup if leader else "/"), int(parent or 0))
        return self.become(name, task)

    def become(self, name, task):
        self.tasks[name] = task
        self.identities.append((name, task))
        return task

    def task(self, name, cpu=0):
        if name == "idle":
            return Task(f"swapper/{cpu}", 0, 0, 0, kernel=True)
        if name not in self.tasks:
            self.existing.append(self.create(name))
        return self.tasks[name]

    def perform(self, statement):
        parts = re.fullmatch(r'((?:[^["]|"[^"]*")*)(?:\[(.*)\](.*))?', statement)
        text, stack = parts[1] + (parts[3] or ""), parts[2]
        irq = re.search(r", (hard|soft) irq", text)
        inside = re.search(r", in ([^\s,]+)", text)
        (time, *words), keys = split_keys(re.sub(r", (\w+ irq|in [^\s,]+)", "", text))
        cpu = int(words.pop(0)[3:]) if re.fullmatch(r"cpu\d+", words[0]) else None
        if words[0] == "sw":
            words[:2] = words[1], "sw"
        actor = words.pop(0) if words[1:] and hasattr(self, "do_" + words[1]) else None
        actor = inside[1] if inside else actor
        if cpu is None:
            running = (c for c, name in self.occupants.items() if name == actor != "idle")
            cpu = next(running, 0)
        self.actor = actor or self.occupants.get(cpu, "idle")
        self.occupants.setdefault(cpu, self.actor)
        self.base = Event(
            "", START_NS + nanoseconds(time), cpu, self.task(self.actor, cpu),
            stack=tuple(stack.split(";")) if stack else (),
            flags=IRQ_FLAGS[irq[1]] if irq else 0,
            registers={name: value(keys.pop(name)) for name in REGISTERS if name in keys},
            cookie=int(keys.pop("cookie", 0)))
        getattr(self, "do_" + words[0])(*words[1:], **keys)

    def emit(self, kind, fields=None, **changes):
        self.events.append(replace(self.base, kind=kind, fields=fields or {}, **changes))

    def do_sw(self, change):
        state, name = change.split(">", 1)
        leaving, entering = self.base.task, self.task(name, self.base.cpu)
        self.emit("sched_switch", {
            "prev_comm": leaving.comm, "prev_pid": leaving.global_tid, "prev_state": state,
            "next_comm": entering.comm, "next_pid": entering.global_tid,
            "prev_prio": leaving.prio, "next_prio": entering.prio})
        self.emit("context-switches")
        self.emit("switch_out", {"state": state, "other": entering, "implied": True})
        self.emit("switch_in", {"other": leaving, "implied": True}, task=entering)
        self.occupants[self.base.cpu] = name

    def do_switch_out(self, state, other="idle"):
        self.emit("switch_out", {"state": state, "other": self.task(other)})

    def do_switch_in(self, other="idle"):
        self.emit("switch_in", {"other": self.task(other)})
        self.occupants[self.base.cpu] = self.actor

    def wake(self, kind, name, target=None):
        wakee = self.task(name)
        self.emit(kind, {"comm": wakee.comm, "pid": wakee.global_tid, "prio": wakee.prio,
                         "target_cpu": self.base.cpu if target is None else int(target)})

    def do_sched_waking(self, name, **keys):
        self.wake("sched_waking", name, **keys)

    do_wakes = do_sched_waking

    def do_sched_wakeup(self, name, **keys):
        self.wake("sched_wakeup", name, **keys)

    def do_sched_wakeup_new(self, name, **keys):
        self.wake("sched_wakeup_new", name, **keys)

    def do_sample(self, event="cpu-clock", period=1000000):
        self.emit(event, period=int(period))

    def do_offcpu(self, duration):
        self.emit("offcpu-time", period=nanoseconds(duration))

    def do_deferred(self, cookie):
        self.emit("deferred", cookie=int(cookie))

    def do_forks(self, name, **keys):
        keys = {"prio": self.base.task.prio, "cgroup": self.base.task.cgroup, **keys}
        self.emit("fork", {"child": self.create(name, **keys)})
        if self.tasks[name].comm != self.base.task.comm:
            self.emit("comm", {"exec": False}, task=self.tasks[name])

    def do_spawns(self, name, **keys):
        self.do_forks(name, process=self.actor, **keys)

    def do_renames(self, comm):
        task = self.become(self.actor, replace(self.base.task, comm=comm))
        self.emit("comm", {"exec": False}, task=task)

    def do_execs(self, comm):
        old = self.base.task
        leader = next((t for t in self.tasks.values() if t.tid == old.pid), old)
        task = self.become(self.actor, replace(
            old, comm=comm, tid=old.pid, global_tid=leader.global_tid, kernel=False))
        self.emit("comm", {"exec": True}, task=task)
        self.emit("sched_process_exec", {"filename": "/synth/" + comm, "pid": task.global_tid,
                                         "old_pid": old.global_tid}, task=task)

    def do_exits(self):
        self.emit("exit")

    def do_lost(self, count):
        self.emit("lost", {"count": int(count)})

    def do_futex(self, operation, address, val="0", timeout="0", second="0"):
        known = FUTEX_OPERATIONS.get(operation)
        arguments = {"uaddr": value(address),
                     "op": int(operation, 0) if known is None else known | FUTEX_PRIVATE,
                     "val": value(val), "utime": value(timeout), "uaddr2": value(second), "val3": 0}
        self.emit("sys_enter_futex", arguments)
        self.emit("sys_enter", {"args": list(arguments.values())})

    def do_futex_exit(self, result="0"):
        self.emit("sys_exit_futex", {"ret": int(result)})
        self.emit("sys_exit", {"ret": int(result)})

    def do_lock_begin(self, address, flags="32"):
        self.emit("contention_begin", {"lock_addr": value(address, True), "flags": value(flags)})

    def do_lock_end(self, address):
        self.emit("contention_end", {"lock_addr": value(address, True)})

    def block(self, kind, sector, sectors=8, rwbs="R", major=8, minor=0):
        self.emit(kind, {"dev": int(major) << 20 | int(minor), "sector": int(sector),
                         "nr_sector": int(sectors), "bytes": 512 * int(sectors), "rwbs": rwbs,
                         "comm": self.base.task.comm, "cmd": ""})

    def do_block_issue(self, sector, **keys):
        self.block("block_rq_issue", sector, **keys)

    def do_block_complete(self, sector, **keys):
        self.block("block_rq_complete", sector, **keys)

    def do_connect(self, step, address, port, socket=0):
        old, new = {"begins": (7, 2), "succeeds": (2, 1), "fails": (2, 7), "closes": (1, 7)}[step]
        self.emit("inet_sock_set_state", {"oldstate": old, "newstate": new, "dport": int(port),
                                          "skaddr": int(socket),
                                          "daddr": list(map(int, address.split(".")))})

    def do_timer(self, expiry, function="hrtimer_wakeup", slack=None):
        expires = START_NS + nanoseconds(expiry)
        slack = nanoseconds(slack or (50 if function == "hrtimer_wakeup" else 0))
        self.emit("hrtimer_start", {
            "hrtimer": Variable(f"timer_{self.base.task.global_tid}", True),
            "function": Variable(function, True), "expires": expires,
            "softexpires": expires - slack})

    def do_timer_expires(self, function, timer=None):
        self.emit("hrtimer_expire_entry", {
            "hrtimer": value(timer or f"timer_of_{function}", True), "now": self.base.time,
            "function": Variable(function, True)}, flags=IRQ_FLAGS["hard"])

    def do_softirq_entry(self, vector):
        self.emit("softirq_entry", {"vec": int(vector)}, flags=IRQ_FLAGS["soft"])

    def do_softirq_exit(self, vector):
        self.emit("softirq_exit", {"vec": int(vector)}, flags=IRQ_FLAGS["soft"])

    def do_irq_entry(self, number, name):
        self.emit("irq_handler_entry", {"irq": int(number), "name": name}, flags=IRQ_FLAGS["hard"])

    def do_irq_exit(self, number):
        self.emit("irq_handler_exit", {"irq": int(number), "ret": 1}, flags=IRQ_FLAGS["hard"])

    def do_migrates(self, name, cpu, origin=None):
        task = self.task(name)
        self.emit("sched_migrate_task", {
            "comm": task.comm, "pid": task.global_tid, "prio": task.prio, "dest_cpu": int(cpu),
            "orig_cpu": self.base.cpu if origin is None else int(origin)})

    def do_probe(self, name):
        self.emit(name)

    def do_becomes(self, prio=None, cgroup=None):
        task = self.base.task
        self.become(self.actor, replace(task, prio=task.prio if prio is None else int(prio),
                                        cgroup=cgroup or task.cgroup))

    def file_lock(self, event, usual_flags, kind, inode, ret=0, flags=None, major=8, minor=0,
                  owner=None, start=0, end=2**63 - 1):
        task = self.base.task
        pid = next((t for t in self.tasks.values() if t.tid == task.pid), task).global_tid
        self.emit(event, {
            "i_ino": int(inode), "s_dev": int(major) << 20 | int(minor), "pid": pid,
            "owner": int(owner, 0) if owner else 0x10000 + pid, "ret": int(ret),
            "flags": usual_flags if flags is None else int(flags, 0),
            "type": FILE_LOCK_TYPES.index(kind), "fl_start": int(start), "fl_end": int(end)})

    def do_flock(self, *words, **keys):
        self.file_lock("flock_lock_inode", FL_FLOCK | FL_SLEEP, *words, **keys)

    def do_posix_lock(self, *words, **keys):
        self.file_lock("posix_lock_inode", FL_POSIX | FL_SLEEP, *words, **keys)

    def do_fcntl_setlk(self, *words, **keys):
        self.file_lock("fcntl_setlk", FL_POSIX | FL_SLEEP, *words, **keys)

    def do_locks_remove(self, *words, **keys):
        self.file_lock("locks_remove_posix", FL_POSIX | FL_CLOSE, *words, **keys)
