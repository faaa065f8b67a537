"""A random scheduler that knows what every thread really did.

    simulation = Simulation(seed=7)
    capture = Capture(simulation.case, recorded="sched_switch")
"""
import random
from dataclasses import dataclass, field
from itertools import pairwise

from .synth import START_NS

FOR_EVER = 2**63
INTERRUPT = "interrupt"
# Between sched_waking and sched_wakeup. It counts as blocked or as woken, by what was recorded.
WAKING = "waking"
OFF_CPU = {"blocked", WAKING, "woken", "preempted"}

BY_THREAD = "[main;post;try_to_wake_up_[k]]"
BY_TIMER = "[main;asm_sysvec_apic_timer_interrupt_[k];hrtimer_wakeup_[k];try_to_wake_up_[k]]"
REMOTELY = "[main;asm_sysvec_call_function_single_[k];sched_ttwu_pending_[k]]"


@dataclass(eq=False)
class Thread:
    name: str
    tid: int
    is_traced: bool  # by a per-process recording
    cpu: int = 0  # where it runs, is queued, or last ran
    changes: list = field(default_factory=list)  # (time, state)
    wakes: list = field(default_factory=list)  # (the time of the wakeup, a tid or INTERRUPT)

    @property
    def state(self):
        return self.changes[-1][1]

    def history(self):
        """(start, end, state)"""
        return [(start, end, state)
                for (start, state), (end, _) in pairwise([*self.changes, (FOR_EVER, None)])]

    def time_in(self, start, end):
        """{state: ns}"""
        totals = {}
        for since, until, state in self.history():
            if min(end, until) > max(start, since):
                totals[state] = totals.get(state, 0) + min(end, until) - max(start, since)
        return totals

    def has_left_a_cpu(self):
        return any(state == "running" for _, state in self.changes[:-1])

    def first(self, state):
        return next((time for time, each in self.changes if each == state), None)


