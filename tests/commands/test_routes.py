"""Where a request was while its client waited, when servers work on several at once."""
import itertools

import pytest
from support.machine import (ACCEPT, BARE_WAIT, BARE_WAKE, CONDITION, CONNECT, SIGNAL, Machine,
                             Server)
from support.reports import causes, name_of, names, report, stalls
from support.stories import MS, POLL, RECEIVE, SEND, SLEEP, Story


def user(m, server, think_ms=10):
    return m.repeat((m.sleep, think_ms), (server.call,))


@pytest.mark.parametrize("upstream, ms, kind", [
    ("is silent", 400, "timeout"), ("is silent", 90, "dependency"),
    ("answers", 400, "dependency"), ("is not asked", 400, "dependency")])
def test_a_proxy_that_gives_up_on_its_upstream(tmp_path, upstream, ms, kind):
    m = Machine()
    proxy, backend = Server(m), Server(m, idle=ACCEPT)

    def forward():
        yield from m.run(.1)
        if upstream != "is not asked":
            backend.send()
        if upstream == "answers":
            yield from m.block(f"main;{POLL}")
        yield from m.sleep(ms, f"main;{POLL}")

    def ignore():
        while True:
            backend.idlers.append("node")
            yield from m.block(f"main;{ACCEPT}")
            yield from m.run(1)
            if upstream == "answers":
                m.wake("proxy", SEND)
    m.start("node", ignore()).start("proxy", proxy.work((forward,))).start("user", user(m, proxy))
    assert causes(*m.play(2000).write(tmp_path))[0][0] == kind


def test_an_answer_on_a_timer_is_not_what_the_server_did_halfway(tmp_path):
    m = Machine()
    server = Server(m)
    m.start("loop", server.work((m.sleep, 190, f"main;{POLL}"), (m.run, 20),
                                (m.sleep, 190, f"main;{POLL}"))).start("user", user(m, server))
    only, = report(*m.play(2000).write(tmp_path))["diagnoses"]
    assert "waiting for input" in only["summary"]


def test_a_worker_that_hands_its_request_to_a_silent_one_of_its_kind(tmp_path):
    story = Story("work-1", "work-2 process=work-1", "user")
    story.at(0, "cpu0 sw idle R>work-1", "cpu2 sw idle R>user")
    story.sleep("work-1", 1, 10, f"main;{POLL}", 0, waker="user", by=CONNECT)
    story.at(11, f"cpu0 work-1 wakes work-2 target=1 [main;{SIGNAL}]", "cpu1 sw idle R>work-2")
    story.sleep("work-1", 12, 500, f"main;{CONDITION}", 0, waker="work-2", by=SIGNAL)
    story.sleep("user", 10.5, 501, f"main;{RECEIVE}", 2, waker="work-1", by=SEND)
    assert causes(*story.write(tmp_path)) == [("dependency", "work-2")]


@pytest.mark.parametrize("front, caller, listens, expected", [
    ("api", "ticker", True, ("lock", "api")), ("api", "ticker", False, ("queue", "api")),
    ("api", "user", True, ("dependency", "store")), ("nginx", "ticker", True, ("queue", "store"))])
def test_requests_that_stand_still_until_a_call_for_another_is_over(tmp_path, front, caller,
                                                                    listens, expected):
    """As behind a goroutine's lock. The call begins 20 ms before the request, or is made for it."""
    story = Story(f'api comm="{front}"', "store", "user")
    story.at(0, "cpu0 sw idle R>api", "cpu1 sw idle R>store", "cpu2 sw idle R>user")
    for at in range(0, 2000, 500):
        call = at + (30 if caller == "ticker" else 51)
        story.sleep("store", at + 1, call, f"main;{ACCEPT}", 1, waker="api", by=CONNECT)
        story.sleep("store", call + 1, at + 450, f"main;{SLEEP}", 1)
        story.sleep("user", at + 1, at + 49, f"main;{SLEEP}", 2)
        if listens or not at:
            story.sleep("api", at + 31, at + 50, f"main;{POLL}", 0, waker="user", by=CONNECT)
        story.sleep("api", at + (52 if listens or not at else 31), at + 451, f"main;{POLL}", 0,
                    waker="store", by=SEND)
        story.sleep("user", at + 50.5, at + 452, f"main;{RECEIVE}", 2, waker="api", by=SEND)
    assert causes(*story.write(tmp_path))[0] == expected


