"""Scenes that meet all of a rule's conditions but one."""
import pytest
from support.machine import (ACCEPT, BARE_WAIT, BARE_WAKE, CONDITION, CONNECT, PACKET, PPOLL,
                             SIGNAL, Lock, Machine, Server, wake)
from support.reports import causes, name_of, report, stalls
from support.stories import MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, TIMER, Story
from support.tools import run


def test_a_hog_may_be_the_victim_of_something_else(tmp_path):
    m = Machine()
    m.story.threads.append("thread zstd-0 tid=700")
    m.start("web", m.repeat((m.sleep, 50), (m.run, 1), (m.preempted, 100, "zstd-0"), (m.run, 1)))
    m.start("reader process=zstd-0", m.repeat((m.disk, 400), (m.run, 1)))
    assert {"disk", "pinned"} <= dict(stalls(*m.play(2000).write(tmp_path))).keys()


@pytest.mark.parametrize("caller, is_backoff", [("retry", True), ("runtime.usleep", False)])
def test_gos_monitor_naps_ever_longer_while_it_is_idle(tmp_path, caller, is_backoff):
    m = Machine()
    m.start("app", m.repeat(*((m.sleep, 10 * 2**n, f"main;{caller};{SLEEP}") for n in range(6))))
    assert stalls(*m.play(3000).write(tmp_path)) == [("timeout", None)] * is_backoff


def test_a_backend_that_reads_the_request_late_is_no_slow_reader(tmp_path):
    """Its reading wakes the caller's poll, as room would. But it also answers."""
    m = Machine()
    web, backend = Server(m, idle=ACCEPT), Server(m, wait=PPOLL)
    m.start("db", backend.work((m.sleep, 100), (wake, m, "web", RECEIVE), (m.run, 1)))
    m.start("web", web.work((backend.call,), (m.block, f"main;{PPOLL}")))
    m.start("user", m.repeat((m.sleep, 10), (web.call,)))
    assert "backpressure" not in dict(causes(*m.play(2000).write(tmp_path)))


def test_a_long_wait_for_an_own_thread_that_called_nobody(tmp_path):
    m = Machine()
    ring = f"{SYSCALL};eventfd_write_[k]"
    m.start("io", m.repeat((m.block, f"main;{POLL}"), (m.sleep, 300), (wake, m, "caller", ring)))
    m.start("caller process=io", m.repeat((wake, m, "io", ring), (m.block, f"main;{PPOLL}")))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == "no-stall"


def test_a_holder_that_has_a_cpu_is_not_why_another_spins(tmp_path):
    """It was preempted for the first 400 ms, and then runs on the other CPU."""
    story = Story("match", "flusher prio=139")
    story.at(0, "cpu0 sw idle R>flusher", "flusher sample [main;sum]")
    story.at(1, "cpu0 sw flusher R>match [main;sum]").at(401, "cpu1 sw idle R>flusher")
    for ms in range(10, 610, 10):
        story.at(ms, "cpu0 match sample [main;shm_lock]")
    story.at(601, f"cpu0 sw match S>idle [main;{SLEEP}]", f"cpu1 sw flusher S>idle [main;{SLEEP}]")
    assert report(*story.write(tmp_path))["diagnoses"][0]["delay_ns"] == pytest.approx(
        400 * MS, rel=.03)


def test_a_gateway_that_calls_two_backends_in_turn_holds_nothing_back(tmp_path):
    m = Machine()
    gateway = Server(m)
    first, second = (Server(m, idle=ACCEPT, wait=POLL) for _ in range(2))
    m.start("auth", first.work((m.sleep, 200))).start("store", second.work((m.sleep, 20)))
    m.start("gateway", gateway.work((m.run, .1), (first.call,), (m.run, .1), (second.call,),
                                    (m.run, .1)))
    m.start("user", m.repeat((m.sleep, 10), (gateway.call,)))
    assert causes(*m.play(2000).write(tmp_path))[0] == ("dependency", "auth")


