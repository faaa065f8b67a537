"""trace-diff, on the bundled runs of two builds and on cases whose times are known."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from support.stories import (DISK, FUTEX, MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, TIMER, UNLOCK,
                             Story)
from support.synth import FORMS, START_NS
from support.tools import BIN, ENVIRONMENT, TESTDATA, bundled, run, weight_under

OF_TASKS = "sched_switch sched_waking cpu-clock switch-events"
WAITS = {"sleep": SLEEP, "disk": DISK, "poll": POLL, "read": RECEIVE,
         "park": f"pthread_cond_timedwait;{SYSCALL};futex_wait_[k]"}
RUNS = [*bundled("")[:-1], *(word for side in ("before", "after") for word in (
    f"--{side}", *(TESTDATA / "captures" / f"{side}-{n}.data" for n in (1, 2, 3))))]


def diff(*arguments):
    """Every comparison's changes are in order, and add up."""
    report = run("trace-diff", "--format=json", *arguments).json()
    changes = report["changes"]
    for key in "before_ns", "after_ns":
        assert sum(c[key] for c in changes) == pytest.approx(report[key], abs=len(changes))
    sizes = [abs(c["after_ns"] - c["before_ns"]) for c in changes]
    assert all(larger + 2 >= smaller for larger, smaller in zip(sizes, sizes[1:]))
    return report


def first(report):
    change = report["changes"][0]
    return report["outcome"], change["kind"], change["before_ns"] / MS, change["after_ns"] / MS


def findings(report):
    return {finding["id"] for finding in report["findings"]}


@pytest.fixture
def save(tmp_path):
    """As text, which has its names in it, so that captures need no symbols in common."""
    return lambda story, **options: story.write(tmp_path, FORMS["text-full"], **options)[-1]


def perform(story, thread, now, steps, cpu=0):
    """Each step is (what, ms) or (what, ms, function). Returns the time at their end."""
    for what, ms, *function in steps:
        stack = ";".join(["main", *function])
        if what == "run":
            for tick in range(ms):
                story.at(now + tick + .5, f"cpu{cpu} {thread} sample [{stack}]")
        elif what == "behind":
            story.at(now, f"cpu{cpu} sw {thread} R>{function[0]}")
            story.at(now + ms, f"cpu{cpu} sw {function[0]} S>{thread} [main;{POLL}]")
        elif what in WAITS:
            story.sleep(thread, now, now + ms, f"{stack};{WAITS[what]}", cpu=cpu,
                        state="D" if what == "disk" else "S",
                        by=TIMER if what == "sleep" else "asm_common_interrupt_[k]")
        now += ms
    return now


def job(*steps, name="app", helper=(), ticker=False):
    """A shell starts it, and it exits. Its `helper` thread works beside it."""
    story = Story().at(0, "cpu0 sw idle R>sh", f"sh forks {name}", f"sh sched_wakeup_new {name}",
                       f"cpu0 sw sh S>{name} [main;{POLL}]")
    end = perform(story, name, 0, steps)
    if helper or ticker:
        story.at(0, f"{name} spawns helper", f"{name} sched_wakeup_new helper target=1",
                 "cpu1 sw idle R>helper")
        helper = helper or [("sleep", 9.99, "tick"), ("run", 0)] * int(end / 10)
        story.at(perform(story, "helper", 0, helper, cpu=1), "cpu1 sw helper X>idle")
    return story.at(end, f"{name} exits", f"cpu0 sw {name} X>idle")


def service(count, *steps, think=0, client_ms=1):
    """A client asks a server that is at work before the capture and after it."""
    story = Story().at(0, "cpu0 sw idle R>client", "cpu1 sw idle R>server")
    story.at(.001, f"cpu1 sw server S>idle [main;{POLL}]")
    now = 0
    for n in range(count):
        now = perform(story, "client", now, [("run", client_ms, "prepare")])
        call = SEND if n else f"{SYSCALL};unix_stream_connect_[k]"
        story.at(now, f"client wakes server target=1 [main;{call}]",
                 "cpu1 sw idle R>server", f"cpu0 sw client S>idle [main;ask;{RECEIVE}]")
        now = perform(story, "server", now, steps, cpu=1)
        story.at(now, f"server wakes client target=0 [main;{SEND}]", "cpu0 sw idle R>client",
                 f"cpu1 sw server S>idle [main;{POLL}]")
        if think and n + 1 < count:
            now = perform(story, "client", now + .001, [("sleep", think, "think")])
    return story.at(now + .001, f"cpu0 sw client S>idle [main;{POLL}]")


