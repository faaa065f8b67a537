"""Thread states of real captures, against totals computed from perf script and from schedstat."""
import pytest

from support.corpus import each, read_table, sibling, with_symbols
from support.tools import run

MS = 10**6
STATES = ("running", "woken", "preempted", "blocked", "unsplit", "uncertain")
HOGS = ("hog-a", "hog-b")
SLEEPER_NS = 250 * MS


def states(path):
    rows = run("thread-states", "--format", "tsv", *with_symbols(path)).tsv()
    for row in rows:
        row.update({state: int(row[state + "_ns"]) for state in STATES})
        assert sum(row[state] for state in STATES) == int(row["span_ns"])
    return rows


def by_name(path):
    return {row["comm"]: row for row in states(path)}


def findings(path):
    info = run("trace-info", "--format", "json", *with_symbols(path)).json()
    return {finding["id"]: finding for finding in info["findings"]}


def truth(path):
    return {row["comm"]: row for row in read_table(sibling(path, ".truth"))}


def first_waits(path):
    """The runnable time before each thread first ran, which NAME.states.tsv leaves out."""
    first = {}
    for row in run("thread-states", "--intervals", "--format", "tsv", *with_symbols(path)).tsv():
        first.setdefault(row["tid"], row)
    return {tid: int(row["end_ns"]) - int(row["start_ns"]) if row["state"] == "woken" else 0
            for tid, row in first.items()}


@pytest.mark.parametrize("suffix", [".data", ".script.zst"])
@each("*.states.tsv")
def test_totals_are_exact(path, suffix):
    capture, expected = sibling(path, suffix), read_table(path)
    rows, before = {row["tid"]: row for row in states(capture)}, first_waits(capture)
    assert expected
    for want in expected:
        row = rows[want["tid"]]
        assert want == {
            "comm": row["comm"], "tid": row["tid"], "running_ns": row["running_ns"],
            "runnable_ns": str(row["woken"] + row["preempted"] - before[row["tid"]]),
            "blocked_ns": row["blocked_ns"], "unsplit_ns": row["unsplit_ns"]}


@each("lost.data")
def test_lost_records_become_uncertain_time(path):
    rows = by_name(path)
    assert "lost-records" in findings(path)
    assert rows["sleeper"]["uncertain"] > 100 * MS  # perf was stopped for 150 ms
    assert rows["sleeper"]["blocked"] < SLEEPER_NS - 50 * MS
    for hog in HOGS:
        assert rows[hog]["running"] < 1.05 * int(truth(path)[hog]["running_ns"])


@pytest.mark.parametrize("borrows", [False, True])
@each("killed.data")
def test_killed_capture_gives_what_it_has(path, borrows):
    lender = ["--formats-from", path.with_name("system.data")] * borrows
    result = run("thread-states", "--format", "tsv", *lender, *with_symbols(path))
    rows = {row["comm"]: row for row in result.tsv()}
    assert "truncated" in findings(path) and "killed" in result.err
    assert int(rows["sleeper"]["blocked_ns"]) == pytest.approx(SLEEPER_NS, rel=0.1)
    for hog in HOGS:
        assert int(rows[hog]["running_ns"]) == pytest.approx(
            int(truth(path)[hog]["running_ns"]), rel=0.1)


@each("subsampled.data")
def test_subsampled_switches_are_refused(path):
    assert "-F" not in findings(path)["subsampled"]["fix"].split()
    assert "-F" in run("offcpu-fold", *with_symbols(path), status=1).err


@each("task.data")
def test_missing_switch_ins_leave_an_upper_bound(path):
    sleeper = by_name(path)["sleeper"]
    assert "--switch-events" in findings(path)["no-switch-ins"]["fix"]
    assert sleeper["uncertain"] > 0
    assert sleeper["uncertain"] + sleeper["blocked"] + sleeper["unsplit"] >= 0.95 * SLEEPER_NS


@each("task-switch-events.data")
def test_switch_records_agree_with_schedstat(path):
    rows = by_name(path)
    for hog in HOGS:
        kernel = truth(path)[hog]
        assert rows[hog]["running"] == pytest.approx(int(kernel["running_ns"]), rel=0.1)
        assert rows[hog]["woken"] + rows[hog]["preempted"] == pytest.approx(
            int(kernel["runnable_ns"]), rel=0.1)


@each("one-cpu.data")
def test_other_cpus_are_not_vouched_for(path):
    rows, kernel = by_name(path), truth(path)
    assert "-a" in findings(path)["no-switch-ins"]["fix"].split()
    assert any(row["uncertain"] for row in rows.values())
    for name in kernel.keys() & rows.keys():
        assert rows[name]["running"] < 1.1 * int(kernel[name]["running_ns"]) + 5 * MS


@each("no-stacks.data")
def test_no_stacks_gives_time_by_thread(path):
    folded = run("offcpu-fold", *with_symbols(path)).folded()
    assert "-g" in findings(path)["no-stacks"]["fix"].split()
    assert float(folded["sleeper;[blocked]"]) == pytest.approx(SLEEPER_NS / 1000, rel=0.1)


@each("cpu-only.data")
def test_cpu_samples_alone_give_no_waits(path):
    assert "sched:sched_switch" in run("offcpu-fold", *with_symbols(path), status=1).err
    folded = run("oncpu-fold", *with_symbols(path)).folded()
    for hog in HOGS:
        samples = sum(count for stack, count in folded.items() if stack.startswith(hog + ";"))
        assert float(samples) == pytest.approx(200, rel=0.15)  # 200 ms at 999 Hz


@each("switch-events-only.data")
def test_switch_records_alone_give_unsplit_waits_with_stacks(path):
    folded = run("offcpu-fold", "--comm", "^sleeper$", *with_symbols(path)).folded()
    assert "no-wakeups" in findings(path)
    assert not any("[blocked" in stack for stack in folded)
    assert sum(us for stack, us in folded.items()
               if stack.endswith("[unsplit:sleep]")) >= SLEEPER_NS / 1000
