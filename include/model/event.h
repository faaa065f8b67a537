/*
 * The neutral event that every capture parser produces, in time order.
 * Whatever an event points at lasts until the next event is read.
 *
 * Two kinds of thread id occur. A plain `pid` or `tid` is in the recorder's pid namespace, and 0
 * stands for the idle task or a task outside that namespace. A `global_tid` comes from a
 * tracepoint's payload and is the kernel's own.
 */
#pragma once

#include <stdint.h>

#include "base/slice.h"

#define UNKNOWN_ID (-1) /* of a pid, tid or CPU */
#define NO_TIME UINT64_MAX
#define NO_CGROUP 0

/* Priorities are the kernel's: lower is more urgent. Deadline tasks have -1, nice 0 is 120. */
enum { FIRST_NORMAL_PRIORITY = 100, UNKNOWN_PRIORITY = INT16_MAX };

/* A timer's clock is not recorded, but only the wall clock reads more than 30 years. */
#define EARLIEST_WALL_TIME (UINT64_C(1000000000) * 1000000000)

enum { MAX_CPUS = 8192, MAX_BUILD_ID_LENGTH = 20, DEVICE_MINOR_BITS = 20 };

enum event_kind {
	/* Samples, which have a `source` and may have a stack. */
	EVENT_SWITCH,              /* sched_switch: `sched_switch` */
	EVENT_WAKING,              /* sched_waking: `wakee` */
	EVENT_WAKEUP,              /* sched_wakeup: `wakee` */
	EVENT_WAKEUP_NEW,          /* sched_wakeup_new: `wakee` */
	EVENT_EXEC,                /* sched_process_exec: `exec` */
	EVENT_TIMER_START,         /* hrtimer_start for a task's own sleep: `timer_expiry` */
	EVENT_FUTEX_ENTER,         /* sys_enter_futex, or raw_syscalls:sys_enter for it: `futex` */
	EVENT_FUTEX_EXIT,          /* the matching exit: `futex_result` */
	EVENT_LOCK_BEGIN,          /* lock:contention_begin: `lock` */
	EVENT_LOCK_END,            /* lock:contention_end: `lock.address` */
	EVENT_BLOCK_ISSUE,         /* block_rq_issue: `block` */
	EVENT_BLOCK_COMPLETE,      /* block_rq_complete: `block` */
	EVENT_MIGRATE,             /* sched_migrate_task: `migration` */
	EVENT_BLOCKED_REASON,      /* sched_blocked_reason: `blocked`; the stack is that thread's */
	EVENT_TIMER_EXPIRE,        /* hrtimer_expire_entry: `timer_callback` */
	EVENT_SOFTIRQ_ENTER,       /* softirq_entry: `interrupt.number` */
	EVENT_SOFTIRQ_EXIT,        /* softirq_exit: `interrupt.number` */
	EVENT_IRQ_ENTER,           /* irq_handler_entry: `interrupt` */
	EVENT_IRQ_EXIT,            /* irq_handler_exit: `interrupt.number` */
	EVENT_FLOCK,               /* flock_lock_inode, after each attempt: `file_lock` */
	EVENT_POSIX_LOCK,          /* posix_lock_inode, after each attempt: `file_lock` */
	EVENT_FCNTL_SETLK,         /* fcntl_setlk, when the whole call ends: `file_lock` */
	EVENT_POSIX_LOCKS_REMOVED, /* locks_remove_posix, on closing a file: `file_lock` */
	EVENT_CONNECT,       /* inet_sock_set_state, as an attempt begins or fails: `connect` */
	EVENT_MARKER,        /* what a program wrote to trace_marker: `marker` */
	EVENT_TRACEPOINT,    /* any other tracepoint or probe */
	EVENT_SAMPLE,        /* a sample of an event that is no tracepoint */
	EVENT_SWITCH_SAMPLE, /* a sample of `context-switches`, taken just before a switch-out */
	EVENT_OFFCPU_SAMPLE, /* `offcpu-time`: `period` is ns, `time` the switch-in or NO_TIME */

	/* Records. Those that describe what existed before the recording began have NO_TIME. */
	EVENT_SWITCH_OUT,     /* `switch_record` */
	EVENT_SWITCH_IN,      /* `switch_record` */
	EVENT_COMM,           /* `pid` and `tid` are the renamed thread's: `rename` */
	EVENT_FORK,           /* `pid` and `tid` are the new thread's: `fork` */
	EVENT_EXIT,           /* `pid` and `tid` are the exiting thread's */
	EVENT_MAP,            /* in process `pid`, unless it is the kernel's: `mapping` */
	EVENT_KERNEL_SYMBOL,  /* a BPF program or trampoline appears: `kernel_symbol` */
	EVENT_DEFERRED_STACK, /* `stack.user` completes thread `tid`'s samples with `stack.cookie`
	                       */
	EVENT_LOST, /* delivered where the hole on `cpu` begins, not where it ends: `lost` */
	EVENT_KIND_COUNT,
};

