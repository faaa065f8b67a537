/* What went wrong in some captures. A report owns its strings, so it outlasts their traces. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"
#include "model/cause.h"
#include "model/findings.h"

/*
 * A cause is listed if it took one of the threads' waits NOTABLE_WAIT_NS; or if it took the threads
 * of one name a fifth of their time at work, and a twentieth of the time examined or
 * NOTABLE_SUM_NS.
 */
#define NOTABLE_WAIT_NS (250 * NS_PER_MS)
#define NOTABLE_SUM_NS NS_PER_S
#define LEAST_DELAY_NS (20 * NS_PER_MS)
enum { NOTABLE_PART_OF_WORK = 5, NOTABLE_PART_OF_WINDOW = 20 };

/* Waiting for a CPU is ordinary enough to need this share of the work, and twice the rest. */
#define CPU_SHARE_OF_WORK 0.3

/* A cause that is too small for all that is listed if it took so much of a burst's work. */
#define SHORTEST_BURST_NS NS_PER_S
#define LEAST_BURST_DELAY_NS (500 * NS_PER_MS)
#define BURST_SHARE_OF_WORK 0.4

struct victim {
	struct actor actor;
	thread_id thread; /* in the capture's history */
	uint64_t delay_ns;
	bool is_bystander; /* it is not of the culprit's own cgroup or program */
};

struct diagnosis {
	struct cause cause;         /* its delay is the victims' sum */
	VEC(struct victim) victims; /* by falling delay */
	struct worst_delay {
		struct victim victim; /* with its delay in this one wait */
		uint64_t start, end;
	} worst;
	struct window burst;         /* if not empty, all the figures are of this time alone */
	uint64_t periods, period_ns; /* of throttling; each 0 if unknown */
	uint32_t capture;            /* an index into the report's captures */
	const char *next;            /* a command that shows the detail; cmd/ words it */
};

/* A function or a kind of wait, and the time of the threads of one name in it. */
struct time_use {
	const char *comm;
	const char *what; /* NULL for running time that no sample fell in */
	uint64_t ns;
};

struct examined_capture {
	const char *name, *host;          /* `host` may be NULL */
	uint64_t start, end;              /* of the time examined */
	uint32_t threads, silent_threads; /* the latter slept throughout, and left no event */
	uint64_t unexplained_ns;          /* uninterruptible, for no known reason */
	bool has_doubt; /* much waiting may be a stall that the capture cannot name */

	/* Of the selected threads, without the kernel's and the recorder. */
	uint64_t running_ns, runnable_ns, waiting_ns, idle_ns, unknown_ns;
	VEC(struct time_use) hottest; /* by falling time */
	unsigned unchecked;           /* a bit for each cause_kind that the capture cannot show */
};

/* Such a stall leaves the user with nothing to change, so it must not hide other answers. */
static inline bool is_anonymous_crowding(const struct cause *cause)
{
	return cause->kind == CAUSE_CPU_CONTENTION && !cause->culprit.activity.actor.comm &&
	       cause->evidence != KNOWN_FROM_REGULARITY;
}

/* A zeroed report is empty. */
struct diagnosis_report {
	VEC(struct diagnosis) diagnoses; /* stalls first, then by falling delay */
	VEC(struct examined_capture) captures;
	struct findings findings;
	struct arena strings;
};

void diagnosis_report_deinit(struct diagnosis_report *report);

/* Call it after adding diagnoses. */
void diagnosis_report_sort(struct diagnosis_report *report);
