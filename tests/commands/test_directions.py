"""Who is the client, where all were connected before the capture and no snapshot says."""
import itertools

import pytest
from support.machine import (ACCEPT, BARE_WAIT, BARE_WAKE, CONDITION, CONNECT, PACKET, PPOLL,
                             SIGNAL, Lock, Machine, Pipe, Server)
from support.reports import finding_ids, name_of, names, report, stalls
from support.stories import POLL, RECEIVE, SEND, SYSCALL
from support.tools import run


def leading(m, tmp_path, until=2000):
    first = report(*m.play(until).write(tmp_path))["diagnoses"][:1]
    return [({name[:4] for name in names(d["victims"])}, name_of(d["culprit"])) for d in first]


def front(m, *work, users=2, think="sleep", hears=POLL, wait=RECEIVE, registers=""):
    """A listener that hands each request to the worker of its connection, which answers it."""
    requests = []

    def listen():
        while True:
            while not requests:
                yield from m.block(f"main;listen;{hears}", registers=registers)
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
    ("run", {"hears": PPOLL}, True), ("run", {"hears": PPOLL, "wait": PPOLL}, False),
    ("run", {"wait": POLL}, True), ("run", {"wait": POLL, "think": "run"}, False),
    ("sleep", {"wait": POLL}, False)],
    ids=["users think", "no timers", "both have timers", "the loop's timers start it", "one user",
         "a poll hears two readers", "no event loop", "two event loops, and one has timers",
         "two without timers", "two with timers"])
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


@pytest.mark.parametrize("descriptors, is_known", [(4, True), (3, False)])
def test_a_poll_of_many_descriptors_is_an_event_loop(tmp_path, descriptors, is_known):
    m = Machine()
    front(m, (m.run, 50), hears=PPOLL, wait=PPOLL, registers=f"di=0x5000 si={descriptors}")
    assert [victims for victims, _ in leading(m, tmp_path)] == [{"user"}] * is_known


@pytest.mark.parametrize("woken, is_known", [(2, True), (4, False)])
def test_a_herd_that_each_message_wakes_is_no_clients(tmp_path, woken, is_known):
    """One of them takes it, and answers after a timer."""
    m, turns = Machine(), itertools.cycle(range(woken))
    taker = []

    def loop():
        yield from m.run(50)
        taker[:] = [f"peer-{next(turns)}"]
        for n in range(woken):
            m.wake(f"peer-{n}", SEND)
        yield from m.block(f"main;{POLL}")

    def peer():
        yield from m.block(f"main;{RECEIVE}")
        yield from m.run(.1)
        if m.current in taker:
            yield from m.sleep(10)
            m.wake("loop", SEND)
    m.start("loop", m.repeat((loop,)))
    for n in range(woken):
        m.start(f"peer-{n}", m.repeat((peer,)))
    assert bool(leading(m, tmp_path)) == is_known


def test_a_server_that_grows_its_pool_is_no_newcomer(tmp_path):
    m = Machine()
    service = Server(m, SEND, idle=RECEIVE)

    def grow():
        yield from m.sleep(1800)
        m.start("extra comm=old", service.work((m.sleep, 10)), "spawns")
        yield from m.sleep(9000)
    m.start("old", service.work((m.sleep, 10))).start("boss process=old comm=old", grow())
    m.start("user", m.repeat((m.sleep, 50), (service.call,)))
    assert leading(m, tmp_path) == []


def test_an_answer_is_followed_past_a_wakeup_within_the_proxy(tmp_path):
    m = Machine()
    backend, proxy = Server(m, CONNECT), Server(m, SEND, idle=RECEIVE)

    def tell_logger():
        yield from m.run(.1)
        m.wake("logger", SIGNAL)
        yield from m.run(.1)
    m.start("back", backend.work((m.sleep, 50)))
    m.start("proxy", proxy.work((backend.call,), (tell_logger,)))
    m.start("logger process=proxy", m.repeat((m.block, f"main;{CONDITION}"), (m.run, .01)))
    m.start("user", m.repeat((m.sleep, 10), (proxy.call,)))
    assert leading(m, tmp_path) == [({"user"}, "back")]