@pytest.mark.parametrize("work, expected", [("run", [("queue", "loop")]), ("sleep", [])])
def test_a_long_turn_whose_answer_goes_out_last(tmp_path, work, expected):
    m = Machine()
    server = Server(m)

    def loop():
        while True:
            server.idlers.append("loop")
            yield from m.block(f"main;{POLL}")
            yield from getattr(m, work)(300)
            while server.backlog:
                m.wake(server.backlog.pop()["client"], SEND)
    m.start("loop", loop()).start("scan", user(m, server, 100)).start("app", user(m, server, 110))
    capture = m.play(1650).write(tmp_path)
    assert stalls(*capture) == expected
    if expected:
        queue, = [d for d in report(*capture)["diagnoses"] if d["is_stall"]]
        assert (names(queue["victims"]), queue["delay_ns"]) == (["app"], 4 * 290 * MS)


def test_a_thread_that_is_started_for_a_request_and_never_comes_back(tmp_path):
    m = Machine()
    server = Server(m, idle=ACCEPT)

    def accept():
        for n in range(9):
            server.idlers.append("api")
            yield from m.block(f"main;{ACCEPT}")
            yield from m.run(.1)
            m.start(f"conn-{n}", m.repeat((m.run, .1), (m.block, f"main;{CONDITION}")), "spawns")
            yield from m.run(.1)

    def ask():
        server.send()
        yield from m.sleep(1000, f"main;{RECEIVE}")
    m.start("api", accept()).start("user", m.repeat((m.sleep, 10), (ask,)))
    first = report(*m.play(3100).write(tmp_path))["diagnoses"][0]
    assert first["kind"] == "hang" and name_of(first["culprit"]).startswith("conn-")


@pytest.mark.parametrize("front, is_stall", [("user", False), ("stranger", True)])
def test_a_servers_chores_may_wait_behind_its_own_client(tmp_path, front, is_stall):
    story = Story("api cgroup=/", "tick process=api cgroup=/", "user cgroup=/", "stranger cgroup=/")
    story.at(0, "cpu0 sw idle R>api", "cpu1 sw idle R>user")
    story.sleep("api", 1, 5, f"main;{POLL}", 0, waker="user", by=CONNECT)
    story.sleep("user", 5.5, 7, f"main;{RECEIVE}", 1, waker="api", by=SEND)
    story.at(8, f"cpu0 sw api S>idle [main;{POLL}]", f"cpu1 sw user S>tick [main;{SLEEP}]")
    for at in range(10, 1000, 20):
        story.at(at, f"cpu1 sw tick R>{front}").at(at + 18, f"cpu1 sw {front} S>tick [{SLEEP}]")
    assert [name for _, name in stalls(*story.write(tmp_path))] == [front] * is_stall


@pytest.mark.parametrize("waits, last_ms, outcome", [
    ([30] * 5, 0, "no-stall"), ([30] * 30, 0, "unknown"), ([200], 300, "no-stall"),
    ([100], 300, "unknown")], ids=["a little", "much", "cut off", "longer than any"])
