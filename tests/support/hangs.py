"""Real processes that are stuck before the recording begins."""
import contextlib
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

from .live import compile_c, in_own_mounts, need_perf, record, started, until
from .skips import skip_on_this_machine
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
        process.line = process.stdout.readline().strip()
        until(lambda: has_settled(process.pid))
        yield process


def python(code, **options):
    return asleep(sys.executable, "-c", inspect.cleandoc(code), **options)


def attach(folder, process, seconds=.3):
    record(folder, "-p", process.pid, f"--buffer={4 * os.cpu_count()}M", "sleep", seconds)
    return folder / "perf.data"


def record_on_dead_mount(folder):
    """Nobody serves this FUSE mount, so looking up the argument that lies in it never returns."""
    need_perf()
    if not os.access("/dev/fuse", os.W_OK):
        skip_on_this_machine("there is no FUSE")
    (folder / "dead").mkdir()
    done = in_own_mounts("""exec 7<>/dev/fuse
        mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 none dead || exit 77
        cat dead/file 7<&- & stuck=$!
        until grep -q fuse /proc/$stuck/stack; do sleep .01; done
        trace-record -p $stuck --call-graph=fp -- sleep 1 7<&-; status=$?
        kill -9 $stuck; exit $status""", folder)
    if done.returncode == 77:
        skip_on_this_machine("FUSE cannot be mounted")
    assert done.returncode == 0, done.stderr
    return folder / "perf.data"
