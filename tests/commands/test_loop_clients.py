"""Clients that are event loops, whose timers go on while their requests wait."""
import itertools

import pytest
from support.machine import (ACCEPT, BARE_WAIT, BARE_WAKE, CONDITION, CONNECT, PACKET, PPOLL,
                             SIGNAL, Lock, Machine, Server)
from support.reports import causes, names, report, stalls
from support.stories import FUTEX, MS, POLL, RECEIVE, SEND, SLEEP, UNLOCK, Story


@pytest.mark.parametrize("turn, first_tick, expected", [
    ("another's request", 40, [("queue", 4 * 360)]), ("a timer", 40, [("queue", 4 * 360)]),
    ("a timer", 10, []), ("none", 40, [])])
def test_ticks_during_a_long_turn(tmp_path, turn, first_tick, expected):
    """A turn takes 400 ms. A timer that fires just before a request may have been a brief one."""
    story = Story("web", "wrk", "signup")
    story.at(0, "cpu0 sw idle R>web", "cpu1 sw idle R>wrk", "cpu2 sw idle R>signup")
    story.sleep("web", 1, 5, f"main;{POLL}", 0, waker="wrk", by=CONNECT)
    for at in range(100, 2100, 500):
        if turn == "another's request":
            story.sleep("web", at - 90, at, f"main;{POLL}", 0, waker="signup", by=CONNECT)
            story.sleep("signup", at + .1, at + 400, f"main;{RECEIVE}", 2, waker="web", by=SEND)
            story.sleep("signup", at + 401, at + 499, f"main;{SLEEP}", 2)
        elif turn == "a timer":
            story.sleep("web", at - 90, at, f"main;{POLL}", 0)
        else:
            story.sleep("web", at - 90, at + 399, f"main;{POLL}", 0)
        ticks = [at - 90, at + first_tick, *range(at + 100, at + 400, 100), at + 390]
        for start, end in zip(ticks, ticks[1:]):
            story.sleep("wrk", start + .1, end, f"main;{POLL}", 1)
        story.sleep("wrk", at + 390.1, at + 401, f"main;{POLL}", 1, waker="web", by=SEND)
    found = [each for each in report(*story.write(tmp_path))["diagnoses"] if each["is_stall"]]
    assert [(each["kind"], names(each["victims"]), each["delay_ns"]) for each in found] == [
        (kind, ["wrk"], pytest.approx(ms * MS, rel=.01)) for kind, ms in expected]


@pytest.mark.parametrize("front, is_queue", [("proxy", True), ("main process=php-fpm", False)])
def test_a_worker_that_goes_straight_on_to_a_backend_with_timers(tmp_path, front, is_queue):
    """What it tells a thread of its own need not be an answer."""
    m, name = Machine(), front.split()[0]
    backend = Server(m)

    def answer(receiver):
        yield from m.run(.1)
        m.wake(receiver, SEND)
        yield from m.run(.1)
    m.start("erp", backend.work((m.sleep, 100, f"main;{POLL}")))
    m.start("php-fpm", m.repeat((backend.call,), (answer, name)))
    m.start(front, m.repeat((m.block, f"main;{POLL}"), (answer, "wrk")))
    m.start("wrk", m.repeat((m.block, f"main;{POLL}"), (m.run, 1)))
    found = report(*m.play(3000).write(tmp_path))["diagnoses"]
    assert [names(each["victims"]) for each in found if each["is_stall"]] == [["wrk"]] * is_queue


def test_a_listener_and_its_worker_are_no_round(tmp_path):
    m = Machine()

    def wake(name, stack):
        yield from m.run(2)
        m.wake(name, stack)
    m.start("web-0", m.repeat((m.block, f"main;{POLL}"), (wake, "web-1", SIGNAL)))
    m.start("web-1 process=web-0", m.repeat((m.block, f"main;{CONDITION}"), (m.run, 100),
                                            (wake, "wrk", SEND)))
    m.start("wrk", m.repeat((wake, "web-0", CONNECT), (m.block, f"main;{POLL}")))
    assert causes(*m.play(2000).write(tmp_path)) == [("dependency", "web-1")]


