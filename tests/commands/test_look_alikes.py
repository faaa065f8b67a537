"""Faults whose waits look like those of a healthy program, and what tells the two apart."""
import itertools

import pytest
from support.machine import (ACCEPT, BARE_WAIT, BARE_WAKE, CONDITION, CONNECT, PACKET, PPOLL,
                             SIGNAL, WAIT, Lock, Machine, Pipe, Server)
from support.reports import causes, finding_ids, name_of, names, report, stalls
from support.stories import FUTEX, MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, TIMER, UNLOCK, Story
from support.synth.symbols import CALL_OFFSET, PAGE
from support.tools import run

SELECT = f"{SYSCALL};do_select_[k]"
CLOSE = f"{SYSCALL};sock_close_[k]"


def poll(m, ms, descriptors, by=TIMER, call=PPOLL):
    registers = f"di=4096 si={descriptors}" if call == PPOLL else f"di={descriptors} si=4096"
    yield from m.sleep(ms, f"main;wait;{call}", "S", by, registers=registers)


@pytest.mark.parametrize("descriptors, steps, outcome", [
    (1, "answer", "stall"), (2, "answer", "no-stall"), (0, "answer pause", "no-stall"),
    (1, "ask pause", "stall"), (2, "ask pause", "no-stall"), (1, "ask", "unknown"),
    (1, "pause", "unknown"), (1, "", "no-stall")])
def test_a_poll_that_its_timer_ends(tmp_path, descriptors, steps, outcome):
    m = Machine()
    server = Server(m)
    choices = {"answer": (poll, m, 2, descriptors, PACKET), "ask": (server.call,),
               "pause": (m.sleep, 30)}
    m.start("spare", server.work((m.run, 1)))
    m.start("app", m.repeat((poll, m, 400, descriptors), (m.run, .1),
                            *(choices[step] for step in steps.split())))
    result = report(*m.play(3000).write(tmp_path))
    assert result["outcome"] == outcome
    assert ("possible-timeouts" in finding_ids(result)) == (outcome == "unknown")


@pytest.mark.parametrize("descriptors, call, is_timeout", [
    (2, PPOLL, True), (0, PPOLL, False), (4, SELECT, True), (0, SELECT, False)])
def test_a_command_that_gives_up(tmp_path, descriptors, call, is_timeout):
    m = Machine()

    def command():
        yield from m.run(1)
        yield from poll(m, 600, descriptors, call=call)
        m.exit("script")

    def script():
        m.start("fetch", command(), "forks")
        yield from m.block(f"main;{WAIT}")
    assert stalls(*m.start("script", script()).play(700).write(tmp_path)) == [
        ("timeout", None)] * is_timeout


@pytest.mark.parametrize("stack, holder, holder_ms, is_lock", [
    (f"loop;{SYSCALL};sys_sched_yield_[k]", "flusher", 0, True), ("acquire", "flusher", 0, True),
    ("pausing", "flusher", 0, True), ("acquire;decode", "flusher", 0, False),
    ("acquire", "flusher", 400, False), ("acquire", "worker-2", 0, False),
    ("acquire", "worker-2 prio=139", 0, True)])
def test_a_loop_without_the_name_of_a_spin_lock(tmp_path, stack, holder, holder_ms, is_lock):
    assert spins(tmp_path, stack, holder, holder_ms, "f390", 2) == is_lock


@pytest.mark.parametrize("code, sampled_at, is_lock", [
    ("8b05fd5f0000 85c0 75f6", 0, True), ("8b05fd5f0000 85c0 75f6", 8, True),
    ("0fb607 84c0 75f9", 3, True), ("8707 85c0 75fa", 2, True), ("8b07 85c0 75fa", 6, False),
    ("8b07 85c0 75f0", 0, False), ("8b00 85c0 75fa", 0, False), ("8907 85c0 75fa", 0, False)],
    ids=["a load", "at its jump", "of a byte", "an exchange", "after the loop", "a longer loop",
         "along a list", "a store"])
def test_a_loop_that_only_polls_memory(tmp_path, code, sampled_at, is_lock):
    assert spins(tmp_path, "pausing", "flusher", 0, code, sampled_at) == is_lock


def spins(tmp_path, stack, holder, holder_ms, instructions, sampled_at):
    name = holder.split()[0]
    story = Story("worker-1", f"{holder} process=worker-1").at(0, f"sw idle R>{name}")
    story.at(0, f"{name} sample [pausing]").at(holder_ms + 1, f"sw {name} R>worker-1 [sum]")
    for ms in range(10, 510, 10):
        story.at(holder_ms + ms, f"worker-1 sample [main;{stack}]")
    story.at(holder_ms + 501, f"sw worker-1 S>{name} [main;{SLEEP}]")
    for ms in 502, 503:
        story.at(holder_ms + ms, f"{name} sample [sum]")
    capture = story.write(tmp_path)
    with next(tmp_path.rglob("program")).open("r+b") as code:
        code.seek(PAGE + CALL_OFFSET - sampled_at)  # of the first function that was sampled
        code.write(bytes.fromhex(instructions))
    return ("lock", name) in stalls(*capture)