static inline bool event_is_sample(enum event_kind kind)
{
	return kind < EVENT_SWITCH_OUT;
}

/* Tracepoints that the state machine has no use for. They may fire in the middle of a switch. */
static inline bool event_is_incidental(enum event_kind kind)
{
	return kind >= EVENT_MIGRATE && kind <= EVENT_TRACEPOINT;
}

static inline bool event_is_file_lock(enum event_kind kind)
{
	return kind >= EVENT_FLOCK && kind <= EVENT_POSIX_LOCKS_REMOVED;
}

#define EVENT_BIT(kind) (UINT64_C(1) << (kind))
_Static_assert(EVENT_SWITCH_OUT <= 32, "a set of kinds of samples is kept in 32 bits");

/* How a thread left its CPU, whatever the kernel's encoding. */
enum task_state {
	TASK_UNKNOWN,         /* not even whether it stayed runnable */
	TASK_RUNNABLE,        /* R, R+ */
	TASK_SLEEPING,        /* S, or any blocking switch known from a SWITCH record alone */
	TASK_UNINTERRUPTIBLE, /* D */
	TASK_IDLE,            /* I, P */
	TASK_STOPPED,         /* T, t */
	TASK_DEAD,            /* X, Z, x */
};

/* What the CPU was doing when a tracepoint fired. */
enum event_context {
	CONTEXT_UNKNOWN, /* text carries no flags, so only the stack can tell */
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ, /* or NMI */
};

typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

/* Innermost first, in the host's byte order, without context markers. */
struct addresses {
	const unaligned_u64 *items;
	uint32_t count;
};

/*
 * A sample without a callchain has its instruction pointer as its only address, unless it is a
 * tracepoint or a `context-switches` sample, whose own address says nothing. In a text capture each
 * "address" is an index into `capture_info.named_frames`.
 */
struct raw_stack {
	struct addresses kernel, user;
	uint64_t cookie; /* not 0: the user part follows in an EVENT_DEFERRED_STACK */
	bool omits_user; /* the recorder takes only the kernel's part, even of a user thread */
	uint64_t hash;   /* stands for `kernel` and `user`; 0 unless the parser worked it out */

	uint64_t register_mask;         /* in perf's numbering; 0 without user registers */
	const unaligned_u64 *registers; /* one per set bit, in the host's byte order */
	bool is_32_bit;                 /* of the registers */
	struct slice dump;              /* the valid bytes of the user stack, from sp up */
	bool dump_is_full;              /* the stack may go on beyond the dump */
};

extern const struct raw_stack empty_stack;

static inline bool raw_stack_register(const struct raw_stack *stack, unsigned bit, uint64_t *value)
{
	if (!(stack->register_mask >> bit & 1))
		return false;
	*value = stack->registers[__builtin_popcountll(stack->register_mask &
	                                               ((UINT64_C(1) << bit) - 1))];
	return true;
}

struct build_id {
	uint8_t length; /* 0 if there is none */
	uint8_t bytes[MAX_BUILD_ID_LENGTH];
};

/* A task as a tracepoint's payload names it. */
struct task_ref {
	int32_t global_tid;
	int32_t priority; /* with any boost that it inherited; may be UNKNOWN_PRIORITY */
	struct slice comm;
};

enum file_lock_type { FILE_LOCK_READ, FILE_LOCK_WRITE, FILE_LOCK_UNLOCK };

/* Some of the kernel's FL_ bits. */
enum file_lock_flag {
	FILE_LOCK_POSIX = 1,
	FILE_LOCK_FLOCK = 2,
	FILE_LOCK_ONLY_TESTS = 8,
	FILE_LOCK_ON_CLOSE = 64,
	FILE_LOCK_MAY_SLEEP = 128,
	FILE_LOCK_OPEN_FILE = 1024, /* F_OFD_SETLK */
};

enum { FILE_LOCK_DEFERRED = 1 }; /* a `result`: the lock is taken, and the caller will sleep */

