"""Waits that an exit ends, in recordings of processes, which lack that wakeup. Times are µs."""
import re

import pytest
from support.synth import Capture
from support.tools import run, weight_under

WAIT = "kernel_wait4_[k];do_wait_[k]"
POLL = "do_select_[k]"
FUTEX = "do_futex_[k];futex_wait_[k]"
NAP = "[main;nap;do_nanosleep_[k]]"


def record(folder, statements):
    tasks = ["parent", *re.findall(r"(?:forks|spawns) (\w+)", statements)]
    return Capture("0 cpu0 sw idle R>parent / " + statements, tasks=tasks,
                   recorded="sched_switch sched_waking switch-events").write(folder)


def child(name, start, end, cpu, verb="forks"):
    return (f"{start} parent {verb} {name} / {start} cpu{cpu} sw idle R>{name} / "
            f"{start} {name} renames {name} / "
            f"{start} sw {name} S>idle {NAP} / {end} cpu{cpu} sw idle R>{name} / "
            f"{end} {name} exits / {end} sw {name} X>idle")


def wait(start, end, kernel=WAIT):
    return f"{start} sw parent S>idle [main;{kernel}] / {end} cpu0 sw idle R>parent"


def in_order(*parts):
    return " / ".join(sorted(" / ".join(parts).split(" / "), key=lambda s: int(s.split()[0])))


def wakers(capture):
    rows = run("thread-states", "--intervals", "--format=tsv", "--tid=101", *capture).tsv()
    return [row["waker"] for row in rows if row["state"] == "unsplit"]


def path(capture):
    return run("critical-path", "--format=folded", "--tid=101", *capture).folded()


@pytest.mark.parametrize("kernel, verb, delay, is_waker", [
    (WAIT, "forks", 900_000, True), (WAIT, "forks", 1_100_000, False), (WAIT, "spawns", 5, False),
    (POLL, "forks", 19_000, True), (POLL, "forks", 21_000, False),
    ("sigsuspend_[k]", "forks", 5, True), ("pipe_read_[k]", "forks", 5, True),
    ("sk_wait_data_[k]", "forks", 5, False), ("do_nanosleep_[k]", "forks", 5, False),
    (FUTEX, "spawns", 5, True), (FUTEX, "spawns", 21_000, False), (FUTEX, "forks", 5, False)])
def test_which_waits_an_exit_ends(tmp_path, kernel, verb, delay, is_waker):
    capture = record(tmp_path, in_order(child("job", 10, 500, 1, verb),
                                        wait(20, 500 + delay, kernel)))
    assert wakers(capture) == ["job" if is_waker else ""]


def test_a_task_that_began_or_ended_outside_a_wait_did_not_end_it(tmp_path):
    capture = record(tmp_path, in_order(
        "1 parent spawns other / 1 cpu2 sw idle R>other", child("early", 5, 10, 1), wait(20, 100),
        wait(110, 205, POLL), child("late", 120, 200, 1).replace("parent forks", "other forks")))
    assert wakers(capture) == ["", ""]


def test_every_command_follows_the_exit(tmp_path):
    capture = record(tmp_path, in_order(child("job", 10, 500, 1), wait(20, 505)))
    assert weight_under(path(capture), "[waiting for]", "job", "nap") == 480
    assert weight_under(run("offcpu-fold", "--wakers", *capture).folded(),
                        "parent", "--", "job") == 485


def test_a_build_waits_for_its_slowest_child_all_along(tmp_path):
    capture = record(tmp_path, in_order(
        child("slow", 10, 1000, 1), child("a", 10, 400, 2), wait(10, 400),
        child("b", 401, 800, 2), wait(401, 800, POLL), wait(801, 1000),
        child("link", 1001, 1200, 1), wait(1001, 1200)))
    assert wakers(capture) == ["a", "b", "slow", "link"]
    assert [weight_under(path(capture), name) for name in ("slow", "a", "b", "link")] == [
        390 + 399 + 199, 0, 0, 199]


@pytest.mark.parametrize("end, weights", [(1040, [990, 39]), (1070, [0, 990 + 69])])
def test_a_helper_that_is_hardly_waited_for_takes_no_blame(tmp_path, end, weights):
    capture = record(tmp_path, in_order(
        child("helper", 10, end, 1), child("work", 10, 1000, 2), wait(10, 1000), wait(1001, end)))
    assert [weight_under(path(capture), name) for name in ("work", "helper")] == weights


def test_a_server_is_waited_for_only_once_it_is_told_to_stop(tmp_path):
    capture = record(tmp_path, in_order(
        child("server", 10, 2000, 1), child("work", 10, 1000, 2), wait(10, 1000),
        "1001 parent wakes server", wait(1002, 2000)))
    assert [weight_under(path(capture), name) for name in ("work", "server")] == [990, 998]
