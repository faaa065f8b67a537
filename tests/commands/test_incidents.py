"""Each kind of incident, beside the healthy program that looks most like it."""
import itertools
import re

import pytest
from support.machine import (ACCEPT, BARE_WAIT, BARE_WAKE, CONDITION, CONNECT, DEVICE, PACKET,
                             PPOLL, SIGNAL, WAIT, Lock, Machine, Pipe, Server)
from support.reports import causes, finding_ids, name_of, names, report, stalls
from support.stories import DISK, MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, TIMER, Story
from support.tools import run


def first_of(story, folder):
    return report(*story.write(folder))["diagnoses"][0]


def pool(workers, clients, service_ms=100, think_ms=1):
    m = Machine()
    server = Server(m, idle=ACCEPT)
    for n in range(workers):
        m.start(f"worker-{n}", server.work((m.sleep, service_ms, f"main;backend;{SLEEP}")))
    for n in range(clients):
        m.start(f"client-{n}", m.repeat((m.sleep, think_ms + n / 10), (server.call,)))
    return m, server


def test_an_exhausted_pool_is_a_queue(tmp_path):
    m, server = pool(2, 8)
    capture = m.play(3000).write(tmp_path)
    first = report("--time=+0,+2", *capture)["diagnoses"][0]
    queued_ms = sum(min(call["taken"], 2000) - call["start"] for call in server.calls
                    if call["start"] < 2000)
    assert (first["kind"], first["delay_ns"]) == ("queue", round(queued_ms * MS))
    assert first["culprit"]["comm"].startswith("worker") and "backend" in first["culprit"]["stack"]
    assert first["origin"] is None
    assert "what the server waits for" in " ".join(run("trace-report", *capture).out.split())


@pytest.mark.parametrize("options, is_stall", [
    ((8, 8), False), ((1, 2, 31), True), ((1, 2, 29), False),  # 30 ms in the queue
    ((1, 2, 100, 50), True), ((1, 2, 100, 75), False)])  # 30% of the work
def test_when_a_queue_is_a_fault(tmp_path, options, is_stall):
    capture = pool(*options)[0].play(6000).write(tmp_path)
    assert [kind for kind, _ in stalls(*capture)] == ["queue"] * is_stall


def proxied(workers, holds_back, clients=6):
    """An event loop in front of some workers. It may keep requests until one of those is free."""
    m, inbox, waiting, free = Machine(), [], [], [f"backend-{n}" for n in range(workers)]
    jobs = {name: [] for name in free}

    def post(message, by):
        inbox.append(message)
        m.wake("proxy", by)

    def proxy():
        while True:
            while not inbox:
                yield from m.block(f"main;{POLL}")
            client, worker = inbox.pop(0)
            yield from m.run(.1)
            if worker:
                m.wake(client, SEND)
                free.append(worker)
                yield from m.run(.1)
            else:
                waiting.append(client)
            if waiting and (free or not holds_back):
                worker = free.pop(0) if holds_back else min(jobs, key=lambda name: len(jobs[name]))
                jobs[worker].append(waiting.pop(0))
                m.wake(worker, SEND)

    def backend(name):
        while True:
            while not jobs[name]:
                yield from m.block(f"main;{RECEIVE}")
            yield from m.sleep(60)
            post((jobs[name].pop(0), name), SEND)

    def client(name, think_ms):
        while True:
            yield from m.sleep(think_ms)
            post((name, None), CONNECT)
            yield from m.block(f"main;{RECEIVE}")
    m.start("proxy", proxy())
    for name in jobs:
        m.start(name, backend(name))
    for n in range(clients):
        m.start(f"client-{n}", client(f"client-{n}", 3 + 1.7 * n))
    return m.play(2000)


@pytest.mark.parametrize("workers, holds_back, expected", [
    (1, True, [("queue", "proxy")]), (1, False, [("queue", "backend-0")]), (6, True, [])])
def test_a_queue_behind_a_proxy(tmp_path, workers, holds_back, expected):
    capture = proxied(workers, holds_back).write(tmp_path)
    assert stalls(*capture) == expected
    for diagnosis in report(*capture)["diagnoses"]:
        assert {name[:6] for name in names(diagnosis["victims"])} == {"client"}


@pytest.mark.parametrize("frozen_ms, is_listed", [(400, True), (200, False)])
def test_one_long_turn_of_an_event_loop_names_its_function_and_its_client(tmp_path, frozen_ms,
                                                                          is_listed):
    m = Machine()
    server = Server(m)
    m.start("loop", server.work())
    for n in range(3):
        m.start(f"shop-{n}", m.repeat((m.sleep, 20 + n), (server.call, (m.run, 5))))
    m.start("sweep", m.repeat((m.sleep, 9000), (server.call, (m.run, frozen_ms, "main;keys"))))
    found = [d for d in report(*m.play(12000).write(tmp_path))["diagnoses"] if d["is_stall"]]
    assert [(d["kind"], d["culprit"]["site"][-1], name_of(d["origin"])) for d in found] == [
        ("queue", "keys", "sweep")] * is_listed
    assert all("the work was mostly for sweep" in d["summary"] for d in found)


def test_a_queue_behind_a_stall_is_that_stall(tmp_path):
    m = Machine()
    server = Server(m)
    m.start("store", server.work((m.disk, 50, f"main;{SYSCALL};vfs_fsync_range_[k]")))
    for n in range(3):
        m.start(f"cart-{n}", m.repeat((m.sleep, 1 + n), (server.call,)))
    result = report(*m.play(1000).write(tmp_path))
    assert [d["rule"] for d in result["diagnoses"]] == ["own-syncs"]
    assert "unknown-disk-load" in finding_ids(result)


@pytest.mark.parametrize("name, permits, kinds", [
    ("worker", 1, ["lock"]), ("worker", 2, ["queue"]), ("worker", 7, []), ("ForkJoinPool", 2, [])])
def test_a_semaphore_with_too_few_permits(tmp_path, name, permits, kinds):
    m = Machine()
    semaphore = Lock(m, None, permits, CONDITION, SIGNAL)
    for n in range(7):
        m.start(f"{name}-{n}" + f" process={name}-0" * (n > 0),
                m.repeat((m.run, 2 + n / 3), (semaphore.hold, (m.sleep, 50))))
    assert [kind for kind, _ in stalls(*m.play(2000).write(tmp_path))] == kinds


