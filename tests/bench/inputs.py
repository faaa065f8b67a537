"""The benchmark's files, each made on first use and kept."""
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable

from support.tools import TESTDATA, run

from .shapes import write_ftrace
from .writer import Writer

HERE = Path(__file__).parent
EVENTS = "sched:sched_switch,sched:sched_wakeup"


class Unavailable(Exception):
    """This machine cannot make an input, or cannot run a command."""


def execute(*command: object, stdout: object = subprocess.DEVNULL) -> None:
    done = subprocess.run(list(map(str, command)), stdout=stdout, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise Unavailable(f"{' '.join(map(str, command))} failed:\n{done.stderr.strip()}")


def capture_output(path: Path, *command: object) -> None:
    with path.open("wb") as out:
        execute(*command, stdout=out)


class Inputs:
    def __init__(self, folder: Path, scale: float):
        self.folder, self.scale = folder, scale
        folder.mkdir(parents=True, exist_ok=True)

    def scaled(self, size: int, least: int = 1000) -> int:
        return max(round(size * self.scale), least)

    def cached(self, name: str, make: Callable[[Path], None]) -> Path:
        path, partial = self.folder / name, self.folder / f"partial-{name}"
        if not path.exists():
            print(f"making {path}", file=sys.stderr)
            shutil.rmtree(partial) if partial.is_dir() else partial.unlink(missing_ok=True)
            make(partial)
            partial.rename(path)
        return path

    def program(self, name: str, frame_pointers: bool = True) -> Path:
        flag = "-fno-omit-frame-pointer" if frame_pointers else "-fomit-frame-pointer"
        return self.cached(name if frame_pointers else f"{name}-nofp", lambda path: execute(
            "gcc", "-O2", "-g", flag, "-fno-optimize-sibling-calls", "-pthread", HERE / f"{name}.c",
            "-o", path))

    def recorded(self, name: str, options: list[str], *command: object) -> Path:
        def record(path: Path) -> None:
            # Niced, since perf must get a CPU beside 64 threads once its buffers fill.
            execute("perf", "record", "-m", "256M", *options, "--switch-events", "-e", EVENTS,
                    "--no-buildid-cache", "-o", path, "nice", "-n", 19, *command)
            lost = describe(path)["lost_records"]
            if lost:
                raise Unavailable(f"perf lost {lost} records of {name}, so its size would mislead")
        return self.cached(name, record)

    def busy(self, handoffs: int, dwarf: bool = False, compressed: bool = False) -> Path:
        handoffs = self.scaled(handoffs)
        return self.recorded(f"busy-{handoffs}{'-dwarf' * dwarf}{'-z' * compressed}.data",
                             ["--call-graph=dwarf,2048" if dwarf else "-g", *["-z"] * compressed],
                             self.program("busy", frame_pointers=not dwarf), handoffs)

    def readers(self, waiters: int) -> Path:
        waiters = self.scaled(waiters, least=10)
        return self.recorded(f"readers-{waiters}.data", ["-g"], self.program("readers"), waiters,
                             20 * waiters)

    def servers(self, compressed: bool = False) -> Path:
        """Recorded in a guest, so that it can cover the whole machine. It is never scaled."""
        def record(path: Path) -> None:
            recipe, cache = TESTDATA / "recipe", f"LAB_CACHE={self.folder}"
            execute("env", cache, recipe / "build-guest", "trixie")
            boot = ("env", cache, "GUEST_TIMEOUT=900", recipe / "run-in-guest", "trixie",
                    recipe / "servers/busy.plan", path, f"lab={recipe / 'servers'}")
            try:
                execute(*boot)
            except Unavailable:  # QEMU crashes a guest now and then
                execute(*boot)
        return self.cached("servers", record) / f"servers{'-z' * compressed}.data"

    def requests(self, capture: Path, count: int) -> Path:
        """A log that divides each thread's time into equal requests."""
        def write(path: Path) -> None:
            threads, info = threads_of(capture), describe(capture)
            each = count // len(threads)
            times = [f"{(info['start_ns'] + info['duration_ns'] * number // each) / 1e9:.9f}"
                     for number in range(each + 1)]
            path.write_text("".join(f"{thread['tid']} {start} {end}\n"
                                    for start, end in zip(times, times[1:]) for thread in threads))
        count = self.scaled(count)
        return self.cached(f"{capture.stem}-{count}.requests", write)

    def script(self, capture: Path) -> Path:
        return self.cached(capture.stem + ".script", lambda path: capture_output(
            path, "perf", "script", "-i", capture))

    def folded(self, seed: int) -> Path:
        lines = self.scaled(200_000)
        return self.cached(f"big-{lines}-{seed}.folded", lambda path: capture_output(
            path, sys.executable, HERE / "big-folded", lines, seed))

    def ftrace(self, events: int) -> Path:
        events = self.scaled(events)
        return self.cached(f"ftrace-{events}.txt", lambda path: write_ftrace(path, events))

    def synthetic(self, name: str, shape: Callable[[int], Writer], size: int) -> Path:
        size = self.scaled(size, least=10)
        return self.cached(f"{name}-{size}", lambda path: shape(size).write(path)) / "perf.data"


def describe(capture: Path) -> dict:
    return run("trace-info", "--format=json", capture).json()


def threads_of(capture: Path) -> list[dict[str, str]]:
    return run("thread-states", "--format=tsv", capture).tsv()


def count_intervals(capture: Path) -> int:
    return run("thread-states", "--intervals", "--format=tsv", capture).raw.count(b"\n") - 1
