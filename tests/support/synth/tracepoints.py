"""The tracepoints' layouts: their formats as a capture stores them, and their payloads."""
import struct
from collections import namedtuple
from functools import cache

Encoding = namedtuple("Encoding", "release values printed")
MODERN_LETTERS = {letter: 1 << bit for bit, letter in enumerate("SDTtXZPI")}
RAW_LETTERS = {letter: 1 << bit for bit, letter in enumerate("SDTtZXxKWPN")}
ENCODINGS = {
    "modern": Encoding("6.1.0-synth", {"R": 0, "R+": 256, **MODERN_LETTERS}, MODERN_LETTERS),
    "raw": Encoding("4.4.0-synth", {"R": 0, "R+": 2048, **RAW_LETTERS, "X": 64, "Z": 64,
                                    "I": 1026}, RAW_LETTERS),
    "index": Encoding("4.14.20-synth", {"R+": 4096, **{s: n for n, s in enumerate("RSDTtXZPI")}},
                      MODERN_LETTERS),
    "shifted": Encoding("4.15.0-synth", {"R": 1, "R+": 256, **{
        letter: bit * 2 for letter, bit in MODERN_LETTERS.items()}}, MODERN_LETTERS),
}

COMMON = "u16 common_type, u8 common_flags, u8 common_preempt_count, int common_pid, "
WAKE = ("sched", "char comm[16], pid_t pid, int prio, int target_cpu",
        '"comm=%s pid=%d prio=%d target_cpu=%03d", comm, pid, prio, target_cpu')
BLOCK = "dev_t dev, u64 sector, u32 nr_sector, "
SOFTIRQ = ("irq", "u32 vec", '"vec=%u", vec')
PROBE = ("probe_app", "ulong ip", '"(%lx)", ip')
FILE_LOCK_EVENTS = ("flock_lock_inode", "posix_lock_inode", "fcntl_setlk", "locks_remove_posix")
FILE_LOCK = (
    "filelock", "pointer fl, ulong i_ino, dev_t s_dev, pointer blocker, pointer owner, u32 pid, "
    "u32 flags, u8 type, s64 fl_start, s64 fl_end, int ret", '"ino=0x%lx ret=%d", i_ino, ret')
TRACEPOINTS = {
    "sched_switch": (
        "sched", "char prev_comm[16], pid_t prev_pid, int prev_prio, long prev_state, "
        "char next_comm[16], pid_t next_pid, int next_prio",
        '"prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d '
        'next_prio=%d", prev_comm, prev_pid, prev_prio, STATE, next_comm, next_pid, next_prio'),
    "sched_waking": WAKE,
    "sched_wakeup": WAKE,
    "sched_wakeup_new": WAKE,
    "sched_process_exec": ("sched", "string filename, pid_t pid, pid_t old_pid",
                           '"filename=%s pid=%d old_pid=%d", __get_str(filename), pid, old_pid'),
    "sys_enter_futex": (
        "syscalls", "int __syscall_nr, ulong uaddr, ulong op, ulong val, ulong utime, "
        "ulong uaddr2, ulong val3",
        '"uaddr: 0x%08lx, op: 0x%08lx, val: 0x%08lx, utime: 0x%08lx, uaddr2: 0x%08lx, '
        'val3: 0x%08lx", uaddr, op, val, utime, uaddr2, val3'),
    "sys_exit_futex": ("syscalls", "int __syscall_nr, long ret", '"0x%lx", ret'),
    "sys_enter": ("raw_syscalls", "long id, ulong args[6]",
                  '"NR %ld (%lx, %lx, %lx, %lx, %lx, %lx)", id, '
                  + ", ".join(f"args[{n}]" for n in range(6))),
    "sys_exit": ("raw_syscalls", "long id, long ret", '"NR %ld = %ld", id, ret'),
    "contention_begin": ("lock", "pointer lock_addr, u32 flags",
                         '"%p (flags=%x)", lock_addr, flags'),
    "contention_end": ("lock", "pointer lock_addr, int ret", '"%p (ret=%d)", lock_addr, ret'),
    "block_rq_issue": (
        "block", BLOCK + "u32 bytes, char rwbs[8], char comm[16], string cmd",
        '"%d,%d %s %u (%s) %llu + %u [%s]", dev >> 20, dev & 1048575, rwbs, bytes, '
        "__get_str(cmd), sector, nr_sector, comm"),
    "block_rq_complete": (
        "block", BLOCK + "int error, char rwbs[8], string cmd",
        '"%d,%d %s (%s) %llu + %u [%d]", dev >> 20, dev & 1048575, rwbs, __get_str(cmd), '
        "sector, nr_sector, error"),
    "hrtimer_start": (
        "timer", "pointer hrtimer, pointer function, s64 expires, s64 softexpires, u32 mode",
        '"hrtimer=%p function=%ps expires=%llu softexpires=%llu mode=%d", hrtimer, function, '
        "expires, softexpires, mode"),
    "hrtimer_expire_entry": ("timer", "pointer hrtimer, s64 now, pointer function",
                             '"hrtimer=%p function=%ps now=%llu", hrtimer, function, now'),
    "softirq_entry": SOFTIRQ,
    "softirq_exit": SOFTIRQ,
    "irq_handler_entry": ("irq", "int irq, string name", '"irq=%d name=%s", irq, __get_str(name)'),
    "irq_handler_exit": ("irq", "int irq, int ret", '"irq=%d ret=%d", irq, ret'),
    "sched_migrate_task": (
        "sched", "char comm[16], pid_t pid, int prio, int orig_cpu, int dest_cpu",
        '"comm=%s pid=%d prio=%d orig_cpu=%d dest_cpu=%d", comm, pid, prio, orig_cpu, dest_cpu'),
    **dict.fromkeys(FILE_LOCK_EVENTS, FILE_LOCK),
    "begin": PROBE,
    "end": PROBE,
    "inet_sock_set_state": (
        "sock", "pointer skaddr, int oldstate, int newstate, u16 dport, u8 daddr[4]",
        '"dport=%hu", dport'),
}

