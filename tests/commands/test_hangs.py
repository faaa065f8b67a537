"""Real processes that hang, and what trace-report says of them with a snapshot and without."""
import contextlib
import ctypes
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.hangs import hangs  # noqa: F401  (a fixture)
from support.hangs import asleep, attach, has_settled, python, record_on_dead_mount
from support.live import compile_c, in_own_mounts, need_perf, recorder, started, until
from support.skips import need_tools, skip_on_this_machine
from support.tools import run


def report(capture, *options):
    return run("trace-report", "--format=json", *options, capture).json()


def hang_in(capture):
    """A loaded machine may add waits for a CPU."""
    found = [each for each in report(capture)["diagnoses"] if each["kind"] == "hang"]
    assert len(found) == 1, run("trace-report", capture).out
    return found[0]


def victims(diagnosis):
    return {victim["comm"] for victim in diagnosis["victims"]}


def finding(capture, name):
    return [each for each in report(capture)["findings"] if each["id"] == name][0]


def assert_deadlock(hang):
    assert hang["rule"] == "deadlock" and victims(hang) == {"transfer", "audit"}
    assert hang["culprit"]["comm"] in victims(hang)
    assert all(word in hang["summary"] for word in ("in a deadlock", "accounts", "ledger"))


@pytest.mark.parametrize("kind", ["deadlock", "deadlock-heartbeat"])
def test_a_deadlock_that_began_earlier(hangs, tmp_path, kind):  # noqa: F811
    with asleep(hangs, kind, 3) as process:
        capture = attach(tmp_path, process)
    assert_deadlock(hang_in(capture))
    assert "take_both" in hang_in(capture)["culprit"]["stack"]

    Path(f"{capture}.snapshot").unlink()
    if not report(capture)["diagnoses"]:
        assert report(capture)["outcome"] == "unknown"
        assert "trace-record" in finding(capture, "silent-threads")["fix"]