@pytest.mark.parametrize("signal, asks, expected", [
    (SIGNAL, True, [("timeout", None)]), (SIGNAL, False, []),
    (f"node::NodePlatform::CallOnWorkerThread;{SIGNAL}", True, [])])
def test_a_helper_that_a_timer_gives_a_job_has_not_timed_out(tmp_path, signal, asks, expected):
    m = Machine()

    def wake(name, stack):
        yield from m.run(.1)
        m.wake(name, stack)

    def clock():
        m.wake("upstream", CONNECT)
        for turn in range(4):
            if asks or not turn:
                yield from m.block(f"main;{POLL}")
            yield from m.sleep(1000, f"main;{POLL}")
            yield from wake("helper", signal)

    def helper():
        m.start("upstream", m.repeat((m.block, f"main;{POLL}"), (m.run, 1)))
        yield from m.run(1)
        m.start("clock", clock(), "spawns")
        yield from m.run(1)
        yield from wake("clock", SIGNAL)
        yield from m.sleep(1)
        yield from m.repeat(*[(wake, "clock", SIGNAL)] * asks, (m.block, f"main;{BARE_WAIT}"))
    assert stalls(*m.start("helper", helper()).play(3500).write(tmp_path)) == expected


@pytest.mark.parametrize("request_at, next_call, is_queue", [
    (20, "at once", True), (20, "when asked", False), (-1, "at once", False)])
def test_a_proxy_that_keeps_a_loops_request_until_its_backend_is_free(tmp_path, request_at,
                                                                      next_call, is_queue):
    story = Story("proxy", "api", "wrk")
    story.at(0, "cpu0 sw idle R>proxy", "cpu1 sw idle R>api", "cpu2 sw idle R>wrk")
    story.sleep("proxy", 1, 5, f"main;{POLL}", 0, waker="wrk", by=CONNECT)
    for at in range(100, 2100, 100):
        story.sleep("api", at - 5, at, f"main;{RECEIVE}", 1, waker="proxy", by=CONNECT)
        if request_at > 0:
            story.sleep("proxy", at + 1, at + request_at, f"main;{POLL}", 0, waker="wrk", by=SEND)
        story.sleep("proxy", at + max(request_at, 0) + 1, at + 94, f"main;{POLL}", 0, waker="api",
                    by=SEND)
        if next_call == "when asked":
            story.sleep("proxy", at + 97, at + 99, f"main;{POLL}", 0, waker="wrk", by=SEND)
        story.sleep("wrk", at + max(request_at, 0) + .5, at + 96, f"main;{POLL}", 2, waker="proxy",
                    by=SEND)
    assert stalls(*story.write(tmp_path)) == [("queue", "proxy")] * is_queue


@pytest.mark.parametrize("wait, post, is_lock", [(BARE_WAIT, BARE_WAKE, False),
                                                 (FUTEX, UNLOCK, True)], ids=["unnamed", "a mutex"])
def test_callers_that_take_turns_at_polling_hold_no_lock(tmp_path, wait, post, is_lock):
    """As in gRPC, where one of the threads that await answers polls for them all."""
    m = Machine()
    server, turn = Server(m, wait=POLL), Lock(m, None, wait=wait, post=post)
    m.start("svc", server.work((m.sleep, 50)))
    for n in range(3):
        m.start(f"caller-{n} pid=700", m.repeat((m.sleep, 5 + n), (turn.hold, (server.call,))))
    assert ("lock" in dict(stalls(*m.play(3000).write(tmp_path)))) == is_lock


