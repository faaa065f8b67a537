"""Waits that may be a stall for which there is no rule, and so forbid an all-clear."""
import itertools

import pytest
from support.machine import ACCEPT, CONDITION, CONNECT, Machine, Server
from support.reports import finding_ids, report
from support.stories import POLL, RECEIVE, SEND, SLEEP, Story


def verdict(story, tmp_path, finding):
    result = report(*story.write(tmp_path))
    return result["outcome"], finding in finding_ids(result)


@pytest.mark.parametrize("usual_ms, slow_ms, is_doubt", [(40, 300, True), (80, 300, False),
                                                         (5, 240, False)])
def test_one_answer_that_takes_far_longer_than_the_rest(tmp_path, usual_ms, slow_ms, is_doubt):
    m, times = Machine(), itertools.cycle([usual_ms] * 4 + [slow_ms])
    server = Server(m)

    def serve():
        yield from m.run(next(times))
    m.start("api", server.work((serve,))).start("user", m.repeat((m.sleep, 10), (server.call,)))
    assert verdict(m.play(2000), tmp_path, "slow-answers") == (
        "unknown" if is_doubt else "no-stall", is_doubt)


@pytest.mark.parametrize("slow_calls, outcome", [(0, "stall"), (2, "stall"), (4, "unknown")])
def test_one_wait_in_a_queue_among_many_slow_answers(tmp_path, slow_calls, outcome):
    """Each answer takes 400 ms, and once the user comes just after another client."""
    m = Machine()
    server = Server(m)

    def user():
        yield from m.sleep(11)
        yield from server.call((m.sleep, 1))
        for _ in range(slow_calls):
            yield from m.sleep(10)
            yield from server.call((m.sleep, 400))
        yield from m.sleep(9000)

    def other():
        yield from m.sleep(10)
        yield from server.call((m.sleep, 400))
        yield from m.sleep(9000)
    m.start("api", server.work()).start("user", user()).start("batch", other())
    assert verdict(m.play(2500), tmp_path, "slow-answers") == (outcome, outcome == "unknown")


@pytest.mark.parametrize("sender, doing, wait_ms, is_doubt", [
    ("worker", "works", 400, True), ("worker", "sleeps", 400, False),
    ("worker", "works", 200, False), ("caller-2", "works", 400, False)])
def test_a_long_wait_at_a_broker_for_a_busy_sender(tmp_path, sender, doing, wait_ms, is_doubt):
    story = Story("broker", "caller-1", sender)
    story.at(0, "cpu0 sw idle R>broker", "cpu1 sw idle R>caller-1", f"cpu2 sw idle R>{sender}")
    for at in range(10, 2000, wait_ms + 20):
        end = at + wait_ms
        story.sleep("broker", at - 5, at, f"main;{POLL}", 0, waker="caller-1", by=CONNECT)
        story.sleep("broker", at + 1, end, f"main;{POLL}", 0, waker=sender, by=CONNECT)
        story.sleep("caller-1", at + .5, end + 1, f"main;{RECEIVE}", 1, waker="broker", by=SEND)
        if doing == "sleeps":
            story.sleep(sender, at, end - 1, f"main;{SLEEP}", 2)
    assert verdict(story, tmp_path, "brokered-waits") == (
        "unknown" if is_doubt else "no-stall", is_doubt)


def test_small_chores_do_not_show_that_a_machine_is_alive(tmp_path):
    """Together they run for 9% of the time, but none for 5%."""
    chores = "cron", "logger", "monitor"
    story = Story(*chores, *(f"server-{n}" for n in range(4)))
    for cpu, name in enumerate(chores):
        story.at(0, f"cpu{cpu} sw idle R>{name}").sleep(name, 30, 1000, f"main;{ACCEPT}", cpu)
    assert verdict(story, tmp_path, "silent-threads") == ("unknown", True)


@pytest.mark.parametrize("server, is_doubt", [("redis-server", False), ("memcached", True)])
def test_a_long_wait_at_a_server_that_is_known_for_long_polls(tmp_path, server, is_doubt):
    m, times = Machine(), itertools.cycle([5] * 4 + [400])
    broker = Server(m)

    def serve():
        yield from m.sleep(next(times), f"main;{POLL}")
    m.start(server, broker.work((serve,))).start("user", m.repeat((m.sleep, 10), (broker.call,)))
    assert verdict(m.play(2000), tmp_path, "slow-answers") == (
        "unknown" if is_doubt else "no-stall", is_doubt)


@pytest.mark.parametrize("sleep", [CONDITION, SLEEP])
@pytest.mark.parametrize("connections, answers, is_doubt", [(4, False, True), (2, False, False),
                                                            (4, True, False)])
def test_threads_that_pile_up_behind_a_client_with_no_waits(tmp_path, connections, answers,
                                                            is_doubt, sleep):
    m = Machine()

    def handle():
        yield from m.run(1)
        if answers:
            m.wake("gateway", SEND)
        yield from m.run(1)
        yield from m.block(f"main;{sleep}")

    def accept():
        for number in itertools.count():
            yield from m.block(f"main;{ACCEPT}")
            yield from m.run(1)
            m.start(f"conn-{number}", handle(), "spawns")

    def connect():
        for _ in range(connections):
            yield from m.run(50)
            m.wake("shop", CONNECT)
            if answers:
                yield from m.block(f"main;{POLL}")
        yield from m.run(9000)
    story = m.start("shop", accept()).start("gateway", connect()).play(2000)
    assert verdict(story, tmp_path, "piled-up-threads") == (
        "unknown" if is_doubt else "no-stall", is_doubt)


@pytest.mark.parametrize("waits", [True, False], ids=["blocking clients", "an event loop"])
def test_a_server_that_takes_requests_and_answers_none(tmp_path, waits):
    users = [f"user-{n}" for n in range(12 if waits else 1)]
    story = Story("api", *users, *(f"silent-{n}" for n in range(0 if waits else 9)))
    story.at(0, *(f"cpu{cpu} sw idle R>{name}" for cpu, name in enumerate(["api", *users])))
    for turn, at in enumerate(range(100, 1300, 100)):
        cpu = turn % len(users) + 1
        story.sleep("api", at - 99.9, at, f"main;{POLL}", 0, waker=users[cpu - 1], by=CONNECT)
        story.sleep(users[cpu - 1], .1 if waits else at - 99.9, at - .1, f"main;{SLEEP}", cpu)
        if waits:
            story.at(at + .1, f"cpu{cpu} sw {users[cpu - 1]} S>idle [main;{RECEIVE}]")
    story.sleep("api", 1200.1, 3000, f"main;{POLL}", 0)
    if not waits:
        story.sleep("user-0", 1200.1, 3000, f"main;{SLEEP}", 1)
    finding = "unanswered-requests" if waits else "silent-threads"
    assert verdict(story, tmp_path, finding) == ("unknown", True)
