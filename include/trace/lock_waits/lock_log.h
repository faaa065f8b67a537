/* Every wait on a futex or a kernel lock, with what the events say about the word it waited on. */
#pragma once

#include "base/interner.h"
#include "model/lock_report.h"
#include "trace/trace.h"

/* An address, as one kind of call waited on it. */
struct lock_word {
	struct word_key {
		uint64_t address;
		int32_t pid;        /* UNKNOWN_ID for a kernel lock */
		uint32_t operation; /* futex(2)'s, with its flags; or contention_begin's flags */
	} key;
	enum lock_evidence evidence;
	stack_id seen_from; /* any stack of its process, to name it by */
	bool has_values;
	uint32_t lowest_value, highest_value; /* that waiters expected to find there */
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
	uint32_t word; /* NO_ID without an address */
	uint8_t ending;
	uint8_t kind, certainty; /* see lock_kinds.h */
	bool is_timed : 1, is_retried : 1;
	bool is_deduced : 1;  /* its waker was found by elimination */
	bool is_doubtful : 1; /* records were lost meanwhile */
	uint8_t timeouts : 3; /* how many sleeps before its last ended in a backoff; see backoff.h
	                       */
	bool ends_on_timeout : 1;
};

/* A wakeup in the middle of a contended kernel lock. */
struct kernel_release {
	uint64_t time;
	thread_id waker;
	stack_id stack;
	uint32_t word;
};

/* A zeroed log is empty. Set `trace` before the first event. */
struct lock_log {
	struct trace *trace;
	VEC(struct lock_wait) waits; /* those of one thread are in the order of their ends */
	VEC(struct lock_word) words;
	VEC(struct kernel_release) kernel_releases; /* by address, once it is finished */
	VEC(uint64_t) kernel_sleep_ns; /* on kernel locks that no event names, by thread_id */
	bool has_kernel_names, has_sleeps;

	/* Private. */
	struct interner word_keys, wake_keys;
	VEC(struct wake_call) wake_calls;
	VEC(struct lock_caller) callers; /* by thread_id */
};

#define LOCK_LOG_STACKS                                                                            \
	(SWITCH_STACKS | WAKER_STACKS | EVENT_BIT(EVENT_FUTEX_ENTER) | EVENT_BIT(EVENT_LOCK_BEGIN))

void lock_log_deinit(struct lock_log *log);
void lock_log_add_interval(struct lock_log *log, const struct interval *interval);
void lock_log_add_event(struct lock_log *log, const struct event *event, thread_id thread,
                        stack_id stack);

/* Closes the kernel locks still contended. Call it after trace_finish(). */
void lock_log_finish(struct lock_log *log);

static inline const struct lock_word *lock_wait_word(const struct lock_log *log,
                                                     const struct lock_wait *wait)
{
	return wait->word == NO_ID ? NULL : &log->words.items[wait->word];
}
