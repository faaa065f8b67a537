"""Servers that answer late or never, where no client's wait shows why."""
import pytest
from support import snapshots
from support.machine import CONDITION, CONNECT, PPOLL, SIGNAL, Machine, Pipe, Server, wake
from support.reports import finding_ids, name_of, names, report, stalls
from support.stories import MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, Story

DATAGRAM = f"{SYSCALL};udp_sendmsg_[k]"


def leading(result):
    return [(each["kind"], name_of(each["culprit"])) for each in result["diagnoses"]
            if each["is_stall"]]


@pytest.mark.parametrize("answers, unanswered, parks, ms, outcome", [
    (5, 12, True, 2500, "stall"), (5, 12, False, 2500, "unknown"), (17, 0, True, 2500, "no-stall"),
    (5, 2, False, 2500, "no-stall"), (5, 7, False, 1300, "no-stall"),
    (2, 12, False, 2500, "no-stall"), (5, 12, 2, 2500, "unknown"),
    (-30, 12, False, 5000, "no-stall")],
    ids=["workers park", "workers idle", "healthy", "two requests", "briefly", "answered twice",
         "two park", "seldom answered"])
def test_a_server_that_stops_answering_an_event_loop(tmp_path, answers, unanswered, parks, ms,
                                                     outcome):
    """With negative `answers`, only one in ten of that many requests gets one."""
    every, answers, parks = 10 if answers < 0 else 1, abs(answers), 12 if parks is True else parks
    m = Machine()

    def client():
        for number in range(1, answers + 1):
            yield from m.sleep(99, f"main;{POLL}")
            yield from wake(m, "shop", CONNECT)
            if number % every == 0:
                yield from m.block(f"main;{POLL}")
        for number in range(100):
            yield from m.sleep(99, f"main;{POLL}")
            yield from wake(m, "shop" if number < unanswered else "log", CONNECT)

    def server():
        for number in range(100):
            yield from m.block(f"main;{POLL}")
            yield from m.run(.5)
            if number < answers:
                m.wake("wrk" if (number + 1) % every == 0 else None, SEND)
            elif number - answers < parks:
                m.wake(f"worker-{number - answers}", SIGNAL)
    for number in range(parks):
        m.start(f"worker-{number} pid=700", m.repeat(
            (m.block, f"main;{CONDITION}"), (m.run, .1)))
    m.start("shop pid=700", server()).start("wrk", client())
    m.start("log", m.repeat((m.block, f"main;{POLL}"), (m.run, .5), (wake, m, "wrk", SEND)))
    result = report(*m.play(ms).write(tmp_path))
    assert result["outcome"] == outcome
    assert leading(result) == [("hang", "worker-0")] * (outcome == "stall")
    assert ("unanswered-requests" in finding_ids(result)) == (outcome == "unknown")


def test_the_victim_of_a_silent_server_is_the_client_that_goes_on_asking(tmp_path):
    """Another client's request is the first to get no answer."""
    story = Story("shop", "wrk", "admin")
    story.at(0, "cpu0 sw idle R>shop", "cpu1 sw idle R>wrk", "cpu2 sw idle R>admin")
    for number, at in enumerate(range(100, 3000, 100)):
        story.sleep("wrk", at - 90, at - 1, f"main;{POLL}", 1)
        story.sleep("wrk", at - 95, at - 91, f"main;{SLEEP}", 1)
        story.sleep("shop", at - 90, at, f"main;{POLL}", 0, waker="admin" if number == 5 else "wrk",
                    by=CONNECT)
        if number < 5:
            story.sleep("wrk", at + 1, at + 2, f"main;{POLL}", 1, waker="shop", by=SEND)
    assert "unanswered-requests" in finding_ids(report(*story.write(tmp_path)))


@pytest.mark.parametrize("proxy, passed_on, calls, is_timeout", [
    ("nginx", 8, 8, True), ("nginx", 5, 8, False), ("nginx", 2, 2, False), ("app", 8, 8, False)],
    ids=["retries", "health checks", "twice", "no proxy"])
