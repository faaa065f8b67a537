"""trace-report and --no-idle, on incidents with planted causes and on cases at each threshold."""
import os
import shutil
import subprocess

import pytest
from support.machine import CONNECT
from support.reports import causes, report
from support.stories import DISK, FUTEX, MS, POLL, RECEIVE, SEND, SLEEP, SYSCALL, UNLOCK, Story
from support.tools import BIN, ENVIRONMENT, TESTDATA, bundled, incident, run, weight_under


@pytest.mark.parametrize("name, kinds, key, culprits, function", [
    ("throttle", "throttled", "cgroup", "/api", None),
    ("throttle-bystander", "throttled", "cgroup", "/api", None),
    ("throttle-wide", "throttled", "cgroup", "/api", None),
    ("neighbours", "pinned cpu-contention", "cgroup", "/batch", "encode_video"),
    ("affinity", "pinned", "comm", "pinned-a pinned-b", None),
    ("inversion", "priority-inversion", "comm", "rt-medium", "crunch_telemetry"),
    ("inversion-pi", "lock", "comm", "rt-low", "save_state"),
    ("chain-tcp", "dependency", "comm", "backend", "slow_query"),
    ("softirq", "interrupts", "comm", "NET_RX softirq", None),
    ("mmap-lock", "lock", "comm", "remapper", "remap_arena"),
    ("inode-lock", "lock", "comm", "snapshotter", "write_snapshot"),
    ("flock", "lock", "comm", "backup", "copy_database"),
    ("fcntl-lock", "lock", "comm", "backup", "copy_database"),
    ("memory-high", "memory", "cgroup", "/cache", "grow_cache"),
    ("fsync", "disk", "comm", "committer", "commit_transaction")])
def test_the_planted_cause_comes_first_and_its_next_command_runs(name, kinds, key, culprits,
                                                                 function):
    first = report(*incident(name))["diagnoses"][0]
    assert first["kind"] in kinds.split() and first["culprit"][key] in [culprits, *culprits.split()]
    assert not function or function in first["culprit"]["stack"]
    assert first["is_stall"] == (kinds != "dependency") and first["evidence"] and first["cure"]
    assert first["delay_ns"] == sum(victim["delay_ns"] for victim in first["victims"])
    done = subprocess.run(first["next"], shell=True, capture_output=True, text=True,
                          env={**os.environ, **ENVIRONMENT, "PATH": f"{BIN}"})
    assert done.returncode == 0 and first["victims"][0]["comm"] in done.stdout


def test_a_real_server_that_is_throttled_on_busy_cpus_among_idle_daemons():
    folder = TESTDATA / "servers"
    assert causes("--kallsyms", folder / "kallsyms", folder / "quota-on-busy-cpus.data") == [
        ("throttled", "nginx")]


def test_a_writer_waits_for_the_reader_of_a_full_pipe(tmp_path):
    story = Story().at(0, "cpu0 sw idle R>cat", "cpu1 sw idle R>xz")
    story.sleep("cat", 1, 300, f"main;{SYSCALL};pipe_write_[k]", waker="xz", by="main")
    assert causes(*story.write(tmp_path)) == [("dependency", "xz")]


def test_steered_packets_blame_nobody():
    assert {culprit for _, culprit in causes(*incident("chain-tcp-rps"))} <= {None, "backend"}


def test_the_delay_is_the_victims_measured_wait_and_the_device_is_named():
    delay_ns = report(*incident("flock"))["diagnoses"][0]["delay_ns"]
    assert delay_ns == pytest.approx(1841 * MS, rel=.1)
    assert report(*incident("fsync"))["diagnoses"][0]["subject"].startswith("device 259:")


def test_the_text_fits_a_screen_and_opens_with_the_verdict():
    lines = run("trace-report", *incident("flock")).out.splitlines()
    assert len(lines) <= 25 and lines[0].startswith("Stalled: updater-")
    assert "copy_database" in lines[0] + lines[1]