def test_a_loop_that_leaves_its_polling_to_a_helper_is_idle_meanwhile(tmp_path):
    """As Tcl's. Each user's request goes on to a backend at once, and takes 80 ms there."""
    m, events = Machine(), []

    def wake(name, stack):
        yield from m.run(.05)
        m.wake(name, stack)

    def loop():
        m.start("notifier", m.repeat((m.block, f"main;{CONDITION}"), (m.block, f"main;{PPOLL}"),
                                     (wake, "kiosk", SIGNAL)), "spawns")
        while True:
            yield from wake("notifier", SIGNAL)
            yield from m.block(f"main;{CONDITION}")
            yield from wake(*events.pop())

    def tell(receiver, stack, onward=None):
        events.append((receiver, onward or stack))
        m.wake("notifier", stack)
        yield from m.block(f"main;{RECEIVE}")

    def use(n):
        yield from m.sleep(1 + 31 * n)
        yield from tell(f"rates-{n}", CONNECT)
        yield from m.repeat((m.sleep, 19), (tell, f"rates-{n}", SEND, CONNECT))

    def serve(n):
        yield from m.block(f"main;{RECEIVE}")
        yield from m.repeat((m.sleep, 80), (tell, f"user-{n}", SEND))
    m.start("kiosk", loop())
    for n in range(3):
        m.start(f"rates-{n}", serve(n)).start(f"user-{n}", use(n))
    assert stalls(*m.play(2000).write(tmp_path)) == []


