"""Writes captures of a million events in seconds, which support.synth's language cannot."""
import shutil
import struct
import tempfile
from pathlib import Path

from support.synth import START_NS, Capture, Form, records, tracepoints
from support.synth.model import Variable
from support.synth.perf_data import FINISHED_ROUND, Container
from support.synth.symbols import PROGRAM_BASE, Symbols

FUNCTIONS = 2000  # fn0, fn1 and so on
FRAMES = """main pthread_mutex_lock pthread_mutex_unlock futex_wait_[k] futex_wake_[k] pipe_read_[k]
    pipe_write_[k] do_nanosleep_[k] try_to_wake_up_[k] schedule_[k] do_epoll_wait_[k]""".split()
SOURCES = "sched_switch sched_waking sched_wakeup_new cpu-clock"
FUTEX_SOURCES = " sys_enter_futex sys_exit_futex"
REFILL = "sched_cfs_period_timer"
IDLE = 0
RUNNING, SLEEPING, DEAD, PREEMPTED = 0, 1, 16, 256
FUTEX_WAIT, FUTEX_WAKE = 128, 129
NO_STACK = bytes(8)
SAMPLE = struct.Struct("<IHHQQiiQI4xQ")


class Writer:
    """A system-wide perf.data, with an event every microsecond. Threads are known by their tids."""

    def __init__(self, cpus: int = 4, futexes: bool = False, round_size: int = 5000,
                 cgroups: tuple[str, ...] = ()):
        """With cgroups, of which the first is the root, it also records their timers."""
        frames = ";".join([*(f"fn{number}" for number in range(FUNCTIONS)), *FRAMES])
        recording = Capture(f"0 cpu{cpus - 1} sw idle R>any [{frames}] / 1 timer_expires {REFILL}",
                            recorded=SOURCES + FUTEX_SOURCES * futexes
                            + " hrtimer_expire_entry" * bool(cgroups)).recording()
        recording.existing, recording.cgroups = [], cgroups
        self.symbols = Symbols(recording, 64)
        self.container = Container(recording, self.symbols, Form())
        self.ids = {source: self.container.id(source, 0) for source in self.container.sources}
        self.types = {source: tracepoints.tracepoint_id(source)
                      for source in self.ids if source in tracepoints.TRACEPOINTS}
        self.done = tempfile.TemporaryFile()
        self.done.write(self.container.opening())
        self.buffers: list[list[bytes]] = [[] for _ in range(cpus)]
        self.round_size, self.count, self.time = round_size, 0, START_NS
        self.comms, self.pids = {IDLE: b"swapper"}, {IDLE: 0}
        self.cgroup_ids = {path: struct.pack("<Q", self.container.cgroup_id(path))
                           for path in cgroups}
        self.cgroups = {IDLE: self.cgroup_ids[cgroups[0]]} if cgroups else {}
        self.step_ns = 1000

    def address(self, frame: str) -> int:
        return self.symbols.frame_address(frame)

    def callchain(self, kernel: list[int], user: list[int]) -> bytes:
        """Each is innermost first."""
        words = [records.KERNEL_MARK, *kernel] * bool(kernel) + [records.USER_MARK, *user]
        return struct.pack(f"<{len(words) + 1}Q", len(words), *words)

    def stack(self, folded: str) -> bytes:
        frames = folded.split(";")[::-1]
        return self.callchain([self.address(name) for name in frames if name.endswith("_[k]")],
                              [self.address(name) for name in frames if not name.endswith("_[k]")])

    def end_round(self) -> None:
        for buffer in self.buffers:
            self.done.write(b"".join(buffer))
            buffer.clear()
        self.done.write(self.container.record(FINISHED_ROUND))

    def put(self, cpu: int, record: bytes) -> None:
        self.buffers[cpu].append(record)
        self.count += 1
        self.time += self.step_ns
        if self.count % self.round_size == 0:
            self.end_round()

    def sample(self, source: str, cpu: int, tid: int, stack: bytes = NO_STACK,
               fields: bytes = b"", in_interrupt: bool = False) -> None:
        """A tracepoint always fires in a hard interrupt if the CPU is idle."""
        body = stack
        if fields:
            in_interrupt |= tid == IDLE and source != "sched_switch"
            payload = struct.pack("<HBxi", self.types[source], 8 * in_interrupt, tid) + fields
            payload += bytes(-(4 + len(payload)) % 8)
            body += struct.pack("<I", len(payload)) + payload
        body += self.cgroups.get(tid, b"")
        self.put(cpu, SAMPLE.pack(
            records.SAMPLE, records.MISC_KERNEL, SAMPLE.size + len(body), self.ids[source] + cpu,
            self.symbols.kernel_base, self.pids[tid], tid, self.time, cpu,
            1 if fields else 1000) + body)

    def side_band(self, kind: int, body: bytes, misc: int = 0, tid: int = IDLE) -> None:
        """Without a thread, it describes what existed before the recording."""
        stamp = struct.pack("<iiQ8xQ", self.pids[tid], tid, self.time, self.ids["dummy:HG"])
        record = self.container.record(
            kind, records.padded(body) + (stamp if tid else bytes(len(stamp))), misc)
        if tid:
            self.put(0, record)
        else:
            self.done.write(record)

    def map(self, pid: int, start: int, length: int, path: str, is_old: bool = False) -> None:
        body = struct.pack("<II3QIIQQII", pid, pid, start, length, 0, 8, 1, 1234, 0, 5, 2)
        self.side_band(records.MMAP2, body + records.c_string(path), records.MISC_USER,
                       IDLE if is_old else pid)

    def map_program(self, pid: int, is_old: bool = False) -> None:
        self.map(pid, PROGRAM_BASE, self.symbols.program_size, self.symbols.program, is_old)

    def thread(self, tid: int, pid: int, comm: str, cgroup: str = "") -> None:
        self.comms[tid], self.pids[tid] = comm.encode(), pid
        if cgroup:
            self.cgroups[tid] = self.cgroup_ids[cgroup]
        parent = 1 if tid == pid else pid
        self.side_band(records.FORK, struct.pack("<4I8x", pid, parent, tid, parent),
                       records.MISC_13)
        self.side_band(records.COMM, struct.pack("<II", pid, tid) + records.c_string(comm))
        if tid == pid:
            self.map_program(pid, is_old=True)

    def fork(self, parent: int, child: int) -> None:
        self.comms[child], self.pids[child] = self.comms[parent], child
        self.side_band(records.FORK, struct.pack("<4IQ", child, parent, child, parent, self.time),
                       tid=parent)
        self.wake(0, parent, child, source="sched_wakeup_new")

    def execute(self, pid: int, comm: str) -> None:
        self.comms[pid] = comm.encode()
        self.side_band(records.COMM, struct.pack("<II", pid, pid) + records.c_string(comm),
                       records.MISC_13, pid)
        self.map_program(pid)

    def exit(self, pid: int) -> None:
        self.side_band(records.EXIT, struct.pack("<4IQ", pid, 1, pid, 1, self.time), tid=pid)

    def switch(self, cpu: int, leaving: int, state: int, entering: int,
               stack: bytes = NO_STACK) -> None:
        self.sample("sched_switch", cpu, leaving, stack, struct.pack(
            "<16siiq16sii", self.comms[leaving], leaving, 120, state, self.comms[entering],
            entering, 120))

    def wake(self, cpu: int, waker: int, wakee: int, stack: bytes = NO_STACK,
             source: str = "sched_waking", target: int | None = None,
             in_interrupt: bool = False) -> None:
        self.sample(source, cpu, waker, stack, struct.pack(
            "<16siii", self.comms[wakee], wakee, 120, cpu if target is None else target),
            in_interrupt)

    def refill(self, cpu: int, current: int, timer: int) -> None:
        function = self.symbols.resolve(Variable(REFILL, True))
        self.sample("hrtimer_expire_entry", cpu, current, in_interrupt=True, fields=struct.pack(
            "<3Q", self.symbols.kernel_base + 64 * timer, self.time, function))

    def nap(self, cpu: int, tid: int, stack: bytes) -> None:
        """The CPU idles until an interrupt wakes the thread."""
        self.switch(cpu, tid, SLEEPING, IDLE, stack)
        self.wake(cpu, IDLE, tid)
        self.switch(cpu, IDLE, RUNNING, tid)

    def enter_futex(self, cpu: int, tid: int, operation: int, address: int, stack: bytes) -> None:
        if "sys_enter_futex" in self.ids:
            value = 2 if operation == FUTEX_WAIT else 1
            self.sample("sys_enter_futex", cpu, tid, stack,
                        struct.pack("<i4x3Q24x", 202, address, operation, value))

    def exit_futex(self, cpu: int, tid: int, result: int) -> None:
        if "sys_exit_futex" in self.ids:
            self.sample("sys_exit_futex", cpu, tid, fields=struct.pack("<i4xq", 202, result))

    def write(self, folder: Path) -> None:
        """perf.data, with kallsyms and symfs beside it."""
        self.end_round()
        folder.mkdir()
        self.symbols.write(folder)
        head, tail = self.container.frame(self.done.tell())
        self.done.seek(0)
        with self.done, (folder / "perf.data").open("wb") as out:
            out.write(head)
            shutil.copyfileobj(self.done, out)
            out.write(tail)