@pytest.mark.parametrize("naps_first", [False, True])
def test_a_thread_that_signals_as_soon_as_it_starts_was_awaited(tmp_path, naps_first):
    """Python's Thread.start() waits so. A thread that did more first may have held a lock."""
    m, numbers = Machine(), itertools.count()

    def handle():
        if naps_first:
            yield from m.sleep(10)
        yield from m.run(10)
        m.wake("server", BARE_WAKE)
        yield from m.run(5)
        m.exit()

    def accept():
        yield from m.sleep(10, f"main;{ACCEPT}", by=PACKET)
        m.start(f"server{next(numbers)}", handle(), "spawns")
        yield from m.block(f"main;start;{BARE_WAIT}")
        yield from m.run(1)
    m.start("server", m.repeat((accept,)))
    rows = run("thread-states", "--intervals", "--format=tsv", *m.play(600).write(tmp_path)).tsv()
    first = next(row for row in rows if row["stack"].startswith("main;start"))
    assert (first["cause"] == "dependency") != naps_first


def test_a_lone_thread_that_such_a_loop_hears_is_its_client_too(tmp_path):
    m = Machine()
    loop = Server(m, SEND, idle=PPOLL)
    m.start("admin", m.repeat((m.sleep, 400), (loop.call, (m.run, 300))))
    m.start("loop", loop.work())
    for n in range(2):
        m.start(f"user-{n}", m.repeat((m.sleep, 5 + n), (loop.call, (m.run, .1))))
    first = report(*m.play(3000).write(tmp_path))["diagnoses"][0]
    assert (first["kind"], name_of(first["culprit"]), name_of(first["origin"])) == (
        "queue", "loop", "admin")


@pytest.mark.parametrize("leaves, expected", [(True, [({"user"}, "session")]), (False, [])])
def test_the_side_that_exits_was_the_client(tmp_path, leaves, expected):
    m = Machine()
    service = Server(m, SEND, idle=RECEIVE)

    def user():
        for _ in range(10):
            yield from m.run(20)
            yield from service.call((m.run, 100))
        if leaves:
            m.exit()
        else:
            yield from m.sleep(5000)
    assert leading(m.start("session", service.work()).start("user", user()), tmp_path) == expected


def test_a_client_that_hangs_up_on_a_worker_is_not_its_backend(tmp_path):
    """As soon as the visitor has hung up, the one worker answers the crawler that has queued."""
    m = Machine()

    def web():
        while True:
            yield from m.block(f"main;linger;{PPOLL}")
            yield from m.run(.1)
            m.wake("crawler", SEND)
            yield from m.run(100)
            m.wake("visitor", SEND)

    def visitor():
        while True:
            yield from m.run(5)
            m.wake("web", f"{SYSCALL};sock_close_[k]")
            yield from m.block(f"main;{RECEIVE}")
    m.start("web", web()).start("visitor", visitor())
    m.start('crawler comm="curl"', m.repeat((m.block, f"main;{RECEIVE}"), (m.run, 1)))
    found = report("--comm=visitor", *m.play(2000).write(tmp_path))["diagnoses"]
    assert [name_of(each["culprit"]) for each in found] == ["web"]


@pytest.mark.parametrize("wait, is_known", [(PPOLL, True), (POLL, False)])
def test_a_worker_that_polls_for_its_backend_is_not_idle(tmp_path, wait, is_known):
    """It never waits for its users, so they wake nobody. An event loop would have heard them."""
    m = Machine()
    web, backend = Server(m), Server(m, wait=wait)
    m.start("erp", backend.work((m.sleep, 100)))
    for n in range(3):
        m.start(f"user-{n}", m.repeat((web.call,), (m.sleep, 10)))
    m.start("web", web.work((m.run, 1, f"main;{ACCEPT}"), (backend.call,), (m.sleep, 5)))
    assert (stalls(*m.play(2000).write(tmp_path)) == [("queue", "web")]) == is_known


def test_what_a_server_awaits_outside_its_event_loop_is_a_backend(tmp_path):
    m = Machine()
    web, backend = Server(m, SEND), Server(m, SEND, idle=RECEIVE, wait=PPOLL)
    m.start("auth", backend.work((m.run, 50)))
    m.start("web", web.work((m.run, 1, f"main;{ACCEPT}"), (backend.call,), (m.run, .1)))
    m.start("user", m.repeat((m.sleep, 10), (web.call,)))
    assert leading(m, tmp_path) == [({"user"}, "auth")]


@pytest.mark.parametrize("wait, victim", [(POLL, "reac"), (CONDITION, "pool")])
def test_no_lock_is_awaited_in_a_poll(tmp_path, wait, victim):
    """The reactor goes about its business after it wakes the worker, as a lock's holder does."""
    m = Machine()
    backend = Server(m)

    def wake(name):
        yield from m.run(.1)
        m.wake(name, SIGNAL)
    m.start("erp", backend.work((m.run, 100)))
    m.start("reactor", m.repeat((m.sleep, 5), (wake, "pool"), (m.sleep, 1), (m.block, wait)))
    m.start("pool process=reactor",
            m.repeat((m.block, CONDITION), (backend.call,), (wake, "reactor")))
    assert leading(m, tmp_path) == [({victim}, "erp")]