def test_a_dealer_that_only_looks_in_now_and_then_gathers_nothing(tmp_path):
    """The slow worker's result comes while the dealer has waited for 30 ms of the 180."""
    story, pipe = Story("boss", "shard-0", "shard-1"), f"main;{SYSCALL};pipe_read_[k]"
    write = f"{SYSCALL};pipe_write_[k]"
    story.at(0, "cpu0 sw idle R>boss", "cpu1 sw idle R>shard-0", "cpu2 sw idle R>shard-1")
    story.at(0, f"cpu3 sw tick S>idle [main;{SLEEP}]")
    for at in range(0, 2000, 200):
        story.sleep("boss", at + 100, at + 130, pipe, 0, waker="shard-1", by=write)
        story.sleep("boss", at + 1, at + 99, f"main;{SLEEP}", 0)
        story.sleep("boss", at + 131, at + 199, f"main;{SLEEP}", 0)
        story.sleep("shard-0", at + 20, at + 200, pipe, 1, waker="boss", by=write)
        story.sleep("shard-1", at + 190, at + 200.1, pipe, 2, waker="boss", by=write)
    assert stalls(*story.write(tmp_path)) == []


def test_java_threads_that_queue_for_monitors_behind_those_that_retry(tmp_path):
    m = Machine()
    enter = f"main;ObjectMonitor::EnterI;{CONDITION}"

    def queue(monitor):
        yield from m.run(5)
        yield from m.block(enter, registers=f"di={monitor} si=128")
    m.start("java tid=700", m.sleep(9000))
    for n in range(2):
        m.start(f"exec-{n} pid=700", queue(4096 * (n + 1)))
    for name in "settle", "refund":
        m.start(f"{name} pid=700", m.repeat((m.sleep, 1000, f"main;{CONDITION}")))
    first = report(*m.play(3100).write(tmp_path, program="/lib/libjvm.so"))["diagnoses"][0]
    assert (first["kind"], name_of(first["culprit"]) in ("settle", "refund")) == ("hang", True)


def test_a_proxy_that_passes_a_request_on_at_once_kept_nothing(tmp_path):
    """The backend is a loop that answers on timers, and a second user's request wakes it."""
    story = Story("nginx", "node", "user-0", "user-1")
    story.at(0, *(f"cpu{n} sw idle R>{name}"
                  for n, name in enumerate(["nginx", "node", "user-0", "user-1"])))
    for at in range(0, 2000, 400):
        for n, start in enumerate([at + 10, at + 110]):
            since, answer = (at + 1, at + 210) if not n else (at + 13, at + 310)
            story.sleep("nginx", since, start, f"main;{POLL}", 0, waker=f"user-{n}", by=CONNECT)
            story.sleep("node", since, start + 1, f"main;{POLL}", 1, waker="nginx", by=CONNECT)
            story.sleep("node", answer - 96, answer, f"main;{POLL}", 1)
            story.sleep("nginx", answer - 96, answer + 1, f"main;{POLL}", 0, waker="node", by=SEND)
            story.sleep(f"user-{n}", start + .5, answer + 2, f"main;{RECEIVE}", 2 + n,
                        waker="nginx", by=SEND)
    only, = report(*story.write(tmp_path))["diagnoses"]
    assert (only["kind"], name_of(only["culprit"])) == ("dependency", "node")
    assert only["delay_ns"] == pytest.approx(10 * 200 * MS, rel=.02)


