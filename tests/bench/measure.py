"""Times commands in turn, so that a change in the machine's load falls on all of them."""
import json
import shlex
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .inputs import execute

# A command that takes longer than this is timed only three times, and by GNU time alone.
SLOW_SECONDS, SLOW_RUNS = 1.5, 3
# In each round, a quick command is repeated until it has run for about this long.
ROUND_SECONDS, MAX_REPEATS = 0.1, 10


@dataclass
class Job:
    label: str
    command: list
    inputs: list[Path]
    times: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    @property
    def line(self) -> str:
        return shlex.join(map(str, self.command))

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    @property
    def input_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.inputs)


# Several rows have the same peer, and a slow one is run for the first of them only.
slow_jobs: dict[str, Job] = {}


def run_once(job: Job, report: Path) -> float:
    """Takes the peak memory. Returns the time, to a hundredth of a second."""
    execute("/usr/bin/time", "-f", "%e %M", "-o", report, *job.command)
    seconds, kibibytes = report.read_text().split()
    job.peak_bytes = int(kibibytes) * 1024
    return float(seconds)


def time_runs(job: Job, runs: int, report: Path) -> None:
    execute("hyperfine", "--shell=none", "--runs", runs, "--export-json", report, job.line)
    job.times += json.loads(report.read_text())["results"][0]["times"]


def measure(jobs: list[Job], rounds: int) -> None:
    for job in jobs:
        if known := slow_jobs.get(job.line):
            job.times, job.peak_bytes = known.times, known.peak_bytes
    jobs = [job for job in jobs if not job.times]
    execute("cat", "/dev/null", *{path for job in jobs for path in job.inputs})
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report"
        firsts = [run_once(job, report) for job in jobs]
        for number in range(rounds):
            for job, first in zip(jobs, firsts):
                if first < SLOW_SECONDS:
                    repeats = ROUND_SECONDS / max(first, ROUND_SECONDS / MAX_REPEATS)
                    time_runs(job, max(int(repeats), 1), report)
                elif number < SLOW_RUNS:
                    job.times.append(run_once(job, report) if number else first)
                    slow_jobs[job.line] = job
