"""What kernel stacks mean: the reason of a wait, and whether a softirq's wakeup is the sender's."""
import re

import pytest
from support.synth import FORMS, Capture
from support.tools import ROOT, incident, run, weight_under

# Stacks as Linux 6.12 and 7.3 give them, or as the named kernel's sources do.
REASONS = [
    ("vfs_read;eventfd_read;do_wait_intr_irq", "ipc"),
    ("vfs_read;timerfd_read_iter;do_wait_intr_irq", "sleep"),
    ("some_driver;do_wait_for_common", None),
    ("kernel_clone;wait_for_completion_state;schedule_timeout", "child"),
    ("kernel_clone;copy_process;cgroup_fork_wait;wait_for_completion", None),
    ("__se_sys_waitid;do_wait", "child"),
    ("do_msgrcv", "ipc"),
    ("do_semtimedop;__do_semtimedop", "ipc"),
    ("__x64_sys_pause", "signal"),
    ("__arm64_sys_rt_sigsuspend", "signal"),
    ("__se_sys_rt_sigtimedwait;do_sigtimedwait.isra.0", "signal"),
    ("tty_read;n_tty_read;wait_woken", "tty"),
    ("inotify_read;wait_woken", "poll"),
    ("__x64_sys_io_getevents;do_io_getevents", "poll"),
    ("__do_sys_flock;locks_lock_inode_wait", "file-lock"),
    ("do_fcntl;fcntl_setlk", "file-lock"),
    ("fcntl_setlk;percpu_rwsem_wait", "kernel-lock"),
    ("nfs_file_read;filemap_read;folio_wait_bit_common;io_schedule", "net"),
    ("vfs_fsync;nfs_file_fsync;folio_wait_writeback;io_schedule", "net"),
    ("nfs_file_write;down_write;rwsem_down_write_slowpath", "kernel-lock"),
    ("nfsd_read;filemap_read;io_schedule", "disk"),
    ("fuse_simple_request;request_wait_answer", "ipc"),
    ("fuse_file_read_iter;folio_wait_bit_common;io_schedule", "ipc"),
    ("handle_mm_fault;migration_entry_wait_on_locked;io_schedule", "memory"),
    ("handle_mm_fault;do_swap_page;__folio_lock_or_retry;io_schedule", "memory"),
    ("tcp_sendmsg;try_to_free_pages;shrink_slab;mutex_lock", "memory"),
    ("try_to_compact_pages;migrate_pages_batch;folio_wait_bit_common", "memory"),
    ("kthread;kcompactd;schedule_timeout", None),
    ("synchronize_rcu_normal;__wait_rcu_gp;wait_for_completion", "kernel-lock"),
    ("vma_link;__vma_start_write", "kernel-lock"),
    ("downgrade_everything", None),
    ("md_handle_request;raid1_make_request;md_write_start", "disk"),
    ("btrfs_sync_file;btrfs_sync_log;wait_log_commit", "disk"),
    ("get_signal;do_freezer_trap", "stopped"),
    ("arch_do_signal_or_restart;get_signal", "stopped"),
    ("zfs_write;dmu_tx_assign;dmu_tx_wait;usleep_range_state;schedule_hrtimeout_range", "disk"),
    ("zfs_fsync;zil_commit_impl;cv_wait_common", "disk"),
    ("__x64_sys_fsync;issue_checkpoint;wait_for_completion", "disk"),
    ("exit_to_user_mode_loop;blkcg_maybe_throttle_current;schedule_hrtimeout", "disk"),
    ("drm_ioctl;amdgpu_cs_wait_ioctl;dma_fence_default_wait;schedule_timeout", "gpu"),
    ("i915_gem_object_wait;i915_request_wait_timeout;io_schedule_timeout", "gpu"),
    ("binder_ioctl;binder_thread_read;binder_wait_for_work", "ipc"),
    ("exc_page_fault;handle_mm_fault;handle_userfault", "ipc"),
    ("ret_from_fork;io_wq_worker;schedule_timeout", "idle"),
    ("ret_from_fork;io_wq_worker;io_worker_handle_work;some_driver;schedule_timeout", None),
]


def kernel(stack):
    return ";".join(f"{name}_[k]" for name in stack.split(";"))


def test_reasons(tmp_path):
    capture = Capture("")
    for number, (stack, _) in enumerate(REASONS):
        at = number * 10
        capture.add(f"{at} sw t{number} S>idle [{kernel(stack)};schedule_[k]] / "
                    f"{at + 5} idle wakes t{number} / {at + 5} sw idle R>t{number} / "
                    f"{at + 6} sw t{number} X>idle")
    folded = run("offcpu-fold", "--state=blocked", *capture.write(tmp_path)).folded()
    assert set(folded) == {
        f"t{number};{kernel(stack)};schedule_[k];[blocked{f':{reason}' if reason else ''}]"
        for number, (stack, reason) in enumerate(REASONS)}


