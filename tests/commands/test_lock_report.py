"""lock-report on cases worked out by hand, and on real captures with known culprits."""
import random
import re

import pytest

from support.locks import LockCase, holders, lock_named
from support.simulation import Simulation
from support.synth import FORMS, START_NS, Capture
from support.synth.records import Records
from support.tools import bundled, run

US = 1000


@pytest.fixture
def report(tmp_path):
    def analyse(case, *options, form=None, **settings):
        arguments = case.capture(**settings).write(tmp_path, **(form or {}))
        return run("lock-report", "--format", "json", *options, *arguments).json()
    return analyse


def convoy(source="events", **keys):
    """w1 and w2 queue behind h; w1 then passes the lock to w2."""
    case = LockCase("h", "w1", "w2", source=source)
    case.sleep(10, "w1", "main;get", "lock", **keys).sleep(20, "w2", "main;get", "lock", **keys)
    return case.wake(100, "h", "w1", "main;put", "lock").wake(130, "w1", "w2", "main;get", "lock")


@pytest.mark.parametrize("source, arch, evidence", [
    ("events", "x86_64", "futex-events"),
    ("raw", "x86_64", "futex-events"),
    ("raw", "aarch64", "futex-events"),
    ("di,si", "x86_64", "registers"),
    ("x0,x1", "aarch64", "registers"),
    (None, "x86_64", "waker-chain"),
])
def test_a_convoy_is_cut_at_every_release(report, source, arch, evidence):
    (lock,) = report(convoy(source), arch=arch)["locks"]
    assert holders(lock) == {"h": 170 * US, "w1": 30 * US}
    assert (lock["wait_ns"], lock["waits"], lock["max_ns"], lock["waiters"]) == (
        200 * US, 2, 110 * US, 2)
    assert (lock["kind"], lock["evidence"]) == ("mutex", evidence)
    assert (lock["name"], lock["address"]) == (
        ("lock", "0x10000000") if source else ("mutex in get", None))


@pytest.mark.parametrize("form", ["pipe", "big-endian", "32-bit", "text", "text-full"])
def test_every_form_of_capture_gives_the_same_holders(report, form):
    (lock,) = report(convoy(), form=FORMS[form])["locks"]
    assert holders(lock) == {"h": 170 * US, "w1": 30 * US}


def test_futex_calls_name_the_holder_without_wakeups(report):
    recorded = "sched_switch sys_enter_futex sys_exit_futex"
    (lock,) = report(convoy(), recorded=recorded, stacks=False)["locks"]
    assert holders(lock) == {"h": 170 * US, "w1": 30 * US}


def test_futex_calls_name_the_variable_without_stacks(report):
    assert report(convoy(), stacks=False)["locks"][0]["name"] == "lock"


def test_registers_show_private_futexes_without_kernel_symbols(tmp_path):
    case = convoy("di,si").add("140 sw w1 S>idle di=0x7f000 si=0 [main;nap;do_nanosleep_[k]]")
    *options, capture = case.add("900 h sample").capture().write(tmp_path)
    symfs = options[options.index("--symfs") + 1]
    result = run("lock-report", "--format", "json", "--symfs", symfs, capture).json()
    assert holders(*result["locks"]) == {"h": 170 * US, "w1": 30 * US}
    assert result["signals"] == []


def test_selection_chooses_victims_and_hides_no_holder(report):
    (lock,) = report(convoy(), "--comm", "w2")["locks"]
    assert holders(lock) == {"h": 80 * US, "w1": 30 * US}
    (lock,) = report(convoy(), "--time", "+0.000090,+0.000110")["locks"]
    assert holders(lock) == {"h": 20 * US, "w1": 10 * US}
    (lock,) = report(convoy(), "-m", "100")["locks"]
    assert lock["wait_ns"] == 110 * US


def test_the_holder_is_charged_under_what_it_did_during_the_wait(tmp_path):
    case = LockCase("h", "w").add("5 h sample [main;before]").sleep(10, "w", "main;get", "lock")
    case.add("""20 h sample [main;crunch] / 40 sw h D>idle [main;save;io_schedule_[k]]
                90 cpu0 idle wakes h, hard irq / 95 cpu0 sw idle R>h""")
    case.wake(100, "h", "w", "main;put", "lock").add("110 h sample [main;after]")
    lines = run("lock-report", "--format", "folded", "-U", *case.capture().write(tmp_path))
    assert lines.folded() == {
        "lock;h;main;crunch;[running]": 35,
        "lock;h;main;save;[blocked:disk]": 50,
        "lock;h;main;save;[runnable:woken]": 5,
    }


