"""A large machine of small services, some under CPU quotas, simulated with its truth."""
import heapq
import random
from collections import deque
from dataclasses import dataclass, field

from .writer import IDLE, PREEMPTED, RUNNING, SLEEPING, Writer

FIRST_TID = 1000
WORK_NS, HOLD_NS, SLEEP_NS, PERIOD_NS = 100_000, 50_000, 20_000_000, 100_000_000
LOCKING_SHARE = 0.3  # of the requests take their process's lock
QUOTA_SHARE = 0.6  # of what a limited cgroup would use


@dataclass
class Cgroup:
    path: str
    is_limited: bool
    left_ns: int = 0
    throttled: list = field(default_factory=list)  # (thread, since)
    refilled_ns: int = 0  # of throttling that is over


@dataclass
class Cpu:
    number: int
    queue: deque = field(default_factory=deque)
    current: int = IDLE
    charged_until: int = 0


@dataclass
class Thread:
    tid: int
    cpu: Cpu
    cgroup: Cgroup
    lock: deque  # its process's: the holder, and then the waiters
    wants_lock: bool = False


class Machine:
    """Each thread sleeps, works on its own CPU, and at times takes a lock. Nothing is preempted."""

    def __init__(self, cpus=128, threads=20_000, cgroups=500, limited=25, per_process=10):
        self.random = random.Random(1)
        self.cgroups = [Cgroup(f"/kubepods/pod{n}/c", n < limited) for n in range(cgroups)]
        self.cpus = [Cpu(number) for number in range(cpus)]
        self.out = out = Writer(cpus, round_size=2000 * cpus,
                                cgroups=("/", *(cgroup.path for cgroup in self.cgroups)))
        out.step_ns = 3
        self.poll, self.work, self.lock, self.unlock = map(out.stack, (
            "main;do_epoll_wait_[k]", "main;fn0", "main;pthread_mutex_lock;futex_wait_[k]",
            "main;pthread_mutex_unlock;futex_wake_[k]"))
        busy_share = (WORK_NS + LOCKING_SHARE * HOLD_NS) / (SLEEP_NS + WORK_NS)
        members = max(threads / cgroups, per_process)
        self.quota_ns = round(QUOTA_SHARE * PERIOD_NS * members * busy_share)
        self.agenda, self.planned = [], 0
        locks = [deque() for _ in range(0, threads, per_process)]
        for number in range(threads):
            process, place = divmod(number, per_process)
            thread = Thread(FIRST_TID + number, self.cpus[number % cpus],
                            self.cgroups[process % cgroups], locks[process])
            name = "".join(chr(ord("a") + process % cgroups // 26**n % 26) for n in range(3))
            out.thread(thread.tid, thread.tid - place, f"s{name}-{place}", thread.cgroup.path)
            self.plan(self.vary(SLEEP_NS), self.wake, thread)
        for number, cgroup in enumerate(self.cgroups):
            cgroup.left_ns = self.quota_ns
            self.plan(self.random.randrange(PERIOD_NS), self.refill, number)

    def run(self, events: int) -> Writer:
        while self.out.count < events:
            time, _, action, subject = heapq.heappop(self.agenda)
            self.out.time = max(self.out.time, time)
            action(subject)
        return self.out

    def throttled_ns(self, cgroup: Cgroup) -> int:
        """The sum over its threads so far."""
        return cgroup.refilled_ns + sum(self.out.time - since for _, since in cgroup.throttled)

    def vary(self, mean_ns: int) -> int:
        return 2000 + int(self.random.expovariate(1 / mean_ns))

    def plan(self, delay_ns: int, action, subject) -> None:
        self.planned += 1
        heapq.heappush(self.agenda, (self.out.time + delay_ns, self.planned, action, subject))

    def holds_back(self, thread: Thread) -> bool:
        cgroup = thread.cgroup
        if cgroup.is_limited and cgroup.left_ns <= 0:
            cgroup.throttled.append((thread, self.out.time))
            return True
        return False

    def refill(self, number: int) -> None:
        cgroup, cpu = self.cgroups[number], self.cpus[number % len(self.cpus)]
        self.plan(PERIOD_NS, self.refill, number)
        self.out.refill(cpu.number, cpu.current, number)
        released, cgroup.throttled, cgroup.left_ns = cgroup.throttled, [], self.quota_ns
        for thread, since in released:
            cgroup.refilled_ns += self.out.time - since
            self.enqueue(thread)

    def wake(self, thread: Thread) -> None:
        self.out.wake(thread.cpu.number, thread.cpu.current, thread.tid, in_interrupt=True)
        self.enqueue(thread)

    def enqueue(self, thread: Thread) -> None:
        thread.cpu.queue.append(thread)
        if thread.cpu.current == IDLE:
            self.switch(thread.cpu, RUNNING)

    def switch(self, cpu: Cpu, state: int, *stack: bytes) -> None:
        while cpu.queue and self.holds_back(cpu.queue[0]):
            cpu.queue.popleft()
        thread = cpu.queue.popleft() if cpu.queue else None
        if thread or cpu.current != IDLE:
            self.out.switch(cpu.number, cpu.current, state, thread.tid if thread else IDLE, *stack)
        cpu.current, cpu.charged_until = thread.tid if thread else IDLE, self.out.time
        if thread:
            self.plan(self.vary(HOLD_NS if thread.wants_lock else WORK_NS), self.go_on, thread)

    def go_on(self, thread: Thread) -> None:
        """It has done its work, or has held its lock for long enough."""
        cpu, lock = thread.cpu, thread.lock
        thread.cgroup.left_ns -= self.out.time - cpu.charged_until
        cpu.charged_until = self.out.time
        if thread.wants_lock:
            thread.wants_lock = False
            lock.popleft()
            if lock:
                self.out.wake(cpu.number, thread.tid, lock[0].tid, self.unlock,
                              target=lock[0].cpu.number)
                self.enqueue(lock[0])
        elif self.holds_back(thread):
            return self.switch(cpu, PREEMPTED, self.work)
        elif self.random.random() < LOCKING_SHARE:
            thread.wants_lock = True
            lock.append(thread)
            if len(lock) > 1:
                return self.switch(cpu, SLEEPING, self.lock)
            return self.plan(self.vary(HOLD_NS), self.go_on, thread)
        self.plan(self.vary(SLEEP_NS), self.wake, thread)
        self.switch(cpu, SLEEPING, self.poll)


def machine(size: int) -> Writer:
    """128 CPUs, 20,000 threads and 500 cgroups, of which 25 are throttled"""
    return Machine().run(size)