@pytest.mark.parametrize("locks, permits, kind", [(1, 1, "lock"), (1, 2, "queue"), (2, 1, "lock")])
def test_hand_offs_without_names_are_a_semaphores_if_they_overlap(tmp_path, locks, permits, kind):
    m = Machine()
    turns = [Lock(m, f"turn_{n}", permits, BARE_WAIT, BARE_WAKE) for n in range(locks)]
    for n in range(8):
        m.start(f"worker-{n}" + " process=worker-0" * (n > 0),
                m.repeat((m.run, 2 + n / 3), (turns[n % locks].hold, (m.sleep, 50))))
    assert [kind for kind, _ in stalls(*m.play(2000).write(tmp_path))] == [kind]


def test_a_hand_off_by_a_dispatcher_is_work_and_no_lock(tmp_path):
    m, idlers, batons = Machine(), [], [0]

    def pass_on():
        batons[0] -= 1
        m.wake(idlers.pop(0), BARE_WAKE)

    def dispatch():
        yield from m.run(60)
        yield from m.sleep(1, f"main;{POLL}", by=PACKET)
        yield from m.run(.1)
        batons[0] = 5
        pass_on()

    def work():
        idlers.append(m.current)
        yield from m.block(f"main;{BARE_WAIT}")
        yield from m.run(2)
        if batons[0]:
            pass_on()
    m.start("loop", m.repeat((dispatch,)))
    for n in range(4):
        m.start(f"worker-{n} process=loop", m.repeat((work,)))
    rows = run("thread-states", "--intervals", "--format=tsv", "--comm=worker",
               *m.play(3000).write(tmp_path)).tsv()
    assert {row["cause"] for row in rows if row["waker_tid"] == "101"
            and row["state"] == "blocked"} == {"idle"}


def test_a_holder_stays_the_culprit_while_its_server_sleeps(tmp_path):
    m = Machine()
    lock, server = Lock(m), Server(m)
    m.start("db", server.work((m.sleep, 100, f"main;{POLL}")))
    m.start("app", m.repeat((m.run, 1), (lock.hold, (server.call,))))
    m.start("reader process=app", m.repeat((m.run, 2), (lock.hold, (m.run, 1))))
    assert stalls(*m.play(2000).write(tmp_path)) == [("lock", "app")]


def test_requests_that_a_broadcast_lets_go_are_at_no_barrier(tmp_path):
    arrived = []

    def meet(m, name):
        yield from m.run(100 if name == "session-0" else 5)
        if name != "session-0":
            arrived.append(name)
            yield from m.block(f"main;{CONDITION}")
        while name == "session-0" and arrived:
            m.wake(arrived.pop(), SIGNAL)
        yield from m.run(2)
    assert stalls(*sessions(meet, clients=4).play(2000).write(tmp_path)) == [("queue", "session-0")]


def test_a_schedulers_thread_is_held_up_by_no_lock(tmp_path):
    m = session_woken_by_store(f"runtime.futex;{SYSCALL};futex_wait_[k]")
    assert stalls(*m.play(1000).write(tmp_path)) == []


def test_a_pool_that_one_of_its_namesakes_feeds_is_idle(tmp_path):
    m = Machine()
    jobs = Server(m, SIGNAL, CONDITION, SIGNAL, CONDITION)
    m.start("py", m.repeat((m.sleep, 20), (m.run, 2), (jobs.call,)))
    for n in range(4):
        m.start(f"w{n} process=py comm=py", jobs.work((m.run, 10)))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == "no-stall"


@pytest.mark.parametrize("wait", [f"{SYSCALL};pipe_write_[k]", PPOLL])
@pytest.mark.parametrize("others, kind", [("clients", "backpressure"), (None, "dependency"),
                                          ("remote clients", "backpressure")])
def test_a_full_pipe_is_a_stall_if_others_wait_for_the_writer(tmp_path, wait, others, kind):
    m = Machine()
    pipe, server = Pipe(m, wait), Server(m, SEND)
    m.start("shipper", m.repeat((pipe.read,), (m.run, 50)))
    if others == "clients":
        m.start("web", server.work((m.run, 1), (pipe.write,)))
        m.start("wrk", m.repeat((m.sleep, 2), (server.call,)))
    else:
        idle = (m.sleep, 2, f"main;{ACCEPT}", "S", PACKET) if others else (m.run, 2)
        m.start("web", m.repeat(idle, (pipe.write,)))
    assert causes(*m.play(2000).write(tmp_path)) == [(kind, "shipper")]


SAFEPOINT = f"main;SafepointSynchronize::block;{SYSCALL};futex_wait_[k]"


@pytest.mark.parametrize("stack, collector, work, words", [
    (f"main;{CONDITION}", "VM Thread", "main;other", "at a safepoint"),
    (SAFEPOINT, "collector", "main;other", "at a safepoint"),
    (SAFEPOINT, "VM Thread", "main;MarkSweep::follow", "garbage collection"),
    (SAFEPOINT, "VM Thread", None, "garbage collection")])
def test_a_runtime_that_stops_its_threads(tmp_path, stack, collector, work, words):
    story = Story("app", f'vm process=app comm="{collector}"', 'gc process=app comm="GC Thread#0"')
    story.at(0, "cpu0 sw idle R>app", "cpu1 sw idle R>vm", "cpu2 sw idle R>gc")
    if work:
        story.at(400, f"vm sample [{work}]")
    else:
        story.sleep("vm", 11, 409, f"main;{CONDITION}", 1, waker="gc", by=SIGNAL)
    story.sleep("app", 10, 410, stack, waker="vm", by=SIGNAL)
    only, = report(*story.write(tmp_path))["diagnoses"]
    assert (only["kind"], only["delay_ns"], names(only["victims"])) == ("pause", 400 * MS, ["app"])
    assert name_of(only["culprit"]) == collector and words in only["summary"]
    assert "split" not in only["cure"]


def test_a_loop_that_collects_its_own_garbage(tmp_path):
    m = Machine()
    m.start("node", m.repeat((m.run, 60, "main;serve", 6),
                             (m.run, 40, "main;v8::internal::Heap::CollectGarbage", 4)))
    first = first_of(m.play(1000), tmp_path)
    assert (first["kind"], first["delay_ns"]) == ("pause", 400 * MS)


