import csv

import pytest
from support.synth import START_NS, Capture
from support.tools import TESTDATA, bundled, run

STATES = ["running", "woken", "preempted", "blocked", "unsplit", "uncertain"]
CASE = """
    thread app tid=7 / thread rival tid=8
    0 sw app S>rival / 300 rival wakes app / 320 sw rival R>app / 400 sw app S>rival
    500 sw rival X>idle
"""


def reference(name):
    with open(TESTDATA / "captures" / name) as file:
        return list(csv.DictReader(file, delimiter="\t"))


def by_tid(*arguments):
    return {row["tid"]: row for row in run("thread-states", "--format=tsv", *arguments).tsv()}


def test_columns(tmp_path):
    result = run("thread-states", "--format=tsv", "-t", 7, *Capture(CASE).write(tmp_path))
    assert [line.split("\t") for line in result.out.splitlines()] == [
        "pid tid comm span_ns running_ns woken_ns preempted_ns blocked_ns unsplit_ns uncertain_ns "
        "voluntary involuntary global_tid throttled_ns idle_cpu_ns interrupted_ns cgroup".split(),
        "7 7 app 500000 80000 20000 0 400000 0 0 2 0 7 0 0".split() + ["", ""],
    ]


def test_a_long_table_ends_with_sums_by_name(tmp_path):
    capture = Capture("".join(f"thread job{n} comm=cc1 tid={n + 10}\n" for n in range(40)))
    capture.add("0 sw idle R>job0")
    for n in range(40):
        capture.add(f"{100 * (n + 1)} sw job{n} X>{f'job{n + 1}' if n < 39 else 'idle'}")
    sums = run("thread-states", *capture.write(tmp_path)).out.split("BY NAME")[1].splitlines()
    assert sums[1].split()[:6] == ["cc1", "40", "4.00", "ms", "4.00", "ms"]
    assert "BY NAME" not in run("thread-states", *Capture(CASE).write(tmp_path)).out


def test_intervals(tmp_path):
    rows = run("thread-states", "--intervals", "--format=json", "-t", 7,
               *Capture(CASE).write(tmp_path)).json()
    assert [(row["state"], row["start_ns"] - START_NS, row["end_ns"] - START_NS, row["waker_tid"])
            for row in rows] == [
        ("blocked", 0, 300_000, 8), ("woken", 300_000, 320_000, 8),
        ("running", 320_000, 400_000, None), ("blocked", 400_000, 500_000, None)]


def test_text_gives_a_verdict(tmp_path):
    arguments = Capture("""
        0 cpu0 sw starved R>hog / 0 cpu1 sw sleepy S>idle / 900 cpu0 sw hog S>starved
        1000 cpu0 sw starved S>idle""").write(tmp_path)
    lines = {line.split()[0]: line for line in run("thread-states", *arguments).out.splitlines()
             if line}
    assert lines["starved"].endswith("██" + "▒" * 14 + "  shares CPU 0 with hog while CPU 1 idles")
    assert lines["hog"].endswith("busy") and lines["sleepy"].endswith("·" * 16 + "  waiting")
    assert "UNCERTAIN" not in lines["THREAD"]


@pytest.mark.parametrize("name", ["waits.data", "waits.script.zst"])
def test_a_real_capture_matches_its_reference_to_the_nanosecond(name):
    ours = by_tid(*bundled(name))
    for expected in reference("waits.states.tsv"):
        row = ours[expected["tid"]]
        assert [row[key] for key in ("comm", "running_ns", "blocked_ns", "unsplit_ns")] == [
            expected[key] for key in ("comm", "running_ns", "blocked_ns", "unsplit_ns")]


@pytest.mark.parametrize("name", ["waits", "task-switch-events"])
def test_the_hogs_agree_with_the_kernels_own_account(name):
    ours = by_tid(*bundled(f"{name}.data"))
    hogs = [row for row in reference(f"{name}.truth") if row["comm"].startswith("hog")]
    assert len(hogs) == 2
    for hog in hogs:
        row = ours[hog["tid"]]
        runnable = int(row["woken_ns"]) + int(row["preempted_ns"])
        assert int(row["running_ns"]) == pytest.approx(int(hog["running_ns"]), rel=0.05)
        assert runnable == pytest.approx(int(hog["runnable_ns"]), rel=0.05)


@pytest.mark.parametrize("name", ["waits", "task", "task-switch-events", "lost", "killed"])
def test_intervals_tile_each_span(name):
    arguments = ["--format=json", "--time=+0.05,+0.3", *bundled(f"{name}.data")]
    sums, ends = {}, {}
    for row in run("thread-states", "--intervals", *arguments).json():
        assert ends.get(row["tid"], row["start_ns"]) == row["start_ns"]
        ends[row["tid"]] = row["end_ns"]
        states = sums.setdefault(row["tid"], dict.fromkeys(STATES, 0))
        states[row["state"]] += row["end_ns"] - row["start_ns"]
    threads = [row for row in run("thread-states", *arguments).json() if row["span_ns"]]
    assert sums == {row["tid"]: {state: row[f"{state}_ns"] for state in STATES} for row in threads}
    assert max(row["span_ns"] for row in threads) == 250_000_000


def test_records_from_before_the_events_were_enabled_start_no_span():
    """perf forked a thread of its own half a second before the first sample, at 18.809831586."""
    rows = run("thread-states", "--intervals", "--format=json", *bundled("waits.data")).json()
    assert rows[0]["start_ns"] == 18_809_831_586


@pytest.mark.parametrize("form", ["text", "tsv", "json"])
def test_names_stay_text(tmp_path, form):
    arguments = Capture('thread a comm="=1\x1b[2J" / 0 sw a S>idle / 9 sw idle R>a').write(tmp_path)
    out = run("thread-states", "--format", form, *arguments).out
    assert "[2J" in out and "\x1b" not in out and "\t=" not in out


def test_wait_options_are_refused():
    run("thread-states", "-m", 5, *bundled("waits.data"), status=2)
