"""Sleeps between connections that fail."""
import pytest
from support.machine import ACCEPT, Machine, Server
from support.reports import report, stalls
from support.stories import MS, POLL, SLEEP

DEAD, LIVE = "10.1.2.3 5672", "10.1.2.4 5672"
TIMEOUT = [("timeout", None)]


def connect(m, destination=DEAD):
    m.say(f"{m.current} connect begins {destination}")
    yield from m.run(1)
    if destination != LIVE:
        m.story.at(m.now, f"cpu0 idle connect fails {destination}")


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
    ([LIVE], []), ([DEAD, LIVE], []), ([LIVE, DEAD], TIMEOUT), ([DEAD, "10.1.2.5 1"], TIMEOUT)],
    ids=["connects", "falls back", "fails last", "all are down"])
def test_the_last_attempt_before_a_sleep_decides(tmp_path, destinations, expected):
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
