"""The snapshot of /proc: how it is taken from real processes, kept, and refused."""
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.hangs import hangs  # noqa: F401  (a fixture)
from support.hangs import asleep, attach, python, record_on_dead_mount
from support.live import finding_ids, need_perf, record, recorder, started, until
from support.tools import BIN, run, weight_under


def snapshot(capture):
    return json.loads(Path(f"{capture}.snapshot").read_text())


def process_of(capture, pid):
    return [each for each in snapshot(capture)["processes"] if each["pid"] == pid][-1]


def states(*arguments, **options):
    return run("thread-states", "--format=tsv", *arguments, **options).tsv()


@pytest.fixture(scope="module")
def deadlock(hangs, tmp_path_factory):  # noqa: F811
    with asleep(hangs, "deadlock", 2) as process:
        return attach(tmp_path_factory.mktemp("deadlock"), process)


def test_silent_threads_are_blocked_for_the_true_span(deadlock):
    span = snapshot(deadlock)["end"] - snapshot(deadlock)["start"]
    rows = states(deadlock)
    assert sorted(row["comm"] for row in rows) == ["audit", "hangs", "transfer", "worker", "worker"]
    assert {row["blocked_ns"] for row in rows} == {row["span_ns"] for row in rows}
    assert len({row["span_ns"] for row in rows}) == 1 and int(rows[0]["span_ns"]) >= span >= 3e8


def test_their_stacks_are_unwound_without_a_frame_pointer_to_start_from(deadlock):
    folded = run("offcpu-fold", deadlock).folded()
    for frames in ["transfer", "take_both"], ["audit", "take_both"], ["worker", "await_work"]:
        assert weight_under(folded, *frames, "[blocked:futex]")
    assert any(stack.split(";").count("audit") == 2 for stack in folded)


def test_lock_report_names_the_locks_and_their_holders(deadlock):
    locks = run("lock-report", "--format=json", deadlock).json()["locks"]
    assert {lock["name"]: lock["holders"][0]["comm"] for lock in locks} == {
        "accounts": "transfer", "ledger": "audit"}
    assert "; held by audit" in run("lock-report", deadlock).out


def test_it_is_private_and_holds_no_data_of_the_stack(deadlock):
    assert Path(f"{deadlock}.snapshot").stat().st_mode & 0o077 == 0
    as_word = "deadlock".encode()[::-1].hex()
    assert as_word not in Path(f"{deadlock}.snapshot").read_text()


def test_a_pack_carries_it(deadlock, tmp_path):
    run("trace-pack", deadlock, "-o", tmp_path / "pack")
    alone = shutil.copy(deadlock, tmp_path / "moved.data")
    assert {row["span_ns"] for row in states(alone)} == {"0"}
    assert run("offcpu-fold", "--pack", tmp_path / "pack", alone).out == run(
        "offcpu-fold", deadlock).out


def test_it_is_used_where_perf_kept_none_of_its_arguments(deadlock, tmp_path):
    data = bytearray(Path(deadlock).read_bytes())
    word = data.rindex(b"record\0" + bytes(57))
    first = data.rindex(b"\x40\0\0\0/", 0, word)
    data[first - 4:first] = (1).to_bytes(4, "little")  # the number of words
    for name in "x.data", "moved.data":
        (tmp_path / name).write_bytes(data)
    shutil.copy(f"{deadlock}.snapshot", tmp_path / "x.data.snapshot")
    assert len(run("trace-info", "--format=json", tmp_path / "x.data").json()["command_line"]) == 1
    run("trace-pack", tmp_path / "x.data", "-o", tmp_path / "pack")
    assert states(tmp_path / "x.data") == states(deadlock) == states(
        "--pack", tmp_path / "pack", tmp_path / "moved.data")


def test_it_is_found_through_a_redirection(deadlock):
    with open(deadlock) as capture:
        piped = subprocess.run([BIN / "offcpu-fold"], stdin=capture, capture_output=True, text=True)
    assert piped.stdout == run("offcpu-fold", deadlock).out != ""


def changed(**members):
    return lambda text: json.dumps({**json.loads(text), **members})


@pytest.mark.parametrize("spoil, cause", [
    (lambda text: text[:200], "is damaged: offset 200: it ends too soon"),
    (lambda text: "", "is damaged"),
    (lambda text: "[]", "is not a snapshot"),
    (lambda text: text.replace('"tid":', '"tid":-', 1), 'threads[0]: "tid" is out of range'),
    (changed(processes=[{"name": 5}]), 'processes[0]: "name" is not of the type string'),
    (changed(version=2), "has format version 2, and this program reads version 1"),
    (changed(capture="other.data"), "belongs to another capture"),
    (changed(launched=1, start=2, end=3), "taken at another time"),
    (changed(end=0), "times are out of order")])
def test_one_that_is_unusable_is_named_and_left_out(deadlock, tmp_path, spoil, cause):
    copy = shutil.copy(deadlock, tmp_path / "x.data")
    Path(f"{copy}.snapshot").write_text(spoil(Path(f"{deadlock}.snapshot").read_text()))
    result = run("thread-states", "--format=tsv", copy)
    assert cause in result.err and "[unusable-snapshot]" in result.err
    assert {row["span_ns"] for row in result.tsv()} == {"0"}


@pytest.mark.parametrize("steal_ms, busy_ms, is_named", [(200, 1000, True), (200, 3000, False),
                                                         (50, 50, False)])
