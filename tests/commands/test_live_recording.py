"""trace-record with the real perf and real signals, on programs of our own."""
import os
import platform
import random
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.live import (compile_c, finding_ids, in_own_mounts, need_perf, record, recorder,
                          started, summary, until)
from support.reports import stalls
from support.skips import need_tools, skip_on_this_machine
from support.tools import BIN, ROOT, run

NAPS = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
    for (int left = atoi(argv[1]); left; left--) usleep(10);
    puts("done"); fflush(stdout);
    if (argc > 2) getchar();
}"""
HOLES = {"truncated", "lost-records", "overwritten"}
PERF = "$(pgrep -x -P $PPID perf)"  # in a shell that trace-record runs
LIMITED = ["setpriv", "--bounding-set=-ipc_lock"] * (os.geteuid() == 0)


@pytest.fixture(scope="module")
def naps(tmp_path_factory):
    """naps COUNT [stay]"""
    need_perf()
    return compile_c(NAPS, tmp_path_factory.mktemp("naps") / "naps", "-fno-omit-frame-pointer")


def timers(capture):
    return sum(event["samples"] for event in summary(capture)["events"]
               if event["name"] == "timer:hrtimer_start")


def threads(capture):
    return run("thread-states", "--format=tsv", capture).tsv()


def captures(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".snapshot")


@pytest.mark.parametrize("ring", [[], ["--ring=16M"]], ids=["plain", "ring"])
@pytest.mark.parametrize("send, name", [(os.killpg, "SIGHUP"), (os.killpg, "SIGINT"),
                                        (os.kill, "SIGINT"), (os.kill, "SIGTERM"),
                                        (os.kill, "SIGUSR1"), (os.kill, "SIGALRM")])
def test_a_signal_leaves_every_event(tmp_path, naps, ring, send, name):
    with recorder(tmp_path, *ring, naps, 200, "stay") as process:
        assert process.stdout.readline() == "done\n"
        if name == "SIGHUP":
            process.stderr.close()  # the terminal is gone
        send(process.pid, signal.Signals[name])
        process.wait()
    assert timers(tmp_path / "perf.data") >= 200
    assert not finding_ids(tmp_path / "perf.data") & HOLES
    assert captures(tmp_path) == ["perf.data"]
    assert [row["comm"] for row in threads(tmp_path / "perf.data")] == ["naps"]


def test_a_ring_that_is_stopped_while_busy_loses_nothing_at_its_end(tmp_path, naps):
    with recorder(tmp_path, "--ring=16M", "sh", "-c", f"{naps} 50; exec {naps} -1") as process:
        process.stdout.readline()
        process.terminate()
        assert "none lost" in process.communicate()[1]


def test_a_ring_that_filled_says_so_in_our_words(tmp_path, naps):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        skip_on_this_machine("there is one CPU")
    size = os.cpu_count()
    record(tmp_path, f"--ring={size}M", "--call-graph=fp", "sh", "-c",
           f"taskset -c {cpus[0]} {naps} 5; taskset -c {cpus[1]} {naps} 10000")
    fixes = {each["id"]: each["fix"] for each in summary(tmp_path / "perf.data")["findings"]}
    assert fixes["overwritten"].endswith(f" --ring {4 * size}M -- COMMAND")
    assert fixes["overwritten"].startswith("trace-record ")


def test_a_command_that_cannot_start_costs_no_capture(tmp_path, naps):
    for _ in range(2):
        record(tmp_path, naps, 5)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    script = naps.with_name("orphan")
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    complaint = record(tmp_path, script, status=1).err
    assert "cannot be started" in complaint and "wrote" not in complaint
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    for program, status in ("/no/such/program", 127), ("/dev/null", 126):
        assert "perf.data.failed" in record(tmp_path, "env", program, status=status).err
    assert {path: path.read_bytes() for path in before} == before
    assert [row["comm"] for row in threads(tmp_path / "perf.data.failed")] == ["env"]


def test_short_recordings_leave_a_long_one_alone(tmp_path, naps):
    with recorder(tmp_path, naps, 300, "stay") as long:
        long.stdout.readline()
        for _ in range(2):
            record(tmp_path, "--call-graph=fp", "true")
        long.communicate("\n")
    assert [row["comm"] for row in threads(tmp_path / "perf.data")] == ["naps"]
    assert [row["comm"] for row in threads(tmp_path / "perf.data.old")] == ["true"]


def test_perf_outranks_the_command_which_keeps_its_own_priority(tmp_path, naps):
    if subprocess.run(["nice", "-n", "-40", "nice"], capture_output=True).stdout != b"-20\n":
        skip_on_this_machine("priorities cannot be raised")
    shown = record(tmp_path, "--call-graph=fp", "sh", "-c",
                   "nice; ps -o ni=,comm= --ppid $PPID;"
                   f"cat /proc/{PERF}/autogroup || echo nice -20").out
    assert int(shown.split()[0]) == os.nice(0) and "-20 perf" in shown
    assert shown.endswith("nice -20\n")


def test_a_storm_of_switches_is_kept_though_perf_cannot_write_meanwhile(tmp_path, naps):
    """200,000 hand-offs take about 85 MB, which may all fall to one CPU."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    if os.geteuid() or min(memory // 32, 1 << 30) < os.cpu_count() << 27:
        skip_on_this_machine("buffers of 128 MB are not affordable")
    busy = compile_c((ROOT / "tests/bench/busy.c").read_text(), tmp_path / "busy",
                     "-fno-omit-frame-pointer")
    storm = f"kill -STOP {PERF}; {busy} 200000 5; kill -CONT {PERF}"
    assert "none lost" in record(tmp_path, "--call-graph=fp", "sh", "-c", storm).err


