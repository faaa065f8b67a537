"""Running the built commands, and reading what they print."""
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OFFCPU_BUILD", ROOT / "build"))
BIN = BUILD / "bin"
TESTDATA = ROOT / "testdata"

# A sanitizer's report must not pass for one of our own exit statuses.
ENVIRONMENT = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
               "TSAN_OPTIONS": "exitcode=99"}


@dataclass
class Result:
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    def json(self):
        return json.loads(self.raw)

    def tsv(self):
        header, *rows = (line.split("\t") for line in self.out.splitlines())
        return [dict(zip(header, row, strict=True)) for row in rows]

    def folded(self):
        """{stack: weight}"""
        lines = (line.rsplit(" ", 1) for line in self.out.splitlines())
        return {stack: Fraction(weight) for stack, weight in lines}


def run(command, *arguments, stdin=b"", status=0, env=None, cwd=None):
    """Runs a command with `stdin` on a pipe, and checks its exit status unless that is None."""
    done = subprocess.run(
        [BIN / command, *(a if isinstance(a, bytes) else str(a) for a in arguments)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env={**os.environ, **ENVIRONMENT, **(env or {})},
        cwd=cwd,
        timeout=120,
    )
    result = Result(done.returncode, done.stdout, done.stderr.decode())
    assert result.status in ((0, 1, 2, 3) if status is None else (status,)), result.err
    return result


def output_and_peak(*command):
    """In bytes of memory. A child's peak starts at its parent's, so a small parent takes it."""
    measure = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
               "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
    *lines, peak_kib = subprocess.check_output(
        [sys.executable, "-c", measure, *command]).splitlines(keepends=True)
    return b"".join(lines), int(peak_kib) * 1024


def bundled(name):
    """The arguments that read one of the real captures, with its symbols."""
    folder = TESTDATA / "captures"
    return ["--kallsyms", folder / "kallsyms", "--symfs", folder / "symfs", folder / name]


def incident(name):
    """The same for one of the incidents with a planted cause."""
    folder = TESTDATA / "incidents"
    return ["--kallsyms", folder / "kallsyms", "--symfs", folder / "symfs", folder / f"{name}.data"]


def truth(name, folder="incidents"):
    """{(subject, key): value}: what the kernel and the workload counted during an incident."""
    rows = (line.split("\t") for line in (TESTDATA / folder / f"{name}.truth").open())
    return {(row[0], row[1]): int(row[2]) for row in rows if row[2].strip().isdigit()}


def weight_under(folded, *frames):
    """The weight of the stacks that hold all of these frames."""
    return sum(weight for stack, weight in folded.items() if set(frames) <= set(stack.split(";")))
