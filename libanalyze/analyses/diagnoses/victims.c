/* Completes a diagnosis from the losses that it lists. */
#include "listing.h"
#include "trace/cpus/cpu_log.h"

enum { MAX_VIA = 8 };

static int longer_delay_first(const void *a, const void *b)
{
	const struct victim *left = a, *right = b;
	return COMPARE(right->delay_ns, left->delay_ns) ?: COMPARE(left->thread, right->thread);
}

static struct victim victim_of(const struct graph *graph, thread_id thread, uint64_t ns,
                               struct arena *strings)
{
	struct victim victim = {thread_actor(graph->history->trace, thread), thread, ns};
	victim.actor.comm = arena_string(strings, victim.actor.comm);
	return victim;
}

static void add_victims(const struct examination *examination, const struct loss_list *notable,
                        struct diagnosis *diagnosis, struct arena *strings)
{
	SCOPED(int_map) places = {0};
	const struct culprit *culprit = &diagnosis->cause.culprit;
	diagnosis->cause.delay_ns = diagnosis->cause.count = 0;
	VEC_EACH (index, &notable->losses) {
		const struct loss *loss = &examination->blame.losses.items[*index];
		/* What a lock's holder lost to its other holders is beside the point. */
		if (diagnosis->cause.kind == CAUSE_LOCK && loss->thread == culprit->thread &&
		    !culprit->activity.actor.is_several && notable->losses.count > 1)
			continue;
		struct victim *victim =
			vec_slot(&diagnosis->victims, int_map_place(&places, loss->thread));
		if (!victim->delay_ns)
			*victim = victim_of(examination->graph, loss->thread, 0, strings);
		victim->delay_ns += loss->ns;
		diagnosis->cause.delay_ns += loss->ns;
		diagnosis->cause.count += loss->count;
		if (loss->worst_ns > diagnosis->worst.victim.delay_ns)
			diagnosis->worst =
				(struct worst_delay){{victim->actor, loss->thread, loss->worst_ns},
			                             loss->worst.from,
			                             loss->worst.to};
	}
	vec_sort(&diagnosis->victims, longer_delay_first);
}

static bool is_culprit_or_victim(const struct graph *graph, const struct diagnosis *diagnosis,
                                 thread_id thread)
{
	VEC_EACH (victim, &diagnosis->victims)
		if (victim->thread == thread)
			return true;
	thread_id culprit = diagnosis->cause.culprit.thread;
	return thread == culprit || (diagnosis->cause.kind == CAUSE_DEPENDENCY &&
	                             diagnosis->cause.culprit.threads > 1 && culprit != NO_THREAD &&
	                             graph->roles.of[thread].role == graph->roles.of[culprit].role);
}

void add_via(const struct examination *examination, struct diagnosis_report *report, size_t first)
{
	SCOPED(int_map) of_cause = {0};
	for (size_t i = first; i < report->diagnoses.count; i++)
		int_map_set_id(&of_cause, report->diagnoses.items[i].blamed_cause, i);
	const struct int_map *via = &examination->blame.via_ns;
	for (size_t i = 0; via->slots && i <= via->mask; i++) {
		uint32_t known = int_map_id(&of_cause, via->slots[i].key >> 32);
		if (!via->slots[i].value || known == NO_ID)
			continue;
		struct diagnosis *diagnosis = &report->diagnoses.items[known];
		thread_id thread = (thread_id)via->slots[i].key;
		if (via->slots[i].value >= diagnosis->cause.delay_ns / 100 &&
		    !is_culprit_or_victim(examination->graph, diagnosis, thread))
			vec_push(&diagnosis->via, victim_of(examination->graph, thread,
			                                    via->slots[i].value, &report->strings));
	}
	for (size_t i = first; i < report->diagnoses.count; i++) {
		vec_sort(&report->diagnoses.items[i].via, longer_delay_first);
		report->diagnoses.items[i].via.count =
			MIN(report->diagnoses.items[i].via.count, MAX_VIA);
	}
}

/* Whether most of a thread's long waits for a CPU end one usual period apart. */
static bool waits_by_the_clock(const struct examination *examination, thread_id thread)
{
	uint64_t previous_end = 0, waits = 0, regular = 0;
	struct history_cursor cursor =
		history_seek(examination->graph->history, thread, examination->window.from,
	                     examination->window.to);
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		if (!state_is_runnable(slice.interval->state) ||
		    slice.end - slice.start < 2 * PERIOD_TOLERANCE_NS)
			continue;
		waits++;
		regular += slice.end - previous_end + PERIOD_TOLERANCE_NS - USUAL_PERIOD_NS <=
		           2 * PERIOD_TOLERANCE_NS;
		previous_end = slice.end;
	}
	return regular >= LEAST_REGULAR_WAITS && regular > waits / 2;
}

struct culprit nobody(const struct examination *examination)
{
	return (struct culprit){.activity.actor =
	                                thread_actor(examination->graph->history->trace, NO_THREAD),
	                        .thread = NO_THREAD};
}

static void add_quota(const struct examination *examination, struct diagnosis *diagnosis)
{
	struct cause *cause = &diagnosis->cause;
	VEC_EACH (throttling, &examination->graph->history->trace->cpus->throttlings.list) {
		if (cause->kind != CAUSE_THROTTLED)
			break;
		if (throttling->cgroup
		            ? strcmp(throttling->cgroup, cause->culprit.cgroup ?: "") != 0
		            : throttling->pid != cause->culprit.activity.actor.pid)
			continue;
		diagnosis->periods = MAX(diagnosis->periods, throttling->periods);
		diagnosis->period_ns = throttling->period_ns;
	}
	/* Regularity proves no throttling, but is reason enough not to blame whoever ran meanwhile.
	 */
	for (size_t i = 0;
	     cause->may_be_throttling && i < MIN(diagnosis->victims.count, LEAST_REGULAR_WAITS);
	     i++)
		cause->is_periodic |=
			waits_by_the_clock(examination, diagnosis->victims.items[i].thread);
	if (cause->is_periodic) {
		cause->kind = CAUSE_CPU_CONTENTION;
		cause->culprit = cause->origin = nobody(examination);
		cause->accomplices = NULL;
	}
}

void add_diagnosis(struct examination *examination, struct diagnosis diagnosis,
                   const struct loss_list *notable, struct diagnosis_report *report)
{
	diagnosis.capture = report->captures.count;
	if (examination->is_of_burst)
		diagnosis.burst = examination->window;
	add_victims(examination, notable, &diagnosis, &report->strings);
	/* In an exhausted pool, those in front are no different from those behind. */
	const struct thread_role *roles = examination->graph->roles.of;
	if (diagnosis.cause.kind == CAUSE_QUEUE && diagnosis.victims.count &&
	    diagnosis.cause.origin.thread != NO_THREAD &&
	    roles[diagnosis.cause.origin.thread].role ==
	            roles[diagnosis.victims.items[0].thread].role)
		diagnosis.cause.origin = nobody(examination);
	add_quota(examination, &diagnosis);
	thread_id front = diagnosis.cause.culprit.thread;
	diagnosis.cause.is_behind_real_time =
		diagnosis.cause.rule == WAIT_RUNNABLE && front != NO_THREAD &&
		cpu_log_priority(examination->graph->history->trace->cpus, front,
	                         diagnosis.worst.start) < FIRST_NORMAL_PRIORITY;
	vec_push(&report->diagnoses, diagnosis);
}
