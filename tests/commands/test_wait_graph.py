"""The wait graph: exact, counted once, and the same in every report."""
import pytest
from support.machine import CONDITION, CONNECT, PACKET, PPOLL, SIGNAL, Lock, Machine, Server
from support.reports import causes, finding_ids, name_of, names, report, stalls
from support.stories import DISK, MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, Story
from support.tools import incident, run, weight_under


def test_a_periodic_load_is_added_up_exactly(tmp_path):
    story = Story().at(0, "sw idle R>app")
    for turn in range(70_000):
        story.sleep("app", .6 * turn, .6 * turn + .3, f"main;save;{DISK}", state="D")
        story.sleep("app", .6 * turn + .3, .6 * turn + .6, f"main;{POLL}")
    assert report(*story.write(tmp_path))["diagnoses"][0]["delay_ns"] == 21_000 * MS


def test_locks_of_one_call_site_are_one_cause(tmp_path):
    m = Machine()
    for n, letter in enumerate("abcdefgh"):
        lock = Lock(m, f"lock_{letter}")
        m.start(f"holder-{n}" + " process=holder-0" * (n > 0),
                m.repeat((lock.hold, (m.sleep, 30)), (m.sleep, 1)))
        m.start(f"worker-{n} process=holder-0", m.repeat((m.run, 20), (lock.hold, (m.run, 1))))
    capture = m.play(320).write(tmp_path)
    only, = report("--comm=worker", *capture)["diagnoses"]
    locks = run("lock-report", "--format=json", "--comm=worker", *capture).json()["locks"]
    assert len(locks) == 8 and only["delay_ns"] == sum(lock["wait_ns"] for lock in locks)
    assert "7 other locks" in only["summary"] and only["culprit"]["threads"] == 8


def crowded(*victims, cgroup="/"):
    """Each victim is a name and the hogs that take 5 ms each after every 2 ms of its own."""
    m = Machine()
    for name, hogs in victims:
        m.story.threads += [f"thread {hog} cgroup={cgroup.format(hog)}" for hog in hogs]
        m.start(f"{name} cgroup=/", m.repeat(*[step for hog in hogs for step in [
            (m.run, 2), (m.preempted, 5, hog)]]))
    return m.play(700)


def test_two_hogs_are_two_causes(tmp_path):
    diagnoses = report(*crowded(("web", ["zip"]), ("db", ["scan"])).write(tmp_path))["diagnoses"]
    assert {(*names(d["victims"]), name_of(d["culprit"]), d["delay_ns"]) for d in diagnoses} == {
        ("web", "zip", 500 * MS), ("db", "scan", 500 * MS)}


@pytest.mark.parametrize("hogs, cgroup, expected", [
    ("abc", "/", ["a", "b", "c"]), ("abcd", "/", [None]),  # a culprit has 30%
    ("ab", "/batch", ["a", "b"]), ("abc", "/batch", ["a"])])  # a team has no leader with 40%
def test_who_is_named_on_a_crowded_cpu(tmp_path, hogs, cgroup, expected):
    diagnoses = report(*crowded(("web", hogs), cgroup=cgroup).write(tmp_path))["diagnoses"]
    assert [name_of(d["culprit"]) for d in diagnoses] == expected
    assert sum(d["delay_ns"] for d in diagnoses) == 500 * MS
    assert ("the threads of 4 programs" in diagnoses[0]["summary"]) == (expected == [None])


@pytest.mark.parametrize("victim, culprit", [("web", "zip"), ("zip-9", "")])
def test_a_hog_may_be_one_program_in_many_cgroups(tmp_path, victim, culprit):
    """Unless it only holds up its like, as a fleet of one service does."""
    m = crowded((victim, [f"zip-{n}" for n in range(5)]), cgroup="/{}")
    [diagnosis] = report(*m.write(tmp_path))["diagnoses"]
    assert ((name_of(diagnosis["culprit"]) or "")[:3], diagnosis["delay_ns"]) == (culprit, 500 * MS)
    assert not (diagnosis["culprit"] or {}).get("cgroup")
    assert diagnosis["gain"]["predicted_ns"] == pytest.approx(200 * MS, rel=.05)


def test_a_hog_that_waits_behind_its_victim_is_no_second_fault(tmp_path):
    story = Story("api cgroup=/", "hog cgroup=/").at(0, "sw api S>hog")
    for start in range(0, 1000, 50):
        story.at(start + 10, "hog wakes api").at(start + 25, "sw hog R>api")
        story.at(start + 50, f"sw api S>hog [main;{POLL}]")
    assert causes(*story.write(tmp_path)) == [("cpu-contention", "hog")]


