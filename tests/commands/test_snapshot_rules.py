"""What a snapshot adds to a capture of a whole machine. Both are written by hand."""
import pytest
from support.machine import BARE_WAIT, CONNECT, PACKET, Machine
from support.snapshots import (FILE_LOCK, FUTEX, OTHER, PIPE, POLL, READ, SEMAPHORE, WRITE,
                               report, sleeper, socket)
from support.stories import POLL as EPOLL
from support.stories import DISK, MS, RECEIVE, SEND, SLEEP, SYSCALL, Story
from support.synth.symbols import CALL_OFFSET, PAGE, PROGRAM_BASE
from support.tools import TESTDATA, run


def rules(result):
    return [(each["rule"], each["culprit"] and each["culprit"]["comm"])
            for each in result["diagnoses"]]


def test_a_daemon_may_sleep_anywhere_unless_it_is_asked_about(tmp_path):
    daemon = [sleeper(900, "imklog", "no_such_function")]
    assert report(tmp_path, daemon)["captures"][0]["unknown_ns"] == 0
    assert report(tmp_path, daemon, "--comm=imklog")["captures"][0]["unknown_ns"] == 2000 * MS


def test_a_stopped_job_is_a_hang_only_if_it_is_asked_about_or_has_clients(tmp_path):
    editor = sleeper(900, "vim", "do_signal_stop", "T")
    assert rules(report(tmp_path, [editor])) == []
    assert rules(report(tmp_path, [editor], "-p900")) == [("stopped", "vim")]
    editor["files"] = [socket(1, 0, has_unread=True)]
    assert rules(report(tmp_path, [editor])) == []
    editor["files"] = [socket(1, 0, listens=True, has_unread=True)]
    assert rules(report(tmp_path, [editor])) == [("stopped", "vim")]


def test_the_delay_of_a_stopped_server_is_its_clients(tmp_path):
    server = sleeper(900, "server", "do_signal_stop", "T",
                     files=[socket(1, 2, has_unread=True, was_accepted=True)])
    proxy = sleeper(901, "proxy", "do_epoll_wait", call=POLL,
                    files=[socket(2, 1, peer_has_unread=True)])
    result = report(tmp_path, [server, proxy])
    assert rules(result) == [("hung-peer", "server")]
    assert [victim["comm"] for victim in result["diagnoses"][0]["victims"]] == ["proxy"]
    server = sleeper(900, "server", files=server["files"])
    assert rules(report(tmp_path, [server, proxy])) == []


@pytest.mark.parametrize("ms, is_hang", [(800, False), (1000, True)])
def test_a_full_pipe_or_the_kernel_must_have_held_a_thread_for_long(tmp_path, ms, is_hang):
    pipe = {"descriptor": 3, "kind": PIPE, "inode": 7, "path": "/run/log"}
    found = rules(report(tmp_path, [
        sleeper(900, "web", "pipe_write", call=WRITE, files=[{**pipe, "writes": True}]),
        sleeper(901, "shipper", files=[{**pipe, "reads": True}]),
        sleeper(902, "backup", "io_schedule", "D")], ms=ms))
    assert (("never-read", "shipper") in found) == is_hang
    assert (("stuck-in-kernel", "backup") in found) == is_hang


@pytest.mark.parametrize("files, options, expected", [
    ([], [], []), ([], ["--comm=feed"], [("dependency", "parser")]),
    ([socket(8, 0, descriptor=4, listens=True)], [], [("backpressure", "parser")])])
def test_a_reader_at_work_is_no_hang(tmp_path, files, options, expected):
    pipe = {"descriptor": 3, "kind": PIPE, "inode": 7}
    story = Story("parser tid=901").at(0, "sw idle R>parser").at(2000, "parser sample [main;parse]")
    result = report(tmp_path, [
        sleeper(900, "feed", "pipe_write", call=WRITE, files=[{**pipe, "writes": True}, *files]),
        sleeper(901, "parser", state="R", files=[{**pipe, "reads": True}])], *options, story=story)
    assert [(each["kind"], each["culprit"]["comm"]) for each in result["diagnoses"]] == expected


