"""Runs little programs, written as generators, and keeps both their story and their truth."""
import collections
import heapq
import itertools

from .stories import DISK, FUTEX, POLL, RECEIVE, SEND, SLEEP, SYSCALL, TIMER, UNLOCK, Story

CONNECT = f"{SYSCALL};unix_stream_connect_[k]"
ACCEPT = f"{SYSCALL};inet_csk_accept_[k]"
PPOLL = f"{SYSCALL};do_poll_[k]"
DEVICE = "asm_common_interrupt_[k];handle_edge_irq_[k]"
PACKET = "asm_common_interrupt_[k];net_rx_action_[k]"
CONDITION = f"pthread_cond_wait;{SYSCALL};futex_wait_[k]"
SIGNAL = f"pthread_cond_signal;{SYSCALL};futex_wake_[k]"
BARE_WAIT, BARE_WAKE = f"syscall;{SYSCALL};futex_wait_[k]", f"syscall;{SYSCALL};futex_wake_[k]"
EXIT = f"{SYSCALL};do_exit_[k]"
WAIT = f"{SYSCALL};do_wait_[k]"


class Machine:
    """Each thread has a CPU of its own, and the first CPU idles. Times are in milliseconds."""

    def __init__(self):
        self.story, self.now, self.current = Story(), 0, None
        self.cpus, self.programs, self.due, self.order = {}, {}, [], itertools.count()
        self.asleep = set()
        self.doings = collections.defaultdict(list)  # by thread: (since, what, ...)
        self.story.at(0, "cpu0 sw tick S>idle [main;%s]" % SLEEP)

    def start(self, thread, program, birth=None):
        """`thread` is a name and its keys. A `birth` is "forks" or "spawns", by the current one."""
        name = thread.split()[0]
        self.cpus[name], self.programs[name] = len(self.cpus) + 1, program
        if birth:
            self.say(f"{self.current} {birth} {thread}")
            self.say(f"{self.current} sched_wakeup_new {name} target={self.cpus[name]}")
        else:
            self.story.threads.append(f"thread {thread}")
        self.story.at(self.now, f"cpu{self.cpus[name]} sw idle R>{name}")
        self.resume(name, self.now)
        return self

    def say(self, statement):
        self.story.at(self.now, f"cpu{self.cpus[self.current]} {statement}")

    def resume(self, name, time):
        heapq.heappush(self.due, (round(time, 6), next(self.order), name))

    def doing(self, *what):
        self.doings[self.current].append((self.now, *what))

    def play(self, until):
        while self.due and self.due[0][0] <= until:
            self.now, _, self.current = heapq.heappop(self.due)
            next(self.programs[self.current], None)
        self.story.statements = [each for each in self.story.statements if each[0] <= until * 1000]
        return self.story.at(until, "cpu0 idle wakes tick target=0, hard irq [%s]" % TIMER)

    # What a program can do, with `yield from`.

    def run(self, ms, stack="main;work", samples=1):
        self.doing("run")
        for number in range(1, samples + 1):
            self.story.at(self.now + ms * number / samples,
                          f"cpu{self.cpus[self.current]} {self.current} sample [{stack}]")
        self.resume(self.current, self.now + ms)
        yield

    def sleep(self, ms, stack=f"main;nap;{SLEEP}", state="S", by=TIMER, what="sleep",
              registers=""):
        self.doing(what)
        self.story.sleep(self.current, self.now, round(self.now + ms, 6), stack,
                         self.cpus[self.current], state, by=by, registers=registers)
        self.resume(self.current, self.now + ms)
        yield

    def disk(self, ms, stack=f"main;load;{DISK}"):
        yield from self.sleep(ms, stack, "D", DEVICE, "disk")

    def preempted(self, ms, hog):
        self.doing("cpu-contention")
        self.say(f"sw {self.current} R>{hog}")
        self.story.at(self.now + ms, f"cpu{self.cpus[self.current]} sw {hog} S>{self.current}"
                      f" [main;{SLEEP}]")
        self.resume(self.current, self.now + ms)
        yield

    def block(self, stack, *what, registers=""):
        self.doing(*what or ["idle"])
        self.say(f"sw {self.current} S>idle {registers} [{stack}]")
        self.asleep.add(self.current)
        yield

    def wake(self, name, stack):
        if name in self.asleep:
            self.asleep.remove(name)
            self.say(f"{self.current} wakes {name} target={self.cpus[name]} [main;{stack}]")
            self.story.at(self.now, f"cpu{self.cpus[name]} sw idle R>{name}")
            self.resume(name, self.now)

    def exit(self, parent=None):
        self.wake(parent, EXIT)
        self.say(f"{self.current} exits")
        self.say(f"sw {self.current} X>idle")

    def repeat(self, *steps):
        """Each step is a function and its arguments."""
        while True:
            for function, *arguments in steps:
                yield from function(*arguments)