def test_the_planted_changes_of_two_builds_have_their_sizes_and_spreads():
    """In the program, five holds of 30 ms become 90 ms, and a sleep of 80 ms is new."""
    report = diff(*RUNS)
    real = [c for c in report["changes"] if not c["is_within_spread"]][:3]
    assert report["outcome"] == "slower" and report["per"] == "run"
    assert {(c["kind"], c["culprit"]["site"][-1]):
            (round(c["before_ns"] / MS, -1), round(c["after_ns"] / MS, -1)) for c in real} == {
        ("lock", "rebuild_index"): (150, 450), ("sleep", "rebuild_index"): (150, 450),
        ("sleep", "sync_journal"): (0, 80)}
    for change in real:
        assert 0 < change["after_spread_ns"] < 10 * MS
        done = subprocess.run(change["next"], shell=True, capture_output=True, text=True,
                              env={**os.environ, **ENVIRONMENT, "PATH": f"{BIN}"})
        assert done.returncode == 0 and change["culprit"]["site"][-1] in done.stdout


def test_the_folded_form_has_the_same_totals_and_flamesvg_draws_it():
    report, text = diff(*RUNS), run("trace-diff", "--format=folded", *RUNS).out
    rows = [line.rsplit(" ", 2) for line in text.splitlines()]
    for column, key, new_ms in (1, "before_ns", 0), (2, "after_ns", 80):
        folded = {row[0]: float(row[column]) * 1000 for row in rows}
        assert sum(folded.values()) == pytest.approx(report[key], rel=1e-5)
        assert round(weight_under(folded, "sync_journal", "[cause: sleep]") / MS) == new_ms
    assert "differential" in run("flamesvg", stdin=text).out


@pytest.mark.parametrize("after, words", [
    ([("disk", 30, "load")] * 2, "longer: 2 × 10.0 ms → 2 × 30.0 ms"),
    ([("disk", 10, "load")] * 6, "more frequent: 2 × 10.0 ms → 6 × 10.0 ms")])
def test_a_wait_became_longer_or_more_frequent(save, after, words):
    def spaced(waits):
        steps = (step for wait in waits for step in (wait, ("run", 1, "parse")))
        return save(job(("run", 40, "parse"), *steps))
    captures = spaced([("disk", 10, "load")] * 2), spaced(after)
    assert first(diff(*captures)) == ("slower", "disk", 20, 60)
    assert first(diff(*captures[::-1])) == ("faster", "disk", 60, 20)
    text = run("trace-diff", *captures).out
    assert text.startswith("Slower: app takes") and f"waits     {words}" in text


@pytest.mark.parametrize("step, outcome", [
    (("run", 120, "parse"), "same"), (("run", 130, "parse"), "slower"),
    (("run", 108, "parse"), "same")])
def test_the_speed_of_a_machine_varies(save, step, outcome):
    captures = save(job(("run", 100, "parse"))), save(job(step))
    assert diff(*captures)["outcome"] == outcome
    run("trace-diff", "--fail-above=10%", *captures, status=3 if step[1] > 110 else 0)


@pytest.mark.parametrize("what, kind", [("run", "running"), ("sleep", "sleep")])
@pytest.mark.parametrize("ms, outcome", [(15, "slower"), (8, "same")])
def test_something_new_needs_less_to_count(save, what, kind, ms, outcome):
    steps = [("run", 50, "parse"), (what, ms, "audit"), ("run", 50, "parse")]
    report = diff(save(job(("run", 100, "parse"))), save(job(*steps)))
    assert first(report) == (outcome, kind, 0, ms) if ms > 9 else report["outcome"] == outcome
    assert ms < 9 or report["changes"][0]["culprit"]["site"][-1] == "audit"


@pytest.mark.parametrize("after, outcome", [((114, 115, 116), "slower"), ((85, 115, 145), "same"),
                                            ((100, 110, 300), "unknown")])
def test_several_captures_tell_a_change_from_their_spread(save, after, outcome):
    report = diff("--before", *(save(job(("run", ms, "parse"))) for ms in (99, 100, 101)),
                  "--after", *(save(job(("run", ms, "parse"))) for ms in after))
    assert (report["outcome"], report["before_spread_ns"]) == (outcome, MS)
    assert report["changes"][0]["is_within_spread"] == (outcome != "slower")


def test_an_uneven_cause_does_not_hide_a_steady_one(save):
    report = diff("--before", *[save(job(("run", 100, "parse")))] * 3, "--after", *(
        save(job(("run", 50, "parse"), ("sleep", 40, "audit"), ("run", ms, "parse")))
        for ms in (50, 50, 400)))
    assert report["outcome"] == "slower" and "audit" in report["verdict"]