@pytest.mark.parametrize("files, outcome", [
    ([socket(8, 0, is_connecting=True)], "stall"), ([socket(8, 0)], "unknown"),
    ([socket(8, 0, listens=True)], "no-stall")])
def test_sockets_tell_a_timeout_from_a_pause(tmp_path, files, outcome):
    story, poll = Story("app tid=900"), f"main;{SYSCALL};do_poll_[k]"
    for start in range(0, 2000, 500):
        story.sleep("app", start + 1, start + 10, SLEEP)
        story.sleep("app", start + 11, start + 500, poll, registers="di=4096 si=1")
    result = report(tmp_path, [sleeper(900, "app", "do_poll", call=POLL, files=files)], story=story)
    assert result["outcome"] == outcome


@pytest.mark.parametrize("idlers, ms, expected", [
    (1, 1000, [("session-awaits-lock", "holder")]), (2, 1000, [("session-awaits-lock", None)]),
    (1, 800, [])])
def test_a_session_whose_title_says_that_it_waits(tmp_path, idlers, ms, expected):
    def session(pid, name, doing, parent=899):
        return sleeper(pid, name, "ep_poll", parent=parent, label=f"postgres: shop [local] {doing}")
    assert rules(report(tmp_path, [
        session(900, "waiter", "SELECT waiting"), session(901, "idler", "idle"),
        session(902, "stranger", "idle in transaction", parent=1),
        *(session(903 + n, "holder", "idle in transaction") for n in range(idlers))],
        ms=ms)) == expected


@pytest.mark.parametrize("connections, origin", [(1, "migrate"), (2, None)])
def test_the_client_that_left_its_transaction_open(tmp_path, connections, origin):
    files = [socket(1 + 2 * n, 2 + 2 * n, was_accepted=True) for n in range(connections)]
    first = report(tmp_path, [
        sleeper(900, "waiter", "ep_poll", parent=899, label="postgres: shop SELECT waiting"),
        sleeper(901, "holder", "ep_poll", parent=899, files=files,
                label="postgres: shop idle in transaction"),
        sleeper(902, "migrate", "do_nanosleep", files=[socket(2, 1), socket(4, 3)])],
        ms=1000)["diagnoses"][0]
    assert (first["culprit"]["comm"], (first["origin"] or {}).get("comm")) == ("holder", origin)


@pytest.mark.parametrize("server, client", ["ab", "ba"])
def test_the_one_that_accepted_is_the_server(tmp_path, server, client):
    """Each works for 100 ms and then wakes the other, so the events show no direction."""
    story = Story("a tid=901", "b tid=902")
    for turn in range(20):
        waiter, worker = ("a", "b") if turn % 2 else ("b", "a")
        story.sleep(waiter, turn * 100 + .1, turn * 100 + 100, RECEIVE, cpu=turn % 2, waker=worker,
                    by=SEND)
    assert report(tmp_path, [], story=story)["diagnoses"] == []
    pid = {"a": 901, "b": 902}
    first = report(tmp_path, [{"pid": pid[server], "files": [socket(1, 2, was_accepted=True)]},
                              {"pid": pid[client], "files": [socket(2, 1)]}],
                   story=story)["diagnoses"][0]
    assert (first["culprit"]["comm"], first["victims"][0]["comm"]) == (server, client)


def test_a_disk_has_its_name(tmp_path):
    story = Story("db").at(0, "db block_issue 8 major=254")
    story.at(1999, "cpu0 idle block_complete 8 major=254")
    story.sleep("db", .1, 2000, DISK, state="D")
    assert "device 254:0" in report(tmp_path, [], story=story)["diagnoses"][0]["summary"]
    assert "waiting for vda" in report(tmp_path, [], story=story, devices=[
        {"device": 254 << 20, "name": "vda"}])["diagnoses"][0]["summary"]