@pytest.mark.parametrize("between, ms", [("0x7000", 60), ("render", 20)])
def test_unnamed_code_between_a_collectors_samples_is_its_own(tmp_path, between, ms):
    m, collect = Machine(), "main;zend_gc_collect_cycles"
    m.start("php", m.repeat((m.run, 20, "main;serve", 2), (m.run, 10, collect),
                            (m.run, 40, f"main;{between}", 4), (m.run, 10, collect), (m.sleep, 20)))
    first = first_of(m.play(1000), tmp_path)
    assert (first["kind"], first["delay_ns"]) == ("pause", 10 * ms * MS)


def barrier(wait, last_step, has_spare_cpu=True, others_ms=10):
    m, arrived = Machine(), []

    def meet():
        if len(arrived) < 3:
            arrived.append(m.current)
            yield from m.block(f"main;step;{wait}")
            return
        while arrived:
            m.wake(arrived.pop(), SIGNAL)
    for n in range(4):
        work = (getattr(m, last_step), 100) if n == 2 else (m.run, others_ms)
        m.start(f"rank-{n}" + " process=rank-0" * (n > 0), m.repeat(work, (meet,)))
    story = m.play(1000)
    if not has_spare_cpu:
        story.statements = [
            (us,
             text.replace(
                 "idle",
                 f"other{text[3]}" if "sw" in text else "idle")) for us,
            text in story.statements]
    return story


BARRIER = f"pthread_barrier_wait;{SYSCALL};futex_wait_[k]"


@pytest.mark.parametrize("story, is_stall", [
    (barrier(BARRIER, "run"), True), (barrier(BARRIER, "sleep"), True),
    (barrier(CONDITION, "run"), True), (barrier(CONDITION, "sleep"), False),
    (barrier(BARRIER, "run", False), False), (barrier(CONDITION, "run", others_ms=0.1), False)])
def test_the_last_one_at_a_barrier(tmp_path, story, is_stall):
    found = [d for d in report(*story.write(tmp_path))["diagnoses"] if d["kind"] == "straggler"]
    assert [(name_of(d["culprit"]), d["delay_ns"])
            for d in found] == [("rank-2", 2700 * MS)] * is_stall


def build(*stages):
    """Each stage is the jobs that run side by side, and how long they take."""
    m = Machine()

    def job(name, ms):
        wait = SLEEP if "fetch" in name else POLL if name == "serve" else None
        yield from m.sleep(ms, f"main;{wait}") if wait else m.run(ms)
        m.exit("make")

    def make():
        for jobs, ms in stages:
            for n, name in enumerate(jobs):
                m.start(name, job(name, ms + n / 10), "forks")
            for _ in jobs:
                yield from m.block(f"main;{WAIT}")
        yield from m.sleep(1000)
    return m.start("make", make()).play(sum(ms for _, ms in stages) + 5)


@pytest.mark.parametrize("story, expected", [
    (build((["schema"], 600), (["cc1", "cc2"], 400)), [("straggler", "schema")]),
    (build((["cc1", "cc2"], 1000), (["link"], 350)), []),
    (build((["first"], 600), (["second"], 400)), []),
    (build((["cc1", "cc2"], 400), (["fetch"], 600)), [("straggler", "fetch")]),
    (build((["fetch1", "fetch2"], 400), (["link"], 600)), []),
    (build((["cc1", "cc2"], 400), (["serve"], 600)), [])],
    ids=["serial", "a last step", "a script", "a sleeping step", "sleepers", "a server"])
def test_the_serial_step_of_a_parallel_build(tmp_path, story, expected):
    assert stalls(*story.write(tmp_path)) == expected


@pytest.mark.parametrize("parent, together, alone, ms, is_serial", [
    ("make", 4, 0, 3000, True), ("make", 2, 0, 3000, False), ("make", 4, 3, 3000, False),
    ("make", 4, 0, 2000, True), ("make", 1, 0, 2000, False), ("ninja", 1, 0, 2000, True),
    ("maker", 4, 0, 3000, False), ("bash", 4, 0, 3000, False),
    ("xargs", 4, 0, 3000, True), ("parallel", 1, 0, 3000, True)])
def test_a_serial_step_after_brief_parallel_ones(tmp_path, parent, together, alone, ms, is_serial):
    """It takes 2.5 s, so the shorter capture ends first."""
    m = Machine()

    def job(length):
        yield from m.run(length)
        m.exit(parent)

    def make():
        for stage in [[f"cc{n}" for n in range(together)],
                      *([f"ar{n}"] for n in range(alone)), ["link"]]:
            for n, name in enumerate(stage):
                m.start(name, job(2500 if name == "link" else 20 + n), "forks")
            for _ in stage:
                yield from m.block(f"main;{WAIT}")
        yield from m.sleep(1000)
    found = stalls(*m.start(parent, make()).play(ms).write(tmp_path))
    assert found == [("straggler", "link")] * is_serial


def test_a_step_in_a_shell_that_outlasts_the_capture(tmp_path):
    """The job runner looks at the time now and then."""
    m = Machine()

    def shell():
        m.start("xz", m.run(5000), "forks")
        yield from m.block(f"main;{WAIT}")

    def runner():
        m.start("sh", shell(), "forks")
        yield from m.repeat((m.sleep, 300, f"main;{PPOLL}"))
    story = m.start("parallel", runner()).play(2000)
    assert stalls(*story.write(tmp_path)) == [("straggler", "xz")]


@pytest.mark.parametrize("child, options, is_listed", [
    ("sleep", [], False), ("sleep", ["--comm=script"], True), ("sleeper", [], True)])
def test_a_script_that_sleeps_between_its_rounds(tmp_path, child, options, is_listed):
    m = Machine()

    def nap():
        yield from m.sleep(1000)
        m.exit("script")

    def script():
        m.start(child, nap(), "forks")
        yield from m.block(f"main;{WAIT}")
        yield from m.run(200)
    found = causes(*options, *m.start("script", script()).play(1100).write(tmp_path))
    assert found == [("dependency", child)] * is_listed


def test_of_nested_parents_the_outermost_counts(tmp_path):
    m = Machine()

    def parent(name, child, *rest):
        m.start(child, parent(child, *rest) if rest else work(child), "forks")
        yield from m.block(f"main;{WAIT}")
        if name != "make":
            m.exit("make")

    def work(name):
        yield from m.run(500)
        m.exit("gcc")
    only, = report(*m.start("make", parent("make", "gcc", "cc1")).play(600).write(tmp_path)
                   )["diagnoses"]
    assert (names(only["victims"]), name_of(only["culprit"])) == (["make"], "cc1")


