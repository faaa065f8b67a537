#include "model/lock_report.h"

const char *lock_kind_name(enum lock_kind kind)
{
	static const char *const names[LOCK_KIND_COUNT] = {
		[LOCK_UNKNOWN] = "futex",
		[LOCK_MUTEX] = "mutex",
		[LOCK_RWLOCK] = "rwlock",
		[LOCK_GIL] = "gil",
		[LOCK_MONITOR] = "monitor",
		[LOCK_HANDOFF] = "handoff",
		[LOCK_KERNEL_MUTEX] = "kernel-mutex",
		[LOCK_KERNEL_RWSEM] = "kernel-rwsem",
		[LOCK_KERNEL_SEMAPHORE] = "kernel-semaphore",
		[LOCK_KERNEL_SPINLOCK] = "kernel-spinlock",
		[LOCK_FILE] = "file-lock",
		[LOCK_SESSION] = "session-lock",
		[LOCK_SIGNAL] = "signal",
		[LOCK_CONDVAR] = "condvar",
		[LOCK_SEMAPHORE] = "semaphore",
		[LOCK_BARRIER] = "barrier",
		[LOCK_JOIN] = "join",
		[LOCK_PARK] = "park",
	};
	return names[kind];
}

const char *lock_evidence_name(enum lock_evidence evidence)
{
	static const char *const names[] = {
		[BY_WAKER_CHAIN] = "waker-chain", [BY_FUTEX_EVENTS] = "futex-events",
		[BY_REGISTERS] = "registers",     [BY_LOCK_EVENTS] = "lock-events",
		[BY_FILE_EVENTS] = "file-events", [BY_PEER_SIGNALS] = "peer-signals",
	};
	return names[evidence];
}

static void lock_holders_deinit(struct lock_holders *holders)
{
	VEC_EACH (holder, &holders->list)
		vec_deinit(&holder->activities.list);
	vec_deinit(&holders->list);
}

static void locks_deinit(struct locks *locks)
{
	VEC_EACH (lock, &locks->list) {
		vec_deinit(&lock->victims.list);
		vec_deinit(&lock->signallers.list);
		vec_deinit(&lock->inversions.list);
		lock_holders_deinit(&lock->holders);
	}
	vec_deinit(&locks->list);
}

void lock_report_deinit(struct lock_report *report)
{
	locks_deinit(&report->locks);
	locks_deinit(&report->signals);
	vec_deinit(&report->open_waits);
	findings_deinit(&report->limits);
	arena_deinit(&report->names);
}