@pytest.mark.parametrize("path, ending", [("/shop/db", "MiB"), ("/shop", "MiB, set on /shop")])
def test_a_limit_has_its_value(tmp_path, path, ending):
    story = Story("db cgroup=/shop/db").sleep("db", 0, 2000, "mem_cgroup_handle_over_high_[k]",
                                              state="D")
    first = report(tmp_path, [], story=story,
                   cgroups=[{"path": path, "memory_high": 64 << 20}])["diagnoses"][0]
    assert first["evidence"].endswith(f"; memory.high is 64 {ending}")


def test_the_recorder_is_no_victim(tmp_path):
    story = Story("trace-record").sleep("trace-record", 0, 2000, DISK, state="D")
    assert report(tmp_path, [], story=story)["diagnoses"] == []


def test_one_of_the_first_version_still_opens():
    first = run("trace-report", "--format=json",
                TESTDATA / "stored/snapshot-1/hung.data").json()["diagnoses"][0]
    assert first["culprit"]["comm"] == "sleep" and first["subject"] == "/run/job.lock"


@pytest.mark.parametrize("server, answers_others, outcome", [
    ("mariadbd", True, "unknown"), ("redis-server", False, "no-stall"), ("app", True, "no-stall"),
    ("app", False, "unknown")])
def test_a_call_that_was_never_answered_may_be_a_long_poll(tmp_path, server, answers_others,
                                                           outcome):
    story = Story(f'server tid=900 comm="{server}"', "other").at(0, "cpu1 sw idle R>other")
    story.sleep("server", 0, 1000, EPOLL, waker="other", by=CONNECT).at(1999, "other sample [main]")
    if answers_others:
        story.sleep("other", 1000.5, 1001, RECEIVE, cpu=1, waker="server", by=SEND)
    assert report(tmp_path, [
        sleeper(900, server, state="R", files=[socket(1, 2, was_accepted=True)]),
        sleeper(901, "shop", "tcp_recvmsg", call=READ, files=[socket(2, 1)])],
        story=story)["outcome"] == outcome


REMOTE = [socket(5, 0, descriptor=4, remote="10.0.0.9:514")]


@pytest.mark.parametrize("others, call, was_accepted, reader", [
    ([], OTHER, False, "parser"), (REMOTE, OTHER, False, None), (REMOTE, WRITE, False, "parser"),
    (REMOTE, WRITE, True, None)])
def test_the_reader_that_no_wakeup_shows_is_the_one_with_unread_data(tmp_path, others, call,
                                                                     was_accepted, reader):
    story = Story("web tid=900", "parser tid=901").at(0, "cpu1 sw idle R>parser")
    story.sleep("web", 1, 500, f"main;{SYSCALL};sk_stream_wait_memory_[k]", by=PACKET)
    assert rules(report(tmp_path, [
        sleeper(900, "web", state="R", call=call, files=[
            socket(2, 1, peer_has_unread=True, was_accepted=was_accepted), *others]),
        sleeper(901, "parser", state="R", files=[socket(1, 2, was_accepted=True)])],
        story=story))[0][1] == reader


@pytest.mark.parametrize("busy, reader", [(1, "sink-0"), (2, None)])
def test_of_several_threads_the_reader_is_the_one_that_works(tmp_path, busy, reader):
    story = Story("web tid=900", "sink-0 tid=901", "sink-1 tid=902 pid=901")
    for n in range(busy):
        story.at(0, f"cpu{n + 1} sw idle R>sink-{n}")
    story.sleep("web", 1, 500, f"main;{SYSCALL};sk_stream_wait_memory_[k]", by=PACKET)
    sink = sleeper(901, "sink-0", state="R", files=[socket(1, 2, was_accepted=True)])
    sink["threads"].append({**sink["threads"][0], "tid": 902, "name": "sink-1"})
    assert rules(report(tmp_path, [
        sleeper(900, "web", state="R", files=[socket(2, 1, peer_has_unread=True)]), sink],
        story=story))[0][1] == reader


@pytest.mark.parametrize("name, kernel, call, is_hang", [
    ("apache", "do_poll", POLL, False), ("cron", "do_poll", POLL, True),
    ("apache", "do_nanosleep", OTHER, True), ("apache", "do_semtimedop", SEMAPHORE, False)],
    ids=["a pool's leader", "another program", "it does not listen", "a queue of jobs"])
