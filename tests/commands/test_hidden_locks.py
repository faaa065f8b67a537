"""Locks that runtimes make of conditions and semaphores, and idle threads that look like them."""
import pytest

from support.locks import LockCase, holders_us, lock_report

BLIND, SIGNAL = "__futex_abstimed_wait_common;futex_wait_[k]", "pthread_cond_signal;futex_wake_[k]"
JAVA, PYTHON = "/lib/libjvm.so", "/bin/python3"
WORKERS = ["w1", "w2", "w3"]
MS = 1000


class Rounds(LockCase):
    """Every 100 ms, h wakes the first of some waiters, and each of them wakes the next."""

    def __init__(self, *others, workers=WORKERS):
        super().__init__("h", *workers, *others, source=None)

    def chain(self, round_, order=WORKERS, acquires=True, wakers=None, stack=BLIND, since=20):
        base = round_ * 100 * MS
        if acquires:
            self.pause(base + MS, base + 10 * MS, "h")
        for step, (waker, name) in enumerate(zip(wakers or ["h", *order], order)):
            self.block(base + since * MS, base + 70 * MS + 100 * step, name, stack, waker, SIGNAL)
        return self

    def chains(self, count=4, **how):
        for round_ in range(count):
            self.chain(round_, **how)
        return self


def analyse(tmp_path, case, program=JAVA):
    result = lock_report(tmp_path, case, program=program)
    return result.json(), "[unexplained-futex]" in result.err


@pytest.mark.parametrize("program", [JAVA, PYTHON, "/bin/server"])
def test_a_queue_behind_a_thread_that_woke_up_to_take_the_lock(tmp_path, program):
    report, warns = analyse(tmp_path, Rounds().chains(), program)
    (lock,) = report["locks"]
    assert (lock["kind"], warns) == ("handoff", False)
    assert holders_us(lock) == {"h": 4 * 3 * 50 * MS, "w1": 4 * 200, "w2": 4 * 100}


def test_the_same_threads_wait_for_jobs_too(tmp_path):
    case = Rounds("feeder").chains()
    for round_ in range(4):
        base = round_ * 100 * MS
        for step, name in enumerate(WORKERS):
            case.block(base + MS, base + (5 + 3 * step) * MS, name, BLIND, "feeder", SIGNAL)
    report, warns = analyse(tmp_path, case)
    assert (holders_us(*report["locks"]).keys(), warns) == ({"h", "w1", "w2"}, False)


def shuffled(acquires):
    case = Rounds()
    for round_ in range(4):
        case.chain(round_, WORKERS[::-1] if round_ % 2 else WORKERS, acquires)
    return case


@pytest.mark.parametrize("program, is_lock", [
    (JAVA, False), (PYTHON, False), ("/bin/server", True)])
def test_a_changing_order_proves_a_lock_unless_pools_hand_over(tmp_path, program, is_lock):
    report, warns = analyse(tmp_path, shuffled(acquires=False), program)
    assert (bool(report["locks"]), warns) == (is_lock, not is_lock)


def few_handoffs():
    case = Rounds().chains(3)
    for round_ in range(3, 15):
        case.chain(round_, ["w1"])
    return case


def batches():
    case = Rounds("w4", "w5")
    return case.chains(order=[*WORKERS, "w4", "w5"], wakers=["h", "w1", "w2", "w2", "w2"])


@pytest.mark.parametrize("case", [
    lambda: Rounds().chains(acquires=False),
    lambda: Rounds().chains(2),
    few_handoffs,
    batches,
    lambda: Rounds().chains(12, order=["w1"]).pause(80 * MS, 90 * MS, "w1"),
    lambda: Rounds(workers=["ForkJoinPool-1", "ForkJoinPool-2", "ForkJoinPool-3"]).chains(
        order=["ForkJoinPool-1", "ForkJoinPool-2", "ForkJoinPool-3"]),
], ids=["a pipeline", "four hand-offs", "seldom", "batches", "one waiter", "work stealing"])
def test_what_behaviour_cannot_settle_is_no_lock_and_no_all_clear(tmp_path, case):
    report, warns = analyse(tmp_path, case())
    assert (report["locks"], warns) == ([], True)
    assert any(signal["may_be_lock"] for signal in report["signals"])


