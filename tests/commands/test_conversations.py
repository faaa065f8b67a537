"""Exchanges that are more than a request and its reply: sessions, feeds and abandoned calls."""
import collections

import pytest
from support import snapshots
from support.machine import (ACCEPT, BARE_WAIT, BARE_WAKE, CONDITION, CONNECT, PPOLL, SIGNAL,
                             Machine, Server, wake)
from support.reports import finding_ids, names, report, stalls
from support.stories import MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, Story

CLOSE = f"{SYSCALL};sock_close_[k]"
PIPE_WRITE = f"{SYSCALL};pipe_write_[k]"
ONE = "di=0 si=1"


@pytest.mark.parametrize("think_ms, stack, is_queue", [
    (1, PPOLL, True), (35, PPOLL, False), (1, POLL, False)],
    ids=["a session", "long pauses", "an event loop"])
def test_a_worker_that_is_in_a_session_is_not_free(tmp_path, think_ms, stack, is_queue):
    """Three clients take turns at one worker: a greeting, a call of 100 ms, and a goodbye."""
    m, waiting = Machine(), collections.deque()

    def worker():
        yield from m.block(f"main;{ACCEPT}")
        while True:
            client = waiting.popleft()
            for ms in 100, 0:
                yield from wake(m, client, SEND)
                yield from m.block(f"main;{stack}")
                yield from m.sleep(ms + .1)

    def client(name):
        while True:
            waiting.append(name)
            m.wake("smtpd" if len(waiting) == 1 and m.now < 2 else None, CONNECT)
            for _ in range(2):
                yield from m.block(f"main;{RECEIVE}")
                yield from m.run(think_ms)
                yield from wake(m, "smtpd", SEND)

    def late(ms, name):
        yield from m.run(ms)
        yield from client(name)
    m.start("smtpd", worker())
    for number in range(3):
        m.start(f"user-{number}", late(1 + 2 * number, f"user-{number}"))
    found = report(*m.play(3000).write(tmp_path))["diagnoses"]
    queued_ns = sum(each["delay_ns"] for each in found if each["kind"] == "queue")
    assert (queued_ns > 4000 * MS) == is_queue


@pytest.mark.parametrize("chatterers, work_ms", [(1, 1), (2, 12)])
def test_a_server_that_polls_for_all_its_clients_is_free_between_them(tmp_path, chatterers,
                                                                      work_ms):
    """One waits for a message. Meanwhile it mostly idles, or hears others in turn."""
    m = Machine()
    hub = Server(m, idle=PPOLL)

    def chatter(offset):
        yield from m.sleep(offset)
        while True:
            for _ in range(20):
                yield from hub.call((m.run, work_ms))
                yield from m.sleep(19)
            yield from hub.call((wake, m, "user-0", SEND))
    m.start("hub", hub.work())
    for number in range(chatterers):
        m.start(f"user-{number + 1}", chatter(1 + 15 * number))
    m.start("user-0", m.repeat((m.sleep, 15), (m.block, f"main;{RECEIVE}")))
    assert stalls(*m.play(3000).write(tmp_path)) == []


@pytest.mark.parametrize("asks_again", [False, True])
def test_a_client_that_polls_again_without_asking_has_not_given_up(tmp_path, asks_again):
    m = Machine()
    broker = Server(m, wait=PPOLL)

    def call():
        yield from m.sleep(10)
        yield from m.sleep(1000, f"main;ask;{PPOLL}", registers=ONE)
        if asks_again:
            broker.send((m.run, 1))
        yield from m.block(f"main;ask;{PPOLL}", registers=ONE)

    def push():
        yield from m.sleep(1)
        yield from m.repeat((m.sleep, 1200), (wake, m, "billing", SEND))
    m.start("redis-server pid=700", broker.work() if asks_again else push())
    m.start("billing", m.repeat((call,)))
    story = m.play(3700)
    seen = [snapshots.sleeper(700, "redis-server", files=[snapshots.socket(1, 0, listens=True)])]
    found = snapshots.report(tmp_path, seen, story=story, ms=3700)["diagnoses"]
    assert any(each["kind"] == "timeout" for each in found) == asks_again