class Simulation:
    """
    id_offset: it is recorded inside a pid namespace, whose ids are lower by this much.
    balances: whether a CPU may take a thread from another's queue.
    races: whether a thread may be woken while it is still on its CPU.
    """

    def __init__(self, seed, steps=250, id_offset=0, balances=True, races=True):
        self.random, self.id_offset, self.balances = random.Random(seed), id_offset, balances
        self.now, self.statements, self.threads = START_NS, [], []
        self.cpus = [None] * self.random.randint(2, 4)
        for number in range(self.random.randint(3, 8)):
            self.declare(self.create("blocked", is_traced=number % 3 != 2))

        self.visit_every_cpu()
        actions = [self.dispatch] * 6 + [self.block] * 4 + [self.wake_any] * 6
        actions += [self.preempt] * 3 + [self.sample, self.spawn_or_exit]
        actions += [self.wake_while_leaving, self.cancel_sleep] * races
        for _ in range(steps):
            self.now += self.random.randint(1, 300_000)
            self.random.choice(actions)(self.random.randrange(len(self.cpus)))
        self.last_step = self.now
        self.visit_every_cpu()
        self.case = "\n".join(self.statements)

    def create(self, state, is_traced):
        thread = Thread(f"t{len(self.threads)}", 101 + len(self.threads), is_traced)
        thread.changes.append((0, state))
        self.threads.append(thread)
        return thread

    def ids(self, thread):
        return f"tid={thread.tid} global_tid={thread.tid + self.id_offset}"

    def declare(self, thread):
        self.statements.append(f"thread {thread.name} {self.ids(thread)}")

    def name_on(self, cpu):
        return self.cpus[cpu].name if self.cpus[cpu] else "idle"

    def say(self, cpu, statement):
        self.now += self.random.randint(1000, 3000)
        ns = self.now - START_NS
        self.statements.append(f"{ns // 1000}.{ns % 1000:03} cpu{cpu} {statement}")

    def enter(self, thread, state):
        thread.changes.append((self.now, state))

    def pick(self, candidates):
        return self.random.choice(candidates) if candidates else None

    def queue(self, cpu):
        return [thread for thread in self.threads if thread.state in ("woken", "preempted")
                and (self.balances or thread.cpu == cpu)]

    def switch(self, cpu, letter, state, entering):
        leaving = self.cpus[cpu]
        self.say(cpu, f"sw {self.name_on(cpu)} {letter}>{entering.name if entering else 'idle'}"
                 " [main;pause;schedule_[k]]")
        if leaving:
            self.enter(leaving, state)
        if entering:
            self.enter(entering, "running")
            entering.cpu = cpu
        self.cpus[cpu] = entering

    def switch_to_any(self, cpu, letter, state):
        self.switch(cpu, letter, state, self.pick(self.queue(cpu)))

    def dispatch(self, cpu):
        if not self.cpus[cpu] and self.queue(cpu):
            self.switch_to_any(cpu, "R", None)

    def preempt(self, cpu):
        if self.cpus[cpu] and self.queue(cpu):
            self.switch_to_any(cpu, self.random.choice(["R", "R+"]), "preempted")

    def block(self, cpu):
        if self.cpus[cpu]:
            self.switch_to_any(cpu, self.random.choice("SSD"), "blocked")

    def begin_wake(self, cpu, thread):
        """Returns the waker, and the end of a statement that runs in its context."""
        by_thread = self.cpus[cpu] and self.random.random() < 0.7
        context = f" {BY_THREAD}" if by_thread else f", hard irq {BY_TIMER}"
        self.say(cpu, f"{self.name_on(cpu)} wakes {thread.name}{context} target={thread.cpu}")
        return self.cpus[cpu].tid if by_thread else INTERRUPT, context

    def finish_wake(self, cpu, thread, waker, context, target=None):
        thread.cpu = target = self.random.randrange(len(self.cpus)) if target is None else target
        if target != cpu and self.random.random() < 0.5:
            cpu, context = target, f", hard irq {REMOTELY}"
        self.say(cpu, f"{self.name_on(cpu)} sched_wakeup {thread.name}{context} target={target}")
        self.enter(thread, "woken")
        thread.wakes.append((self.now, waker))

    def wake(self, cpu, thread, target=None):
        waker, context = self.begin_wake(cpu, thread)
        self.enter(thread, WAKING)
        self.finish_wake(cpu, thread, waker, context, target)

    def wake_any(self, cpu):
        if thread := self.pick([thread for thread in self.threads if thread.state == "blocked"]):
            self.wake(cpu, thread)

    def wake_while_leaving(self, cpu):
        if thread := self.cpus[cpu - 1]:
            waker, context = self.begin_wake(cpu, thread)
            self.switch_to_any(self.cpus.index(thread), "S", WAKING)
            self.finish_wake(cpu, thread, waker, context)

    def cancel_sleep(self, cpu):
        """The thread has announced a sleep, but is woken before it can leave."""
        if thread := self.cpus[cpu - 1]:
            _, context = self.begin_wake(cpu, thread)
            self.say(cpu, f"{self.name_on(cpu)} sched_wakeup {thread.name}{context}"
                     f" target={thread.cpu}")
            self.now += 500_000

    def sample(self, cpu):
        self.say(cpu, f"{self.name_on(cpu)} sample [main;work]")

    def spawn_or_exit(self, cpu):
        if not (thread := self.cpus[cpu]):
            return
        if self.random.random() < 0.4:
            self.say(cpu, f"{thread.name} exits")
            self.switch_to_any(cpu, "X", "dead")
            return
        child = self.create("unborn", thread.is_traced)
        child.cpu = cpu
        self.say(cpu, f"{thread.name} forks {child.name} {self.ids(child)}")
        self.enter(child, "woken")
        self.say(cpu, f"{thread.name} sched_wakeup_new {child.name} {BY_THREAD}")

    def visit_every_cpu(self):
        """As perf does when it starts and stops. It also gives every loss its LOST record."""
        visitor = self.create("blocked", is_traced=True)
        self.declare(visitor)
        for cpu in range(len(self.cpus)):
            self.wake(cpu, visitor, target=cpu)
            self.switch(cpu, "R", "preempted", visitor)
            self.switch_to_any(cpu, "S", "blocked")

    def holes(self):
        """Arguments for Capture.drop()."""
        length = (self.last_step - START_NS) // 1000
        for _ in range(self.random.randint(1, 3)):
            start = self.random.randrange(length // 10, length * 8 // 10)
            yield (self.random.randrange(len(self.cpus)), start,
                   start + self.random.randrange(length // 10))