def test_steal_time_is_named_when_it_matters(deadlock, tmp_path, steal_ms, busy_ms, is_named):
    copy = shutil.copy(deadlock, tmp_path / "x.data")
    Path(f"{copy}.snapshot").write_text(json.dumps(
        {**snapshot(deadlock), "steal_ns": steal_ms * 10**6, "busy_ns": busy_ms * 10**6}))
    assert ("steal" in finding_ids(copy)) == is_named


def test_it_is_rotated_with_its_capture(tmp_path):
    need_perf()
    for _ in range(3):
        record(tmp_path, "--call-graph=fp", "true")
    for name in "perf.data", "perf.data.old":
        assert snapshot(tmp_path / name) and "unusable-snapshot" not in finding_ids(tmp_path / name)


def test_a_ring_that_was_saved_starts_anew(hangs, tmp_path):  # noqa: F811
    with asleep(hangs, "deadlock") as process:
        with recorder(tmp_path, "-p", process.pid, "--ring=16M") as recording:
            until(lambda: "until Ctrl-C" in recording.stderr.readline())
            recording.send_signal(signal.SIGUSR2)
            until(lambda: "saved the ring" in recording.stderr.readline())
            recording.terminate()
            recording.wait()
    first, second = *tmp_path.glob("perf.data.[0-9]*[0-9]"), tmp_path / "perf.data"
    assert snapshot(first)["end"] <= snapshot(second)["start"]
    for capture in first, second:
        assert "unusable-snapshot" not in finding_ids(capture)
        assert weight_under(run("offcpu-fold", capture).folded(), "take_both")


def test_no_thread_is_woken_or_stopped(hangs, tmp_path):  # noqa: F811
    def switches():
        return [line for status in sorted(Path(f"/proc/{process.pid}/task").glob("*/status"))
                for line in status.read_text().splitlines() if "ctxt_switches" in line]

    with asleep(hangs, "deadlock", 300) as process:
        before = switches()
        capture = attach(tmp_path, process)
        assert switches() == before
    assert len(states(capture)) == 303
    assert len(process_of(capture, process.pid)["stacks"]) < 30


def test_a_dead_mount_does_not_hang_it(tmp_path):
    assert [(row["comm"], row["blocked_ns"] == row["span_ns"] != "0")
            for row in states(record_on_dead_mount(tmp_path))] == [("cat", True)]


@pytest.mark.parametrize("family", ["tcp", "unix"])
def test_sockets_have_their_peers_and_listeners(tmp_path, family):
    need_perf()
    with socket.socket(socket.AF_INET if family == "tcp" else socket.AF_UNIX) as listener:
        listener.bind(("127.0.0.1", 0) if family == "tcp" else str(tmp_path / "s"))
        listener.listen()
        address = listener.getsockname()
        code = f"""import socket
            calls = [socket.socket({int(listener.family)}) for _ in range(2)]
            for call in calls: call.connect({address!r})
            print(flush=True); calls[0].recv(1)"""
        with python(code) as client, listener.accept()[0] as accepted:
            capture = attach(tmp_path, client)
            inodes = [os.fstat(each.fileno()).st_ino for each in (accepted, listener)]
    sockets = [each for each in process_of(capture, client.pid)["files"] if each.get("remote")]
    assert [each["peer"] for each in sockets] == inodes
    assert [each.get("peer_has_unread", False) for each in sockets] == [False, True]
    assert {each["remote"] for each in sockets} == {
        "%s:%d" % address if family == "tcp" else address}
    ours = {each["inode"]: each for each in process_of(capture, os.getpid())["files"]}
    assert ours[inodes[0]]["was_accepted"] and ours[inodes[1]]["listens"]


def test_a_call_that_gets_no_answer_is_seen(tmp_path):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server, \
            socket.create_connection(server.getsockname()), socket.socket() as call:
        call.setblocking(False)
        call.connect_ex(server.getsockname())
        record(tmp_path, "-p", os.getpid(), "true")
        files = process_of(tmp_path / "perf.data", os.getpid())["files"]
        assert [each["descriptor"] for each in files if each.get("is_connecting")] == [
            call.fileno()]


def test_labels_hold_titles_and_files_but_no_other_argument(tmp_path):
    need_perf()
    (tmp_path / "job.py").write_text("import time; time.sleep(.3)")
    record(tmp_path, "--call-graph=fp", "bash", "-c",
           f"{sys.executable} job.py --token=a.b hunter2.py;"
           "(exec -a 'worker amqp://app:hunter2@queue' sleep .3);"
           "(exec -a 'db: shop idle -p x' sleep .3);"
           "(exec -a 'sync to db://shop/hunter2' sleep .3);"
           "(exec -a 'copy bob@db bob:hunter2@db' sleep .3)")
    labels = {each.get("label") for each in snapshot(tmp_path / "perf.data")["processes"]}
    assert {f"{Path(sys.executable).name} job.py", "db: shop idle", "sync to",
            "copy bob@db"} <= labels
    assert not any("hunter2" in label or "token" in label for label in labels if label)


def test_only_the_recorded_and_those_they_wait_for_are_in_it(hangs, tmp_path):  # noqa: F811
    with asleep(hangs, "deadlock") as process, started("sleep", "100"):
        capture = attach(tmp_path, process)
    assert {each["pid"] for each in snapshot(capture)["processes"]} == {process.pid}
