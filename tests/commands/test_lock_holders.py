"""What lock-report says about a holder: its call site, an inversion, and who holds a hung lock."""
import pytest

from support.locks import LockCase, lock_report
from support.tools import incident, run


def site_of(tmp_path, stack, *options):
    case = LockCase("h", "w").sleep(10, "w", stack, "lock").wake(100, "h", "w", "put", "lock")
    return lock_report(tmp_path, case, *options).json()["locks"][0]["victims"][0]["site"]


@pytest.mark.parametrize("options, site", [
    ([], "bcde"), (["--depth", "1"], "e"), (["--depth", "9"], "abcde")])
def test_depth(tmp_path, options, site):
    assert site_of(tmp_path, "a;b;c;d;e", *options) == list(site)


@pytest.mark.parametrize("depth", ["0", "1001", "x"])
def test_a_wrong_depth_is_refused(depth):
    assert "--depth" in run("lock-report", "--depth", depth, "x.data", status=2).err


@pytest.mark.parametrize("runtime", [
    "runtime.gopark;runtime/pprof.Do;sync.(*Mutex).Lock;time.Sleep;syscall.Read;internal/poll.Wait",
    "os.ReadFile;net.Dial",
    "std::f;<std::T>::f;core::f;<core::T>::f;alloc::f;<alloc::T>::f;tokio::f;<tokio::T>::f",
    "parking_lot::f;<parking_lot::T>::f;__gthread_mutex_lock;execute_native_thread_routine",
    "v8::f;node::f;Builtins_Call;uv_run",
    "java.util.Map.get;jdk.internal.Unsafe.park;sun.nio.Net.poll",
    "_start;__libc_start_main;start_thread;___pthread_mutex_lock;__pthread_once;__new_sem_post",
    "sccp;__syscall_cp_c;__cp_end;__timedwait;__clock_nanosleep;nanosleep;usleep;libc_start_main_2",
])
def test_a_site_skips_the_runtimes(tmp_path, runtime):
    assert site_of(tmp_path, f"main.serve;{runtime}") == ["main.serve"]


def test_no_site_ends_in_the_cancellation_wrapper(tmp_path):
    case = LockCase("h", "w")
    case.sleep(10, "w", "pthread_mutex_timedlock", "lock", "__syscall_cancel_arch")
    report = lock_report(tmp_path, case.wake(100, "h", "w", "put", "lock")).json()
    assert report["locks"][0]["victims"][0]["site"] == ["pthread_mutex_timedlock"]


@pytest.mark.parametrize("options", [[], ["--time", "+0.000333,+0.004"]])
def test_a_holder_of_many_locks_is_charged_alike_for_each(tmp_path, options):
    """From the fifth lock or so, its activities come from running sums."""
    waiters = [f"w{i}" for i in range(12)]
    case = LockCase("h", *waiters)
    for i, name in enumerate(waiters):
        case.sleep(5, name, "get", f"lock{i}").wake(4990, "h", name, "put", f"lock{i}")
    for i in range(240):
        case.add(f"{12 + 20 * i} h sample [work{i % 2}]")
        case.pause(15 + 20 * i, 20 + 20 * i + i % 3, "h", f"nap{i % 3};do_nanosleep_[k]")
    charges = [{(each["stack"] or [""])[0]: each["wait_ns"]
                for each in lock["holders"][0]["activities"]}
               for lock in lock_report(tmp_path, case, *options).json()["locks"]]
    assert len(charges) == 12 and all(each == charges[0] for each in charges)
    assert options or [charges[0][f"nap{i}"] for i in range(3)] == [400_000, 480_000, 560_000]


def inversion(waiter=10, middle=50, holder=90, until=9000, end=10000):
    """The holder is preempted from 1000 on, while the waiter waits from 10 to the end."""
    return f"""
        thread w prio={waiter} / thread h process=w prio={holder} / thread m prio={middle}
        0 cpu0 sw idle R>w / 10 sw w S>h [main;pthread_mutex_lock;futex_wait_[k]]
        1000 h wakes m, hard irq / 1000 sw h R+>m / 1500 m sample [main;crunch] / {until} sw m S>h
        {end} h wakes w [main;pthread_mutex_unlock;futex_wake_[k]] / {end} sw h R+>w"""


@pytest.mark.parametrize("case, expected", [
    (inversion(), [("m", 8_000_000, ["main", "crunch"])]),
    (inversion(120, 125, 139), [("m", 8_000_000, ["main", "crunch"])]),
    (inversion(middle=5), []),
    (inversion(middle=10), []),
    (inversion(120, 130, 125), []),
    (inversion(120, 120, 120), []),
    (inversion(until=1900), []),
    (inversion(end=170_000), []),
])
def test_an_inversion_needs_a_thread_between_the_two_priorities(tmp_path, case, expected):
    (lock,) = lock_report(tmp_path, case).json()["locks"]
    assert [(each["comm"], each["wait_ns"], each["site"])
            for each in lock["priority_inversions"]] == expected


def test_the_real_inversion_and_its_cure():
    (lock,) = run("lock-report", "--format", "json", *incident("inversion")).json()["locks"]
    assert {each["comm"] for each in lock["priority_inversions"]} == {"rt-medium"}
    # rt-medium computes for 80 ms in each of the five waits.
    inverted_ns = sum(each["wait_ns"] for each in lock["priority_inversions"])
    assert inverted_ns == pytest.approx(400e6, rel=0.1)
    text = run("lock-report", *incident("inversion")).out
    assert "priority inversion" in text and "crunch_telemetry" in text
    assert "inversion" not in run("lock-report", *incident("inversion-pi")).out


def hung(*releasers):
    case = LockCase("a", "b", "w")
    for i, name in enumerate(releasers):
        case.sleep(10 + 20 * i, "w", "get", "lock").wake(20 + 20 * i, name, "w", "put", "lock")
    return case.sleep(100, "w", "get", "lock").add("900 a sample")


@pytest.mark.parametrize("case, suspect", [
    (lambda: hung("a"), "a"),
    (lambda: hung(), None),
    (lambda: hung("a", "b"), None),
    (lambda: hung("a").sleep(90, "b", "get", "lock").wake(110, "a", "b", "put", "lock"), "b"),
])
def test_the_probable_holder_of_a_hung_lock(tmp_path, case, suspect):
    (wait,) = lock_report(tmp_path, case()).json()["open_waits"]
    assert (wait["probable_holder"] or {}).get("comm") == suspect
