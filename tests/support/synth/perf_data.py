"""The perf.data containers: file, pipe and directory."""
import zstandard

from . import tracepoints
from .model import START_NS
from .records import Records, padded

HEADER_ATTR, TRACING_DATA, FINISHED_ROUND, FEATURE, COMPRESSED = 64, 66, 68, 80, 81
MAGIC = int.from_bytes(b"PERFILE2", "little")
HEADER_SIZE = 104
CHUNK = 333  # of uncompressed bytes; odd, so that records straddle chunks


def write(path, recording, symbols, form):
    container = Container(recording, symbols, form)
    if form.directory:
        path.mkdir()
        (path / "data").write_bytes(container.file(container.opening()))
        for number, cpu in enumerate(recording.cpus):
            events = [event for event in recording.events if event.cpu == cpu]
            (path / f"data.{number}").write_bytes(container.encode(events, container.compressor()))
    else:
        data = container.opening() + container.rounds()
        path.write_bytes(container.pipe(data) if form.pipe else container.file(data))


class Container(Records):
    def opening(self):
        return b"".join(self.preamble())

    def compressor(self):
        return zstandard.ZstdCompressor(level=1).compressobj() if self.form.compressed else None

    def encode(self, events, compressor):
        data = b"".join(record for event in events for record in self.of_event(event))
        if not compressor:
            return data
        chunks = (compressor.compress(data[at:at + CHUNK])
                  + compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
                  for at in range(0, len(data), CHUNK))
        if self.form.compressed != COMPRESSED:
            chunks = (padded(self.words([len(chunk)]) + chunk) for chunk in chunks)
        return b"".join(self.record(self.form.compressed, chunk) for chunk in chunks)

    def rounds(self):
        """Each pass reads the CPUs in turn, so later CPUs' buffers reach further in time."""
        events, size, compressor = self.recording.events, self.form.round_size, self.compressor()
        passes = {}
        for number, event in enumerate(events):
            lead = size * event.cpu // self.recording.cpu_count if size < len(events) else 0
            passes.setdefault((number - lead) // size if size else 0, []).append(event)
        return b"".join(
            self.encode(sorted(passes[n], key=lambda e: e.cpu if size else 0), compressor)
            + self.record(FINISHED_ROUND) for n in sorted(passes))

    def string(self, text):
        data = padded(text.encode() + b"\0", 64)
        return self.pack("I", len(data)) + data

    def event_descriptions(self):
        return self.pack("II", len(self.sources), self.form.attr_size) + b"".join(
            self.attr(source) + self.pack("I", len(self.ids(source)))
            + self.string(tracepoints.full_name(source)) + self.words(self.ids(source))
            for source in self.sources)

    def features(self):
        recording, form = self.recording, self.form
        traced = [source for source in self.sources if source in tracepoints.TRACEPOINTS]
        features = {
            1: traced and tracepoints.tracing_data(traced, form),
            3: self.string("synth"),
            4: self.string(tracepoints.ENCODINGS[form.states].release),
            5: self.string("6.1.0"),
            6: self.string(recording.arch if form.bits == 64 else "i686"),
            7: self.pack("II", recording.cpu_count, recording.cpu_count),
            11: self.pack("I", len(recording.command_line))
            + b"".join(map(self.string, recording.command_line)),
            12: self.event_descriptions(),
            23: recording.monotonic and self.words([1]),
            24: form.directory and self.words([1]),
            27: form.compressed and self.pack("5I", 0, 1, 1, 4, 528384),
            29: recording.wall_time and self.pack("IIQQ", 1, 1, recording.wall_time, START_NS),
        }
        return {bit: body for bit, body in features.items() if body}

    def pipe(self, data):
        features = self.features()
        formats = padded(features.pop(1, b""))
        return b"".join([
            self.words([MAGIC, 16]),
            *(self.record(HEADER_ATTR, self.attr(source) + self.words(self.ids(source)))
              for source in self.sources),
            *(self.record(FEATURE, self.words([bit]) + body)
              for bit, body in [*features.items(), (32, b"")]),
            self.record(TRACING_DATA, self.pack("I4x", len(formats))) + formats if formats else b"",
            data])

    def file(self, data):
        return data.join(self.frame(len(data)))

    def frame(self, size):
        """What comes before and after a file's records."""
        ids = attrs = b""
        for source in self.sources:
            own = self.words(self.ids(source))
            attrs += self.attr(source) + self.words([HEADER_SIZE + len(ids), len(own)])
            ids += own
        attrs_at = HEADER_SIZE + len(ids)
        data_at = attrs_at + len(attrs)

        features, table, bodies = self.features(), b"", b""
        for body in features.values():
            table += self.words([data_at + size + 16 * len(features) + len(bodies), len(body)])
            bodies += body
        bitmap = self.pack("Q24x" if self.form.bits == 64 else "I28x",
                           sum(1 << bit for bit in features))
        header = self.words([MAGIC, HEADER_SIZE, self.form.attr_size + 16, attrs_at, len(attrs),
                             data_at, 0 if self.form.killed else size, 0, 0]) + bitmap
        return header + ids + attrs, b"" if self.form.killed else table + bodies