def patient(*steps):
    m = Machine()
    return m.start("app", m.repeat(*[(m.sleep, *step) for step in steps])).play(3000)


ANSWER = (2, f"main;resolve;{PPOLL}", "S", PACKET)


@pytest.mark.parametrize("story, is_timeout", [
    (patient((110, f"main;{RECEIVE}")), True), (patient((90, f"main;{RECEIVE}")), False),
    (patient((500, f"main;{SYSCALL};inet_stream_connect_[k]")), True),
    (patient((500, f"main;getaddrinfo;{PPOLL}")), True),
    (patient((500, f"main;resolve;{PPOLL}"), ANSWER, (30,)), True),
    (patient((500, f"main;resolve;{PPOLL}"), ANSWER), False),
    (patient((500, f"main;resolve;{PPOLL}"), (80, *ANSWER[1:]), (30,)), False),
    (patient((500, f"main;{POLL}"), (2, f"main;{POLL}", "S", PACKET), (30,)), False),
    (patient(*[(ms, f"main;{POLL}") for ms in (200, 400, 800)]), True),
    (patient((200,), (400,), (800,)), True), (patient((200,), (440,), (800,)), False),
    (patient((40,), (80,), (160,), (320,)), True), (patient((80,), (80,), (80,)), False),
    (patient((10,), (30,), (90,), (270,), (50,), (700,), (20,)), False),
    (patient(*[(ms, f"main;{CONDITION}") for ms in (40, 80, 160, 320)]), True),
    (patient(*[(ms, f"main;{CONDITION}") for ms in (40, 60, 200, 320)]), False)],
    ids=["read", "a short timer", "connect", "resolver", "failover", "a heartbeat",
         "an idle server", "an event loop", "Node's backoff", "doubling", "not quite", "backoff",
         "a steady loop", "by chance", "Java's backoff", "a queue of timers"])
def test_timeouts(tmp_path, story, is_timeout):
    assert stalls(*story.write(tmp_path)) == [("timeout", None)] * is_timeout


@pytest.mark.parametrize("ms, kind", [(1000, "timeout"), (800, "dependency")])
def test_a_server_that_answers_when_its_timer_runs_out(tmp_path, ms, kind):
    m = Machine()
    server = Server(m)
    m.start("haproxy", server.work((m.sleep, ms, f"main;{POLL}")))
    m.start("client", m.repeat((m.sleep, 10), (server.call,)))
    first = first_of(m.play(2 * ms + 25), tmp_path)
    assert (first["kind"], first["delay_ns"]) == (kind, 2 * ms * MS)


def test_an_event_loops_own_timers_do_not_cut_its_wait_for_a_reply(tmp_path):
    m = Machine()
    server = Server(m, wait=POLL)

    def call():
        server.send()
        for _ in range(3):
            yield from m.sleep(120, f"main;ask;{POLL}")
        yield from m.block(f"main;ask;{POLL}")
    m.start("db", server.work((m.sleep, 400))).start("loop", m.repeat((m.sleep, 100), (call,)))
    assert first_of(m.play(1050), tmp_path)["delay_ns"] == 800 * MS


def lost_workers(wait):
    m = Machine()
    front, workers = Server(m, idle=ACCEPT), Server(m, SIGNAL, CONDITION)

    def accept():
        while True:
            front.idlers.append("acceptor")
            yield from m.block(f"main;{ACCEPT}")
            yield from m.run(.1)
            workers.send()

    def request():
        front.send()
        yield from m.sleep(1000, f"main;{PPOLL}")
    m.start("acceptor", accept())
    for n in range(4):
        m.start(f"exec-{n} process=acceptor", workers.work((m.run, 1), (m.block, f"main;{wait}")))
    return m.start("browser", m.repeat((m.sleep, 50), (request,)))


def test_a_request_that_is_cut_off_after_others_timed_out_counts_too(tmp_path):
    first = first_of(lost_workers(CONDITION).play(2650), tmp_path)
    assert (first["kind"], first["delay_ns"]) == ("hang", pytest.approx(2500 * MS, rel=.01))


@pytest.mark.parametrize("retry_ms, is_named", [(1000, True), (700, False)])
def test_java_threads_that_retry_monitors_are_what_the_workers_wait_for(tmp_path, retry_ms,
                                                                        is_named):
    m = lost_workers(CONDITION)
    for name in "settle", "refund":
        m.start(f"{name} process=acceptor", m.repeat((m.sleep, retry_ms, f"main;{CONDITION}")))
    first = report(*m.play(2120).write(tmp_path, program="/lib/libjvm.so"))["diagnoses"][0]
    assert (first["kind"], name_of(first["culprit"]) == "settle") == ("hang", is_named)


def test_a_java_worker_that_retries_a_monitor_is_not_the_deadlock(tmp_path):
    m = lost_workers(CONDITION)
    for name in "exec-9", "refund":
        m.start(f"{name} process=acceptor", m.repeat((m.sleep, 1000, f"main;{CONDITION}")))
    first = report(*m.play(2120).write(tmp_path, program="/lib/libjvm.so"))["diagnoses"][0]
    assert name_of(first["culprit"]) == "refund"


@pytest.mark.parametrize("jobs, before, is_named", [
    (2, ("sleep", 40), True), (1, ("sleep", 40), False), (2, ("sleep", 900), False),
    (2, ("fed", 40), False)], ids=["two", "one", "they sleep for long", "they are fed"])
def test_jobs_that_stop_midway_are_what_the_workers_wait_for(tmp_path, jobs, before, is_named):
    m = lost_workers(CONDITION)

    def job():
        if before[0] == "fed":
            yield from m.block(f"main;{CONDITION}")
        else:
            yield from m.sleep(before[1])
        yield from m.run(1)
        yield from m.block(f"main;{CONDITION}")

    def feed():
        yield from m.sleep(before[1])
        for n in range(jobs * (before[0] == "fed")):
            m.wake(f"job-{n}", SIGNAL)
        yield from m.sleep(9000)
    for n in range(jobs):
        m.start(f"job-{n} process=acceptor", job())
    first = first_of(m.start("feeder process=acceptor", feed()).play(2120), tmp_path)
    assert (first["kind"], name_of(first["culprit"]).startswith("job")) == ("hang", is_named)


@pytest.mark.parametrize("wait, kind", [(CONDITION, "hang"), (POLL, "timeout")])
def test_workers_that_never_come_back(tmp_path, wait, kind):
    first = first_of(lost_workers(wait).play(2120), tmp_path)
    assert (first["kind"], names(first["victims"])) == (kind, ["browser"])
    assert first["delay_ns"] == pytest.approx(2000 * MS, rel=.01)