@pytest.mark.parametrize("gap_ms, is_lock", [(5, False), (9, True)])
def test_wakes_that_are_close_for_the_length_of_the_wait_are_a_batch(tmp_path, gap_ms, is_lock):
    """w2 wakes three that have waited for about 50 to 70 ms."""
    case = Rounds("w4", "w5").chains(order=WORKERS)
    for base in range(0, 400 * MS, 100 * MS):
        for step, name in enumerate(["w4", "w5"], 1):
            case.block(base + 20 * MS, base + (70 + step * gap_ms) * MS, name, BLIND, "w2", SIGNAL)
    assert bool(analyse(tmp_path, case)[0]["locks"]) == is_lock


def test_workers_that_jobs_pass_by_are_a_pool(tmp_path):
    case = Rounds()
    for job in range(12):
        name, start = WORKERS[job % 3], job * 50 * MS
        case.pause(start + MS, start + 2 * MS, name)
        case.block(start + 3 * MS, start + 150 * MS, name, BLIND, "h", SIGNAL)
    report, warns = analyse(tmp_path, case)
    assert (report["locks"], warns) == ([], False)


@pytest.mark.parametrize("name, run_ms, pauses, wait_ms, warns", [
    ("w1", 1, False, 300, False), ("w1", 1, True, 300, True), ("w1", 50, False, 300, True),
    ("w1", 1, True, 90, False), ("Finalizer", 1, True, 300, False)])
def test_a_waiter_that_does_nothing_else_is_idle(tmp_path, name, run_ms, pauses, wait_ms, warns):
    case = Rounds(workers=[name])
    case.block(run_ms * MS, (run_ms + wait_ms) * MS, name, BLIND, "h", SIGNAL)
    if pauses:
        case.pause(10, 20, name)
    assert analyse(tmp_path, case)[1] == warns


def test_a_wait_that_the_end_cuts_off_is_part_of_the_convoy(tmp_path):
    case = Rounds().chains().add(f"420000 sw w1 S>idle [{BLIND}] / 450000 h sample")
    report, _ = analyse(tmp_path, case)
    assert holders_us(*report["locks"])["[unknown holder]"] == 30 * MS
    assert report["open_waits"] == []


def turns(pauses, count=12):
    """Each of two threads sleeps, wakes the other, and then waits for it."""
    case = Rounds(workers=["a", "b"])
    for turn in range(count):
        base, (holder, waiter) = turn * 50 * MS + MS, ("ab", "ba")[turn % 2]
        case.pause(base + 10, base + 49 * MS, holder)
        if pauses:
            case.pause(base + 10, base + 2 * MS, waiter)
        case.block(base + 3 * MS, base + 50 * MS, waiter, BLIND, holder, SIGNAL)
    return case


def test_two_threads_that_take_turns_share_a_lock_but_a_client_and_its_server_do_not(tmp_path):
    assert holders_us(*analyse(tmp_path, turns(pauses=True))[0]["locks"]) == {
        "a": 6 * 47 * MS, "b": 6 * 47 * MS}
    assert analyse(tmp_path, turns(pauses=False))[0]["locks"] == []
    # C has mutexes of its own, so there these are signals.
    assert analyse(tmp_path, turns(pauses=True), "/bin/server")[0]["locks"] == []


def ring():
    """Each thread holds it for 10 ms, passes it to the longest waiter, and queues again."""
    case = Rounds()
    for turn in range(1, 16):
        case.block(max(turn - 2, 0) * 10 * MS + 10, turn * 10 * MS, WORKERS[turn % 3], BLIND,
                   WORKERS[(turn - 1) % 3], SIGNAL)
    return case


def victims(report):
    return {victim["comm"] for lock in report["locks"] for victim in lock["victims"]}


@pytest.mark.parametrize("rounds, acquires, is_lock", [
    (70, False, False), (40, False, True), (70, True, True)],
    ids=["nine tenths", "less", "a holder woke up"])
def test_one_long_wait_among_brief_hand_offs_is_for_a_job(tmp_path, rounds, acquires, is_lock):
    """The other waits take 650 ms. The last chain ends one that began many rounds earlier."""
    case, end = shuffled(acquires), (4 + rounds) * 100 * MS
    if acquires:
        case.pause(end - 90 * MS, end - 80 * MS, "h")
    case.block(end - 50 * MS, end, "w2", BLIND, "h", SIGNAL)
    case.block(400 * MS, end + 100, "w1", BLIND, "w2", SIGNAL)
    (lock,) = analyse(tmp_path, case, "/bin/server")[0]["locks"]
    assert (lock["max_ns"] > 10**9) == is_lock


