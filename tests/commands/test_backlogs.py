"""Servers that can take no request for a time, behind clients that are event loops."""
import itertools

import pytest
from support.machine import ACCEPT, CONDITION, CONNECT, SIGNAL, Machine, Server, wake
from support.reports import names, report, stalls
from support.stories import MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, Story

EVENT = f"{SYSCALL};eventfd_write_[k]"


@pytest.mark.parametrize("job_ms, rest_ms, is_queue", [(50, 0, True), (50, 12, False),
                                                       (20, 0, False)])
def test_a_helper_that_computes_one_job_after_another(tmp_path, job_ms, rest_ms, is_queue):
    """As in libuv's pool. A request comes in the middle of each job."""
    story = Story("node tid=700", "hasher pid=700", "wrk")
    story.at(0, "cpu0 sw idle R>node", "cpu1 sw idle R>hasher", "cpu2 sw idle R>wrk")
    for at in range(10, 2000, job_ms + rest_ms):
        middle, end = at + job_ms / 2, at + job_ms
        story.sleep("node", at + 2, middle, f"main;{POLL}", 0, waker="wrk", by=CONNECT)
        story.sleep("node", middle + 1, end, f"main;{POLL}", 0, waker="hasher", by=EVENT)
        story.sleep("wrk", middle + .5, end + 1, f"main;{POLL}", 2, waker="node", by=SEND)
        if rest_ms:
            story.sleep("hasher", end + .1, end + rest_ms, f"main;{CONDITION}", 1, waker="node",
                        by=SIGNAL)
    assert stalls(*story.write(tmp_path)) == [("queue", "hasher")] * is_queue


@pytest.mark.parametrize("calls, is_queue", [(1, True), (12, False)])
def test_calls_that_lead_to_one_answer_were_for_one_request(tmp_path, calls, is_queue):
    m = Machine()
    backend = Server(m)

    def serve():
        while True:
            for _ in range(3 if calls == 1 else 1):
                for _ in range(calls):
                    yield from m.run(.1)
                    yield from backend.call()
                yield from wake(m, "wrk", SEND)
            yield from m.block(f"main;{ACCEPT}")
    m.start("erp", backend.work((m.sleep, 100))).start("php-fpm", serve())

    def client():
        for answer in itertools.count(1):
            yield from m.block(f"main;{POLL}")
            yield from m.run(1)
            if calls > 1 or answer % 3 == 0:
                m.wake("php-fpm", CONNECT)
    found = stalls(*m.start("wrk", client()).play(3000).write(tmp_path))
    assert found == [("queue", "php-fpm")] * is_queue