def test_a_backends_own_proxy_did_not_hold_back_the_gateways_next_call(tmp_path):
    """It answers another client just after the gateway."""
    m = Machine()
    gateway = Server(m)
    proxy = Server(m, wait=POLL)
    auth, store = (Server(m, idle=ACCEPT, wait=POLL) for _ in range(2))

    def relay():
        yield from auth.call()
        yield from wake(m, "gateway", SEND)
        yield from wake(m, "other", SEND)
        yield from m.run(.1)
    m.start("auth", auth.work((m.sleep, 200))).start("store", store.work((m.sleep, 20)))
    m.start("proxy", proxy.work((m.run, .1), (relay,)))
    m.start('other comm="curl"', m.repeat((m.block, f"main;{RECEIVE}"), (m.run, 1)))
    m.start("gateway", gateway.work((m.run, .1), (proxy.call,), (m.run, 1), (store.call,),
                                    (m.run, .1)))
    m.start("user", m.repeat((m.sleep, 10), (gateway.call,)))
    assert causes("--comm=user", *m.play(2000).write(tmp_path))[0] == ("dependency", "auth")


def test_a_server_behind_a_proxy_that_stands_still_until_anothers_call_is_over(tmp_path):
    threads = "nginx", "api", "store", "user"
    story = Story(*threads).at(0, *(f"cpu{n} sw idle R>{name}" for n, name in enumerate(threads)))
    for at in range(0, 2000, 500):
        story.sleep("store", at + 1, at + 30, f"main;{ACCEPT}", 2, waker="api", by=CONNECT)
        story.sleep("store", at + 31, at + 450, f"main;{SLEEP}", 2)
        story.sleep("user", at + 1, at + 49, f"main;{SLEEP}", 3)
        story.sleep("nginx", at + 1, at + 50, f"main;{POLL}", 0, waker="user", by=CONNECT)
        story.sleep("api", at + 31, at + 451, f"main;{POLL}", 1, waker="store",
                    by=SEND)
        story.sleep("nginx", at + 52, at + 452, f"main;{POLL}", 0, waker="api", by=SEND)
        story.sleep("user", at + 50.5, at + 453, f"main;{RECEIVE}", 3, waker="nginx", by=SEND)
    assert stalls(*story.write(tmp_path)) == [("lock", "api")]


@pytest.mark.parametrize("caller, is_lock", [("tpool::thread_pool_generic::submit_task", False),
                                             ("release", True)])
def test_workers_that_submit_tasks_to_each_other_hand_on_no_lock(tmp_path, caller, is_lock):
    """Only the name tells this from a lock whose holder sleeps."""
    m, submit = Machine(), f"{caller};{BARE_WAKE}"
    for n in range(3):
        m.start(f"worker-{n} pid=700", m.repeat(
            (m.block, BARE_WAIT), (wake, m, f"worker-{n + 1}", submit),
            (m.sleep, .05, f"main;tidy;{CONDITION}")))
    m.start("clock tid=700", m.repeat((m.block, CONDITION), (m.run, .1), (m.sleep, 20, CONDITION),
                                      (wake, m, "worker-0", submit), (m.sleep, .01, CONDITION)))
    m.start("session pid=700", m.repeat((m.sleep, 200), (wake, m, "clock", SIGNAL)))
    assert stalls(*m.play(3000).write(tmp_path)) == [("lock", "clock")] * is_lock


@pytest.mark.parametrize("asks", [False, True], ids=["heartbeats", "answers"])
def test_a_poll_that_input_ends_at_once_only_times_out_if_it_asked(tmp_path, asks):
    """Three workers write to their manager's pipe, 10 ms apart, and then no more."""
    m, write = Machine(), f"{SYSCALL};pipe_write_[k]"
    poll, one = f"main;{PPOLL}", "di=4096 si=1"

    def manager():
        for number in range(3):
            if asks:
                m.wake(f"worker-{number}", write)
            yield from m.block(poll, registers=one)
            yield from m.run(1)
        while True:
            yield from m.sleep(1000, poll, registers=one)
            yield from m.run(1)

    def worker(number):
        yield from m.block(f"main;{POLL}") if asks else m.sleep(10 * number + 1, f"main;{POLL}")
        yield from m.run(10)
        m.wake("manager", write)
        yield from m.block(f"main;{POLL}")
    for number in range(3):
        m.start(f"worker-{number}", worker(number))
    m.start("manager", manager())
    assert stalls(*m.play(4000).write(tmp_path)) == [("timeout", None)] * asks