def test_daemons_are_not_to_blame_for_a_programs_own_crowd(tmp_path):
    story = Story("sim-0", "sim-1 process=sim-0", "sim-2 process=sim-0")
    running, queued = ["sim-0", "sim-1"], "sim-2"
    story.at(0, "cpu0 sw idle R>sim-0", "cpu1 sw idle R>sim-1")
    for turn in range(1, 300):
        cpu = turn % 2
        story.at(10 * turn, f"cpu{cpu} sw {running[cpu]} R>cron [main]")
        story.at(10 * turn + .2, f"cpu{cpu} sw cron S>{queued} [main;{SLEEP}]")
        running[cpu], queued = queued, running[cpu]
    assert stalls(*story.write(tmp_path)) == []


def pool_behind_proxy(after_answer, is_awake=lambda turn: False):
    """The one worker has a backlog, and takes leave of each connection before the next."""
    m, inbox, backlog = Machine(), [], []

    def proxy():
        while True:
            while not inbox:
                yield from m.block(f"main;{POLL}")
            client, is_done = inbox.pop(0)
            yield from m.run(.1)
            if is_done:
                m.wake(client, SEND)
                yield from m.run(.1)
                m.wake("worker", after_answer)
            elif client:
                backlog.append(client)
                if m.doings["worker"][-1][1] == "accept":
                    m.wake("worker", CONNECT)

    def worker():
        for turn in itertools.count():
            while not backlog:
                yield from m.block(f"main;{ACCEPT}", "accept")
            yield from m.sleep(60)
            if is_awake(turn):
                m.wake("nudger", SIGNAL)
                yield from m.run(.05)
            inbox.append((backlog.pop(0), True))
            m.wake("proxy", SEND)
            yield from m.block(f"main;{RECEIVE}")

    def client(name, think_ms):
        while True:
            yield from m.sleep(think_ms)
            inbox.append((name, False))
            m.wake("proxy", CONNECT)
            yield from m.block(f"main;{RECEIVE}")

    def nudge():
        yield from m.block(f"main;{CONDITION}")
        inbox.append((None, None))
        m.wake("proxy", SIGNAL)
    m.start("worker", worker()).start("proxy", proxy()).start("nudger", m.repeat((nudge,)))
    for n in range(6):
        m.start(f"client-{n}", client(f"client-{n}", 3 + 1.7 * n))
    return m.play(2000)


@pytest.mark.parametrize("after_answer, culprit", [(CLOSE, "worker"), (SEND, "proxy")])
def test_a_hangup_hands_over_no_request(tmp_path, after_answer, culprit):
    assert stalls(*pool_behind_proxy(after_answer).write(tmp_path)) == [("queue", culprit)]


def test_an_answer_that_woke_nobody_still_ends_a_request(tmp_path):
    capture = pool_behind_proxy(CLOSE, lambda turn: turn % 4 == 3).write(tmp_path)
    served = [each["delay_ns"] for each in report("--time=+0.5,+1.5", *capture)["diagnoses"]
              if each["kind"] == "dependency"]
    assert sum(served) < 1050 * MS  # one worker serves for one second


def test_workers_that_nudge_each_other_do_not_share_a_request(tmp_path):
    m = Machine()
    backlog, answers, turns = [], [], []

    def proxy():
        yield from m.block(f"main;{POLL}")
        yield from m.run(.1)
        while answers:
            m.wake(answers.pop(), SEND)

    def work(name, other):
        if name == "worker-2" or turns:
            yield from m.block(f"main;{CONDITION}")
        turns.append(name)
        yield from m.sleep(60)
        answers.append(backlog.pop(0))
        m.wake(other, SIGNAL)
        yield from m.run(.1)
        m.wake("proxy", SEND)

    def ask(name):
        yield from m.sleep(3)
        backlog.append(name)
        m.wake("proxy", CONNECT)
        yield from m.block(f"main;{RECEIVE}")
    m.start("proxy", m.repeat((proxy,))).start("worker-1", m.repeat((work, "worker-1", "worker-2")))
    m.start("worker-2 process=worker-1", m.repeat((work, "worker-2", "worker-1")))
    for n in range(4):
        m.start(f"client-{n}", m.repeat((ask, f"client-{n}")))
    first = report("--time=+0.5,+1.5", *m.play(2000).write(tmp_path))["diagnoses"][0]
    assert (first["kind"], first["delay_ns"]) == ("queue", pytest.approx(2950 * MS, rel=.03))