def talk(clients=("client",), server="server", think_ms=60, **options):
    m = Machine()
    options = {"request": SEND, **options}
    service = Server(m, **options)
    m.start(server, service.work((m.run, 32, "main;crunch"), (m.sleep, 25, f"main;query;{SLEEP}")))
    for n, client in enumerate(clients):
        m.start(client, m.repeat((m.sleep, think_ms + n, f"main;think;{SLEEP}"), (service.call,)))
    return m


@pytest.mark.parametrize("tids", [(500, 900), (900, 500)])
def test_pids_say_nothing_about_who_is_the_client(tmp_path, tids):
    m = talk([f"client tid={tids[0]}"], f"server tid={tids[1]}")
    assert causes(*m.play(1170).write(tmp_path)) == []


@pytest.mark.parametrize("m", [
    talk(request=CONNECT), talk(server="server comm=postgres"), talk(["client comm=wrk"]),
    talk(["client-1", "client-2"], think_ms=5)],
    ids=["connects", "a known server", "a known client", "one serves many"])
def test_evidence_of_who_is_the_client(tmp_path, m):
    diagnoses = report(*m.play(1170).write(tmp_path))["diagnoses"]
    assert diagnoses and all(name.startswith(("client", "wrk")) for d in diagnoses
                             for name in names(d["victims"]))


def test_a_newcomer_is_the_client(tmp_path):
    m = Machine()
    service = Server(m, SEND)

    def shell():
        m.start("client", m.repeat((m.sleep, 60), (service.call,)), "forks")
        yield from m.sleep(5000)
    m.start("server", service.work((m.sleep, 40))).start("shell", shell())
    assert causes(*m.play(1000).write(tmp_path)) == [("dependency", "server")]


def test_a_lone_caller_of_a_known_server_is_its_client(tmp_path):
    m = Machine()
    service = Server(m, SEND)

    def prober():
        yield from m.sleep(1)
        m.wake("server", CONNECT)
        yield from m.sleep(5000)
    m.start("server", service.work((m.sleep, 40))).start("prober", prober())
    m.start("client", m.repeat((m.sleep, 60), (service.call,)))
    assert causes(*m.play(1000).write(tmp_path)) == [("dependency", "server")]


def test_a_client_with_many_connections_is_not_taken_for_a_server(tmp_path):
    m = Machine()
    backends = [Server(m, SEND, idle=RECEIVE, wait=PPOLL) for _ in range(3)]
    for n, backend in enumerate(backends):
        m.start(f"backend-{n}", backend.work((m.run, 50)))
    m.start("driver", m.repeat(*[(backend.call,) for backend in backends]))
    assert report(*m.play(2000).write(tmp_path))["outcome"] == "no-stall"


def test_a_loop_that_hands_out_chores_does_not_serve_its_workers(tmp_path):
    m = Machine()
    pools = [Server(m, SIGNAL, idle=CONDITION, reply=SIGNAL, wait=CONDITION) for _ in range(2)]
    for n, pool in enumerate(pools):
        m.start(f"worker-{n} comm=node pid=700", pool.work((m.run, 5 - 4 * n)))

    def chores():
        pools[0].send()
        yield from m.run(0.1)
        yield from pools[1].call()
        yield from m.run(0.1)
    m.start("loop comm=node tid=700", m.repeat(
        (m.sleep, 50, f"main;{POLL}", "S", PACKET), (m.sleep, 3), (chores,)))
    assert causes(*m.play(2000).write(tmp_path)) == []


def test_running_and_sleeping_stand_under_their_own_stacks(tmp_path):
    diagnoses = report(*talk(request=CONNECT).play(1170).write(tmp_path))["diagnoses"]
    assert [(d["culprit"]["site"][-1], d["delay_ns"]) for d in diagnoses] == [
        ("crunch", 320 * MS), ("query", 250 * MS)]


def through(m, backend_steps, backend_request=CONNECT):
    front, back = Server(m), Server(m, backend_request)
    m.start("db", back.work(*backend_steps))
    m.start("app", front.work((m.run, 1), (back.call,), (m.run, 1)))
    return m.start("client", m.repeat((m.sleep, 18), (front.call,))).play(1000)


