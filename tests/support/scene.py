"""Captures of CPU samples with chosen mappings, build ids, registers and stack dumps."""
import os
import platform
import re
import struct

from .synth.form import Form
from .synth.model import START_NS, Event, Recording, Task
from .synth.perf_data import Container
from .synth.records import (FORK, KERNEL_MARK, MISC_KERNEL, MISC_USER, MMAP, MMAP2, SAMPLE,
                            SAMPLE_BITS, USER_MARK, c_string, padded)
from .tools import run

KSYMBOL = 17
MISC_BUILD_ID, MISC_BUILD_ID_SIZE = 1 << 14, 1 << 15
BRANCH_STACK, REGS_USER, STACK_USER, BRANCH_CALL_STACK = 1 << 11, 1 << 12, 1 << 13, 1 << 11 | 1
KERNEL_BASE = 0xffffffff81000000
BASE = 0x7f0000000000
PID = 4_100_000  # near the highest, so that /tmp has no map for it


class Scene(Container):
    """
    registers: perf's numbers of those that each sample has.
    dump_size: as in --call-graph dwarf,SIZE.
    """

    def __init__(self, folder, host=None, release="0.0-test", arch=platform.machine(),
                 registers=(), dump_size=0, branches=False, command="app"):
        self.folder, self.host, self.release = folder, host or platform.node(), release
        self.register_numbers, self.dump_size, self.branches = registers, dump_size, branches
        self.data, self.build_ids, self.time, self.saved_count = [], b"", START_NS, 0
        super().__init__(Recording(
            sources=["cpu-clock"], events=[], existing=[], arch=arch, cpu_count=1, cpus=[0],
            command_line=["perf", "record", "-g", "--", *command.split()], traced=[self.task(PID)],
            switch_events=False, stacks=True, registers=[], frequency=0, monotonic=False,
            program="app"),
            None, Form())
        self.data.append(self.comm(self.task(PID)))

    @staticmethod
    def task(pid):
        return Task("app", pid, pid, pid)

    def now(self, pid):
        self.time += 1000
        return Event("cpu-clock", self.time, 0, self.task(pid))

    def attr(self, source):
        attr = bytearray(super().attr(source))
        fields = sum(1 << SAMPLE_BITS[name] for name in self.fields[source])
        fields |= REGS_USER * bool(self.register_numbers) | STACK_USER * bool(self.dump_size)
        struct.pack_into("<Q", attr, 24, fields | BRANCH_STACK * self.branches)
        struct.pack_into("<QQI", attr, 72, BRANCH_CALL_STACK * self.branches,
                         sum(1 << number for number in self.register_numbers), self.dump_size)
        return bytes(attr)

    def features(self):
        features = {**super().features(), 2: self.build_ids, 3: self.string(self.host),
                    4: self.string(self.release)}
        return {bit: body for bit, body in sorted(features.items()) if body}

    def list_build_id(self, path, build_id, misc=MISC_USER):
        body = self.pack("i20sB3x", -1, build_id, len(build_id))
        self.build_ids += self.record(0, body + padded(os.fsencode(path) + b"\0", 64),
                                      misc | MISC_BUILD_ID_SIZE)

    def map(self, path, start, length, offset=0, pid=PID, device=0, inode=0, generation=0,
            build_id=None, protection=5):
        identity = (self.pack("B3x20s", len(build_id), build_id) if build_id else
                    self.pack("IIQQ", os.major(device), os.minor(device), inode, generation))
        body = self.pack("II3Q", pid, pid, start, length, offset) + identity
        body += self.pack("II", protection, 2) + c_string(str(path))
        misc = MISC_USER | MISC_BUILD_ID * bool(build_id) | (0 if protection & 4 else 1 << 13)
        self.data.append(self.side_band(MMAP2, body, misc, self.now(pid)))

    def load(self, binary, base=BASE, path=None, with_id=False, **options):
        """Maps its code. Returns an address inside each of its functions, by name."""
        options = {"device": binary.device, "inode": binary.inode, **options}
        self.map(path or binary.path, base + binary.code_address, binary.code_length,
                 binary.code_offset, build_id=binary.build_id if with_id else None, **options)
        return {name: base + address + 4 for name, address in binary.symbols.items()}

    def map_kernel(self, name="[kernel.kallsyms]_text", start=KERNEL_BASE, length=0x100000):
        offset = start if name.startswith("[kernel") else 0
        body = self.pack("iI3Q", -1, 0, start, length, offset) + c_string(name)
        self.data.append(self.side_band(MMAP, body, MISC_KERNEL))

    def add_kernel_symbol(self, name, start, length):
        body = self.pack("QIHH", start, length, 1, 0) + c_string(name)
        self.data.append(self.side_band(KSYMBOL, body, 0, self.now(PID)))

    def fork(self, child, parent=PID):
        event = self.now(parent)
        body = self.pack("4IQ", child, parent, child, parent, event.time)
        self.data.append(self.side_band(FORK, body, 0, event))

    def exec(self, pid=PID):
        self.data.append(self.comm(self.task(pid), True, self.now(pid)))

    def add_sample(self, *user, kernel=(), pid=PID, registers=None, dump=b"", calls=()):
        """Addresses are root first. `calls` are the (from, to) of branch records."""
        chain = [KERNEL_MARK, *kernel[::-1]] * bool(kernel) + [USER_MARK, *user[::-1]] * bool(user)
        event = self.now(pid)
        parts = {**self.identity(event.task, event.time, 0, self.id("cpu-clock", 0)),
                 "ip": self.words(chain[1:2] or [0]), "period": self.words([1]),
                 "callchain": self.words([len(chain), *chain])}
        body = b"".join(parts[name] for name in self.fields["cpu-clock"])
        if self.branches:
            body += self.words([len(calls), *(word for call in calls[::-1] for word in (*call, 0))])
        if self.register_numbers:
            body += self.words([2, *(registers.get(n, 0) for n in sorted(self.register_numbers))])
        if self.dump_size:
            dump = dump[:self.dump_size]
            body += self.words([self.dump_size]) + dump.ljust(self.dump_size, b"\0")
            body += self.words([len(dump)])
        self.data.append(self.record(SAMPLE, body, MISC_KERNEL if kernel else MISC_USER))

    def save(self):
        path = self.folder / "perf.data"
        path.write_bytes(self.file(b"".join(self.data)))
        self.saved_count = len(self.data)
        return path

    def run(self, command, *options, env=None, **expectations):
        """Saves the capture if it has grown, and reads it with no build-id cache but its own."""
        if self.saved_count != len(self.data):
            self.save()
        return run(command, *options, self.folder / "perf.data",
                   env={"HOME": str(self.folder), **(env or {})}, **expectations)

    def fold(self, *options, **expectations):
        return self.run("oncpu-fold", "--root", "none", *options, **expectations)

    def stacks(self, *options):
        return set(self.fold(*options).folded())


def finding_ids(result):
    return re.findall(r"warning: .* \[([a-z-]+)\]$", result.err, re.MULTILINE)