def test_workers_that_wait_for_their_own_commands(tmp_path):
    """Apache reads a CGI script's output in epoll, where it hears no other client."""
    m, numbers = Machine(), itertools.count()

    def script():
        yield from m.sleep(100)
        m.wake("apache2", f"{SYSCALL};pipe_write_[k]")
        yield from m.run(.1)
        m.exit()

    def serve():
        m.start(f"cgi-{next(numbers)}", script(), "forks")
        yield from m.block(f"main;{POLL}")
        yield from wake(m, "wrk", SEND)
        yield from m.run(.2)
    m.start("apache2", m.repeat((serve,)))
    m.start("wrk", m.repeat((m.block, f"main;{POLL}"), (m.run, 1)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("queue", "apache2")]


def test_a_client_waits_for_a_backlog_between_its_timers_too(tmp_path):
    """Its threads take turns at polling, as Go's do."""
    story = Story("php-fpm", "erp", "wrk tid=700", "wrk-1 pid=700")
    story.at(0, "cpu0 sw idle R>php-fpm", "cpu1 sw idle R>erp", "cpu2 sw idle R>wrk",
             "cpu3 sw idle R>wrk-1")
    for at in range(100, 2100, 100):
        story.sleep("erp", at - .5, at + 1, f"main;{ACCEPT}", 1, waker="php-fpm", by=CONNECT)
        story.sleep("php-fpm", at + 2, at + 99, f"main;{RECEIVE}", 0, waker="erp", by=SEND)
        (one, cpu), (other, other_cpu) = [("wrk", 2), ("wrk-1", 3)][::1 if at % 200 else -1]
        story.sleep(one, at + .1, at + 60, f"main;{POLL}", cpu)
        story.sleep(other, at + 60, at + 100, f"main;{POLL}", other_cpu, waker="php-fpm", by=SEND)
    first = report(*story.write(tmp_path))["diagnoses"][0]
    assert (first["kind"], names(first["victims"])) == ("queue", ["wrk", "wrk-1"])
    assert first["delay_ns"] == pytest.approx(2000 * MS, rel=.05)


@pytest.mark.parametrize("begun_by, is_asked, is_queue", [
    ("timer", True, True), ("timer", False, False), ("request", True, False)])
def test_a_loop_that_blocks_in_a_chore_while_its_proxy_hears_requests(tmp_path, begun_by, is_asked,
                                                                      is_queue):
    story = Story("node", "nginx", "wrk")
    story.at(0, "cpu0 sw idle R>node", "cpu1 sw idle R>nginx", "cpu2 sw idle R>wrk")
    for at in range(100, 2100, 500):
        story.sleep("nginx", at - 90, at - 20, f"main;{POLL}", 1, waker="wrk", by=CONNECT)
        story.sleep("node", at - 90, at - 19, f"main;{POLL}", 0, waker="nginx", by=CONNECT)
        waker = {"waker": "nginx", "by": CONNECT} if begun_by == "request" else {}
        story.sleep("node", at - 18, at, f"main;{POLL}", 0, **waker)
        story.sleep("node", at + 1, at + 399, f"main;{SYSCALL};do_nanosleep_[k]", 0)
        if is_asked:
            story.sleep("nginx", at + 1, at + 40, f"main;{POLL}", 1, waker="wrk", by=CONNECT)
        story.sleep("nginx", at + 41, at + 400, f"main;{POLL}", 1, waker="node", by=SEND)
        story.sleep("wrk", at + 41, at + 401, f"main;{POLL}", 2, waker="nginx", by=SEND)
    assert stalls(*story.write(tmp_path)) == [("queue", "node")] * is_queue


@pytest.mark.parametrize("wait", [POLL, RECEIVE], ids=["a loop", "a blocking client"])
@pytest.mark.parametrize("is_kept", [True, False])
def test_a_request_that_waits_for_a_connection_to_a_backend_without_a_pool(tmp_path, wait, is_kept):
    """The backend has a thread for each call. Another user's request hides the answer's route."""
    calls = range(100, 2100, 200)
    story = Story("api", "user-1", "user-2", *(f"erp-{at} pid=900" for at in calls))
    story.at(0, "cpu0 sw idle R>api", "cpu1 sw idle R>user-1", "cpu2 sw idle R>user-2")
    for cpu, at in enumerate(calls, 3):
        erp, call = f"erp-{at}", at + (101 if is_kept else 21)
        story.at(0, f"cpu{cpu} sw idle R>{erp}")
        story.sleep(erp, 1, call, f"main;{ACCEPT}", cpu, waker="api", by=CONNECT)
        story.sleep(erp, call + 1, at + 299, f"main;{SLEEP}", cpu)
        story.sleep("api", at + 2, at + 20, f"main;{POLL}", 0, waker="user-1", by=CONNECT)
        if at > 100:
            story.sleep("api", at + 22, at + 100, f"main;{POLL}", 0, waker=f"erp-{at - 200}",
                        by=SEND)
        if wait == RECEIVE:
            story.sleep("api", at + 102, at + 150, f"main;{POLL}", 0, waker="user-2", by=CONNECT)
        story.sleep("user-1", at + 20.5, at + (151 if wait == RECEIVE else 100.5), f"main;{wait}",
                    1, waker="api", by=SEND)
        story.sleep("user-2", at - 45, at + 149, f"main;{SLEEP}", 2)
    assert (("queue", "api") in stalls(*story.write(tmp_path))) == is_kept


@pytest.mark.parametrize("has_spare", [False, True])
def test_a_quick_request_behind_a_call_that_began_before_it(tmp_path, has_spare):
    """The export's answer wakes nobody. Only in a full pool is the route sure of its worker."""
    story = Story("nginx", "app-1 pid=700", "app-2 pid=700", "acceptor pid=700", "erp", "user")
    story.at(0, *(f"cpu{cpu} sw idle R>{name}" for cpu, name in enumerate(
        ["nginx", "app-1", "app-2", "acceptor", "erp", "user"])))
    for at in range(100, 3100, 600):
        story.sleep("app-1", at - 50, at, f"main;{RECEIVE}", 1, waker="nginx", by=CONNECT)
        story.sleep("erp", at - 50, at + 1, f"main;{ACCEPT}", 4, waker="app-1", by=CONNECT)
        story.sleep("app-1", at + 2, at + 500, f"main;{RECEIVE}", 1, waker="erp", by=SEND)
        story.sleep("user", at - 90, at + 99, f"main;{SLEEP}", 5)
        story.sleep("nginx", at + 1, at + 100, f"main;{POLL}", 0, waker="user", by=CONNECT)
        story.sleep("acceptor", at - 400 * (at > 100), at + 101, f"main;{ACCEPT}", 3,
                    waker="nginx", by=CONNECT)
        story.sleep("nginx", at + 102, at + 502, f"main;{POLL}", 0, waker="app-1", by=SEND)
        story.sleep("user", at + 100.5, at + 503, f"main;{RECEIVE}", 5, waker="nginx", by=SEND)
        if has_spare:
            story.sleep("app-2", at - 50, at + 540, f"main;{RECEIVE}", 2, waker="nginx", by=CONNECT)
    assert (("queue", "app-1") in stalls(*story.write(tmp_path))) == (not has_spare)


@pytest.mark.parametrize("backend, is_queue", [("erp", True), ("beanstalkd", False)])
def test_a_long_poll_is_a_wait_for_work(tmp_path, backend, is_queue):
    m = Machine()
    server = Server(m)
    m.start(backend, server.work((m.sleep, 100)))
    m.start("php-fpm", m.repeat((m.run, .1), (server.call,), (wake, m, "wrk", SEND)))
    m.start("wrk", m.repeat((m.block, f"main;{POLL}"), (m.run, 1)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("queue", "php-fpm")] * is_queue


def test_a_worker_that_waits_for_its_client_to_hang_up_is_not_free(tmp_path):
    m = Machine()
    backend = Server(m)
    m.start("erp", backend.work((m.sleep, 100)))
    m.start("php-fpm", m.repeat((m.run, .1), (backend.call,), (wake, m, "wrk", SEND),
                                (m.block, f"main;{RECEIVE}")))
    m.start("wrk", m.repeat((m.block, f"main;{POLL}"),
                            (wake, m, "php-fpm", f"{SYSCALL};unix_stream_read_generic_[k];"
                             "sock_wfree_[k];unix_write_space_[k]")))
    assert stalls(*m.play(2000).write(tmp_path)) == [("queue", "php-fpm")]


def test_a_queue_that_only_the_proxy_can_see_in_a_server_without_a_pool(tmp_path):
    """The server keeps the proxy's request until one of its calls is over."""
    calls = range(100, 2100, 100)
    story = Story("nginx", "api", "wrk", *(f"erp-{at} pid=900" for at in calls))
    story.at(0, "cpu0 sw idle R>nginx", "cpu1 sw idle R>api", "cpu2 sw idle R>wrk")
    story.sleep("nginx", 1, 5, f"main;{POLL}", 0, waker="wrk", by=CONNECT)
    for cpu, at in enumerate(calls, 3):
        erp = f"erp-{at}"
        story.at(0, f"cpu{cpu} sw idle R>{erp}")
        story.sleep(erp, 1, at, f"main;{RECEIVE}", cpu, waker="api", by=CONNECT)
        story.sleep(erp, at + 95, 2500, f"main;{RECEIVE}", cpu)
        story.sleep("nginx", at + 1, at + 19, f"main;{POLL}", 0, waker="wrk", by=SEND)
        story.sleep("api", at + 1, at + 20, f"main;{POLL}", 1, waker="nginx", by=CONNECT)
        story.sleep("api", at + 21, at + 94, f"main;{POLL}", 1, waker=erp, by=SEND)
        story.sleep("nginx", at + 21, at + 96, f"main;{POLL}", 0, waker="api", by=SEND)
        story.sleep("wrk", at + 20, at + 97, f"main;{POLL}", 2, waker="nginx", by=SEND)
    assert ("queue", "api") in stalls(*story.write(tmp_path))


@pytest.mark.parametrize("change", ["a worker is replaced", "one is added", "another pool idles",
                                    "the client has idle loops"])
def test_a_full_pool_stays_full_whatever_happens_beside_it(tmp_path, change):
    m = Machine()
    backend, admin = Server(m), Server(m, idle=ACCEPT)

    def work(delay_ms, requests=99):
        yield from m.run(delay_ms)
        for _ in range(requests):
            yield from m.run(.1)
            yield from backend.call()
            yield from wake(m, "wrk", SEND)
        m.exit()

    def fork(at_ms):
        yield from m.sleep(at_ms)
        m.start("php-fpm-3", work(1), "forks")
        yield from m.sleep(9000)
    for n in range(3):
        m.start(f"erp-{n} pid=900", backend.work((m.sleep, 100)))
    m.start("php-fpm-1", work(1, 20 if change == "a worker is replaced" else 99))
    m.start("php-fpm-2", work(50))
    m.start("wrk tid=700", m.repeat((m.block, f"main;{POLL}"), (m.run, 1)))
    if change == "another pool idles":
        m.start("php-fpm-9", admin.work((m.run, 1)))
        m.start("curl", m.repeat((m.sleep, 400), (admin.call,)))
    elif change == "the client has idle loops":
        m.start("stats pid=700", m.repeat((m.sleep, 50, f"main;{POLL}"), (m.run, .1)))
    else:
        m.start("php-fpm-0", fork(2010 if change == "a worker is replaced" else 3700))
    first = report(*m.play(4000).write(tmp_path))["diagnoses"][0]
    assert (first["kind"], names(first["victims"])) == ("queue", ["wrk"])
    assert first["delay_ns"] == pytest.approx(4000 * MS, rel=.1)
