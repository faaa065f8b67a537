"""Workers change no byte of any output. `make test-threaded` runs this under ThreadSanitizer."""
import struct
from pathlib import Path

import pytest

from bench import shapes
from bench.machine import Machine
from support.perf_file import FINISHED_ROUND, PerfFile, kind_of, patched, record
from support.synth import FORMS, Capture
from support.tools import BIN, TESTDATA, bundled, incident, output_and_peak, run

HANDOFFS = 3000
BUILD_ID, CGROUP = 67, 19


def on_any_threads(command, *arguments, **options):
    alone, helped = (run(command, *arguments, env={"OFFCPU_THREADS": count}, **options)
                     for count in "12")
    assert alone.raw or alone.err
    assert (helped.raw, helped.err) == (alone.raw, alone.err)
    return helped


def switches(result):
    return sum(int(row["voluntary"]) for row in result.tsv())


@pytest.fixture(scope="module")
def long_relay():
    """Several times what all batches hold. On each CPU, two threads in cgroups take turns."""
    capture = Capture()
    for cpu in range(3):
        capture.add(f"thread t{cpu}-0 cgroup=/a{cpu} / thread t{cpu}-1 cgroup=/b{cpu}")
    for number in range(HANDOFFS):
        turn, cpu = divmod(number, 3)
        leaving, entering = f"t{cpu}-{turn % 2}", f"t{cpu}-{1 - turn % 2}"
        capture.add(f"""{2 * number} cpu{cpu} {leaving} wakes {entering} [main;post;futex_wake_[k]]
            {2 * number + 1} cpu{cpu} sw {leaving} S>{entering} [main;f{turn % 7};schedule_[k]]""")
    return capture


@pytest.mark.parametrize("form", ["file", "big-endian-pipe", "compressed", "directory",
                                  "one-round"])
def test_every_container(tmp_path, long_relay, form):
    arguments = long_relay.write(tmp_path, **FORMS[form])
    assert switches(on_any_threads("thread-states", "--format=tsv", *arguments)) == HANDOFFS
    stacks = on_any_threads("offcpu-fold", *arguments).folded()
    assert {f"f{number}" for number in range(7)} <= set(";".join(stacks).split(";"))


def test_cgroups_that_the_capture_never_names(tmp_path, long_relay):
    file = PerfFile(long_relay.write(tmp_path)[-1].read_bytes())
    file.records = [data for data in file.records if kind_of(data) != CGROUP]
    late = file.samples()[-1]
    file.records[late] = file.records[late][:-8] + struct.pack("<Q", 4242)
    rows = on_any_threads("thread-states", "--format=tsv", stdin=bytes(file)).tsv()
    assert [row["cgroup"] for row in rows].count("[cgroup 4242]") == 1


def test_a_stream_that_describes_itself_late_and_outgrows_memory(tmp_path):
    """64 CPUs, in rounds of which two exceed the budget for waiting records."""
    shapes.cpus(64, 150_000, round_size=30_000).write(tmp_path / "shape")
    file = PerfFile((tmp_path / "shape" / "perf.data").read_bytes())
    described = record(BUILD_ID, bytes(28) + b"/lib/late.so\0\0\0\0")
    file.records = [data + described * (kind_of(data) == FINISHED_ROUND) for data in file.records]
    assert switches(on_any_threads("thread-states", "--format=tsv", stdin=bytes(file))) == 75_000
    on_any_threads("offcpu-fold", stdin=file.killed())


def test_an_error_ends_both_threads(tmp_path):
    shapes.cpus(2, 100_000).write(tmp_path / "shape")
    file = PerfFile((tmp_path / "shape" / "perf.data").read_bytes())
    last = file.samples()[-1]
    file.records[last] = patched(file.records[last], 40, "I", 9000)
    assert "CPU 9000" in on_any_threads("thread-states", stdin=file.killed(), status=1).err


@pytest.mark.parametrize("arguments", [bundled("lost.data"), bundled("before-1.data"),
                                       bundled("killed.data"), incident("throttle")],
                         ids=lambda arguments: arguments[-1].name)
