"""trace-cmd's trace.dat, and requests from trace markers."""
import lzma
import random

import pytest
from support.tools import TESTDATA, run
from support.trace_dat import sleeps

FOLDER = TESTDATA / "ftrace"
MS = 10**6


def unpacked(name):
    return lzma.decompress((FOLDER / f"{name}.dat.xz").read_bytes())


def requests(name, *arguments, **checks):
    return run("request-report", "--format=json", f"--marker={name}", *arguments, **checks)


@pytest.mark.parametrize("name, switches, start, end", [
    ("frames", 68, 16_329880175, 16_380903130),
    ("instance", 61, 20_734245468, 20_784717197)])
def test_real_files(name, switches, start, end):
    """The count, and the fourth frame's times, are those that `trace-cmd report -t` prints."""
    info = run("trace-info", "--format=json", stdin=unpacked(name)).json()
    assert {event["name"]: event["samples"] for event in info["events"]}[
        "sched:sched_switch"] == switches
    result = requests("frame", FOLDER / f"{name}.dat.xz").json()
    slow = result["slow"][0]
    assert (result["requests"], slow["start_ns"], slow["duration_ns"]) == (6, start, end - start)
    assert slow["causes"][0]["delay_ns"] == pytest.approx(50 * MS, rel=.05)


def test_stacks_have_the_files_own_symbols():
    folded = run("offcpu-fold", "--comm=loop", stdin=unpacked("frames")).folded()
    heaviest = max(folded, key=folded.get)
    assert ";do_select_[k];" in heaviest and heaviest.endswith("[blocked:poll]")


@pytest.mark.parametrize("encoding", ["modern", "raw", "index", "shifted"])
def test_the_kernels_release_settles_the_state_letters(encoding):
    """Only thread 3 exits, and only 2 stays runnable. No idle task betrays a shift."""
    capture = sleeps(encoding, "S", "R", "Z", "D", "S", "S")
    rows = run("thread-states", "--format=tsv", stdin=capture).tsv()
    assert {row["tid"]: (int(row["preempted_ns"]) // MS, int(row["span_ns"]) // MS)
            for row in rows if row["tid"] in "234"} == {"2": (4, 5), "3": (0, 1), "4": (0, 3)}


def test_a_clock_that_counts_events():
    assert "counts cycles or events" in run("trace-info", stdin=unpacked("counter"), status=1).err


@pytest.mark.parametrize("name", ["frames", "instance"])
def test_damage_ends_in_an_answer_or_an_error(name):
    whole, chance = unpacked(name), random.Random(1)
    for length in range(100, len(whole) - 4096, 1999):
        assert "truncated" in run("trace-info", stdin=whole[:length], status=1).err
    for _ in range(30):
        damaged = bytearray(whole)
        for _ in range(8):
            damaged[chance.randrange(16, len(whole))] = chance.randrange(256)
        assert run("trace-info", stdin=bytes(damaged), status=None).status in (0, 1)


def trace(*entries):
    """(ms, text) of thread 9, or (ms, text, tid). From 51 to 81 ms, calc has the CPU."""
    def line(ms, text, tid=9):
        return ms, f"t-{tid} [000] d..2. {100 + ms / 1000:.6f}: {text}\n"

    def switch(ms, prev, following):
        names = {9: "loop", 8: "calc"}
        return line(ms, f"sched_switch: prev_comm={names[prev]} prev_pid={prev} prev_prio=120 "
                    f"prev_state=R ==> next_comm={names[following]} next_pid={following} "
                    "next_prio=120", prev)

    lines = [switch(0, 8, 9), switch(51, 9, 8), switch(81, 8, 9), switch(99, 9, 8)]
    return "".join(text for _, text in sorted(lines + [line(*entry) for entry in entries]))


KERNEL = "tracing_mark_write: "


@pytest.mark.parametrize("begin, end", [
    (KERNEL + "B|9|frame", KERNEL + "E|9"), (KERNEL + "B|9|frame 17|arg=1", KERNEL + "E"),
    ("print:   tracing_mark_write: B|9|frame", "print:   tracing_mark_write: E|9|frame"),
    ("print:  ip=tracing_mark_write buf=B|9|frame", "print:  ip=0xffffffff8115e4f0 buf=E|9"),
    (KERNEL + "S|9|frame|4", KERNEL + "F|9|frame|4"),
    (KERNEL + "frame begin", KERNEL + "frame end"),
    (KERNEL + "frame_start 3", KERNEL + "frame_done"),
    (KERNEL + "START frame 3", KERNEL + "STOP frame 3")])
def test_markers(begin, end):
    others = [(at + ms, KERNEL + text) for at in (10, 50) for ms, text in [
        (.1, "B|9|frames"), (.2, "C|9|frame|3"), (.3, "E|9"), (.4, "draw begin"), (.5, "draw end")]]
    text = trace((1, end), (10, begin), (12, end), (50, begin), (82, end), (90, begin), *others)
    result = requests("frame", stdin=text).json()
    assert [result[key] for key in ("requests", "p50_ns", "max_ns")] == [2, 2 * MS, 32 * MS]
    cause = result["slow"][0]["causes"][0]
    assert (cause["culprit"]["comm"], cause["delay_ns"]) == ("calc", 30 * MS)


def test_asynchronous_markers_pair_by_cookie_across_threads():
    text = trace((10, KERNEL + "S|9|load|1"), (20, KERNEL + "S|9|load|2"),
                 (30, KERNEL + "F|9|load|1"), (60, KERNEL + "F|9|load|2", 8))
    assert [(r["tid"], r["duration_ns"]) for r in requests("load", stdin=text).json()["slow"]] == [
        (9, 40 * MS), (9, 20 * MS)]


@pytest.mark.parametrize("begin, end", [("B|9|frame", "E|9"), ("frame begin", "frame end")])
def test_no_marker_pairs_across_lost_events(begin, end):
    lines = trace((10, KERNEL + begin), (20, KERNEL + end)).splitlines(keepends=True)
    lines.insert(2, "CPU:0 [LOST 2 EVENTS]\n")
    assert "no marker 'frame'" in requests("frame", stdin="".join(lines), status=1).err


def test_a_marker_that_is_not_there():
    text = trace((10, KERNEL + "B|9|layout 1"), (12, KERNEL + "E|9"))
    assert "there are layout\n" in requests("frame", stdin=text, status=1).err
    assert "trace_marker" in requests("frame", stdin=trace(), status=1).err
