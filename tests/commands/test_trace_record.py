"""trace-record, with a stand-in for perf that notes its arguments and delivers a real capture."""
import os
import platform
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from support.live import compile_c, in_own_mounts
from support.skips import skip_on_this_machine
from support.synth import Capture
from support.tools import BIN, ENVIRONMENT, incident, run

PERF = """#!/bin/bash
[ "$1" = version ] && { echo "libtraceevent: [ ${LIBTRACEEVENT:-on} ]"; exit; }
[[ -z $LIBTRACEEVENT || "$*" != *sched:* ]] || { echo "event syntax error" >&2; exit 129; }
[ -z "$DENIAL" ] || { echo "$DENIAL" >&2; exit 1; }
[[ -z $LACKS || "$*" != *$LACKS* ]] || exit 129
[[ "$*" != *--dry-run* && "$*" != *"-o /dev/null"* ]] || exit 0
printf '%s\\n' "$@" >arguments
[[ "$*" != *--control* ]] || while read -r; do echo ack; done <&3 >&4 &
while [ "$1" != -- ]; do [ "$1" = -o ] && output=$2; shift; done
cat "$CAPTURE" >"$output"
: >started
"${@:2}"
"""


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/perf").write_text(PERF)
    (tmp_path / "bin/perf").chmod(0o755)
    return {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "CAPTURE": str(incident("flock")[-1]),
            "SUDO_UID": ""}


@pytest.fixture
def record(tmp_path, machine):
    return lambda *arguments, status=0, **env: run(
        "trace-record", *arguments, status=status, cwd=tmp_path, env={**machine, **env})


def line(result):
    return " ".join(shlex.split(result.out))


def test_the_line_for_a_machine_and_for_one_program(record, tmp_path):
    whole, one = line(record("--print", "-a", "--", "sleep", "1")), line(record("--print", "true"))
    for word in "sched_switch", "sched_waking", "cpu-clock", "-k monotonic", "--all-cgroups":
        assert word in whole and word in one
    assert " -a " in whole and "hrtimer_expire_entry" in whole and "dwarf" not in whole
    assert " -a " not in one and "--switch-events" in one and "hrtimer_start" in one
    assert "block_rq" in whole and "block_rq" not in one
    assert not (tmp_path / "perf.data").exists()
    dearer = line(record("--print", "-p", "1,2", "--for=disk,locks,interrupts", "--ring=64M"))
    for word in "block_rq_issue", "contention_begin", "softirq_entry", "--overwrite", "-p 1,2":
        assert word in dearer


@pytest.mark.parametrize("flag, needs_dwarf", [("-fomit-frame-pointer", True),
                                               ("-fno-omit-frame-pointer", False)])
def test_dwarf_is_chosen_without_frame_pointers(record, tmp_path, flag, needs_dwarf):
    source = "int puts(const char *); int main(void) {" + 'puts("x");' * 200 + "}"
    subprocess.run(["cc", "-O1", flag, "-xc", "-", "-o", tmp_path / "app"], input=source.encode(),
                   check=True)
    assert ("dwarf" in line(record("--print", "./app"))) == (
        needs_dwarf and platform.machine() == "x86_64")


def test_a_library_without_frame_pointers_counts_too(record, tmp_path):
    source = "int puts(const char *); void work(void) {" + 'puts("x");' * 9000 + "}"
    compile_c(source, tmp_path / "libwork.so", "-shared", "-fPIC", "-fomit-frame-pointer")
    compile_c("void work(void); int main(void) { work(); work(); }", tmp_path / "app",
              "-fno-omit-frame-pointer", "-Wl,--no-as-needed", tmp_path / "libwork.so")
    assert ("dwarf" in line(record("--print", "./app"))) == (platform.machine() == "x86_64")
    assert "dwarf" not in line(record("--print", "--light", "./app"))


def test_light_leaves_out_the_dear_events(record):
    light = line(record("--print", "--light", "-p", "1"))
    assert "sched_switch" in light and "sched_waking" in light and "--user-regs" in light
    assert not any(word in light for word in ("cpu-clock", "sched_wakeup", "hrtimer_start"))


@pytest.mark.parametrize("name, expected", [
    ("python3.13", ["1", "", "-Xss1m"]), ("python3.11", ["", "", "-Xss1m"]),
    ("node", ["", "--perf-basic-prof", "-Xss1m"]), ("java", ["", "", "DumpPerfMapAtExit -Xss1m"]),
    ("other", ["", "", "-Xss1m"])])
def test_runtimes_are_told_to_name_their_functions(record, tmp_path, name, expected):
    shutil.copy("/bin/sh", tmp_path / name)
    command = [f"./{name}", "-c", 'echo "$PYTHONPERFSUPPORT|$NODE_OPTIONS|$JAVA_TOOL_OPTIONS"']
    result = record(*command, JAVA_TOOL_OPTIONS="-Xss1m", NODE_OPTIONS="")
    for value, part in zip(result.out.strip().split("|"), expected, strict=True):
        assert part in value and bool(part) == bool(value)
    assert ("py-spy" in result.err) == (name == "python3.11")
    assert ("--no-runtime-names" in result.err) == (name not in ("python3.11", "other"))
    unchanged = record("--no-runtime-names", *command, JAVA_TOOL_OPTIONS="", NODE_OPTIONS="")
    assert unchanged.out == "||\n"


