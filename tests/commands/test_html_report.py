"""trace-report --format html: the file and its data. tests/browser drives the page."""
import json
import re
from collections import Counter

import pytest
from support.crowds import LONG_WAIT_US, dense_capture
from support.synth import Capture
from support.tools import incident, run

SMALL = "--html-size=0.5"
RUNNING, BLOCKED = 0, 3


def data_of(result, name):
    return json.loads(re.search(f'<script type="application/json" id="{name}">(.*?)</script>',
                                result.out, re.DOTALL)[1])


def page_of(*arguments):
    return run("trace-report", "--format=html", *arguments)


def stack_times(capture):
    """{folded line: ns}, for the time off CPU."""
    names, nodes, lines = capture["names"], capture["nodes"], Counter()
    for thread in capture["threads"]:
        times = thread["times"]
        for _, length, amount, node, label in zip(*[iter(times)] * 5):
            comm, state_frame, cause_frame, state, *_ = capture["labels"][label]
            frames = [state_frame] + [cause_frame] * (cause_frame >= 0)
            while node:
                frames.insert(0, nodes[2 * node - 1])
                node -= nodes[2 * node - 2]
            if state != RUNNING:
                lines[";".join(names[name] for name in [comm, *frames])] += amount or length
    return lines


def folded_ns(*arguments):
    folded = run("offcpu-fold", "--causes", "--precise", *arguments).folded()
    return Counter({line: int(1000 * weight) for line, weight in folded.items()})


def running_ns(capture, thread):
    def of_span(length, kind=0, *rest):
        return sum(rest[:1]) if kind < 0 else length * (capture["labels"][kind][4] == RUNNING)
    return sum(of_span(*span) for span in thread["spans"])


@pytest.mark.parametrize("name", ["flock", "throttle-bystander", "neighbours", "tail"])
def test_every_stack_has_the_time_that_offcpu_fold_gives(name):
    # At the start, threads rename themselves while they run, and a history has one name for a run.
    arguments = ["--time=+0.2,", *incident(name)]
    assert stack_times(data_of(page_of(*arguments), "capture")) == folded_ns(*arguments)


@pytest.mark.parametrize("name", ["flock", "chain-tcp", "inversion", "fsync"])
def test_every_wait_has_the_cause_and_culprit_that_thread_states_gives(name):
    # None of these spins: thread-states judges a spin and its sleep as one, the page each part.
    capture = data_of(page_of(*incident(name)), "capture")
    tids = {thread["id"] + 1: str(thread["tid"]) for thread in capture["threads"]}
    rows = run("thread-states", "--intervals", "--format=tsv", *incident(name)).tsv()
    row_at = {(row["tid"], int(row["start_ns"])): row for row in rows}
    shown, expected = [], []
    for thread in capture["threads"]:
        start = int(capture["origin"]) + thread["start"]
        for span in thread["spans"]:
            kind, culprit = (span + [0] * 10)[8:10]
            row = row_at.get((str(thread["tid"]), start))
            start += span[0]
            if kind and row and row["state"] == "blocked" and row["reason"] != "sleep":
                shown.append((capture["causes"][kind - 1], tids.get(culprit, "")))
                expected.append((row["cause"], row["culprit_tid"]))
    assert len(shown) > 5 and shown == expected


def test_the_page_is_the_same_every_time_and_may_load_nothing():
    page = page_of(*incident("flock")).out
    assert page == page_of(*incident("flock")).out
    nonce = re.search(r"default-src 'none'; script-src 'nonce-(\w{32})'", page)[1]
    assert nonce not in page_of(*incident("fsync")).out
    assert re.findall(r"https?://[^\"]*", page) == ["http://www.w3.org/1999/xhtml",
                                                    "http://www.w3.org/2000/svg"]


def test_no_two_modules_declare_one_name_in_the_scope_that_they_share():
    script = page_of(*incident("flock")).out.rsplit("<script nonce", 1)[1]
    names = Counter(re.findall(r"^(?:function|class) (\w+)", script, re.MULTILINE))
    assert len(names) > 50 and max(names.values()) == 1


def test_a_small_page_keeps_sums_long_waits_and_quiet_threads(tmp_path):
    arguments = dense_capture().write(tmp_path)
    page = page_of(SMALL, *arguments)
    capture = data_of(page, "capture")
    threads = {thread["name"]: thread for thread in capture["threads"]}
    assert len(page.raw) <= 500_000 < len(page_of(*arguments).raw)
    assert stack_times(capture) == folded_ns(*arguments)
    for row in run("thread-states", "--format=tsv", *arguments).tsv():
        assert running_ns(capture, threads[row["comm"]]) == int(row["running_ns"])

    def whole_waits(name):
        return [span[0] for span in threads[name]["spans"]
                if span[1:] and span[1] >= 0 and capture["labels"][span[1]][3] == BLOCKED]
    assert threads["a"]["summedBelow"] and max(whole_waits("a")) >= LONG_WAIT_US * 1000
    assert not threads["quiet"]["summedBelow"] and whole_waits("quiet") == [7000] * 10