@pytest.mark.parametrize("function, expected", [("pthread_spin_lock", [("lock", "flusher")]),
                                                ("decode", [])])
def test_spinning_on_a_preempted_holder(tmp_path, function, expected):
    story = Story("match", "flusher process=match prio=139").at(0, "sw flusher R>match [main;sum]")
    for ms in range(10, 510, 10):
        story.at(ms, f"match sample [main;{function}]")
    capture = story.at(500, f"sw match S>flusher [main;{SLEEP}]").write(tmp_path)
    assert stalls(*capture) == expected
    assert run("lock-report", *capture).out.startswith("No lock contention") == (not expected)


def disk_load(issued_after_ms, neighbour=None, stack=f"main;read;{DISK}", cgroup="/db"):
    story = Story(f"db cgroup={cgroup}", "fio cgroup=/")
    story.at(0, "cpu0 sw idle R>db", "cpu1 sw idle R>fio")
    for start in range(0, 1000, 50):
        story.at(start + 1 + issued_after_ms,
                 f"cpu0 {'idle' if issued_after_ms else 'db'} block_issue 8")
        for n in range(3 * bool(neighbour)):
            story.at(start + 1, f"fio block_issue {16 + 8 * n}")
            story.at(start + 48, f"cpu1 block_complete {16 + 8 * n}")
        story.at(start + 49, "cpu0 block_complete 8")
        story.sleep("db", start + 1, start + 49, stack, state="D", by=DEVICE)
        if neighbour:
            story.sleep("fio", start + 1.5, start + 48.5, f"main;{DISK}", 1, "D", by=DEVICE)
    return story


@pytest.mark.parametrize("story, rule, culprit", [
    (disk_load(0), "own-requests", "db"), (disk_load(0, "fio"), "neighbours-requests", "fio"),
    (disk_load(40), "io-limit", "db"), (disk_load(40, cgroup="/"), "own-requests", "db"),
    (disk_load(0, stack=f"main;{SYSCALL};blkcg_maybe_throttle_current_[k];io_schedule_[k]"),
     "io-limit", "db"),
    (disk_load(0, stack=f"main;{SYSCALL};nfs_file_read_[k];io_schedule_[k]"), "network-file-system",
     None)])
def test_the_cases_of_a_disk(tmp_path, story, rule, culprit):
    result = report(*story.write(tmp_path))
    only, = [d for d in result["diagnoses"] if d["is_stall"]]
    assert (only["kind"], only["rule"], name_of(only["culprit"])) == ("disk", rule, culprit)
    assert (names(only["victims"]), only["delay_ns"]) == (["db"], 960 * MS)
    assert "unknown-disk-load" not in finding_ids(result)


def test_the_big_writer_at_the_limit_on_dirty_pages(tmp_path):
    m, dirty = Machine(), f"main;{SYSCALL};balance_dirty_pages_[k];io_schedule_[k]"
    m.start("dd", m.repeat((m.run, 5), (m.disk, 95, dirty)))
    m.start("audit", m.repeat((m.sleep, 30), (m.disk, 70, dirty)))
    only, = [d for d in report(*m.play(1000).write(tmp_path))["diagnoses"] if d["is_stall"]]
    assert (name_of(only["culprit"]), names(only["victims"])) == ("dd", ["audit"])


@pytest.mark.parametrize("function, kind", [("try_to_free_mem_cgroup_pages", "memory"),
                                            ("clear_page", "disk")])
def test_refaults_under_a_memory_limit(tmp_path, function, kind):
    m = Machine()
    m.start(
        "search cgroup=/search",
        m.repeat(
            (m.run,
             5,
             f"main;{function}_[k]"),
            (m.disk,
             45,
             "main;filemap_fault_[k];io_schedule_[k]")))
    first = first_of(m.play(1000), tmp_path)
    assert (first["kind"], first["culprit"]["cgroup"]) == (kind, "/search")


def test_a_session_that_holds_a_lock_for_its_client_names_it(tmp_path):
    m = Machine()
    lock = Lock(m)

    def transaction():
        yield from m.block(f"main;{POLL}")
        yield from lock.hold((m.block, f"main;read_command;{POLL}"))

    def job():
        for stack in CONNECT, SEND:
            yield from m.sleep(10 if stack == CONNECT else 400)
            m.wake("session", stack)
    m.start("session", m.repeat((transaction,))).start("billing", m.repeat((job,)))
    m.start("checkout process=session", m.repeat((m.sleep, 20), (lock.hold, (m.run, 1))))
    first = first_of(m.play(830), tmp_path)
    assert (name_of(first["culprit"]), name_of(first["origin"])) == ("session", "billing")
    assert "commit" in first["cure"]


@pytest.mark.parametrize("children, parent", [(6, "health"), (4, None)])
def test_a_storm_of_short_processes_names_their_parent(tmp_path, children, parent):
    story = Story("api cgroup=/", "health cgroup=/")
    story.at(0, "cpu0 sw idle R>api", "cpu1 sw idle R>health")
    for n in range(children):
        story.at(70 * n + 1, f"cpu1 health forks c{n} comm=date",
                 f"cpu1 health sched_wakeup_new c{n} target=0", f"cpu0 sw api R>c{n}")
        story.at(70 * n + 60, f"c{n} exits", f"cpu0 sw c{n} X>api")
    first = first_of(story, tmp_path)
    assert (name_of(first["culprit"]), name_of(first["origin"])) == ("date", parent)


def test_a_storm_that_waits_behind_the_server_it_starves_is_no_victim(tmp_path):
    """Each of the storm also sleeps for a moment, as on the kernel's locks."""
    story = Story("db cgroup=/", "xargs cgroup=/")
    story.at(0, "cpu0 sw idle R>db", "cpu1 sw idle R>xargs")
    for n, at in enumerate(range(0, 2400, 120)):
        story.at(at + 1, f"cpu1 xargs forks c{n} comm=md5sum",
                 f"cpu1 xargs sched_wakeup_new c{n} target=0")
        story.at(at + 41, f"cpu0 sw db R>c{n}").at(at + 71, f"cpu0 sw c{n} S>db [main;{SLEEP}]")
        story.sleep("db", at + 72, at + 95, f"main;{POLL}")
        story.at(at + 90, f"cpu0 idle wakes c{n} target=0, hard irq [{TIMER}]",
                 f"cpu0 sw idle R>c{n}").at(at + 91, f"c{n} exits", f"cpu0 sw c{n} X>idle")
    assert stalls(*story.write(tmp_path)) == [("cpu-contention", "md5sum")]