@pytest.mark.parametrize("dispatcher", ["proxy-0", "proxy-1"])
def test_a_proxy_that_hands_on_the_next_request_before_it_answers(tmp_path, dispatcher):
    m, inbox, waiting, job = Machine(), [], [], []

    def dispatch():
        job.append(waiting.pop(0))
        m.wake("backend", CONNECT)

    def proxy():
        is_free = True
        while True:
            while not inbox:
                yield from m.block(f"main;{POLL}")
            client, is_done = inbox.pop(0)
            yield from m.run(.1)
            is_free |= is_done
            waiting.extend([client] * (not is_done))
            if waiting and is_free:
                is_free = False
                dispatch() if dispatcher == "proxy-0" else m.wake(dispatcher, SEND)
            yield from m.run(.1)
            if is_done:
                m.wake(client, SEND)

    def helper():
        yield from m.block(f"main;{POLL}")
        yield from m.run(.3)
        dispatch()

    def backend():
        yield from m.block(f"main;{ACCEPT}")
        yield from m.sleep(60)
        inbox.append((job.pop(), True))
        m.wake("proxy-0", SEND)

    def client(name, think_ms):
        yield from m.sleep(think_ms)
        inbox.append((name, False))
        m.wake("proxy-0", CONNECT)
        yield from m.block(f"main;{RECEIVE}")
    m.start("proxy-0", proxy()).start("proxy-1 process=proxy-0", m.repeat((helper,)))
    m.start("backend", m.repeat((backend,)))
    for n in range(4):
        m.start(f"client-{n}", m.repeat((client, f"client-{n}", 3 + 1.7 * n)))
    first = report("--time=+1,+2", *m.play(3000).write(tmp_path))["diagnoses"][0]
    assert (first["kind"], name_of(first["culprit"])[:5]) == ("queue", "proxy")
    assert first["delay_ns"] == pytest.approx(2900 * MS, rel=.03)  # three wait, less their pauses


def test_a_worker_that_keeps_a_connection_alive_is_not_free(tmp_path):
    m = Machine()
    server = Server(m, idle=ACCEPT)

    def worker():
        while True:
            while not server.backlog:
                server.idlers.append("web")
                yield from m.block(f"main;{ACCEPT}")
            client = server.backlog.popleft()["client"]
            yield from m.run(1)
            m.wake(client, SEND)
            if client == "crawler":
                yield from poll(m, 1000, 1)
    m.start("web", worker()).start("crawler", m.repeat((m.sleep, 1500), (server.call,)))
    m.start("probe", m.repeat((m.sleep, 47), (server.call,)))
    assert stalls(*m.play(6000).write(tmp_path)) == [("queue", "web")]


@pytest.mark.parametrize("reader, kind", [("sleep", "backpressure"), ("run", "dependency")])
def test_a_jobs_pipeline_counts_once(tmp_path, reader, kind):
    m = Machine()
    first, second = Pipe(m), Pipe(m)

    def shell():
        m.start("tar", m.repeat((m.run, .1), (first.write,)), "forks")
        m.start("socat", m.repeat((first.read,), (m.run, .1), (second.write,)), "forks")
        yield from m.block(f"main;{WAIT}")
    m.start("sink", m.repeat((second.read,), (getattr(m, reader), 50))).start("sh", shell())
    found = report("--time=+0.5,+1.5", *m.play(2000).write(tmp_path))["diagnoses"][0]
    assert (found["kind"], name_of(found["culprit"])) == (kind, "sink")
    assert found["delay_ns"] == pytest.approx(1000 * MS, rel=.02)


@pytest.mark.parametrize("workers, victims", [(2, ["client"]), (5, None)])
def test_a_servers_own_threads_are_victims_unless_its_clients_stand_for_them(tmp_path, workers,
                                                                             victims):
    m = Machine()
    server = Server(m)
    stop = (m.sleep, 400, f"SafepointSynchronize::block;{SYSCALL};futex_wait_[k]")
    m.start("jvm", server.work((m.run, 1), stop))
    for n in range(workers):
        m.start(f"pool-{n} process=jvm", m.repeat((m.sleep, 11), stop))
    m.start("client", m.repeat((m.sleep, 10), (server.call,)))
    found = names(report(*m.play(2000).write(tmp_path))["diagnoses"][0]["victims"])
    assert found == victims if victims else "pool-0" in found


@pytest.mark.parametrize("step, times, clients, runner, outcome", [
    ("sleep", (40, 5), 1, "api", "unknown"), ("run", (40, 5), 1, "api", "no-stall"),
    ("sleep", (20, 5), 1, "api", "no-stall"), ("sleep", (40, 5), 1, "dockerd", "no-stall"),
    ("sleep", (40, 30), 1, "api", "no-stall"), ("sleep", (300,), 1, "api", "unknown"),
    ("sleep", (60, *[100] * 99), 3, "api", "unknown")],
    ids=["some wait longer", "it computes", "all are brief", "another program has the tasks",
         "steady", "steady but long", "steady but never alone"])
def test_when_tasks_may_hide_a_queue(tmp_path, step, times, clients, runner, outcome):
    m, times = Machine(), itertools.cycle(times)
    server = Server(m)

    def serve():
        yield from getattr(m, step)(next(times))

    def use(n):
        yield from m.sleep(1 + 30 * n)
        yield from m.repeat((m.sleep, 10), (server.call,))
    for n in range(clients):
        m.start(f"api-{n}" + " process=api-0" * bool(n), server.work((serve,)))
        m.start(f"client-{n}", use(n))
    m.start("sysmon process=api-0" if runner == "api" else runner,
            m.repeat((m.sleep, 100, f"runtime.notesleep;{SYSCALL};futex_wait_[k]")))
    result = report(*m.play(2000).write(tmp_path))
    assert result["outcome"] == outcome and "tasks-not-threads" in finding_ids(result)