@pytest.mark.parametrize("has_snapshot", [True, False])
def test_a_deadlock_that_begins_after_attaching(hangs, tmp_path, has_snapshot):  # noqa: F811
    with started(hangs, "late-deadlock", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        with recorder(tmp_path, "-p", process.pid) as recording:
            until(lambda: "until Ctrl-C" in recording.stderr.readline())
            print(file=process.stdin, flush=True)
            process.stdout.readline()
            until(lambda: has_settled(process.pid))
            time.sleep(1)
            recording.terminate()
            recording.wait()
    if has_snapshot:
        assert_deadlock(hang_in(tmp_path / "perf.data"))
    else:
        (tmp_path / "perf.data.snapshot").unlink()
        assert victims(hang_in(tmp_path / "perf.data")) == {"transfer", "audit"}


def test_a_command_that_deadlocks_and_is_ended_by_ctrl_c(hangs, tmp_path):  # noqa: F811
    with recorder(tmp_path, "--call-graph=fp", hangs, "deadlock") as recording:
        recording.stdout.readline()
        time.sleep(2)
        os.killpg(recording.pid, signal.SIGINT)
        recording.wait()
    assert victims(hang_in(tmp_path / "perf.data")) == {"transfer", "audit"}


def test_a_write_lock_that_is_kept(hangs, tmp_path):  # noqa: F811
    with asleep(hangs, "rwlock") as process:
        hang = hang_in(attach(tmp_path, process))
    assert hang["culprit"]["comm"] == "rebuild" and victims(hang) == {"look-up"}
    assert "catalog" in hang["summary"] and "probably" not in hang["summary"]


def test_a_mutex_whose_holder_has_ended(hangs, tmp_path):  # noqa: F811
    with asleep(hangs, "abandoned") as process:
        hang = hang_in(attach(tmp_path, process))
    assert hang["culprit"] is None and "accounts, whose holder has ended" in hang["summary"]


def test_a_parked_pool_is_idle(hangs, tmp_path):  # noqa: F811
    with asleep(hangs, "pool", 8) as process:
        result = report(attach(tmp_path, process, seconds=1))
    assert (result["outcome"], result["diagnoses"]) == ("no-stall", [])


@pytest.mark.parametrize("call", ["flock", "lockf"])
def test_a_file_lock_is_followed_outside_the_recording(tmp_path, call):
    need_perf()
    path = tmp_path / "etl.lock"
    take = f"import fcntl, time; file = open('{path}', 'w'); "
    lock = f"fcntl.{call}(file, fcntl.LOCK_EX); "
    with python(take + lock + "print(flush=True); time.sleep(999)") as holder, \
            python(take + "print(flush=True); " + lock) as waiter:
        hang = hang_in(attach(tmp_path, waiter))
    assert hang["culprit"]["pid"] == holder.pid and hang["victims"][0]["pid"] == waiter.pid
    assert f"{path} that never ended, held by" in hang["summary"] and "asleep" in hang["summary"]
    assert any("nanosleep" in frame for frame in hang["culprit"]["stack"])


def test_a_semaphore_is_followed_to_the_process_that_took_it(tmp_path):
    need_perf()
    libc = ctypes.CDLL(None)
    number = libc.semget(0, 1, 0o600)
    take = f"ctypes.CDLL(None).semop({number}, struct.pack('Hhh', 0, -1, 0x1000), 1); "  # SEM_UNDO
    try:
        libc.semop(number, struct.pack("Hhh", 0, 1, 0), 1)
        with python(f"import ctypes, struct, time; {take} print(flush=True); time.sleep(999)"
                    ) as holder, \
                python(f"import ctypes, struct; print(flush=True); {take}") as waiter:
            hang = hang_in(attach(tmp_path, waiter, seconds=1))
    finally:
        libc.semctl(number, 0, 0)  # IPC_RMID
    assert hang["culprit"]["pid"] == holder.pid and hang["victims"][0]["pid"] == waiter.pid
    assert "System V semaphore that never ended, held by the process" in hang["summary"]


def test_a_file_lock_that_a_child_inherited(tmp_path):
    need_perf()
    path = tmp_path / "lock"
    with asleep("sh", "-c", f"exec 9>{path}; flock 9; sleep 999 & echo $! >{path}.pid; echo; wait"
                ), asleep("sh", "-c", f"echo; exec flock {path} true") as waiter:
        hang = hang_in(attach(tmp_path, waiter))
    assert hang["culprit"]["pid"] == int(Path(f"{path}.pid").read_text())


def test_a_pipe_that_nobody_reads(tmp_path):
    need_perf()
    with started("sleep", "999", stdin=subprocess.PIPE) as reader:
        with started("yes", stdout=reader.stdin) as writer:
            reader.stdin.close()
            until(lambda: has_settled(writer.pid))
            hang = hang_in(attach(tmp_path, writer, seconds=1))
    assert (hang["rule"], hang["culprit"]["pid"]) == ("never-read", reader.pid)
    assert victims(hang) == {"yes"} and "a pipe" in hang["summary"]


PARENT = """import subprocess as s
    child = s.Popen({}, stdout=s.PIPE, stderr=s.PIPE); print(child.pid, flush=True); child.{}()"""


@pytest.mark.parametrize("script, wait, is_hang", [
    ("exec yes", "wait", True), ("exec yes 3>&1 >&2", "stdout.read", True),
    ("exec sleep 999", "wait", False)])
def test_a_parent_that_waits_for_a_child_whose_pipe_it_does_not_read(tmp_path, script, wait,
                                                                     is_hang):
    need_perf()
    with python(PARENT.format(["sh", "-c", script], wait)) as parent:
        until(lambda: has_settled(parent.line))
        capture = attach(tmp_path, parent, seconds=1)
    culprits = [each["culprit"]["pid"] for each in report(capture)["diagnoses"]]
    assert culprits == [int(parent.line)] * is_hang


SERVER = """import socket, time
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    call = listener.accept()[0]; {}; time.sleep(999)"""
CLIENT = """import socket
    call = socket.create_connection(("127.0.0.1", {})); print(flush=True)
    call.sendall(b"x" * {}); call.recv(1)"""


@pytest.mark.parametrize("size", [1, "10**8"], ids=["request", "flood"])
def test_a_socket_that_nobody_reads(tmp_path, size):
    need_perf()
    with python(SERVER.format("pass")) as server:
        with python(CLIENT.format(server.line, size)) as client:
            hang = hang_in(attach(tmp_path, client, seconds=1))
    assert (hang["rule"], hang["culprit"]["pid"]) == ("never-read", server.pid)
    assert f"127.0.0.1:{server.line}" in hang["summary"]


def test_a_request_that_was_read_may_be_a_long_poll(tmp_path):
    need_perf()
    with python(SERVER.format("call.recv(1)")) as server:
        with python(CLIENT.format(server.line, 1)) as client:
            capture = attach(tmp_path, client, seconds=1)
    message = finding(capture, "unanswered-requests")["message"]
    assert report(capture)["outcome"] == "unknown"
    assert f"127.0.0.1:{server.line}" in message and f"tid {server.pid}" in message


def test_a_stopped_server_and_its_client(tmp_path):
    need_perf()
    with python(SERVER.format("call.recv(1)")) as server:
        server.send_signal(signal.SIGSTOP)
        with python(CLIENT.format(server.line, 1)) as client:
            of_client = hang_in(attach(tmp_path, client))
            of_server = hang_in(attach(tmp_path, server))
    assert (of_client["rule"], of_client["culprit"]["pid"]) == ("hung-peer", server.pid)
    assert "stopped" in of_client["summary"]
    assert (of_server["rule"], of_server["culprit"]["pid"]) == ("stopped", server.pid)


def test_a_parent_is_followed_to_its_deadlocked_child(hangs, tmp_path):  # noqa: F811
    with asleep("sh", "-c", f"{hangs} deadlock; true") as parent:
        hang = hang_in(attach(tmp_path, parent))
    assert hang["culprit"]["comm"] in ("transfer", "audit") and victims(hang) == {"sh"}
    assert "take_both" in hang["culprit"]["stack"]


def test_a_frozen_process(tmp_path):
    need_perf()
    done = in_own_mounts(f"""mount -t cgroup2 none /sys/fs/cgroup || exit 77
        group=/sys/fs/cgroup/offcpu-test-{os.getpid()}; mkdir $group || exit 77
        sleep 999 & echo $! >$group/cgroup.procs; echo 1 >$group/cgroup.freeze
        trace-record -p $! --call-graph=fp -- sleep .3; status=$?
        kill -9 $!; wait; rmdir $group; exit $status""", tmp_path)
    if done.returncode == 77:
        skip_on_this_machine("no cgroup can be made")
    assert hang_in(tmp_path / "perf.data")["rule"] == "stopped"


def test_a_wait_in_the_kernel_that_nothing_ends(tmp_path):
    hang = hang_in(record_on_dead_mount(tmp_path))
    assert hang["rule"] == "stuck-in-kernel" and victims(hang) == {"cat"}


JAVA = """import java.util.concurrent.*; import java.util.concurrent.locks.*;
public class Cross {
    static CyclicBarrier both = new CyclicBarrier(3);
    static void meet() { try { both.await(); } catch (Exception e) {} }
    static Runnable cross(boolean monitors, Lock a, Lock b) {
        return () -> {
            if (monitors) synchronized (a) { meet(); synchronized (b) {} }
            else { a.lock(); meet(); b.lock(); }
        };
    }
    public static void main(String[] kind) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(3);
        for (int i = 0; i < 3; i++) pool.execute(() -> {});
        Lock a = new ReentrantLock(), b = new ReentrantLock();
        if (kind[0].equals("late")) { System.out.println(); System.in.read(); }
        if (kind[0].equals("monitor")) {
            new Thread(cross(true, a, b), "settlement").start();
            new Thread(cross(true, b, a), "reconciler").start();
        } else if (!kind[0].equals("idle")) {
            pool.execute(cross(false, a, b)); pool.execute(cross(false, b, a));
        }
        if (!kind[0].equals("idle")) meet();
        Thread.sleep(700); System.out.println();
        for (;;) Thread.sleep(100);
    }
}"""


@contextlib.contextmanager
def java(folder, *arguments):
    need_perf()
    if not shutil.which("javac"):
        skip_on_this_machine("there is no JDK")
    (folder / "Cross.java").write_text(JAVA)
    subprocess.run(["javac", folder / "Cross.java"], check=True)
    with started("java", "-Xmx64m", "-cp", folder, *arguments, stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def test_java_monitors(tmp_path):
    with java(tmp_path, "Cross", "monitor") as process:
        capture = attach(tmp_path, process, seconds=2.2)
    assert victims(hang_in(capture)) == {"settlement", "reconciler"}
    assert "Thread.print" in run("trace-report", capture).out


@pytest.mark.parametrize("when", ["earlier", "late"])
def test_java_locks_in_a_pool_beside_a_heartbeat(tmp_path, when):
    """The JVM's own dump says which two of the three workers it is."""
    with java(tmp_path, "Cross", when) as process:
        with recorder(tmp_path, "-p", process.pid) as recording:
            until(lambda: "until Ctrl-C" in recording.stderr.readline())
            if when == "late":
                print(file=process.stdin, flush=True)
                process.stdout.readline()
            time.sleep(1)
            recording.terminate()
            recording.wait()
        dump = subprocess.check_output(["jcmd", str(process.pid), "Thread.print"], text=True)
    hang = hang_in(tmp_path / "perf.data")
    assert hang["rule"] == "deadlock" and len(victims(hang)) == 2
    assert victims(hang) == set(re.findall('which is held by "(.*)"', dump))
    assert "Thread.print" in run("trace-report", tmp_path / "perf.data").out


def test_a_parked_java_pool_is_idle(tmp_path):
    with java(tmp_path, "Cross", "idle") as process:
        result = report(attach(tmp_path, process, seconds=1))
    assert not {"hang", "lock"} & {each["kind"] for each in result["diagnoses"]}
    assert "parked-threads" not in {each["id"] for each in result["findings"]}


def test_a_jvm_whose_locks_cannot_be_read_gets_no_all_clear(tmp_path):
    with java(tmp_path, "-XX:-UseCompressedOops", "Cross", "earlier") as process:
        capture = attach(tmp_path, process, seconds=1)
    assert report(capture)["outcome"] != "no-stall"
    assert finding(capture, "parked-threads")["fix"] == f"jcmd {process.pid} Thread.print -l"


def test_python_locks_are_no_all_clear(tmp_path):
    need_perf()
    with python("""import threading
            a, b, both = threading.Lock(), threading.Lock(), threading.Barrier(3)
            def cross(first, second):
                with first: both.wait(); second.acquire()
            for locks in (a, b), (b, a): threading.Thread(target=cross, args=locks).start()
            both.wait(); print(flush=True)""") as process:
        capture = attach(tmp_path, process, seconds=1)
    assert report(capture)["outcome"] == "unknown"
    assert finding(capture, "parked-threads")["fix"] == f"py-spy dump --pid {process.pid}"


@pytest.mark.parametrize("module, outcome", [("_thread", "unknown"), ("_queue", "no-stall")])
def test_a_stripped_python_3_13_names_only_its_parking_lot(tmp_path, module, outcome):
    need_perf()
    library = compile_c("void _PyParkingLot_Park(void); void *get(void *p) { for (;;) "
                        "_PyParkingLot_Park(); }", tmp_path / f"{module}.cpython-313.so",
                        "-shared", "-fPIC")
    program = compile_c("""
        #include <pthread.h>
        #include <semaphore.h>
        #include <stdio.h>
        #include <unistd.h>
        void *get(void *);
        void _PyParkingLot_Park(void) { sem_t own; sem_init(&own, 0, 0); sem_wait(&own); }
        int main(void) {
            for (int i = 0; i < 2; i++) pthread_create(&(pthread_t){0}, 0, get, 0);
            puts(""); fflush(stdout); sleep(999);
        }""", tmp_path / "python", "-rdynamic", "-Wl,--no-as-needed", library)
    with asleep(program) as process:
        assert report(attach(tmp_path, process, seconds=1))["outcome"] == outcome


def test_the_parked_threads_of_a_server_that_owes_an_answer_are_named(tmp_path):
    need_perf()
    with python(f"""import socket, threading
            listener = socket.socket(socket.AF_UNIX); listener.bind("{tmp_path}/s")
            listener.listen(); locks = [threading.Lock() for _ in "ab"]
            for lock in locks: lock.acquire(); threading.Thread(target=lock.acquire).start()
            print(flush=True); peer = listener.accept()[0]; peer.recv(1); listener.accept()
            """) as server, python(f"""import socket
            peer = socket.socket(socket.AF_UNIX); peer.connect("{tmp_path}/s")
            peer.send(b"?"); print(flush=True); peer.recv(1)""") as client:
        capture = attach(tmp_path, client, seconds=1.2)
    assert finding(capture, "parked-threads")["fix"] == f"py-spy dump --pid {server.pid}"


@pytest.mark.parametrize("has_other_thread", [False, True])
def test_a_python_thread_that_takes_its_own_lock_again(tmp_path, has_other_thread):
    need_perf()
    with python(f"""import threading, time
            if {has_other_thread}: threading.Thread(target=time.sleep, args=[999]).start()
            lock = threading.Lock(); lock.acquire(); print(flush=True); lock.acquire()
            """) as process:
        result = report(attach(tmp_path, process, seconds=1))
    assert ("parked-threads" in {each["id"] for each in result["findings"]}) != has_other_thread
    assert has_other_thread or result["outcome"] == "unknown"


def test_a_named_pipe_whose_other_end_nobody_opens(tmp_path):
    need_perf()
    os.mkfifo(tmp_path / "jobs")
    with asleep("sh", "-c", "echo; echo job >jobs", cwd=tmp_path) as writer:
        capture = attach(tmp_path, writer, seconds=1)
    assert report(capture)["outcome"] == "unknown"
    assert f"sh (tid {writer.pid})" in finding(capture, "unopened-pipe")["message"]


def test_python_threads_that_pile_up_behind_a_deadlock_are_no_pool(tmp_path):
    need_perf()
    with python("""import threading, time
            a, b = threading.Lock(), threading.Lock(); a.acquire(); b.acquire()
            for lock in a, a, b, b: threading.Thread(target=lock.acquire).start()
            print(flush=True); time.sleep(999)""") as process:
        capture = attach(tmp_path, process, seconds=1)
    assert report(capture)["outcome"] == "unknown"
    assert "py-spy" in finding(capture, "parked-threads")["fix"]


def test_a_python_pool_whose_main_thread_waits_too_is_no_hang(tmp_path):
    need_perf()
    with python("""import concurrent.futures, threading
            pool, all_started = concurrent.futures.ThreadPoolExecutor(4), threading.Barrier(4)
            list(pool.map(lambda _: all_started.wait(), range(4)))
            print(flush=True); threading.Event().wait()""") as process:
        result = report(attach(tmp_path, process, seconds=1))
    assert result["diagnoses"] == [] and (result["outcome"] == "no-stall" or
                                          sys.version_info >= (3, 13))


def test_a_culprit_has_its_file_and_only_on_request_its_other_arguments(tmp_path):
    need_tools("flock")
    need_perf()
    (tmp_path / "job.sh").write_text("exec 9>lock; flock 9; echo; read line")
    with asleep("sh", "job.sh", "--password=hunter2", cwd=tmp_path, stdin=subprocess.PIPE), \
            asleep("sh", "-c", "echo; exec flock lock true", cwd=tmp_path) as waiter:
        capture = attach(tmp_path, waiter)
    assert hang_in(capture)["culprit"]["title"] == "sh job.sh"
    assert '"sh job.sh"' in hang_in(capture)["summary"]
    for form in "text", "json", "html":
        assert "hunter2" not in run("trace-report", "--format", form, capture).out
    assert "hunter2" in run("trace-report", "--command-lines", capture).out

    for options in [], ["--command-lines"]:
        pack = tmp_path / f"pack{len(options)}"
        run("trace-pack", *options, capture, "-o", pack)
        assert ("hunter2" in next(pack.glob("*.snapshot")).read_text()) == bool(options)
    alone = shutil.copy(capture, tmp_path / "alone.data")
    assert "sh job.sh" in run("trace-report", "--format=json", "--command-lines", "--pack",
                              tmp_path / "pack0", alone).out
