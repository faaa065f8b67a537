"""Holders and critical paths in real captures of programs whose culprits are known."""
from support.corpus import each, with_symbols
from support.locks import holders, lock_named
from support.tools import run

WAIT = ";[waiting for];"


def report(path):
    return run("lock-report", "--format", "json", *with_symbols(path)).json()


def share_in(holder, function):
    inside = (activity["wait_ns"] for activity in holder["activities"]
              if any(function in frame for frame in activity["stack"]))
    return sum(inside) / holder["wait_ns"]


def check_convoy(path):
    result = report(path)
    for name, culprit, function in (("cache_mutex", "refresher", "fetch_from_backend"),
                                    ("frame_mutex", "compressor", "compress_frame")):
        lock = lock_named(result, name)
        assert holders(lock)[culprit] >= 0.95 * lock["wait_ns"]
        assert share_in(lock["holders"][0], function) > 0.9
    check_pool_is_no_lock(result)


def check_pool_is_no_lock(result):
    assert "idle pool" not in {victim["comm"] for lock in result["locks"]
                               for victim in lock["victims"]}


@each("convoy.data")
def test_convoy_by_futex_events(path):
    check_convoy(path)


@each("convoy-task.data")
def test_convoy_by_registers(path):
    check_convoy(path)


@each("convoy-plain.data")
def test_convoy_by_scheduler_events_alone(path):
    result = report(path)
    top = result["locks"][0]
    assert (top["evidence"], top["address"]) == ("waker-chain", None)
    assert holders(top)["refresher"] > top["wait_ns"] / 2
    check_pool_is_no_lock(result)


@each("deadlock.data")
def test_deadlock_lists_both_threads(path):
    assert sorted(wait["comm"] for wait in report(path)["open_waits"]) == ["credit", "debit"]


@each("full.data")
def test_index_lock_outranks_stats_lock(path):
    result = report(path)
    names = [lock["name"] for lock in result["locks"]]
    assert names.index("index_lock") < names.index("stats_lock")
    assert not any(name.endswith(("_taken", "_seen")) for name in names)
    assert share_in(lock_named(result, "index_lock")["holders"][0], "rebuild_index") > 0.9


@each("dwarf.data")
def test_registers_of_a_stack_dump_name_the_lock(path):
    assert lock_named(report(path), "index_lock")["holders"][0]["comm"] == "holder"


def paths_of(name, path):
    return run("critical-path", "--comm", f"^{name}$", "--format", "folded", "--precise",
               *with_symbols(path)).folded()


@each("full.data")
def test_client_waits_through_server_for_the_query(path):
    lines = paths_of("client", path)
    (row,) = run("thread-states", "--comm", "client", "--format", "tsv", *with_symbols(path)).tsv()
    assert sum(lines.values()) * 1000 == int(row["span_ns"])
    heaviest = max(lines, key=lines.get)
    assert [hop.split(";")[0] for hop in heaviest.split(WAIT)] == ["client", "server", "backend"]
    assert ";slow_query;" in heaviest


@each("full.data")
def test_no_timer_or_disk_wakeup_is_blamed_on_a_hog(path):
    for name, function in ("sleeper", ";nap;"), ("disk-reader", ";load_table;"):
        lines = [line for line in paths_of(name, path) if function in line]
        assert lines and not any(WAIT + "hog" in line for line in lines)