def test_several_captures_are_ranked_together_and_gated():
    both = [*incident("softirq"), incident("throttle")[-1]]
    assert report(*both)["diagnoses"][0]["capture"].endswith("throttle.data")
    run("trace-report", "--fail-above=1s", *both, status=3)
    run("trace-report", "--fail-above=3s", *both)
    run("trace-report", "--fail-above=1ms", *incident("chain-tcp"))


def test_the_next_command_is_quoted_and_perf_data_is_the_default(tmp_path):
    for name in "it's; $x", "perf.data":
        shutil.copy(incident("throttle")[-1], tmp_path / name)
    first = run("trace-report", "--format=json", "it's; $x", cwd=tmp_path).json()["diagnoses"][0]
    assert first["next"].endswith(r""" 'it'\''s; $x'""")
    assert run("trace-report", cwd=tmp_path).out.startswith("Stalled")
    piped = run("trace-report", cwd=tmp_path, stdin=incident("affinity")[-1].read_bytes())
    assert "pinned" in piped.out


def disk_waits(wait_ms, work_ms, count, length_ms, thread="app", stack=f"main;save;{DISK}"):
    story, time = Story(thread).at(0, "sw idle R>app"), 0
    for _ in range(count):
        story.sleep("app", time + work_ms, time + work_ms + wait_ms, stack, state="D")
        time += work_ms + wait_ms
    return story.sleep("app", time, length_ms, f"main;{POLL}")


@pytest.mark.parametrize("wait_ms, work_ms, count, length_ms, is_listed", [
    (21, 79, 5, 1000, True), (19, 81, 5, 1000, False),  # a fifth of the work
    (11, 1, 5, 1000, True), (9, 1, 5, 1000, False),  # a twentieth of the capture
    (110, 1, 10, 60000, True), (90, 1, 10, 60000, False),  # or a second
    (21, 1, 1, 30, True), (19, 1, 1, 30, False),  # and 20 ms
    (260, 5000, 1, 60000, True), (240, 5000, 1, 60000, False)])  # or one long wait
def test_thresholds(tmp_path, wait_ms, work_ms, count, length_ms, is_listed):
    arguments = disk_waits(wait_ms, work_ms, count, length_ms).write(tmp_path)
    assert causes(*arguments) == [("disk", "app")] * is_listed


def test_real_time_threads_need_no_share_of_the_capture_and_kernel_threads_are_no_victims(tmp_path):
    assert causes(*disk_waits(9, 1, 5, 9000, "app prio=50").write(tmp_path)) == [("disk", "app")]
    recorder = disk_waits(300, 1, 1, 400, 'app comm=perf').write(tmp_path)
    assert causes(*recorder) == [] and causes("--comm=perf", *recorder) == [("disk", "perf")]
    grace = f"main;{SYSCALL};synchronize_rcu_[k];wait_for_completion_[k]"
    assert causes(*disk_waits(300, 1, 1, 400, stack=grace).write(tmp_path)) == []


def test_without_stacks_it_says_that_it_cannot_tell(tmp_path):
    result = report(*disk_waits(300, 1, 1, 400).write(tmp_path, stacks=False))
    assert result["diagnoses"] == [] and "cannot tell" in result["verdict"]
    assert "unexplained-waits" in [finding["id"] for finding in result["findings"]]
    assert "disk" in result["captures"][0]["unchecked"]
    stackless = disk_waits(300, 1, 1, 400).write(tmp_path, stacks=False)
    run("trace-report", "--fail-above=1ms", *stackless, status=3)
    assert "--kallsyms" in run("trace-report", incident("chain-tcp")[-1]).out


def test_a_namesake_in_another_process_hides_no_victim(tmp_path):
    story = disk_waits(90, 10, 5, 3000, "app comm=java").at(0, "cpu1 sw idle R>batch")
    story.threads.append("thread batch comm=java")
    assert causes(*story.at(3000, "cpu1 sw batch S>idle").write(tmp_path)) == [("disk", "java")]