def test_work_that_moved_to_another_thread_is_no_change(save):
    before = job(("run", 60, "parse"), ("run", 40, "compress"))
    after = job(("run", 60, "parse"), helper=[("run", 40, "compress")])
    report = diff(save(before), save(after))
    assert {c["after_ns"] - c["before_ns"] for c in report["changes"]} == {0}


@pytest.mark.parametrize("old, new, is_same", [
    ("parse.isra.0", "parse.constprop.3", True), ("sha1", "sha256", False),
    (f"docker-{'3f' * 32}.scope", f"docker-{'a7' * 32}.scope", True),
    ("JS:~render /build/1/app.js:10:2", "JS:*render /srv/x/app.js:14:2", True),
    ("App$$Lambda$14/0x00007f3a1c002a00.run", "App$$Lambda$9/0x00007f0000003b10.run", True)])
def test_functions_match_without_what_differs_between_builds(save, old, new, is_same):
    changes = diff(save(job(("run", 50, old))), save(job(("run", 50, new))))["changes"]
    assert all(c["before_ns"] == c["after_ns"] for c in changes) == is_same


@pytest.mark.parametrize("after_ms, is_named", [(130, False), (170, True)])
def test_a_function_changed_only_if_sampling_cannot_explain_it(save, after_ms, is_named):
    """From 100 samples, 130 is two standard deviations, and 170 over four."""
    report = diff(*(save(job(("run", ms, "parse"), ("run", 100, "render")))
                    for ms in (100, after_ms)))
    assert ("parse" in report["changes"][0]["summary"]) == is_named


def test_a_thread_that_only_ticks_is_no_work(save):
    report = diff(*(save(job(("run", ms, "parse"), ticker=True)) for ms in (100, 200)))
    assert [report["before_ns"], report["after_ns"]] == pytest.approx([100 * MS, 200 * MS], rel=.01)


def test_a_sleep_counts_though_it_dwarfs_the_work(save):
    after = job(("run", 10, "parse"), ("sleep", 500, "retry"), ("run", 10, "parse"))
    assert first(diff(save(job(("run", 20, "parse"))), save(after))) == ("slower", "sleep", 0, 500)


def test_waiting_behind_another_program_is_noise_and_passes_the_gate(save):
    steps = [("run", 50, "parse"), ("behind", 80, "hog"), ("run", 50, "parse")]
    captures = save(job(("run", 100, "parse"))), save(job(*steps))
    report = diff(*captures)
    change = report["changes"][0]
    assert first(report) == ("slower", "cpu-contention", 0, 80)
    assert change["is_noise"] and change["culprit"]["comm"] == "hog"
    assert report["without_noise"]["after_ns"] == 100 * MS
    assert "1. cpu-contention (the machine's noise)" in run(
        "trace-diff", "--fail-above=10%", *captures).out
    run("trace-diff", "--fail-above=10%", "--with-noise", *captures, status=3)
    slight = save(job(("run", 50, "parse"), ("behind", 10, "hog"), ("run", 50, "parse")))
    text = run("trace-diff", captures[0], slight).out
    assert text.startswith("No clear") and "Noise        waiting for a CPU, behind hog" in text


def test_waiting_for_the_recorders_own_lock_is_noise(save):
    stack = f"main;{SYSCALL};perf_trace_init_[k];mutex_lock_[k];__mutex_lock_[k]"
    delayed = job(("run", 50, "parse"), ("pause", 80), ("run", 50, "parse"))
    report = diff(save(job(("run", 100, "parse"))),
                  save(delayed.sleep("app", 50, 130, stack, state="D")))
    assert first(report) == ("same", "lock", 0, 80) and report["changes"][0]["is_noise"]


def test_different_loads_are_compared_per_request(save):
    light, heavy = (save(service(count, ("run", 4, "lookup"), think=think))
                    for count, think in ((40, 20), (120, 2)))
    report = diff(light, heavy)
    assert (report["outcome"], report["per"], report["program"]) == ("same", "request", "client")
    assert [report["before_units"], report["after_units"]] == [40, 120]
    slow = save(service(60, ("run", 3, "lookup"), ("disk", 6, "log"), ("run", 1, "send"), think=9))
    assert first(diff(light, slow)) == ("slower", "disk", 0, 6)


@pytest.mark.parametrize("think, client_ms, outcome", [(9, 7, "same"), (9, 9, "slower"),
                                                       (0, 7, "slower")])
def test_a_load_generator_is_no_part_of_its_requests(save, think, client_ms, outcome):
    captures = (save(service(30, ("run", 2, "lookup"), think=think, client_ms=ms))
                for ms in (4, client_ms))
    assert diff(*captures)["outcome"] == outcome


