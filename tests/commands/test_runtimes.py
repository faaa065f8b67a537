"""lock-report on real runtimes, against what the workloads measured; see testdata/runtimes."""
import pytest

from support.locks import holders
from support.tools import ROOT, TESTDATA, run

FOLDER = TESTDATA / "runtimes"
MEASURED = dict(line.split("\t") for line in (FOLDER / "measured.tsv").read_text().splitlines())
NOTABLE_NS = 200e6  # below this lie start-up and the GIL, both slow under emulation


def report(name, *options):
    return run("lock-report", "--kallsyms", FOLDER / "kallsyms", "--symfs", FOLDER / "symfs",
               *options, FOLDER / name)


def notable_locks(name):
    result = report(name, "--format", "json").json()
    assert result["open_waits"] == []
    return [lock for lock in result["locks"] if lock["wait_ns"] > NOTABLE_NS]


@pytest.mark.parametrize("name, kind", [
    ("glibc-mutex-g.data", "mutex"),
    ("glibc-timedlock.script.xz", "mutex"),
    ("musl-mutex.script.xz", "mutex"),
    ("java-monitor.script.xz", "monitor"),
    ("java-reentrant.script.xz", "handoff"),
    ("java-rwlock-g.data", "handoff"),
    ("python-lock.script.xz", "handoff"),
    ("rust-mutex.script.xz", "mutex"),
    ("rust-rwlock.script.xz", "rwlock"),
    ("node-atomics.script.xz", "handoff"),
])
def test_a_convoy_is_one_lock_with_the_right_time_and_holder(name, kind):
    (lock,) = notable_locks(name)
    assert lock["kind"] == kind
    assert lock["wait_ns"] == pytest.approx(int(MEASURED[name]), rel=0.15)
    assert holders(lock)["refresher"] > 0.9 * lock["wait_ns"]
    tids = [holder["tid"] for holder in lock["holders"]]
    assert len(tids) == len(set(tids))


@pytest.mark.parametrize("name, kind", [
    ("python-gil.script.xz", "gil"), ("python-sqlite-g.data", "file-lock")])
def test_workloads_whose_clocks_include_much_emulated_work(name, kind):
    (lock,) = notable_locks(name)
    assert lock["kind"] == kind and 0.6 < lock["wait_ns"] / int(MEASURED[name]) < 1
    assert holders(lock)["refresher"] > 0.7 * lock["wait_ns"]


@pytest.mark.parametrize("name", [
    "glibc-idle-g.data", "glibc-idle.script.xz", "musl-idle.script.xz", "rust-idle.script.xz",
    "pg-notify.data"])
def test_idle_threads_get_an_all_clear(name):
    assert report(name).out.startswith("No lock contention")


@pytest.mark.parametrize("name, finding", [
    ("java-burst-g.data", "unexplained-futex"),
    ("python-burst-g.data", "unexplained-futex"),
    ("java-virtual-g.data", "tasks-not-threads"),
    ("python-asyncio-g.data", "tasks-not-threads"),
    ("go-mutex.script.xz", "tasks-not-threads"),
])
def test_what_cannot_be_told_is_said(name, finding):
    assert notable_locks(name) == []
    result = report(name)
    assert f"[{finding}]" in result.err and "No lock contention" not in result.out


def test_postgresql_sessions_wait_for_the_long_transaction():
    (lock,) = notable_locks("pg-transaction.data")
    assert (lock["kind"], lock["waiters"], lock["holders"][0]["tid"]) == ("session-lock", 4, 623)
    assert lock["holders"][0]["wait_ns"] > 0.8 * lock["wait_ns"]


def test_a_site_has_the_line_of_its_call():
    (lock,) = notable_locks("glibc-mutex-g.data")
    sources = lock["holders"][0]["activities"][0]["source"], lock["victims"][0]["source"]
    lines = (ROOT / "tests/runtimes/convoy.c").read_text().splitlines()
    assert [lines[int(source.removeprefix("convoy.c:")) - 1].strip() for source in sources] == [
        "fetch_backend();", "take(false);"]
    assert f"in main ({sources[0]})" in report("glibc-mutex-g.data").out
