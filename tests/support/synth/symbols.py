"""Gives every frame and variable an address, and writes the kallsyms and the ELF that name them."""
import struct

from .model import Variable, is_kernel

SLOT = 0x40  # bytes per symbol
CALL_OFFSET = 0x10
PAGE = 0x1000
PROGRAM_BASE = 0x400000
DATA_BASE = 0x10000000


class Symbols:
    def __init__(self, recording, bits):
        self.bits, self.program = bits, recording.program
        self.machine = {"aarch64": 183}.get(recording.arch, 62) if bits == 64 else 3
        self.kernel_base = 0xffffffff81000000 if bits == 64 else 0xc1000000
        self.functions, self.variables, self.kernel = {}, {}, {}
        self.kernel_data = set()
        for event in recording.events:
            for frame in event.stack:
                self.frame_address(frame)
            for name, item in [*event.fields.items(), *event.registers.items()]:
                self.resolve(item)
                if isinstance(item, Variable) and item.kernel and name != "function":
                    self.kernel_data.add(item.name)
        self.program_size = PAGE * (2 + len(self.functions) * SLOT // PAGE)
        self.kernel_size = PAGE * (2 + len(self.kernel) * SLOT // PAGE)

    @staticmethod
    def place(table, base, name):
        return table.setdefault(name, base + len(table) * SLOT)

    def frame_address(self, frame):
        name = frame.removesuffix("_[k]")
        if name.startswith("0x"):
            return int(name, 16)
        if is_kernel(frame):
            return self.place(self.kernel, self.kernel_base + PAGE, name) + CALL_OFFSET
        return self.place(self.functions, PROGRAM_BASE + PAGE, name) + CALL_OFFSET

    def resolve(self, item):
        if isinstance(item, list):
            return [self.resolve(each) for each in item]
        if not isinstance(item, Variable):
            return item
        if item.kernel:
            return self.place(self.kernel, self.kernel_base + PAGE, item.name)
        return self.place(self.variables, DATA_BASE, item.name)

    def write(self, folder):
        (folder / "kallsyms").write_text(self.kallsyms())
        program = folder / "symfs" / self.program.lstrip("/")
        program.parent.mkdir(parents=True)
        program.write_bytes(self.elf())

    def kallsyms(self):
        rows = [(self.kernel_base, "T", "_text"), (self.kernel_base, "T", "_stext"),
                *((address, "D" if name in self.kernel_data else "T", name)
                  for name, address in self.kernel.items()),
                (self.kernel_base + self.kernel_size, "T", "_etext")]
        return "".join(f"{at:0{self.bits // 4}x} {kind} {name}\n" for at, kind, name in rows)

    def pack(self, layout, *values):
        """W is a word of the ELF class."""
        return struct.pack("<" + layout.replace("W", "Q" if self.bits == 64 else "I"), *values)

    def symbol(self, name_at, address, size, info, section):
        if self.bits == 64:
            return self.pack("IBxHWW", name_at, info, section, address, size)
        return self.pack("IWWBxH", name_at, address, size, info, section)

    def segment(self, flags, address, file_size, size):
        if self.bits == 64:
            return self.pack("II6W", 1, flags, 0, address, address, file_size, size, PAGE)
        return self.pack("I7W", 1, 0, address, address, file_size, size, flags, PAGE)

    def elf(self):
        global_function, global_object = 0x12, 0x11
        names = bytearray(b"\0.text\0.bss\0.symtab\0.strtab\0")
        table = bytearray(self.symbol(0, 0, 0, 0, 0))
        symbol_size = len(table)
        for symbols, info, section in ((self.functions, global_function, 1),
                                       (self.variables, global_object, 2)):
            for name, address in symbols.items():
                table += self.symbol(len(names), address, SLOT, info, section)
                names += name.encode() + b"\0"
        names += bytes(-len(names) % 8)

        end, data_size = self.program_size, SLOT * (len(self.variables) + 1)
        sections = [self.pack("II4WII2W", *section) for section in (
            (0,) * 10,
            (1, 1, 6, PROGRAM_BASE + PAGE, PAGE, end - PAGE, 0, 0, 16, 0),
            (7, 8, 3, DATA_BASE, end, data_size, 0, 0, 16, 0),
            (12, 2, 0, 0, end, len(table), 4, 1, 8, symbol_size),
            (20, 3, 0, 0, end + len(table), len(names), 0, 0, 1, 0))]
        segments = [self.segment(5, PROGRAM_BASE, end, end),
                    self.segment(6, DATA_BASE, 0, data_size)]
        header_size = 64 if self.bits == 64 else 52
        header = b"\x7fELF" + self.pack(
            "BBB9xHHI3WI6H", self.bits // 32, 1, 1, 2, self.machine, 1, PROGRAM_BASE + PAGE,
            header_size, end + len(table) + len(names), 0, header_size, len(segments[0]),
            len(segments), len(sections[0]), len(sections), 4)
        return (header + b"".join(segments)).ljust(end, b"\0") + table + names + b"".join(sections)
