"""Records a simulated scheduler in each style, and holds the reconstruction against the truth."""
import os
from collections import Counter
from itertools import pairwise

import pytest
from support.simulation import OFF_CPU, WAKING, Simulation
from support.synth import FORMS, Capture
from support.tools import run

# For a longer search: OFFCPU_SEEDS=500 make test TESTS=tests/commands/test_simulation.py
SEEDS = range(int(os.environ.get("OFFCPU_SEEDS", 3)))

# What a thread may really have been doing during an interval of each state.
ALLOWED = {"running": {"running"}, "blocked": {"blocked", WAKING}, "woken": {WAKING, "woken"},
           "preempted": {"preempted"}, "unsplit": OFF_CPU, "uncertain": OFF_CPU | {"running"}}

WAKES = "sched_waking sched_wakeup sched_wakeup_new"
UNSPLIT = {"blocked": "unsplit", WAKING: "unsplit", "woken": "unsplit"}
# System-wide styles: the options, and the true states that are reported under another name.
STYLES = {
    "everything": (dict(recorded=f"sched_switch {WAKES} cpu-clock"), {WAKING: "blocked"}),
    "wakeup": (dict(recorded="sched_switch sched_wakeup"), {WAKING: "blocked"}),
    "perf-sched": (dict(recorded="sched_switch sched_waking sched_wakeup_new"), {WAKING: "woken"}),
    "both-switches": (dict(recorded=f"sched_switch switch-events {WAKES}", switch_delay="0.4"),
                      {WAKING: "blocked"}),
    "records-and-wakes": (dict(recorded=f"switch-events {WAKES}"), {WAKING: "blocked"}),
    "only-switches": (dict(recorded="sched_switch"), UNSPLIT),
    "only-records": (dict(recorded="switch-events context-switches"), UNSPLIT),
}
KINDS = ("rounds", "text", "text-full")


def intervals_of(arguments):
    """{tid: rows}"""
    threads = {}
    for row in run("thread-states", "--intervals", "--format", "tsv", *arguments).tsv():
        row.update(start=int(row["start_ns"]), end=int(row["end_ns"]))
        threads.setdefault(int(row["tid"]), []).append(row)
    return threads


def check_claims(simulation, arguments):
    """Nothing is claimed that did not happen, and time adds up. Returns (thread, intervals)."""
    reported = intervals_of(arguments)
    threads = {thread.tid: thread for thread in simulation.threads}
    # In a pid namespace, a thread's two ids are matched only once it has been current.
    unmatched = {row["comm"] for row in reported.pop(0, ())}
    assert not any(thread.has_left_a_cpu() for thread in threads.values()
                   if thread.name in unmatched)
    for tid, rows in reported.items():
        assert all(a["end"] == b["start"] for a, b in pairwise(rows)), tid
        for row in rows:
            truth = threads[tid].time_in(row["start"], row["end"])
            if row["state"] != "uncertain":
                assert set(truth) <= ALLOWED[row["state"]], (row, truth)
            if row["state"] == "blocked" and row["waker_tid"].isdigit() and truth:
                wakers = (waker for time, waker in threads[tid].wakes if time >= row["end"])
                assert int(row["waker_tid"]) == next(wakers), row

    for row in run("thread-states", "--format", "tsv", *arguments).tsv():
        if row["tid"] == "0":
            continue
        totals = Counter()
        for interval in reported.get(int(row["tid"]), ()):
            totals[interval["state"]] += interval["end"] - interval["start"]
        assert {state: int(row[f"{state}_ns"]) for state in ALLOWED} == {
            state: totals[state] for state in ALLOWED}
        assert int(row["span_ns"]) == totals.total()
    return [(thread, reported.get(thread.tid, [])) for thread in simulation.threads]