def test_a_long_lived_one_of_a_storm_is_no_victim_of_it(tmp_path):
    story = Story("api cgroup=/", "make cgroup=/")
    story.at(0, "cpu0 sw idle R>api", "cpu1 sw idle R>make")
    story.at(.5, "cpu1 make forks big comm=cc1", "cpu1 make sched_wakeup_new big target=0")
    for n in range(10):
        story.at(70 * n + 1, f"cpu1 make forks c{n} comm=cc1",
                 f"cpu1 make sched_wakeup_new c{n} target=0", f"cpu0 sw api R>c{n}")
        story.at(70 * n + 60, f"c{n} exits", f"cpu0 sw c{n} X>big")
        story.at(70 * n + 62, "cpu0 sw big R>api")
    assert names(first_of(story, tmp_path)["victims"]) == ["api"]


def test_packets_that_wait_for_a_starved_kernel_thread(tmp_path):
    story = Story(
        "ksoftirqd kernel=1",
        "hog prio=50").at(
        0,
        "cpu0 sw idle R>hog",
        "cpu1 sw idle R>api")
    story.at(1, f"cpu1 sw api S>idle [main;{POLL}]")
    story.at(100, f"cpu0 wakes ksoftirqd, hard irq [{TIMER}]").at(500, "cpu0 sw hog S>ksoftirqd")
    story.at(500.1, "ksoftirqd wakes api target=1", "cpu1 sw idle R>api")
    story.at(500.2, "sw ksoftirqd S>idle [ret_from_fork_[k];kthread_[k];smpboot_thread_fn_[k]]")
    only, = report(*story.write(tmp_path))["diagnoses"]
    assert (names(only["victims"]), name_of(only["culprit"]), only["delay_ns"]) == (
        ["api"], "hog", 400 * MS)


def test_the_text_says_each_thing_once_and_no_thresholds(tmp_path):
    text = " ".join(run("trace-report", *pool(2, 8)[0].play(2000).write(tmp_path)).out.split())
    assert text.count("queued behind other requests") == 1 and "Not listed" not in text


@pytest.mark.parametrize("idle, outcome", [(ACCEPT, "no-stall"), (SLEEP, "unknown")])
def test_a_pool_on_bare_futexes_is_idle_if_connections_feed_it(tmp_path, idle, outcome):
    m, futex = Machine(), f"syscall;{SYSCALL};futex_wait_[k]"
    workers = Server(m, f"syscall;{SYSCALL};futex_wake_[k]", futex)

    def accept():
        while True:
            yield from m.sleep(40, f"main;{idle}", by=PACKET if idle == ACCEPT else TIMER)
            yield from m.run(.1)
            workers.send()
    m.start("acceptor", accept()).start("exec process=acceptor", workers.work((m.sleep, 2)))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == outcome


def sessions(inside, between=None, clients=1):
    """A thread for each connection, which does `inside(m, name)` for each request."""
    m = Machine()
    for n in range(clients):
        server = Server(m, idle=RECEIVE)
        m.start(f"session-{n} pid=700", server.work((inside, m, f"session-{n}")))
        m.start(f"client-{n}", m.repeat((m.sleep, 5 + n), (server.call,)))
    return m.start("store tid=700", m.repeat(*between(m)) if between else m.sleep(9000))


def session_woken_by_store(wait, *work):
    """Each request sleeps at `wait` until the store has run for 100 ms, at `work` if given."""
    def read(m, name):
        yield from m.run(0.1)
        yield from m.block(wait)
        yield from m.run(0.1)

    def store(m):
        def release():
            m.wake("session-0", SIGNAL)
            yield from ()
        return (m.run, 100, *work), (release,)
    return sessions(read, store)


def test_a_sleep_within_a_request_is_a_lock_though_it_looks_like_a_signal(tmp_path):
    capture = session_woken_by_store(f"main;{CONDITION}", "main;compact").play(1000).write(tmp_path)
    first = report(*capture)["diagnoses"][0]
    assert "held-up-requests" in run("lock-report", *capture).err
    assert (first["kind"], name_of(first["culprit"]), first["culprit"]["site"][-1],
            names(first["victims"])) == ("lock", "store", "compact", ["client-0"])


@pytest.mark.parametrize("linger, word", [(RECEIVE, SEND), (PPOLL, f"{SYSCALL};sock_close_[k]")])
def test_a_worker_that_waits_for_a_client_to_hang_up_takes_no_other(tmp_path, linger, word):
    m = Machine()
    line = []

    def client(name):
        while True:
            yield from m.sleep(1)
            line.append(name)
            m.wake("worker" if len(line) == 1 else None, CONNECT)
            yield from m.block(f"main;ask;{RECEIVE}")
            yield from m.run(0.5)
            m.wake("worker", word)

    def worker():
        while True:
            while not line:
                yield from m.block(f"main;{ACCEPT}")
            yield from m.run(100)
            m.wake(line[0], SEND)
            yield from m.block(f"main;linger;{linger}")
            line.pop(0)
    m.start("worker", worker())
    for n in range(4):
        m.start(f"client-{n}", client(f"client-{n}"))
    first = first_of(m.play(3000), tmp_path)
    assert first["kind"] == "queue"  # Three of the four wait behind another at any time.
    assert first["delay_ns"] == pytest.approx(3 * 3000 * MS, rel=0.15)


def test_a_named_pipe_says_nothing_of_who_is_the_server(tmp_path):
    m = Machine()
    server = Server(m, SEND)

    def client():
        yield from m.block(f"main;{SYSCALL};fifo_open_[k]")
        yield from m.repeat((m.sleep, 60), (server.call,))

    def shell():
        m.start("client", client(), "forks")
        yield from m.sleep(1)
        m.wake("client", f"{SYSCALL};fifo_open_[k]")
        yield from m.sleep(5000)
    m.start("server", server.work((m.sleep, 40))).start("shell", shell())
    assert causes(*m.play(1000).write(tmp_path)) == [("dependency", "server")]


