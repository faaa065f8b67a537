"""Locks on files: from the kernel's events, from wakeups alone, and by polling."""
import pytest

from support.locks import LockCase, holders, holders_us, lock_report
from support.tools import incident, run

BLOCKED = "main;update;sys_flock_[k];locks_lock_inode_wait_[k]"
UNLOCK = "main;finish;sys_flock_[k]"
AGAIN, ON_CLOSE = -11, 64 | 1


def processes(*names):
    case = LockCase(names[0], source=None)
    for name in names[1:]:
        case.threads(name)
    return case


def only_lock(tmp_path, case, *options, **settings):
    (lock,) = lock_report(tmp_path, case, *options, **settings).json()["locks"]
    return lock


def queue():
    """w1 and w2 block behind h, and w1 passes the lock on."""
    case = processes("h", "w1", "w2").add("""
        5 h flock write 7 / 10 w1 flock write 7 ret=1 / 20 w2 flock write 7 ret=1""")
    case.block(10, 100, "w1", BLOCKED, "h", UNLOCK).block(20, 130, "w2", BLOCKED, "w1", UNLOCK)
    return case.add("""100 h flock unlock 7 / 104 w1 flock write 7 / 130 w1 flock unlock 7
                       133 w2 flock write 7""")


@pytest.mark.parametrize("recorded, name, evidence", [
    (None, "inode 7 on device 8:0", "file-events"),
    ("sched_switch sched_waking", "file-lock in update", "waker-chain"),
])
def test_a_queue_is_charged_as_a_mutex_is(tmp_path, recorded, name, evidence):
    result = lock_report(tmp_path, queue(), recorded=recorded)
    (lock,) = result.json()["locks"]
    assert (lock["name"], lock["kind"], lock["evidence"], lock["waits"], lock["address"]) == (
        name, "file-lock", evidence, 2, None)
    assert holders_us(lock) == {"h": 170, "w1": 30}


def test_the_reason_selects_file_locks(tmp_path):
    case = queue().pause(140, 150, "h")
    assert only_lock(tmp_path, case, "--reason", "file-lock")["waits"] == 2
    assert lock_report(tmp_path, case, "--exclude-reason", "file-lock").json()["locks"] == []


def test_wakeups_alone_ask_for_the_events(tmp_path):
    case = processes("h", "w").block(10, 9000, "w", BLOCKED, "h", UNLOCK)
    warnings = lock_report(tmp_path, case).err
    assert "[no-file-events]" in warnings and "filelock:flock_lock_inode" in warnings
    assert "[no-lock-addresses]" not in warnings


def poll(case, name, times, last="", **sleep):
    """Each try but the last is refused, and followed by a sleep."""
    for start, end in zip(times, times[1:]):
        case.add(f"{start} {name} posix_lock write 7 ret={AGAIN} start=5 end=5")
        case.pause(start, end, name, **sleep)
    return case.add(f"{times[-1]} {name} posix_lock write 7 start=5 end=5 {last}")


def held(start=5, end=250):
    return processes("h", "w", "other").add(f"""
        {start} h posix_lock write 7 start=5 end=5 / {end} h posix_lock unlock 7""")


@pytest.mark.parametrize("stack", [
    "main;do_nanosleep_[k]", "main;do_select_[k]", "main;futex_wait_[k]"])
def test_polling_is_one_wait_and_oversleeping_is_nobodys_fault(tmp_path, stack):
    lock = only_lock(tmp_path, poll(held(), "w", [10, 110, 210, 310], stack=stack))
    assert (lock["waits"], lock["polled_waits"]) == (1, 1)
    assert holders_us(lock) == {"h": 240, "[unknown holder]": 60}


def test_a_poller_that_gives_up_was_still_kept_out_by_the_holder(tmp_path):
    case = poll(held(end=9000), "w", [10, 110, 210], last=f"ret={AGAIN}")
    assert holders_us(only_lock(tmp_path, case)) == {"h": 200}


def test_a_poller_still_trying_at_the_end_waits_to_the_end(tmp_path):
    case = poll(processes("h", "w").add("5 h posix_lock write 7"), "w", [10, 110, 210], "ret=-13")
    case.add("210 sw w S>idle [main;do_nanosleep_[k]] / 260 h sample")
    assert holders_us(only_lock(tmp_path, case)) == {"h": 250}


@pytest.mark.parametrize("between", [
    lambda case: case,
    lambda case: case.pause(200, 300, "w"),
    lambda case: case.pause(10, 300, "w", "main;pipe_read_[k]"),
    lambda case: case.block(10, 300, "w", "main;ep_poll_[k]", "other", "main;pipe_write_[k]"),
    lambda case: case.pause(10, 200, "w").pause(200, 300, "w", "main;io_schedule_[k]"),
], ids=["computes", "mostly computes", "reads", "serves", "also reads a disk"])
def test_a_thread_that_does_other_work_between_tries_is_not_waiting(tmp_path, between):
    case = between(held().add(f"10 w posix_lock write 7 ret={AGAIN}"))
    assert lock_report(tmp_path, case.add("300 w posix_lock write 7")).json()["locks"] == []