def test_text_names_the_function_common_to_scattered_samples(tmp_path):
    case = LockCase("h", "w").sleep(10, "w", "main;get", "lock")
    for i in range(8):
        case.add(f"{20 + i} h sample [main;rehash;step_{i}]")
    case.wake(100, "h", "w", "main;put", "lock")
    text = run("lock-report", *case.capture().write(tmp_path)).out
    assert "h (tid 101), mostly within rehash" in text


@pytest.mark.parametrize("source", ["events", None])
def test_two_locks_taken_at_one_call_site_keep_their_own_holders(report, source):
    case = LockCase("h1", "h2", "w1", "w2", source=source)
    case.sleep(10, "w1", "main;get", "a").sleep(20, "w2", "main;get", "b")
    case.wake(50, "h1", "w1", "main;put", "a").wake(120, "h2", "w2", "main;put", "b")
    assert holders(*report(case)["locks"]) == {"h1": 40 * US, "h2": 100 * US}


@pytest.mark.parametrize("source", ["events", None])
def test_a_holder_that_waits_for_an_inner_lock_still_holds_the_outer(report, source):
    case = LockCase("inner", "outer", "w", source=source)
    case.sleep(10, "outer", "main;update;log", "b").sleep(20, "w", "main;read", "a")
    case.wake(100, "inner", "outer", "main;flush", "b").wake(130, "outer", "w", "main;update", "a")
    assert [holders(lock) for lock in report(case)["locks"]] == [
        {"outer": 110 * US}, {"inner": 90 * US}]


def test_processes_have_their_own_private_futexes(report):
    case = LockCase("h1", "w1").threads("h2", "w2")
    case.sleep(10, "w1", "main;get", "0x5000").sleep(20, "w2", "main;get", "0x5000")
    case.wake(50, "h1", "w1", "main;put", "0x5000").wake(120, "h2", "w2", "main;put", "0x5000")
    assert [holders(lock) for lock in report(case)["locks"]] == [{"h2": 100 * US}, {"h1": 40 * US}]


def test_a_shared_futex_is_one_lock_at_different_addresses(report):
    case = LockCase("h").threads("w1").threads("w2")
    case.sleep(10, "w1", "main;get", "0x5040", op=0).sleep(20, "w2", "main;get", "0x9040", op=0)
    case.wake(100, "h", "w1", "main;put", "0x7040").wake(130, "w1", "w2", "main;get", "0x5040")
    (lock,) = report(case)["locks"]
    assert holders(lock) == {"h": 170 * US, "w1": 30 * US}


@pytest.mark.parametrize("primitive, op, val, kind", [
    ("pthread_rwlock_rdlock", 0x189, 3, "rwlock"),
    ("pthread_cond_wait", 0x189, 0, "condvar"),
    ("pthread_cond_wait;__lll_lock_wait", 0x80, 2, "mutex"),
    ("sem_wait", 0x189, 0, "semaphore"),
    ("pthread_join", 0x109, 102, "join"),
    ("pthread_barrier_wait", 0x80, 0, "barrier"),
    ("std::sys::sync::mutex::futex::Mutex::lock_contended", 0x89, 2, "mutex"),
    ("runtime.notesleep;runtime.futex", 0x80, 0, "condvar"),
    ("ObjectMonitor::wait;pthread_cond_wait", 0x189, 0, "condvar"),
    # Without names, the arguments tell.
    ("0x7000", 0x80, 2, "mutex"),
    ("0x7000", 0x86, 0, "mutex"),
    ("0x7000", 0x89, 2, "mutex"),
    ("0x7000", 0x189, 3, "rwlock"),
    ("0x7000", 0x189, 0, "signal"),
])
def test_locks_are_listed_apart_from_signals(report, primitive, op, val, kind):
    case = LockCase("h", "w").sleep(10, "w", "main", "0x5000", primitive, op, val)
    result = report(case.wake(100, "h", "w", "main", "0x5000"))
    is_lock = kind in ("mutex", "rwlock")
    (entry,) = result["locks" if is_lock else "signals"]
    assert (entry["kind"], result["signals" if is_lock else "locks"]) == (kind, [])
    assert entry["holders" if is_lock else "signallers"][0]["comm"] == "h"


