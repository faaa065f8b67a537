"""Waits within one process that have no names: for a busy thread, or for one of a few calls."""
import collections

import pytest
from support.machine import CONDITION, CONNECT, PPOLL, SIGNAL, Lock, Machine, Server, wake
from support.reports import causes, report, stalls
from support.stories import POLL, RECEIVE, SEND, SYSCALL


class Outbox:
    """A full queue. Its reader lets some writers go after each piece."""

    def __init__(self, m, at_once=1, rests=False, has_chores=False):
        self.m, self.writers, store = m, collections.deque(), Server(m)
        m.start("store", store.work((m.sleep, 80)))
        work = (m.sleep, 80, f"main;{POLL}") if rests else (store.call,)
        chores = [(wake, m, "Finalizer", SIGNAL)] * has_chores
        m.start("Finalizer pid=700", m.repeat((m.block, f"main;{CONDITION}"), (m.run, .1)))
        m.start("uploader pid=700", m.repeat(work, *chores, (self.release, at_once)))

    def release(self, count):
        for _ in range(min(count, len(self.writers))):
            yield from wake(self.m, self.writers.popleft(), SIGNAL)

    def put(self):
        self.writers.append(self.m.current)
        yield from self.m.block(f"main;{CONDITION}")


@pytest.mark.parametrize("between, options, is_stall", [
    ("sleeps", {}, True), ("works", {}, False), ("works, and sleeps", {}, False),
    ("sleeps", {"writers": 1}, False), ("sleeps", {"has_chores": True}, True),
    ("sleeps", {"at_once": 5}, False), ("sleeps", {"rests": True}, False)])
def test_writers_that_keep_to_a_schedule(tmp_path, between, options, is_stall):
    m = Machine()
    writers = options.pop("writers", 5)
    outbox = Outbox(m, **options)
    steps = [(m.run, 10)] * ("works" in between) + [(m.sleep, 20)] * ("sleeps" in between)
    for number in range(writers):
        m.start(f"extract-{number} pid=700", m.repeat((outbox.put,), *steps))
    assert stalls(*m.play(3000).write(tmp_path)) == [("backpressure", "uploader")] * is_stall


@pytest.mark.parametrize("at_once, looks_again, kind", [
    (1, False, "queue"), (5, False, "lock"), (1, True, "lock")])
def test_requests_that_a_busy_thread_lets_go(tmp_path, at_once, looks_again, kind):
    """A holder that takes its lock again at once wakes one waiter, who finds it taken."""
    m = Machine()
    outbox = Outbox(m, at_once)
    for number in range(5):
        web = Server(m)
        m.start(f"web-{number} pid=700", web.work(*[(outbox.put,)] * (1 + 3 * looks_again)))
        m.start(f"user-{number}", m.repeat((m.sleep, 20), (web.call,)))
    assert stalls(*m.play(6000).write(tmp_path))[0] == (kind, "uploader")


@pytest.mark.parametrize("change, is_queue", [
    ("", True), ("they also idle for long", True), ("the giver calls again", False),
    ("the taker does other work", False)])
def test_a_call_that_ends_in_one_thread_and_begins_in_another(tmp_path, change, is_queue):
    """Two run at a time, and each that wakes takes an interpreter's lock from its waker."""
    m, waiters, givers = Machine(), collections.deque(), {}
    servers = [Server(m) for _ in range(6)]

    def worker(number):
        name = f"app-{number}"
        if number >= 2:
            waiters.append(name)
            yield from m.block(f"main;{CONDITION}")
        while True:
            if name in givers:
                yield from m.run(2)
                m.wake(givers.pop(name), SIGNAL)
            if number >= 2 and change == "the taker does other work":
                yield from m.disk(10)
            yield from servers[number].call()
            givers[waiters[0]] = name
            yield from wake(m, waiters.popleft(), SIGNAL)
            yield from m.block(f"main;{CONDITION}")
            yield from servers[number].call() if change == "the giver calls again" else m.sleep(50)
            waiters.append(name)
            yield from m.block(f"main;{CONDITION}")
    for number, server in enumerate(servers):
        m.start(f"db-{number}", server.work((m.sleep, 120)))
        m.start(f"app-{number} pid=700", worker(number))
    if change == "they also idle for long":
        spare = [f"app-{number}" for number in range(10, 20)]
        for name in spare:
            m.start(f"{name} pid=700", m.repeat((m.block, f"main;{CONDITION}"), (m.run, .1)))
        m.start("app-20 pid=700", m.repeat(*(step for name in spare for step in [
            (m.sleep, 100), (wake, m, name, SIGNAL)])))
    found = [kind for kind, _ in stalls(*m.play(4000).write(tmp_path))]
    assert ("queue" in found) == is_queue


def test_sleeps_that_lengthen_at_a_barrier_are_no_backoff(tmp_path):
    """A runtime may look again at growing intervals, until the last one comes."""
    m, wait = Machine(), f"main;pthread_barrier_wait;{SYSCALL};futex_wait_[k]"
    naps = [(m.sleep, 10 * 2 ** n, wait) for n in range(6)]
    for number in range(2):
        m.start(f"part-{number} pid=700", m.repeat((m.run, 10), *naps, (m.block, wait)))
    m.start("part-2 pid=700", m.repeat((m.run, 700), *[(wake, m, f"part-{n}", SIGNAL)
                                                       for n in range(2)]))
    assert stalls(*m.play(2805).write(tmp_path)) == [("straggler", "part-2")]