def test_a_new_command_is_the_client_though_a_thread_of_its_own_prompts_it(tmp_path):
    m, numbers = Machine(), itertools.count()

    def wake(name, stack):
        yield from m.run(.1)
        m.wake(name, stack)

    def parse(name):
        yield from m.run(.1)
        yield from wake(name, SIGNAL)
        yield from m.block(CONDITION)
        yield from m.run(20)
        yield from wake(name, SIGNAL)

    def dig(name):
        m.start(f"parse-{name[4:]}", parse(name), "spawns")
        yield from m.block(CONDITION)
        yield from wake(f"parse-{name[4:]}", SIGNAL)
        yield from m.block(CONDITION)
        yield from wake("dns", SEND)
        yield from m.block(f"main;{POLL}")
        m.exit()

    def script():
        yield from m.sleep(10)
        name = f"dig-{next(numbers)}"
        m.start(name, dig(name), "forks")
        yield from m.sleep(200)

    def answer():
        yield from m.block(f"main;{PPOLL}")
        yield from m.run(100)
        m.wake(max((name for name in m.cpus if name[:3] == "dig")), SEND)
    m.start("dns", m.repeat((answer,))).start("script", m.repeat((script,)))
    assert leading(m, tmp_path) == [({"dig-"}, "dns")]


@pytest.mark.parametrize("step, ms, outcome", [
    ("run", 40, "unknown"), ("run", 20, "no-stall"), ("sleep", 40, "no-stall")])
def test_waits_of_unknown_direction_for_a_busy_peer(tmp_path, step, ms, outcome):
    m = Machine()
    peer = Server(m, SEND, idle=RECEIVE)
    m.start("left", peer.work((getattr(m, step), ms)))
    m.start("right", m.repeat((m.run, 1), (peer.call,)))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("writer, expected", [("nginx", [("backpressure", "parser")]), ("cat", [])])
def test_a_well_known_proxy_has_clients(tmp_path, writer, expected):
    m = Machine()
    pipe = Pipe(m)
    m.start(writer, m.repeat((m.run, 1), (pipe.write,)))
    m.start("parser", m.repeat((pipe.read,), (m.run, 50)))
    assert stalls(*m.play(2000).write(tmp_path)) == expected


@pytest.mark.parametrize("hears, is_known", [(PPOLL, True), (RECEIVE, False)])
def test_an_event_loop_whose_timers_set_the_pace_of_a_poll(tmp_path, hears, is_known):
    m = Machine()
    server = Server(m, SEND, idle=hears, wait=POLL)
    m.start("hub", server.work((m.run, 20)))
    m.start("user", m.repeat((m.sleep, 10, f"main;{POLL}"), (server.call,)))
    assert leading(m, tmp_path) == [({"user"}, "hub")] * is_known


@pytest.mark.parametrize("ms, outcome", [(300, "unknown"), (200, "no-stall")])
def test_a_long_wait_behind_a_librarys_own_threads(tmp_path, ms, outcome):
    """As in ZeroMQ. Nothing says which way the messages go, but the worker has a known backend."""
    m = Machine()
    backend = Server(m)

    def wake(name, stack=f"{SYSCALL};eventfd_write_[k]"):
        yield from m.run(.1)
        m.wake(name, stack)
    m.start("erp", backend.work((m.sleep, ms)))
    m.start("zq", m.repeat((m.block, f"main;{POLL}"), (backend.call,), (wake, "relay")))
    m.start("relay process=zq", m.repeat((m.block, f"main;{POLL}"), (m.run, 2), (wake, "io", SEND)))
    m.start("io", m.repeat((m.block, f"main;{POLL}"), (wake, "zq", SEND),
                           (m.block, f"main;{POLL}"), (wake, "caller")))
    m.start("caller process=io", m.repeat((m.run, 5), (wake, "io"), (m.block, f"main;{PPOLL}")))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("client, server", [("php-fpm", "pgbouncer"), ("pgbouncer", "postgres"),
                                            ("nginx", "php-fpm")])
def test_well_known_programs_call_the_next_tier(tmp_path, client, server):
    m = Machine()
    calls = Server(m, request=SEND, idle=RECEIVE)
    m.start(server, calls.work((m.run, 50))).start(client, m.repeat((m.run, 5), (calls.call,)))
    assert leading(m, tmp_path) == [({client[:4]}, server)]
