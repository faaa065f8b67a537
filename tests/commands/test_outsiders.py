"""Servers whose clients are on other machines, so that only packets show them."""
import itertools
import json
from pathlib import Path

import pytest
from support.machine import ACCEPT, CONDITION, PACKET, PPOLL, SIGNAL, Machine
from support.reports import name_of, names, report, stalls
from support.stories import MS, POLL, RECEIVE, SEND, SYSCALL, Story
from support.synth import START_NS
from support.tools import run

SOCKET = 2


def packet(m, ms, wait=POLL):
    yield from m.sleep(ms, f"main;{wait}", by=PACKET)


def loop(name="redis-server", gap_ms=10, turn_ms=400, every=50, wait=packet):
    m = Machine()

    def serve():
        for number in itertools.count(1):
            yield from wait(m, gap_ms)
            yield from m.run(1) if number % every else m.run(turn_ms, "main;keys", 10)
    return m.start(name, serve())


def test_a_long_turn_of_a_loop_that_hears_packets(tmp_path):
    capture = loop().play(2000).write(tmp_path)
    only, = report(*capture)["diagnoses"]
    assert (only["kind"], name_of(only["culprit"])) == ("queue", "redis-server")
    assert (only["delay_ns"], only["gain"]) == (2 * 400 * MS, None)
    assert "were not recorded" in only["summary"] and "keys" in only["summary"]
    assert "cannot be replayed" in run("what-if", "--remove=1", *capture, status=1).err
    half = report("--time=+0.6,+1.2", *capture)["diagnoses"][0]
    assert half["delay_ns"] == (549 + 400 - 600) * MS


@pytest.mark.parametrize("machine", [
    loop("crawler"), loop(turn_ms=90, every=10), loop(gap_ms=150, every=10), loop(every=4),
    loop(wait=lambda m, ms: m.sleep(ms, f"main;{POLL}"))],
    ids=["it has no clients", "a brief turn", "requests are rare", "long turns are usual",
         "only timers"])
def test_what_is_no_long_turn(tmp_path, machine):
    assert stalls(*machine.play(6000).write(tmp_path)) == []


def test_a_long_turn_while_another_thread_listens(tmp_path):
    m = loop()
    m.start("poller process=redis-server", m.repeat((packet, m, 10), (m.run, .01)))
    assert stalls(*m.play(2000).write(tmp_path)) == []


def proxied(workers, call, rest_ms=0):
    """A packet comes to the proxy every 20 ms. Its workers answer it after each call."""
    m = Machine()

    def answer():
        yield from m.run(.1)
        m.wake("nginx", SEND)
        yield from m.run(.1)
        if rest_ms:
            yield from m.sleep(rest_ms, f"main;{ACCEPT}", by=PACKET)

    def start(n):
        yield from m.sleep(1 + 50 * n)
        yield from m.repeat((call, m), (answer,))
    for n in range(workers):
        m.start(f"php-fpm{n}", start(n))
    return m.start("nginx", m.repeat((m.block, f"main;{POLL}"), (m.run, .1), (packet, m, 2),
                                     (m.run, .1)))


@pytest.mark.parametrize("rest_ms, is_queue", [(0, True), (5, False)])
def test_workers_behind_a_proxy_that_are_never_free(tmp_path, rest_ms, is_queue):
    machine = proxied(2, lambda m: packet(m, 100, PPOLL), rest_ms)
    found = [each for each in report(*machine.play(3000).write(tmp_path))["diagnoses"]
             if each["is_stall"]]
    assert [(each["kind"], names(each["victims"])) for each in found] == [
        ("queue", ["nginx"])] * is_queue


def with_snapshot(arguments, pids, **listener):
    end = START_NS + 3000 * MS
    Path(f"{arguments[-1]}.snapshot").write_text(json.dumps({
        "format": "offcpu-tools snapshot", "version": 1, "launched": START_NS, "start": START_NS,
        "end": end, "processes": [
            {"pid": pid, "seen_from": end, "seen_until": end, "files": [
                {"descriptor": 3, "kind": SOCKET, "inode": 9, "listens": True, **listener}]}
            for pid in pids]}))
    return arguments


