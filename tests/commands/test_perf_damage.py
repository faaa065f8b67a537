"""A damaged perf.data gives all that can be trusted, and says what is wrong."""
import gzip
import random
import struct

import pytest
import zstandard

from support.perf_file import FINISHED_ROUND, TRACING_DATA, PerfFile, kind_of, patched, record
from support.relay import finding_ids, info, relay, relay_totals, states, totals
from support.synth import FORMS, Capture
from support.tools import TESTDATA, run

CAPTURES = TESTDATA / "captures"
WAITS = CAPTURES / "waits.data"
SAMPLE_ID_AT, SAMPLE_CPU_AT, CALLCHAIN_AT = 8, 40, 56
LOST_SAMPLES, COMPRESSED = 13, 81


def relay_file(folder, **form):
    return PerfFile(relay().write(folder, **form)[-1].read_bytes())


def sample_count(*arguments, **options):
    return sum(event["samples"] for event in info(*arguments, **options)["events"])


@pytest.mark.parametrize("form", ["file", "big-endian", "32-bit", "32-bit-big-endian", "old-attr",
                                  "compressed", "raw-states", "shifted-states"])
def test_a_killed_capture_is_read_by_the_well_known_layouts(tmp_path, form):
    arguments = relay().write(tmp_path, killed=True, **FORMS[form])
    assert totals(states(*arguments)) == relay_totals()
    assert finding_ids(*arguments) == {"truncated"}


def test_a_real_capture_reads_the_same_without_its_formats():
    killed = PerfFile(WAITS.read_bytes()).killed()

    def unnamed(result):  # it has no build ids either, which stacks and so causes need
        return [list(row.values())[:-4] for row in result.tsv()]
    assert unnamed(states("--intervals", stdin=killed)) == unnamed(states("--intervals", WAITS))
    assert "unknown-tracepoints" in finding_ids(stdin=killed)


def test_borrowed_formats_name_every_tracepoint():
    killed = PerfFile(WAITS.read_bytes()).killed()

    def tracepoints(report):
        return {e["name"]: e["samples"] for e in report["events"] if "dummy" not in e["name"]
                and ":" in e["name"]}

    borrowed = info("--formats-from", WAITS, stdin=killed)
    assert tracepoints(borrowed) == tracepoints(info(WAITS))
    assert "unknown-tracepoints" not in {finding["id"] for finding in borrowed["findings"]}


def test_formats_of_another_kernel_are_refused(tmp_path):
    killed = relay().write(tmp_path, killed=True, bits=32)[-1]
    for lender, cause in ((relay().write(tmp_path)[-1], "does not fit"),
                          (Capture("0 a sample").write(tmp_path)[-1], "none of the tracepoints"),
                          (relay().write(tmp_path, text=True)[-1], "needs perf.data")):
        assert cause in states("--formats-from", lender, killed, status=1).err


def test_an_event_that_only_looks_like_a_wakeup_is_not_taken_for_one(tmp_path):
    """Like sched_process_exit, it has a wakeup's layout and names the current thread."""
    capture = Capture("0 sw idle R>a / 5 a sched_wakeup a / 9 sw a X>b / 12 b sched_wakeup b")
    events = info(*capture.write(tmp_path, killed=True))["events"]
    assert [e["name"] for e in events if e["name"].startswith("sched:")] == ["sched:sched_switch"]


@pytest.mark.parametrize("pipe", [False, True])
def test_a_cut_file_gives_the_records_before_the_cut(tmp_path, pipe):
    file = relay_file(tmp_path, pipe=pipe)
    offset = file.offset_of(file.samples()[2 + 4 * 12])
    for inside in 3, 8, 50:
        result = states(stdin=bytes(file)[:offset + inside])
        assert totals(result) == relay_totals(12)
        assert f"offset {offset}" in result.err and "truncated" in result.err