@pytest.mark.parametrize("request_by", [CONNECT, SEND], ids=["connects", "passes it on"])
def test_a_delay_counts_once_for_the_outermost_waiter(tmp_path, request_by):
    m = Machine()
    capture = through(m, [(m.disk, 80)], request_by).write(tmp_path)
    only, = report(*capture)["diagnoses"]
    assert (only["kind"], only["delay_ns"]) == ("disk", 800 * MS)
    assert (names(only["victims"]), names(only["via"])) == (["client"], ["app"])
    assert names(report("--comm=app|db", *capture)["diagnoses"][0]["victims"]) == ["app"]


def test_a_chain_that_ends_in_a_packet_blames_nobody(tmp_path):
    m = Machine()
    capture = through(m, [(m.sleep, 80, f"main;fetch;{RECEIVE}", "S", PACKET)]).write(tmp_path)
    only, = report(*capture)["diagnoses"]
    assert (only["kind"], only["culprit"], only["subject"]) == ("dependency", None, "db in fetch")
    assert "steering" not in only["cure"]


def test_the_hottest_thread_is_the_one_that_ran(tmp_path):
    m = Machine()
    for n, ms in enumerate([5, 5, 90, 5]):
        m.start(f"rank-{n}", m.repeat((m.run, ms, "main;relax"), (m.sleep, 100 - ms)))
    hottest = report(*m.play(1000).write(tmp_path))["captures"][0]["hottest"]
    assert [(use["comm"], use["threads"], use["running_ns"]) for use in hottest] == [
        ("rank-2", 1, 900 * MS), ("rank-*", 3, 150 * MS)]


def test_a_holder_is_blamed_for_no_more_than_it_held(tmp_path):
    m = Machine()
    lock = Lock(m)

    def once():
        yield from lock.hold((m.sleep, 800))
        m.exit()
    m.start("session-0", once())
    for n in 1, 2:
        m.start(f"session-{n} process=session-0", m.repeat((m.run, 1), (lock.hold, (m.sleep, 19))))
    first = report(*m.play(1000).write(tmp_path))["diagnoses"][0]
    assert name_of(first["culprit"]) == "session-0"
    assert {v["comm"]: v["delay_ns"] for v in first["victims"]} == {
        "session-1": 799 * MS, "session-2": 799 * MS}


def test_no_report_blames_a_wait_that_another_drops():
    assert not weight_under(run("offcpu-fold", "--no-idle", *incident("tail")).folded(),
                            "serve", "[blocked:poll]")
    assert not any("do_epoll_wait_[k]" in d["culprit"]["stack"]
                   for d in report(*incident("tail"))["diagnoses"])


def test_the_worst_wait_is_lock_reports_and_counts_from_the_captures_start():
    worst = report(*incident("flock"))["diagnoses"][0]["worst"]
    lock = run("lock-report", "--format=json", *incident("flock")).json()["locks"][0]
    assert worst["delay_ns"] == lock["max_ns"]
    lines = [next(line for line in run("trace-report", *time, *incident("flock")).out.splitlines()
                  if "into the capture" in line) for time in ([], ["--time=+0.05,"])]
    assert lines[0] == lines[1]


def test_each_interval_has_its_cause_and_its_culprit(tmp_path):
    m = Machine()
    capture = through(m, [(m.disk, 80)]).write(tmp_path)
    rows = run("thread-states", "--intervals", "--format=tsv", *capture).tsv()
    assert list(rows[0])[-5:] == ["pid", "reason", "cause", "culprit_tid", "stack"]
    db = next(row["tid"] for row in rows if row["comm"] == "db")
    assert {(row["reason"], row["cause"], row["culprit_tid"], row["stack"].split(";")[1])
            for row in rows if (row["comm"], row["state"]) == ("client", "blocked")} == {
        ("sleep", "idle", "", "nap"), ("net", "disk", db, "ask")}


@pytest.mark.parametrize("stack, state, finding", [
    (f"main;{SYSCALL};unheard_of_[k]", "S", "unknown-waits"),
    (f"main;{SYSCALL};unheard_of_[k]", "D", "unexplained-waits"),
    (f"main;{POLL}", "S", None), (f"main;{SYSCALL};sys_pause_[k]", "S", None)])
def test_an_all_clear_is_earned(tmp_path, stack, state, finding):
    story = Story().at(0, "sw idle R>app").sleep("app", 1, 2, f"main;{SLEEP}")
    capture = story.at(3, f"sw app {state}>idle [{stack}]").at(900, "other sample").write(tmp_path)
    result = report(*capture)
    assert result["outcome"] == ("unknown" if finding else "no-stall")
    assert not finding or finding in finding_ids(result)
    gate = run("trace-report", "--fail-above=1000s", *capture, status=3 if finding else 0)
    assert ("cannot show that no stall is larger" in gate.err) == bool(finding)