def test_the_last_to_change_a_semaphore_holds_it(tmp_path, name, kernel, call, is_hang):
    listener = [socket(8, 0, listens=True)]
    waiter = sleeper(901, "apache", "do_semtimedop", call=SEMAPHORE, files=listener)
    waiter["threads"][0]["owner"] = 900
    found = rules(report(tmp_path, [sleeper(900, name, kernel, call=call, files=listener), waiter]))
    assert found == [("semaphore-never-released", name)] * is_hang
    locks = run("lock-report", *tmp_path.glob("**/*.data"))
    assert ("System V semaphore" in locks.out) == is_hang


def impatient(calls):
    story = Story("reader tid=902", "proxy tid=901").at(0, "sw idle R>reader")
    for start in 0, 1000:
        if calls:
            story.sleep("proxy", start, start + 1, EPOLL, cpu=1, waker="reader", by=CONNECT)
        story.sleep("reader", start + 2, start + 999, RECEIVE)
    return story


def test_timeouts_lead_through_a_proxy_to_frozen_workers(tmp_path):
    listener = [socket(1, 0, listens=True, has_unread=True)]
    result = report(tmp_path, [
        *(sleeper(pid, "php", files=listener, is_frozen=True) for pid in (898, 899)),
        sleeper(901, "proxy", state="R", files=[socket(2, 1, peer_has_unread=True)])],
        story=impatient(True))
    assert rules(result)[0] == ("hung-peer", "php")
    assert result["diagnoses"][0]["victims"][0]["comm"] == "reader"


@pytest.mark.parametrize("is_at_work", [False, True])
def test_timeouts_lead_to_the_lock_that_their_server_waits_for(tmp_path, is_at_work):
    lock = {"descriptor": 3, "inode": 7, "path": "/run/a.lock"}
    listener = socket(1, 0, descriptor=4, listens=True, has_unread=True)
    api = sleeper(900, "api", "locks_lock_inode_wait", call=FILE_LOCK, files=[lock, listener])
    story = impatient(False)
    if is_at_work:
        api["threads"].append({"tid": 903, "name": "serve", "state": "R"})
        story.threads.append("thread serve pid=900 tid=903")
        story.at(0, "cpu2 sw idle R>serve")
    found = report(tmp_path, [
        sleeper(899, "sync", files=[{**lock, "holds_lock": True}]), api,
        sleeper(902, "reader", state="R", files=[socket(2, 1, peer_has_unread=True)])], "-p902",
        story=story)
    assert rules(found) == [("timed-out", None) if is_at_work else ("lock-never-released", "sync")]


@pytest.mark.parametrize("files, outcome", [([], "no-stall"),
                                            ([socket(8, 0, listens=True)], "unknown")])
def test_a_server_should_not_wait_to_open_a_named_pipe(tmp_path, files, outcome):
    waiter = sleeper(900, "web", "wait_for_partner fifo_open", files=files)
    assert report(tmp_path, [waiter])["outcome"] == outcome


@pytest.mark.parametrize("parked, files, is_hang", [
    (1, [], False), (2, [], True), (1, [socket(8, 0, was_accepted=True)], True)])
def test_workers_behind_the_lock_of_a_channel_whose_reader_is_parked(tmp_path, parked, files,
                                                                     is_hang):
    m = Machine()

    def work(wait, address):
        yield from m.run(1)
        yield from m.block(f"main;std::{wait};{BARE_WAIT}", registers=f"di={address} si=128")
    for n in range(4):
        m.start(f"worker-{n} tid={900 + n} pid=900",
                work("recv;pthread_cond_wait", 4096 + 64 * n) if n < parked else
                work("futex::Mutex::lock_contended", 8192))
    result = report(tmp_path, [sleeper(900, "worker-0", state="R", files=files)],
                    story=m.play(2000))
    assert [each["kind"] for each in result["diagnoses"]] == ["hang"] * is_hang