@pytest.mark.parametrize("descriptors, is_idle", [(2, True), (1, False)])
def test_a_pool_that_a_listener_in_poll_wakes_one_after_another(tmp_path, descriptors, is_idle):
    """One descriptor is a session's own connection, on which it may have sat with a lock."""
    m, order = Machine(), collections.deque(f"pool-{n}" for n in range(4))

    def listener():
        while True:
            yield from m.block(f"main;{PPOLL}", registers=f"di=0 si={descriptors}")
            order.rotate()
            yield from wake(m, order[0], SIGNAL)
            yield from m.sleep(1)

    def worker(name):
        while True:
            yield from m.block(CONDITION, registers="di=jobs si=393")
            if name != order[-1]:
                yield from wake(m, order[order.index(name) + 1], SIGNAL)
            yield from m.run(2)
    for name in order:
        m.start(f"{name} pid=700", worker(name))
    m.start("listener pid=700", listener())
    m.start("wrk", m.repeat((m.sleep, 100, f"main;{POLL}"), (wake, m, "listener", SEND)))
    assert (report(*m.play(3000).write(tmp_path))["outcome"] == "no-stall") == is_idle


@pytest.mark.parametrize("between, is_queue", [("sleep", True), ("run", False), ("serve", True)])
def test_a_backlog_at_a_broker(tmp_path, between, is_queue):
    """Idle consumers of a slow producer wait in the same way, but work with what they get."""
    m, waiters = Machine(), collections.deque()

    def broker():
        while True:
            yield from m.block(f"main;{POLL}")
            yield from m.run(.1)
            if deliveries:
                m.wake(waiters.popleft(), SEND)
                m.wake(deliveries.pop(), SEND)

    def worker():
        yield from m.run(100)
        deliveries.append("worker")
        yield from wake(m, "broker", CONNECT)
        yield from m.block(f"main;{RECEIVE}")

    def ask():
        yield from m.run(1)
        waiters.append(m.current)
        yield from wake(m, "broker", CONNECT)
        yield from m.block(f"main;{RECEIVE}")
    deliveries = []
    m.start("broker", broker()).start("worker", m.repeat((worker,)))
    for number in range(6):
        if between == "serve":
            web = Server(m)
            m.start(f"clerk-{number}", web.work((ask,)))
            m.start(f"user-{number}", m.repeat((m.sleep, 50), (web.call,)))
        else:
            m.start(f"clerk-{number}", m.repeat((getattr(m, between), 50 + number), (ask,)))
    result = report(*m.play(4000).write(tmp_path))
    assert result["outcome"] == ("stall" if is_queue else "unknown")
    assert stalls(*m.story.write(tmp_path)) == [("queue", "worker")] * is_queue


def test_idle_workers_that_a_newcomer_wakes_together_are_at_no_barrier(tmp_path):
    """It had slept since before the capture, so they did not wait for its work."""
    m = Machine()

    def newcomer():
        for number in range(3):
            yield from wake(m, f"pool-{number}", SIGNAL)
        yield from m.run(50)

    def dispatcher():
        yield from m.sleep(2000)
        m.start("pool-3 pid=700", newcomer(), "spawns")
        yield from m.sleep(2000)
    for number in range(3):
        m.start(f"pool-{number} pid=700", m.repeat((m.block, f"main;{CONDITION}"), (m.run, 50)))
    assert stalls(*m.start("main pid=700", dispatcher()).play(2040).write(tmp_path)) == []


def test_a_lock_that_is_held_across_a_call_is_no_pool_of_idle_workers(tmp_path):
    """Before each hand-off a listener was woken, but it was the holder's own backend."""
    m = Machine()
    queue, database = collections.deque(), Server(m)
    m.start("db", database.work((m.run, 50)))

    def take():
        queue.append(m.current)
        if len(queue) > 1:
            yield from m.block(CONDITION, registers="di=connection si=393")
        yield from database.call()
        queue.popleft()
        yield from wake(m, queue[0], SIGNAL)
    for number in range(5):
        m.start(f"job-{number} pid=700", m.repeat((m.sleep, 10 + number), (take,)))
    assert [kind for kind, _ in stalls(*m.play(3000).write(tmp_path))] == ["lock"]


def test_permits_of_which_most_are_held_briefly(tmp_path):
    m = Machine()
    pool = Lock(m, "pool", 3, wait=CONDITION, post=SIGNAL)
    for number in range(36):
        hold = (m.sleep, 2) if number % 5 else (m.sleep, 200 + 17 * number)
        m.start(f"web-{number} pid=700", m.repeat((m.sleep, 1 + number), (pool.hold, hold)))
    assert stalls(*m.play(9000).write(tmp_path))[0][0] == "queue"


def test_a_lock_whose_queue_empties_has_one_holder(tmp_path):
    """The first of each convoy had the lock last in the one before the last."""
    m = Machine()
    lock = Lock(m, "table", wait=CONDITION, post=SIGNAL)

    def web(number):
        for turn in range(18):
            place = (number + 3 * turn) % 10
            if place < 5:
                yield from m.sleep(500 * turn + 1 + place - m.now)
                yield from lock.hold((m.sleep, 80))
    for number in range(10):
        m.start(f"web-{number} pid=700", web(number))
    assert "queue" not in [kind for kind, _ in stalls(*m.play(9000).write(tmp_path))]


@pytest.mark.parametrize("name, kinds", [("gearmand", []), ("shopd", ["dependency"])])
def test_a_well_known_broker_is_nobodys_client(tmp_path, name, kinds):
    """It only seems to wait for its producer's answers, as it was the first to speak."""
    m = Machine()

    def start():
        m.start("upload", m.repeat((m.block, f"main;{RECEIVE}"), (m.sleep, 200),
                                   (wake, m, name, SEND)), "forks")
        yield from m.repeat((wake, m, "upload", SEND), (m.block, f"main;{RECEIVE}"))
    found = causes(*m.start(name, start()).play(2000).write(tmp_path))
    assert [kind for kind, _ in found] == kinds