def test_a_hog_behind_a_crowd_of_others_is_no_victim_either(tmp_path):
    story, others = Story("hog"), ["cron", "ntp", "dbus", "udev", "mail"]
    story.at(0, "sw idle R>hog")
    for start in range(0, 2000, 120):
        story.at(start + 1, "hog wakes web target=0").at(start + 50, "sw hog R>web [main]")
        for n, (leaver, comer) in enumerate(zip(["web", *others], [*others, "hog"])):
            story.at(start + 51 + 9 * n, f"sw {leaver} S>{comer} [main;{SLEEP}]")
    assert stalls(*story.write(tmp_path)) == [("cpu-contention", "hog")]


def test_a_hog_that_queues_behind_itself_is_no_victim(tmp_path):
    story = Story("zip tid=700", "zip-2 comm=zip pid=700")
    story.at(0, "cpu0 sw idle R>zip", "cpu1 sw idle R>spin")
    for at in range(0, 2000, 40):
        story.at(at + 9, "cpu0 sw zip R>zip-2").at(at + 10, "cpu0 zip-2 wakes web target=0")
        story.at(at + 18, f"cpu0 sw zip-2 S>zip [main;{CONDITION}]")
        story.at(at + 19, "cpu0 zip wakes zip-2 target=0")
        story.at(at + 30, "cpu0 sw zip R>web").at(at + 31, f"cpu0 sw web S>zip-2 [main;{POLL}]")
        story.at(at + 40, "cpu0 sw zip-2 R>zip")
    assert [names(d["victims"]) for d in report(*story.write(tmp_path))["diagnoses"]] == [["web"]]


def renamed(story, folder, old, new):
    """As text, in which a frame can be given any module."""
    path = story.write(folder, {"text": True, "header": True, "task_events": True})[-1]
    path.write_text(re.sub(rf"{old}\S* \(.*\)", new, path.read_text()))
    return path


@pytest.mark.parametrize("last_step, is_stall", [("run", True), ("sleep", False)])
def test_openmp_without_names(tmp_path, last_step, is_stall):
    m = Machine()

    def go_on():
        m.wake("solver", f"gomp;{SYSCALL};futex_wake_[k]")
        yield from ()
    m.start("solver", m.repeat((m.run, 10), (m.block, f"gomp;{SYSCALL};futex_wait_[k]")))
    m.start("team process=solver", m.repeat((getattr(m, last_step), 100), (go_on,)))
    capture = renamed(m.play(1000), tmp_path, "gomp", "[unknown] (/usr/lib/libgomp.so.1)")
    assert stalls(capture) == [("straggler", "team")] * is_stall


@pytest.mark.parametrize("caller, expected", [
    ("Interpreter", []), ("void Shop.checkout()", [("lock", "holder")])])
def test_javas_unlock_also_delivers_signals(tmp_path, caller, expected):
    m = Machine()

    def unlock():
        m.wake("waiter", f"caller;unlock;pthread_cond_signal;{SYSCALL};futex_wake_[k]")
        yield from ()
    m.start("waiter", m.repeat((m.run, 1), (m.block, f"libc;{SYSCALL};futex_wait_[k]")))
    m.start("holder process=waiter", m.repeat((m.run, 100), (unlock,)))
    capture = renamed(m.play(1000), tmp_path, "caller", f"{caller} (/tmp/perf-101.map)")
    text = re.sub(r" libc\S* \(.*\)", " [unknown] (/usr/lib/libc.so.6)", capture.read_text())
    text = re.sub(r" (pthread_cond_signal\S*) \(.*\)", r" \1 (/usr/lib/libc.so.6)", text)
    capture.write_text(re.sub(r" unlock\S* \(.*\)", " void java.util.concurrent.locks."
                              "ReentrantLock.unlock() (/tmp/perf-101.map)", text))
    assert stalls(capture) == expected


def test_the_shell_around_a_serial_step_is_not_its_culprit(tmp_path):
    m = Machine()

    def job(ms, parent):
        yield from m.run(ms)
        m.exit(parent)

    def shell():
        m.start("schema", job(600, "sh"), "forks")
        yield from m.block(f"main;{WAIT}")
        m.exit("make")

    def make():
        m.start("sh", shell(), "forks")
        yield from m.block(f"main;{WAIT}")
        for n in range(2):
            m.start(f"cc{n}", job(400 + n, "make"), "forks")
        yield from m.repeat((m.block, f"main;{WAIT}"))
    assert stalls(*m.start("make", make()).play(1005).write(tmp_path)) == [("straggler", "schema")]


@pytest.mark.parametrize("has_clients, outcome", [(True, "no-stall"), (False, "unknown")])
def test_unexplained_waits_that_no_request_meets(tmp_path, has_clients, outcome):
    m = sessions(lambda m, name: m.run(1), clients=int(has_clients))
    bare = f"syscall;{SYSCALL};futex_wait_[k]"
    m.start("timer-1 pid=700", m.repeat((m.block, bare), (m.run, 0.1)))
    m.start("timer-2 pid=700", m.repeat((m.sleep, 200), (lambda: m.wake(
        "timer-1", f"syscall;{SYSCALL};futex_wake_[k]") or iter(()),)))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("think_ms, is_stall", [(0, False), (30, True)])
def test_workers_that_only_wait_for_a_timers_jobs_pass_on_no_lock(tmp_path, think_ms, is_stall):
    m = Machine()

    def pass_to(other):
        m.wake(other, f"syscall;{SYSCALL};futex_wake_[k]")
        yield from ()
    for n in range(3):
        think = [(m.sleep, think_ms)] * bool(think_ms)
        m.start(f"worker-{n} pid=700", m.repeat(
            *think, (m.block, f"syscall;{SYSCALL};futex_wait_[k]"), (m.run, 0.1),
            (pass_to, f"worker-{n + 1}")))
    m.start("clock tid=700", m.repeat((m.sleep, 200), (pass_to, "worker-0"), (m.sleep, 0.01)))
    capture = m.play(3000).write(tmp_path)
    assert stalls(*capture) == [("lock", "clock")] * is_stall
    assert len(run("lock-report", "--format=json", *capture).json()["locks"]) == is_stall


def test_a_thread_that_shares_an_interpreter_with_a_server_does_not_serve_it(tmp_path):
    waiting = []

    def handle(m, name):
        yield from m.run(0.1)
        waiting.append(name)
        yield from m.block(CONDITION)
        yield from m.run(0.5)
        m.wake("store", SIGNAL)

    def export(m):
        def give_way():
            while waiting:
                m.wake(waiting.pop(0), SIGNAL)
                yield from m.block(CONDITION)
        return (m.run, 100), (give_way,)
    assert stalls(*sessions(handle, export, 2).play(2000).write(tmp_path)) == [("lock", "store")]


