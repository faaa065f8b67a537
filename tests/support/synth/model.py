"""What the language produces and the writers consume."""
from dataclasses import dataclass, field

START_NS = 100 * 10**9
PROGRAM = "/synth/program"

# perf's register numbers.
REGISTERS = {"ax": 0, "bx": 1, "cx": 2, "dx": 3, "si": 4, "di": 5, "x0": 0, "x1": 1, "x2": 2}
RECORDS = ("switch_in", "switch_out", "fork", "exit", "comm", "lost", "deferred")


@dataclass(frozen=True)
class Task:
    comm: str
    pid: int
    tid: int
    global_tid: int
    kernel: bool = False
    prio: int = field(default=120, compare=False)
    cgroup: str = field(default="/", compare=False)
    forked_by: int = field(default=0, compare=False)

    @property
    def parent(self):
        """As perf lists the tasks that already exist."""
        return self.pid if self.tid != self.pid else self.forked_by or (2 if self.kernel else 1)


@dataclass(frozen=True)
class Variable:
    """An address that is known once the symbols are laid out."""
    name: str
    kernel: bool = False


@dataclass
class Event:
    kind: str  # one of RECORDS, or the name of the event that was sampled
    time: int
    cpu: int
    task: Task
    fields: dict = field(default_factory=dict)
    stack: tuple = ()  # root first
    flags: int = 0  # a tracepoint's common_flags
    period: int = 1
    registers: dict = field(default_factory=dict)
    cookie: int = 0


@dataclass
class Recording:
    """What perf would have seen."""
    sources: list
    events: list
    existing: list  # the tasks that were there from the start
    command_line: list
    arch: str
    program: str
    cpu_count: int
    cpus: list
    traced: list  # empty unless the recording was per task
    switch_events: bool
    stacks: bool
    registers: list
    frequency: int  # of a global -F, else 0
    monotonic: bool
    inherits: bool = True
    cgroups: tuple = ()  # their paths, with --all-cgroups
    wall_time: int = 0  # at START_NS, if the clock data is recorded


def is_kernel(frame):
    return frame.endswith("_[k]")
