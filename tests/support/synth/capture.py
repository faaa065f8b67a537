"""Decides what perf would have recorded of a case, and writes it out."""
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from . import perf_data, text
from .form import Form
from .language import World, nanoseconds
from .model import PROGRAM, RECORDS, START_NS, Recording
from .symbols import Symbols
from .tracepoints import full_name

ONLY_ON_REQUEST = ("context-switches", "sys_enter", "sys_exit")


class Capture:
    """
    recorded: the events, as "sched_switch sched_wakeup cpu-clock"; all others are left out. With
        "switch-events" or "context-switches" each `sw` gives those too, and with "sys_enter
        sys_exit" futex calls come as raw_syscalls. By default: whatever the case has, and
        sched_waking if it has switches but no wake event.
    cpus, tasks: lists that narrow the scope, as -C and -p do.
    stacks: whether -g was given; by default, whether the case has a stack.
    frequency: a global -F, which marks tracepoints as subsampled.
    monotonic: whether -k monotonic was given; by default, whether the case has a timer.
    inherits: whether new threads are traced too; --no-inherit otherwise.
    switch_delay: the microseconds by which SWITCH records trail their sched_switch.
    program: the path of the one file that every process maps.
    wall_time: the ns since 1970 at START_NS, which perf notes with -k.
    """

    def __init__(self, case="", recorded=None, cpus=None, tasks=None, stacks=None, frequency=0,
                 monotonic=None, switch_delay=0, arch="x86_64", inherits=True, program=PROGRAM,
                 wall_time=0):
        self.inherits, self.wall_time = inherits, wall_time
        self.recorded, self.cpus, self.tasks, self.stacks = recorded, cpus, tasks, stacks
        self.frequency, self.monotonic, self.arch = frequency, monotonic, arch
        self.switch_delay = nanoseconds(switch_delay)
        self.program, self.holes = program, []
        self.world = World()
        self.add(case)

    def add(self, statements):
        self.world.run(statements)
        return self

    def task(self, name):
        """Has pid, tid, global_tid and comm."""
        return self.world.tasks[name]

    def tid(self, name):
        return self.task(name).tid

    def drop(self, cpu, start, end):
        """Loses a CPU's records from `start` until before `end`. LOST comes with its next one."""
        self.holes.append((cpu, START_NS + nanoseconds(start), START_NS + nanoseconds(end)))
        return self

    def write(self, folder, **form):
        """Writes the capture and its symbols. Returns a command's arguments, the capture last."""
        form, recording = Form(**form), self.recording()
        folder = Path(mkdtemp(prefix="capture-", dir=folder))
        symbols = Symbols(recording, form.bits)
        symbols.write(folder)
        path = folder / ("perf.txt" if form.text else "perf.data")
        (text if form.text else perf_data).write(path, recording, symbols, form)
        return ["--kallsyms", folder / "kallsyms", "--symfs", folder / "symfs", path]

    def recorded_names(self):
        if self.recorded is not None:
            return self.recorded.replace(",", " ").split()
        kinds = ["switch-events" if event.kind in ("switch_in", "switch_out") else event.kind
                 for event in self.world.events if "implied" not in event.fields]
        names = [k for k in dict.fromkeys(kinds) if k not in RECORDS + ONLY_ON_REQUEST]
        if "sched_switch" in names and not {"sched_waking", "sched_wakeup"} & set(names):
            names.append("sched_waking")
        return names

    def visible_events(self, names, traced):
        for event in self.world.events:
            is_switch_record = event.kind in ("switch_in", "switch_out")
            if is_switch_record and "switch-events" not in names:
                continue
            if event.kind not in RECORDS and event.kind not in names:
                continue
            if self.cpus is not None and event.cpu not in self.cpus:
                continue
            if self.tasks is not None and event.task not in traced and event.kind != "lost":
                continue
            delay = self.switch_delay if "implied" in event.fields else 0
            yield replace(event, time=event.time + delay) if delay else event

    def survivors(self, events):
        lost = {}
        for event in events:
            if any(cpu == event.cpu and start <= event.time < end
                   for cpu, start, end in self.holes):
                lost[event.cpu] = lost.get(event.cpu, 0) + 1
                continue
            if event.cpu in lost:
                yield replace(event, kind="lost", fields={"count": lost.pop(event.cpu)})
            yield event

    def recording(self):
        names = self.recorded_names()
        traced = [task for name, task in self.world.identities if name in (self.tasks or ())]
        events = sorted(self.visible_events(names, set(traced)), key=lambda event: event.time)
        used_cpus = [event.fields.get("target_cpu", 0) for event in self.world.events]
        used_cpus += [event.cpu for event in self.world.events]
        cpu_count = max([1, *used_cpus, *(self.cpus or ())]) + 1
        cgroups = {task.cgroup for _, task in self.world.identities} - {"/"}
        recording = Recording(
            sources=[name for name in names if name != "switch-events"],
            events=list(self.survivors(events)),
            existing=[task for task in self.world.existing
                      if task.tid and (self.tasks is None or task in traced)],
            command_line=[], arch=self.arch, program=self.program, cpu_count=cpu_count,
            cpus=list(self.cpus or range(cpu_count)), traced=traced,
            switch_events="switch-events" in names,
            stacks=any(e.stack for e in events) if self.stacks is None else self.stacks,
            registers=sorted({name for event in events for name in event.registers}),
            frequency=self.frequency, inherits=self.inherits, wall_time=self.wall_time,
            cgroups=("/", *sorted(cgroups)) if cgroups else (),
            monotonic="hrtimer_start" in names if self.monotonic is None else self.monotonic)
        recording.command_line = self.command_line(recording)
        return recording

    def command_line(self, recording):
        events = [full_name(name) for name in recording.sources if name != "offcpu-time"]
        pids = dict.fromkeys(str(task.pid) for task in recording.traced)
        options = [
            (events, ["-e", ",".join(events)]),
            ("offcpu-time" in recording.sources, ["--off-cpu"]),
            (recording.stacks, ["-g"]),
            (recording.switch_events, ["--switch-events"]),
            (recording.registers, ["--user-regs=" + ",".join(recording.registers)]),
            (recording.frequency, ["-F", str(recording.frequency)]),
            (recording.cgroups, ["--all-cgroups"]),
            (not recording.inherits, ["--no-inherit"]),
            (recording.monotonic, ["-k", "monotonic"]),
            (self.cpus, ["-C", ",".join(map(str, recording.cpus))]),
            (pids, ["-p", ",".join(pids)]),
            (not self.cpus and not pids, ["-a"]),
        ]
        words = [word for wanted, words in options if wanted for word in words]
        return ["/usr/bin/perf", "record", *words, "--", "sleep", "1"]
