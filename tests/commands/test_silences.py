"""Servers that answer late or never, where no client's wait shows why."""
import pytest
from support import snapshots
from support.machine import CONDITION, CONNECT, PPOLL, SIGNAL, Machine, Server, wake
from support.reports import finding_ids, name_of, report, stalls
from support.stories import POLL, RECEIVE, SEND, SYSCALL, Story

DATAGRAM = f"{SYSCALL};udp_sendmsg_[k]"


def leading(result):
    return [(each["kind"], name_of(each["culprit"])) for each in result["diagnoses"]
            if each["is_stall"]]


@pytest.mark.parametrize("answers, unanswered, parks, ms, outcome", [
    (5, 12, True, 2500, "stall"), (5, 12, False, 2500, "unknown"), (17, 0, True, 2500, "no-stall"),
    (5, 2, False, 2500, "no-stall"), (5, 7, False, 1300, "no-stall"),
    (2, 12, False, 2500, "no-stall")],
    ids=["workers park", "workers idle", "healthy", "two requests", "briefly", "seldom answered"])
def test_a_server_that_stops_answering_an_event_loop(tmp_path, answers, unanswered, parks, ms,
                                                     outcome):
    m = Machine()

    def client():
        for _ in range(answers):
            yield from m.sleep(99, f"main;{POLL}")
            yield from wake(m, "shop", CONNECT)
            yield from m.block(f"main;{POLL}")
        for number in range(100):
            yield from m.sleep(99, f"main;{POLL}")
            yield from wake(m, "shop" if number < unanswered else "log", CONNECT)

    def server():
        for number in range(100):
            yield from m.block(f"main;{POLL}")
            yield from m.run(.5)
            if number < answers:
                m.wake("wrk", SEND)
            elif parks:
                m.wake(f"worker-{number - answers}", SIGNAL)
    for number in range(12 * parks):
        m.start(f"worker-{number} pid=700", m.repeat(
            (m.block, f"main;{CONDITION}"), (m.run, .1)))
    m.start("shop pid=700", server()).start("wrk", client())
    m.start("log", m.repeat((m.block, f"main;{POLL}"), (m.run, .5), (wake, m, "wrk", SEND)))
    result = report(*m.play(ms).write(tmp_path))
    assert result["outcome"] == outcome
    assert leading(result) == [("hang", "worker-0")] * (outcome == "stall")
    assert ("unanswered-requests" in finding_ids(result)) == (outcome == "unknown")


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


@pytest.mark.parametrize("files, calls_out, is_timeout", [
    (None, False, True), ([], False, False), ([snapshots.socket(1, 0)], False, True),
    ([], True, True)], ids=["not seen", "calls nobody", "has called", "calls others"])
def test_a_server_that_answers_after_a_long_timer(tmp_path, files, calls_out, is_timeout):
    m = Machine()
    api, cache = Server(m), Server(m)
    steps = [(m.sleep, 950, f"main;{POLL}"), *[(cache.call, (m.run, 1))] * calls_out]
    m.start("cache", cache.work()).start("api pid=900", api.work(*steps))
    m.start("user", m.repeat((m.sleep, 10), (api.call,)))
    seen = [] if files is None else [snapshots.sleeper(900, "api", "do_epoll_wait", files=files)]
    result = snapshots.report(tmp_path, seen, story=m.play(3000), ms=3000)
    assert leading(result) == [("timeout", None)] * is_timeout


def lossy_lookups(wait, registers=""):
    """Every third query is lost, and asked again after 500 ms."""
    m, queries = Machine(), []
    web = Server(m)

    def resolver():
        while True:
            yield from m.block(f"main;{SYSCALL};udp_recvmsg_[k]")
            yield from m.run(.5)
            if len(queries) % 3:
                m.wake("web", DATAGRAM)

    def look_up():
        queries.append(m.now)
        yield from wake(m, "resolver", DATAGRAM)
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


@pytest.mark.parametrize("port, is_server", [(53, True), (40000, False)])
def test_a_port_that_was_chosen_is_a_servers(tmp_path, port, is_server):
    bound = snapshots.socket(1, 0, path=f"127.0.0.1:{port}", remote="*:0")
    seen = [snapshots.sleeper(900, "resolver", "udp_recvmsg", files=[bound])]
    result = snapshots.report(tmp_path, seen, story=lossy_lookups(POLL), ms=4000)
    assert (leading(result) == [("timeout", None)]) == is_server
