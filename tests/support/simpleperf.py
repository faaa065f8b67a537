"""Writes perf.data as Android's simpleperf does, with its own sections and records."""
import struct

PID, START_NS = 700, 5000 * 10**9
KERNEL, MODULE, ELF, DEX = range(4)
CLOCK, SWITCH = 1, 2  # event ids
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512


def string(text):
    return text.encode() + b"\0"


def padded(text):
    return string(text).ljust((len(text) // 8 + 1) * 8, b"\0")


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def stamp(time, event_id=CLOCK):
    return struct.pack("<IIQQQ", PID, PID, time, event_id, 0)


def comm(name):
    return record(3, struct.pack("<II", PID, PID) + padded(name) + stamp(0))


def mapping(path, start, length, offset=0, protection=5, time=0, misc=2):
    body = struct.pack("<II3Q24xII", PID, PID, start, length, offset, protection, 0)
    return record(10, body + padded(path) + stamp(time), misc)


def sample(microseconds, user, kernel=(), event_id=CLOCK):
    chain = [IN_KERNEL, *kernel] * bool(kernel) + [IN_USER, *user]
    return record(9, struct.pack("<Q", chain[1]) + stamp(START_NS + microseconds * 1000, event_id)
                  + struct.pack(f"<QQ{len(chain)}Q", 1, len(chain), *chain), 1 if kernel else 2)


def switch(microseconds, is_out):
    return record(14, stamp(START_NS + microseconds * 1000), 0x2000 * is_out)


def kallsyms(text):
    """A record of more than 64 KiB comes in parts."""
    body = struct.pack("<I", len(text)) + text.encode()
    size = 8 + len(body)
    whole = struct.pack("<IHH", 32769, size >> 16, size & 0xffff) + body
    if size <= 0xffff:
        return whole
    parts = (whole[at:at + 65527] for at in range(0, size, 65527))
    return b"".join(record(32772, part) for part in parts) + record(32773, b"")


def event_ids(index, event_id):
    return record(32774, struct.pack("<QQQ", 1, index, event_id))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def protobuf_entry(path, kind, lowest, offset, symbols):
    listed = (field(4, field(1, at) + field(2, size) + field(3, name.encode()))
              for at, size, name in symbols)
    return (field(1, path.encode()) + field(2, kind) + field(3, lowest) + b"".join(listed)
            + field({MODULE: 7, DEX: 5}.get(kind, 6), field(1, offset or 0)))


def plain_entry(path, kind, lowest, offset, symbols):
    listed = (struct.pack("<QI", at, size) + string(name) for at, size, name in symbols)
    return (string(path) + struct.pack("<IQI", kind, lowest, len(symbols)) + b"".join(listed)
            + (b"" if offset is None else struct.pack("<Q", offset)))


def capture(records, files=(), is_protobuf=True, options=("--app", "com.shop"), switches=True):
    """`files` holds (path, type, lowest address, its offset or None, [(address, size, name)])."""
    def sized(data):
        return struct.pack("<I", len(data)) + data

    def attr(kind, config, flags):
        return struct.pack("<IIQQQQQ", kind, 112, config, 1, 0x1e7, 0, flags).ljust(112, b"\0")

    words = ["/data/local/tmp/simpleperf", "record", *options]
    meta = {"simpleperf_version": "1", "system_wide_collection": str("-a" in options).lower(),
            "event_type_info": "cpu-clock,1,0\nsched:sched_switch,2,91"}
    entry = protobuf_entry if is_protobuf else plain_entry
    features = sorted({
        4: sized(padded("5.10.0")),
        11: struct.pack("<I", len(words)) + b"".join(sized(padded(word)) for word in words),
        129: b"".join(string(key) + string(value) for key, value in meta.items()),
        132 if is_protobuf else 128: b"".join(sized(entry(*file)) for file in files),
    }.items())
    attrs = (attr(1, 0, 1 << 18 | switches << 26) + struct.pack("<QQ", 104, 8)
             + attr(2, 91, 1 << 18) + struct.pack("<QQ", 112, 8))
    data, start = b"".join(records), 120 + len(attrs)
    table, at = b"", start + len(data) + 16 * len(features)
    for _, section in features:
        table += struct.pack("<QQ", at, len(section))
        at += len(section)
    head = (b"PERFILE2" + struct.pack("<8Q", 104, 128, 120, len(attrs), start, len(data), 0, 0)
            + sum(1 << number for number, _ in features).to_bytes(32, "little"))
    return (head + struct.pack("<QQ", CLOCK, SWITCH) + attrs + data + table
            + b"".join(section for _, section in features))


def one_wait(more_records=(), **keys):
    """An app runs for 100 µs, waits for 500 in native, Java and compiled code, and runs 50 more."""
    stack = [0x7000_1010, 0x9000_0040, 0x6000_0200, 0x7000_1100]
    records = [
        comm("com.shop"), mapping("/lib/libc.so", 0x7000_1000, 0x1000, offset=0x1000),
        mapping("/app/base.apk", 0x6000_0000, 0x1000, offset=0x8000, protection=1),
        mapping("perf.data_jit_app_cache:0-80", 0x9000_0040, 0x20, protection=0x4005, time=10**9),
        *more_records, switch(0, False), sample(50, stack[3:]),
        sample(99, stack, event_id=SWITCH), switch(100, True), switch(600, False),
        sample(650, stack[3:])]
    files = [
        ("/lib/libc.so", ELF, 0x41000, 0x1000,
         [(0x41000, 0x20, "_ZN4shop4waitEv"), (0x410f0, 0x20, "main")]),
        ("/app/base.apk", DEX, 0, 0, [(0x8200, 0x10, "shop.Main.run")]),
        ("perf.data_jit_app_cache:0-80", ELF, 0, 0, [(0x9000_0040, 0x20, "shop.Cart.total")])]
    return capture(records, files, **keys)