@pytest.mark.parametrize("wait, queue_ms, period_ms, is_stall", [
    (POLL, 110, 440, True), (POLL, 90, 360, False), (POLL, 110, 600, False),
    (RECEIVE, 110, 440, False)], ids=["a quarter", "brief", "under a fifth", "a blocking client"])
def test_a_queue_for_an_event_loop_that_is_busy_too(tmp_path, wait, queue_ms, period_ms, is_stall):
    m = Machine()
    server = Server(m, wait=wait)

    def batch():
        yield from m.sleep(5)
        while True:
            yield from server.call((m.run, queue_ms + 1))
            yield from m.sleep(period_ms - queue_ms - 1)

    def client():
        yield from m.run(6)
        while True:
            yield from server.call((m.run, 1))
            yield from m.run(10)
            yield from server.call((m.run, 1))
            yield from m.run(period_ms - queue_ms - 12)
    m.start("server", server.work()).start("batch", batch()).start("client", client())
    assert stalls(*m.play(1800).write(tmp_path)) == [("queue", "server")] * is_stall


def test_a_brief_wait_for_a_permit_passes_through_no_thread(tmp_path):
    """It looks like a lock at first. For a while, the holders wait for a disk."""
    m = Machine()
    permits = Lock(m, None, 3, CONDITION, SIGNAL)

    def work(n):
        for turn in range(60):
            yield from m.run(15 + n / 3)
            yield from permits.hold((m.disk, 25) if 10 <= turn < 25 else (m.sleep, 20))
    for n in range(7):
        m.start(f"exec-{n} pid=700", work(n))
    found = report(*m.play(1500).write(tmp_path, program="/bin/python3"),
                   "--comm=exec-3")["diagnoses"]
    assert [(each["kind"], each["via"]) for each in found] == [("disk", [])]


@pytest.mark.parametrize("records, is_client", [(3, False), (5, True)])
def test_a_silent_reader_that_gets_a_few_records_for_each_request(tmp_path, records, is_client):
    m = Machine()
    server = Server(m, idle=ACCEPT)
    m.start("shipper", m.repeat((m.block, f"main;{RECEIVE}"), (m.run, .1)))
    m.start("app", server.work(*[(m.run, 2), (wake, m, "shipper", SEND)] * records))
    m.start("user", m.repeat((m.sleep, 300), (server.call,)))
    rows = run("thread-states", "--intervals", "--format=tsv", *m.play(2500).write(tmp_path)).tsv()
    assert is_client == any(row["cause"] == "dependency" for row in rows
                            if row["comm"] == "shipper")


@pytest.mark.parametrize("site, ended_by, again, kind, lost_ms", [
    ("ProcSleep", TIMER, 1039, "hang", 1500), ("ProcSleep", TIMER, 1041, "lock", 1469),
    ("ProcSleep", PACKET, 1011, "lock", 1499), ("secure_read", TIMER, 1011, "lock", 1000)],
    ids=["resumed", "it worked between", "no timer", "it gave up"])
def test_a_session_that_looks_for_deadlocks_and_waits_on(tmp_path, site, ended_by, again, kind,
                                                         lost_ms):
    story = Story("db")
    story.at(0, "cpu0 sw idle R>db", f"cpu1 sw tick S>idle [main;{SLEEP}]")
    story.sleep("db", 10, 1010, f"main;ProcSleep;{POLL}", 0, by=ended_by)
    story.at(again, f"cpu0 sw db S>idle [main;{site};{POLL}]")
    story.at(1510, f"cpu1 idle wakes tick target=1, hard irq [{TIMER}]")
    first = report(*story.write(tmp_path))["diagnoses"][0]
    assert (first["kind"], first["delay_ns"]) == (kind, lost_ms * MS)
