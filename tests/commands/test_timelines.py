"""thread-states --format trace and --format svg."""
import json
import re
from collections import Counter
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from support.synth import START_NS, Capture
from support.tools import bundled, run

STATES = ("running", "woken", "preempted", "blocked", "unsplit", "uncertain")
STRIP_HEIGHT = 16

# 960 µs, so that a microsecond is a pixel.
HANDOFF = """thread app tid=10 / thread worker process=app tid=11
             0 cpu0 sw idle R>app / 0 cpu1 sw idle R>worker / 100 cpu1 sw worker S>idle
             400 cpu0 app wakes worker / 420.001 cpu1 sw idle R>worker / 960 cpu0 sw app S>idle"""


@pytest.fixture
def export(tmp_path):
    def write(form, case, *options):
        capture = Capture(case) if isinstance(case, str) else case
        return run("thread-states", "--format", form, *options, *capture.write(tmp_path))
    return write


def events(result, phase):
    document = json.loads(result.raw, parse_float=Decimal)
    return [event for event in document["traceEvents"] if event["ph"] == phase]


def since_start(event):
    return event["ts"] - START_NS // 1000


def test_trace_slices_are_exact_microseconds(export):
    slices = [s for s in events(export("trace", HANDOFF), "X") if s["tid"] == 11]
    assert [(s["pid"], s["name"], since_start(s), round(s["dur"], 3)) for s in slices] == [
        (10, "running", 0, 100), (10, "blocked", 100, 300), (10, "woken", 400, Decimal("20.001")),
        (10, "running", Decimal("420.001"), Decimal("539.999"))]
    assert slices[1]["args"] == {"cpu": 1, "waker": "app", "waker_tid": 10}


def test_trace_names_processes_and_threads(export):
    names = events(export("trace", HANDOFF, "-t11"), "M")
    assert [(event["name"], event["args"]["name"]) for event in names] == [
        ("process_name", "app"), ("thread_name", "worker")]


def test_a_flow_runs_from_the_waker_to_the_woken(export):
    result = export("trace", HANDOFF)
    [start], [finish] = events(result, "s"), events(result, "f")
    assert [(end["tid"], since_start(end)) for end in (start, finish)] == [
        (10, 400), (11, Decimal("420.001"))]
    assert [(mark["tid"], mark["ts"]) for mark in events(result, "i")] == [(10, start["ts"])]
    assert start["id"] == finish["id"] and finish["bp"] == "e"


@pytest.mark.parametrize("case, options", [
    (HANDOFF.replace("wakes worker", "wakes worker, hard irq"), []),
    (HANDOFF, ["-t11"]),
    (HANDOFF, ["--time=+0.00041,"])], ids=["interrupt", "waker-not-selected", "clipped"])
def test_no_arrow_without_both_ends(export, case, options):
    assert not events(export("trace", case, *options), "s")
    assert "arrowhead\"" not in export("svg", case, *options).out


def test_a_real_trace_adds_up_and_its_flows_lie_in_slices():
    result = run("thread-states", "--format=trace", *bundled("waits.data"))
    slices, sums = events(result, "X"), Counter()
    for piece in slices:
        sums[piece["tid"], piece["name"]] += round(piece["dur"] * 1000)
    table = run("thread-states", "--format=tsv", *bundled("waits.data")).tsv()
    assert sums == +Counter({(int(row["tid"]), state): int(row[f"{state}_ns"])
                             for row in table for state in STATES})

    starts, finishes = events(result, "s"), events(result, "f")
    assert len({start["id"] for start in starts}) == len(finishes) > 50
    for end in starts + finishes:
        assert any(s["tid"] == end["tid"] and s["ts"] <= end["ts"] < s["ts"] + s["dur"]
                   for s in slices)


def test_slices_do_not_overlap_in_floating_point():
    document = run("thread-states", "--format=trace", *bundled("waits.data")).json()
    slices = [event for event in document["traceEvents"] if event["ph"] == "X"]
    for first, second in zip(slices, slices[1:]):
        assert first["tid"] != second["tid"] or first["ts"] + first["dur"] <= second["ts"]


def area(outlines):
    """Of closed outlines that run clockwise, in horizontal and vertical steps."""
    total = y = 0
    for command, number in re.findall(r"(M\d+ |[hv])(-?\d+)", outlines):
        if command == "h":
            total -= y * int(number)
        else:
            y = y + int(number) if command == "v" else int(number)
    return total


def lanes(result):
    """{name: {state: its area, as pixels of a whole lane's width}}"""
    return {lane.find("{*}text").text: {path.get("class"): area(path.get("d")) / STRIP_HEIGHT
                                        for path in lane.findall("{*}path")}
            for lane in ElementTree.fromstring(result.raw).findall("{*}g")}


def test_a_lane_per_thread_with_area_for_time(export):
    result = export("svg", HANDOFF)
    assert lanes(result) == {
        "app": {"running": 960},
        "worker": pytest.approx({"running": 640, "blocked": 300, "woken": 20}, abs=0.2)}
    assert "worker: blocked 300 µs from 100.000100000, woken by app (tid 10)" in result.out
    assert result.out.count('class="arrowhead"') == 1


def taking_turns(turns):
    """a runs for three quarters of the time, and b for the rest."""
    capture = Capture("0 sw idle R>a")
    for turn in range(turns):
        capture.add(f"{4 * turn + 3} sw a R>b / {4 * turn + 4} sw b R>a")
    return capture


def test_the_picture_does_not_grow_with_the_capture(export):
    short, long = export("svg", taking_turns(1500)), export("svg", taking_turns(7000))
    assert len(long.raw) <= len(short.raw) < 100_000
    assert lanes(long)["a"] == pytest.approx({"running": 720, "preempted": 240}, rel=0.05)


def test_a_run_far_shorter_than_a_pixel_shows(export):
    case = """0 sw a S>idle / 500500 idle wakes a / 500500 sw idle R>a / 500501 sw a S>idle
              960000 cpu1 sw idle R>b"""
    assert lanes(export("svg", case))["a"]["running"] == 1 / STRIP_HEIGHT


def test_of_too_many_threads_the_most_active_are_drawn(export):
    capture, now = Capture("0 sw idle R>t1"), 0
    for number in range(1, 601):
        now += number
        capture.add(f"{now} sw t{number} S>t{number + 1}")
    result = export("svg", capture)
    assert set(lanes(result)) == {f"t{number}" for number in range(101, 601)}
    assert "The 500 most active of 600 threads" in result.out


def test_names_stay_text(export):
    case = 'thread a comm="<b>&\x1b\\\\" / 0 sw idle R>a / 5 sw a S>idle'
    assert list(lanes(export("svg", case))) == ["<b>&\\x1b\\"]
    assert events(export("trace", case), "M")[-1]["args"]["name"] == "<b>&\\x1b\\"


def test_a_capture_of_one_instant(export):
    assert not events(export("trace", "0 sw a S>b"), "X")
    assert not any(lanes(export("svg", "0 sw a S>b")).values())
