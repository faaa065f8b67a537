"""The event attributes and the records of perf.data."""
import struct
from functools import cached_property
from collections import Counter

from . import tracepoints
from .model import RECORDS, REGISTERS, Task, is_kernel
from .symbols import PROGRAM_BASE
from .tracepoints import TRACEPOINTS

MMAP, LOST, COMM, EXIT, FORK, SAMPLE, MMAP2, SWITCH, SWITCH_CPU_WIDE, DEFERRED = (
    1, 2, 3, 4, 7, 9, 10, 14, 15, 22)
CGROUP, ID_INDEX, THREAD_MAP, CPU_MAP, FINISHED_INIT = 19, 69, 73, 74, 82
MISC_KERNEL, MISC_USER, MISC_13, MISC_PREEMPTED = 1, 2, 1 << 13, 1 << 14
KERNEL_MARK, USER_MARK, DEFERRED_MARK = (2**64 - n for n in (128, 512, 640))
FAKE_TIME = 0xffffffff00000000

# Sample fields in the order in which they are stored, with their sample_type bits.
SAMPLE_BITS = {"identifier": 16, "ip": 0, "tid": 1, "time": 2, "addr": 3, "id": 6, "stream_id": 9,
               "cpu": 7, "period": 8, "read": 4, "callchain": 5, "raw": 10, "branches": 11,
               "regs_user": 12, "weight": 14, "data_src": 15, "transaction": 17, "regs_intr": 18,
               "phys_addr": 19, "cgroup": 21, "data_page": 22, "code_page": 23}
TRAILER = ("tid", "time", "id", "stream_id", "cpu", "identifier")
EXTRA_FIELDS = {"addr": [0xdead], "stream_id": [7], "read": [1, 2, 3], "branches": [1, 4, 5, 0],
                "weight": [6], "data_src": [0], "transaction": [0], "regs_intr": [2, 8],
                "phys_addr": [9], "data_page": [4096], "code_page": [4096]}
FLAG_BITS = {"disabled": 0, "inherit": 1, "mmap": 8, "comm": 9, "freq": 10, "task": 13,
             "sample_id_all": 18, "mmap2": 23, "comm_exec": 24, "use_clockid": 25,
             "context_switch": 26, "defer_callchain": 38, "defer_output": 39}
# type, config
COUNTERS = {"cpu-clock": (1, 0), "task-clock": (1, 1), "page-faults": (1, 2),
            "context-switches": (1, 3), "dummy:HG": (1, 9), "offcpu-time": (1, 10),
            "instructions": (0, 1)}
NOBODY = Task("", 0, 0, 0)


def padded(data, alignment=8):
    return data + bytes(-len(data) % alignment)


def c_string(text):
    return padded(text.encode() + b"\0")