@pytest.mark.parametrize("wait", ["tcp_recvmsg_[k]", "request_wait_answer_[k]"])
def test_a_server_outside_the_capture_is_a_dependency_without_a_culprit(tmp_path, wait):
    story = Story().at(0, "sw idle R>app").sleep("app", 1, 400, f"main;query_db;{SYSCALL};{wait}",
                                                 by="asm_common_interrupt_[k];net_rx_action_[k]")
    only, = report(*story.write(tmp_path))["diagnoses"]
    assert (only["kind"], only["culprit"]) == ("dependency", None)
    assert only["subject"] == "app in query_db"


def test_a_busy_program_gets_its_hottest_functions(tmp_path):
    story = Story().at(0, "sw idle R>app").at(100, "sw app S>idle")
    for time in range(10, 100, 10):
        story.at(time, f"app sample [main;{'parse' if time < 70 else 'emit'}]")
    result = report(*story.write(tmp_path))
    assert result["diagnoses"] == [] and result["verdict"].endswith("app in parse.")
    assert result["captures"][0]["hottest"][0]["running_ns"] == pytest.approx(100 * MS * 6 / 9)


def turns(run_ms, wait_ms, count, app="app", hog="hog", idle_ms=0):
    story = Story(f"{app} cgroup=/", f"{hog} cgroup=/").at(0, "sw idle R>app")
    for turn in range(count):
        start = turn * (run_ms + wait_ms)
        story.at(start + run_ms, "sw app R>hog").at(start + run_ms + wait_ms, "sw hog R>app")
    end = count * (run_ms + wait_ms)
    return story.sleep("app", end, end + idle_ms, f"main;{POLL}") if idle_ms else story


@pytest.mark.parametrize("story, is_listed", [
    (turns(6, 3, 20), True), (turns(8, 3, 20), False),  # 30% of the work
    (turns(3, 3, 20, idle_ms=400), True), (turns(3, 3, 20, idle_ms=600), False),  # 10% of all
    (turns(1.1, 1.1, 50), True), (turns(.9, .9, 50), False),  # ordinary queueing
    (turns(3, 3, 20, app="app prio=139"), False), (turns(3, 3, 20, hog="hog prio=100"), True),
    (turns(3, 3, 20, app="app prio=121"), True), (turns(.3, .9, 50), True),
    (turns(3, 90, 3, "app prio=60", "hog prio=50"), False),
    (turns(3, 300, 1, "app prio=60", "hog prio=50"), True), (turns(9000, 600, 1), True),
    (turns(9000, 300, 1), False), (turns(9000, 300, 1, hog="hog prio=50"), True)])
def test_thresholds_for_a_cpu(tmp_path, story, is_listed):
    assert causes("--comm=app", *story.write(tmp_path)) == [("cpu-contention", "hog")] * is_listed


def burst(run_ms=4, wait_ms=4, length_ms=2000, usual_wait_ms=0, hog="hog"):
    """For 20 s, `app` runs 8 ms at a time behind `other`, but from 10 s on behind `hog`."""
    story = Story("app pid=50 tid=50 cgroup=/", f"{hog} cgroup=/", "other cgroup=/")
    story.at(0, "sw idle R>app")
    time = 0
    while time < 20000:
        is_burst = 10000 <= time < 10000 + length_ms
        ran, waited, front = (run_ms, wait_ms, "hog") if is_burst else (8, usual_wait_ms, "other")
        if waited:
            story.at(time + ran, f"sw app R>{front}")
            story.at(time + ran + waited, f"sw {front} R>app")
        time += ran + waited
    return story.at(time, "sw app S>idle")


