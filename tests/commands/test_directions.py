"""Who is the client, where all were connected before the capture and no snapshot says."""
import pytest
from support.machine import BARE_WAIT, BARE_WAKE, CONDITION, PPOLL, SIGNAL, Lock, Machine, Server
from support.reports import finding_ids, name_of, names, report
from support.stories import POLL, RECEIVE, SEND


def leading(m, tmp_path, until=2000):
    first = report(*m.play(until).write(tmp_path))["diagnoses"][:1]
    return [({name[:4] for name in names(d["victims"])}, name_of(d["culprit"])) for d in first]


def front(m, *work, users=2, think="sleep", hears=POLL, wait=RECEIVE):
    """A listener that hands each request to the worker of its connection, which answers it."""
    requests = []

    def listen():
        while True:
            while not requests:
                yield from m.block(f"main;listen;{hears}")
            m.wake(f"work-{requests.pop()}", SIGNAL)
            yield from m.run(.01)

    def serve(n):
        while True:
            yield from m.block(f"main;take;{CONDITION}")
            for function, *arguments in work:
                yield from function(*arguments)
            m.wake(f"user-{n}", SEND)
            yield from m.run(.01)

    def use(n):
        yield from m.run(1 + 20 * n)
        while True:
            yield from getattr(m, think)(10)
            requests.append(n)
            m.wake("front", SEND)
            yield from m.block(f"main;ask;{wait}")
    m.start("front", listen())
    for n in range(users):
        m.start(f"work-{n} process=front", serve(n)).start(f"user-{n}", use(n))
    return m


@pytest.mark.parametrize("work, options, is_known", [
    ("run", {}, True), ("run", {"think": "run"}, True), ("sleep", {}, True),
    ("sleep", {"think": "run"}, False), ("run", {"users": 1}, False),
    ("run", {"hears": PPOLL}, False), ("run", {"wait": POLL}, False)],
    ids=["users think", "no timers", "both have timers", "the loop's timers start it", "one user",
         "no event loop", "two event loops"])
def test_threads_that_one_event_loop_hears_are_its_clients(tmp_path, work, options, is_known):
    m = Machine()
    found = leading(front(m, (getattr(m, work), 50), **options), tmp_path)
    assert [victims for victims, _ in found] == [{"user"}] * is_known


def test_the_backend_behind_such_a_loop_is_its_server(tmp_path):
    m = Machine()
    backend = Server(m, SEND, idle=RECEIVE)
    for n in range(2):
        m.start(f"back-{n}", backend.work((m.sleep, 50)))
    (victims, culprit), = leading(front(m, (backend.call,)), tmp_path)
    assert victims == {"user"} and culprit.startswith("back")


@pytest.mark.parametrize("hold, ms, outcome", [
    ("run", 300, "unknown"), ("run", 200, "no-stall"), ("sleep", 300, "no-stall")])
def test_a_long_silence_of_unknown_direction_is_no_all_clear(tmp_path, hold, ms, outcome):
    """Either a server's thread waits for a lock, or a client's worker for its next job."""
    m = Machine()
    service = Server(m, SEND, idle=RECEIVE)
    lock = Lock(m, None, wait=CONDITION, post=SIGNAL)
    m.start("session", service.work((lock.hold, (m.run, 1))))
    m.start("sweeper process=session",
            m.repeat((m.sleep, 700), (lock.hold, (getattr(m, hold), ms))))
    m.start("user", m.repeat((m.sleep, 10), (service.call,)))
    capture = m.play(1300).write(tmp_path)
    assert report(*capture)["outcome"] == outcome
    assert ("unknown-direction" in finding_ids(report(*capture))) == (outcome == "unknown")


@pytest.mark.parametrize("since_request, outcome", [(5, "no-stall"), (30, "unknown")])
def test_a_worker_that_slept_before_the_request_came_was_idle(tmp_path, since_request, outcome):
    """The worker sleeps for 20 ms, and the event loop works for a while before it wakes it."""
    m = Machine()

    def poll():
        yield from m.sleep(40 - since_request, f"main;{POLL}")
        yield from m.run(since_request)
        m.wake("worker", BARE_WAKE)
    m.start("poller", m.repeat((poll,)))
    m.start("worker process=poller", m.repeat((m.block, BARE_WAIT), (m.run, 20)))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == outcome