def test_reads_from_outside_may_be_idle_and_hide_no_change(save):
    def handler(run_ms, read_ms):
        story = Story().at(0, "cpu0 sw idle R>app")
        perform(story, "app", 0, [("run", run_ms, "render"), ("read", read_ms)] * 20)
        story.at(.1, f"app wakes logger target=1 [main;{SEND}]")
        return save(story, tasks=["app"], recorded=OF_TASKS)
    assert first(diff(handler(2, 50), handler(4, 50)))[:2] == ("slower", "running")
    report = diff(handler(2, 50), handler(2, 100))
    assert report["outcome"] == "unknown" and "unrecorded-peers" in findings(report)


def lone_server(save, count, *steps, idle_ms=20):
    story = Story().at(0, "cpu0 sw idle R>app").at(.1, f"app wakes log target=1 [main;{SEND}]")
    perform(story, "app", 0, [*steps, ("poll", idle_ms, "listen")] * count + [("run", 1, "parse")])
    return save(story, tasks=["app"], recorded=OF_TASKS)


def test_a_server_alone_is_compared_per_wakeup(save):
    def server(count, *steps):
        return lone_server(save, count, *steps)
    report = diff(server(100, ("run", 2, "parse")),
                  server(40, ("run", 1, "parse"), ("sleep", 3, "audit"), ("run", 1, "parse")))
    assert (report["per"], *first(report)) == ("wakeup", "slower", "sleep", 0, 3)
    captures = (server(40, ("run", 2, "parse")),
                server(40, ("run", 1, "parse"), ("park", 3, "audit"), ("run", 1, "parse")))
    for report in diff(*captures), diff("--per=40,40", *captures):
        assert report["outcome"] == "unknown" and "unknown-waits" in findings(report)


@pytest.mark.parametrize("idle_ms, outcome", [(3, "same"), (2, "unknown")])
def test_the_wakeups_of_a_server_that_seldom_idles_count_no_requests(save, idle_ms, outcome):
    """Beside 10 ms of work, it idles for 23% or 17% of its time."""
    capture = lone_server(save, 20, ("run", 10, "parse"), idle_ms=idle_ms)
    assert diff(capture, capture)["outcome"] == outcome
    assert diff("--per=20,20", capture, capture)["outcome"] == "same"


def test_missed_requests_may_explain_more_cpu_time_but_no_new_wait(save):
    before = lone_server(save, 20, ("run", 10, "parse"), idle_ms=1)
    report = diff(before, lone_server(save, 10, ("run", 20, "parse"), idle_ms=1))
    assert report["outcome"] == "unknown" and "unknown-load" in findings(report)
    after = lone_server(save, 20, ("run", 5, "parse"), ("sleep", 9, "audit"), ("run", 5, "parse"),
                        idle_ms=1)
    assert first(diff(before, after)) == ("slower", "sleep", 0, 9)