def test_a_fetch_by_another_worker_is_no_lock(tmp_path):
    def delegate(m, name):
        m.wake("session-9", SIGNAL)
        yield from m.block(CONDITION)

    def done():
        m.wake("session-0", SIGNAL)
        yield from ()
    m = sessions(delegate)
    m.start("session-9 pid=700", m.repeat((m.block, CONDITION), (m.run, 50), (done,)))
    assert causes(*m.play(1000).write(tmp_path)) == [("dependency", "session-9")]


def test_a_fetch_that_waits_for_a_poller_is_no_lock_either(tmp_path):
    def delegate(m, name):
        m.wake("session-9", SIGNAL)
        yield from m.block(CONDITION)

    def tell(name):
        m.wake(name, SIGNAL)
        yield from ()
    m = sessions(delegate)
    m.start("session-9 pid=700", m.repeat((m.block, CONDITION), (m.run, 1), (tell, "poller"),
                                          (m.block, CONDITION), (m.run, 1), (tell, "session-0")))
    m.start("poller pid=700", m.repeat((m.block, CONDITION), (m.run, 50), (tell, "session-9")))
    assert stalls(*m.play(1000).write(tmp_path)) == []


@pytest.mark.parametrize("wait, expected", [(POLL, []), (SLEEP, ["hang"])])
def test_a_pools_last_leader_keeps_its_lock(tmp_path, wait, expected):
    m = Machine()
    lock = Lock(m)

    def worker():
        for _ in range(5):
            yield from lock.hold((m.run, 1))
        yield from lock.hold((m.block, f"main;{wait}"))
    m.start("worker-1", worker()).start("worker-2 process=worker-1", worker())
    assert [kind for kind, _ in stalls(*m.play(2000).write(tmp_path))] == expected


def test_a_reader_whose_input_piles_up_is_not_idle(tmp_path):
    m = Machine()
    pipe, forwarder = Pipe(m), Server(m, SEND, wait=POLL)
    m.start("app", m.repeat((m.run, 1), (pipe.write,)))
    m.start("relay", m.repeat((pipe.read,), (m.run, 0.1), (forwarder.call,)))
    m.start("shipper", forwarder.work((m.run, 40)))
    assert causes(*m.play(1000).write(tmp_path)) == [("dependency", "shipper")]


@pytest.mark.parametrize("stack, module, is_stall", [
    ("main;poll", "libmpich.so.12", True), ("main;poll", "libgomp.so.1", True),
    ("poll;work", "libgomp.so.1", False)])
def test_ranks_that_poll_for_a_straggler(tmp_path, stack, module, is_stall):
    m = Machine()
    m.start("rank-0", m.repeat((m.run, 10, "main;work", 2), (m.run, 90, stack, 18)))
    m.start("rank-1 process=rank-0", m.repeat((m.run, 100, "main;work", 20)))
    capture = renamed(m.play(1000), tmp_path, " poll", f" [unknown] (/usr/lib/{module})")
    assert stalls(capture) == [("straggler", "rank-1")] * is_stall


@pytest.mark.parametrize("sleeps, is_timeout", [((46, 118, 230, 440), True),
                                                ((100, 140, 200, 280, 390, 620), False),
                                                ((10, 40, 160, 640), False)])
def test_a_backoff_with_jitter_on_a_futex(tmp_path, sleeps, is_timeout):
    m = Machine()
    m.start("sync", m.repeat(*[(m.sleep, ms, f"main;{CONDITION}") for ms in sleeps]))
    assert stalls(*m.play(4000).write(tmp_path)) == [("timeout", None)] * is_timeout


@pytest.mark.parametrize("sleeps, series, is_timeout", [
    ((80, 190, 340), 3, True), ((80, 190, 340), 2, False), ((190, 340), 9, False),
    ((20, 47, 85), 9, False), ((80, 190, 340, 310, 310), 3, False)],
    ids=["again and again", "twice", "one doubling", "short", "a minority"])
def test_a_short_backoff_with_jitter_in_an_event_loop(tmp_path, sleeps, series, is_timeout):
    m = Machine()
    m.start("node", m.repeat(*[(m.sleep, ms, f"main;{POLL}") for ms in sleeps]))
    story = m.play(series * sum(sleeps) + 1)
    assert stalls(*story.write(tmp_path)) == [("timeout", None)] * is_timeout


@pytest.mark.parametrize("pause, kind", [("run", "dependency"), ("sleep", "backpressure")])
@pytest.mark.parametrize("wait", [
    f"{SYSCALL};pipe_write_[k]", f"std::sync::mpmc::array::Channel<T>::send;{CONDITION}"])
def test_a_writer_that_keeps_time_is_stalled_by_a_slow_reader(tmp_path, wait, pause, kind):
    m = Machine()
    pipe = Pipe(m, wait)
    m.start("feed", m.repeat((getattr(m, pause), 5), (pipe.write,)))
    m.start("packer", m.repeat((pipe.read,), (m.run, 50)))
    assert causes(*m.play(1000).write(tmp_path)) == [(kind, "packer")]


@pytest.mark.parametrize("sleeps, is_timeout", [((10, 15, 23, 35, 53, 80), True),
                                                ((10, 15, 23, 35), False)])
def test_sleeps_that_grow_by_half_are_a_backoff_once_they_have_grown_much(tmp_path, sleeps,
                                                                          is_timeout):
    m = Machine()
    m.start("sync", m.repeat(*[(m.sleep, ms) for ms in sleeps]))
    assert stalls(*m.play(2000).write(tmp_path)) == [("timeout", None)] * is_timeout


def test_a_reader_that_runs_sleep_between_its_lines_is_the_culprit_itself(tmp_path):
    m, numbers = Machine(), itertools.count()
    pipe = Pipe(m)

    def nap():
        yield from m.sleep(50)
        m.exit("reader")

    def pause():
        m.start(f"sleep-{next(numbers)}", nap(), "forks")
        yield from m.block(f"main;{WAIT}")
    m.start("feed", m.repeat((m.sleep, 5), (pipe.write,)))
    m.start("reader", m.repeat((pipe.read,), (m.run, .1), (pause,)))
    assert stalls(*m.play(1000).write(tmp_path)) == [("backpressure", "reader")]