def test_the_wakers_stack_tells_the_kind_where_the_waiters_cannot(report):
    case = LockCase("h", "w", source=None).sleep(10, "w", "main", None, "0x7000")
    result = report(case.wake(100, "h", "w", "main;sem_post", None))
    assert (result["locks"], result["signals"][0]["kind"]) == ([], "semaphore")


def test_an_idle_pool_and_its_mutex_are_no_contention(report):
    case = LockCase("main", "p1", "p2")
    for name in "p1", "p2":
        case.sleep(10, name, "idle", "0x5028", "pthread_cond_wait", 0x189, 0)
        case.wake(9000, "main", name, "stop", "0x5028")
    case.sleep(9005, "p2", "idle", "0x6000").wake(9010, "p1", "p2", "idle", "0x6000")
    case.sleep(9020, "p1", "idle", "0x502c", "pthread_cond_wait", 0x189, 0).add("9900 main sample")
    result = report(case)
    assert result["locks"] == result["open_waits"] == []
    assert [(each["kind"], each["waits"], each["open"]) for each in result["signals"]] == [
        ("condvar", 3, 1), ("mutex", 1, 0)]


@pytest.mark.parametrize("source, stack", [
    ("events", "take_gil;pthread_cond_timedwait"),
    (None, "take_gil;pthread_cond_timedwait"),
    ("di,si", "PyEval_RestoreThread;0x7000;pthread_cond_timedwait"),
])
def test_timed_retries_are_one_wait_for_the_gil(report, source, stack):
    case = LockCase("cruncher", "server", source=source)
    for start, address in (10, "0x5028"), (5020, "0x502c"):
        case.sleep(start, "server", "serve", address, stack, 0x89, 0, timeout=1)
        case.expire(start + 5000, "server")
    case.sleep(10030, "server", "serve", "0x5028", stack, 0x89, 0, timeout=1)
    case.wake(12000, "cruncher", "server", "drop_gil;pthread_cond_signal", "0x5028")
    (lock,) = report(case)["locks"]
    assert (lock["name"], lock["waits"], holders(lock)) == ("GIL", 1, {"cruncher": 11990 * US})


@pytest.mark.parametrize("idle_us, is_lock", [(900, True), (1100, False)])
def test_a_mutex_after_a_condition_counts_from_a_hundredth_of_the_idling(report, idle_us, is_lock):
    case = LockCase("h", "w").sleep(10, "w", "idle", "0x5028", "pthread_cond_wait", 0x189, 0)
    case.wake(idle_us, "h", "w", "add", "0x5028").sleep(idle_us + 5, "w", "idle", "0x6000")
    assert bool(report(case.wake(idle_us + 15, "h", "w", "add", "0x6000"))["locks"]) == is_lock


@pytest.mark.parametrize("gap_us, on_mutex, waits", [
    (900, False, 1), (1100, False, 2), (50, True, 1)])
def test_a_retry_follows_at_once_or_after_the_conditions_mutex(report, gap_us, on_mutex, waits):
    stack = "take_gil;pthread_cond_timedwait"
    case = LockCase("h", "w").sleep(10, "w", "serve", "0x5028", stack, 0x89, 0, timeout=1)
    case.expire(5000, "w")
    if on_mutex:
        case.sleep(5010, "w", "serve", "0x6000").wake(5020, "h", "w", "put", "0x6000")
    case.sleep(5000 + gap_us, "w", "serve", "0x5028", stack, 0x89, 0, timeout=1)
    assert lock_named(report(case.wake(8000, "h", "w", "put", "0x5028")), "GIL")["waits"] == waits


@pytest.mark.parametrize("mutex, kind", [("0x5000", "monitor"), ("0x4000", "signal")])
def test_the_wake_on_a_conditions_own_mutex_shows_the_waits_callers(report, mutex, kind):
    case = LockCase("h", "w")
    case.sleep(10, "w", "0x7000", "0x5028", "__futex_abstimed_wait_common", 0x189, 0)
    case.wake(100, "h", "w", "0x7000", "0x5028")
    result = report(case.add(f"105 w futex wake {mutex} [ObjectMonitor::EnterI;__lll_lock_wake]"))
    assert [each["kind"] for each in result["locks"] + result["signals"]] == [kind]