def test_a_cut_anywhere_never_overstates(tmp_path):
    data = relay().write(tmp_path, round_size=10**9)[-1].read_bytes()
    for length in range(1, len(data), len(data) // 60):
        result = states(stdin=data[:length], status=None)
        if result.status:
            assert result.status == 1 and len(result.err.splitlines()) == 1
            continue
        assert "truncated" in result.err
        rows = states("--intervals", stdin=data[:length]).tsv()
        for row in (row for row in rows if row["comm"] == "a"):
            limit = 1000 * relay_totals(1).get(row["state"], 10**9)
            assert int(row["end_ns"]) - int(row["start_ns"]) <= limit, (length, row)


def test_a_cpu_that_the_last_round_did_not_reach_is_not_vouched_for(tmp_path):
    capture = Capture("""
        0 cpu1 sw a S>idle / 1 cpu0 sw idle R>b / 100 cpu1 idle wakes a / 110 cpu1 sw idle R>a
        900 cpu0 sw b S>idle""")
    file = PerfFile(capture.write(tmp_path, pipe=True)[-1].read_bytes())
    first, second, _, _, last = (file.records[at] for at in file.samples())
    file.records[file.samples()[0]:] = [second, first, record(FINISHED_ROUND), last, last[:20]]
    assert totals(states(stdin=bytes(file))) == {"uncertain": 900}


def test_a_cut_among_the_closing_sections_costs_no_record(tmp_path):
    file = relay_file(tmp_path)
    for kept in 0, 20, len(file.tail) - 5:
        result = states(stdin=bytes(file)[:file.end + kept])
        assert totals(result) == relay_totals() and "truncated" in result.err


def test_a_cut_wrapper_or_compressed_record_gives_what_precedes_it():
    whole = sample_count(WAITS)
    wrapped = gzip.compress(WAITS.read_bytes())
    packed = (CAPTURES / "before-1.data").read_bytes()
    for data in wrapped[:len(wrapped) * 3 // 4], packed[:PerfFile(packed).end - 100]:
        assert 0 < sample_count(stdin=data) < whole
        assert "truncated" in finding_ids(stdin=data)


def with_unwritten_tail(folder, end_us, cut):
    """`busy` is preempted on CPU 1 at 1 ms and back at 2 ms, which perf's last block would say."""
    capture = Capture(f"""0 cpu0 sw idle R>steady / {end_us} cpu0 sw steady S>idle
        0 cpu1 sw idle R>busy / 1000 cpu1 sw busy R>other / 2000 cpu1 sw other S>busy""")
    file = PerfFile(capture.write(folder, round_size=10**9)[-1].read_bytes())
    first, last = file.samples()[0], file.samples()[-1]
    stream = zstandard.ZstdCompressor().compressobj()
    whole = b"".join(file.records[first:last]) + file.records[last][:20 * (cut == "record")]
    data = stream.compress(whole) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    if cut == "block":
        data += (stream.compress(file.records[last])
                 + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))[:-5]
    file.records[first:] = [record(COMPRESSED, data), record(FINISHED_ROUND)]
    return bytes(file)


@pytest.mark.parametrize("cut", ["record", "block"])
def test_what_perf_left_in_its_compressor_is_uncertain(tmp_path, cut):
    data = with_unwritten_tail(tmp_path, 50_000, cut)
    result = states(stdin=data)
    assert [totals(result, "busy")[state] for state in ("running", "uncertain")] == [1000, 49_000]
    assert "its last 49.0 ms on CPU 1 unwritten" in result.err
    assert "copy the file" not in result.err


def test_a_short_unwritten_tail_is_no_finding(tmp_path):
    data = with_unwritten_tail(tmp_path, 1040, "record")
    assert totals(states(stdin=data), "busy")["uncertain"] == 40
    assert "truncated" not in finding_ids(stdin=data)


def test_a_cut_file_of_a_directory_affects_its_cpu_from_there_on(tmp_path):
    folder = relay().write(tmp_path, directory=True)[-1]
    part = folder / "data.0"
    part.write_bytes(part.read_bytes()[:part.stat().st_size // 2 + 4])
    result = states(folder)
    assert "data.0" in result.err
    assert totals(result)["running"] <= relay_totals(11)["running"]
    assert totals(result)["uncertain"] > 9000


def test_a_tail_of_zeros_is_damage(tmp_path):
    result = states(stdin=bytes(relay_file(tmp_path, pipe=True)) + bytes(4096))
    assert totals(result) == relay_totals() and "size of 0" in result.err


@pytest.mark.parametrize("offset, layout, value", [
    (CALLCHAIN_AT, "Q", 2**61), (SAMPLE_ID_AT, "Q", 77), (0, "I", 0xdeadbeef)])
def test_one_bad_record_counts_as_lost(tmp_path, offset, layout, value):
    file = relay_file(tmp_path)
    wakeup = file.samples()[2 + 4 * 5 + 2]
    file.records[wakeup] = patched(file.records[wakeup], offset, layout, value)
    result = states(stdin=bytes(file))
    assert f"offset {file.offset_of(wakeup)}" in result.err
    assert "damaged-records" in finding_ids(stdin=bytes(file))
    assert totals(result)["running"] == relay_totals()["running"]
    assert relay_totals(19)["blocked"] <= totals(result)["blocked"] < relay_totals()["blocked"]


def test_a_loss_begins_at_the_record_before_its_report(tmp_path):
    capture = relay().drop(cpu=0, start=5500, end=8050)
    for form in "file", "rounds", "compressed", "directory":
        arguments = capture.write(tmp_path, **FORMS[form])
        assert info(*arguments)["lost_records"] == 8
        assert totals(states(*arguments)) == {**relay_totals(17), "uncertain": 3000}


@pytest.mark.parametrize("total, lost", [(9, 8), (500, 500)])
def test_closing_totals_count_only_if_they_reveal_more(tmp_path, total, lost):
    arguments = relay().drop(cpu=0, start=5500, end=8050).write(tmp_path)
    file = PerfFile(arguments[-1].read_bytes())
    on_cpu_0 = file.records[file.samples()[0]][SAMPLE_ID_AT:SAMPLE_ID_AT + 8]
    file.records.append(record(LOST_SAMPLES, struct.pack("<Q24x", total) + on_cpu_0))
    assert info(stdin=bytes(file))["lost_records"] == lost


@pytest.mark.parametrize("offset, value, cause", [
    (8, 30, "header is damaged"), (16, 0, "list of events"), (24, 2**63, "outside the file"),
    (32, 2**64 - 1, "outside the file"), (40, 2**40, "outside the file")])
def test_a_damaged_header_is_refused(tmp_path, offset, value, cause):
    path = relay().write(tmp_path)[-1]
    path.write_bytes(patched(path.read_bytes(), offset, "Q", value))
    (line,) = states(path, status=1).err.splitlines()
    assert str(path) in line and cause in line


@pytest.mark.parametrize("old, new, is_read", [
    (b"int prev_prio;", b"int (prev_pr[;", True),
    (b"long prev_state;", b"long prev_stat(;", False)])
def test_an_odd_field_matters_only_if_it_is_needed(tmp_path, old, new, is_read):
    data = bytes(relay_file(tmp_path))
    assert old in data
    result = states(stdin=data.replace(old, new), status=0 if is_read else 1)
    assert totals(result) == relay_totals() if is_read else "sched_switch" in result.err


def test_a_cpu_beyond_the_limit_is_refused(tmp_path):
    file = relay_file(tmp_path)
    at = file.samples()[9]
    file.records[at] = patched(file.records[at], SAMPLE_CPU_AT, "I", 8192)
    assert "limit of 8192" in states(stdin=bytes(file), status=1).err


def test_huge_formats_are_refused(tmp_path):
    file = relay_file(tmp_path, pipe=True)
    file.records = [patched(data, 8, "I", 2**31) if kind_of(data) == TRACING_DATA else data
                    for data in file.records]
    assert "limit" in states(stdin=bytes(file), status=1).err


def test_a_compression_bomb_is_refused(tmp_path):
    file = relay_file(tmp_path, pipe=True)
    bomb = zstandard.compress(record(200, bytes(65520)) * 1100, 9)
    file.records.append(record(COMPRESSED, bomb))
    assert "5000 times" in states(stdin=bytes(file), status=1).err


@pytest.mark.parametrize("form", ["file", "pipe", "compressed"])
def test_flipped_bytes_never_crash(tmp_path, form):
    *symbols, path = relay(3).write(tmp_path, **FORMS[form])
    whole, chance = path.read_bytes(), random.Random(form)
    for _ in range(25):
        data = bytearray(whole)
        for _ in range(4):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 128, 255])
        assert run("offcpu-fold", *symbols, stdin=bytes(data), status=None).status in (0, 1)
