#include "frames/kernel_waits.h"

#include "frames/kernel_paths.h"

#define ANY_REASON UINT32_MAX
#define DISK_ONLY (1u << REASON_DISK)
#define SLEEP_ONLY (1u << REASON_SLEEP)

/* A row leaves out the columns that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

struct wait_function {
	const char *pattern;
	enum wait_reason reason;
	enum wait_purpose purpose;
	uint32_t overrides; /* the reasons of inner frames that this caller knows better than */
};

/*
 * Beside a row are the first and last of the kernels 6.1, 6.12 and 7.3 whose kallsyms have the
 * name. Rows without any are for older kernels, and for modules that those had not loaded.
 */
static const struct wait_function wait_functions[] = {
	{"futex_*", REASON_FUTEX, PURPOSE_FUTEX},                  /* 6.1-7.3 */
	{"do_futex", REASON_FUTEX, PURPOSE_FUTEX},                 /* 6.1-7.3 */
	{"sys_futex*", REASON_FUTEX, PURPOSE_FUTEX},               /* 6.1-7.3 */
	{"rt_mutex_wait_proxy_lock", REASON_FUTEX, PURPOSE_FUTEX}, /* 6.1-7.3 */

	{"do_nanosleep", REASON_SLEEP, PURPOSE_SLEEP},         /* 6.1-7.3 */
	{"hrtimer_nanosleep*", REASON_SLEEP, PURPOSE_SLEEP},   /* 6.1-7.3 */
	{"do_cpu_nanosleep", REASON_SLEEP, PURPOSE_SLEEP},     /* 6.1-7.3 */
	{"alarmtimer_do_nsleep", REASON_SLEEP, PURPOSE_SLEEP}, /* 6.1-6.12 */
	{"timerfd_read*", REASON_SLEEP, PURPOSE_SLEEP},        /* 6.1-7.3 */
	/* A driver that sleeps is in the middle of some work. */
	{"msleep*", REASON_SLEEP},       /* 6.1-7.3 */
	{"usleep_range*", REASON_SLEEP}, /* 6.1-7.3 */

	{"io_schedule*", REASON_DISK},                /* 6.1-7.3 */
	{"bit_wait_io*", REASON_DISK},                /* 6.1-7.3 */
	{"wait_for_completion_io*", REASON_DISK},     /* 6.1-7.3 */
	{"submit_bio*", REASON_DISK},                 /* 6.1-7.3 */
	{"blk_*", REASON_DISK},                       /* 6.1-7.3 */
	{"rq_qos_wait", REASON_DISK},                 /* 6.1-7.3 */
	{"folio_wait_*", REASON_DISK},                /* 6.1-7.3 */
	{"wait_on_page_*", REASON_DISK},              /* 6.1-7.3 */
	{"wait_on_buffer", REASON_DISK},              /* 6.1-7.3 */
	{"inode_dio_wait*", REASON_DISK},             /* 6.1-7.3 */
	{"balance_dirty_pages*", REASON_DISK},        /* 6.1-7.3 */
	{"wb_wait_for_completion", REASON_DISK},      /* 6.1-7.3 */
	{"vfs_fsync*", REASON_DISK},                  /* 6.1-7.3 */
	{"do_fsync", REASON_DISK},                    /* 6.12 */
	{"ext4_sync_file", REASON_DISK},              /* 6.1-7.3 */
	{"jbd2_*", REASON_DISK},                      /* 6.1-7.3 */
	{"wait_transaction_locked", REASON_DISK},     /* 6.1-7.3 */
	{"xlog_*", REASON_DISK},                      /* 7.3 */
	{"xfs_buf_iowait", REASON_DISK},              /* 7.3 */
	{"btrfs_commit_transaction", REASON_DISK},    /* 7.3 */
	{"btrfs_sync_*", REASON_DISK},                /* 7.3 */
	{"btrfs_start_ordered_extent*", REASON_DISK}, /* 7.3 */
	{"btrfs_wait_ordered_*", REASON_DISK},        /* 7.3 */
	{"wait_current_trans", REASON_DISK},          /* 7.3 */
	{"wait_for_commit", REASON_DISK},             /* 7.3 */
	{"wait_extent_bit", REASON_DISK},
	{"handle_reserve_ticket", REASON_DISK},
	{"md_write_start", REASON_DISK},
	{"md_flush_request", REASON_DISK},
	{"md_super_wait", REASON_DISK},
	{"md_handle_request", REASON_DISK},
	{"md_bitmap_startwrite", REASON_DISK},
	{"raid5_get_active_stripe", REASON_DISK},
	{"wait_barrier", REASON_DISK},
	{"sys_fsync", REASON_DISK},     /* 6.1-7.3 */
	{"sys_fdatasync", REASON_DISK}, /* 6.1-7.3 */
	{"sys_sync*", REASON_DISK},     /* 6.1-7.3 */
	{"sys_msync", REASON_DISK},     /* 6.1-7.3 */
	{"f2fs_do_sync_file", REASON_DISK},
	{"f2fs_issue_*", REASON_DISK},
	{"f2fs_wait_on_*", REASON_DISK},
	{"f2fs_balance_fs", REASON_DISK},
	/* A cgroup's io.cost and io.latency. */
	{"blkcg_*", REASON_DISK},           /* 6.1-7.3 */
	{"ioc_rqos_throttle", REASON_DISK}, /* 6.1-7.3 */
	/* ZFS holds writers back with a plain sleep. */
	{"dmu_tx_*", REASON_DISK, .overrides = SLEEP_ONLY},
	{"txg_wait_*", REASON_DISK},
	{"zil_commit*", REASON_DISK},
	{"zio_wait", REASON_DISK},

	/* i915 waits for the GPU as others do for a disk. */
	{"dma_fence_*", REASON_GPU, .overrides = DISK_ONLY},
	{"dma_resv_wait_*", REASON_GPU, .overrides = DISK_ONLY},
	{"i915_request_wait*", REASON_GPU, .overrides = DISK_ONLY},
	{"i915_gem_object_wait*", REASON_GPU, .overrides = DISK_ONLY},
	{"drm_syncobj_*", REASON_GPU},
	{"kfd_wait_on_events", REASON_GPU},
	{"adreno_drawctxt_wait", REASON_GPU},

	{"inet_csk_accept", REASON_NET, PURPOSE_ACCEPT},            /* 6.1-7.3 */
	{"inet_accept", REASON_NET, PURPOSE_ACCEPT},                /* 6.1-7.3 */
	{"unix_accept", REASON_NET, PURPOSE_ACCEPT},                /* 6.1-7.3 */
	{"inet_stream_connect", REASON_NET, PURPOSE_CONNECT},       /* 6.1-7.3 */
	{"unix_stream_connect", REASON_NET, PURPOSE_CONNECT},       /* 6.1-7.3 */
	{"sk_wait_data", REASON_NET, PURPOSE_RECEIVE},              /* 6.1-7.3 */
	{"skb_wait_for_more_packets", REASON_NET, PURPOSE_RECEIVE}, /* 6.1-7.3 */
	{"sock_recvmsg*", REASON_NET, PURPOSE_RECEIVE},             /* 6.1-7.3 */
	{"sock_read_iter", REASON_NET, PURPOSE_RECEIVE},            /* 6.1-7.3 */
	{"tcp_recvmsg*", REASON_NET, PURPOSE_RECEIVE},              /* 6.1-7.3 */
	{"unix_stream_read_generic", REASON_NET, PURPOSE_RECEIVE},  /* 6.1-7.3 */
	{"unix_stream_data_wait", REASON_NET, PURPOSE_RECEIVE},
	{"sk_stream_wait_memory", REASON_NET, PURPOSE_SEND}, /* 6.1-7.3 */
	{"sock_alloc_send_pskb", REASON_NET, PURPOSE_SEND},  /* 6.1-7.3 */
	{"sock_sendmsg*", REASON_NET, PURPOSE_SEND},         /* 6.1-7.3 */
	{"sock_write_iter", REASON_NET, PURPOSE_SEND},       /* 6.1-7.3 */
	{"tcp_sendmsg*", REASON_NET, PURPOSE_SEND},          /* 6.1-7.3 */
	{"unix_dgram_sendmsg", REASON_NET, PURPOSE_SEND},    /* 6.1-7.3 */
	{"sk_stream_wait_*", REASON_NET},                    /* 6.1-7.3 */
	{"tcp_*", REASON_NET},                               /* 6.1-7.3 */
	{"udp_*", REASON_NET},                               /* 6.1-7.3 */
	{"unix_*", REASON_NET},                              /* 6.1-7.3 */
	{"rpc_wait_bit_killable", REASON_NET, PURPOSE_REQUEST},
	/* These file systems wait for pages as local ones do, but a server fills them. */
	{"nfs_*", REASON_NET, PURPOSE_REQUEST, DISK_ONLY},  /* 6.1-6.12 */
	{"nfs4_*", REASON_NET, PURPOSE_REQUEST, DISK_ONLY}, /* 6.12 */
	{"cifs_*", REASON_NET, PURPOSE_REQUEST, DISK_ONLY},
	{"ceph_*", REASON_NET, PURPOSE_REQUEST, DISK_ONLY},
	{"v9fs_*", REASON_NET, PURPOSE_REQUEST, DISK_ONLY},

	{"pipe_read", REASON_PIPE, PURPOSE_RECEIVE},          /* 6.1-6.12 */
	{"anon_pipe_read", REASON_PIPE, PURPOSE_RECEIVE},     /* 7.3 */
	{"pipe_wait_readable", REASON_PIPE, PURPOSE_RECEIVE}, /* 6.1-7.3 */
	{"pipe_write", REASON_PIPE, PURPOSE_SEND},            /* 6.1-6.12 */
	{"anon_pipe_write", REASON_PIPE, PURPOSE_SEND},       /* 7.3 */
	{"pipe_wait_writable", REASON_PIPE, PURPOSE_SEND},    /* 6.1-7.3 */
	{"fifo_open", REASON_PIPE, PURPOSE_ACCEPT},           /* 6.1-7.3 */
	{"pipe_wait", REASON_PIPE},
	{"fifo_*", REASON_PIPE}, /* 6.1-7.3 */

	{"ep_poll", REASON_POLL, PURPOSE_POLL},
	{"do_epoll_*", REASON_POLL, PURPOSE_POLL},  /* 6.1-7.3 */
	{"sys_epoll_*", REASON_POLL, PURPOSE_POLL}, /* 6.1-7.3 */
	{"do_poll", REASON_POLL, PURPOSE_POLL},
	{"sys_poll", REASON_POLL, PURPOSE_POLL},        /* 6.1-7.3 */
	{"sys_ppoll", REASON_POLL, PURPOSE_POLL},       /* 6.1-7.3 */
	{"do_select", REASON_POLL, PURPOSE_POLL},       /* 6.1-7.3 */
	{"core_sys_select", REASON_POLL, PURPOSE_POLL}, /* 6.1-7.3 */
	{"poll_schedule_timeout", REASON_POLL, PURPOSE_POLL},
	{"io_cqring_wait*", REASON_POLL, PURPOSE_POLL}, /* 6.12-7.3 */
	{"read_events", REASON_POLL, PURPOSE_POLL},     /* 6.1-6.12 */
	{"do_io_getevents", REASON_POLL, PURPOSE_POLL}, /* 6.1-7.3 */
	{"inotify_read", REASON_POLL, PURPOSE_POLL},    /* 6.1-7.3 */
	{"fanotify_read", REASON_POLL, PURPOSE_POLL},   /* 6.1-7.3 */

	{"do_wait", REASON_CHILD, PURPOSE_CHILD},      /* 6.1-7.3 */
	{"kernel_wait*", REASON_CHILD, PURPOSE_CHILD}, /* 6.1-7.3 */
	{"sys_wait4", REASON_CHILD, PURPOSE_CHILD},    /* 6.1-7.3 */
	{"sys_waitid", REASON_CHILD, PURPOSE_CHILD},   /* 6.1-7.3 */
	{"wait_for_vfork_done", REASON_CHILD, PURPOSE_CHILD},
	{"sys_vfork", REASON_CHILD, PURPOSE_CHILD}, /* 6.1-7.3 */

	{"handle_mm_fault", REASON_FAULT},    /* 6.1-7.3 */
	{"filemap_fault", REASON_FAULT},      /* 6.1-7.3 */
	{"do_user_addr_fault", REASON_FAULT}, /* 6.1-7.3 */
	{"do_page_fault", REASON_FAULT},      /* 6.12 arm64 */
	{"exc_page_fault", REASON_FAULT},     /* 6.1-7.3 */

	/* Whatever a thread meets in reclaim, compaction or swap-in, it is short of memory. */
	{"mem_cgroup_handle_over_high", REASON_MEMORY, .overrides = ANY_REASON},  /* 6.1-7.3 */
	{"try_to_free_mem_cgroup_pages", REASON_MEMORY, .overrides = ANY_REASON}, /* 6.1-7.3 */
	{"try_to_free_pages", REASON_MEMORY, .overrides = ANY_REASON},            /* 6.1-7.3 */
	{"shrink_node", REASON_MEMORY, .overrides = ANY_REASON},                  /* 6.1-7.3 */
	{"reclaim_throttle", REASON_MEMORY, .overrides = ANY_REASON},             /* 6.1-7.3 */
	{"out_of_memory", REASON_MEMORY, .overrides = ANY_REASON},                /* 6.1-7.3 */
	{"mem_cgroup_oom_synchronize", REASON_MEMORY, .overrides = ANY_REASON},   /* 6.1-7.3 */
	{"try_to_compact_pages", REASON_MEMORY, .overrides = ANY_REASON},         /* 6.1-7.3 */
	{"compact_zone", REASON_MEMORY, .overrides = ANY_REASON},                 /* 6.1-7.3 */
	{"migrate_pages*", REASON_MEMORY, .overrides = ANY_REASON},               /* 6.1-7.3 */
	{"migration_entry_wait*", REASON_MEMORY, .overrides = ANY_REASON},        /* 6.1-7.3 */
	{"pmd_migration_entry_wait", REASON_MEMORY, .overrides = ANY_REASON},     /* 6.1-7.3 */
	{"do_swap_page", REASON_MEMORY, .overrides = ANY_REASON},                 /* 6.1-7.3 */
	{"shmem_swapin*", REASON_MEMORY, .overrides = ANY_REASON},                /* 6.1-7.3 */
	{"alloc_pages_slowpath", REASON_MEMORY},                                  /* 6.1-7.3 */

	{"mutex_lock*", REASON_KERNEL_LOCK},    /* 6.1-7.3 */
	{"ww_mutex_lock*", REASON_KERNEL_LOCK}, /* 6.1-7.3 */
	{"rt_mutex_lock*", REASON_KERNEL_LOCK}, /* 6.1-7.3 */
	{"rtlock_*", REASON_KERNEL_LOCK},
	{"rwsem_down_*", REASON_KERNEL_LOCK},      /* 6.1-7.3 */
	{"percpu_rwsem_wait", REASON_KERNEL_LOCK}, /* 6.1-7.3 */
	{"percpu_down_*", REASON_KERNEL_LOCK},     /* 6.1-7.3 */
	{"down", REASON_KERNEL_LOCK},              /* 6.1-7.3 */
	{"down_*", REASON_KERNEL_LOCK},            /* 6.1-7.3 */
	{"lock_sock*", REASON_KERNEL_LOCK},        /* 6.1-7.3 */
	{"vma_start_write*", REASON_KERNEL_LOCK},  /* 7.3 */
	{"vma_enter_locked", REASON_KERNEL_LOCK},
	{"vma_start_exclude_readers", REASON_KERNEL_LOCK},               /* 7.3 */
	{"btrfs_tree_lock*", REASON_KERNEL_LOCK},                        /* 7.3 */
	{"btrfs_tree_read_lock*", REASON_KERNEL_LOCK},                   /* 7.3 */
	{"synchronize_rcu*", REASON_KERNEL_LOCK, PURPOSE_GRACE_PERIOD},  /* 6.1-7.3 */
	{"synchronize_srcu*", REASON_KERNEL_LOCK, PURPOSE_GRACE_PERIOD}, /* 6.1-7.3 */
	{"wait_rcu_gp", REASON_KERNEL_LOCK, PURPOSE_GRACE_PERIOD},       /* 6.1-7.3 */
	{"rcu_barrier", REASON_KERNEL_LOCK, PURPOSE_GRACE_PERIOD},       /* 6.1-7.3 */

	{"locks_lock_*", REASON_FILE_LOCK}, /* 6.1-7.3 */
	{"fcntl_setlk*", REASON_FILE_LOCK}, /* 6.1-7.3 */
	{"sys_flock", REASON_FILE_LOCK},    /* 6.1-7.3 */
	{"break_lease", REASON_FILE_LOCK},  /* 6.1-7.3 */
	{"nlmclnt_lock", REASON_FILE_LOCK},
	{"nfs4_retry_setlk", REASON_FILE_LOCK},

	{"sys_pause", REASON_SIGNAL, PURPOSE_SIGNAL},           /* 6.1-7.3 */
	{"sigsuspend", REASON_SIGNAL, PURPOSE_SIGNAL},          /* 6.1-7.3 */
	{"sys_rt_sigsuspend", REASON_SIGNAL, PURPOSE_SIGNAL},   /* 6.1-7.3 */
	{"do_sigtimedwait", REASON_SIGNAL, PURPOSE_SIGNAL},     /* 6.1-7.3 */
	{"sys_rt_sigtimedwait", REASON_SIGNAL, PURPOSE_SIGNAL}, /* 6.1-7.3 */
	{"signalfd_read*", REASON_SIGNAL, PURPOSE_SIGNAL},      /* 6.1-7.3 */
	{"signalfd_dequeue", REASON_SIGNAL, PURPOSE_SIGNAL},

	{"do_msgrcv", REASON_IPC, PURPOSE_RECEIVE},          /* 6.1-7.3 */
	{"do_mq_timedreceive", REASON_IPC, PURPOSE_RECEIVE}, /* 6.1-7.3 */
	{"eventfd_read", REASON_IPC, PURPOSE_RECEIVE},       /* 6.1-7.3 */
	{"fuse_dev_do_read", REASON_IPC, PURPOSE_RECEIVE},   /* 6.12-7.3 */
	{"do_msgsnd", REASON_IPC, PURPOSE_SEND},             /* 6.1-7.3 */
	{"ksys_msgsnd", REASON_IPC, PURPOSE_SEND},           /* 6.1-7.3 */
	{"do_mq_timedsend", REASON_IPC, PURPOSE_SEND},       /* 6.1-7.3 */
	{"eventfd_write", REASON_IPC, PURPOSE_SEND},         /* 6.1-7.3 */
	{"do_semtimedop", REASON_IPC, PURPOSE_SEMAPHORE},    /* 6.1-7.3 */
	{"sys_semtimedop", REASON_IPC, PURPOSE_SEMAPHORE},   /* 6.1-7.3 */
	{"binder_wait_for_work", REASON_IPC, PURPOSE_RECEIVE},
	{"binder_thread_read", REASON_IPC, PURPOSE_RECEIVE},
	{"binder_ioctl*", REASON_IPC},
	{"userfaultfd_read*", REASON_IPC, PURPOSE_RECEIVE}, /* 6.1-7.3 */
	/* A fault's handler is another thread, and so is a FUSE file system. */
	{"handle_userfault", REASON_IPC, PURPOSE_REQUEST},               /* 6.1-7.3 */
	{"request_wait_answer", REASON_IPC, PURPOSE_REQUEST, DISK_ONLY}, /* 6.12-7.3 */
	{"fuse_*", REASON_IPC, .overrides = DISK_ONLY},                  /* 6.12-7.3 */

	{"n_tty_read", REASON_TTY, PURPOSE_RECEIVE},   /* 6.1-7.3 */
	{"tty_read", REASON_TTY, PURPOSE_RECEIVE},     /* 6.1-7.3 */
	{"syslog_print", REASON_TTY, PURPOSE_RECEIVE}, /* 7.3 */
	{"devkmsg_read", REASON_TTY, PURPOSE_RECEIVE},
	{"n_tty_write", REASON_TTY, PURPOSE_SEND},         /* 6.1-7.3 */
	{"tty_write", REASON_TTY, PURPOSE_SEND},           /* 6.1-7.3 */
	{"tty_wait_until_sent", REASON_TTY, PURPOSE_SEND}, /* 6.1-7.3 */

	/* A frozen cgroup, as in a paused container, leaves its threads in a state of sleep. */
	{"do_freezer_trap", REASON_STOPPED}, /* 7.3 */
	{"refrigerator", REASON_STOPPED},    /* 6.1-7.3 */
	{"do_signal_stop", REASON_STOPPED},  /* 6.1-7.3 */
	{"ptrace_stop", REASON_STOPPED},     /* 6.1-7.3 */
};