/* A request for a lock on a file. Text may show the kernel's pointers hashed, or as 0. */
struct file_lock_event {
	uint64_t inode;
	uint32_t device; /* major << 20 | minor */
	enum file_lock_type type;
	uint32_t flags;     /* enum file_lock_flag */
	int32_t global_pid; /* of the process that asks */
	uint64_t owner;     /* the open file, or for a POSIX lock the table of descriptors */
	int64_t start, end; /* the first and last byte; INT64_MAX is the end of the file */
	int32_t result;     /* 0, FILE_LOCK_DEFERRED, or a negative errno */
};

/* An attempt to connect over TCP. It fails if it is refused, or given up. */
struct connect_event {
	uint64_t socket;  /* tells attempts apart; 0 in text */
	uint32_t address; /* IPv4; 0 for IPv6 */
	uint16_t port;
	bool has_failed;
};

struct mapping_event {
	uint64_t start, length, file_offset;
	struct slice path;
	bool is_kernel, is_executable;
	struct build_id build_id;
	uint32_t device_major, device_minor;
	uint64_t inode, inode_generation; /* 0 if not recorded */
};

struct event {
	enum event_kind kind;
	uint32_t source; /* of a sample: an index into `capture_info.sources` */
	uint64_t time;   /* ns; never decreases, NO_TIME aside */
	int32_t cpu;     /* below MAX_CPUS, or UNKNOWN_ID */

	/* The task that was current. Each id may be UNKNOWN_ID. */
	int32_t pid, tid, global_tid;
	struct slice comm; /* only text names it on every sample; otherwise empty */

	enum event_context context;
	uint32_t cgroup; /* of a sample's current task, for capture_cgroup(); or NO_CGROUP */
	uint64_t period; /* of a sample; 1 if not recorded */
	const struct raw_stack *stack; /* never NULL: `&empty_stack` if it has none */

	/* A parser may leave out the memory of the members that the kind does not use. */
	union {
		struct {
			struct task_ref prev, next;
			enum task_state prev_state;
		} sched_switch;
		struct {
			int32_t global_tid;
			int32_t priority; /* may be UNKNOWN_PRIORITY */
			struct slice comm;
			int32_t target_cpu;
		} wakee;
		struct {
			struct task_ref task;
			int32_t from_cpu, to_cpu; /* each may be UNKNOWN_ID */
		} migration;
		struct {
			int32_t global_tid;
			bool is_for_io;
			struct slice caller; /* only in text, while it is being read */
		} blocked;
		struct {
			uint64_t address;  /* in the kernel; 0 if only the name is known */
			struct slice name; /* empty if only the address is known */
			uint64_t timer;    /* tells timers apart; text may show it hashed */
		} timer_callback;
		struct {
			uint32_t number;   /* the irq, or a softirq's vector */
			struct slice name; /* of an irq's handler */
		} interrupt;
		struct file_lock_event file_lock;
		struct connect_event connect;
		struct slice marker;
		struct {
			int32_t global_tid, old_global_tid;
		} exec;
		struct timer_range {
			uint64_t earliest,
				latest; /* it expires in between, on the clock of `time` */
		} timer_expiry;
		struct {
			uint64_t address, second_address;
			uint32_t operation; /* with its private and clock flags */
			uint32_t value;
			bool has_timeout; /* meaningful for waits only */
		} futex;
		int64_t futex_result;
		struct {
			uint64_t address;
			uint32_t flags; /* the kernel's LCB_F_ bits */
		} lock;
		struct {
			uint32_t device; /* major << 20 | minor */
			uint32_t sector_count;
			uint64_t sector;
			struct slice rwbs;
		} block;

		struct {
			enum task_state state;        /* of a switch-out */
			int32_t other_pid, other_tid; /* the next or previous task, or UNKNOWN_ID */
		} switch_record;
		struct {
			struct slice comm;
			bool is_exec;
			bool is_by_itself; /* so the thread was running */
		} rename;
		struct {
			int32_t parent_pid, parent_tid;
			bool is_synthesized;
		} fork;
		struct mapping_event mapping;
		struct {
			uint64_t start, length;
			struct slice name;
		} kernel_symbol;
		struct {
			uint64_t until; /* when the hole ends; NO_TIME if it lasts to the capture's
			                   end */
			uint64_t count;
		} lost;
	};
};

/* A thread leaves its CPU, though it could go on. */
static inline bool event_is_preemption(const struct event *event)
{
	return event->kind == EVENT_SWITCH && event->sched_switch.prev_state == TASK_RUNNABLE &&
	       event->sched_switch.prev.global_tid != 0;
}
