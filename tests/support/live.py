"""Recording our own programs with the real perf."""
import contextlib
import functools
import os
import signal
import subprocess
import time

from .skips import need_tools, skip_on_this_machine
from .tools import BIN, ENVIRONMENT, run


@functools.cache
def perf_may_trace():
    return subprocess.run("perf record -o /dev/null --no-bpf-event -e sched:sched_switch true",
                          shell=True, capture_output=True).returncode == 0


def need_perf():
    need_tools("perf", "cc")
    if not perf_may_trace():
        skip_on_this_machine("perf may not trace the scheduler")


def compile_c(source, path, *flags):
    subprocess.run(["cc", "-O1", "-pthread", *flags, "-xc", "-", "-o", path], check=True,
                   input=source.encode())
    return path


def until(condition):
    deadline = time.monotonic() + 100
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(.01)
    return result


def default_signals():
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def started(*command, **options):
    """A process in a group of its own, which is gone afterwards."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, text=True,
                          preexec_fn=default_signals, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def recorder(folder, *arguments):
    return started(BIN / "trace-record", *arguments, cwd=folder, stdin=subprocess.PIPE,
                   stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                   env={**os.environ, **ENVIRONMENT, "SUDO_UID": ""})


def record(folder, *arguments, status=0, **env):
    return run("trace-record", *arguments, cwd=folder, status=status, env={"SUDO_UID": "", **env})


def summary(capture):
    return run("trace-info", "--format=json", capture).json()


def finding_ids(capture):
    return {finding["id"] for finding in summary(capture)["findings"]}


def in_own_mounts(script, folder):
    """Runs a shell script that may mount things, with our commands on its PATH."""
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        skip_on_this_machine("there are no mount namespaces")
    return subprocess.run(
        ["unshare", "-m", "sh", "-c", script], cwd=folder, capture_output=True, text=True,
        env={**os.environ, **ENVIRONMENT, "PATH": f"{BIN}:{os.environ['PATH']}", "SUDO_UID": ""})