def timed_sleeps(timeouts_ms, source=None, signal="pthread_cond_signal"):
    """With only libc's frame for a stack, w's sleeps time out in turn. h ends the next at 500."""
    case, now = LockCase("h", "w", source=source), 10
    for timeout in [*timeouts_ms, None]:
        case.sleep(now, "w", "0x7000", "0x5028", "__futex_abstimed_wait_common", 0x189)
        if timeout:
            now += timeout * 1000 + 10
            case.expire(now - 10, "w")
    if not signal:
        return case.add(f"{now + 500} h sample")
    return case.wake(now + 500, "h", "w", signal, "0x5028")


@pytest.mark.parametrize("program, source, timeouts_ms, kind, wait_us", [
    ("python3.11", None, [5, 5, 5], "gil", 15530),
    ("libpython3.12.so.1.0", None, [50, 5], "gil", 5510),
    ("python3.11", None, [9, 9], "gil", 18520),  # a time slice late
    ("libjvm.so", None, [1, 8], "monitor", 9520),
    ("libjvm.so", None, [3, 1, 8, 64], "monitor", 73530),
    ("libjvm.so", "di,si", [1, 8], "monitor", 9520),
])
def test_timeouts_give_a_runtimes_lock_away(report, program, source, timeouts_ms, kind, wait_us):
    (lock,) = report(timed_sleeps(timeouts_ms, source), program="/" + program)["locks"]
    assert (lock["kind"], lock["waits"], holders(lock)) == (kind, 1, {"h": wait_us * US})


@pytest.mark.parametrize("program, timeouts_ms, signal", [
    ("server", [5, 5], "pthread_cond_signal"),
    ("server", [1, 8], "pthread_cond_signal"),
    ("python3", [], "pthread_cond_signal"),
    ("python3", [20, 20], "pthread_cond_signal"),
    ("python3", [5, 5], "sem_post"),
    ("libjvm.so", [1, 1, 1], "pthread_cond_signal"),
])
def test_other_timeouts_are_idleness(report, program, timeouts_ms, signal):
    assert report(timed_sleeps(timeouts_ms, signal=signal), program="/" + program)["locks"] == []


@pytest.mark.parametrize("timeouts_ms, is_monitor", [
    ([1, 8, 64, 512], True), ([1, 8, 64, 512, 300], True), ([1, 8, 64], False),
    ([1, 8, 64, 300], False)])
def test_a_monitor_never_released_shows_by_its_whole_backoff(report, timeouts_ms, is_monitor):
    locks = report(timed_sleeps(timeouts_ms, "di,si", signal=None), program="/libjvm.so")["locks"]
    assert [lock["kind"] for lock in locks] == ["monitor"] * is_monitor


def test_one_waiters_backoff_shows_the_monitor_of_its_whole_queue(report):
    case, waker = timed_sleeps([1, 8], "di,si"), "w"
    for number, name in enumerate(["w2", "w3", "w4"], 2):
        case.cpus[name] = number
        case.add(f"thread {name} process=h / 0 cpu{number} sw idle R>{name}")
        case.sleep(20, name, "0x7000", f"0x{number}5028", "__futex_abstimed_wait_common", 0x189)
        case.wake(9520 + 10 * number, waker, name, "pthread_cond_signal", None)
        waker = name
    (lock,) = report(case.in_order(), program="/libjvm.so")["locks"]
    assert (lock["kind"], lock["waits"]) == ("monitor", 4)
    assert holders(lock)["h"] == (9520 + 3 * 9510) * US


def test_a_group_goes_by_last_names_and_its_heaviest_thread(tmp_path):
    case = LockCase("h", "a", "b").sleep(10, "a", "main;get", "lock")
    case.wake(20, "h", "a", "main;put", "lock").sleep(30, "b", "main;get", "lock")
    case.wake(130, "h", "b", "main;put", "lock").add("140 a renames pool / 140 b renames pool")
    text = run("lock-report", *case.capture().write(tmp_path)).out
    assert "110 µs  pool (tid 103 and others) in get" in text