@pytest.mark.parametrize("lost_ms, outcome",
                         [(150, "no-stall"), (300, "unknown"), (990, "unknown")])
def test_lost_time_counts_against_the_gate(tmp_path, lost_ms, outcome):
    story = Story().at(0, "sw idle R>app").sleep("app", 1, 2, f"main;{SLEEP}")
    story.at(3, f"sw app S>idle [main;{SLEEP}]").at(3 + lost_ms, "lost 50", "sw idle R>app")
    capture = story.at(1000, f"sw app S>idle [main;{SLEEP}]").write(tmp_path)
    assert report(*capture)["outcome"] == outcome
    run("trace-report", "--fail-above=100ms", *capture, status=3)
    run("trace-report", "--fail-above=1s", *capture, status=3 * (outcome == "unknown"))


def test_a_capture_without_events_passes_no_gate(tmp_path):
    capture = Story("app").at(0, "app renames app").write(
        tmp_path, tasks=["app"], recorded="sched_switch sched_waking switch-events")
    run("trace-report", "--fail-above=1s", *capture, status=3)


@pytest.mark.parametrize("left_ms, expected", [
    (301, [("dependency", "xz")]), (299.4, [("dependency", "xz")]), (298, [])])
def test_a_sender_on_another_cpu_is_deduced_if_it_has_just_run(tmp_path, left_ms, expected):
    story = Story().at(0, "cpu0 sw idle R>cat", "cpu1 sw idle R>xz")
    story.at(1, f"cpu0 sw cat S>idle [main;{SYSCALL};pipe_write_[k]]")
    story.at(300, "cpu0 idle sched_wakeup cat, hard irq [sched_ttwu_pending_[k]]",
             "cpu0 sw idle R>cat").at(left_ms, "cpu1 sw xz S>idle").at(302, "cpu0 sw cat S>idle")
    found = causes(*story.write(tmp_path, recorded="sched_switch sched_wakeup"))
    assert [each for each in found if each[1]] == expected


@pytest.mark.parametrize("waits, expected", [(12, [("disk", "app")]), (8, [])])
def test_a_second_of_delay_is_listed_however_long_the_capture(tmp_path, waits, expected):
    m = Machine()
    m.start("app", m.repeat((m.sleep, 60000 / waits - 101, f"main;{POLL}", "S", PACKET),
                            (m.disk, 100), (m.run, 1)))
    assert causes(*m.play(60000).write(tmp_path)) == expected


@pytest.mark.parametrize("jitter_ms, culprit", [(0, None), (6, None), (15, "hog")])
def test_waits_that_end_by_the_clock_are_not_blamed_on_who_ran(tmp_path, jitter_ms, culprit):
    m = Machine()
    m.start("app", m.repeat((m.run, 20), (m.preempted, 80 + jitter_ms, "hog"),
                            (m.run, 20), (m.preempted, 80 - jitter_ms, "hog")))
    assert [name for _, name in causes(*m.play(2000).write(tmp_path))] == [culprit]


@pytest.mark.parametrize("waits, culprit", [(4, "hog"), (6, None)])
def test_a_few_waits_may_end_by_the_clock_by_chance(tmp_path, waits, culprit):
    m = Machine()
    m.start("app", m.repeat((m.run, 20), (m.preempted, 80, "hog")))
    assert [name for _, name in causes(*m.play(100 * waits + 1).write(tmp_path))] == [culprit]


@pytest.mark.parametrize("runners, is_listed", [(30, True), (80, False)])
def test_a_small_share_is_a_fault_if_it_leaves_a_cpu_idle(tmp_path, runners, is_listed):
    """Two threads queue throughout, beside idle CPUs: one part in 17, or in 42."""
    story = Story()
    for n in range(2 * runners):
        story.at(0, f"cpu{n + 3} sw idle R>rank-{n}")
    story.at(0, f"cpu0 sw tick S>idle [main;{SLEEP}]")
    for cpu, names_there in (1, ("rank-901", "rank-902")), (2, ("rank-903", "rank-904")):
        story.at(0, f"cpu{cpu} sw idle R>{names_there[0]}")
        for turn in range(100):
            story.at(4 * turn + 4, f"cpu{cpu} sw {names_there[turn % 2]} R>"
                     f"{names_there[1 - turn % 2]}")
    assert bool(causes(*story.write(tmp_path))) == is_listed


