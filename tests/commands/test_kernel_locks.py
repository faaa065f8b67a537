"""The kernel's own locks: their names, and waits that no event shows."""
import pytest

from support.locks import LockCase, holders, holders_us, lock_report
from support.tools import incident, run


def kernel(*names):
    return ";".join(["main", *(f"{name}_[k]" for name in names)])


WRITE = kernel("ext4_buffered_write_iter", "down_write", "rwsem_down_write_slowpath")
SPIN, RELEASE = WRITE + ";rwsem_spin_on_owner_[k]", kernel("up_write", "rwsem_wake")

TAKERS = {
    "mmap_lock": """mmap_read_lock_killable mmap_write_lock lock_mm_and_find_vma do_user_addr_fault
        do_page_fault vm_mmap_pgoff __vm_munmap __mm_populate do_mprotect_pkey do_madvise
        madvise_lock do_mlock __do_sys_brk __do_sys_mremap do_mremap dup_mmap exit_mmap""",
    "inode lock": """shmem_file_write_iter generic_file_write_iter ext4_buffered_write_iter
        ext4_file_write_iter ext4_dio_write_iter xfs_ilock btrfs_inode_lock ovl_write_iter
        do_truncate""",
    "directory inode lock": """path_openat open_last_lookups lookup_slow walk_component iterate_dir
        filename_create do_unlinkat start_dirop""",
    "file system freeze lock": "vfs_write mnt_want_write_file sb_start_write",
    "file position lock": "fdget_pos",
    "pipe lock": "pipe_write anon_pipe_read",
    "rtnl_mutex": "rtnl_lock rtnetlink_rcv_msg",
}


def names_and_kinds(tmp_path, stacks):
    """Of one sleep for each stack, the longest last."""
    case, now = LockCase("h", "w", source=None), 10
    for length, stack in enumerate(stacks, 100):
        case.block(now, now + length, "w", stack, "h", RELEASE, "D")
        now += length + 10
    return [(lock["name"], lock["kind"], lock["waits"])
            for lock in reversed(lock_report(tmp_path, case).json()["locks"])]


@pytest.mark.parametrize("name", TAKERS)
def test_a_lock_is_named_by_the_function_that_takes_it(tmp_path, name):
    takers = TAKERS[name].split()
    assert names_and_kinds(tmp_path, [kernel(taker, "down_read") for taker in takers]) == [
        (name, "kernel-rwsem", len(takers))]


@pytest.mark.parametrize("frames, name, kind", [
    ("open_thing mutex_lock __mutex_lock_slowpath", "kernel-mutex in open_thing", "mutex"),
    ("draw ww_mutex_lock", "kernel-mutex in draw", "mutex"),
    ("console_lock down __down_common", "kernel-semaphore in console_lock", "semaphore"),
    ("fork percpu_down_read percpu_rwsem_wait", "kernel-rwsem in fork", "rwsem"),
    ("tcp_ioctl lock_sock_nested __lock_sock", "socket lock", "mutex"),
    ("do_mprotect_pkey vma_start_write", "per-VMA lock", "rwsem"),
    ("vm_mmap_pgoff link_file down_write", "kernel-rwsem in link_file", "rwsem"),
])
def test_the_primitive_gives_the_kind(tmp_path, frames, name, kind):
    assert names_and_kinds(tmp_path, [kernel(*frames.split())]) == [(name, f"kernel-{kind}", 1)]


@pytest.mark.parametrize("wait_ms, span_ms, count", [
    (49, 2000, 0), (51, 2000, 1), (4, 100, 0), (6, 100, 1)])
def test_without_events_a_trifle_is_left_out(tmp_path, wait_ms, span_ms, count):
    case = LockCase("h", "w", source=None).block(1, wait_ms * 1000, "w", WRITE, "h", RELEASE, "D")
    report = lock_report(tmp_path, case.add(f"{span_ms * 1000} h sample")).json()
    assert (len(report["locks"]), report["signals"]) == (count, [])


def test_a_grace_period_has_no_holder(tmp_path):
    assert names_and_kinds(tmp_path, [kernel("synchronize_rcu")]) == []