def test_polls_that_no_answer_ends_are_a_timeout_each(tmp_path):
    m = Machine()
    m.start("app", m.repeat((m.sleep, 500, f"main;getaddrinfo;{PPOLL}"), (m.run, .1)))
    first, = report(*m.play(2100).write(tmp_path))["diagnoses"]
    assert (first["kind"], first["worst"]["delay_ns"]) == ("timeout", 500 * MS)


def test_an_event_loops_ticks_are_no_wait_for_the_message_after_them(tmp_path):
    m = Machine()

    def subscriber():
        yield from wake(m, "hub", CONNECT)
        yield from m.repeat(*[(m.sleep, 100, f"main;{POLL}")] * 5, (m.block, f"main;{POLL}"))

    def hub():
        yield from m.block(f"main;{ACCEPT}")
        yield from m.repeat((m.sleep, 510, f"main;{POLL}"), (wake, m, "node", SEND))
    found = report(*m.start("hub", hub()).start("node", subscriber()).play(3000).write(tmp_path))
    assert sum(each["delay_ns"] for each in found["diagnoses"]) < 600 * MS  # only the first


@pytest.mark.parametrize("source, is_idle", [
    ("sleeps", True), ("is asked", False), ("computes", False), ("accepts", False)])
def test_what_a_server_passes_on_from_a_feed_is_no_answer(tmp_path, source, is_idle):
    m = Machine()

    def client():
        yield from wake(m, "sshd", CONNECT)
        yield from m.repeat((m.block, f"main;{PPOLL}"), (m.run, .5))

    def server():
        yield from m.block(f"main;{ACCEPT}")
        yield from wake(m, "vmstat", PIPE_WRITE)
        yield from m.repeat((m.block, f"main;{POLL}"), (wake, m, "ssh", SEND))

    def feed():
        if source == "is asked":
            yield from m.block(f"main;{SYSCALL};pipe_read_[k]")
        yield from m.run(.1, f"main;{ACCEPT}" if source == "accepts" else "main")
        yield from m.repeat((m.run if source == "computes" else m.sleep, 500),
                            (wake, m, "sshd", PIPE_WRITE))
    m.start("vmstat", feed()).start("sshd", server()).start("ssh", client())
    found = report(*m.play(3000).write(tmp_path))["diagnoses"]
    assert all("ssh" not in names(each["victims"]) for each in found) == is_idle


@pytest.mark.parametrize("late, prompt, answers, is_timeout", [
    (3, 0, False, True), (2, 0, False, False), (3, 8, False, True), (3, 9, False, False),
    (0, 12, False, False), (3, 0, True, False)],
    ids=["gives up", "twice", "some overlap", "a quarter", "only delivers", "answered once"])
def test_an_event_loop_that_hangs_up_on_a_server_that_never_answers(tmp_path, late, prompt,
                                                                    answers, is_timeout):
    """Its other timers tick meanwhile."""
    m = Machine()

    def client():
        if answers:
            yield from wake(m, "licences", CONNECT)
            yield from m.block(f"main;{POLL}")
        for ticks in [6] * late + [1] * prompt:
            yield from m.sleep(50, f"main;{POLL}")
            yield from wake(m, "licences", CONNECT)
            yield from m.run(1)
            for _ in range(ticks):
                yield from m.sleep(50, f"main;{POLL}")
            yield from wake(m, "licences", CLOSE)
        yield from m.repeat((m.sleep, 5), (m.sleep, 50, f"main;{POLL}"))
    m.start("licences", m.repeat((m.block, f"main;{POLL}"), (wake, m, "gateway", SEND)))
    m.start("gateway", client())
    found = report(*m.play(3000).write(tmp_path))["diagnoses"]
    assert [(each["kind"], each["delay_ns"]) for each in found if each["is_stall"]] == [
        ("timeout", 900 * MS)] * is_timeout


