"""Wakeups on sockets that bring no message, or that say more than their waits do."""
import pytest
from support.machine import (ACCEPT, BARE_WAIT, BARE_WAKE, CONDITION, CONNECT, PACKET, PPOLL,
                             SIGNAL, Lock, Machine, Pipe, Server, wake)
from support.reports import report, stalls
from support.stories import POLL, RECEIVE, SEND, SYSCALL, TIMER

WINDOW_OPENS = f"{PACKET};sk_stream_write_space_[k]"
SELECT = f"{SYSCALL};do_select_[k]"


def test_a_caller_that_is_woken_when_its_request_is_read(tmp_path):
    """The worker goes straight from one answer to the next call, so the loop has a backlog."""
    m = Machine()
    backend = Server(m)

    def call():
        yield from backend.call()
        yield from m.block(f"main;ask;{RECEIVE}")
    m.start("erp", backend.work((wake, m, "uwsgi", RECEIVE), (m.sleep, 100)))
    m.start("uwsgi", m.repeat((call,), (wake, m, "ab", SEND), (m.run, .1)))
    m.start("ab", m.repeat((m.block, f"main;{POLL}"), (m.run, 1)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("queue", "uwsgi")]


@pytest.mark.parametrize("wait", [PPOLL, POLL])
@pytest.mark.parametrize("by, is_full", [(WINDOW_OPENS, True), (PACKET, False)])
def test_an_answer_that_comes_once_a_socket_has_room(tmp_path, wait, by, is_full):
    m = Machine()
    server = Server(m, idle=ACCEPT)
    m.start("web", server.work((m.run, 1), (m.sleep, 100, f"main;log;{wait}", "S", by)))
    m.start("user", m.repeat((m.sleep, 2), (server.call,)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("backpressure", None)] * is_full


@pytest.mark.parametrize("wait, watched, kind", [
    (PPOLL, 1, "backpressure"), (PPOLL, 9, "lock"), (POLL, 1, "lock")],
    ids=["one socket", "many descriptors", "an event loop"])
def test_a_holder_in_poll_that_an_acknowledgement_wakes(tmp_path, wait, watched, kind):
    m = Machine()
    lock = Lock(m)
    write = m.sleep, 100, f"main;log;{wait}", "S", WINDOW_OPENS, "room", f"di=4096 si={watched}"
    m.start("shipper pid=700", m.repeat((lock.hold, write), (m.sleep, 5)))
    m.start("web tid=700", m.repeat((m.sleep, 2), (lock.hold, (m.run, 1))))
    assert stalls(*m.play(2000).write(tmp_path))[0][0] == kind


def test_a_worker_that_waits_for_the_hang_up_before_its_next_call(tmp_path):
    m = Machine()
    backend = Server(m)
    m.start("erp", backend.work((m.sleep, 100)))
    m.start("php-fpm", m.repeat((backend.call,), (wake, m, "wrk", SEND),
                                (m.block, f"main;linger;{RECEIVE}"), (m.run, 5)))
    m.start("wrk", m.repeat((m.block, f"main;{POLL}"), (m.run, 1),
                            (wake, m, "php-fpm", f"{SYSCALL};sock_close_[k]"), (m.run, .1)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("queue", "php-fpm")]


def test_a_relay_whose_own_reader_is_not_seen(tmp_path):
    m = Machine()
    pipe, server = Pipe(m), Server(m)
    m.start("socat", m.repeat((pipe.read,), (m.sleep, 50, f"main;{PPOLL}", "S", WINDOW_OPENS)))
    m.start("web", server.work((m.run, 1), (pipe.write,)))
    m.start("user", m.repeat((m.sleep, 2), (server.call,)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("backpressure", "socat")]


@pytest.mark.parametrize("sent, outcome", [(CONNECT, "no-stall"), (SEND, "unknown")])
def test_a_pool_that_a_listener_in_select_feeds_is_idle(tmp_path, sent, outcome):
    m = Machine()
    workers = Server(m, BARE_WAKE, BARE_WAIT)

    def dispatch():
        yield from m.run(.1)
        workers.send()["client"] = None
    m.start("exec process=srv", workers.work((m.sleep, 2)))
    m.start("srv", m.repeat((m.block, f"main;{SELECT}"), (dispatch,)))
    m.start("user", m.repeat((m.sleep, 40), (wake, m, "srv", sent)))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("worker_hangs, outcome", [(True, "stall"), (False, "unknown")])
def test_a_call_that_is_never_answered_behind_a_runtimes_own_wakeups(tmp_path, worker_hangs,
                                                                     outcome):
    """The listener first wakes a timer thread, as Ruby's does. The third call is the last."""
    m = Machine()

    def listen():
        for call in range(3):
            yield from m.block(f"main;{ACCEPT}")
            yield from wake(m, "clock", SEND)
            yield from wake(m, "worker" if worker_hangs or call < 2 else None, SIGNAL)
        yield from m.block(f"main;{ACCEPT}")

    def work():
        for call in range(3):
            yield from m.block(f"main;{CONDITION}")
            yield from m.run(2)
            m.wake("user" if call < 2 else None, SEND)
        yield from m.block(f"main;{CONDITION}")
    m.start("worker process=srv", work()).start("srv", listen())
    m.start("clock process=srv", m.repeat((m.block, f"main;{POLL}"), (m.run, .1)))
    m.start("user", m.repeat((m.sleep, 20), (wake, m, "srv", CONNECT),
                             (m.block, f"main;{RECEIVE}")))
    result = report(*m.play(3000).write(tmp_path))
    assert result["outcome"] == outcome
    assert [each["kind"] for each in result["diagnoses"]] == ["hang"] * worker_hangs


def test_datagrams_that_a_known_server_sends_are_no_answers(tmp_path):
    """PHP has clients, and servers too. This one never answers."""
    m = Machine()
    php = Server(m, idle=ACCEPT)
    m.start("radius", m.repeat((m.block, f"main;{RECEIVE}"), (m.run, .1)))
    m.start("php-fpm", php.work((wake, m, "radius", SEND),
                                (m.sleep, 400, f"main;{PPOLL}", "S", TIMER, "", "di=4096 si=1")))
    m.start("user", m.repeat((m.sleep, 50), (php.call,)))
    assert stalls(*m.play(3000).write(tmp_path)) == [("timeout", None)]
