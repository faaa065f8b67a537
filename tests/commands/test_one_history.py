"""One pass serves many analyses, and all of them name the same wakers."""
import os
import subprocess

from support.synth import Capture
from support.tools import BUILD, ENVIRONMENT, TESTDATA, bundled, run, weight_under


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def test_analyses_on_one_pass_give_what_the_commands_give(tmp_path):
    folder, capture = TESTDATA / "captures", bundled("convoy.data")
    rows = run("thread-states", "--intervals", "--format=tsv", "--comm=painter", *capture).tsv()
    start, middle, end = (int(rows[at]["start_ns"]) + 1 for at in (0, len(rows) // 2, -1))
    windows = [(middle, end), (start, middle)]
    subprocess.run([BUILD / "drivers" / "one_pass", capture[-1], folder / "kallsyms",
                    folder / "symfs", "painter", *(str(ns) for pair in windows for ns in pair)],
                   cwd=tmp_path, env={**os.environ, **ENVIRONMENT}, check=True)

    assert (tmp_path / "waits.folded").read_text() == run("offcpu-fold", *capture).out
    assert (tmp_path / "locks.json").read_text() == run("lock-report", "--format=json",
                                                        *capture).out
    paths = [run("critical-path", "--format=json", "--comm=painter",
                 f"--time={seconds(first)},{seconds(last)}", *capture).out
             for first, last in windows]
    assert [(tmp_path / f"path-{number}.json").read_text() for number in (1, 2)] == paths
    assert paths[0] != paths[1]


# Only sched_wakeup is recorded, and it fires on the waiter's own idle CPU.
REMOTE_RELEASE = """
thread holder / thread waiter process=holder
0 cpu0 sw idle R>holder / 0 cpu1 sw idle R>waiter
10 sw waiter S>idle [main;pthread_mutex_lock;__lll_lock_wait;futex_wait_[k]]
110 cpu1 sched_wakeup waiter, in idle / 115 cpu1 sw idle R>waiter
200 sw waiter S>idle [main;do_nanosleep_[k]] / 200 sw holder S>idle [main;do_nanosleep_[k]]
"""


def test_every_command_names_a_deduced_waker(tmp_path):
    capture = Capture(REMOTE_RELEASE, recorded="sched_switch sched_wakeup").write(tmp_path)
    assert weight_under(run("lock-report", "--format=folded", *capture).folded(), "holder") == 100
    path = run("critical-path", "--format=folded", "--comm=waiter", *capture).folded()
    assert weight_under(path, "[waiting for]", "holder") == 100
    assert weight_under(run("offcpu-fold", "--wakers", *capture).folded(),
                        "waiter", "--", "holder") == 100
    rows = run("thread-states", "--intervals", "--format=tsv", "--comm=waiter", *capture).tsv()
    assert [row["waker"] for row in rows if row["state"] == "woken"] == ["holder"]
