/* What went wrong in some captures. A report owns its strings, so it outlasts their traces. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"
#include "model/cause.h"
#include "model/findings.h"
#include "model/prediction.h"

struct victim {
	struct actor actor;
	thread_id thread; /* in the capture's history */
	uint64_t delay_ns;
};

struct diagnosis {
	struct cause cause;         /* its delay is the victims' sum */
	VEC(struct victim) victims; /* by falling delay */
	VEC(struct victim) via;     /* the threads between them and the culprit; likewise */
	struct worst_delay {
		struct victim victim; /* with its delay in this one wait */
		uint64_t start, end;
	} worst;
	struct window burst;         /* if not empty, all the figures are of this time alone */
	uint64_t periods, period_ns; /* of throttling; each 0 if unknown */
	uint32_t capture;            /* an index into the report's captures */
	uint32_t blamed_cause;       /* its index in that capture's blame; NO_ID for a crowd */
	const struct cause_key *key; /* NULL for a crowd; it means nothing once its trace is gone */
	struct prediction gain;      /* from removing it; zeroed if there is none */
	const char *next;            /* a command that shows the detail; cmd/ words it */
};

/* A function or a kind of wait, and the time of the threads of one name in it. */
struct time_use {
	const char *comm;
	const char *what; /* NULL for running time that no sample fell in */
	uint64_t ns;
	uint32_t threads;
	int32_t tid;        /* of the first thread */
	bool has_namesakes; /* others of its role ran too, and its name has no number of its own */
};

struct examined_capture {
	const char *name, *host; /* `host` may be NULL */
	uint64_t start, end;     /* of the time examined */
	uint64_t first_event;
	uint32_t threads, silent_threads; /* the latter slept throughout, and left no event */
	uint64_t unexplained_ns;          /* uninterruptible, for no known reason */
	uint64_t uncertain_ns;            /* the most that one thread may have lost unseen */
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
	       !cause->is_periodic && !cause->crowd;
}

/* A zeroed report is empty. */
struct diagnosis_report {
	VEC(struct diagnosis) diagnoses; /* stalls first, then by falling delay */
	VEC(struct examined_capture) captures;
	struct findings findings;
	struct arena strings;
};

void diagnosis_deinit(struct diagnosis *diagnosis);
void diagnosis_report_deinit(struct diagnosis_report *report);

/* Call it after adding diagnoses. */
void diagnosis_report_sort(struct diagnosis_report *report);

enum outcome { OUTCOME_STALL, OUTCOME_NO_STALL, OUTCOME_UNKNOWN };

enum outcome diagnosis_report_outcome(const struct diagnosis_report *report);

/* Whether a stall may be missing from the report. */
bool capture_has_doubt(const struct examined_capture *capture);