def test_a_lock_that_goes_round_and_round(tmp_path):
    report, warns = analyse(tmp_path, ring())
    assert (holders_us(*report["locks"]).keys() >= set(WORKERS), warns) == (True, False)


def test_a_thread_that_a_holder_signals_once_is_no_waiter(tmp_path):
    report, _ = analyse(tmp_path, ring().block(5, 95 * MS, "h", BLIND, "w3", SIGNAL))
    assert victims(report) == set(WORKERS)


def test_a_ring_that_mostly_breaks_off_is_no_lock(tmp_path):
    case = ring()
    for start in range(200 * MS, 210 * MS, MS):
        case.block(start, start + 10, "w1", BLIND, "w2", SIGNAL)
    assert analyse(tmp_path, case)[0]["locks"] == []


def test_joining_the_last_holder_is_no_wait_for_the_lock(tmp_path):
    case = Rounds().chains().block(371 * MS, 900 * MS, "w3", BLIND, "h", SIGNAL)
    report, _ = analyse(tmp_path, case.add(f"{900 * MS + 5} sw h X>idle / {901 * MS} w1 sample"))
    assert report["locks"][0]["max_ns"] < 51e6


@pytest.mark.parametrize("contended_ms, warns", [(1900, True), (2100, False)])
def test_a_gap_under_a_tenth_of_the_contention_is_no_finding(tmp_path, contended_ms, warns):
    case = Rounds().pause(1, 2, "w1").block(10, 10 + 200 * MS, "w1", BLIND, "h", SIGNAL)
    case.block(10, contended_ms * MS, "w2", "pthread_mutex_lock;futex_wait_[k]", "h", "unlock")
    assert analyse(tmp_path, case.add(f"{3000 * MS} h sample"))[1] == warns


def stuck(main=f"20 sw h S>idle [{BLIND}]", workers="ab", end=900):
    case = Rounds(workers=workers).add(f"{main} / thread other / {end * MS} cpu5 other sample")
    for name in workers:
        case.pause(10, 20, name).add(f"{100 * MS} sw {name} S>idle [{BLIND}]")
    return case


def mutual(case):
    return case.block(30, 40, "a", BLIND, "b", SIGNAL).block(50, 60, "b", BLIND, "a", SIGNAL)


@pytest.mark.parametrize("case, hung", [
    (stuck, {"a", "b"}),
    (lambda: mutual(stuck().add("thread sleeper process=h")), {"a", "b"}),
    (lambda: stuck().add("thread sleeper process=h"), set()),
    (lambda: stuck(main="20 sw h S>idle [accept;inet_csk_accept_[k]]"), set()),
    (lambda: stuck(workers="a"), set()),
    (lambda: stuck(end=290).block(30, 90 * MS, "a", BLIND, "b", SIGNAL), {"a", "b"}),
    (lambda: stuck(end=270).block(30, 90 * MS, "a", BLIND, "b", SIGNAL), set()),
], ids=["all", "they had met", "one may wake them", "one accepts", "one worker", "twice as long",
        "as usual"])
def test_a_process_with_nobody_left_to_wake_it_hangs(tmp_path, case, hung):
    assert {wait["comm"] for wait in analyse(tmp_path, case(), PYTHON)[0]["open_waits"]} == hung