@pytest.mark.parametrize("refaults, kind", [(6, "memory"), (5, "disk")])
def test_reads_that_a_cgroup_counted_as_refaults(tmp_path, refaults, kind):
    story = Story("index cgroup=/shop/app")
    for at in range(0, 2000, 200):
        story.sleep("index", at + 1, at + 200, "main;filemap_fault_[k];io_schedule_[k]", state="D")
    result = report(tmp_path, [], story=story,
                    cgroups=[{"path": "/shop", "memory_max": 1 << 20, "refaults": refaults}])
    assert result["diagnoses"][0]["kind"] == kind


def test_a_thread_that_ran_first_is_not_stuck_in_the_kernel(tmp_path):
    story = Story("db tid=900").at(0, "sw idle R>db").sleep("db", 500, 2000, DISK, state="D")
    result = report(tmp_path, [sleeper(900, "db", "io_schedule", "D")], story=story)
    assert [each["kind"] for each in result["diagnoses"]] == ["disk"]


@pytest.mark.parametrize("has_client, busy_ms, outcome", [
    (True, 1, "unknown"), (False, 1, "no-stall"), (True, 100, "no-stall")])
def test_parked_threads_in_a_silent_server_with_a_connection(tmp_path, has_client, busy_ms,
                                                             outcome):
    story = Story("ticker", "uwsgi tid=900").sleep("ticker", 0, 2000, SLEEP, cpu=1)
    story.at(1, "cpu0 sw idle R>uwsgi", "cpu0 uwsgi sample [PyThread_acquire_lock]")
    story.at(1 + busy_ms, f"cpu0 sw uwsgi S>idle [{EPOLL}]")
    server = {"pid": 900, "name": "uwsgi", "is_recorded": True,
              "files": [socket(1, 2, was_accepted=True)] * has_client,
              "stacks": [{"kernel": "futex_wait", "pc": PROGRAM_BASE + PAGE + CALL_OFFSET}],
              "threads": [{"tid": 900, "name": "uwsgi", "state": "S", "call": POLL},
                          *({"tid": tid, "name": "cart", "state": "S", "call": FUTEX,
                             "subject": tid, "stack": 1} for tid in (901, 902))]}
    assert report(tmp_path, [server], story=story)["outcome"] == outcome


def test_a_server_that_does_not_read_is_followed_to_what_it_hangs_on(tmp_path):
    pipe = {"descriptor": 3, "kind": PIPE, "inode": 7, "has_unread": True}
    accepted = {**socket(1, 2, has_unread=True, was_accepted=True), "descriptor": 4}
    result = report(tmp_path, [
        sleeper(900, "tailer", "do_signal_stop", "T", files=[{**pipe, "reads": True}]),
        sleeper(901, "server", "pipe_write", call=WRITE,
                files=[{**pipe, "writes": True}, accepted]),
        sleeper(902, "client", "tcp_recvmsg", call=READ,
                files=[socket(2, 1, peer_has_unread=True)])])
    assert rules(result) == [("hung-peer", "tailer")]
    assert [victim["comm"] for victim in result["diagnoses"][0]["victims"]] == ["client"]


@pytest.mark.parametrize("answers_until, expected", [(1900, "queue"), (500, "never-read")])
def test_a_server_that_still_answers_others_has_a_queue(tmp_path, answers_until, expected):
    story = Story("server tid=900", "other")
    story.at(0, "cpu0 sw idle R>server", "cpu1 sw idle R>other")
    story.sleep("server", 1, 5, f"main;{EPOLL}", 0, waker="other", by=CONNECT)
    for at in range(100, answers_until, 100):
        story.sleep("other", at - 94, at, f"main;{RECEIVE}", 1, waker="server", by=SEND)
    story.at(2000, "cpu0 server sample [main]")
    server = {"pid": 900, "name": "server", "is_recorded": True,
              "files": [socket(1, 2, has_unread=True, was_accepted=True)],
              "threads": [{"tid": 900, "name": "server", "state": "R"}]}
    client = sleeper(902, "client", "tcp_recvmsg", call=READ,
                     files=[socket(2, 1, peer_has_unread=True)])
    assert (expected, "server") in rules(report(tmp_path, [server, client], story=story))