def test_an_event_loop_that_hangs_up_when_it_is_told_to(tmp_path):
    m = Machine()
    m.start("sink", m.repeat((m.block, f"main;{POLL}"), (m.run, .1)))
    m.start("relay", m.repeat((wake, m, "sink", CONNECT), (m.sleep, 300, f"main;{POLL}"),
                              (m.block, f"main;{POLL}"), (wake, m, "sink", CLOSE), (m.run, 1)))
    m.start("clock", m.repeat((m.sleep, 400), (wake, m, "relay", PIPE_WRITE)))
    assert stalls(*m.play(3000).write(tmp_path)) == []


def test_a_proxy_that_hangs_up_on_a_silent_backend_has_its_clients_delay_counted_once(tmp_path):
    m = Machine()
    proxy = Server(m)
    m.start("api", m.repeat((m.block, f"main;{POLL}"), (m.run, .1)))
    m.start("nginx", proxy.work((wake, m, "api", CONNECT), (m.sleep, 950, f"main;{POLL}"),
                                (wake, m, "api", CLOSE)))
    m.start("user", m.repeat((m.sleep, 10), (proxy.call,)))
    only, = report(*m.play(4000).write(tmp_path))["diagnoses"]
    assert (only["rule"], names(only["victims"])) == ("server-gave-up", ["user"])


@pytest.mark.parametrize("is_forked, every, other_goes_on, is_doubt", [
    (True, 20, True, False), (False, 20, True, True), (True, 5, True, True),
    (True, 20, False, True)], ids=["spare", "not forked", "often asked", "all are silent"])
def test_a_forked_worker_that_others_get_ahead_of(tmp_path, is_forked, every, other_goes_on,
                                                  is_doubt):
    m = Machine()
    parent = " parent=700" if is_forked else " parent=701"

    def client():
        for number in range(300):
            yield from m.sleep(20, f"main;{POLL}")
            is_second = 60 <= number < 70 or (number > 70 and number % every == 0)
            is_answered = number < 70 or (other_goes_on and not is_second)
            if is_second or is_answered:
                yield from wake(m, "web-2" if is_second else "web-1", CONNECT)
            if is_answered:
                yield from m.block(f"main;{POLL}")
    m.start("web-0 pid=700 tid=700", m.repeat((m.sleep, 1000)))
    m.start("init pid=701 tid=701", m.repeat((m.sleep, 1000)))
    for name in "web-1", "web-2":
        m.start(name + parent, m.repeat((m.block, f"main;{POLL}"), (wake, m, "wrk", SEND)))
    m.start("wrk", client())
    result = report(*m.play(4000).write(tmp_path))
    assert ("unanswered-requests" in finding_ids(result)) == is_doubt


@pytest.mark.parametrize("read, rests, is_queue", [
    (RECEIVE, False, True), (POLL, False, False), (RECEIVE, True, False)],
    ids=["threads", "event loops", "long polls"])
def test_a_thread_for_each_connection_of_an_event_loop(tmp_path, read, rests, is_queue):
    """The client sends four requests at once, and a busy thread lets one go on every 100 ms."""
    m, waiting = Machine(), collections.deque()
    store = Server(m)

    def handler():
        yield from m.block(f"main;{read}")
        waiting.append(m.current)
        yield from m.block(f"main;{CONDITION}")
        yield from wake(m, "node", SEND)

    def client():
        yield from m.sleep(50)
        for number in range(4):
            yield from wake(m, f"handler-{number}", CONNECT)
        for _ in range(4):
            yield from m.block(f"main;{POLL}")
            yield from m.run(.1)

    def indexer():
        yield from m.sleep(100) if rests else store.call()
        yield from wake(m, waiting.popleft(), SIGNAL)
        yield from m.run(1)
    m.start("store", store.work((m.sleep, 100)))
    for number in range(4):
        m.start(f"handler-{number} pid=700", m.repeat((handler,)))
    m.start("indexer pid=700", m.repeat((indexer,))).start("node", m.repeat((client,)))
    assert stalls(*m.play(3000).write(tmp_path)) == [("queue", "indexer")] * is_queue


