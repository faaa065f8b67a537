"""Sleeps between connections that fail."""
import pytest
from support.machine import ACCEPT, CONNECT, PACKET, PPOLL, Machine, Server
from support.reports import report, stalls
from support.stories import MS, POLL, RECEIVE, SEND, SLEEP, TIMER, Story

DEAD, LIVE = "10.1.2.3 5672", "10.1.2.4 5672"
TIMEOUT = [("timeout", None)]


def connect(m, destination=DEAD):
    m.say(f"{m.current} connect begins {destination} socket={m.cpus[m.current]}")
    yield from m.run(1)
    m.story.at(m.now, f"cpu0 idle connect {'succeeds' if destination == LIVE else 'fails'} "
               f"{destination} socket={m.cpus[m.current]}")


def play(m, tmp_path, ms=2010):
    return m.play(ms).write(tmp_path)


@pytest.mark.parametrize("stack", [SLEEP, POLL])
@pytest.mark.parametrize("destination, name", [
    (DEAD, "10.1.2.3:5672"), ("0.0.0.0 53", "[an IPv6 address]:53")])
def test_retries_at_a_steady_pace_name_their_destination(tmp_path, stack, destination, name):
    m = Machine()
    m.start("feed", m.repeat((connect, m, destination), (m.sleep, 200, f"main;publish;{stack}")))
    [first] = report(*play(m, tmp_path))["diagnoses"]
    assert (first["kind"], first["rule"], first["subject"], first["delay_ns"]) == (
        "timeout", "failed-connections", f"feed in publish to connect to {name}", 2000 * MS)


@pytest.mark.parametrize("destinations, expected", [
    ([LIVE], []), ([DEAD, LIVE], []), ([LIVE, DEAD], []), ([DEAD, "10.1.2.5 1"], TIMEOUT)],
    ids=["connects", "falls back", "one of several", "all are down"])
def test_a_round_in_which_an_attempt_succeeds_is_no_retry(tmp_path, destinations, expected):
    m = Machine()
    m.start("feed", m.repeat(*[(connect, m, each) for each in destinations], (m.sleep, 200)))
    assert stalls(*play(m, tmp_path)) == expected


@pytest.mark.parametrize("failures, then, retried_ms", [
    (2, LIVE, 0), (3, LIVE, 900), (3, None, 600)], ids=["twice", "recovers", "gives up"])
def test_retries_count_only_while_they_last(tmp_path, failures, then, retried_ms):
    m = Machine()

    def feed():
        for destination in [DEAD] * failures + [then] * bool(then):
            yield from connect(m, destination)
            yield from m.sleep(300)
        yield from m.repeat((m.sleep, 300))
    m.start("feed", feed())
    found = report(*play(m, tmp_path, 3000))["diagnoses"]
    assert sum(each["delay_ns"] for each in found) == retried_ms * MS


def test_a_backoff_between_failed_connections_names_their_destination(tmp_path):
    m = Machine()
    m.start("feed", m.repeat(*(step for ms in (100, 200, 400, 800)
                               for step in [(connect, m), (m.sleep, ms)])))
    assert [each["rule"] for each in report(*play(m, tmp_path))["diagnoses"]] == [
        "failed-connections"]


def test_a_refusal_that_comes_from_another_machine(tmp_path):
    m = Machine()

    def attempt():
        m.say(f"feed connect begins {DEAD}")
        m.story.at(m.now + 2, f"cpu0 idle connect fails {DEAD}")
        yield from m.run(.1)
        yield from m.sleep(2, f"main;{POLL}", by=PACKET)
    m.start("feed", m.repeat((attempt,), (m.sleep, 200)))
    assert stalls(*play(m, tmp_path)) == TIMEOUT


def test_attempts_that_overlap_each_have_a_failure(tmp_path):
    m = Machine()
    for name in "feed-1", "feed-2":
        m.start(name, m.repeat((connect, m), (m.sleep, 200)))
    assert report(*play(m, tmp_path))["diagnoses"][0]["delay_ns"] == 4000 * MS


