/* All that the tracker knows about one thread. */
#pragma once

#include "model/interval.h"

enum phase { PHASE_UNSEEN, PHASE_ON_CPU, PHASE_OFF_CPU, PHASE_ENDED };

/* Why a thread is in PHASE_OFF_CPU. */
enum wait_cause {
	WAIT_SWITCHED_OUT,
	WAIT_CREATED,
	WAIT_FIRST_SEEN, /* a wake event named it before anything else did */
	WAIT_THROUGHOUT, /* it has no events, and was found asleep */
	WAIT_LOST_TRACK, /* it was running, and its switch-out is missing */
};

struct wake {
	bool is_recorded;  /* if not, the rest means nothing */
	bool follows_loss; /* records were lost between the start of the wait and this */
	int32_t target_cpu;
	uint64_t time;
	struct waker waker;
};

struct wait {
	enum wait_cause cause;
	enum task_state task_state;
	stack_id stack;
	comm_id comm;
	struct wake waking, wakeup;
	uint64_t renamed_at;  /* by itself, so it ran meanwhile; 0 if it was not */
	bool is_still_asleep; /* it was found so at the end */
	bool awaits_record;   /* the SWITCH record that repeats the tracepoint has yet to come */
};

/* What a thread did on its way off the CPU that bears on the wait to come. */
struct departure {
	struct wake waking;              /* it was woken before it had left */
	struct timer_range timer_expiry; /* 0 if it set no timer */
	stack_id stack;                  /* of a `context-switches` sample */
};

struct task {
	struct thread thread;
	thread_id id;
	char name[16];       /* a copy of `thread.comm` if it fits, which saves two cache misses */
	uint8_t name_length; /* 0 if it does not */

	enum phase phase;
	uint64_t since;                           /* when the phase began */
	uint64_t last_seen;                       /* on a CPU */
	int32_t cpu;                              /* where it runs, or last ran */
	bool saw_switch_in, saw_switch_in_record; /* of the current run */
	bool has_exited;                          /* EXIT comes before the last switch */
	bool saw_last_switch;
	bool has_intervals;
	bool is_marker; /* see MARKER_COMM */
	struct wait wait;
	struct departure departure;

	/* Until a thread is known to be traced, its switch-in is only noted. */
	struct {
		bool is_noted;
		int32_t cpu;
		uint64_t time;
	} early_switch_in;

	/* The rest belongs to the task table. */
	bool saw_tid, saw_global_tid; /* as opposed to assuming that one equals the other */
	struct task *next_sibling;    /* a chain from the process's leader */
	bool is_replaced;             /* a leader whose ids went to a thread that execs */
	comm_id shown_comm;           /* what text last printed as its name */
	bool has_parent, is_child_of_kthreadd;
	bool saw_user_code, saw_kernel_only_stack;
};

static inline bool task_is_gone(const struct task *task)
{
	return task->has_exited || task->phase == PHASE_ENDED;
}