def test_a_kernel_thread_is_idle_wherever_it_waits_for_chores(tmp_path):
    m = Machine()
    m.start("flusher kernel=1", m.repeat(
        (m.sleep, 100, "kthread_[k];unheard_of_[k]", "D", PACKET), (m.run, 1, "kthread_[k]")))
    rows = run("thread-states", "--intervals", "--format=tsv", "--comm=flusher",
               *m.play(1000).write(tmp_path)).tsv()
    assert {row["cause"] for row in rows if row["state"] == "blocked"} == {"idle"}


def test_hot_threads_of_one_name_are_told_apart(tmp_path):
    m = Machine()
    for name, ms in ("a comm=web", 60), ("b comm=web", 20), ("c comm=cc1", 5), ("d comm=cc1", 5):
        m.start(name, m.repeat((m.run, ms, "main;spin"), (m.sleep, 100 - ms)))
    text = run("trace-report", *m.play(1000).write(tmp_path)).out
    assert text.count("of the CPU time: web (tid ") == 2 and "cc1, 2 threads" in text


def test_the_first_piece_of_an_answer_is_no_answer_to_another(tmp_path):
    m = Machine()
    front = Server(m)

    def relay():
        m.wake("backend", CONNECT)
        for _ in range(2):
            yield from m.block(f"main;{POLL}")
            yield from m.run(0.1)

    def backend():
        yield from m.block(f"main;{POLL}")
        for ms in 100, 10:
            yield from m.run(ms)
            m.wake("proxy", SEND)
    m.start("backend", m.repeat((backend,))).start("proxy", front.work((m.run, 0.1), (relay,)))
    m.start("client", m.repeat((m.sleep, 5), (front.call,)))
    assert causes(*m.play(1000).write(tmp_path)) == [("dependency", "backend")]


def test_a_client_whose_request_comes_next_is_not_to_blame(tmp_path):
    m = Machine()

    def ask(think_ms):
        yield from m.sleep(think_ms, f"main;think;{SLEEP}")
        m.wake("server", CONNECT)
        yield from m.block(f"main;{RECEIVE}")

    def answer_in_pairs():
        for _ in range(2):
            yield from m.block(f"main;{POLL}")
            yield from m.run(0.1)
        for client in "client-1", "client-2":
            m.wake(client, SEND)
    m.start("server", m.repeat((answer_in_pairs,)))
    m.start("client-1", m.repeat((ask, 5))).start("client-2", m.repeat((ask, 100)))
    assert "client-2" not in [name for _, name in causes(*m.play(1000).write(tmp_path))]


@pytest.mark.parametrize("last, expected", [("mesh-1 process=mesh-0", [("straggler", "mesh-1")]),
                                            ("mesh-1", [])])
def test_only_a_thread_of_its_process_is_deduced_to_end_a_futex(tmp_path, last, expected):
    story = Story("mesh-0", last).at(0, "cpu0 sw idle R>mesh-0", "cpu1 sw idle R>mesh-1")
    for at in range(0, 1500, 300):
        story.at(at + 10, f"cpu0 sw mesh-0 S>idle [pthread_barrier_wait;{SYSCALL};futex_wait_[k]]")
        story.at(at + 300, "cpu0 idle sched_wakeup mesh-0, hard irq [sched_ttwu_pending_[k]]",
                 "cpu0 sw idle R>mesh-0")
    assert causes(*story.write(tmp_path, recorded="sched_switch sched_wakeup")) == expected


@pytest.mark.parametrize("cpus, is_stall", [(1, True), (2, False)])
def test_a_crowd_is_no_stall_on_a_machine_that_mostly_idles(tmp_path, cpus, is_stall):
    """With a second CPU, that is busy only while `web` waits, for 40% of the time."""
    story = Story(*(f"{name} cgroup=/" for name in ["web", "other", *"abcd"]))
    story.at(0, "cpu0 sw idle R>web")
    for turn, at in enumerate(range(0, 1000, 10)):
        hog = "abcd"[turn % 4]
        story.at(at + 6, f"cpu0 sw web R>{hog}").at(at + 10, f"cpu0 sw {hog} S>web [main;{SLEEP}]")
        if cpus == 2:
            story.at(at + 6, "cpu1 sw idle R>other")
            story.at(at + 10, f"cpu1 sw other S>idle [main;{SLEEP}]")
    assert stalls(*story.write(tmp_path)) == [("cpu-contention", None)] * is_stall


@pytest.mark.parametrize("hog, is_stall", [("zip", True), ("perf", False)])
def test_the_recorder_is_no_culprit(tmp_path, hog, is_stall):
    assert stalls(*crowded(("web", [hog])).write(tmp_path)) == [("pinned", hog)] * is_stall
