/* sched_switch's prev_state, which kernels have encoded in four ways. */
#pragma once

#include "model/event.h"

enum { TODAYS_PREEMPTED = 256 }; /* the bit above the table */

enum state_quirk {
	STATES_AS_PRINTED,
	STATES_INDEXED, /* the number of the bit, counted from 1, in place of the bit */
	STATES_SHIFTED, /* one bit too high */
};

/* Which bits mean what. */
struct state_encoding {
	enum state_quirk quirk;
	uint32_t sleeping, uninterruptible, stopped, dead, idle;
	uint32_t no_load; /* turns an uninterruptible sleep into an idle one */
	uint32_t other;   /* in the table, but of no consequence, such as "killable" */
};

/* `print_format` holds the kernel's table of letters; without one, today's is assumed. */
struct state_encoding state_encoding_of(const char *print_format, enum state_quirk quirk);

/* The kernels whose values contradict their own table are known by release, which may be NULL. */
enum state_quirk state_quirk_of(const char *kernel_release);

/* Whether SWITCH records say that a task stayed runnable. */
bool switch_records_mark_preemption(const char *kernel_release);

/* `comm` is the leaving task's. A value that only one quirk explains sets that quirk. */
enum task_state state_decode(struct state_encoding *encoding, uint64_t value, struct slice comm);