def test_one_refusal_and_then_sleep_is_no_wait(tmp_path):
    case = held().add(f"10 w posix_lock write 7 ret={AGAIN}").pause(10, 900, "w")
    assert lock_report(tmp_path, case).json()["locks"] == []


@pytest.mark.parametrize("bystander", [
    "posix_lock write 7 start=6 end=9", "posix_lock write 8", "posix_lock write 7 minor=1",
    "flock write 7", "posix_lock write 7 flags=9"])
def test_other_ranges_files_and_kinds_of_lock_are_in_nobodys_way(tmp_path, bystander):
    case = poll(held().add(f"2 other {bystander}"), "w", [10, 110, 250])
    assert holders_us(only_lock(tmp_path, case)) == {"h": 240}


def test_a_holder_that_widens_and_narrows_its_lock_has_held_it_throughout(tmp_path):
    case = held().add("""150 h posix_lock write 7 start=4 end=9
                         160 h posix_lock unlock 7 start=4 end=4""")
    assert holders_us(only_lock(tmp_path, poll(case, "w", [10, 110, 250]))) == {"h": 240}


def test_a_downgrade_lets_readers_in(tmp_path):
    case = processes("h", "w").add(f"""5 h posix_lock write 7 / 10 w posix_lock read 7 ret={AGAIN}
        60 h posix_lock read 7 / 900 h posix_lock unlock 7""").pause(10, 110, "w")
    case.add("110 w posix_lock read 7")
    assert holders_us(only_lock(tmp_path, case)) == {"h": 50, "[unknown holder]": 50}


def test_of_several_readers_the_one_that_stays_is_charged(tmp_path):
    case = processes("h", "w", "other").add("""5 h posix_lock read 7 / 50 other posix_lock read 7
        60 other posix_lock unlock 7 / 250 h posix_lock unlock 7""")
    assert holders_us(only_lock(tmp_path, poll(case, "w", [10, 110, 250]))) == {"h": 240}


@pytest.mark.parametrize("bystander", [
    "50 other posix_lock unlock 7 start=5 end=5", f"240 other posix_lock unlock 7 flags={ON_CLOSE}",
    "240 other posix_lock unlock 7"])
def test_a_lock_from_before_the_capture_is_known_by_its_release(tmp_path, bystander):
    case = processes("h", "w", "other").add("200 h posix_lock unlock 7 start=4 end=5")
    case.add(bystander)
    assert holders_us(only_lock(tmp_path, poll(case, "w", [10, 110, 250]))) == {
        "h": 190, "[unknown holder]": 50}


def test_a_holder_asleep_since_before_the_capture_is_charged(tmp_path):
    case = processes("w").add("thread h / 90 cpu1 idle wakes h, hard irq / 90 cpu1 sw idle R>h")
    assert holders_us(only_lock(tmp_path, case.block(10, 100, "w", BLOCKED, "h", UNLOCK))) == {
        "h": 90}


def test_a_releaser_is_not_charged_for_the_time_before_its_birth(tmp_path):
    case = processes("w", "parent").add("""
        89 parent forks h / 90 parent sched_wakeup_new h target=2 / 91 cpu2 sw idle R>h""")
    charged = holders_us(only_lock(tmp_path, case.block(10, 100, "w", BLOCKED, "h", UNLOCK)))
    assert charged["h"] <= 11


def test_a_lock_that_is_never_released_is_a_hang_with_a_known_holder(tmp_path):
    case = processes("h", "w").add(f"""5 h flock write 7 / 10 w flock write 7 ret=1
                                       10 sw w S>idle [{BLOCKED}] / 500 h sample""")
    report = lock_report(tmp_path, case).json()
    assert holders_us(*report["locks"]) == {"h": 490}
    assert [wait["probable_holder"]["comm"] for wait in report["open_waits"]] == ["h"]


@pytest.mark.parametrize("sleeps_ms, warns", [
    ([1, 2, 5, 10, 15, 20, 25, 25], True),
    ([1, 2, 5, 10, 15, 20, 25], False),  # under 100 ms
    ([10, 40, 160], False),
    ([20, 30, 45, 68], False),
    ([20, 22, 24, 26, 28, 30], False),
    ([20, 40, 80, 20, 40, 80], False),
])
def test_without_events_sleeps_that_lengthen_are_no_all_clear(tmp_path, sleeps_ms, warns):
    case, now = processes("w"), 10
    for ms in sleeps_ms:
        case.pause(now, now + ms * 1000, "w")
        now += ms * 1000 + 20
    warnings = lock_report(tmp_path, case).err
    assert ("[retry-loops]" in warnings) == ("filelock:posix_lock_inode" in warnings) == warns


@pytest.mark.parametrize("name, waited_ms", [("flock", 1841), ("fcntl-lock", 1899)])
def test_the_backup_holds_the_real_locks(name, waited_ms):
    lock = run("lock-report", "--format", "json", *incident(name)).json()["locks"][0]
    assert lock["wait_ns"] / 1e6 == pytest.approx(waited_ms, rel=0.1)
    assert holders(lock)["backup"] > 0.9 * lock["wait_ns"]
    assert "copy_database" in lock["holders"][0]["activities"][0]["stack"]