@pytest.mark.parametrize("options, is_listed", [
    ({"run_ms": 5.8, "wait_ms": 4.2}, True), ({"run_ms": 6.2, "wait_ms": 3.8}, False),  # 40%
    ({"length_ms": 1100}, True), ({"length_ms": 900, "run_ms": 1}, False),  # a second
    ({"length_ms": 1100, "run_ms": 5.5}, False),  # and 500 ms
    ({"usual_wait_ms": 1.5}, True),
    ({"hog": "hog pid=50"}, False)])  # its own program
def test_thresholds_for_a_burst(tmp_path, options, is_listed):
    arguments = burst(**options).write(tmp_path)
    assert causes("--comm=app", *arguments) == [("cpu-contention", "hog")] * is_listed


def test_a_burst_has_its_own_figures_and_culprit(tmp_path):
    """In the whole capture `other` is in front for longer: 2.8 s against 1 s."""
    result = report("--comm=app", *burst(usual_wait_ms=1.5).write(tmp_path))
    [first], start = result["diagnoses"], result["captures"][0]["start_ns"]
    assert first["delay_ns"] == pytest.approx(1000 * MS, rel=.03)
    assert [first["burst"][end] - start for end in ("start_ns", "end_ns")] == pytest.approx(
        [10000 * MS, 12000 * MS], abs=40 * MS)
    assert "in a burst of" in first["summary"] and "--time" in first["next"]


def test_a_burst_is_listed_beside_those_that_suffer_throughout(tmp_path):
    """`hog` lives only for the burst, and waits for half of it."""
    story = burst(length_ms=4400).at(10003, "cpu0 app wakes hog target=0")
    story.statements = [(us, text.replace("hog R>", "hog X>") if us > 14396_000 else text)
                        for us, text in story.statements]
    diagnoses = report(*story.write(tmp_path))["diagnoses"]
    assert {(d["victims"][0]["comm"], len(d["victims"]), d["culprit"]["comm"], bool(d["burst"]))
            for d in diagnoses} == {("hog", 1, "app", False), ("app", 1, "hog", True)}


@pytest.mark.parametrize("alone_ms, is_listed", [(0, True), (100, False)])
def test_a_crowd_of_one_name_must_lose_more(tmp_path, alone_ms, is_listed):
    story = turns(3, 3, 30, "app comm=job", "hog comm=job").at(181, "sw app R>hog")
    story.at(182, "sw hog X>app").at(183 + alone_ms, "sw app S>idle")
    assert causes(*story.write(tmp_path)) == [("cpu-contention", "job")] * is_listed


@pytest.mark.parametrize("run_ms, culprit", [(20, None), (45, "hog")])
def test_waits_that_end_every_100_ms_blame_nobody(tmp_path, run_ms, culprit):
    story = turns(run_ms, 80, 8)
    story.threads = []
    assert causes("--comm=app", *story.write(tmp_path)) == [("cpu-contention", culprit)]


def test_a_recording_of_one_program_blames_no_outsider(tmp_path):
    result = report(*turns(3, 3, 20).write(tmp_path, tasks=["app"],
                                           recorded="sched_switch sched_waking switch-events"))
    assert [(d["kind"], d["culprit"]) for d in result["diagnoses"]] == [("cpu-contention", None)]
    assert " -a " in {each["id"]: each["fix"] for each in result["findings"]}["unknown-occupants"]


def held_lock(meanwhile, holder="holder"):
    story = Story("waiter cgroup=/web", f"holder process=waiter cgroup=/batch comm={holder}")
    story.at(0, "cpu0 sw idle R>waiter", "cpu1 sw idle R>holder")
    story.at(1, f"cpu0 sw waiter S>idle di=table_lock si=128 [main;lookup;{FUTEX}]")
    meanwhile(story)
    story.at(403, f"holder wakes waiter target=0 [main;rebuild;{UNLOCK}]", "cpu0 sw idle R>waiter")
    return story.at(404, "cpu0 sw waiter S>idle")