def test_each_process_has_its_own_mmap_lock_but_shares_inodes(tmp_path):
    case = LockCase("h", source=None).threads("a").threads("b")
    for start, stack in (10, kernel("vm_mmap_pgoff", "down_write")), (200, WRITE):
        case.block(start, start + 50, "a", stack, "h", RELEASE, "D")
        case.block(start, start + 40, "b", stack, "h", RELEASE, "D")
    locks = lock_report(tmp_path, case).json()["locks"]
    assert [(lock["name"], lock["pid"]) for lock in locks] == [
        ("inode lock", None), ("mmap_lock", 102), ("mmap_lock", 103)]


def test_a_queue_is_cut_at_every_wakeup(tmp_path):
    case = LockCase("h", "w1", "w2", source=None).block(10, 100, "w1", WRITE, "h", RELEASE, "D")
    (lock,) = lock_report(tmp_path, case.block(20, 130, "w2", WRITE, "w1", RELEASE, "D")).json()[
        "locks"]
    assert holders_us(lock) == {"h": 170, "w1": 30}


def spinning(*others):
    """w spins from 200 to 400 and gets the lock; then spins from 600 to 700, and sleeps to 900."""
    case = LockCase("h", "w", *others, source=None)
    for time, stack in (150, "main"), (250, SPIN), (350, SPIN), (450, "main"), (550, "main"):
        case.add(f"{time} w sample [{stack}]")
    return case.add(f"650 w sample [{SPIN}]").block(700, 900, "w", WRITE, "h", RELEASE, "D")


@pytest.mark.parametrize("events, evidence", [
    ("", "waker-chain"),
    (f"690 w lock_begin 0xffff888000001000 flags=4 [{WRITE}] / 900 w lock_end 0xffff888000001000",
     "lock-events"),
])
def test_spinning_counts_and_goes_to_the_releaser_that_was_running(tmp_path, events, evidence):
    (lock,) = lock_report(tmp_path, spinning("bystander").add(events)).json()["locks"]
    assert (lock["name"], lock["evidence"], lock["waits"]) == ("inode lock", evidence, 2)
    assert holders_us(lock) == {"h": 500}


def test_spinning_blames_nobody_while_two_releasers_run(tmp_path):
    case = spinning("h2").add("950 w sample [main]").block(960, 970, "w", WRITE, "h2", RELEASE, "D")
    assert holders_us(*lock_report(tmp_path, case).json()["locks"])["[unknown holder]"] == 200


@pytest.mark.parametrize("frames, waits", [
    ("f down_write", 0), ("f mutex_lock", 0), ("f down_read rwsem_down_read_slowpath", 1),
    ("f mutex_lock __mutex_lock_slowpath", 1), ("f __mutex_lock mutex_spin_on_owner", 1)])
def test_only_samples_in_a_slow_path_are_spinning(tmp_path, frames, waits):
    case = LockCase("w", source=None).add(f"10 w sample [{kernel(*frames.split())}]")
    case.add("20 w sample [main]").pause(30, 40, "w")
    report = lock_report(tmp_path, case, recorded="sched_switch sched_waking cpu-clock").json()
    assert len(report["locks"]) == waits


def test_a_spinlock_within_a_slow_path_is_not_counted_twice(tmp_path):
    case = LockCase("h", "w").add("""10 w lock_begin outer / 12 w lock_begin inner flags=1
                                     14 w lock_end inner / 30 w lock_end outer""")
    assert [lock["name"] for lock in lock_report(tmp_path, case).json()["locks"]] == ["outer"]


def test_nobody_holds_a_kernel_lock_while_it_polls(tmp_path):
    case = LockCase("h", "w", source=None).pause(5, 60, "h", kernel("ep_poll"))
    case.block(10, 100, "w", WRITE, "h", RELEASE, "D")
    assert holders_us(*lock_report(tmp_path, case).json()["locks"]) == {
        "h": 40, "[unknown holder]": 50}


@pytest.mark.parametrize("capture, name, holder, waited_ms", [
    ("mmap-lock", "mmap_lock", "remapper", 1752),
    ("inode-lock", "inode lock", "snapshotter", 1099)])
def test_the_real_locks(capture, name, holder, waited_ms):
    lock = run("lock-report", "--format", "json", *incident(capture)).json()["locks"][0]
    # The programs' clocks include the work that they then did.
    assert 0.84 * waited_ms < lock["wait_ns"] / 1e6 < waited_ms
    assert lock["name"] == name and holders(lock)[holder] > 0.8 * lock["wait_ns"]
