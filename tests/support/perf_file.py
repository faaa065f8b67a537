"""Takes a little-endian perf.data file apart, so that a test can change its records."""
import struct

SAMPLE, TRACING_DATA, FINISHED_ROUND, AUXTRACE = 9, 66, 68, 71
DATA_SECTION_AT, FEATURES_AT, PIPE_HEADER_SIZE = 40, 72, 16


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def kind_of(data):
    return struct.unpack_from("<I", data)[0]


def patched(data, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into("<" + layout, data, offset, *values)
    return bytes(data)


class PerfFile:
    """`head`, then `records`, each with any data that trails it, then `tail`."""

    def __init__(self, data):
        self.is_pipe = struct.unpack_from("<Q", data, 8)[0] == PIPE_HEADER_SIZE
        at, size = ((PIPE_HEADER_SIZE, 0) if self.is_pipe
                    else struct.unpack_from("<QQ", data, DATA_SECTION_AT))
        self.end = at + size if size else len(data)
        self.head, self.records, self.tail = data[:at], [], data[self.end:]
        while at < self.end:
            kind, size = struct.unpack_from("<I2xH", data, at)
            size += struct.unpack_from("<I", data, at + 8)[0] if kind == TRACING_DATA else 0
            self.records.append(data[at:at + size])
            at += size

    def samples(self):
        """Their places in `records`."""
        return [at for at, data in enumerate(self.records) if kind_of(data) == SAMPLE]

    def offset_of(self, place):
        return len(self.head) + sum(map(len, self.records[:place]))

    def killed(self):
        return patched(self.head, DATA_SECTION_AT + 8, "Q", 0) + b"".join(self.records)

    def __bytes__(self):
        body, head, tail = b"".join(self.records), self.head, self.tail
        if not self.is_pipe:
            head = patched(head, DATA_SECTION_AT + 8, "Q", len(body))
            shift = len(head) + len(body) - self.end
            features = int.from_bytes(head[FEATURES_AT:FEATURES_AT + 32], "little").bit_count()
            for at in range(0, 16 * features, 16):
                tail = patched(tail, at, "Q", struct.unpack_from("<Q", tail, at)[0] + shift)
        return head + body + tail
