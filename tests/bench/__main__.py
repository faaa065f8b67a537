"""Prints a Markdown table of our speed and memory, beside that of each installed peer."""
import argparse
import fnmatch
import os
import platform
import re
import shutil
import sys
from pathlib import Path

from support.tools import BUILD

from .goals import MB, Goal
from .inputs import Inputs, Unavailable
from .measure import Job, measure
from .rows import ROWS

HEADER = """\
| Row | Command | Input | Time | Peak memory | Time ÷ ours | Goal for ours |
|---|---|--:|--:|--:|--:|---|"""


def parse_arguments() -> argparse.Namespace:
    rows = (f"  {name:18} {getattr(row, 'func', row).__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        prog="make bench BENCH=", description=__doc__, epilog="\n".join(["rows:", *rows]),
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help="a name, or a pattern such as '*-report'; default: all")
    parser.add_argument("--scale", type=float, default=1, help="of the inputs; goals are for 1")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    parser.add_argument("--inputs", type=Path, default=BUILD / "bench", metavar="DIR",
                        help="where inputs are kept; default: build/bench")
    arguments = parser.parse_args()
    for pattern in arguments.rows:
        if not fnmatch.filter(ROWS, pattern):
            parser.error(f"unknown row {pattern}; --help lists them")
    arguments.rows = [name for pattern in arguments.rows or ["*"]
                      for name in fnmatch.filter(ROWS, pattern)]
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release()}")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_line(name: str, job: Job, goals: list[Goal], ours: Job) -> str:
    verdicts = (goal(ours, job) for goal in goals)
    cells = [
        name if job is ours else "", job.label,
        f"{figure(job.input_bytes / MB)} MB" if job.inputs else "",
        f"{figure(job.seconds)} s" if job.seconds >= 1 else f"{figure(job.seconds * 1000)} ms",
        f"{figure(job.peak_bytes / MB)} MB",
        "" if job is ours else figure(job.seconds / ours.seconds),
        "; ".join(f"{goal}: {'met' if is_met else '**missed**'}" for goal, is_met in verdicts)]
    return f"| {' | '.join(cells)} |"


def run_row(name: str, inputs: Inputs, rounds: int, absent: set[str]) -> None:
    row = ROWS[name](inputs)
    ours = row[0][0]
    absent.update(job.label for job, _ in row[1:] if not shutil.which(job.command[0]))
    row = [(job, goals) for job, goals in row if job.label not in absent]
    measure([job for job, _ in row], rounds)
    for job, goals in row:
        print(format_line(name, job, goals, ours), flush=True)


def main() -> int:
    arguments = parse_arguments()
    os.environ["DEBUGINFOD_URLS"] = ""  # or perf would be timed on its downloads
    inputs = Inputs(arguments.inputs.resolve(), arguments.scale)
    absent, status = set(), 0
    print(f"{describe_machine()}; inputs at scale {arguments.scale:g}.\n\n{HEADER}", flush=True)
    for name in arguments.rows:
        try:
            run_row(name, inputs, arguments.rounds, absent)
        except Unavailable as problem:
            print(f"{name} was not measured: {problem}", file=sys.stderr)
            status = 1
    if absent:
        print(f"\nNot installed: {', '.join(sorted(absent))}.")
    return status


sys.exit(main())