def test_a_proxy_that_calls_on_its_timer(tmp_path, proxy, passed_on, calls, is_timeout):
    """Each request first goes to a replica that drops it, for 280 ms."""
    story = Story(proxy, "api", "wrk")
    story.at(0, f"cpu0 sw idle R>{proxy}", "cpu1 sw idle R>api", "cpu2 sw idle R>wrk")
    for number, at in enumerate(range(100, 100 + 300 * calls, 300)):
        story.sleep("wrk", at - 10, at - .1, f"main;{POLL}", 2)
        story.sleep(proxy, at - 10, at, f"main;{POLL}", 0, waker="wrk", by=CONNECT)
        story.sleep("wrk", at + 1, at + 279, f"main;{POLL}", 2)
        story.sleep(proxy, at + .1, at + 280, f"main;{POLL}", 0)
        story.sleep("api", at, at + 280.1, f"main;{POLL}", 1, waker=proxy, by=CONNECT)
        story.sleep(proxy, at + 280.2, at + 285, f"main;{POLL}", 0, waker="api", by=SEND)
        if number < passed_on:
            story.sleep("wrk", at + 281, at + 285.1, f"main;{POLL}", 2, waker=proxy, by=SEND)
    assert stalls(*story.write(tmp_path)) == [("timeout", None)] * is_timeout


def test_an_upload_whose_workers_come_back_for_more_is_no_hang(tmp_path):
    m = Machine()

    def client():
        for number in range(100):
            yield from m.sleep(99, f"main;{POLL}")
            yield from wake(m, "store", CONNECT)
            if number < 5:
                yield from m.block(f"main;{POLL}")

    def server():
        for number in range(100):
            yield from m.block(f"main;{POLL}")
            yield from wake(m, *(("node", SEND) if number < 5 else (f"w-{number % 16}", SIGNAL)))
    for number in range(16):
        m.start(f"w-{number} pid=700", m.repeat((m.block, f"main;{CONDITION}"), (m.run, 2)))
    assert stalls(*m.start("store pid=700", server()).start("node", client()).play(4000)
                  .write(tmp_path)) == []


def test_a_client_that_waits_through_a_retry_has_it_counted_once(tmp_path):
    m = Machine()
    proxy, api = Server(m), Server(m, wait=POLL)
    m.start("api", api.work((m.run, 1)))
    m.start("nginx", proxy.work((m.sleep, 1000, f"main;{POLL}"), (api.call,)))
    m.start("user", m.repeat((m.sleep, 10), (proxy.call,)))
    only, = report(*m.play(4050).write(tmp_path))["diagnoses"]
    assert (names(only["victims"]), only["delay_ns"]) == (["user"], 4000 * MS)


@pytest.mark.parametrize("name, files, calls_out, outcome", [
    ("api", None, False, "unknown"), ("api", [], False, "unknown"), ("nginx", [], False, "stall"),
    ("api", [snapshots.socket(1, 0)], False, "stall"), ("api", [], True, "stall")],
    ids=["not seen", "calls nobody", "a proxy", "has called", "calls others"])
def test_a_server_that_answers_after_a_long_timer(tmp_path, name, files, calls_out, outcome):
    m = Machine()
    api, cache = Server(m), Server(m)
    steps = [(m.sleep, 950, f"main;{POLL}"), *[(cache.call, (m.run, 1))] * calls_out]
    m.start("cache", cache.work()).start(f"{name} pid=900", api.work(*steps))
    m.start("user", m.repeat((m.sleep, 10), (api.call,)))
    seen = [] if files is None else [snapshots.sleeper(900, name, "do_epoll_wait", files=files)]
    result = snapshots.report(tmp_path, seen, story=m.play(3000), ms=3000)
    assert result["outcome"] == outcome
    assert leading(result) == [("timeout", None)] * (outcome == "stall")