def test_unexplained_futexes_matter_if_a_stall_of_their_size_would(tmp_path, waits, last_ms,
                                                                   outcome):
    story, now = Story("worker", "boss process=worker"), 1
    story.at(0, "cpu0 sw idle R>worker", "cpu1 sw idle R>boss")
    for ms in waits:
        story.sleep("worker", now, now + ms, f"main;{BARE_WAIT}", 0, waker="boss", by=BARE_WAKE)
        now += ms + 5
    if last_ms:
        story.at(3000 - last_ms, f"cpu0 sw worker S>idle [main;{BARE_WAIT}]")
    story.at(3000, "boss sample [main]")
    assert report(*story.write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("done, expected", [(451.5, "mine"), (470, "other")])
def test_of_answers_that_come_together_the_clients_own_is_followed(tmp_path, done, expected):
    """Only the first wakes the proxy. A worker that is not done by then has sent none of them."""
    story = Story("proxy", "work-1", "work-2", "user")
    story.at(0, "cpu0 sw idle R>proxy", "cpu1 sw idle R>work-1", "cpu2 sw idle R>user",
             "cpu3 sw idle R>work-2")
    for at in range(0, 2000, 500):
        story.sleep("work-1", at + 1, at + 60, f"main;{ACCEPT}", 1, waker="proxy", by=CONNECT)
        story.sleep("work-1", at + 61, at + 450, f"main;other;{SLEEP}", 1)
        if not at:
            story.sleep("work-2", 1, 51, f"main;{ACCEPT}", 3, waker="proxy", by=CONNECT)
        story.sleep("work-2", at + 52, at + done - 1, f"main;mine;{SLEEP}", 3)
        story.sleep("work-2", at + done, at + 551, f"main;{ACCEPT}", 3, waker="proxy", by=CONNECT)
        story.sleep("work-1", at + 451.2, at + 500, f"main;{ACCEPT}", 1)
        story.sleep("user", at + 1, at + 49, f"main;{SLEEP}", 2)
        story.sleep("proxy", at + 31, at + 50, f"main;{POLL}", 0, waker="user", by=CONNECT)
        story.sleep("proxy", at + 62, at + 451, f"main;{POLL}", 0, waker="work-1", by=SEND)
        story.sleep("user", at + 50.5, at + 452, f"main;{RECEIVE}", 2, waker="proxy", by=SEND)
    first = report("--comm=user", *story.write(tmp_path))["diagnoses"][0]
    assert expected in first["culprit"]["stack"]


@pytest.mark.parametrize("connections, calls, kind", [(4, 1, "queue"), (1, 1, "dependency"),
                                                      (1, 2, "dependency")])
def test_a_backlog_of_one_event_loops_requests(tmp_path, connections, calls, kind):
    m, backlog = Machine(), []

    def bench():
        backlog.extend([None] * (connections - 1))
        while True:
            yield from m.run(2)
            backlog.append(None)
            m.wake("front", CONNECT)
            yield from m.block(f"main;{POLL}")

    def front():
        yield from m.block(f"main;{POLL}")
        yield from m.run(.1)
        m.wake("worker", SIGNAL)

    def worker():
        while not backlog:
            yield from m.block(f"main;{CONDITION}")
        backlog.pop()
        for _ in range(calls):
            yield from m.run(.1)
            yield from m.sleep(100)
        yield from m.run(.1)
        m.wake("bench", SEND)
    m.start("front", m.repeat((front,))).start("worker process=front", m.repeat((worker,)))
    first = report(*m.start("bench", bench()).play(3000).write(tmp_path))["diagnoses"][0]
    assert (first["kind"], name_of(first["culprit"])) == (kind, "worker")


def test_a_new_thread_that_greets_its_creator_and_then_hangs(tmp_path):
    m, numbers = Machine(), itertools.count()

    def handle():
        yield from m.run(.1)
        m.wake("web", SIGNAL)
        yield from m.run(.1)
        yield from m.block(f"main;{CONDITION}")

    def web():
        yield from m.block(f"main;{POLL}")
        yield from m.run(.1)
        m.start(f"handler-{next(numbers)}", handle(), "spawns")
        yield from m.block(f"main;{CONDITION}")

    def ask():
        m.wake("web", CONNECT)
        yield from m.sleep(1000, f"main;{RECEIVE}")
    m.start("web", m.repeat((web,))).start("user", m.repeat((m.sleep, 10), (m.run, 1), (ask,)))
    assert report(*m.play(3500).write(tmp_path))["diagnoses"][0]["kind"] == "hang"


@pytest.mark.parametrize("asks", [True, False])
def test_a_lone_worker_that_never_idles_has_a_backlog_unless_it_streams(tmp_path, asks):
    m = Machine()
    backend = Server(m)

    def stream():
        yield from m.sleep(100)
        m.wake("php-fpm", SEND)

    def answer():
        yield from m.run(.1)
        m.wake("wrk", SEND)
        yield from m.run(.1)
    m.start("erp", backend.work((m.sleep, 100)) if asks else m.repeat((stream,)))
    m.start("php-fpm", m.repeat((backend.call,) if asks else (m.block, f"main;{RECEIVE}"),
                                (answer,)))
    m.start("wrk", m.repeat((m.block, f"main;{POLL}"), (m.run, 1)))
    assert stalls(*m.play(3000).write(tmp_path)) == [("queue", "php-fpm")] * asks


@pytest.mark.parametrize("parked, is_hang", [("runtime.futex", False), ("take", True)])
def test_a_parked_thread_of_a_scheduler_is_no_lost_worker(tmp_path, parked, is_hang):
    m = Machine()
    server = Server(m)
    m.start("web", server.work((m.run, 1), (m.block, f"main;{parked};{BARE_WAIT}")))
    m.start("user", user(m, server))
    assert ("hang" in dict(stalls(*m.play(2000).write(tmp_path)))) == is_hang


@pytest.mark.parametrize("users", [1, 3])
def test_a_proxys_queue_before_a_backend_that_answers_on_timers(tmp_path, users):
    """The proxy has one connection. Each call takes 100 ms, and a user rests for 30."""
    m, waiting, answers, queued = Machine(), [], [], []

    def ask():
        waiting.append((m.current, m.now))
        m.wake("proxy", CONNECT)
        yield from m.block(f"main;{RECEIVE}")

    def forward():
        yield from m.block(f"main;{POLL}")
        yield from m.run(.1)
        if answers:
            name, ms = answers.pop()
            m.wake(name, SEND)
            queued.append(ms)
            waiting.pop(0)
        yield from m.run(.1)
        if waiting:
            m.wake("api", CONNECT)

    def serve():
        yield from m.block(f"main;{POLL}")
        name, since = waiting[0]
        queued_ms = m.now - since
        yield from m.sleep(100, f"main;{POLL}")
        answers.append((name, queued_ms))
        m.wake("proxy", SEND)
    m.start("proxy", m.repeat((forward,))).start("api", m.repeat((serve,)))
    for n in range(users):
        m.start(f"user-{n}", m.repeat((m.sleep, 30 + n), (ask,)))
    found = report(*m.play(3000).write(tmp_path))["diagnoses"]
    assert [(each["kind"], name_of(each["culprit"]), each["delay_ns"])
            for each in found if each["is_stall"]] == [
        ("queue", "proxy", pytest.approx(sum(queued) * MS, rel=.05))] * (users > 1)


@pytest.mark.parametrize("delays, is_timeout", [((0, 400), True), ((0, 90), False),
                                                ((400,), False)])
def test_a_proxy_that_passes_some_requests_on_only_after_a_timer(tmp_path, delays, is_timeout):
    m, delays = Machine(), itertools.cycle(delays)
    proxy, backend = Server(m), Server(m, wait=POLL)

    def forward():
        yield from m.run(2)
        if ms := next(delays):
            yield from m.sleep(ms, f"main;{POLL}")
        yield from m.run(2)
        yield from backend.call()
    m.start("api", backend.work((m.run, 2))).start("proxy", proxy.work((forward,), (m.run, 1)))
    m.start("user", user(m, proxy))
    assert stalls(*m.play(2100).write(tmp_path)) == [("timeout", None)] * is_timeout


def test_a_backends_answer_that_an_event_loop_passes_on(tmp_path):
    """The loop holds no lock, and is no victim beside the client."""
    m = Machine()
    front, backend = Server(m, idle=ACCEPT), Server(m)

    def fetch():
        yield from m.run(.1)
        backend.send()["client"] = "waiter"
        yield from m.block(f"main;{CONDITION}")
        yield from m.run(.1)

    def wait():
        yield from m.block(f"main;{POLL}")
        yield from m.run(.1)
        m.wake("cache", SIGNAL)
        yield from m.run(.1)
    m.start("postgres", backend.work((m.run, 50))).start("cache", front.work((fetch,)))
    m.start("waiter process=cache", m.repeat((wait,))).start("user", user(m, front, 100))
    assert [(each["kind"], name_of(each["culprit"]), names(each["victims"]))
            for each in report(*m.play(2000).write(tmp_path))["diagnoses"]] == [
        ("dependency", "postgres", ["user"])]


@pytest.mark.parametrize("upstream, is_timeout", [("is silent", True), ("answers", False),
                                                  ("is not asked", False)])
def test_a_proxy_whose_threads_share_a_call(tmp_path, upstream, is_timeout):
    m = Machine()
    proxy, backend = Server(m), Server(m, idle=ACCEPT)

    def forward():
        yield from m.run(.1)
        m.wake("dialer", SIGNAL)
        yield from m.sleep(400, f"main;{POLL}")

    def dial():
        yield from m.block(f"main;{CONDITION}")
        yield from m.run(5)
        if upstream != "is not asked":
            backend.send()
        if upstream == "answers":
            yield from m.block(f"main;{POLL}")

    def ignore():
        backend.idlers.append("node")
        yield from m.block(f"main;{ACCEPT}")
        yield from m.run(1)
        if upstream == "answers":
            m.wake("dialer", SEND)
    m.start("node", m.repeat((ignore,))).start("proxy", proxy.work((forward,)))
    m.start("dialer process=proxy", m.repeat((dial,))).start("user", user(m, proxy))
    assert stalls(*m.play(2000).write(tmp_path)) == [("timeout", None)] * is_timeout


def test_a_proxy_that_gives_up_and_asks_a_backup_with_timers(tmp_path):
    m = Machine()
    proxy, primary, backup = Server(m), Server(m), Server(m, wait=POLL)

    def forward():
        yield from m.run(.1)
        primary.send()
        yield from m.sleep(400, f"main;{POLL}")
        yield from m.run(.1)
        yield from backup.call()
    m.start("primary", primary.work((m.run, 1)))
    m.start("backup", backup.work((m.sleep, 5, f"main;{POLL}")))
    m.start("proxy", proxy.work((forward,))).start("user", user(m, proxy))
    assert stalls(*m.play(2000).write(tmp_path)) == [("timeout", None)]


@pytest.mark.parametrize("call_at, expected", [(30, ("lock", "api")),
                                               (51, ("dependency", "store"))])
def test_requests_that_stand_still_behind_a_call_to_a_backend_with_timers(tmp_path, call_at,
                                                                          expected):
    story = Story("api", "store", "user")
    story.at(0, "cpu0 sw idle R>api", "cpu1 sw idle R>store", "cpu2 sw idle R>user")
    for at in range(0, 2000, 500):
        story.sleep("store", at + 1, at + call_at, f"main;{POLL}", 1, waker="api", by=CONNECT)
        story.sleep("store", at + call_at + 1, at + 450, f"main;{POLL}", 1)
        story.sleep("user", at + 1, at + 49, f"main;{SLEEP}", 2)
        story.sleep("api", at + 31, at + 50, f"main;{POLL}", 0, waker="user", by=CONNECT)
        story.sleep("api", at + 52, at + 451, f"main;{POLL}", 0, waker="store", by=SEND)
        story.sleep("user", at + 50.5, at + 452, f"main;{RECEIVE}", 2, waker="api", by=SEND)
    assert causes(*story.write(tmp_path))[0] == expected


@pytest.mark.parametrize("site, outcome, kinds", [("ProcSleep", "stall", ["hang"]),
                                                  ("wait", "unknown", [])])
def test_a_session_that_only_a_peer_wakes_after_the_request(tmp_path, site, outcome, kinds):
    story = Story("db-1", "db-2", "user")
    story.at(0, "cpu0 sw idle R>db-1", "cpu1 sw idle R>db-2", "cpu2 sw idle R>user")
    story.sleep("db-1", 1, 10, f"main;{POLL}", 0, waker="user", by=CONNECT)
    story.at(10.5, f"cpu2 sw user S>idle [main;{RECEIVE}]")
    story.sleep("db-2", 1, 19, f"main;{SLEEP}", 1)
    story.sleep("db-1", 11, 20, f"main;{CONDITION}", 0, waker="db-2", by=SIGNAL)
    story.at(21, f"cpu0 sw db-1 S>idle [main;{site};{POLL}]").at(3000, "db-2 sample [main]")
    result = report(*story.write(tmp_path))
    assert (result["outcome"], [each["kind"] for each in result["diagnoses"]]) == (outcome, kinds)


def test_a_worker_that_is_held_up_behind_a_busy_proxy(tmp_path):
    """The proxy's timers cut its own wait short, but the user waits throughout."""
    story = Story("nginx", "worker pid=700", "refresh pid=700", "user")
    story.at(0, "cpu0 sw idle R>nginx", "cpu1 sw idle R>worker", "cpu2 sw idle R>refresh",
             "cpu3 sw idle R>user")
    for at in range(0, 2000, 500):
        story.sleep("nginx", at + 1, at + 10, f"main;{POLL}", 0, waker="user", by=CONNECT)
        story.sleep("worker", at + 1, at + 11, f"main;{ACCEPT}", 1, waker="nginx", by=CONNECT)
        story.sleep("refresh", at + 5, at + 409, f"main;{SLEEP}", 2)
        story.sleep("worker", at + 12, at + 410, f"main;{BARE_WAIT}", 1, waker="refresh",
                    by=BARE_WAKE)
        story.sleep("nginx", at + 12, at + 200, f"main;{POLL}", 0)
        story.sleep("nginx", at + 240, at + 411, f"main;{POLL}", 0, waker="worker", by=SEND)
        story.sleep("user", at + 10.5, at + 412, f"main;{RECEIVE}", 3, waker="nginx", by=SEND)
    assert stalls(*story.write(tmp_path)) == [("lock", "refresh")]


@pytest.mark.parametrize("attempts, kind", [(3, "timeout"), (1, "dependency")])
def test_a_loop_that_calls_its_backend_again_on_timers(tmp_path, attempts, kind):
    """The backend refuses at once. After the last pause, the loop gives up."""
    m = Machine()
    api, backend = Server(m), Server(m, idle=ACCEPT, wait=POLL)
    attempt = (m.run, .1), (backend.call,), (m.run, .1), (m.sleep, 450 / attempts, f"main;{POLL}")
    m.start("erp", backend.work((m.run, 1))).start("api", api.work(*attempt * attempts))
    assert causes(*m.start("user", user(m, api)).play(2000).write(tmp_path))[0][0] == kind
