/*
 * What the CPUs did, and so why a thread was runnable. A trace that keeps HISTORY_CPUS has all of
 * it in `trace->cpus`, to be asked afterwards. Otherwise a log keeps only the recent past, and is
 * asked about each interval as that arrives.
 */
#pragma once

#include "trace/cpus/crowds.h"
#include "trace/cpus/idleness.h"
#include "trace/cpus/interrupts.h"
#include "trace/cpus/quotas.h"
#include "trace/occupancy.h"

enum cpu_detail {
	CPUS_UNWATCHED,
	CPUS_RECENT, /* but no occupants, unless the capture shows them all */
	CPUS_RECENT_OCCUPANTS,
	CPUS_WHOLE,
};

/* What a thread had from some time on. */
struct standing {
	uint64_t since;
	int32_t priority, pid;
	uint32_t cgroup;
	group_id group;
};

struct cpu_log {
	struct trace *trace;
	struct occupancy occupancy;
	struct interrupts interrupts;
	struct throttlings throttlings; /* within the selected time; filled by cpu_log_finish() */

	/* Private. */
	bool keeps_all, keeps_occupants, follows_queues, is_finished;
	bool reads_stacks; /* of preemptions, which may show throttling */
	bool saw_fair_server;
	struct idleness idleness;
	struct crowds crowds;
	struct quotas quotas;
	struct int_map timer_functions; /* by address: their kernel_marks, and MARK_HANDLER */
	VEC(uint64_t) deadline_timers;  /* by CPU: when one last expired */
	VEC(struct thread_standings {
		struct standing latest;
		bool has_standing;
		VEC(struct standing) earlier;
		stack_id preemption; /* the kernel stack of the latest, with `reads_stacks` */
	}) standings;                /* by thread */
};

/* Unless CPUS_UNWATCHED, observes `trace` and sets its `cpus`. It must be the first observer. */
void cpu_log_init(struct cpu_log *log, struct trace *trace, enum cpu_detail detail);
void cpu_log_deinit(struct cpu_log *log);

/* Whether the trace should have `stacks`, for the names of timers and of interrupts. */
bool cpu_log_wants_names(const struct capture_info *info);

/* Call it after trace_finish(). */
void cpu_log_finish(struct cpu_log *log);

/* A finished log changes only in what its searches remember. A borrower has that to itself. */
void cpu_log_borrow(struct cpu_log *borrower, const struct cpu_log *log);
void cpu_log_give_back(struct cpu_log *borrower);

/* The cpu_insights that the capture gives. */
unsigned cpu_log_insights(const struct cpu_log *log);

/* The latest that began by `time`, or else the first. NULL if the thread was never scheduled. */
const struct standing *cpu_log_standing(const struct cpu_log *log, thread_id thread, uint64_t time);

/* The kernel's priority of a thread at a time, with any inherited boost; or UNKNOWN_PRIORITY. */
static inline int32_t cpu_log_priority(const struct cpu_log *log, thread_id thread, uint64_t time)
{
	const struct standing *standing = cpu_log_standing(log, thread, time);
	return standing ? standing->priority : UNKNOWN_PRIORITY;
}

/* The part of a time in which some CPU is known to have idled. */
static inline struct spare_time cpu_log_spare(struct cpu_log *log, uint64_t from, uint64_t to)
{
	return log->trace->info->scope == SCOPE_TASKS || from == to
	               ? (struct spare_time){0}
	               : idleness_spare(&log->idleness, from, to);
}

/* Says that throttling cannot be ruled out, and what would settle it, if `split` leaves it open. */
void cpu_log_advise(const struct cpu_log *log, const struct runnable_split *split,
                    struct findings *findings);