def test_a_waiter_behind_a_throttled_holder_is_one_diagnosis(tmp_path):
    story = held_lock(lambda s: s.at(2, "cpu1 sw holder R>idle").at(402, "cpu1 sw idle R>holder"))
    only, = report(*story.write(tmp_path))["diagnoses"]
    assert (only["kind"], only["culprit"]["cgroup"]) == ("throttled", "/batch")
    assert {v["comm"]: v["delay_ns"] for v in only["victims"]} == {
        "waiter": 400 * MS, "holder": 400 * MS}
    assert "table_lock, whose holder holder was throttled" in only["summary"]


def test_a_holders_sleep_is_no_idleness(tmp_path):
    story = held_lock(lambda s: s.sleep("holder", 2, 402, f"main;rebuild;{SLEEP}", cpu=1))
    arguments = story.sleep("holder", 405, 900, f"main;rest;{SLEEP}", cpu=1).write(tmp_path)
    only, = report(*arguments)["diagnoses"]
    assert (only["kind"], only["delay_ns"]) == ("lock", 402 * MS)
    assert "rebuild" in only["culprit"]["stack"]
    result = run("offcpu-fold", "--no-idle", "--comm=holder", *arguments)
    assert [weight_under(result.folded(), name) for name in ("rebuild", "rest")] == [400_000, 0]
    assert "dropped 495 ms" in result.err


@pytest.mark.parametrize("holder, wait, is_stall", [
    ("waiter", "pipe_read_[k]", False), ("waiter", "inet_csk_accept_[k]", False),
    ("waiter", "tcp_recvmsg_[k]", True), ("other", "pipe_read_[k]", True)])
def test_a_pool_whose_leader_waits_for_work_is_idle(tmp_path, holder, wait, is_stall):
    story = held_lock(lambda s: s.sleep("holder", 2, 402, f"main;{SYSCALL};{wait}", cpu=1,
                                        by="asm_common_interrupt_[k];net_rx_action_[k]"), holder)
    assert (("lock", holder) in causes(*story.write(tmp_path))) == is_stall


@pytest.mark.parametrize("births, is_stall", [
    ([], False), (["holder forks writer"], True),
    (["holder forks shell", "cpu2 sw idle R>shell", "shell forks writer", "sw shell S>idle"],
     True)])
def test_a_holder_that_reads_its_own_commands_output_is_not_idle(tmp_path, births, is_stall):
    def meanwhile(story):
        story.at(1.5, *births, "cpu2 sw idle R>writer")
        story.sleep("holder", 2, 402, f"main;{SYSCALL};pipe_read_[k]", cpu=1, waker="writer",
                    by=f"main;{SYSCALL};pipe_write_[k]")
    found = causes(*held_lock(meanwhile, "waiter").write(tmp_path))
    assert (("lock", "waiter") in found) == is_stall


def pool_with_a_rest(idle_ms, rest_ms, rest):
    """The holder waits for work, and then for something else, before it lets the next one in."""
    story = Story("next comm=worker", "holder process=next comm=worker")
    story.at(0, "cpu0 sw idle R>next", "cpu1 sw idle R>holder")
    story.at(1, f"cpu0 sw next S>idle di=queue_lock si=128 [main;take;{FUTEX}]")
    story.sleep("holder", 2, idle_ms, f"main;{SYSCALL};pipe_read_[k]", cpu=1)
    end = idle_ms + rest_ms
    story.sleep("holder", idle_ms + 1, end, rest, cpu=1)
    story.at(end + 1, f"holder wakes next target=0 [main;{UNLOCK}]", "cpu0 sw idle R>next")
    return story.at(end + 2, "cpu0 sw next S>idle")


QUEUED = f"sem_wait;{SYSCALL};futex_wait_[k]"


@pytest.mark.parametrize("idle_ms, rest_ms, rest, is_stall", [
    (2000, 450, SLEEP, False), (2000, 550, SLEEP, True), (2000, 1000, "", False),
    (220, 2000, QUEUED, False), (180, 2000, QUEUED, True)])