def check_exact(simulation, arguments, renamed):
    """From a thread's first switch-in, every state has its true total."""
    for thread, rows in check_claims(simulation, arguments):
        if thread.has_left_a_cpu():
            start, expected, found = thread.first("running"), Counter(), Counter()
            for state, ns in thread.time_in(start, thread.first("dead") or simulation.now).items():
                expected[renamed.get(state, state)] += ns
            for row in rows:
                found[row["state"]] += max(0, min(row["end"], simulation.now)
                                           - max(row["start"], start))
            assert +found == expected, thread.name


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
def test_system_wide_is_exact(tmp_path, style, kind, seed):
    options, renamed = STYLES[style]
    simulation = Simulation(seed)
    arguments = Capture(simulation.case, **options).write(tmp_path, **FORMS[kind])
    if kind == "text" and "sched_switch" not in options["recorded"]:
        # Without --show-task-events, such text cannot tell an exit from a last, endless wait.
        check_claims(simulation, arguments)
    else:
        check_exact(simulation, arguments, renamed)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_exact(tmp_path, form):
    options, renamed = STYLES["everything"]
    simulation = Simulation(form)
    check_exact(simulation, Capture(simulation.case, **options).write(tmp_path, **FORMS[form]),
                renamed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", ["everything", "wakeup", "both-switches"])
def test_pid_namespace_is_exact(tmp_path, style, kind, seed):
    options, renamed = STYLES[style]
    simulation = Simulation(seed, id_offset=5000)
    arguments = Capture(simulation.case, **options).write(tmp_path, **FORMS[kind])
    check_exact(simulation, arguments, renamed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("style", STYLES)
def test_losses_invent_nothing(tmp_path, style, kind, seed):
    simulation = Simulation(seed)
    capture = Capture(simulation.case, **STYLES[style][0])
    for hole in simulation.holes():
        capture.drop(*hole)
    assert any(rows for _, rows in check_claims(simulation, capture.write(tmp_path, **FORMS[kind])))


def per_process(simulation, recorded):
    return Capture(simulation.case, recorded=recorded,
                   tasks=[thread.name for thread in simulation.threads if thread.is_traced])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["rounds", "text-full"])
@pytest.mark.parametrize("lossy", [False, True])
@pytest.mark.parametrize("recorded", [
    "sched_switch", "sched_switch sched_wakeup", f"sched_switch {WAKES} cpu-clock",
    "switch-events", f"sched_switch switch-events {WAKES} cpu-clock"])
def test_per_process_invents_nothing(tmp_path, recorded, lossy, kind, seed):
    # Without switch-ins, a wakeup is taken to show that its thread was blocked until then.
    simulation = Simulation(seed, races="switch-events" in recorded)
    capture = per_process(simulation, recorded)
    for hole in simulation.holes() if lossy else ():
        capture.drop(*hole)
    for thread, rows in check_claims(simulation, capture.write(tmp_path, **FORMS[kind])):
        assert thread.is_traced or not rows


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["rounds", "text-full"])
def test_per_process_with_switch_records_has_exact_running_time(tmp_path, kind, seed):
    simulation = Simulation(seed)
    capture = per_process(simulation, f"sched_switch switch-events {WAKES}")
    for thread, rows in check_claims(simulation, capture.write(tmp_path, **FORMS[kind])):
        if rows:
            truth = thread.time_in(0, rows[-1]["end"]).get("running", 0)
            assert sum(r["end"] - r["start"] for r in rows if r["state"] == "running") == truth
            assert "uncertain" not in [row["state"] for row in rows]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["rounds", "text-full"])
@pytest.mark.parametrize("style", ["everything", "only-switches", "only-records"])
def test_some_cpus_invent_nothing(tmp_path, style, kind, seed):
    # A queued thread is taken to stay in its queue, unless something shows otherwise.
    simulation = Simulation(seed, balances=False)
    capture = Capture(simulation.case, cpus=range(1, len(simulation.cpus)), **STYLES[style][0])
    assert any(rows for _, rows in check_claims(simulation, capture.write(tmp_path, **FORMS[kind])))
