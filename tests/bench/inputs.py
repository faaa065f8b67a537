"""The benchmark's files, each made on first use and kept."""
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable

from support.tools import run

from .synthetic import SHAPES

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

    def scaled(self, size: int) -> int:
        return max(round(size * self.scale), 1000)

    def cached(self, name: str, make: Callable[[Path], None]) -> Path:
        path, partial = self.folder / name, self.folder / f"partial-{name}"
        if not path.exists():
            print(f"making {path}", file=sys.stderr)
            partial.unlink(missing_ok=True)
            make(partial)
            partial.rename(path)
        return path

    def program(self, frame_pointers: bool) -> Path:
        flag = "-fno-omit-frame-pointer" if frame_pointers else "-fomit-frame-pointer"
        return self.cached("busy" if frame_pointers else "busy-nofp", lambda path: execute(
            "gcc", "-O2", "-g", flag, "-fno-optimize-sibling-calls", "-pthread", HERE / "busy.c",
            "-o", path))

    def busy(self, handoffs: int, dwarf: bool = False, compressed: bool = False) -> Path:
        handoffs, program = self.scaled(handoffs), self.program(frame_pointers=not dwarf)
        options = ["--call-graph=dwarf,2048" if dwarf else "-g", *["-z"] * compressed]
        name = f"busy-{handoffs}{'-dwarf' * dwarf}{'-z' * compressed}.data"

        def record(path: Path) -> None:
            # Niced, since perf must get a CPU beside 64 threads once its buffers fill.
            execute("perf", "record", "-m", "256M", *options, "--switch-events", "-e", EVENTS,
                    "--no-buildid-cache", "-o", path, "nice", "-n", 19, program, handoffs)
            lost = run("trace-info", "--format=json", path).json()["lost_records"]
            if lost:
                raise Unavailable(f"perf lost {lost} records of {name}, so its size would mislead")
        return self.cached(name, record)

    def script(self, capture: Path) -> Path:
        return self.cached(capture.stem + ".script", lambda path: capture_output(
            path, "perf", "script", "-i", capture))

    def folded(self, seed: int) -> Path:
        lines = self.scaled(200_000)
        return self.cached(f"big-{lines}-{seed}.folded", lambda path: capture_output(
            path, sys.executable, HERE / "big-folded", lines, seed))

    def synthetic(self, shape: str, fraction: float) -> Path:
        """A perf.data file, with kallsyms and symfs beside it."""
        build, form, events = SHAPES[shape]
        events = round(self.scaled(events) * fraction)
        return self.cached(f"{shape}-{events}", lambda path: shutil.move(
            build(events).write(self.folder, **form)[-1].parent, path)) / "perf.data"


def threads_of(capture: Path) -> list[dict[str, str]]:
    return run("thread-states", "--format=tsv", capture).tsv()


def count_intervals(capture: Path) -> int:
    return run("thread-states", "--intervals", "--format=tsv", capture).raw.count(b"\n") - 1