@pytest.mark.parametrize("wait, outcome", [(POLL, "unknown"), (RECEIVE, "no-stall")])
def test_tasks_between_a_client_and_its_backend_hide_a_queue_only_in_a_loop(tmp_path, wait,
                                                                            outcome):
    m, times = Machine(), itertools.cycle([80, 5])
    api, backend = Server(m, idle=wait), Server(m, idle=ACCEPT, wait=wait)

    def serve():
        yield from m.sleep(next(times))
    m.start("store", backend.work((serve,))).start("api", api.work((m.run, .1), (backend.call,)))
    m.start("client", m.repeat((m.sleep, 10), (api.call,)))
    m.start("sysmon process=api",
            m.repeat((m.sleep, 100, f"runtime.notesleep;{SYSCALL};futex_wait_[k]")))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("answers, is_timeout", [(False, True), (True, False)])
def test_an_event_loop_that_hangs_up_on_its_server(tmp_path, answers, is_timeout):
    m = Machine()

    def server():
        yield from m.block(f"main;{ACCEPT}")
        yield from m.run(1)
        if answers:
            m.wake("loop", SEND)
        yield from m.block(f"main;{RECEIVE}")

    def call():
        yield from m.sleep(20)
        m.wake("replica", CONNECT)
        if answers:
            yield from m.block(f"main;{POLL}")
        yield from m.sleep(600, f"main;task_{int(m.now)};{POLL}")
        yield from m.run(.1)
        m.wake("replica", CLOSE)
    m.start("replica", m.repeat((server,))).start("loop", m.repeat((call,)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("timeout", None)] * is_timeout


@pytest.mark.parametrize("has_event_loop", [False, True])
def test_helpers_that_an_event_loop_wakes_are_at_no_barrier(tmp_path, has_event_loop):
    m = Machine()

    def lead():
        yield from m.block(f"main;{POLL if has_event_loop else RECEIVE}")
        yield from m.run(100)
        for n in 1, 2, 3:
            m.wake(f"node-{n}", SIGNAL)

    def feed():
        yield from m.sleep(110)
        m.wake("node-0", SEND)
    m.start("node-0", m.repeat((lead,))).start("feed", m.repeat((feed,)))
    for n in 1, 2, 3:
        m.start(f"node-{n} process=node-0", m.repeat((m.block, f"main;{CONDITION}"), (m.run, 10)))
    assert bool(stalls(*m.play(2000).write(tmp_path))) != has_event_loop


@pytest.mark.parametrize("inner, is_serial", [("make", True), ("sh", False)])
def test_a_serial_step_in_a_recursive_build(tmp_path, inner, is_serial):
    m = Machine()

    def job(parent, ms):
        yield from m.run(ms)
        m.exit(parent)

    def stage(name, jobs, ms):
        for n, each in enumerate(jobs):
            m.start(each, job(name, ms + n), "forks")
        for _ in jobs:
            yield from m.block(f"main;{WAIT}")
        m.exit("make")

    def build():
        for name, comm, jobs, ms in [("a", "make", ["schema"], 600),
                                     ("b", inner, ["cc1", "cc2"], 400)]:
            m.start(f"{name} comm={comm}", stage(name, jobs, ms), "forks")
            yield from m.block(f"main;{WAIT}")
        yield from m.sleep(1000)
    found = [each for each in report(*m.start("make", build()).play(1010).write(tmp_path))[
        "diagnoses"] if each["is_stall"] and name_of(each["culprit"]) == "schema"]
    assert [each["delay_ns"] for each in found] == [600 * MS] * is_serial


def test_a_reader_of_a_servers_log_is_not_its_client(tmp_path):
    m = Machine()

    def serve():
        yield from m.sleep(50, f"main;{ACCEPT}", "S", PACKET)
        yield from m.run(50)
        m.wake("logger", SEND)
        yield from m.run(2)
    m.start("logger", m.repeat((m.block, f"main;{RECEIVE}"), (m.run, 1)))
    m.start("server", m.repeat((serve,)))
    assert "server" not in [name for _, name in causes(*m.play(2000).write(tmp_path))]


def test_a_worker_that_is_seldom_needed_is_as_idle_as_its_pool(tmp_path):
    m = Machine()
    workers = Server(m, BARE_WAKE, BARE_WAIT)

    def accept():
        yield from m.sleep(40, f"main;{ACCEPT}", by=PACKET)
        yield from m.run(.1)
        workers.send()
    m.start("acceptor", m.repeat((accept,)))
    m.start("exec-1 process=acceptor", workers.work((m.sleep, 2)))
    m.start("exec-2 process=acceptor", m.repeat((m.sleep, 700, f"main;{BARE_WAIT}"), (m.run, 1)))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == "no-stall"


@pytest.mark.parametrize("wait, by_request, is_awaited", [
    (CONDITION, False, True), (CONDITION, True, False),
    (f"runtime.futex;{SYSCALL};futex_wait_[k]", False, False)])
def test_a_thread_that_is_given_work_waits_for_no_reply(tmp_path, wait, by_request, is_awaited):
    m = Machine()

    def loop():
        if by_request:
            yield from m.block(f"main;{POLL}")
        else:
            yield from m.run(100)
        yield from m.run(.1)
        m.wake("app", SIGNAL)
        yield from m.block(f"main;{POLL}")
        yield from m.run(.1)
        m.wake("client", SEND)

    def step():
        yield from m.block(f"main;{wait}")
        yield from m.run(1)
        m.wake("loop", f"{SYSCALL};pipe_write_[k]")

    def app():
        m.start("loop", m.repeat((loop,)), "spawns")
        yield from m.repeat((step,))

    def call():
        yield from m.sleep(100)
        m.wake("loop", CONNECT)
        yield from m.block(f"main;{RECEIVE}")
    m.start("app", app())
    if by_request:
        m.start("client", m.repeat((call,)))
    rows = run("thread-states", "--intervals", "--format=tsv", "--comm=app",
               *m.play(2000).write(tmp_path)).tsv()
    assert ("dependency" in {row["cause"] for row in rows}) == is_awaited


def test_a_burst_of_brief_waits(tmp_path):
    m = Machine()

    def work():
        yield from m.run(10_000)
        for _ in range(2500):
            yield from m.disk(.6)
            yield from m.run(.2)
        yield from m.run(10_000)
        yield from m.sleep(1)
    only, = report(*m.start("app", work()).play(22_002).write(tmp_path))["diagnoses"]
    assert (only["kind"], only["delay_ns"]) == ("disk", pytest.approx(1500 * MS, rel=.03))


def test_a_deadlock_is_to_blame_for_all_who_queue_behind_it(tmp_path):
    m = Machine()
    first, second = Lock(m, "first"), Lock(m, "second")
    m.start("close", m.repeat((first.hold, (m.run, 5), (second.hold,))))
    m.start("roll process=close", m.repeat((second.hold, (m.run, 5), (first.hold,))))
    for n in range(8):
        m.start(f"rpc-{n} process=close", m.repeat((m.sleep, 20), (first.hold,)))
    summary = report(*m.play(2000).write(tmp_path))["diagnoses"][0]["summary"]
    assert "deadlock" in summary and "% of it" not in summary


def test_a_writer_that_polls_for_room_behind_a_sleeping_reader(tmp_path):
    m = Machine()
    pipe = Pipe(m, POLL)
    m.start("relay", m.repeat((m.run, 1), (pipe.write,)))
    m.start("sink", m.repeat((pipe.read,), (m.sleep, 50)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("backpressure", "sink")]


@pytest.mark.parametrize("last_word, is_timeout", [(CLOSE, False), (SEND, True)])
def test_a_kept_connection_that_expires_is_no_timeout(tmp_path, last_word, is_timeout):
    m = Machine()
    server = Server(m, idle=ACCEPT)

    def worker():
        while True:
            server.idlers.append("web")
            yield from m.block(f"main;{ACCEPT}")
            yield from m.run(1)
            m.wake("crawler", SEND)
            yield from poll(m, 1000, 1)
            yield from m.run(.1)
            m.wake("crawler", last_word)
    m.start("web", worker())
    m.start("crawler", m.repeat((m.run, 1), (server.call,), (m.block, f"main;{RECEIVE}")))
    assert stalls(*m.play(4000).write(tmp_path)) == [("timeout", None)] * is_timeout


@pytest.mark.parametrize("call, sender, is_pause", [
    ("sigsuspend", "trim process=session", True), ("sigsuspend", "trim", False),
    ("do_sigtimedwait", "trim process=session", False)])
def test_a_thread_that_its_own_process_suspends(tmp_path, call, sender, is_pause):
    story = Story("session", sender).at(0, "cpu0 sw idle R>session", "cpu1 sw idle R>trim")
    story.sleep("session", 10, 410, f"main;{SYSCALL};{call}_[k]", waker="trim",
                by=f"{SYSCALL};complete_signal_[k]")
    assert stalls(*story.write(tmp_path)) == [("pause", "trim")] * is_pause


@pytest.mark.parametrize("name, sleeps, lost_ms", [
    ("curl", (1000, 2000, 4000), 4000), ("python3", (1000, 2000, 4000), 0),
    ("curl", (1000, 2400, 4000), 0)])
def test_one_doubling_is_a_backoff_in_a_known_client(tmp_path, name, sleeps, lost_ms):
    """The sleep that the capture cuts off counts too."""
    m = Machine()
    m.start(name, m.repeat(*[(poll, m, ms, 0, TIMER, SELECT) for ms in sleeps]))
    found = report(*m.play(4000).write(tmp_path))["diagnoses"]
    assert sum(each["delay_ns"] for each in found if each["kind"] == "timeout") == lost_ms * MS


def test_a_worker_that_a_sleeper_signals_is_idle(tmp_path):
    story = Story("session", "boss process=session").sleep("boss", 5, 409, f"main;{SLEEP}", 1)
    story.sleep("session", 10, 410, f"main;{SYSCALL};sigsuspend_[k]", waker="boss",
                by=f"{SYSCALL};complete_signal_[k]")
    assert stalls(*story.write(tmp_path)) == []


def test_a_timer_thread_that_others_wake_early_holds_no_lock(tmp_path):
    m = Machine()

    def nudge(name):
        m.wake(name, BARE_WAKE)
        yield from ()

    def signal():
        m.wake("clock", SIGNAL)
        yield from m.run(.01)
    for n in range(3):
        m.start(f"worker-{n} pid=700", m.repeat((m.block, BARE_WAIT), (m.run, .1),
                                                (nudge, f"worker-{n + 1}")))
    m.start("clock tid=700", m.repeat((m.block, CONDITION), (m.run, .1), (m.sleep, 20, CONDITION),
                                      (nudge, "worker-0"), (m.sleep, .01, CONDITION)))
    m.start("session pid=700", m.repeat((m.sleep, 200), (m.run, .1), (signal,)))
    assert stalls(*m.play(3000).write(tmp_path)) == []


def test_a_spin_lock_in_shared_memory(tmp_path):
    story = Story("match", "flusher prio=139")
    story.at(0, "sw idle R>flusher", "flusher sample [main;sum]")
    story.at(1, "sw flusher R>match [main;sum]")
    for ms in range(10, 510, 10):
        story.at(ms, "match sample [main;shm_lock]")
    story.at(501, f"sw match S>flusher [main;{SLEEP}]")
    capture = story.write(tmp_path)
    assert stalls(*capture) == [("lock", "flusher")]
    assert "most of it was for flusher" in run("lock-report", *capture).out


def test_lock_report_says_when_its_locks_are_the_smaller_part(tmp_path):
    story = Story("match", "flusher process=match prio=139").at(0, "sw flusher R>match [main;sum]")
    for ms in range(10, 510, 10):
        story.at(ms, "match sample [main;pthread_spin_lock]")
    story.at(501, f"sw match S>flusher di=table si=128 [main;{FUTEX}]")
    story.at(503, f"flusher wakes match [main;{UNLOCK}]", f"sw flusher S>match [main;{SLEEP}]")
    assert run("lock-report", *story.write(tmp_path)).out.startswith(
        "1 contended lock, 2.00 ms of waiting, but that is the smaller part:\n"
        "  threads such as match spent 500 ms")


SEMAPHORE = f"semop;{SYSCALL};do_semtimedop_[k]"


@pytest.mark.parametrize("before, ms, outcome", [
    ("run", 1000, "unknown"), ("run", 800, "no-stall"), ("job", 1000, "no-stall"),
    ("accept", 1000, "no-stall")])
def test_a_semaphore_that_never_comes(tmp_path, before, ms, outcome):
    story = Story("ship", "boss").at(0, "cpu0 sw idle R>ship", "cpu1 sw idle R>boss")
    if before != "run":
        story.sleep("ship", 1, 9, SEMAPHORE if before == "job" else ACCEPT, waker="boss",
                    by=SYSCALL)
    story.at(10, f"cpu0 sw ship S>idle [main;{SEMAPHORE}]").at(10 + ms, "boss sample [main]")
    assert report(*story.write(tmp_path))["outcome"] == outcome


def test_a_semaphore_within_a_request_is_a_lock(tmp_path):
    m = Machine()
    server, lock = Server(m), Lock(m, None, wait=SEMAPHORE, post=SYSCALL)
    m.start("php-0", server.work((lock.hold, (m.run, 1))))
    m.start("php-1", m.repeat((m.sleep, 100), (lock.hold, (m.run, 300))))
    m.start("user", m.repeat((m.sleep, 10), (server.call,)))
    assert stalls(*m.play(2000).write(tmp_path)) == [("lock", "php-1")]


@pytest.mark.parametrize("running_ms, silent, outcome", [
    (40, 3, "unknown"), (60, 3, "no-stall"), (40, 0, "no-stall")])
def test_a_machine_that_stands_still_may_be_hung(tmp_path, running_ms, silent, outcome):
    story = Story("cron", *(f"server-{n}" for n in range(silent))).at(0, "sw idle R>cron")
    story.sleep("cron", running_ms, 1000, f"main;{SLEEP}")
    assert report(*story.write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("descriptors, kind", [(1, "timeout"), (2, "dependency")])
def test_a_worker_whose_own_call_times_out_within_a_request(tmp_path, descriptors, kind):
    m = Machine()
    server = Server(m)
    m.start("worker", server.work((poll, m, 450, descriptors), (m.run, 1)))
    m.start("user", m.repeat((m.sleep, 50), (server.call,)))
    assert causes(*m.play(3000).write(tmp_path))[0][0] == kind


@pytest.mark.parametrize("way, pauses, outcome", [
    (SEND, 9, "stall"), (SEND, 1, "unknown"), (f"{SYSCALL};pipe_write_[k]", 9, "unknown")])
def test_a_question_that_a_silent_server_never_answers(tmp_path, way, pauses, outcome):
    m = Machine()

    def check():
        for turn in itertools.count():
            yield from m.sleep(100) if turn < pauses else ()
            yield from m.run(1)
            m.wake("resolver", way)
            yield from poll(m, 500, 1)
    m.start("resolver", m.repeat((m.block, f"main;{PPOLL}"), (m.run, .1))).start("checker", check())
    assert report(*m.play(3000).write(tmp_path))["outcome"] == outcome


FULL_SOCKET = f"main;{SYSCALL};tcp_sendmsg_[k];sk_stream_wait_memory_[k]"


@pytest.mark.parametrize("has_client, kind", [(True, "backpressure"), (False, "dependency")])
def test_a_full_socket_whose_reader_is_not_seen(tmp_path, has_client, kind):
    m = Machine()
    server, write = Server(m), (m.sleep, 200, FULL_SOCKET, "S", PACKET)
    if has_client:
        m.start("web", server.work(write)).start("user", m.repeat((m.sleep, 10), (server.call,)))
    else:
        m.start("web", m.repeat((m.sleep, 10, f"main;{ACCEPT}", "S", PACKET), write))
    assert causes(*m.play(2000).write(tmp_path)) == [(kind, None)]


def test_a_loops_calls_to_another_machine_are_one_cause(tmp_path):
    m = Machine()
    server = Server(m)
    m.start("proxy", server.work())
    m.start("user", m.repeat(*[
        (server.call, (m.sleep, 300, f"main;{site};{POLL}", "S", PACKET), (m.run, 1))
        for site in ("accept", "dial")], (m.sleep, 10)))
    assert causes(*m.play(3000).write(tmp_path)) == [("dependency", None)]


def test_backoffs_that_the_capture_cuts_off_do_not_outvote_a_whole_one(tmp_path):
    m = Machine()
    m.start("sync", m.repeat(*[(m.sleep, ms) for ms in (960, 60, 240, 480, 960, 60, 240, 480)]))
    assert stalls(*m.play(3481).write(tmp_path)) == [("timeout", None)]


def test_a_caller_that_wakes_a_pool_and_waits_for_it_has_no_lock(tmp_path):
    """The worker that it wakes forks a task for the other, and joins that."""
    m, turns, first = Machine(), itertools.cycle([0, 1]), []

    def nudge(name):
        m.wake(name, BARE_WAKE)
        yield from m.run(.01)

    def work(n):
        yield from m.block(BARE_WAIT)
        yield from m.run(.3)
        if first == [n]:
            yield from nudge(f"pool-{1 - n}")
            yield from m.run(30)
            yield from m.block(BARE_WAIT)
            yield from m.run(.1)
        else:
            yield from m.run(32)
        yield from nudge("calc" if first == [n] else f"pool-{1 - n}")

    def call():
        first[:] = [next(turns)]
        yield from nudge(f"pool-{first[0]}")
        yield from m.block(BARE_WAIT)
    for n in range(2):
        m.start(f'pool-{n} pid=700 comm="ForkJoinPool-{n}"', m.repeat((work, n)))
    m.start("calc tid=700", m.repeat((m.sleep, 150), (m.run, .1), (call,)))
    assert stalls(*m.play(3000).write(tmp_path)) == []


@pytest.mark.parametrize("parent, is_step", [("sh", False), ("make", True)])
def test_a_script_that_sleeps_between_its_pipelines_has_no_serial_step(tmp_path, parent, is_step):
    m = Machine()

    def job(step, ms):
        yield from step(ms)
        m.exit(parent)

    def script():
        m.start("gzip", job(m.run, 99), "forks").start("wc", job(m.run, 100), "forks")
        for _ in range(2):
            yield from m.block(f"main;{WAIT}")
        m.start("sleep", job(m.sleep, 900), "forks")
        yield from m.block(f"main;{WAIT}")
    assert stalls(*m.start(parent, script()).play(1001).write(tmp_path)) == [
        ("straggler", "sleep")] * is_step


@pytest.mark.parametrize("function, is_stall", [
    ("v8::internal::ConcurrentMarking::RunMajor", False), ("render", True)])
def test_a_runtimes_helpers_may_queue_behind_each_other(tmp_path, function, is_stall):
    story = Story("web", *(f"node-{n} process=web" for n in range(3))).at(0, "sw idle R>node-0")
    for turn in range(1, 200):
        story.at(10 * turn, f"node-{(turn - 1) % 3} sample [main;{function}]",
                 f"sw node-{(turn - 1) % 3} R>node-{turn % 3} [main]")
    assert bool(stalls(*story.write(tmp_path))) == is_stall


@pytest.mark.parametrize("lines, outcome", [(9, "unknown"), (10, "no-stall")])
def test_a_trickle_through_a_pipe_is_a_sign_of_life(tmp_path, lines, outcome):
    m = Machine()
    pipe = Pipe(m)
    m.story.threads += [f"thread server-{n}" for n in range(5)]
    m.start("grep", m.repeat((pipe.read,), (m.run, .1)))
    m.start("tail", m.repeat((m.sleep, 100), (pipe.write,)))
    assert report(*m.play(100 * lines + 50).write(tmp_path))["outcome"] == outcome


@pytest.mark.parametrize("second_wait_ms, is_barrier", [(10, True), (50, False)])
def test_a_barrier_whose_waiters_meet_again_at_its_lock(tmp_path, second_wait_ms, is_barrier):
    """As in Python. Those that go back to a long sleep were only looking for work."""
    m = Machine()

    def release():
        for n in 1, 2:
            m.wake(f"shard-{n}", BARE_WAKE)
        yield from ()
    m.start("shard-0", m.repeat((m.run, 300), (release,), (m.run, second_wait_ms), (release,)))
    for n in 1, 2:
        m.start(f"shard-{n}", m.repeat((m.block, BARE_WAIT), (m.run, .1), (m.block, BARE_WAIT),
                                       (m.run, 5)))
    assert stalls(*m.play(3000).write(tmp_path)) == [("straggler", "shard-0")] * is_barrier


@pytest.mark.parametrize("last_request_ms", [3000, 2000])
def test_idle_workers_that_pass_a_new_request_along_hold_no_lock(tmp_path, last_request_ms):
    """As in Varnish, where the worker that takes a request wakes another to fetch for it."""
    m = Machine()
    server = Server(m)

    def wake(name):
        yield from m.run(.2)
        m.wake(name, BARE_WAKE)

    def wait():
        yield from m.block(f"main;{BARE_WAIT}", registers="di=4096 si=128")

    def listen():
        server.idlers.append("poller")
        yield from m.block(f"main;{POLL}")

    def answer():
        yield from m.run(2)
        m.wake(server.backlog.pop()["client"], SEND)
    m.start("poller", m.repeat((listen,), (wake, "worker-0"), (m.run, 40)))
    m.start("worker-0 process=poller", m.repeat(
        (wait,), (wake, "worker-1"), (m.run, 1), (m.sleep, 1, PPOLL), (m.run, .1), (wait,),
        (answer,), (m.sleep, 50, PPOLL), (m.run, .1)))
    m.start("worker-1 process=poller", m.repeat(
        (wait,), (m.run, 2), (m.sleep, 2, PPOLL), (wake, "worker-0"), (m.run, .1),
        (m.sleep, 2, PPOLL), (m.run, .1)))

    def use():
        while m.now < last_request_ms:
            yield from m.sleep(100)
            yield from server.call()
        yield from m.sleep(1000)
    assert stalls(*m.start("user", use()).play(last_request_ms + 170).write(tmp_path)) == []


def test_a_barriers_waiters_that_wake_now_and_then(tmp_path):
    m = Machine()

    def release():
        yield from m.run(320)
        for n in 1, 2:
            m.wake(f"tile-{n}", SIGNAL)
    m.start("tile-0", m.repeat((release,)))
    for n in 1, 2:
        m.start(f"tile-{n} process=tile-0", m.repeat(
            (m.run, 10), (m.sleep, 100, CONDITION), (m.run, .1), (m.sleep, 200, CONDITION),
            (m.run, .1), (m.block, CONDITION)))
    only, = report(*m.play(1601).write(tmp_path))["diagnoses"]
    assert (only["kind"], only["delay_ns"]) == ("straggler", pytest.approx(10 * 310 * MS, rel=.01))


@pytest.mark.parametrize("sender, is_lock", [("trim process=worker", False), ("trim", True)])
def test_a_collectors_signal_is_no_sign_of_a_lock(tmp_path, sender, is_lock):
    story = Story("worker", sender).at(0, "cpu0 sw idle R>worker", "cpu1 sw idle R>trim")
    for at in range(0, 1000, 100):
        story.sleep("worker", at + 10, at + 90, f"main;{FUTEX}", waker="trim",
                    registers=f"di={4096 + at} si=128", by=f"{SYSCALL};complete_signal_[k]")
        story.sleep("worker", at + 95, at + 100, f"main;{SLEEP}")
    assert bool(stalls(*story.write(tmp_path))) == is_lock


@pytest.mark.parametrize("function, is_awaited, expected", [
    ("v8::internal::ConcurrentMarking::RunMajor", True, [("pause", "helper")]),
    ("v8::internal::Sweeper::RawSweep", True, [("pause", "helper")]),
    ("v8::internal::ConcurrentMarking::RunMajor", False, []), ("deflate", True, [])])
def test_a_collectors_helper_is_a_pause_only_while_it_is_awaited(tmp_path, function, is_awaited,
                                                                 expected):
    m = Machine()
    server, helper = Server(m), Server(m, SIGNAL, CONDITION, SIGNAL, CONDITION)

    def ask():
        yield from m.run(1)
        if is_awaited:
            yield from helper.call()
        else:
            helper.send()["client"] = None
    m.start("helper process=node", helper.work((m.run, 200, f"main;{function}", 20)))
    m.start("node", server.work((ask,))).start("user", m.repeat((m.sleep, 300), (server.call,)))
    assert [each for each in stalls(*m.play(3000).write(tmp_path))
            if each[0] == "pause"] == expected