@pytest.mark.parametrize("recorded, is_enough", [
    ("sched_switch sys_enter_futex", True),
    ("contention_begin contention_end", True),
    ("sched_switch sched_waking", False),
])
def test_trace_info_lists_it_where_it_works(tmp_path, recorded, is_enough):
    case = convoy().add("140 h lock_begin s / 150 h lock_end s")
    capture = case.capture(recorded=recorded, stacks=False).write(tmp_path)
    run("lock-report", *capture, status=0 if is_enough else 1)
    listed = run("trace-info", "--format", "json", *capture).json()["commands"]
    assert ("lock-report" in listed) == is_enough


def test_a_waiter_that_gives_up_blames_nobody(report):
    case = LockCase("h", "w").sleep(10, "w", "main;get", "lock", timeout=1).expire(60, "w")
    (lock,) = report(case)["locks"]
    assert holders(lock) == {"[unknown holder]": 50 * US}


def parked_rounds(primitive, orders, site="0x9000"):
    """Each waiter sleeps on its own futex, and they wake one another in each given order."""
    case = LockCase("h", "w1", "w2", "w3", source="di,si")
    for round_, order in enumerate(orders):
        start = 1000 * round_
        for name in order:
            case.sleep(start + 10, name, site, f"0x{name[1]}5028", primitive, 0x189)
        for step, (waker, name) in enumerate(zip(["h", *order], order)):
            case.wake(start + 510 + 10 * step, waker, name, "0x9000;pthread_cond_signal", None)
    return case


def test_the_per_thread_futexes_of_a_java_monitor_are_one_lock(report):
    case = parked_rounds("ObjectMonitor::EnterI;pthread_cond_wait", [["w1", "w2", "w3"]])
    (lock,) = report(case)["locks"]
    assert (lock["kind"], lock["address"], lock["waits"]) == ("monitor", None, 3)
    assert holders(lock) == {"h": 1500 * US, "w1": 20 * US, "w2": 10 * US}


def test_a_queue_of_parked_threads_is_a_lock_but_a_pipeline_is_not(report):
    forwards = ["w1", "w2", "w3"]
    queue = parked_rounds("__futex_abstimed_wait_common", [forwards, forwards[::-1]] * 5)
    (lock,) = report(queue)["locks"]
    assert (lock["kind"], holders(lock)["h"]) == ("handoff", 10 * 1500 * US)
    assert report(parked_rounds("__futex_abstimed_wait_common", [forwards] * 10))["locks"] == []


def test_an_idle_thread_parked_at_the_same_site_stays_out_of_a_queue(report):
    forwards = ["w1", "w2", "w3"]
    case = parked_rounds("Unsafe_Park", [forwards, forwards[::-1]] * 5, site="run")
    case.add("thread pool process=h / 0 cpu4 sw idle R>pool")
    case.add("5 sw pool S>idle di=0x45028 si=0x189 [run;Unsafe_Park;futex_wait_[k]]")
    (lock,) = report(case.add("9600 h wakes pool [run] / 9600 cpu4 sw idle R>pool"))["locks"]
    assert {victim["comm"] for victim in lock["victims"]} == set(forwards)


@pytest.mark.parametrize("others, expected", [([], "h"), (["bystander"], "[unknown holder]")])
def test_a_remote_releaser_is_deduced_only_if_no_other_thread_ran(report, others, expected):
    case = LockCase("w", "h", *others, source=None).sleep(10, "w", "main;get", None)
    case.add("100 cpu0 sched_wakeup w [sched_ttwu_pending_[k]] / 101 cpu0 sw idle R>w")
    (lock,) = report(case)["locks"]
    assert holders(lock) == {expected: 90 * US}


@pytest.mark.parametrize("slept_at, expected", [(3900, "h"), (4100, "[unknown holder]")])
def test_only_threads_that_ran_in_the_last_millisecond_are_suspects(report, slept_at, expected):
    case = LockCase("w", "h", "other", source=None).sleep(10, "w", "main;get", None)
    case.add(f"{slept_at} sw other S>idle [main;do_nanosleep_[k]]")
    case.add("5000 cpu0 sched_wakeup w [sched_ttwu_pending_[k]] / 5001 cpu0 sw idle R>w")
    assert list(holders(*report(case)["locks"])) == [expected]