def test_the_end_of_a_burst_is_written(tmp_path):
    """perf's compressor keeps the end of a batch that takes over 64 KB, as random bytes do."""
    need_perf()
    noise = ",".join(map(str, random.Random(1).randbytes(16000)))
    program = compile_c(f"""
        #include <stdlib.h>
        #include <unistd.h>
        int main(void) {{
            volatile unsigned char stack[] = {{{noise}}};
            for (int i = 0; i < 40; i++) {{
                for (int at = 0; at < 16000; at++) stack[at] = random();
                usleep(10);
            }}
        }}""", tmp_path / "burst")
    record(tmp_path, "--call-graph=dwarf", "taskset", "-c", min(os.sched_getaffinity(0)), program)
    assert "compressed" in summary(tmp_path / "perf.data")["container"]
    rows = run("thread-states", "--intervals", "--format=tsv", tmp_path / "perf.data").tsv()
    assert rows[-1]["state"] == "running" and timers(tmp_path / "perf.data") >= 40
    assert not finding_ids(tmp_path / "perf.data") & HOLES
    assert "-z" not in shlex.split(record(tmp_path, "--print", "true").out)


def test_a_full_disk_is_named_and_the_last_capture_kept(tmp_path, naps):
    (tmp_path / "small").mkdir()
    done = in_own_mounts(f"""mount -t tmpfs -o size=1M none small && cd small
        trace-record -q {naps} 5 && cp perf.data ../first
        trace-record --buffer={os.cpu_count()}M --call-graph=dwarf {naps} -1; echo status $?
        cmp perf.data.old ../first && trace-info perf.data""", tmp_path)
    assert "the disk is full" in done.stderr and "status 1" in done.stdout
    assert "the disk filled up" in done.stdout


def test_arguments_stay_out_of_the_capture_and_advice_is_in_our_words(tmp_path, naps):
    record(tmp_path, "--for=locks", "--call-graph=fp", "sh", "-c", "sleep .05 | cat; read x; true",
           "--password=hunter2")
    for form in "text", "json", "html":
        assert "hunter2" not in run("trace-report", "--format", form, tmp_path / "perf.data").out

    with started(sys.executable, "-c", "while input(): pass", stdin=subprocess.PIPE) as reader:
        with recorder(tmp_path, "-p", reader.pid, "--for=locks", "--call-graph=none") as process:
            until(lambda: "until Ctrl-C" in process.stderr.readline())
            reader.stdin.close()
            assert process.wait() == 0
    warnings = run("offcpu-fold", tmp_path / "perf.data").err
    assert "  fix: trace-record " in warnings and "locks" in warnings and " -e " not in warnings


def test_sigusr2_saves_the_ring_and_goes_on(tmp_path, naps):
    with recorder(tmp_path, "--ring=16M", "--call-graph=fp", "sh", "-c",
                  f"{naps} 200 stay; {naps} 1000") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGUSR2)
        note = until(lambda: process.stderr.readline().partition("saved the ring as ")[2])
        process.communicate("\n")
    saved = tmp_path / note.partition(",")[0]
    assert captures(tmp_path) == ["perf.data", saved.name]
    assert 200 <= timers(saved) < 1000 <= timers(tmp_path / "perf.data")
    assert not (finding_ids(saved) | finding_ids(tmp_path / "perf.data")) & HOLES


def test_a_ring_of_a_time_says_at_once_whether_it_holds_that(tmp_path, naps):
    with started(naps, -1) as busy:
        assert "holds 1 s" in record(tmp_path, "-p", busy.pid, "--ring=1s", "true").err
        with started(*LIMITED, BIN / "trace-record", "-p", busy.pid, "--ring=9999999s",
                     cwd=tmp_path, stderr=subprocess.PIPE) as process:
            assert "cannot keep" in process.stderr.readline()


