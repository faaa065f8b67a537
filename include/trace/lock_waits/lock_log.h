/* Every wait that may be for a lock, with what the events say about the word it waited on. */
#pragma once

#include "base/int_map.h"
#include "base/interner.h"
#include "model/lock_report.h"
#include "trace/trace.h"

/* An address, as one kind of call waited on it; or a range of a file, whose inode is `address`. */
struct lock_word {
	struct word_key {
		uint64_t address;
		int32_t pid;        /* UNKNOWN_ID for a kernel lock or a file */
		uint32_t operation; /* futex(2)'s, with its flags */
	} key;
	enum lock_evidence evidence;
	stack_id seen_from; /* any stack of its process, to name it by */
	bool is_java_lock;  /* the address is that of its object, and no futex's */
	bool has_values;
	uint32_t lowest_value, highest_value; /* that waiters expected to find there */
	uint32_t device;                      /* of a file */
};

enum wait_ending {
	ENDED_BY_THREAD, /* which released or signalled */
	ENDED_ALONE,     /* by a timeout, a signal handler or the process's death */
	ENDED_UNSEEN,
	ENDED_NEVER,
};

struct lock_wait {
	uint64_t start, end; /* wake-up latency is left out, where that is known */
	thread_id thread;
	comm_id comm;
	stack_id stack;
	stack_id later_stack; /* of its next futex call, which may unwind better */
	thread_id waker;
	stack_id wake_stack;
	uint32_t word;   /* NO_ID without an address */
	uint32_t convoy; /* equal for the waits of one lock that only behaviour shows; else 0 */
	uint8_t ending;
	uint8_t kind, certainty; /* see lock_kinds.h */
	bool is_timed : 1;
	bool is_deduced : 1;  /* its waker was found by elimination */
	bool is_doubtful : 1; /* records were lost meanwhile */
	uint8_t timeouts : 3; /* how many sleeps before its last ended in a backoff */
	bool ends_on_timeout : 1;
	bool polls : 1;          /* for a file lock, with sleeps between its tries */
	bool is_unexplained : 1; /* it may be for a lock or for a signal */
	bool ends_at_exit : 1;   /* no wakeup was recorded, but a thread ended just then */
	bool is_stuck : 1;       /* see stuck_processes.h */
	bool only_spins : 1;     /* on a kernel lock */
};

/* Of a kernel or file lock that events name. One wait may see several. */
struct lock_release {
	uint64_t time;
	uint64_t since; /* when the lock was granted; 0 if that is unknown */
	thread_id thread;
	stack_id stack;
	uint32_t word;
};

struct file_request {
	uint64_t time;
	size_t order; /* in the capture */
	thread_id thread;
	stack_id stack;
	struct file_lock_event lock;
};

/* A zeroed log is empty. Set `trace` before the first event. */
struct lock_log {
	struct trace *trace;
	VEC(struct lock_wait) waits; /* those of one thread are in the order of their ends */
	VEC(struct lock_word) words;
	VEC(struct lock_release) releases;
	VEC(struct file_request) file_requests;
	struct int_map new_tids; /* of the threads that were created during the capture */
	bool has_kernel_names, has_sleeps;

	/* Private. */
	struct interner word_keys, wake_keys;
	VEC(struct wake_call) wake_calls;
	VEC(struct lock_caller) callers; /* by thread_id */
};

#define LOCK_LOG_STACKS                                                                            \
	(SWITCH_STACKS | WAKER_STACKS | EVENT_BIT(EVENT_FUTEX_ENTER) |                             \
	 EVENT_BIT(EVENT_LOCK_BEGIN) | EVENT_BIT(EVENT_FLOCK) | EVENT_BIT(EVENT_POSIX_LOCK))

/* Has its trace prefetch what the log keeps for each thread. */
void lock_log_expect_threads(struct lock_log *log);
void lock_log_deinit(struct lock_log *log);
void lock_log_add_interval(struct lock_log *log, const struct interval *interval);
void lock_log_add_event(struct lock_log *log, const struct event *event, thread_id thread,
                        stack_id stack);

/* Closes the kernel locks still contended. Call it after trace_finish(). */
void lock_log_finish(struct lock_log *log);

static inline bool task_state_is_sleep(enum task_state state)
{
	return state == TASK_SLEEPING || state == TASK_UNINTERRUPTIBLE;
}

/* How a sleep with this kind of waker ended. */
enum wait_ending lock_log_ending(const struct lock_log *log, enum waker_kind waker, bool is_open);

static inline const struct lock_word *lock_wait_word(const struct lock_log *log,
                                                     const struct lock_wait *wait)
{
	return wait->word == NO_ID ? NULL : &log->words.items[wait->word];
}