def batching_server(save, wakeups, requests, run_ms, sign):
    """Its requests come in equal batches. It answers each, or starts a thread for each."""
    story, now = Story().at(0, "cpu0 sw idle R>app"), 0
    threads = [f"handler-{n}" for n in range(requests)] * (sign == "thread")
    for n in range(requests):
        now = perform(story, "app", now, [("run", run_ms, "parse")])
        if threads:
            story.at(now, f"app spawns {threads[n]}", f"app sched_wakeup_new {threads[n]} target=1",
                     f"cpu1 sw idle R>{threads[n]}").at(now + .001, f"cpu1 sw {threads[n]} X>idle")
        else:
            story.at(now, f"app wakes user target=1 [main;{SEND}]")
        if (n + 1) % (requests // wakeups) == 0:
            now = perform(story, "app", now, [("poll", 20 * run_ms, "listen")])
    return save(story, tasks=["app", *threads], recorded=f"{OF_TASKS} sched_wakeup_new")


@pytest.mark.parametrize("sign", ["answer", "thread"])
def test_a_count_that_repeats_is_that_of_the_requests(save, sign):
    """The same 60 requests need twice the wakeups, and twice the CPU time."""
    report = diff(batching_server(save, 30, 60, 2, sign), batching_server(save, 60, 60, 4, sign))
    assert (report["per"], *first(report)) == ("request", "slower", "running", 2, 4)


@pytest.mark.parametrize("run_ms, outcome", [(4, "unknown"), (2, "faster")])
def test_counts_that_disagree_give_no_all_clear_to_what_one_of_them_calls_slower(save, run_ms,
                                                                                 outcome):
    report = diff(batching_server(save, 30, 60, 2, "answer"),
                  batching_server(save, 80, 80, run_ms, "answer"))
    assert report["outcome"] == outcome
    assert ("unknown-load" in findings(report)) == (outcome == "unknown")


def contended(*holders_steps, lock=FUTEX, unlock=UNLOCK, hog_ms=0):
    """From 10 ms on, `app` waits for its helper's steps, if there are any."""
    held = sum(step[1] for step in holders_steps)
    story = job(("run", 10, "parse"), ("pause", held), ("run", 45, "parse"),
                *[("behind", hog_ms, "hog")] * (hog_ms > 0), ("run", 45, "parse"),
                helper=[("run", 10, "load"), *holders_steps, ("run", 1, "load")])
    return story.sleep("app", 10, 10 + held, f"main;{lock}", waker="helper", by=f"main;{unlock}")


def test_the_brief_preemptions_of_a_holder_are_noise(save):
    before = contended(("run", 41, "load"))
    after = contended(*[("run", 1, "load"), ("behind", .5, "hog")] * 40, ("run", 1, "load"))
    report = diff(save(before), save(after))
    assert first(report) == ("same", "cpu-contention", 0, 40)
    assert report["without_noise"]["after_ns"] == report["without_noise"]["before_ns"]


TAKE_GIL = f"take_gil;pthread_cond_timedwait;{SYSCALL};futex_wait_[k]"
DROP_GIL = f"drop_gil;pthread_cond_signal;{SYSCALL};futex_wake_[k]"


@pytest.mark.parametrize("lock, unlock, step, hog_ms, is_noise", [
    (TAKE_GIL, DROP_GIL, "run", 20, True), (TAKE_GIL, DROP_GIL, "run", 0, False),
    (TAKE_GIL, DROP_GIL, "sleep", 20, False), (FUTEX, UNLOCK, "run", 20, False),
    (f"Heap::CollectGarbage;{WAITS['park']}", DROP_GIL, "run", 20, True),
    (f"Heap::CollectGarbage;{WAITS['park']}", DROP_GIL, "run", 0, False)],
    ids=["gil", "gil, alone", "gil, asleep", "mutex", "collector", "collector, alone"])
def test_turns_in_a_runtime_are_noise_only_on_a_crowded_machine(save, lock, unlock, step, hog_ms,
                                                                is_noise):
    captures = (save(contended(("run", 1, "load"), (step, ms, "load"), ("run", 1, "load"),
                               lock=lock, unlock=unlock, hog_ms=hog_ms)) for ms in (10, 40))
    assert [c["is_noise"] for c in diff(*captures)["changes"] if c["kind"] in ("lock", "pause")
            and c["after_ns"] - c["before_ns"] == 30 * MS] == [is_noise]


def test_the_preemptions_of_a_collector_are_noise_on_a_crowded_machine(save):
    def collecting(run_ms, behind_ms):
        collect = "run", run_ms, "Heap::CollectGarbage"
        return save(job(("run", 40, "parse"), ("behind", 20, "hog"), ("run", 40, "parse"), collect,
                        ("behind", behind_ms, "hog"), collect, ("run", 1, "parse")))
    report = diff(collecting(10, 5), collecting(10, 80))
    assert first(report) == ("same", "pause", 5, 80) and report["changes"][0]["is_noise"]
    assert first(diff(collecting(10, 5), collecting(40, 5))) == ("slower", "pause", 20, 80)


@pytest.mark.parametrize("others_share, is_noise", [(.28, False), (.32, True)])
def test_the_snapshot_shows_a_crowd_that_was_never_in_front(tmp_path, others_share, is_noise):
    def capture(ms):
        story = job(("run", 50, "parse"), ("behind", ms, "twin"), ("run", 50, "parse"))
        arguments = story.at(0, "app spawns twin").write(tmp_path, tasks=["app", "twin"],
                                                         recorded=OF_TASKS)
        span = (100 + ms) * MS
        cpus = run("trace-info", "--format=json", *arguments).json()["cpus"]
        Path(f"{arguments[-1]}.snapshot").write_text(json.dumps({
            "format": "offcpu-tools snapshot", "version": 1, "launched": START_NS,
            "start": START_NS, "end": START_NS + span, "processes": [],
            "busy_ns": round(span + others_share * cpus * span)}))
        return arguments
    changes = diff(*capture(20), capture(60)[-1])["changes"]
    assert [c["is_noise"] for c in changes if c["kind"] == "cpu-contention"] == [is_noise]


def test_the_programs_of_a_recording_match_whichever_is_the_busiest(save):
    def pair(ms):
        story = beside(job(("run", 50, "parse"), ("disk", 10, "load"), ("run", 1, "parse")),
                       "other", ms)
        return save(story.at(ms, "other exits", "cpu2 sw other X>idle"), tasks=["app", "other"],
                    recorded=OF_TASKS)
    report = diff(pair(58), pair(64))
    assert [c["after_ns"] - c["before_ns"] for c in report["changes"]
            if c["after_ns"] != c["before_ns"]] == [6 * MS]


def resting(disk_ms, rest):
    """It wakes at 100 ms, does its work, and then rests until the capture ends at 1 s."""
    story = Story().at(0, "cpu1 sw idle R>other").at(1, f"cpu1 sw other S>idle [main;{POLL}]")
    steps = [("run", 50, "parse"), ("disk", disk_ms, "load"), ("run", 50, "parse")]
    end = perform(story.at(100, "cpu0 sw idle R>app"), "app", 100, steps)
    return story.at(end, f"cpu0 sw app S>idle [main;rest;{rest}]").at(1000, "cpu1 sw idle R>other")


def test_a_sleep_after_the_end_of_every_run_only_fills_the_capture(save):
    report = diff(save(resting(10, SLEEP)), save(resting(200, SLEEP)))
    assert first(report) == ("slower", "disk", 10, 200) and report["after_ns"] == 300 * MS
    report = diff(save(resting(10, POLL)), save(resting(10, SLEEP)))
    assert first(report) == ("slower", "sleep", 0, 790)


def test_a_stall_that_outlasts_the_capture_is_part_of_the_run(save):
    def machine(state, wait):
        story = resting(10, SLEEP).at(110, "app spawns helper", "cpu2 sw idle R>helper",
                                      "app sched_wakeup_new helper target=2")
        return save(story.at(150, f"cpu2 sw helper {state}>idle [main;{wait}]"))
    changes = diff(machine("S", POLL), machine("D", DISK))["changes"]
    assert 850 * MS in [c["after_ns"] - c["before_ns"] for c in changes]


def test_a_job_that_stalls_another_gives_way_to_it(save):
    def piped(ms):
        story = job(("run", 50, "parse"), ("pause", ms), ("run", 50, "parse"))
        story.at(0, "cpu1 sw idle R>init", "init forks reader", "init sched_wakeup_new reader",
                 f"cpu1 sw init S>reader [main;{POLL}]")
        end = perform(story, "reader", 0, [("run", 40, "read"), ("sleep", ms + 9, "confirm"),
                                           ("run", 1 + ms // 4, "read")], cpu=1)
        story.at(end, "reader exits", "cpu1 sw reader X>idle")
        return save(story.sleep("app", 50, 50 + ms, f"main;{SYSCALL};pipe_write_[k]",
                                waker="reader", by=f"main;{SYSCALL};pipe_read_[k]"))
    report = diff(piped(4), piped(200))
    assert report["program"] == "app" and first(report) == ("slower", "backpressure", 4, 200)


@pytest.mark.parametrize("hog_ms, is_noise", [(5, False), (40, True)])
def test_waiting_behind_itself_is_noise_only_on_a_crowded_machine(save, hog_ms, is_noise):
    def crowded(own_ms):
        steps = [("run", 50, "parse"), ("behind", own_ms, "twin"), ("run", 25, "parse"),
                 ("behind", hog_ms, "hog"), ("run", 25, "parse")]
        return save(job(*steps).at(0, "app spawns twin"))
    changes = diff(crowded(20), crowded(60))["changes"]
    assert [c["is_noise"] for c in changes if c["kind"] != "running"
            and c["culprit"]["comm"] == "twin"] == [is_noise]


def test_functions_are_not_compared_with_a_build_that_has_no_symbols(save):
    named, stripped = (save(job(("run", 100, "parse"))) for _ in range(2))
    stripped.write_text(re.sub(r" (main|parse)\+0x\w+", " [unknown]", stripped.read_text()))
    report = diff(named, stripped)
    assert first(report) == ("same", "running", 100, 100)
    assert "different-recordings" in findings(report)


def test_requests_may_be_given(save, tmp_path):
    captures = [save(service(n, ("run", ms, "lookup"))) for n, ms in ((20, 2), (30, 5))]
    between = diff("--between=do_epoll_wait", "--comm=server", *captures)
    assert first(between) == ("slower", "running", 2, 5) and between["after_units"] == 30
    logs = []
    for ms in 2, 5:
        starts = (START_NS / MS + n * (ms + 1) + 1 for n in range(9))
        rows = (f"101,{start / 1000:.6f},{ms / 1000}\n" for start in starts)
        (tmp_path / f"{ms}.csv").write_text("tid,start,duration\n" + "".join(rows))
        logs += ["--requests", tmp_path / f"{ms}.csv"]
    assert first(diff(*logs, *captures)) == ("slower", "dependency", 2, 5)


def test_the_amount_of_work_may_be_given(save):
    report = diff("--per=10,30", save(job(("run", 50, "parse"))), save(job(("run", 150, "parse"))))
    assert first(report) == ("same", "running", 5, 5) and report["per"] == "unit"


def test_without_a_unit_of_work_there_is_no_all_clear(save):
    def loop(*steps):
        story = Story().at(0, "cpu0 sw idle R>app")
        end = perform(story, "app", 0, [*steps * 20, ("sleep", 1)])
        return save(story.at(end, "app sample [main;crunch]"))
    busy = loop(("run", 10, "crunch"))
    report = diff(busy, busy)
    assert report["outcome"] == "unknown" and "unknown-load" in findings(report)
    run("trace-diff", "--fail-above=10%", busy, busy, status=3)
    stalled = diff(busy, loop(("run", 5, "crunch"), ("disk", 5, "load")))
    assert (stalled["per"], *first(stalled)) == ("cpu-second", "slower", "disk", 0, 1000)
    lighter = diff(busy, loop(("run", 2, "crunch"), ("poll", 8, "listen")))
    assert (lighter["per"], lighter["outcome"]) == ("second", "unknown")


def test_a_longer_run_that_no_change_explains_is_no_all_clear(save):
    idling = job(("run", 50, "parse"), ("poll", 100, "listen"), ("run", 50, "parse"))
    report = diff(save(job(("run", 100, "parse"))), save(idling))
    assert report["outcome"] == "unknown" and "unexplained-change" in findings(report)


@pytest.mark.parametrize("options", [
    {"recorded": "sched_switch sched_waking sched_wakeup_new"}, {"stacks": False},
    {"tasks": ["app"], "recorded": OF_TASKS}], ids=["samples", "stacks", "machine"])
def test_only_what_both_recordings_show_is_compared(save, options):
    story = job(("run", 50, "parse"), ("disk", 30, "load"), ("run", 50, "render"))
    report = diff(save(story), save(story, **options))
    assert report["outcome"] == "same" and "different-recordings" in findings(report)
    assert all(abs(c["before_ns"] - c["after_ns"]) < MS for c in report["changes"])


def test_programs_with_two_names_must_be_selected(save):
    captures = [save(job(("run", ms, "parse"), name=name))
                for name, ms in (("old", 50), ("new", 90))]
    assert "--comm 'old|new'" in run("trace-diff", *captures, status=1).err
    assert first(diff("--comm=old|new", *captures)) == ("slower", "running", 50, 90)


def beside(story, name, ms):
    """Another program computes on a CPU of its own."""
    story.at(0, f"cpu2 sw idle R>{name}")
    perform(story, name, 0, [("run", ms, "crunch")], cpu=2)
    return story


def test_a_light_client_is_the_work_beside_a_hog(save):
    captures = (save(beside(service(20, ("run", ms, "lookup"), think=40), "hog", 900))
                for ms in (1, 3))
    report = diff(*captures)
    assert report["program"] == "client" and first(report) == ("slower", "dependency", 1, 3)


def test_a_job_that_idled_for_longer_is_the_work_beside_a_steady_client(save):
    def machine(idle_ms):
        story = service(40, ("run", 4, "lookup"), think=20).at(100, "cpu2 sw idle R>batch")
        steps = [("run", 50, "parse"), ("poll", idle_ms, "listen"), ("run", 50, "parse")]
        end = perform(story, "batch", 100, steps, cpu=2)
        return save(story.at(end, "batch exits", "cpu2 sw batch X>idle"))
    report = diff(machine(1), machine(90))
    assert (report["outcome"], report["program"]) == ("unknown", "batch")


def test_an_old_parent_gives_way_to_the_children_that_it_waits_for(save):
    def machine(disk_ms):
        story = Story().at(0, "cpu1 sw idle R>other").at(100, "cpu0 sw idle R>runner")
        story.at(120, "runner forks app", "runner sched_wakeup_new app",
                 f"cpu0 sw runner S>app [main;{SYSCALL};kernel_wait4_[k];do_wait_[k]]")
        steps = [("run", 50, "parse"), ("disk", disk_ms, "load"), ("run", 50, "parse")]
        end = perform(story, "app", 120, steps)
        story.at(end, "app exits", f"app wakes runner target=0 [main;{SYSCALL};do_exit_[k]]",
                 "cpu0 sw app X>runner")
        end = perform(story, "runner", end, [("run", disk_ms // 10, "log")])
        return save(story.at(end, "runner exits", "cpu0 sw runner X>idle"))
    report = diff(machine(10), machine(300))
    assert report["program"] == "app" and first(report) == ("slower", "disk", 10, 300)
    assert "other-work" not in findings(report)


def test_a_wait_for_a_server_that_idles_counts_and_names_it(save):
    report = diff(*(save(service(20, ("run", 1, "lookup"), ("poll", ms, "listen"),
                                 ("run", 1, "send"), think=9)) for ms in (1, 8)))
    change = report["changes"][0]
    assert first(report) == ("slower", "dependency", 2, 9) and "server" in change["summary"]


def test_a_wait_for_a_reader_that_sleeps_names_it(save):
    def piped(ms):
        story = job(("run", 50, "parse"), ("pause", ms), ("run", 50, "parse"))
        story.at(0, "cpu1 sw idle R>reader").sleep("reader", 1, 50 + ms, f"main;{SLEEP}", cpu=1)
        return save(story.sleep("app", 50, 50 + ms, f"main;{SYSCALL};pipe_write_[k]",
                                waker="reader", by=f"main;{SYSCALL};pipe_read_[k]"))
    report = diff("--comm=app", piped(5), piped(200))
    assert first(report) == ("slower", "backpressure", 5, 200)
    assert "read too slowly by reader" in report["verdict"]


def test_a_request_to_two_servers_counts_once(save):
    story, now = Story().at(0, "cpu0 sw idle R>client"), 1
    for cpu, name in enumerate(["users", "orders"], 1):
        story.at(0, f"cpu{cpu} sw idle R>{name}").at(.1, f"cpu{cpu} sw {name} S>idle [main;{POLL}]")
    for n in range(21):
        call = SEND if n else f"{SYSCALL};unix_stream_connect_[k]"
        for cpu, name in enumerate(["users", "orders"], 1):
            story.at(now, f"client wakes {name} target={cpu} [main;{call}]",
                     f"cpu{cpu} sw idle R>{name}")
            story.sleep("client", now, now + 2, f"main;{RECEIVE}", waker=name, by=f"main;{SEND}")
            story.at(now + 2, f"cpu{cpu} sw {name} S>idle [main;{POLL}]")
            now += 3
    report = diff(save(story), save(story))
    assert (report["per"], report["after_units"]) == ("request", 21)


@pytest.mark.parametrize("before, count, ms, per", [
    (40, 44, 9, "run"), (40, 48, 9, "request"), (40, 44, 4, "request"), (40, 42, 9, "run"),
    (100, 101, 9, "request")])
def test_whole_runs_with_about_as_many_requests_are_one_job(save, before, count, ms, per):
    """Unless their lengths agree better than their counts do, or those are exact."""
    def whole(count, ms, think):
        story = service(count, ("run", ms, "lookup"), think=think)
        story.statements = [(us + 100_000, text) for us, text in story.statements]
        return save(story.at(0, "cpu2 sw idle R>other").at(2000, "cpu2 sw other S>idle"))
    assert diff(whole(before, 4, 5), whole(count, ms, 4))["per"] == per


def test_waits_that_may_be_idle_do_not_make_a_loop_slower(save):
    def loop(stack):
        story = Story().at(0, "cpu0 sw idle R>app").at(1, f"app wakes log target=1 [main;{SEND}]")
        story.sleep("app", 2, 3, f"main;{POLL}")
        return save(story.at(10, f"cpu0 sw app S>idle [{stack}]").at(800, "cpu1 sw idle R>log"))
    report = diff("--comm=app", "--time=+0,+0.7", loop(f"main;{POLL}"), loop("main"))
    assert first(report)[:2] == ("unknown", "unknown")


def test_a_busy_program_on_one_side_alone_forbids_an_all_clear(save):
    report = diff(*(save(beside(service(20, ("run", 2, "lookup"), think=9), name, 300))
                    for name in ("old", "new")))
    assert report["outcome"] == "unknown" and "other-work" in findings(report)


@pytest.mark.parametrize("arguments, words", [
    ("a", "give two captures"), ("a b c", "give two captures"), ("--before a b", "give two"),
    ("a --before b --after c", "give two"), ("--per 1,2,3 a b", "for each capture"),
    ("--per 1,2 --between f a b", "exclude each other"), ("--with-noise a b", "--fail-above"),
    ("--requests x --requests y --before a b --after c", "once for each")])
def test_wrong_usage(arguments, words):
    assert words in run("trace-diff", *arguments.split(), status=2).err