def test_a_kernel_lock_is_one_wait_from_its_first_begin(report):
    case = LockCase("h", "w").add("""
        10 w lock_begin rtnl_mutex flags=33 [main;rtnl_lock_[k];mutex_lock_[k]]
        15 w lock_begin rtnl_mutex flags=32 / 16 sw w D>idle [main;rtnl_lock_[k];mutex_lock_[k]]
        100 h wakes w / 104 cpu1 sw idle R>w / 105 w lock_end rtnl_mutex""")
    (lock,) = report(case)["locks"]
    assert (lock["name"], lock["kind"], lock["evidence"], lock["waits"]) == (
        "rtnl_mutex", "kernel-mutex", "lock-events", 1)
    assert holders(lock) == {"h": 90 * US, "[unknown holder]": 5 * US}
    assert lock["victims"][0]["site"] == ["main", "rtnl_lock_[k]"]


def test_a_spinlock_has_waiters_but_no_known_holder(report):
    case = LockCase("h", "w").add("10 w lock_begin s flags=1 / 14 w lock_end s")
    (lock,) = report(case)["locks"]
    assert (lock["kind"], holders(lock)) == ("kernel-spinlock", {"[unknown holder]": 4 * US})


def test_a_wait_open_at_the_end_is_a_possible_hang(report):
    case = LockCase("h", "w").sleep(10, "w", "main;get", "lock").add("500 h sample")
    (wait,) = report(case)["open_waits"]
    assert (wait["comm"], wait["tid"], wait["lock"], wait["since_ns"], wait["wait_ns"]) == (
        "w", 102, "lock", START_NS + 10 * US, 490 * US)
    assert wait["stack"][:2] == ["main", "get"]


@pytest.mark.parametrize("wait_ms, hangs", [(90, 0), (110, 1)])
def test_the_end_of_a_long_capture_cuts_short_waits_off(report, wait_ms, hangs):
    case = LockCase("h", "w").sleep(1_000_000 - wait_ms * 1000, "w", "main;get", "lock")
    assert len(report(case.add("1000000 h sample"))["open_waits"]) == hangs


def test_killing_a_deadlocked_process_releases_nothing(report):
    case = LockCase("main", "w", source="di,si").sleep(10, "w", "main;get", "lock").add("""
        900000 main wakes w [exit;zap_other_threads_[k];signal_wake_up_state_[k]]
        900001 cpu1 sw idle R>w / 900009 sw w X>idle / 900100 main sample""")
    result = report(case)
    assert list(holders(*result["locks"])) == ["[unknown holder]"]
    (wait,) = result["open_waits"]
    assert (wait["comm"], wait["until"]) == ("w", "process-end")


@pytest.mark.parametrize("second, neighbour", [("0x5028", "0x5000"), ("0x5040", None)])
def test_locks_in_one_cache_line_get_a_note(report, tmp_path, second, neighbour):
    case = LockCase("h", "w")
    case.sleep(10, "w", "main", "0x5000").wake(20, "h", "w", "main", "0x5000")
    case.sleep(30, "w", "main", second).wake(40, "h", "w", "main", second)
    assert lock_named(report(case), second)["shares_cache_line_with"] == neighbour
    text = run("lock-report", *case.capture().write(tmp_path)).out
    assert ("false sharing" in text) == bool(neighbour)


def test_no_contention_is_a_valid_finding(tmp_path):
    case = LockCase("a").add("5 sw a S>idle [main;do_nanosleep_[k]]")
    assert run("lock-report", *case.capture().write(tmp_path)).out.startswith("No lock contention")


@pytest.mark.parametrize("settings, status, advice", [
    ({}, 0, "--user-regs=di,si"),
    ({"arch": "aarch64"}, 0, "--user-regs=x0,x1"),
    ({"stacks": False}, 1, " -g"),
    ({"recorded": "sched_switch"}, 1, "sched:sched_waking"),
])
def test_missing_evidence_gets_the_option_to_add(tmp_path, settings, status, advice):
    assert advice in run("lock-report", *convoy(None).capture(**settings).write(tmp_path),
                         status=status).err


