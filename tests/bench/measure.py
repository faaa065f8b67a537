"""Times commands in turn, so that a change in the machine's load falls on all of them."""
import json
import shlex
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .inputs import execute

# A command that takes longer than this is timed only twice.
SLOW_SECONDS, SLOW_ROUNDS = 2.5, 2
# In each round, a quick command is repeated until it has run for about this long.
ROUND_SECONDS, MAX_REPEATS = 0.2, 20


@dataclass
class Job:
    label: str
    command: list
    inputs: list[Path]
    times: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    @property
    def input_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.inputs)


def warm_up(job: Job, report: Path) -> float:
    """Fills the page cache and takes the peak memory. Returns a rough time."""
    execute("/usr/bin/time", "-f", "%e %M", "-o", report, *job.command)
    seconds, kibibytes = report.read_text().split()
    job.peak_bytes = int(kibibytes) * 1024
    return max(float(seconds), ROUND_SECONDS / MAX_REPEATS)


def time_runs(job: Job, runs: int, report: Path) -> None:
    execute("hyperfine", "--shell=none", "--runs", runs, "--export-json", report,
            shlex.join(map(str, job.command)))
    job.times += json.loads(report.read_text())["results"][0]["times"]


def measure(jobs: list[Job], rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report"
        estimates = [warm_up(job, report) for job in jobs]
        for number in range(rounds):
            for job, estimate in zip(jobs, estimates):
                if estimate < SLOW_SECONDS or number < SLOW_ROUNDS:
                    time_runs(job, max(int(ROUND_SECONDS / estimate), 1), report)