def lossy_lookups(wait, registers="", send=DATAGRAM):
    """Every third query is lost, and asked again after 500 ms."""
    m, queries = Machine(), []
    web = Server(m)

    def resolver():
        while True:
            yield from m.block(f"main;{SYSCALL};udp_recvmsg_[k]")
            yield from m.run(.5)
            if len(queries) % 3:
                m.wake("web", send)

    def look_up():
        queries.append(m.now)
        yield from wake(m, "resolver", send)
        if len(queries) % 3:
            yield from m.block(f"main;{wait}", registers=registers)
        else:
            yield from m.sleep(500, f"main;{wait}", registers=registers)
            yield from look_up()
    m.start("resolver pid=900", resolver()).start("web", web.work((look_up,)))
    m.start("user", m.repeat((m.sleep, 100), (web.call,)))
    return m.play(4000)


@pytest.mark.parametrize("wait, registers", [(RECEIVE, ""), (PPOLL, "di=0 si=1")])
def test_a_worker_that_asks_a_third_program_is_its_client(tmp_path, wait, registers):
    assert stalls(*lossy_lookups(wait, registers).write(tmp_path)) == [("timeout", None)]


@pytest.mark.parametrize("port, send, is_server", [(53, DATAGRAM, True), (40000, DATAGRAM, False),
                                                   (53, SEND, False)])
def test_a_port_that_was_chosen_is_a_servers(tmp_path, port, send, is_server):
    bound = snapshots.socket(1, 0, path=f"127.0.0.1:{port}", remote="*:0")
    seen = [snapshots.sleeper(900, "resolver", "udp_recvmsg", files=[bound])]
    result = snapshots.report(tmp_path, seen, story=lossy_lookups(POLL, send=send), ms=4000)
    assert (leading(result) == [("timeout", None)]) == is_server


@pytest.mark.parametrize("at_once, rounds, change, is_queue", [
    (2, 6, "", True), (1, 6, "", False), (2, 3, "", False), (2, 4, "", True),
    (2, 6, "in two parts", True), (2, 6, "one subscriber", False),
    (2, 6, "asked each time", False),
    (2, 6, "no answers", False), (2, 6, "on a timer", False)])
def test_a_burst_that_a_server_works_off_call_by_call(tmp_path, at_once, rounds, change, is_queue):
    gate = "gate" if change in ("in two parts", "one subscriber") else "nginx"
    backends = [f"api-{number} pid=700" for number in range(at_once)]
    story = Story(gate, "wrk", *backends)
    story.at(0, f"cpu0 sw idle R>{gate}", "cpu1 sw idle R>wrk",
             *(f"cpu{2 + n} sw idle R>api-{n}" for n in range(at_once)))
    for start in range(100, 3000, 1000):
        story.sleep("wrk", start - (90 if start == 100 else 990 - 100 * rounds), start - 1,
                    f"main;{POLL}", 1)
        story.sleep(gate, start - 90, start, f"main;{POLL}", 0, waker="wrk", by=CONNECT)
        since = start + 3.5
        for number, at in enumerate(range(start, start + 100 * rounds, 100)):
            call = at + (50 if change == "on a timer" and number == 4 else 3)
            for n in range(at_once):
                story.sleep(f"api-{n}", at + .5, call + n / 10, f"main;{RECEIVE}", 2 + n,
                            waker=gate, by=CONNECT)
                story.sleep(f"api-{n}", call + 1, at + 99, f"main;{SLEEP}", 2 + n)
            if change == "in two parts" and not number:
                story.sleep(gate, call + .02, call + .05, f"main;{POLL}", 0, waker="wrk", by=SEND)
            if change == "asked each time" and number:
                story.sleep(gate, at + 1.5, at + 2, f"main;{POLL}", 0, waker="wrk", by=SEND)
            story.sleep(gate, call + 1, at + 100, f"main;{POLL}", 0, waker="api-0", by=SEND)
            if change != "no answers" or number in (0, rounds - 2):
                story.sleep("wrk", since, at + 101, f"main;{POLL}", 1, waker=gate, by=SEND)
                since = at + 103.5
    assert (("queue", gate) in stalls(*story.write(tmp_path))) == is_queue