def test_sleeps_on_kernel_locks_ask_for_their_events(tmp_path):
    case = LockCase("h", "w").add("10 sw w D>idle [main;mutex_lock_[k]] / 5000 h sample")
    assert "lock:contention_begin" in run("lock-report", *case.capture().write(tmp_path)).err


def test_the_real_convoy_is_charged_to_its_slow_holders():
    lines = run("lock-report", "--format", "folded", *bundled("convoy.data")).folded()

    def share(lock, words):
        ours = {line: us for line, us in lines.items() if line.startswith(lock + ";")}
        return sum(us for line, us in ours.items() if words in line) / sum(ours.values())

    assert share("cache_mutex", ";refresher;") > 0.95
    assert share("cache_mutex", "fetch_from_backend") > 0.9
    assert share("frame_mutex", ";compressor;") > 0.95
    assert share("frame_mutex", "compress_frame") > 0.85
    assert {line.split(";")[0] for line in lines} == {"cache_mutex", "frame_mutex"}


def test_real_locks_rank_by_time_and_not_by_count():
    rows = run("lock-report", "--format", "tsv", *bundled("waits.data")).tsv()
    assert [(row["name"], row["holder"]) for row in rows[:2]] == [
        ("index_lock", "holder"), ("stats_lock", "stats-writer")]
    assert int(rows[0]["waits"]) == 5 < int(rows[1]["waits"])


def test_without_the_c_library_real_mutexes_are_told_from_the_semaphores_beside_them():
    rows = run("lock-report", "--format", "tsv", *bundled("task.data")).tsv()
    assert [(row["name"], row["holder"]) for row in rows if int(row["wait_ns"]) > 10e6] == [
        ("futex in lookup", "holder"), ("futex in read_stats", "stats-writer")]


def test_the_real_deadlock_lists_both_threads():
    waits = run("lock-report", "--format", "json", *bundled("deadlock.data")).json()["open_waits"]
    assert {(wait["comm"], wait["lock"]) for wait in waits} == {
        ("debit", "frame_mutex"), ("credit", "cache_mutex")}
    assert "possible hang or deadlock" in run("lock-report", *bundled("deadlock.data")).out


def random_locking(seed):
    """A random schedule, with futex calls and kernel locks thrown in that need make no sense."""
    chance, statements = random.Random(seed), []
    for statement in Simulation(seed).case.splitlines():
        sleep = re.match(r"(\S+ cpu\d+) sw (\S+) [SD]>", statement)
        if sleep:
            address = hex(0x5000 + 4 * chance.randrange(4))
            statements.append(f"{sleep[1]} {sleep[2]} " + chance.choice([
                f"futex {chance.choice([0, 0x80, 0x86, 0x89, 0x189])} {address} val=2",
                f"futex wait_bitset {address} timeout=1", f"futex wake {address}",
                "futex_exit -110", f"lock_begin {address}", f"lock_end {address}"]))
            statement = statement.split("[")[0] + chance.choice(
                ["[a;futex_wait_[k]]", "[b;take_gil;futex_wait_[k]]", "[mutex_lock_[k]]"])
        statements.append(statement)
    return "\n".join(statements)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("recorded", [None, "sched_switch sched_wakeup"])
def test_charges_add_up_to_the_waiting_whatever_happens(tmp_path, seed, recorded):
    capture = Capture(random_locking(seed), recorded=recorded).write(tmp_path)
    locks = run("lock-report", "--format", "json", *capture).json()["locks"]
    lines = run("lock-report", "--format", "folded", "--precise", *capture).folded()
    assert sum(lines.values()) * US == sum(holders(*locks).values()) > 0
    assert all(holder["wait_ns"] <= lock["wait_ns"] for lock in locks for holder in lock["holders"])


def test_the_one_frame_stacks_of_joins_are_no_finding_about_locks():
    result = run("lock-report", *bundled("waits.data"))
    assert " join " in result.out and "[shallow-stacks]" not in result.err


@pytest.mark.parametrize("source", [None, "events", "di,si"])
def test_a_process_without_mapping_records_still_has_its_waits_charged(report, monkeypatch, source):
    monkeypatch.setattr(Records, "program_map", lambda *arguments: b"")
    result = report(convoy(source))
    assert sum(each["wait_ns"] for each in result["locks"] + result["signals"]) == (90 + 110) * US