def by_ends(lines):
    """By thread and state."""
    sums = Counter()
    for line, ns in lines.items():
        sums[line.split(";")[0], re.search(r"\[(blocked|runnable|unsplit|uncertain).*?\]", line)[0]
             ] += ns
    return sums


def test_of_too_many_stacks_the_lightest_lose_their_inner_frames(tmp_path):
    arguments = dense_capture(stacks=2000).write(tmp_path)
    page = page_of(SMALL, *arguments)
    kept, folded = stack_times(data_of(page, "capture")), folded_ns(*arguments)
    assert len(page.raw) <= 500_000 and by_ends(kept) == by_ends(folded)
    assert any(";[pruned];" in line for line in kept)
    assert kept["a;main;long_wait;[blocked]"] >= LONG_WAIT_US * 1000
    assert kept["quiet;main;nap;[blocked]"] == 10 * 7000


def test_on_a_crowded_cpu_the_names_in_front_give_way_to_the_size(tmp_path):
    """400 threads take turns of 10 us in an order that changes, so each waits behind most."""
    turns = [turn * stride % 401 for stride in range(1, 61) for turn in range(1, 401)]
    capture = Capture("0 sw idle R>t1")
    for at, (leaving, coming) in enumerate(zip(turns, turns[1:]), 1):
        capture.add(f"{10 * at} sw t{leaving} R>t{coming} [main;work]")
    arguments = capture.write(tmp_path)
    page = page_of(SMALL, *arguments)
    kept = stack_times(data_of(page, "capture"))
    assert len(page.raw) <= 500_000
    # From its first turn on, a thread waits whenever it does not run.
    end = 10 * (len(turns) - 1)
    assert sum(kept.values()) == 1000 * (sum(end - 10 * n for n in range(400)) - end)
    assert any(line.endswith(";[behind:others]") for line in kept)


def test_of_too_many_threads_the_least_active_share_a_track(tmp_path):
    capture, now = Capture("0 sw idle R>t1"), 0
    for number in range(1, 301):
        now += number
        capture.add(f"{now} sw t{number} S>t{number + 1} [main;wait]")
    arguments = capture.write(tmp_path)
    data = data_of(page_of(SMALL, *arguments), "capture")
    *own, others = [thread for thread in data["threads"] if thread["spans"]]
    assert [thread["name"] for thread in own] == [f"t{300 - rank}" for rank in range(len(own))]
    assert others["name"] == f"{300 - len(own)} other threads"
    assert others["count"] == 300 - len(own)
    assert data["names"][data["labels"][others["runningLabel"]][0]] == others["name"]
    assert sum(running_ns(data, thread) for thread in data["threads"]) == now * 1000
    assert stack_times(data).total() == folded_ns(*arguments).total()


def test_the_names_of_threads_in_front_are_given_up_before_a_stack_is(tmp_path):
    capture = Capture("0 sw idle R>app")
    for turn in range(3000):
        rival = f"rival{turn % 1500}"
        capture.add(f"{10 * turn + 5} sw app R>{rival} [main;work]")
        capture.add(f"{10 * turn + 10} sw {rival} S>app")
    arguments = capture.write(tmp_path)
    lines = stack_times(data_of(page_of(SMALL, *arguments), "capture"))
    assert lines["app;main;work;[runnable:preempted];[behind:others]"] == 3000 * 5000


def test_a_culprit_outside_the_selection_still_has_a_track():
    threads = data_of(page_of("--comm=updater-a", *incident("flock")), "capture")["threads"]
    assert {thread["name"]: thread["isSelected"] for thread in threads if thread["spans"]} == {
        "updater-a": True, "backup": False}


@pytest.mark.parametrize("order", [1, -1])
def test_of_several_captures_the_worst_is_explored(order):
    *symbols, worst = incident("flock")
    page = page_of(*symbols, *[worst, incident("inversion")[-1]][::order])
    report = data_of(page, "report")
    assert data_of(page, "capture")["name"] == str(worst)
    assert report["inputArguments"].endswith("flock.data")
    assert {(topic["capture"] == str(worst), "moment" in topic) for topic in report["topics"]} == {
        (True, True), (False, False)}


def test_a_capture_of_some_tasks_does_not_say_how_long_others_had_a_cpu(tmp_path):
    capture = Capture("0 sw stranger R>app / 10 sw app R>stranger / 50 sw stranger R>app "
                      "/ 60 sw app S>idle", tasks=["app"], recorded="sched_switch switch-events")
    [cpu] = data_of(page_of(*capture.write(tmp_path)), "capture")["cpus"]
    uncertain = 5
    assert [span[:2] for span in cpu["spans"]] == [[10000, RUNNING], [40000, uncertain],
                                                   [10000, RUNNING]]


@pytest.mark.parametrize("size", ["0.4", "401", "0", "big"])
def test_a_size_out_of_range_is_refused(size):
    assert "--html-size" in run("trace-report", "--html-size", size, status=2).err