def test_what_is_left_of_a_pools_idle_queueing_is_no_stall(tmp_path, idle_ms, rest_ms, rest,
                                                           is_stall):
    arguments = pool_with_a_rest(idle_ms, rest_ms, rest).write(tmp_path)
    assert causes(*arguments) == [("lock", "worker")] * is_stall


@pytest.mark.parametrize("rest_ms, is_kept", [(450, False), (550, True)])
def test_no_idle_drops_a_pools_waits_for_its_lock(tmp_path, rest_ms, is_kept):
    arguments = pool_with_a_rest(2000, rest_ms, SLEEP).write(tmp_path)
    folded = run("offcpu-fold", "--no-idle", *arguments).folded()
    assert bool(weight_under(folded, "take")) == is_kept


@pytest.mark.parametrize("frames, expected", [("get_signal_[k];schedule_[k]", [("hang", "app")]),
                                              ("unheard_of_[k];schedule_[k]", [])])
def test_the_registers_of_an_interrupted_futex_call_name_no_lock(tmp_path, frames, expected):
    story = Story().at(0, "cpu0 sw idle R>app", "cpu1 sw idle R>freezer")
    stack = f"main;pthread_mutex_lock;{SYSCALL};{frames}"
    story.at(1, f"cpu0 sw app S>idle di=table_lock si=128 [{stack}]")
    story.at(900, f"freezer wakes app target=0 [main;{SYSCALL};vfs_write_[k]]",
             "cpu0 sw idle R>app")
    assert causes(*story.write(tmp_path)) == expected


def conversation(client, server, first_wake=CONNECT):
    """The server sleeps 40 ms for each request, and the client 60 ms between them."""
    story = Story(client, server).at(0, "cpu0 sw idle R>client", "cpu1 sw idle R>server")
    for start in range(0, 1000, 100):
        story.sleep("server", start + .1, start + 59, f"main;serve;{POLL}", cpu=1, waker="client",
                    by=f"main;{SEND if start else first_wake}")
        story.sleep("client", start + .2, start + 58, f"main;think;{SLEEP}")
        story.sleep("server", start + 59.5, start + 99, f"main;slow_query;{SLEEP}", cpu=1)
        story.sleep("client", start + 59.1, start + 99.1, f"main;ask;{RECEIVE}", waker="server",
                    by=f"main;{SEND}")
    return story


@pytest.mark.parametrize("story", [
    conversation("client tid=900", "server tid=500"),
    conversation("client tid=500", "server tid=900")])
def test_a_client_waits_for_its_server_and_never_the_reverse(tmp_path, story):
    arguments = story.write(tmp_path)
    only, = report(*arguments)["diagnoses"]
    assert (only["kind"], only["is_stall"]) == ("dependency", False)
    assert "slow_query" in only["culprit"]["stack"] and only["delay_ns"] == 395 * MS
    folded = run("offcpu-fold", "--no-idle", *arguments).folded()
    kept = [name for name in ("ask", "slow_query", "think", "serve") if weight_under(folded, name)]
    assert kept == ["ask", "slow_query"]


@pytest.mark.parametrize("last_wait, is_stuck", [(f"main;stuck;{SYSCALL};sys_pause_[k]", True),
                                                 (f"main;serve;{POLL}", False)])
def test_a_reply_that_never_comes(tmp_path, last_wait, is_stuck):
    story = conversation("client tid=900", "server tid=500")
    story.at(1001, f"sw client S>idle [main;ask;{RECEIVE}]", f"sw server S>idle [{last_wait}]")
    first = report(*story.at(5001, "cpu2 sw idle R>other").write(tmp_path))["diagnoses"][0]
    assert (first["kind"], first["delay_ns"]) == (("hang", 4000 * MS) if is_stuck else
                                                  ("dependency", 395 * MS))
    assert ("stuck" in first["culprit"]["stack"]) == is_stuck