def test_real_captures(arguments):
    on_any_threads("trace-report", "--format=json", *arguments)


@pytest.mark.parametrize("selection", [[], ["--time=+0.11,+0.83"], ["--comm=^s[a-k]"]])
def test_the_causes_of_runnable_time_are_found_ahead(tmp_path, selection):
    """Crowded CPUs, quotas and locks, in several times the intervals from which a worker helps."""
    machine = Machine(cpus=6, threads=1000, cgroups=20, limited=3)
    machine.run(100_000).write(tmp_path / "machine")
    arguments = [*selection, *(f"--{name}={tmp_path / 'machine' / name}"
                               for name in ("kallsyms", "symfs")), tmp_path / "machine/perf.data"]
    diagnoses = on_any_threads("trace-report", "--format=json", *arguments).json()["diagnoses"]
    assert {each["culprit"]["cgroup"] for each in diagnoses if each["kind"] == "throttled"} == {
        cgroup.path for cgroup in machine.cgroups if cgroup.is_limited}
    on_any_threads("trace-report", "--format=html", *arguments)


def test_a_large_profile(tmp_path):
    path = tmp_path / "large.folded"
    path.write_text("".join(
        ";".join(f"function_{depth}_{number * 7919 % 40_000 >> 16 - 2 * depth}"
                 for depth in range(9)) + " 1\n" for number in range(40_000)))
    assert sum(on_any_threads("fold-filter", path).folded().values()) == 40_000
    assert "40,000" in on_any_threads("flamesvg", path).out


def test_a_long_log_of_requests_is_read_beside_the_capture(tmp_path):
    rows = (TESTDATA / "incidents" / "tail.requests").read_text()
    outside = "307 1.000000000 1.000000001 long before the capture\n" * 100_000
    log = tmp_path / "log"
    log.write_text(outside + rows)
    arguments = "request-report", "--format=json", "--requests", log, *incident("tail")
    assert on_any_threads(*arguments).json()["requests"] == len(rows.splitlines())
    log.write_text(outside + "307 2.0 1.0\n" * 200_000)
    assert "line 100001: the request ends before" in on_any_threads(*arguments, status=1).err


@pytest.mark.parametrize("count", "24")
def test_several_captures_at_once(tmp_path, count):
    """One is unreadable."""
    (tmp_path / "cut.data").write_bytes(b"PERFILE2")
    names = ["throttle", "flock", "tail", "flock", "throttle"]
    captures = [incident(name)[-1] for name in names]
    captures.insert(1, tmp_path / "cut.data")
    alone, together = (run("trace-report", "--format=json", *incident("tail")[:-1], *captures,
                           env={"OFFCPU_THREADS": threads}, status=1) for threads in ("1", count))
    assert (together.raw, together.err) == (alone.raw, alone.err)
    assert [Path(capture["name"]).stem for capture in together.json()["captures"]] == names


def test_captures_take_turns_where_memory_is_short(tmp_path):
    shapes.cpus(4, 600_000).write(tmp_path / "shape")
    command = ["env", "OFFCPU_THREADS=4", BIN / "trace-report", "--format=json",
               *[tmp_path / "shape/perf.data"] * 4]
    (together, peak), (in_turn, lower_peak) = (
        output_and_peak("prlimit", f"--rss={limit}", *command) for limit in ("unlimited", 1 << 20))
    assert together == in_turn
    is_sanitized = b"san_init" in (BIN / "trace-report").read_bytes()  # and so keeps what is freed
    assert is_sanitized or lower_peak < .85 * peak


def test_a_comparison_and_a_ranking_of_changes():
    on_any_threads("trace-diff", "--format=json", *incident("flock"), incident("flock")[-1])
    changes = on_any_threads("what-if", "--format=json", *incident("throttle")).json()
    assert len(changes["predictions"]) > 2


def test_symbols_from_a_pipe_serve_every_capture():
    folder = incident("flock")[-1].parent
    on_any_threads("trace-diff", "--kallsyms=/dev/stdin", f"--symfs={folder / 'symfs'}",
                   *[folder / "flock.data"] * 2, stdin=(folder / "kallsyms").read_bytes())