@pytest.mark.parametrize("is_dispatched, reads_again", [(True, True), (False, False)])
def test_a_pools_worker_whose_answer_woke_nobody_is_idle(tmp_path, is_dispatched, reads_again):
    """It reads a request, answers unseen, and waits for a job, which it answers at once."""
    story = Story("worker pid=700", "boss pid=700", "node")
    story.at(0, "cpu0 sw idle R>worker", "cpu1 sw idle R>boss", "cpu2 sw idle R>node")
    for at in range(0, 3000, 500):
        read = RECEIVE if reads_again or at % 1000 else POLL
        story.sleep("worker", at + 1, at + 20, f"main;{read}", 0, waker="node", by=CONNECT)
        story.sleep("worker", at + 21, at + 499, f"main;{CONDITION}", 0, waker="boss", by=SIGNAL)
        if is_dispatched:
            story.sleep("boss", at + 1, at + 498, f"main;{POLL}", 1, waker="node", by=CONNECT)
        story.sleep("node", at + 21, at + 497, f"main;{SLEEP}", 2)
        story.sleep("node", at + 498.5, at + 500, f"main;{POLL}", 2, waker="worker", by=SEND)
    assert stalls(*story.write(tmp_path)) == []


def test_a_thread_that_works_briefly_and_then_rests_is_not_busy(tmp_path):
    m = Machine()

    def session():
        for _ in range(50):
            yield from m.sleep(.1, f"main;{POLL}")
            yield from m.run(.1)
        yield from m.sleep(400, f"main;{POLL}")
        yield from wake(m, "monitor", SEND)
        yield from m.block(f"main;{RECEIVE}")
    m.start("monitor", m.repeat((m.block, f"main;{RECEIVE}"), (wake, m, "session", SEND)))
    m.start("session", m.repeat((session,)))
    assert report(*m.play(3000).write(tmp_path))["outcome"] == "no-stall"


@pytest.mark.parametrize("listens, last_answer, expected", [
    (True, 3900, "queue"), (False, 3900, "never-read"), (True, 3000, "queue"),
    (True, 2400, "never-read")])
def test_a_connection_that_a_masters_busy_workers_have_yet_to_take(tmp_path, listens, last_answer,
                                                                   expected):
    """One of the worker's answers took 1.2 s."""
    story = Story("master tid=900", "smtpd tid=901 parent=900", "other")
    story.at(0, "cpu0 sw idle R>smtpd", "cpu1 sw idle R>other")
    story.sleep("smtpd", 1, 5, f"main;{POLL}", 0, waker="other", by=CONNECT)
    for start, end in (6, 1206), (last_answer - 50, last_answer):
        story.sleep("other", start, end, f"main;{RECEIVE}", 1, waker="smtpd", by=SEND)
    story.at(4000, "cpu0 smtpd sample [main]")
    result = snapshots.report(tmp_path, [
        snapshots.sleeper(900, "master", "do_epoll_wait",
                          files=[snapshots.socket(1, 2, has_unread=True, was_accepted=True)]),
        snapshots.sleeper(901, "smtpd", state="R", parent=900,
                          files=[snapshots.socket(5, 0, listens=True)] * listens),
        snapshots.sleeper(902, "client", "tcp_recvmsg", call=snapshots.READ,
                          files=[snapshots.socket(2, 1, peer_has_unread=True)])],
        story=story, ms=4000)
    assert [each["rule"] for each in result["diagnoses"] if each["is_stall"]] == [expected]