class Lock:
    """It goes to its waiters in their order. With several permits it is a semaphore."""

    def __init__(self, machine, name="table_lock", permits=1, wait=FUTEX, post=UNLOCK):
        self.machine, self.name, self.free = machine, name, permits
        self.wait, self.post = wait, post
        self.waiters, self.holders = collections.deque(), []

    def hold(self, *steps):
        machine = self.machine
        if self.free:
            self.free -= 1
        else:
            self.waiters.append(machine.current)
            yield from machine.block(f"main;take;{self.wait}", "lock", self,
                                     registers=f"di={self.name} si=128" if self.name else "")
        self.holders.append((machine.now, machine.current))
        for function, *arguments in steps:
            yield from function(*arguments)
        if self.waiters:
            machine.wake(self.waiters.popleft(), f"take;{self.post}")
        else:
            self.free += 1


class Server:
    """Its workers take requests in their order."""

    def __init__(self, machine, request=CONNECT, idle=POLL, reply=SEND, wait=RECEIVE):
        self.machine, self.request, self.idle, self.reply = machine, request, idle, reply
        self.wait, self.backlog, self.idlers = wait, collections.deque(), collections.deque()
        self.calls = []

    def send(self, *steps):
        call = {"client": self.machine.current, "start": self.machine.now, "steps": steps}
        self.calls.append(call)
        self.backlog.append(call)
        if self.idlers:
            self.machine.wake(self.idlers.popleft(), self.request)
        return call

    def call(self, *steps):
        """The steps are the worker's, if it has none of its own."""
        call = self.send(*steps)
        yield from self.machine.block(f"main;ask;{self.wait}", "reply", call)

    def work(self, *steps):
        machine = self.machine
        while True:
            while not self.backlog:
                self.idlers.append(machine.current)
                yield from machine.block(f"main;serve;{self.idle}")
            call = self.backlog.popleft()
            call.update(worker=machine.current, taken=machine.now)
            for function, *arguments in steps or call["steps"]:
                yield from function(*arguments)
            call["end"] = machine.now
            machine.wake(call["client"], self.reply)


class Pipe:
    """It holds one piece."""

    def __init__(self, machine, wait=f"{SYSCALL};pipe_write_[k]"):
        self.machine, self.wait = machine, wait
        self.is_full, self.writers, self.reader = False, collections.deque(), None

    def write(self):
        if self.is_full:
            self.writers.append(self.machine.current)
            yield from self.machine.block(f"main;log;{self.wait}", "room", self)
        self.is_full = True
        self.machine.wake(self.reader if self.is_starved else None, f"{SYSCALL};pipe_write_[k]")

    is_starved = False

    def read(self):
        self.reader = self.machine.current
        while not self.is_full:
            self.is_starved = True
            yield from self.machine.block(f"main;{SYSCALL};pipe_read_[k]")
        self.is_starved, self.is_full = False, bool(self.writers)
        if self.writers:
            self.machine.wake(self.writers.popleft(), f"{SYSCALL};pipe_read_[k]")


def wake(m, name, stack):
    """A step: runs for a moment, and wakes a thread."""
    yield from m.run(.1)
    m.wake(name, stack)