def test_buffers_shrink_when_memory_to_lock_is_gone_after_the_trial(tmp_path, naps):
    """As when the same user starts another recording just then."""
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text() == "-1\n":
        skip_on_this_machine("perf may lock any amount")
    if resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] < os.cpu_count() << 21:
        skip_on_this_machine("the buffers are small from the start")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/perf").write_text(f"""#!/bin/sh
        case "$*" in *" cat") ulimit -l {os.cpu_count() * 260}; echo >>bin/starts; esac
        exec {shutil.which("perf")} "$@"
        """)
    (tmp_path / "bin/perf").chmod(0o755)
    subprocess.run([*LIMITED, BIN / "trace-record", "--call-graph=fp", naps, "20"], cwd=tmp_path,
                   check=True, env={**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"})
    assert timers(tmp_path / "perf.data") >= 20
    assert captures(tmp_path) == ["bin", "perf.data"]
    assert (tmp_path / "bin/starts").read_text().count("\n") > 1


def test_a_ring_of_a_time_measures_a_command_while_it_runs(tmp_path, naps):
    with recorder(tmp_path, "--ring=9999999s", "--call-graph=fp", "sh", "-c",
                  f"{naps} -1; true") as process:
        until(lambda: "cannot keep" in process.stderr.readline())
        os.killpg(process.pid, signal.SIGINT)
        process.wait()
    assert captures(tmp_path) == ["perf.data"]


def test_pressure_ends_the_recording(tmp_path, naps):
    if not os.access("/proc/pressure/cpu", os.W_OK):
        skip_on_this_machine("the kernel reports no pressure")
    with recorder(tmp_path, "--until-pressure=cpu:10ms", "--call-graph=fp", "taskset", "-c",
                  min(os.sched_getaffinity(0)), "sh", "-c",
                  "spin() { while :; do :; done; }; spin & spin") as process:
        assert process.wait(timeout=100) == 0
        assert "reports cpu pressure" in process.stderr.readline()


def test_node_gets_its_names_and_leaves_no_log(tmp_path):
    need_perf()
    need_tools("node")
    notes = record(tmp_path, "node", "-e", """function fetchRows() {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100); }
        fetchRows()""").err
    assert "fetchRows" in run("offcpu-fold", tmp_path / "perf.data").out
    assert captures(tmp_path) == ["perf.data"] and "set NODE_OPTIONS" in notes


def test_the_cost_is_estimated_from_the_events(tmp_path, naps):
    def microseconds(*arguments):
        notes = record(tmp_path, *arguments).err
        number, unit = re.search(r"cost: roughly (\S+) (.)s", notes).groups()
        return float(number) * {"µ": 1, "m": 1000}[unit]

    few, many = microseconds("--light", naps, 100), microseconds("--light", naps, 2000)
    assert 5 * few < many < microseconds("--call-graph=fp", naps, 2000) / 2


JOBS = """
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>
static int word;
static pthread_mutex_t mutex;
static void *work(void *unused) {
    for (;; usleep(1000))
        if (IS_MUTEX) pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex);
        else syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
}
int main(void) {
    pthread_create(&(pthread_t){0}, NULL, work, NULL);
    for (int i = 0; i < 10; i++, usleep(10000)) {
        pthread_mutex_lock(&mutex), usleep(30000), pthread_mutex_unlock(&mutex);
        syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    }
}"""


@pytest.mark.parametrize("is_mutex", [0, 1])
def test_without_the_c_library_a_bare_futex_is_still_no_mutex(tmp_path, is_mutex):
    need_perf()
    program = compile_c(JOBS, tmp_path / "jobs", f"-DIS_MUTEX={is_mutex}")
    original = re.search(r"/\S*/libc\.so\.6", subprocess.check_output(["ldd", program], text=True))
    if not original:
        skip_on_this_machine("the C library is not glibc")
    # Under another build id, which nothing on this machine has names for.
    copy = tmp_path / "libc.so.6"
    code = Path(original[0]).read_bytes()
    note = code.index(b"\x03\0\0\0GNU\0") + 8
    copy.write_bytes(code[:note] + b"none" + code[note + 4:])
    record(tmp_path, "--call-graph=fp", "env", f"LD_LIBRARY_PATH={tmp_path}", program)
    copy.unlink()
    result = run("lock-report", "--format=json", tmp_path / "perf.data").json()
    assert any(lock["kind"] == "mutex" and lock["wait_ns"] > 20_000_000
               for lock in result["locks"]) == is_mutex


INTERPRETER = """
#include <time.h>
static volatile long marked;
#define WORK(name) static __attribute__((noinline)) void name(long step) { \\
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) \\
        for (int i = 0; i < 1000000; i++) marked += step; }
WORK(mark) WORK(compute)
static void collect(long step) { mark(step); }
void ENTRY(long step) { collect(step); }
int main(int count, char **words) { count > 1 ? ENTRY(count) : compute(-count); }"""


@pytest.mark.parametrize("entry, collects, is_pause", [
    ("PyGC_Collect", True, True), ("rb_gc_mark", True, True), ("lua_gc", True, True),
    ("PyGC_Collect", False, False), ("PyRun_String", True, False)])
def test_the_collector_of_a_stripped_interpreter_is_known_by_its_caller(tmp_path, entry, collects,
                                                                        is_pause):
    need_perf()
    if platform.machine() != "x86_64":
        pytest.skip("only x86's calls are decoded")
    program = compile_c(INTERPRETER, tmp_path / "python", f"-DENTRY={entry}", "-rdynamic", "-s",
                        "-fno-inline")
    record(tmp_path, "--call-graph=fp", program, *["collect"] * collects)
    assert ("pause" in dict(stalls(tmp_path / "perf.data"))) == is_pause