# The C spelling and the struct code. "l" and "L" have the size of the writer's long.
TYPES = {"u8": ("unsigned char", "B"), "u16": ("unsigned short", "H"), "char": ("char", "s"),
         "u32": ("unsigned int", "I"), "int": ("int", "i"), "pid_t": ("pid_t", "i"),
         "dev_t": ("dev_t", "I"), "u64": ("u64", "Q"), "s64": ("s64", "q"), "long": ("long", "l"),
         "ulong": ("unsigned long", "L"), "pointer": ("void *", "L"),
         "string": ("__data_loc char[]", "I")}
Field = namedtuple("Field", "name declaration code offset size is_string")


def full_name(name):
    return f"{TRACEPOINTS[name][0]}:{name}" if name in TRACEPOINTS else name


def tracepoint_id(name):
    return 300 + list(TRACEPOINTS).index(name)


def defaults(arch, bits):
    futex = 240 if bits == 32 else {"aarch64": 98}.get(arch, 202)
    return {"id": futex, "__syscall_nr": futex}


@cache
def layout(name, bits):
    fields, offset = [], 0
    for member in (COMMON + TRACEPOINTS[name][1]).split(", "):
        kind, declarator = member.split()
        field_name, _, count = declarator.rstrip("]").partition("[")
        spelling, code = TYPES[kind]
        code = code.translate(str.maketrans("lL", "qQ" if bits == 64 else "iI"))
        offset += -offset % struct.calcsize(code)
        size = struct.calcsize(count + code)
        fields.append(Field(field_name, f"{spelling} {declarator}", count + code, offset, size,
                            kind == "string"))
        offset += size
    return fields


def print_format(name, encoding):
    template, arguments = TRACEPOINTS[name][2].rsplit('", ', 1)
    top = 2 * max(encoding.printed.values())
    table = ", ".join(f'{{ {bit:#x}, "{letter}" }}' for letter, bit in encoding.printed.items())
    state = (f'REC->prev_state & ({top}-1) ? __print_flags(REC->prev_state & ({top}-1), "|", '
             f'{table}) : "R", REC->prev_state & {top} ? "+" : ""')
    return template + '", ' + ", ".join(
        state if each == "STATE" else each if each.startswith("__") else "REC->" + each
        for each in arguments.split(", "))


def format_text(name, form):
    lines = [f"\tfield:{f.declaration};\toffset:{f.offset};\tsize:{f.size};\t"
             f"signed:{int(f.code in ('i', 'q'))};\n" for f in layout(name, form.bits)]
    return (f"name: {name}\nID: {tracepoint_id(name)}\nformat:\n{''.join(lines[:4])}\n"
            f"{''.join(lines[4:])}\nprint fmt: {print_format(name, ENCODINGS[form.states])}\n")


def payload(event, values, form):
    order, fields = "<>"[form.big_endian], layout(event.kind, form.bits)
    values = {**values, "common_type": tracepoint_id(event.kind), "common_flags": event.flags | 1,
              "common_preempt_count": 2, "common_pid": event.task.global_tid}
    if "prev_state" in values:
        values["prev_state"] = ENCODINGS[form.states].values[values["prev_state"]]
    data = bytearray(fields[-1].offset + fields[-1].size)
    for field in fields:
        item = values.get(field.name, 0)
        if field.is_string:
            string = item.encode() + b"\0"
            item = len(string) << 16 | len(data)
            data += string
        elif isinstance(item, str):
            item = item.encode()[:field.size - 1]
        struct.pack_into(order + field.code, data, field.offset,
                         *(item if isinstance(item, list) else [item]))
    return bytes(data)


def tracing_data(names, form):
    def sized(code, text):
        return pack(code, len(text)) + text.encode()

    def pack(code, *values):
        return struct.pack("<>"[form.big_endian] + code, *values)

    word = form.bits // 8
    page = ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            f"\tfield: local_t commit;\toffset:8;\tsize:{word};\tsigned:1;\n"
            f"\tfield: char data;\toffset:{8 + word};\tsize:{4088 - word};\tsigned:0;\n")
    systems = {}
    for name in names:
        systems.setdefault(TRACEPOINTS[name][0], []).append(sized("Q", format_text(name, form)))
    return b"".join([
        b"\x17\x08Dtracing0.6\0", pack("BBI", form.big_endian, word, 4096),
        b"header_page\0", sized("Q", page), b"header_event\0", sized("Q", "# none\n"),
        pack("II", 0, len(systems)),
        *(system.encode() + b"\0" + pack("I", len(formats)) + b"".join(formats)
          for system, formats in systems.items()),
        pack("IIQ", 0, 0, 0)])