@pytest.mark.parametrize("stack, kind", [
    ("pthread_mutex_timedlock;__futex_abstimed_wait_common", "mutex"),
    ("__new_sem_wait_slow64", "semaphore"),
    ("sem_timedwait", "semaphore"),
    ("__pthread_clockjoin_ex", "join"),
    ("pthread_cond_wait;__syscall_cancel_arch", "condvar"),
    ("__syscall_cancel_arch", "signal"),
    ("std::mutex::lock", "mutex"),
    ("std::condition_variable::wait", "condvar"),
    ("std::__atomic_futex_unsigned_base::_M_futex_wait_until;syscall", "condvar"),
    ("JVM_SleepNanos;pthread_cond_timedwait", "condvar"),
    ("Unsafe_Park;pthread_cond_wait", "park"),
    ("java.util.concurrent.locks.ReentrantLock.lock;Unsafe_Park;pthread_cond_wait", "mutex"),
    ("java.util.concurrent.locks.ReentrantReadWriteLock$ReadLock.lock;Unsafe_Park", "rwlock"),
    ("java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject.await;Unsafe_Park",
     "condvar"),
    ("java.util.concurrent.ForkJoinPool.awaitWork;Unsafe_Park", "condvar"),
    ("_queue_SimpleQueue_get;sem_wait", "condvar"),
    ("py::Condition.wait:/usr/lib/python3.13/threading.py;sem_wait", "condvar"),
    ("py::Thread.join:/usr/lib/python3.13/threading.py;sem_wait", "join"),
    ("runtime.lock2;runtime.futex", "mutex"),
    ("std::sys::unix::locks::futex_mutex::Mutex::lock_contended;syscall", "mutex"),
    ("std::sys::unix::locks::futex_rwlock::RwLock::read_contended;syscall", "rwlock"),
    ("<std::sys::sync::rwlock::futex::RwLock>::read_contended;syscall", "rwlock"),
    ("<std::sys::sync::once::futex::Once>::call;syscall", "mutex"),
    ("<std::sys::sync::condvar::futex::Condvar>::wait;syscall", "condvar"),
    ("parking_lot::raw_mutex::RawMutex::lock_slow;syscall", "mutex"),
    ("parking_lot::raw_rwlock::RawRwLock::lock_shared_slow;syscall", "rwlock"),
    ("std::thread::park;syscall", "park"),
    ("std::thread::functions::park;syscall", "park"),
    ("<std::thread::thread::Thread>::park;syscall", "park"),
    ("std::thread::scoped::scope;<std::thread::thread::Thread>::park;syscall", "join"),
    ("std::sync::mpmc::list::Channel<T>::recv;<std::thread::thread::Thread>::park", "condvar"),
    ("v8::internal::FutexEmulation::WaitJs32;pthread_cond_wait", "park"),
])
def test_frames_give_the_kind(tmp_path, stack, kind):
    case = Rounds().block(10, 100, "w1", f"main;{stack};futex_wait_[k]", "h", "futex_wake_[k]")
    report = lock_report(tmp_path, case).json()
    assert [each["kind"] for each in report["locks"] + report["signals"]] == [kind]


@pytest.mark.parametrize("writer", ["<std::sys::sync::rwlock::futex::RwLock>::write_contended",
                                    "std::sys::sync::rwlock::futex::RwLock::write_contended"])
@pytest.mark.parametrize("state", [0x5000, 0x5004])
def test_the_two_words_of_a_rust_rwlock_are_one_lock(tmp_path, writer, state):
    case = LockCase("h", "reader", "writer", source="di,si")
    case.sleep(10, "reader", "get", hex(state), "std::futex::RwLock::read;syscall", 0x89)
    case.sleep(20, "writer", "put", hex(state + 4), writer + ";syscall", 0x89)
    case.wake(100, "h", "writer", "put", None).wake(130, "writer", "reader", "put", None)
    (lock,) = lock_report(tmp_path, case).json()["locks"]
    assert holders_us(lock) == {"h": 170, "writer": 30}


@pytest.mark.parametrize("waker, is_lock", [("main;update", True), ("main;submit", False)])
def test_a_bare_futex_is_a_lock_if_one_function_both_waits_and_wakes(tmp_path, waker, is_lock):
    case = Rounds().block(10, 200 * MS, "w1", "main;update;syscall;futex_wait_[k]", "h",
                          f"{waker};syscall;futex_wake_[k]")
    report, warns = analyse(tmp_path, case, "/bin/server")
    assert (bool(report["locks"]), warns) == (is_lock, not is_lock)


def test_the_gils_own_mutex_is_left_out(tmp_path):
    case = LockCase("h", "w", source=None)
    case.block(10, 6000, "w", "take_gil;pthread_cond_timedwait;futex_wait_[k]", "h", SIGNAL)
    for start in 6010, 60000:
        case.block(start, start + 30, "w", "__lll_lock_wait;futex_wait_[k]", "h", "futex_wake_[k]")
    locks = lock_report(tmp_path, case).json()["locks"]
    assert [(lock["kind"], lock["waits"]) for lock in locks] == [("gil", 1), ("mutex", 1)]


@pytest.mark.parametrize("name, stack, tool", [
    ("server", "runtime.notesleep", "go tool trace"),
    ("server", "tokio::runtime::park::Inner::park;syscall", "tokio-console"),
    ("tokio-runtime-w", "syscall", "tokio-console"),
    ("VirtualThread-u", "pthread_cond_wait", "Flight Recorder"),
])
def test_tasks_are_not_threads(tmp_path, name, stack, tool):
    case = LockCase(name, source=None).pause(10, 900, name, f"{stack};futex_wait_[k]")
    warnings = lock_report(tmp_path, case).err
    assert "[tasks-not-threads]" in warnings and tool in warnings