def test_the_sleep_that_the_capture_cuts_off_is_a_retry_too(tmp_path):
    m = Machine()

    def feed():
        for _ in range(3):
            yield from connect(m)
            yield from m.sleep(300, f"main;{POLL}")
        yield from connect(m)
        yield from m.block(f"main;{POLL}")
    m.start("feed", feed())
    assert report(*play(m, tmp_path, 1104))["diagnoses"][0]["delay_ns"] == 1100 * MS


def test_a_program_that_goes_on_with_its_work_is_not_stalled(tmp_path):
    m = Machine()
    store = Server(m)
    m.start("store", store.work((m.run, 1)))
    m.start("feed", m.repeat((connect, m), (store.call,), (m.sleep, 200)))
    assert stalls(*play(m, tmp_path)) == []


@pytest.mark.parametrize("work, is_stall", [
    ((Machine.run, 60), True), ((Machine.run, 70), False),
    ((Machine.sleep, 5, f"main;{RECEIVE}", "S", PACKET), False)],
    ids=["a little work", "a quarter is work", "a remote call"])
def test_a_program_that_has_other_work_is_not_stalled(tmp_path, work, is_stall):
    m = Machine()
    m.start("etl", m.repeat((connect, m), (m.run, .5), (work[0], m, *work[1:]), (m.sleep, 200)))
    assert stalls(*play(m, tmp_path)) == TIMEOUT * is_stall


@pytest.mark.parametrize("stack, has_client, expected", [
    (SLEEP, True, TIMEOUT), (SLEEP, False, []), (POLL, True, [])],
    ids=["in a request", "a health check", "in an event loop"])
def test_a_server_is_stalled_only_within_a_request(tmp_path, stack, has_client, expected):
    m = Machine()
    server = Server(m, idle=ACCEPT)
    steps = [(connect, m), (m.sleep, 20, f"main;{stack}")] * 4
    m.start("api pid=500", server.work(*steps * has_client, (m.run, 1)))
    if not has_client:
        m.start("checker pid=500", m.repeat(*steps))
    m.start("client", m.repeat((m.sleep, 10), (server.call,)))
    assert stalls(*play(m, tmp_path)) == expected


@pytest.mark.parametrize("change, lost_ms", [
    ({}, 4 * 298), ({"ms": 110}, 4 * 108), ({"ms": 90}, 0), ({"end": "succeeds"}, 0),
    ({"by": TIMER}, 0), ({"wait": PPOLL}, 0), ({"client": POLL}, 4 * 298),
    ({"client": RECEIVE}, 0)],
    ids=["remote clients", "110 ms", "90 ms", "slow", "a health check", "no event loop",
         "a local event loop", "a client that waits"])
def test_a_proxy_whose_attempts_get_no_answer(tmp_path, change, lost_ms):
    """Another request comes halfway through each."""
    ms, wait = change.get("ms", 300), f"main;{change.get('wait', POLL)}"
    story = Story("nginx", "user").at(0, "cpu0 sw idle R>nginx", "cpu1 sw idle R>user")
    for at in range(100, 2000, 500):
        if "client" in change:
            story.sleep("nginx", at - 50, at, wait, waker="user", by=CONNECT)
            story.sleep("user", at + 1, at + ms + 1, f"main;{change['client']}", 1,
                        waker="nginx", by=SEND)
        else:
            story.sleep("nginx", at - 50, at, wait, by=change.get("by", PACKET))
        story.at(at + .5, f"cpu0 nginx connect begins {DEAD}")
        story.sleep("nginx", at + 1, at + ms / 2, wait, by=PACKET)
        story.sleep("nginx", at + ms / 2 + 1, at + ms, wait)
        story.at(at + ms + .5, f"cpu0 nginx connect {change.get('end', 'fails')} {DEAD}")
    found = report(*story.write(tmp_path))["diagnoses"]
    assert [(each["subject"], each["delay_ns"], each["gain"]) for each in found
            if each["rule"] == "unanswered-connections"] == [
        ("nginx in main to connect to 10.1.2.3:5672", lost_ms * MS, None)] * bool(lost_ms)
