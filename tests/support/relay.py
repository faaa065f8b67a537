"""A workload whose times are known by arithmetic, for tests of how a capture is stored."""
from .synth import Capture
from .tools import run

PERIOD_US = 1000
COLUMNS = ("running", "blocked", "woken", "preempted", "unsplit", "uncertain")


def relay(laps=20, **options):
    """
    In each lap `a` runs on CPU 0, and is later woken from CPU 1, where `b` runs. So no CPU's
    records make sense alone.
    """
    capture = Capture(**options).add("0 cpu0 sw idle R>a / 0 cpu1 sw idle R>b")
    for start in range(0, laps * PERIOD_US, PERIOD_US):
        capture.add(f"""
            {start + 100} cpu0 sw a S>idle [main;nap;schedule_[k]]
            {start + 900} cpu1 b wakes a [main;post]
            {start + 910} cpu0 sched_wakeup a
            {start + 1000} cpu0 sw idle R>a""")
    return capture


def relay_totals(laps=20):
    """Microseconds of `a`."""
    return {"running": 100 * laps, "blocked": 810 * laps, "woken": 90 * laps}


def totals(result, comm="a"):
    """A thread's microseconds in each state that it was ever in."""
    (row,) = (row for row in result.tsv() if row["comm"] == comm)
    return {state: int(row[state + "_ns"]) / 1000 for state in COLUMNS if row[state + "_ns"] != "0"}


def states(*arguments, **options):
    return run("thread-states", "--format", "tsv", *arguments, **options)


def info(*arguments, **options):
    return run("trace-info", "--format", "json", *arguments, **options).json()


def finding_ids(*arguments, **options):
    return {finding["id"] for finding in info(*arguments, **options)["findings"]}
