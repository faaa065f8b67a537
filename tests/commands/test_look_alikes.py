"""Faults whose waits look like those of a healthy program, and what tells the two apart."""
import pytest
from support.machine import CONNECT, PACKET, WAIT, Machine, Pipe, Server
from support.reports import finding_ids, name_of, names, report, stalls
from support.stories import MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, TIMER, Story
from support.synth.symbols import CALL_OFFSET, PAGE

PPOLL, SELECT = f"{SYSCALL};do_poll_[k]", f"{SYSCALL};do_select_[k]"
ACCEPT = f"{SYSCALL};inet_csk_accept_[k]"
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
        code.seek(PAGE + CALL_OFFSET - 2)  # of the first function that was sampled
        code.write(b"\xf3\x90")
    assert (("lock", name) in stalls(*capture)) == is_lock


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


def pool_behind_proxy(after_answer):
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
            else:
                backlog.append(client)
                if m.doings["worker"][-1][1] == "accept":
                    m.wake("worker", CONNECT)

    def worker():
        while True:
            while not backlog:
                yield from m.block(f"main;{ACCEPT}", "accept")
            yield from m.sleep(60)
            inbox.append((backlog.pop(0), True))
            m.wake("proxy", SEND)
            yield from m.block(f"main;{RECEIVE}")

    def client(name, think_ms):
        while True:
            yield from m.sleep(think_ms)
            inbox.append((name, False))
            m.wake("proxy", CONNECT)
            yield from m.block(f"main;{RECEIVE}")
    m.start("worker", worker()).start("proxy", proxy())
    for n in range(6):
        m.start(f"client-{n}", client(f"client-{n}", 3 + 1.7 * n))
    return m.play(2000)


@pytest.mark.parametrize("after_answer, culprit", [(CLOSE, "worker"), (SEND, "proxy")])
def test_a_hangup_hands_over_no_request(tmp_path, after_answer, culprit):
    assert stalls(*pool_behind_proxy(after_answer).write(tmp_path)) == [("queue", culprit)]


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


@pytest.mark.parametrize("step, outcome", [("run", "no-stall"), ("sleep", "unknown")])
def test_tasks_hide_nothing_while_their_server_runs(tmp_path, step, outcome):
    m = Machine()
    server = Server(m)
    m.start("api", server.work((getattr(m, step), 20)))
    m.start("sysmon process=api",
            m.repeat((m.sleep, 100, f"runtime.notesleep;{SYSCALL};futex_wait_[k]")))
    m.start("client", m.repeat((m.sleep, 10), (server.call,)))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == outcome