const char *reason_name(enum wait_reason reason)
{
#define REASON_NAME(id, word) word,
	static const char *const names[REASON_COUNT] = {"none", WAIT_REASONS(REASON_NAME)};
	return names[reason];
}

enum wait_reason reason_of_task_state(enum task_state task_state)
{
	return task_state == TASK_IDLE      ? REASON_IDLE
	       : task_state == TASK_STOPPED ? REASON_STOPPED
	                                    : REASON_NONE;
}

/* Whether a frame with the first mark calls one with the second directly. */
static bool has_call(struct frames kernel, unsigned caller, unsigned callee)
{
	for (uint32_t depth = 1; depth < kernel.count; depth++)
		if (frame_marks(kernel.items[depth]) & callee &&
		    frame_marks(kernel.items[depth - 1]) & caller)
			return true;
	return false;
}

/*
 * The innermost known frame gives the reason, unless a caller overrides it. The outermost frame
 * with that reason gives the purpose: a Unix socket accepts by receiving.
 */
struct wait_meaning read_wait_stack(struct frames kernel, struct pattern_cache *cache)
{
	struct wait_meaning meaning = {REASON_NONE, PURPOSE_OTHER};
	for (uint32_t depth = kernel.count; depth-- > 0;) {
		const struct wait_function *row =
			row_of_frame(PATTERN_TABLE(wait_functions), kernel.items[depth], cache);
		if (!row)
			continue;
		if (meaning.reason == REASON_NONE || row->overrides >> meaning.reason & 1)
			meaning = (struct wait_meaning){row->reason, row->purpose};
		else if (row->reason == meaning.reason && row->purpose != PURPOSE_OTHER)
			meaning.purpose = row->purpose;
	}
	if (meaning.reason != REASON_NONE)
		return meaning;
	/* wait_for_vfork_done and do_freezer_trap are mostly inlined into their callers. */
	if (has_call(kernel, MARK_FORK, MARK_COMPLETION))
		return (struct wait_meaning){REASON_CHILD, PURPOSE_CHILD};
	if (has_call(kernel, MARK_SIGNALS, MARK_SWITCH))
		meaning.reason = REASON_STOPPED;
	if (has_call(kernel, MARK_WORKER, MARK_SWITCH | MARK_SLEEP))
		meaning.reason = REASON_IDLE;
	return meaning;
}
