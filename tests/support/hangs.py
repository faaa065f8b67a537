"""Real processes that are stuck before the recording begins."""
import contextlib
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

from .live import compile_c, need_perf, record, started, until
from .tools import ROOT


@pytest.fixture(scope="module")
def hangs(tmp_path_factory):
    need_perf()
    return compile_c((ROOT / "tests/programs/hangs.c").read_text(),
                     tmp_path_factory.mktemp("hangs") / "hangs", "-O0")


def has_settled(pid):
    """Whether every thread but a heartbeat is asleep, and has not run since it was last asked."""
    tasks = [task for task in sorted(Path(f"/proc/{pid}/task").iterdir())
             if (task / "comm").read_text() != "heartbeat\n"]
    statuses = [(task / "status").read_text() for task in tasks]
    now = [status.partition("voluntary_ctxt_switches")[2] for status in statuses]
    before, has_settled.switches = getattr(has_settled, "switches", None), now
    return now == before and not any("State:\tR" in status for status in statuses)


@contextlib.contextmanager
def asleep(*command, **options):
    """Runs a command that prints a line and then gets stuck."""
    with started(*command, stdout=subprocess.PIPE, **options) as process:
        process.stdout.readline()
        until(lambda: has_settled(process.pid))
        yield process


def python(code, **options):
    return asleep(sys.executable, "-c", inspect.cleandoc(code), **options)


def attach(folder, process, *options):
    record(folder, "-p", process.pid, f"--buffer={4 * os.cpu_count()}M", *options, "sleep", ".3")
    return folder / "perf.data"
