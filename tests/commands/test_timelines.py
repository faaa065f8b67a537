"""thread-states --format trace and --format svg."""
import json
import re
from collections import Counter
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from support.synth import START_NS, Capture
from support.tools import bundled, incident, run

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


def test_a_wait_in_the_trace_has_its_stack_and_reason(export):
    case = HANDOFF.replace("sw worker S>idle", "sw worker S>idle [main;nap;do_nanosleep_[k]]")
    blocked, woken = [s["args"] for s in events(export("trace", case), "X") if s["tid"] == 11][1:3]
    assert (blocked["stack"], blocked["reason"]) == ("main;nap;do_nanosleep_[k]", "sleep")
    assert "stack" not in woken and "cut" not in blocked
    assert events(export("trace", case, "-t11", "--time=+0.0002,"), "X")[0]["args"]["cut"] is True


@pytest.mark.parametrize("days, offset", [(24, 0), (102, 8_000_000), (900, 77_000_000)])
def test_trace_times_are_exact_as_doubles_however_long_the_machine_was_up(export, days, offset):
    first = days * 86400 * 10**9
    switches = [first + 1001 * turn + turn * turn for turn in range(300)]
    case = " / ".join(f"{Decimal(ns) / 1000} sw {'b R>a' if turn % 2 else 'a R>b'}"
                      for turn, ns in enumerate(switches))
    document = export("trace", case, "--comm=a").json()
    assert document["otherData"]["offset_seconds"] == offset
    origin = offset * 10**9 - START_NS
    slices = [(origin + round(event["ts"] * 1000), round(event["dur"] * 1000))
              for event in document["traceEvents"] if event["ph"] == "X"]
    assert slices == [(start, end - start) for start, end in zip(switches, switches[1:])]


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


def tooltips(result):
    return [title.text for title in ElementTree.fromstring(result.raw).findall("{*}g/{*}rect/*")]


def test_a_wait_that_the_selected_time_cuts_is_marked(export):
    cut = export("svg", HANDOFF, "-t11", "--time=+0.0002,+0.0005")
    assert tooltips(cut)[0].startswith("worker: blocked at least 200 µs from 100.000200000")
    assert "at least" not in tooltips(cut)[1]
    assert cut.out.count('class="cut"') == 1 and "waits that are cut short" in cut.out
    assert "cut" not in "".join(ElementTree.fromstring(export("svg", HANDOFF).raw).itertext()
                                ).split("Thread states")[1]


def test_the_axis_is_on_the_clock_of_the_tooltips(export):
    svg = ElementTree.fromstring(export("svg", HANDOFF, "--time=+0.00015,+0.0005").raw)
    ticks = {text.text: float(text.get("x")) for text in svg.findall("{*}text")
             if re.fullmatch(r"[\d.]+", text.text)}
    assert list(ticks) == [f"100.000{tick}" for tick in range(15, 51, 5)]
    assert ticks["100.00050"] - ticks["100.00015"] == 960


def test_the_picture_says_why_a_thread_was_runnable(export):
    assert "b: preempted 30.0 µs from 100.000010000, behind a (tid 102)" in tooltips(
        export("svg", "0 sw idle R>b / 10 sw b R>a / 40 sw a S>b / 50 sw b S>idle"))


def test_throttling_has_its_own_colour_and_is_not_blamed_on_a_bystander():
    arguments = ["--comm=api-worker", *incident("throttle-bystander")]
    result = run("thread-states", "--format=svg", *arguments)
    [span] = [int(row["span_ns"]) for row in run("thread-states", "--format=tsv", *arguments).tsv()]
    kernel_ns = 931e6  # its cgroup's cpu.stat
    assert lanes(result)["api-worker"]["throttled"] / 960 * span == pytest.approx(kernel_ns, 0.1)
    throttled = [tip for tip in tooltips(result) if "by the CPU limit of /api" in tip]
    assert len(throttled) >= 11 and not any("bystander" in tip for tip in throttled)
    slices = events(run("thread-states", "--format=trace", *arguments), "X")
    assert sum(s["args"].get("throttled_ns", 0) for s in slices) == pytest.approx(kernel_ns, 0.1)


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


def test_slices_too_narrow_to_point_at_are_summed_up_in_tooltips(export):
    tips = tooltips(export("svg", taking_turns(1600), "--comm=a"))
    assert tips[:2] == [f"a: 100 µs from 100.000{at}00000, running 75.0%, preempted 25.0%"
                        for at in (0, 1)] and len(tips) == 64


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