@pytest.mark.parametrize("is_unread, keys, rest, is_queue", [
    (True, "tid=70{}", 0, True), (False, "tid=70{}", 0, False), (True, "pid=700", 0, False),
    (True, "tid=70{}", 800, False)],
    ids=["calls wait", "none waits", "jobs beside a server", "one is free now and then"])
def test_workers_that_take_their_calls_themselves(tmp_path, is_unread, keys, rest, is_queue):
    m = Machine()

    def work(n):
        while True:
            for _ in range(rest // 100 if rest and n else 100):
                yield from packet(m, 99, RECEIVE)
                yield from m.run(1)
            yield from packet(m, 1, ACCEPT)
    for n in range(2):
        m.start(f"app-{n} {keys.format(n)}", work(n))
    capture = with_snapshot(m.play(3000).write(tmp_path), [700, 701], has_unread=is_unread)
    assert [kind for kind, _ in stalls(*capture)] == ["queue"] * is_queue


def test_a_worker_that_hands_its_connections_back_to_a_listener(tmp_path):
    m = Machine()

    def finish():
        yield from m.run(1)
        m.wake("listener", f"{SYSCALL};eventfd_write_[k]")
    m.start("listener tid=700", m.repeat((m.block, f"main;{POLL}"), (m.run, .1)))
    m.start("exec pid=700", m.repeat((packet, m, 99, RECEIVE), (finish,)))
    capture = with_snapshot(m.play(3000).write(tmp_path), [700], has_unread=True)
    assert stalls(*capture) == [("queue", "exec")]


@pytest.mark.parametrize("program, is_lock", [("mariadbd", True), ("app", False)])
def test_a_session_that_sleeps_after_its_packet(tmp_path, program, is_lock):
    """Any other program may have had a backend's answer, and be waiting for its next job."""
    m = Machine()

    def commit():
        yield from m.run(1)
        m.wake("session", SIGNAL)
    m.start(f"{program} tid=700", m.sleep(9000))
    m.start("session pid=700", m.repeat((packet, m, 20, PPOLL), (m.run, 1),
                                        (m.block, f"main;{CONDITION}"), (m.run, 1)))
    m.start("batch pid=700", m.repeat((m.sleep, 400), (commit,)))
    assert stalls(*m.play(3000).write(tmp_path)) == [("lock", "batch")] * is_lock


def test_a_pool_of_connections_whose_requests_come_as_packets(tmp_path):
    story = Story("pgbouncer", "postgres")
    story.at(0, "cpu0 sw idle R>pgbouncer", "cpu1 sw idle R>postgres")
    for at in range(0, 2000, 100):
        story.sleep("postgres", at + .1, at + 1, f"main;read;{POLL}", 1, waker="pgbouncer", by=SEND)
        story.sleep("postgres", at + 2, at + 99, f"main;{POLL}", 1)
        story.sleep("pgbouncer", at + 2, at + 20, f"main;{POLL}", 0, by=PACKET)
        story.sleep("pgbouncer", at + 21, at + 99.5, f"main;{POLL}", 0, waker="postgres", by=SEND)
    assert stalls(*story.write(tmp_path)) == [("queue", "pgbouncer")]


@pytest.mark.parametrize("pause_ms, is_queue", [(5, True), (20, False)])
def test_a_moment_on_a_futex_frees_no_worker(tmp_path, pause_ms, is_queue):
    m = Machine()

    def finish():
        yield from m.run(1)
        m.wake("listener", f"{SYSCALL};eventfd_write_[k]")
        yield from m.block(f"main;{CONDITION}")

    def resume():
        yield from m.run(pause_ms)
        m.wake("exec", SIGNAL)
    m.start("listener tid=700", m.repeat((m.block, f"main;{POLL}"), (resume,)))
    m.start("exec pid=700", m.repeat((m.run, .1), (packet, m, 99, RECEIVE), (finish,)))
    capture = with_snapshot(m.play(3000).write(tmp_path), [700], has_unread=True)
    assert stalls(*capture) == [("queue", "exec")] * is_queue