def test_a_running_jvm_gets_its_command(record, tmp_path):
    with subprocess.Popen([shutil.copy("/bin/cat", tmp_path / "java")],
                          stdin=subprocess.PIPE) as java:
        assert f"jcmd {java.pid} Compiler.perfmap" in record("-p", java.pid, "true").err


def test_running_children_that_are_left_out_are_named(record):
    if not os.path.exists("/proc/thread-self/children"):
        skip_on_this_machine("the kernel does not list children")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as worker:
        def named(pids):
            notes = record("-p", pids, "--", "true").err
            return notes.partition("add -p ")[2].partition("\n")[0].split(",")

        assert str(worker.pid) in named(f"{os.getpid()}")
        assert str(worker.pid) not in named(f"{os.getpid()},{worker.pid}")


def test_what_the_machine_lacks_is_left_out(record):
    result = record("--print", "-a", LACKS="filelock")
    assert "filelock" not in result.out and "sched_switch" in result.out
    assert "left out" in result.err
    assert "[not-recordable]" in record("--print", "-a", "--for=disk", LACKS="block_rq").err


def test_the_command_gets_its_words_and_gives_its_status(record, tmp_path):
    result = record("-o", "my file", "sh", "-c", 'echo "$0"; exit 7', "$x; *", status=7)
    assert result.out == "$x; *\n" and (tmp_path / "my file").exists()
    assert "none lost" in result.err and "next: trace-report 'my file'" in result.err


def test_ctrl_c_leaves_a_whole_capture(tmp_path, machine):
    recorder = subprocess.Popen([BIN / "trace-record", "-a"], cwd=tmp_path, stderr=subprocess.PIPE,
                                env={**ENVIRONMENT, **machine},
                                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not (tmp_path / "started").exists() and recorder.poll() is None:
        time.sleep(.02)
    recorder.send_signal(signal.SIGINT)
    assert b"wrote perf.data" in recorder.communicate(timeout=60)[1] and recorder.returncode == 0


def test_under_sudo_the_files_go_to_the_caller(record, tmp_path):
    record("true", SUDO_UID="4321", SUDO_GID="4321")
    owner = 4321 if os.geteuid() == 0 else os.geteuid()
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("perf.data*")} == {0}
    assert {path.stat().st_uid for path in tmp_path.glob("perf.data*")} == {owner}
    assert (tmp_path / "perf.data.kallsyms").exists() == (os.geteuid() == 0)


def test_kernel_symbols_beside_a_capture_are_found(tmp_path):
    _, kallsyms, _, _, capture = incident("flock")
    (tmp_path / "a.data").symlink_to(capture)
    (tmp_path / "a.data.kallsyms").symlink_to(kallsyms)
    assert "[blocked:file-lock]" in run("offcpu-fold", tmp_path / "a.data").out


def test_obstacles_get_their_cure(record, tmp_path):
    assert "install linux-perf" in record("-a", status=1, PATH=str(tmp_path)).err
    assert "CAP_PERFMON" in record("-a", status=1, DENIAL="Permission denied").err
    assert "mount -t tracefs" in record("-a", status=1, DENIAL="unable to find tracefs").err
    assert "no such command" in record("./nothing", status=1).err
    for usage in [], ["-a", "-p1"], ["-a", "--for=luck"], ["-a", "--begin=a:b"], ["-a", "--ring=5"]:
        record(*usage, status=2)


def test_where_paranoia_is_3_a_capability_is_not_offered_alone(tmp_path, machine):
    (tmp_path / "level").write_text("3\n")
    done = in_own_mounts(f"""mount --bind level /proc/sys/kernel/perf_event_paranoid &&
        DENIAL='Permission denied' PATH={machine["PATH"]} {BIN}/trace-record -a""", tmp_path)
    assert "perf_event_paranoid is 3" in done.stderr and "set that sysctl to 2" in done.stderr


def test_a_perf_without_libtraceevent_counts_switches(record, tmp_path):
    assert "built without libtraceevent" in record("-a", "true", LIBTRACEEVENT="OFF").err
    words = (tmp_path / "arguments").read_text().split()
    assert {"context-switches/period=1/", "--switch-events"} <= set(words)


def test_a_perf_that_takes_no_orders_is_not_asked_to_compress(record, tmp_path):
    record("true")
    assert "-z" in (tmp_path / "arguments").read_text().split()
    record("true", LACKS="--buildid-mmap")
    assert not {"-z", "--control=fd:3,4"} & set((tmp_path / "arguments").read_text().split())


def test_probes_are_placed_around_the_recording(record):
    lines = record("--print", "-a", "--begin=/bin/sh:main", "--end=/bin/sh:main%return").out
    assert [" ".join(each.split()[:3]) for each in lines.splitlines()] == [
        *["perf probe -x"] * 2, "perf record -o", *["perf probe --del"] * 2]
    assert "-e probe_sh:main__return" in lines


def test_a_corrected_line_says_how_much_larger_its_capture_is(tmp_path):
    """An event takes about 110 bytes, and 260 with its stack."""
    arguments = Capture("0 sw app S>idle / 9 idle wakes app / 10 sw idle R>app").write(tmp_path)
    assert "about 2 times as large [no-stacks]" in run("offcpu-fold", *arguments).err


def test_the_dashes_before_the_command_are_no_value(tmp_path):
    complaint = run("trace-record", "--pack", "--", "true", status=2, cwd=tmp_path).err
    assert "--pack needs a value" in complaint and not list(tmp_path.iterdir())