def test_the_manual_lists_the_reasons_that_the_option_takes():
    taken = re.search(r"one of (.*) \(see", run("offcpu-fold", "--reason=?", status=2).err)[1]
    page = " ".join((ROOT / "docs/man/waits.inc").read_text().split())
    listed = re.sub(r" \(.*?\)", "", re.search(r"that follows: (.*? or none)", page)[1])
    assert listed.replace(" or ", ", ") == taken


def test_memory_waits_match_the_cgroups_pressure():
    folded = run("offcpu-fold", "--reason=memory", *incident("memory-high")).folded()
    assert weight_under(folded, "cache-filler") == pytest.approx(1281412, rel=0.1)
    assert weight_under(folded, "cache-filler") == sum(folded.values())


SEND = "sock_write_iter;tcp_sendmsg;ip_output;ip_finish_output2"
SOFTIRQ = "__local_bh_enable_ip;do_softirq.part.0;handle_softirqs"
RECEIVE = "net_rx_action;process_backlog;tcp_v4_rcv;sock_def_readable"
OLD_SOFTIRQ = "__local_bh_enable_ip;do_softirq;do_softirq_own_stack;__softirqentry_text_start"
ARM_SOFTIRQ = "__local_bh_enable_ip;do_softirq;call_on_irq_stack;____do_softirq;_stext"
IPI = "asm_sysvec_call_function_single;__irq_exit_rcu;handle_softirqs"
SENDERS = {
    "loopback": f"{SEND};__dev_queue_xmit;{SOFTIRQ};{RECEIVE}",
    "old kernel": f"{SEND};{OLD_SOFTIRQ};{RECEIVE}",
    "arm64": f"{SEND};__dev_queue_xmit;{ARM_SOFTIRQ};{RECEIVE}",
    "veth with GRO": f"{SEND};__dev_queue_xmit;{SOFTIRQ};net_rx_action;veth_poll;tcp_v4_rcv",
    "udp": f"udp_sendmsg;ip6_finish_output2;{SOFTIRQ};net_rx_action;process_backlog;udpv6_rcv",
}
BYSTANDERS = {
    "steered": f"{SEND};{IPI};{RECEIVE}",
    "steered into a delivery": f"{SEND};{SOFTIRQ};{IPI};{RECEIVE}",
    "a device's packet": f"{SEND};{SOFTIRQ};net_rx_action;virtnet_poll;tcp_v4_rcv",
    "another protocol": f"udp_sendmsg;__dev_queue_xmit;{SOFTIRQ};{RECEIVE}",
    "not transmitting": f"tcp_sendmsg;lock_sock_nested;{SOFTIRQ};{RECEIVE}",
    "a pending timer": f"{SEND};{SOFTIRQ};run_timer_softirq",
    "sent by a softirq": f"{IPI};tcp_write_timer;ip_output;{SOFTIRQ};{RECEIVE}",
    "ksoftirqd": f"kthread;run_ksoftirqd;handle_softirqs;{RECEIVE}",
}


@pytest.mark.parametrize("form", ["one-round", "text-full"])
@pytest.mark.parametrize("event", ["sched_waking", "sched_wakeup"])
def test_a_softirq_wakes_for_the_sender_only_with_its_own_packet(tmp_path, form, event):
    stacks = {**SENDERS, **BYSTANDERS}
    capture = Capture("0 cpu1 sw idle R>sender", recorded=f"sched_switch {event}")
    for number, stack in enumerate(stacks.values()):
        at = number * 10
        capture.add(f"{at} cpu0 sw t{number} S>idle [read;sk_wait_data_[k]] / "
                    f"{at + 5} sender {event} t{number}, soft irq "
                    f"[write;{kernel(stack)};try_to_wake_up_[k]] / "
                    f"{at + 6} cpu0 sw idle R>t{number} / {at + 7} sw t{number} X>idle")
    rows = run("thread-states", "--intervals", "--format=tsv",
               *capture.write(tmp_path, **FORMS[form])).tsv()
    wakers = {list(stacks)[int(row["comm"][1:])]: row["waker"]
              for row in rows if row["state"] == "woken"}
    assert wakers == {name: "sender" if name in SENDERS else "[interrupt]" for name in stacks}


def client_path(name):
    return run("critical-path", "--format=folded", "--comm=^client$", *incident(name)).folded()


def test_a_path_crosses_loopback_tcp():
    assert weight_under(client_path("chain-tcp"), "proxy", "backend", "slow_query",
                        "[blocked:sleep]") == pytest.approx(407000, rel=0.1)


def test_steered_packets_stay_interrupts():
    wakers = run("offcpu-fold", "--wakers", "--reason=poll", "--state=blocked", "--comm=^proxy$",
                 *incident("chain-tcp-rps")).folded()
    assert weight_under(wakers, "[interrupt]") > 0.95 * sum(wakers.values()) > 0
    assert weight_under(client_path("chain-tcp-rps"), "slow_query") == 0