@pytest.mark.parametrize("name, is_idle", [("grpc_global_tim", True), ("worker", False)])
def test_threads_that_hand_on_the_keeping_of_time(tmp_path, name, is_idle):
    story = Story(f"{name}0 pid=700 comm={name}", f"{name}1 pid=700 comm={name}")
    story.at(0, f"cpu0 sw idle R>{name}0", f"cpu1 sw idle R>{name}1")
    for at in range(1, 3000, 600):
        story.sleep(f"{name}0", at, at + 500, f"main;{BARE_WAIT}", 0, waker=f"{name}1",
                    by=BARE_WAKE)
    assert (report(*story.write(tmp_path))["outcome"] == "no-stall") == is_idle


@pytest.mark.parametrize("earlier, outcome", [("serve", "no-stall"), ("other", "unknown")])
def test_ticks_on_a_futex_up_to_the_end_of_the_capture(tmp_path, earlier, outcome):
    """With no ticks before them, they may be one wait for a lock."""
    story = Story("main pid=700", "other pid=700")
    story.at(0, "cpu0 sw idle R>main", "cpu1 sw idle R>other")
    story.sleep("main", 1, 100, f"main;{earlier};{BARE_WAIT}", registers="di=event si=128")
    story.sleep("main", 101, 102, f"main;{BARE_WAIT}", waker="other", by=BARE_WAKE,
                registers="di=gil si=128")
    for at in range(103, 2000, 100):
        story.sleep("main", at, at + 99.9, f"main;serve;{BARE_WAIT}", registers="di=event si=128")
    story.at(2003, f"cpu0 sw main S>idle di=event si=128 [main;serve;{BARE_WAIT}]")
    assert report(*story.at(2050, "cpu1 other sample").write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("change, is_queue", [
    ("", True), ("calls at once", False), ("answers last", False), ("calls on a timer", False),
    ("breaks off", False), ("answers at once", False)])
def test_requests_that_lead_to_nothing_until_a_result_comes(tmp_path, change, is_queue):
    """The backend takes 100 ms for each, and has workers to spare."""
    story = Story("poller pid=700", "gate pid=700", "api-0 pid=800", "api-1 pid=800", "wrk",
                  "sender process=wrk")
    story.at(0, *(f"cpu{n} sw idle R>{name}" for n, name in enumerate(
        ["gate", "wrk", "poller", "sender", "api-0", "api-1", "log"])))
    story.sleep("api-0", 1, 2, f"main;{ACCEPT}", 4, waker="gate", by=CONNECT)
    for number, at in enumerate(range(100, 3000, 100)):
        call, api = at + (35 if change == "calls on a timer" else 2), f"api-{number % 2}"
        if change != "breaks off" or number % 3:
            story.sleep(api, at - 60, call, f"main;{RECEIVE}", 4 + number % 2, waker="gate",
                        by=SEND)
        story.sleep(api, call + 1, at + 99, f"main;{SLEEP}", 4 + number % 2)
        story.sleep("poller", at + 1, at + 50, f"main;{POLL}", 2, waker="sender", by=CONNECT)
        if change == "calls at once":
            story.sleep("log", at + 40, at + 51, f"main;{ACCEPT}", 6, waker="poller", by=CONNECT)
        story.sleep("gate", call + 1, at + 99.4, f"main;{POLL}", 0, waker=api, by=SEND)
        story.sleep("wrk", at + 1, at + 49, f"main;{POLL}", 1)
        if change == "answers at once":
            story.sleep("wrk", at + 50.1, at + 51, f"main;{POLL}", 1, waker="poller", by=SEND)
        if change != "answers last" or number % 20 == 19:
            story.sleep("wrk", at + 52, at + 100, f"main;{POLL}", 1, waker="gate", by=SEND)
    assert stalls(*story.write(tmp_path)) == [("queue", "gate")] * is_queue