def last_request(end=3000, client_wait=POLL, client_sleeps=1010.1, server_state="S",
                 first_wake=CONNECT):
    story = conversation("client tid=900", "server tid=500", first_wake)
    story.sleep("server", 1000.1, 1010, f"main;serve;{POLL}", cpu=1, waker="client",
                by=f"main;{SEND}")
    story.at(client_sleeps, f"cpu0 sw client S>idle [main;ask;{client_wait}]")
    story.at(1012, f"cpu1 sw server {server_state}>idle [main;serve;{POLL}]")
    return story.at(end, "cpu2 sw idle R>other")


@pytest.mark.parametrize("story, is_unanswered", [
    (last_request(), True),
    (last_request(client_wait=RECEIVE), True),
    (last_request(end=1900), False),
    (last_request(client_wait=SLEEP), False),
    (last_request(client_sleeps=1013), False),
    (last_request(server_state="T"), False),
    (last_request(first_wake=SEND), False),
    (last_request().sleep("third", 5, 1011, POLL, cpu=3, waker="server", by=SEND), False),
], ids=["poll", "read", "brief", "client not listening", "answer unseen", "stopped", "no direction",
        "passed on"])
def test_a_server_that_sleeps_on_a_request_forbids_an_all_clear(tmp_path, story, is_unanswered):
    text = " ".join(run("trace-report", *story.write(tmp_path)).out.split())
    assert ("[unanswered-requests]" in text) == is_unanswered
    is_passed_on = "third (tid 101), on CPU" in text  # and takes far longer than the ones before
    assert ("cannot tell whether" in text) == (is_unanswered or is_passed_on)
    assert ("server (tid 500) had not answered client (tid 900) after 1.99 s" in text
            ) == is_unanswered


@pytest.mark.parametrize("wait, end, by, is_unread", [
    ("pipe_write", 1100, None, True), ("pipe_write", 900, None, False),
    ("pipe_read", 1100, None, False), ("pipe_write", 1100, "pipe_read", False),
    ("pipe_write", 1100, "pipe_release", True), ("pipe_write", 1100, "do_exit", True),
    ("n_tty_write", 1100, "complete_signal", True)])
def test_output_that_nobody_reads_forbids_an_all_clear(tmp_path, wait, end, by, is_unread):
    story = Story().at(0, "cpu0 sw idle R>app", "cpu1 sw idle R>other")
    stack = f"main;log;{SYSCALL};{wait}_[k]"
    if by:
        story.sleep("app", 1, end, stack, waker="other", by=f"main;{SYSCALL};{by}_[k]")
    else:
        story.at(1, f"sw app S>idle [{stack}]").at(end, "other sample")
    text = " ".join(run("trace-report", *story.write(tmp_path)).out.split())
    assert ("[unread-output]" in text) == ("cannot tell whether" in text) == is_unread
    assert ("waited 1.10 s to write" in text) == is_unread


def test_the_thread_that_ends_a_process_is_not_the_child_that_another_awaited(tmp_path):
    story = Story("app", "reaper process=app").at(0, "cpu0 sw idle R>reaper", "cpu1 sw idle R>app")
    story.sleep("app", 1, 899, f"main;{SLEEP}", cpu=1)
    story.sleep("reaper", 1, 900, f"main;{SYSCALL};do_wait_[k]", waker="app",
                by=f"main;{SYSCALL};zap_other_threads_[k]")
    assert causes(*story.write(tmp_path)) == []


def recorded_alone(folder, story, *tasks):
    return story.write(folder, tasks=list(tasks),
                       recorded="sched_switch sched_waking switch-events")


@pytest.mark.parametrize("wait, end, is_doubtful", [
    (POLL, 901, True), (POLL, 31, False), (SLEEP, 901, False),
    (f"{SYSCALL};inet_csk_accept_[k]", 901, False)])