def test_a_backlog_behind_calls_whose_waits_are_divided(tmp_path):
    """The backend starts a thread for each call."""
    m, numbers = Machine(), itertools.count()
    backend = Server(m)

    def handle():
        yield from m.sleep(100)
        m.wake("php-fpm", SEND)

    def accept():
        backend.idlers.append("erp")
        yield from m.block(f"main;{ACCEPT}")
        yield from m.run(.5)
        m.start(f"erp-{next(numbers)}", handle(), "spawns")

    def answer():
        yield from m.run(.1)
        m.wake("wrk", SEND)
        yield from m.run(.1)
    m.start("erp", m.repeat((accept,))).start("php-fpm", m.repeat((backend.call,), (answer,)))
    m.start("wrk", m.repeat((m.block, f"main;{POLL}"), (m.run, 1)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("queue", "php-fpm")]


def loop_over_pool(connections, workers, think_ms, work=("sleep", 100), proxy_keeps=False):
    """One loop sends requests through a proxy. No worker wakes a backend that would show them."""
    m, inbox, answers = Machine(), [], []
    pool, kept = Server(m, idle=POLL if proxy_keeps else ACCEPT, request=CONNECT), []

    def tell(name, box, item):
        yield from m.run(.1)
        box.append(item)
        m.wake(name, SEND)

    def client():
        due = [7 * n + 1 for n in range(connections)]
        while True:
            while answers:
                due.append(m.now + answers.pop())
            if due and min(due) <= m.now:
                due.remove(min(due))
                yield from tell("nginx", inbox, "request")
            elif due:
                yield from m.sleep(min(due) - m.now, f"main;{POLL}")
            else:
                yield from m.block(f"main;{POLL}")

    def proxy():
        while True:
            while inbox:
                yield from m.run(.1)
                if inbox.pop(0) == "answer":
                    yield from tell("wrk", answers, think_ms)
                else:
                    kept.append(1)
                if kept and (pool.idlers or not proxy_keeps):
                    kept.pop()
                    pool.send()["client"] = None
            yield from m.block(f"main;{POLL}")
    for n in range(workers):
        m.start(f"app-{n}", pool.work((m.run, .3), (getattr(m, work[0]), *work[1:]),
                                      (tell, "nginx", inbox, "answer")))
    return m.start("nginx", proxy()).start("wrk", client()).play(3000)


@pytest.mark.parametrize("connections, think_ms, is_queue", [
    (6, 10, True), (6, 0, True), (2, 10, False), (2, 0, False)])
def test_a_request_that_comes_when_every_worker_is_in_a_call(tmp_path, connections, think_ms,
                                                             is_queue):
    """With a worker for each connection, they are as busy, and nothing queues."""
    found = stalls(*loop_over_pool(connections, 2, think_ms).write(tmp_path))
    assert [(kind, name[:3]) for kind, name in found] == [("queue", "app")] * is_queue


def test_a_backlog_lasts_between_the_requests_that_show_it(tmp_path):
    """Five workers answer every 20 ms, and nine more requests are always waiting."""
    first = report(*loop_over_pool(14, 5, 10).write(tmp_path))["diagnoses"][0]
    assert (first["kind"], names(first["victims"])) == ("queue", ["wrk"])


def test_sessions_that_a_proxy_gives_one_request_at_a_time(tmp_path):
    story = loop_over_pool(6, 2, 10, ("sleep", 100, f"main;{POLL}"), proxy_keeps=True)
    assert stalls(*story.write(tmp_path)) == [("queue", "nginx")]


def test_a_queue_that_only_the_proxy_can_see(tmp_path):
    """The server keeps the proxy's request until its backend is free, as a pool of goroutines."""
    threads = "nginx", "api", "store", "wrk"
    story = Story(*threads)
    story.at(0, *(f"cpu{n} sw idle R>{name}" for n, name in enumerate(threads)))
    story.sleep("nginx", 1, 5, f"main;{POLL}", 0, waker="wrk", by=CONNECT)
    for at in range(100, 2100, 100):
        story.sleep("store", at - 5, at, f"main;{RECEIVE}", 2, waker="api", by=CONNECT)
        story.sleep("nginx", at + 1, at + 19, f"main;{POLL}", 0, waker="wrk", by=SEND)
        story.sleep("api", at + 1, at + 20, f"main;{POLL}", 1, waker="nginx", by=CONNECT)
        story.sleep("api", at + 21, at + 94, f"main;{POLL}", 1, waker="store", by=SEND)
        story.sleep("nginx", at + 21, at + 96, f"main;{POLL}", 0, waker="api", by=SEND)
        story.sleep("wrk", at + 20, at + 97, f"main;{POLL}", 3, waker="nginx", by=SEND)
    assert stalls(*story.write(tmp_path)) == [("queue", "api")]


def test_the_timers_of_a_loop_whose_helper_polls_are_no_queue(tmp_path):
    """As Tcl's. Two users ask 50 ms apart, and each has its answer after 400 ms."""
    story = Story("tcl tid=700", "notifier pid=700", "user-1", "user-2")
    story.at(0, "cpu0 sw idle R>tcl", "cpu1 sw idle R>notifier", "cpu2 sw idle R>user-1",
             "cpu3 sw idle R>user-2")
    for at in range(100, 2600, 500):
        for cpu, user, asked in (2, "user-1", at), (3, "user-2", at + 50):
            story.sleep("notifier", asked - 40, asked, f"main;{PPOLL}", 1, waker=user, by=CONNECT)
            story.sleep("tcl", asked - 40, asked + 1, f"main;{CONDITION}", 0, waker="notifier",
                        by=SIGNAL)
            story.sleep(user, asked + .5, asked + 401, f"main;{RECEIVE}", cpu, waker="tcl", by=SEND)
        story.sleep("tcl", at + 52, at + 400, f"main;{CONDITION}", 0)
        story.sleep("tcl", at + 402, at + 450, f"main;{CONDITION}", 0)
    assert stalls(*story.write(tmp_path)) == []


@pytest.mark.parametrize("begun_by, is_queue", [("admin", True), ("wrk", False)])
def test_a_regular_client_behind_anothers_long_turn(tmp_path, begun_by, is_queue):
    """Its own request may be the only one, and its answers come after its last timer."""
    story = Story("web", "wrk", "admin")
    story.at(0, "cpu0 sw idle R>web", "cpu1 sw idle R>wrk", "cpu2 sw idle R>admin")
    for at in range(50, 3000, 50):
        story.sleep("wrk", at - 47, at - .1, f"main;{POLL}", 1)
        if 1000 < at <= 1800:
            continue
        sender = begun_by if at == 1000 else "wrk"
        story.sleep("web", at - 47, at, f"main;{POLL}", 0, waker=sender, by=CONNECT)
        if at != 1000:
            story.sleep("wrk", at + .1, at + 2, f"main;{POLL}", 1, waker="web", by=SEND)
    story.sleep("web", 1001, 1800, f"main;{RECEIVE}", 0, by=PACKET)
    assert stalls(*story.write(tmp_path)) == [("queue", "web")] * is_queue