class Records:
    def __init__(self, recording, symbols, form):
        self.recording, self.symbols, self.form = recording, symbols, form
        is_per_task = recording.traced and recording.sources
        self.sources = recording.sources + ([] if is_per_task else ["dummy:HG"])
        self.tracker = self.sources[0 if is_per_task else -1]
        self.fields = {source: self.sample_fields(source) for source in self.sources}
        self.defaults = tracepoints.defaults(recording.arch, form.bits)
        self.counts = Counter()

    def pack(self, layout, *values):
        return struct.pack("<>"[self.form.big_endian] + layout, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def id(self, source, cpu):
        return 1000 + self.sources.index(source) * self.recording.cpu_count + cpu

    def ids(self, source):
        return [self.id(source, cpu) for cpu in self.recording.cpus]

    def sample_fields(self, source):
        is_offcpu = source == "offcpu-time"
        wanted = {"ip", "tid", "time", "cpu", "period",
                  "identifier" if self.form.identifier else "id"}
        if self.recording.stacks or is_offcpu:
            wanted.add("callchain")
        if source in TRACEPOINTS or (is_offcpu and self.form.raw_offcpu):
            wanted.add("raw")
        if self.recording.registers and not is_offcpu:
            wanted.add("regs_user")
        if self.recording.cgroups:
            wanted.add("cgroup")
        if self.form.extra_fields:
            wanted.update(EXTRA_FIELDS)
        return [name for name in SAMPLE_BITS if name in wanted]

    def attr(self, source):
        recording, fields = self.recording, self.fields[source]
        if source in TRACEPOINTS:
            kind, config = 2, tracepoints.tracepoint_id(source)
        else:
            kind, config = COUNTERS.get(source, (0, 0))
        counts_each = kind == 2 or source in ("context-switches", "offcpu-time", "dummy:HG")
        frequency = recording.frequency or (0 if counts_each else 1000)
        defers = any(event.cookie for event in recording.events)
        tracks = source == self.tracker
        flags = {"disabled": True, "inherit": recording.inherits, "sample_id_all": True,
                 "freq": frequency, "use_clockid": recording.monotonic, "defer_callchain": defers,
                 "defer_output": defers and tracks,
                 "context_switch": tracks and recording.switch_events,
                 **dict.fromkeys(("mmap", "mmap2", "comm", "comm_exec", "task"), tracks)}
        bits = [FLAG_BITS[name] for name, is_set in flags.items() if is_set]
        extra, time_enabled, read_id, any_branch = self.form.extra_fields, 1, 4, 8
        data = self.pack(
            "II5Q24x2Q4xiQ", kind, self.form.attr_size, config, frequency or 1,
            sum(1 << SAMPLE_BITS[name] for name in fields), read_id | time_enabled * extra,
            sum(1 << (63 - bit if self.form.big_endian else bit) for bit in bits),
            any_branch * extra,
            sum(1 << REGISTERS[name] for name in recording.registers) * ("regs_user" in fields),
            recording.monotonic, extra)
        return data.ljust(self.form.attr_size, b"\0")[:self.form.attr_size]

    def identity(self, task, time, cpu, event_id):
        word = self.words([event_id])
        return {"identifier": word, "id": word, "stream_id": word, "time": self.words([time]),
                "tid": self.pack("ii", task.pid, task.tid), "cpu": self.pack("II", cpu, 0)}

    def side_band(self, kind, body, misc=0, event=None):
        """Without an event, as perf synthesizes them."""
        if event:
            parts = self.identity(event.task, event.time, event.cpu,
                                  self.id(self.tracker, event.cpu))
        else:
            parts = self.identity(NOBODY, 0, 0, 0)
        trailer = (parts[name] for name in TRAILER if name in self.fields[self.tracker])
        return self.record(kind, body + b"".join(trailer), misc)

    def addresses(self, stack, kernel):
        return [self.symbols.frame_address(f) for f in reversed(stack) if is_kernel(f) == kernel]

    def callchain(self, event):
        kernel, user = self.addresses(event.stack, True), self.addresses(event.stack, False)
        chain = [KERNEL_MARK, *kernel] if kernel else []
        if event.cookie:
            return chain + [DEFERRED_MARK, event.cookie]
        return chain + ([USER_MARK, *user] if user else [])

    def user_registers(self, event):
        if event.task.kernel:
            return [0]
        names = sorted(self.recording.registers, key=REGISTERS.get)
        return [self.form.bits // 32,
                *(self.symbols.resolve(event.registers.get(name, 0)) for name in names)]

    @cached_property
    def cgroup_numbers(self):
        return {path: number for number, path in enumerate(self.recording.cgroups)}

    def cgroup_id(self, path):
        return 1 + 66 * self.cgroup_numbers[path] if self.recording.cgroups else 1

    def sample(self, event):
        event_id, chain = self.id(event.kind, event.cpu), self.callchain(event)
        time, period, raw = event.time, event.period, b""
        if event.kind in TRACEPOINTS:
            values = {name: self.symbols.resolve(item) for name, item in event.fields.items()}
            raw = tracepoints.payload(event, {**self.defaults, **values}, self.form)
        elif event.kind == "offcpu-time" and self.form.raw_offcpu:
            raw = self.pack("II", event.task.pid, event.task.tid)
            raw += self.words([period, len(chain), *chain, self.cgroup_id(event.task.cgroup)])
            period, chain = 1, []
        elif event.kind == "offcpu-time":
            time += FAKE_TIME - self.recording.events[0].time
        raw += bytes(-(4 + len(raw)) % 8)

        in_user = event.stack and not is_kernel(event.stack[-1]) and event.kind not in TRACEPOINTS
        has_address = event.stack and (in_user or is_kernel(event.stack[-1]))
        address = (self.symbols.frame_address(event.stack[-1]) if has_address
                   else self.symbols.kernel_base)
        words = {"ip": [address], "period": [period], "callchain": [len(chain), *chain],
                 "regs_user": self.user_registers(event),
                 "cgroup": [self.cgroup_id(event.task.cgroup)]}
        if self.form.extra_fields:
            self.counts[event_id] += period
            words.update(EXTRA_FIELDS, read=[self.counts[event_id], time, event_id])
        parts = {**{name: self.words(values) for name, values in words.items()},
                 **self.identity(event.task, time, event.cpu, event_id),
                 "raw": self.pack("I", len(raw)) + raw}
        return self.record(SAMPLE, b"".join(parts[name] for name in self.fields[event.kind]),
                           MISC_USER if in_user else MISC_KERNEL)

    def comm(self, task, is_exec=False, event=None):
        body = self.pack("II", task.pid, task.tid) + c_string(task.comm)
        return self.side_band(COMM, body, MISC_13 * is_exec, event)

    def program_map(self, task, event=None):
        body = self.pack("II3QIIQQII", task.pid, task.tid, PROGRAM_BASE, self.symbols.program_size,
                         0, 8, 1, 1234, 0, 5, 2)
        return self.side_band(MMAP2, body + c_string(self.recording.program), MISC_USER, event)

    def switch(self, event):
        misc = MISC_13 if event.kind == "switch_out" else 0
        misc |= MISC_PREEMPTED if event.fields.get("state", "").startswith("R") else 0
        if self.recording.traced:
            return self.side_band(SWITCH, b"", misc, event)
        other = event.fields["other"]
        return self.side_band(SWITCH_CPU_WIDE, self.pack("II", other.pid, other.tid), misc, event)

    def of_event(self, event):
        """The event's records."""
        task, fields = event.task, event.fields
        if event.kind not in RECORDS:
            return [self.sample(event)]
        if event.kind == "comm":
            new_image = [self.program_map(task, event)] if fields["exec"] else []
            return [self.comm(task, fields["exec"], event), *new_image]
        if event.kind == "fork":
            child = fields["child"]
            kind, body = FORK, self.pack("4IQ", child.pid, task.pid, child.tid, task.tid,
                                         event.time)
        elif event.kind == "exit":
            kind, body = EXIT, self.pack("4IQ", task.pid, 1, task.tid, 1, event.time)
        elif event.kind == "lost":
            kind, body = LOST, self.words([self.id(self.tracker, event.cpu), fields["count"]])
        elif event.kind == "deferred":
            user = self.addresses(event.stack, False)
            kind, body = DEFERRED, self.words([event.cookie, len(user), *user])
        else:
            return [self.switch(event)]
        return [self.side_band(kind, body, 0, event)]

    def preamble(self):
        """What perf writes before the first event."""
        recording, base = self.recording, self.symbols.kernel_base
        targets = [task.tid for task in recording.traced if task in recording.existing] or [
            task.tid for task in recording.traced[:1]] or [-1]
        index = [self.pack("QQqq", self.id(source, cpu), slot, cpu, targets[0])
                 for source in self.sources for slot, cpu in enumerate(recording.cpus)]
        yield self.record(ID_INDEX, self.words([len(index)]) + b"".join(index))
        yield self.side_band(MMAP, self.pack("iI3Q", -1, 0, base, self.symbols.kernel_size, base)
                             + c_string("[kernel.kallsyms]_text"), MISC_KERNEL)
        yield self.record(THREAD_MAP, self.words([len(targets)])
                          + b"".join(self.pack("q16x", tid) for tid in targets))
        cpus = recording.cpus
        yield self.record(CPU_MAP, padded(self.pack(f"HH{len(cpus)}H", 0, len(cpus), *cpus)))
        for path in recording.cgroups:
            yield self.side_band(CGROUP, self.words([self.cgroup_id(path)]) + c_string(path))
        mapped = set()
        for task in recording.existing:
            ids = self.pack("4IQ", task.pid, task.parent, task.tid, task.parent, 0)
            yield self.side_band(FORK, ids, MISC_13)
            yield self.comm(task)
            if not task.kernel and task.pid not in mapped:
                mapped.add(task.pid)
                yield self.program_map(task)
        yield self.record(FINISHED_INIT)