def test_a_proxy_recorded_without_its_backend_gets_no_all_clear(tmp_path, wait, end, is_doubtful):
    story = Story().at(0, "cpu0 sw idle R>proxy").at(1, f"sw proxy S>idle [main;{wait}]")
    story.at(end, "cpu0 sw idle R>proxy").at(1000, f"sw proxy S>idle [main;{POLL}]")
    text = " ".join(run("trace-report", *recorded_alone(tmp_path, story, "proxy")).out.split())
    assert ("[unrecorded-peers]" in text) == ("cannot tell whether" in text) == is_doubtful
    assert ("900 ms of waiting counts as idle" in text) == is_doubtful


def test_a_recording_in_which_nothing_ran_gets_no_all_clear(tmp_path):
    story = Story("master").at(0, "master renames master")
    text = run("trace-report", *recorded_alone(tmp_path, story, "master")).out
    assert text.startswith("This capture cannot tell") and "[silent-threads]" in text


@pytest.mark.parametrize("nap_ms, is_in_verdict", [(2000, True), (300, False)])
def test_a_busy_machine_does_not_hide_the_step_that_a_build_waits_for(tmp_path, nap_ms,
                                                                      is_in_verdict):
    story = Story().at(0, "cpu0 sw idle R>build").at(1, "sw build R>stranger [main]")
    story.at(801, "cpu0 sw stranger R>build", "build forks step", "cpu1 sw idle R>step",
             "step renames step")
    story.at(802, f"sw build S>idle [main;{SYSCALL};kernel_wait4_[k];do_wait_[k]]",
             f"sw step S>idle [main;nap;{SLEEP}]")
    story.at(802 + nap_ms, "cpu1 sw idle R>step", "step exits", "sw step X>idle",
             "cpu0 sw idle R>build")
    arguments = recorded_alone(tmp_path, story, "build", "step")
    assert causes(*arguments) == [("cpu-contention", None), ("dependency", "step")]
    verdict = " ".join(run("trace-report", *arguments).out.split("\n\n")[0].split())
    assert ("Also, build spent 2.00 s waiting for step" in verdict) == is_in_verdict
    assert ("Also" in verdict) == is_in_verdict


@pytest.mark.parametrize("births, names, expected", [
    (["main spawns client", "client spawns server"], ("client", "server"), ["client"]),
    (["main spawns server", "server spawns client"], ("client", "server"), ["server"]),
    (["main spawns client", "main spawns server"], ("main", "main"), ["main"]),
    (["main spawns client", "main spawns server"], ("pool-1", "pool-2"), [])])
def test_a_thread_is_the_client_of_those_it_starts_not_its_pool(tmp_path, births, names, expected):
    story = conversation("client", "server", SEND)
    story.threads, story.statements = [], [(us + 10, text) for us, text in story.statements[2:]]
    story.at(0, "cpu2 sw idle R>main")
    for birth in births:
        name = birth.split()[-1]
        story.at(0, birth, f"cpu{int(name == 'server')} sw idle R>{name}")
    story.at(0, f"client renames {names[0]}", f"server renames {names[1]}")
    diagnoses = report(*story.write(tmp_path))["diagnoses"]
    assert [diagnosis["victims"][0]["comm"] for diagnosis in diagnoses] == expected


def test_threads_that_give_no_sign_are_idle(tmp_path):
    assert causes(*conversation("client", "server process=client", SEND).write(tmp_path)) == []


def test_a_stopped_process_hangs(tmp_path):
    story = Story().at(0, "cpu0 sw app T>idle").at(500, "cpu1 sw idle R>other")
    assert causes(*story.write(tmp_path)) == [("hang", "app")]


def test_offcpu_fold_suggests_no_idle_only_when_most_is_idle():
    assert "--no-idle" in run("offcpu-fold", *incident("flock")).err
    assert "--no-idle" not in run("offcpu-fold", "--comm=updater", *incident("flock")).err
    folded = run("offcpu-fold", "--no-idle", *bundled("waits.data")).folded()
    assert weight_under(folded, "slow_query") > 200_000
    assert not weight_under(folded, "nap", "[blocked:sleep]")
