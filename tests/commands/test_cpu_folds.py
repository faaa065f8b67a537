"""oncpu-fold and wall-fold."""
import pytest
from support.synth import Capture
from support.tools import bundled, run, weight_under

# a runs 600 with samples of periods 1:2, is blocked 300 and woken 100. b runs 400, unsampled.
CASE = """
    0 sw idle R>a
    100 a sample period=1000 [main;parse]
    200 a sample period=1000 [main;render]
    300 a sample period=1000 [main;render]
    600 sw a S>b [main;wait]
    900 b wakes a
    1000 sw b X>a
"""
SAMPLES = """
    0 a sample period=5000 [main;f] / 5 a sample period=7000 [main;f]
    9 cpu1 idle sample period=1000 [do_idle_[k]]
"""


def test_samples_and_periods(tmp_path):
    arguments = Capture(SAMPLES).write(tmp_path)
    assert run("oncpu-fold", *arguments).folded() == {"a;main;f": 2, "swapper;do_idle_[k]": 1}
    assert run("oncpu-fold", "--weight=period", "--comm=a", *arguments).folded() == {
        "a;main;f": 12000}
    assert run("oncpu-fold", "--time=+0.000001,+0.000006", *arguments).folded() == {"a;main;f": 1}


def test_without_switches_a_clock_stands_in_for_running_time(tmp_path):
    arguments = Capture(SAMPLES).write(tmp_path)
    result = run("oncpu-fold", "--weight=time", *arguments)
    assert result.folded() == {"a;main;f;[running]": 12} and "estimated" in result.err
    assert "sched:sched_switch" in run("wall-fold", *arguments, status=1).err


def test_running_time_is_shared_by_period(tmp_path):
    arguments = Capture(CASE).write(tmp_path)
    running = {"a;main;parse;[running]": 200, "a;main;render;[running]": 400, "b;[running]": 400}
    waiting = {"a;main;wait;[blocked]": 300, "a;main;wait;[runnable:woken]": 100}
    assert run("oncpu-fold", "--weight=time", *arguments).folded() == running
    assert run("wall-fold", *arguments).folded() == {**running, **waiting}


def test_shares_sum_to_the_nanosecond(tmp_path):
    arguments = Capture(
        "0 sw idle R>a / 0.2 a sample [x] / 0.4 a sample [y] / 0.6 a sample [z] / 1 sw a X>idle"
    ).write(tmp_path)
    shares = run("wall-fold", "--precise", *arguments).folded()
    assert sorted(us * 1000 for us in shares.values()) == [333, 333, 334]


def test_a_capture_without_samples_suggests_time(tmp_path):
    arguments = Capture("0 sw idle R>a / 70 sw a X>idle").write(tmp_path)
    assert "--weight time" in run("oncpu-fold", *arguments, status=1).err
    assert run("oncpu-fold", "--weight=time", *arguments).folded() == {"a;[running]": 70}


HYBRID = "".join(f"a 7 [000] 1.00000{i}: 10 {event}:\n\t1 {frame} (/a)\n\n" for i, (event, frame) in
                 enumerate([("cpu_core/cycles/P", "f"), ("cpu_atom/cycles/P", "g"),
                            ("cpu_core/instructions/", "h"), ("page-faults:u", "i")]))


@pytest.mark.parametrize("options, frames", [
    ([], "fg"),
    (["--event", "cycles"], "fg"),
    (["--event", "cpu_atom/cycles/P"], "g"),
    (["--event", "instructions"], "h"),
    (["--event", "page-faults"], "i"),
])
def test_one_event_on_hybrid_cores_counts_as_one(options, frames):
    assert run("oncpu-fold", *options, stdin=HYBRID).folded() == {f"a;{f}": 1 for f in frames}


def test_an_unknown_event_lists_the_known_and_cycles_are_no_time():
    assert "page-faults:u" in run("oncpu-fold", "--event=page", stdin=HYBRID, status=1).err
    assert "does not measure time" in run("oncpu-fold", "--weight=time", stdin=HYBRID, status=1).err


@pytest.mark.parametrize("name", ["sched:sched_switch", "sched_switch"])
def test_a_tracepoint_can_be_counted(tmp_path, name):
    arguments = Capture(CASE).write(tmp_path)
    counts = run("oncpu-fold", f"--event={name}", "--comm=a", *arguments).folded()
    assert counts == {"a;main;wait": 1}


def test_wall_time_of_a_real_capture_is_each_threads_span():
    rows = run("thread-states", "--format=json", *bundled("waits.data")).json()
    wall = run("wall-fold", "--precise", "--root=tid", *bundled("waits.data")).folded()
    spans = {}
    for stack, us in wall.items():
        tid = int(stack.split(";")[0].rsplit("/", 1)[1])
        spans[tid] = spans.get(tid, 0) + us * 1000
    assert spans == {row["tid"]: row["span_ns"] for row in rows if row["span_ns"]}


def test_the_hogs_of_a_real_capture_compute_for_200_ms():
    wall = run("wall-fold", *bundled("waits.data")).folded()
    assert 200_000 <= weight_under(wall, "hog-a", "[running]") <= 210_000
    # At 499 Hz.
    assert 90 <= weight_under(run("oncpu-fold", *bundled("waits.data")).folded(), "hog-a") <= 110
