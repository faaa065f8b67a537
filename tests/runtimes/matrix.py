"""Records workloads that measure their own waits, and prints lock-report's figure beside theirs."""
import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOLERANCE = 0.15
IDLE_TOLERANCE_NS = 50e6  # a runtime's own locks collide briefly while it starts

# What a cell may plead. Any other finding excuses nothing.
EXCUSES = ("tasks-not-threads", "unexplained-futex", "retry-loops")

EVENTS = "--switch-events -e sched:sched_switch,sched:sched_waking".split()
FILE_EVENTS = ["-e", "filelock:posix_lock_inode/call-graph=no/"]
RECORDINGS = {
    "-g": ["-g"],
    "-g, registers": ["-g", "--user-regs=di,si"],
    "DWARF": ["--call-graph", "dwarf,8192", "-m", "16M"],
}


def output(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def version(*command):
    return re.search(r"\d+(\.\d+)?", output(*command))[0]


def from_conda(work, name, package):
    if not (work / name).exists():
        output("micromamba", "create", "-y", "-p", work / name, "-c", "conda-forge", package)
    return work / name / "bin"


def built(program, source, *command):
    """Rebuilding orphans the captures of a program, so only a changed source does it."""
    copy = program.with_name(program.name + ".source")
    if not copy.exists() or copy.read_bytes() != (HERE / source).read_bytes():
        program.parent.mkdir(parents=True, exist_ok=True)
        output(*command, HERE / source)
        copy.write_bytes((HERE / source).read_bytes())
    return program


def runtimes(work):
    """(name, command, modes) of each."""
    folder = work / "programs" / "bin"
    c_flags = ["-O2", "-g", "-pthread", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls",
               "-D_GNU_SOURCE", f"-ffile-prefix-map={HERE}=.", f"-ffile-prefix-map={Path.cwd()}=."]
    glibc, musl, go, rust = (folder / f"convoy-{name}" for name in ("glibc", "musl", "go", "rust"))
    c_modes = "mutex timedlock rwlock semaphore idle"
    yield ("glibc " + version("getconf", "GNU_LIBC_VERSION"),
           [built(glibc, "convoy.c", "cc", *c_flags, "-o", glibc)], c_modes + " flock fcntl poll")
    yield "musl", [built(musl, "convoy.c", "musl-gcc", "-static", *c_flags, "-o", musl)], c_modes

    built(folder / "Convoy.class", "Convoy.java", "javac", "--release", "11", "-d", folder)
    for java, more in ("java", ""), (from_conda(work, "jdk", "openjdk=25") / "java", " virtual"):
        yield ("JDK " + version(java, "--version").split(".")[0], [java, "-cp", folder, "Convoy"],
               "monitor reentrant rwlock pair idle burst forkjoin" + more)
    for python in "/usr/bin/python3", from_conda(work, "python", "python=3.14") / "python3":
        yield ("Python " + version(python, "-V"), [python, HERE / "convoy.py"],
               "lock ring gil sqlite sqlite-threads idle burst asyncio")

    built(go, "convoy.go", "go", "build", "-o", go)
    yield "Go " + version("go", "version"), [go], "mutex"
    built(rust, "convoy.rs", "rustc", "--edition=2021", "-O", "-o", rust)
    yield "Rust " + version("rustc", "-V"), [rust], "mutex rwlock idle"
    yield ("Node " + version("node", "-v").split(".")[0], ["node", HERE / "convoy.cjs"],
           "atomics idle")


def record(capture, options, command):
    """Returns the nanoseconds that the workload waited by its own clock."""
    measured = capture.with_suffix(".measured")
    stamp = max(path.stat().st_mtime for path in map(Path, command) if path.exists())
    if not measured.exists() or measured.stat().st_mtime < stamp:
        events = EVENTS + (FILE_EVENTS if command[-1].startswith(("poll", "sqlite")) else [])
        measured.write_text(output("perf", "record", "-q", "-N", "-o", capture, *events,
                                   *options, "--", *command))
    return int(measured.read_text())


def judge(lock_report, capture, measured_ns):
    """A cell's text, and whether it is right or says why not."""
    done = subprocess.run([lock_report, "--format", "json", capture], check=True, text=True,
                          capture_output=True)
    report = json.loads(done.stdout)
    # No workload times the kernel's locks, for which perf itself makes new threads wait.
    locks = [lock for lock in report["locks"] if not lock["kind"].startswith("kernel-")]
    reported_ns = sum(lock["wait_ns"] for lock in locks)
    blamed_ns = sum(holder["wait_ns"] for lock in locks for holder in lock["holders"]
                    if holder["comm"] == "refresher")
    if measured_ns:
        is_right = abs(reported_ns / measured_ns - 1) <= TOLERANCE and blamed_ns > reported_ns / 2
        text = f"{reported_ns / 1e6:.0f} / {measured_ns / 1e6:.0f}"
    else:
        is_right, text = reported_ns < IDLE_TOLERANCE_NS, f"{reported_ns / 1e6:.0f} / 0"
    is_right &= not report["open_waits"]
    excuses = [name for name in EXCUSES if f"[{name}]" in done.stderr]
    if is_right:
        return text, True
    # A warning excuses a figure that is too low, never an invented one.
    if excuses and reported_ns < measured_ns and not report["open_waits"]:
        return f"{text} `{excuses[0]}`", True
    return f"{text} **wrong**", False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lock_report", help="the command under test")
    parser.add_argument("work", type=Path, help="for runtimes and captures; both are reused")
    parser.add_argument("rows", nargs="?", default="", help="a pattern, such as 'JDK.*monitor'")
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    (work / "captures").mkdir(parents=True, exist_ok=True)

    print("| Reported / measured ms | " + " | ".join(RECORDINGS) + " |")
    print("|---" * (len(RECORDINGS) + 1) + "|")
    all_right = True
    for name, command, modes in runtimes(work):
        for mode in modes.split():
            if not re.search(arguments.rows, f"{name} {mode}"):
                continue
            cells = []
            for recording, options in RECORDINGS.items():
                stem = re.sub(r"\W+", "-", f"{name} {mode} {recording}").lower()
                capture = work / "captures" / f"{stem}.data"
                text, is_right = judge(arguments.lock_report, capture,
                                       record(capture, options, [*command, mode]))
                cells.append(text)
                all_right &= is_right
            print(f"| {name} {mode} | " + " | ".join(cells) + " |", flush=True)
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