@pytest.mark.parametrize("answers, is_hang", [([50] * 3, True), ([1400] * 3, False),
                                              ([50, 50, 3000], True)])
def test_a_last_wait_that_is_no_longer_than_answers_took(tmp_path, answers, is_hang):
    m = Machine()
    shop = Server(m)

    def user():
        for ms in answers:
            yield from shop.call((m.sleep, ms))
        yield from m.sleep(4800 - m.now)
        yield from shop.call((m.block, f"main;{CONDITION}"))
    m.start("shop", shop.work()).start("user", user())
    assert stalls(*m.play(6000).write(tmp_path)) == [("hang", "shop")] * is_hang


@pytest.mark.parametrize("busy_turns, outcome", [(1, "no-stall"), (8, "unknown")])
def test_a_reader_that_never_speaks_is_no_client_of_an_idle_sender(tmp_path, busy_turns, outcome):
    m = Machine()
    turns = [m.run if turn < busy_turns else m.sleep for turn in range(8)]
    m.start("shipper", m.repeat((m.block, f"main;{RECEIVE}"), (m.run, .1)))
    m.start("app", m.repeat(*(step for turn in turns
                              for step in [(turn, 300), (wake, m, "shipper", SEND)])))
    assert report(*m.play(2500).write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("is_passed_on, expected", [(False, [("lock", "search")]), (True, [])])
def test_a_request_that_stands_still_behind_a_proxy(tmp_path, is_passed_on, expected):
    """The service had called its backend before the request came, unless it passes that on."""
    story = Story("nginx", "search", "catalog", "user")
    story.at(0, *(f"cpu{n} sw idle R>{name}"
                  for n, name in enumerate(["nginx", "search", "catalog", "user"])))
    for at in range(200, 3000, 700):
        asked = at + .2 if is_passed_on else at - 60
        story.sleep("catalog", at - 190, asked, f"main;{POLL}", 2, waker="search", by=CONNECT)
        story.sleep("catalog", asked + 1, at + 500, f"main;{POLL}", 2)
        story.sleep("user", at - 190, at - 1, f"main;{SLEEP}", 3)
        story.sleep("nginx", at - 190, at, f"main;{POLL}", 0, waker="user", by=CONNECT)
        story.sleep("search", at - 50, at + .1, f"main;{POLL}", 1, waker="nginx", by=CONNECT)
        for cpu, (name, waker) in enumerate([("nginx", "search"), ("search", "catalog")]):
            story.sleep(name, at + 1, at + 502 - cpu, f"main;{POLL}", cpu, waker=waker, by=SEND)
        story.sleep("user", at + .05, at + 503, f"main;{RECEIVE}", 3, waker="nginx", by=SEND)
    assert stalls(*story.write(tmp_path)) == expected


def test_an_event_loop_that_only_sends_has_not_timed_out_at_its_last_tick(tmp_path):
    m = Machine()
    m.start("sink", m.repeat((m.block, f"main;{POLL}"), (wake, m, "worker", SIGNAL)))
    m.start("worker process=sink", m.repeat((m.block, f"main;{CONDITION}"), (m.run, .1)))
    m.start("wrk", m.repeat((m.sleep, 100, f"main;{POLL}"), (wake, m, "sink", CONNECT)))
    assert stalls(*m.play(3000).write(tmp_path)) == []


def test_requests_that_were_behind_a_lock_before_the_capture_began(tmp_path):
    """The client is first seen as its answer wakes it."""
    story = Story("session pid=700", "holder pid=700", "psql")
    story.at(0, "cpu0 sw idle R>session", "cpu1 sw idle R>holder")
    story.sleep("session", 1, 400, f"main;{CONDITION}", 0)
    story.sleep("session", 400.1, 1300, f"main;{CONDITION}", 0, waker="holder", by=SIGNAL)
    story.at(1301, f"cpu0 session sched_waking psql target=2 [{SEND}]")
    story.at(1301.1, "cpu2 idle sched_wakeup psql target=2", "cpu2 sw idle R>psql")
    story.sleep("session", 1302, 1303, f"main;{RECEIVE}", 0, waker="psql", by=CONNECT)
    assert stalls(*story.write(tmp_path)) == [("lock", "holder")]


@pytest.mark.parametrize("apart_ms, is_throughout", [(400, True), (1000, False)])
def test_requests_that_a_proxy_is_seen_to_keep_now_and_then(tmp_path, apart_ms, is_throughout):
    """The others reach it while it is awake."""
    story = Story("proxy", "api-0 pid=700", "api-1 pid=700", "wrk")
    story.at(0, "cpu0 sw idle R>proxy", "cpu2 sw idle R>wrk", "cpu3 sw idle R>api-0",
             "cpu4 sw idle R>api-1")
    story.sleep("proxy", 1, 5, f"main;{POLL}", 0, waker="wrk", by=CONNECT)
    for at in range(100, 2300, 100):
        is_seen, turn = (at - 100) % apart_ms == 0, at // 100 % 2
        story.sleep(f"api-{turn}", max(at - 105, 1), at, f"main;{RECEIVE}", 3 + turn, waker="proxy",
                    by=CONNECT)
        if is_seen:
            story.sleep("proxy", at + 1, at + 20, f"main;{POLL}", 0, waker="wrk", by=SEND)
        story.sleep("proxy", at + 20 * is_seen + 1, at + 94, f"main;{POLL}", 0,
                    waker=f"api-{turn}", by=SEND)
        story.sleep("wrk", at + 20 * is_seen + .5, at + 96, f"main;{POLL}", 2, waker="proxy",
                    by=SEND)
    found = report(*story.write(tmp_path))["diagnoses"]
    assert any(each["kind"] == "queue" and each["delay_ns"] > 1400 * MS
               for each in found) == is_throughout


@pytest.mark.parametrize("is_answered, kind", [(True, []), (False, ["hang"])])
def test_a_reader_that_asks_a_server_about_each_piece(tmp_path, is_answered, kind):
    m = Machine()
    database = Server(m)
    m.start("db", database.work((m.sleep, 400)))
    m.start("reader tid=901 pid=901", m.repeat((database.call,) if is_answered else (m.sleep, 400)))
    m.start("yes tid=900 pid=900", m.repeat((m.run, 1), (m.block, f"{SYSCALL};pipe_write_[k]")))
    pipe = {"descriptor": 3, "kind": snapshots.PIPE, "inode": 7}
    seen = [snapshots.sleeper(900, "yes", "pipe_write", call=snapshots.WRITE,
                              files=[{**pipe, "writes": True}]),
            snapshots.sleeper(901, "reader", files=[{**pipe, "reads": True}])]
    result = snapshots.report(tmp_path, seen, story=m.play(2000))
    assert [each for each, _ in leading(result) if each == "hang"] == kind


def test_what_a_slow_reader_has_yet_to_read_is_no_queue_of_clients(tmp_path):
    m = Machine()
    pipe = Pipe(m)
    m.start("vault tid=900 pid=900", m.repeat((pipe.read,), (m.sleep, 50)))
    m.start("tar", m.repeat((m.run, 1), (pipe.write,)))
    files = [snapshots.socket(1, 0, listens=True),
             snapshots.socket(2, 0, was_accepted=True, has_unread=True)]
    result = snapshots.report(tmp_path, [snapshots.sleeper(900, "vault", files=files)],
                              story=m.play(2000))
    assert leading(result) == [("backpressure", "vault")]
