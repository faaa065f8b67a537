/* Waits for a CPU that are one fault, though blame has them under several causes. */
#include "base/majority.h"
#include "listing.h"
#include "trace/cpus/cpu_log.h"

/* Threads that do little and wake each other often meet on a CPU, though the machine mostly idles.
 */
static bool only_collide(const struct examination *examination, const struct loss_list *list)
{
	const struct blame *blame = &examination->blame;
	int64_t pinned_excess = 0;
	VEC_EACH (index, &list->losses) {
		const struct loss *loss = &blame->losses.items[*index];
		const struct blamed_cause *cause = &blame->causes.items[loss->cause];
		pinned_excess += (int64_t)loss->ns * (2 * cause->pinned_ns > cause->ns ? 1 : -1);
	}
	struct window window = examination->window;
	struct cpu_log *cpus = examination->graph->history->trace->cpus;
	return pinned_excess < 0 &&
	       2 * cpu_log_spare(cpus, window.from, window.to).ns > window.to - window.from;
}

/* The program that another waited behind, if that is in no diagnosis yet; or NO_ID. */
static role_id unlisted_program(const struct examination *examination, uint32_t index)
{
	const struct loss *loss = &examination->blame.losses.items[index];
	const struct cause_key *key = &examination->blame.causes.items[loss->cause].key;
	const struct thread_role *roles = examination->graph->roles.of;
	return !examination->is_listed[index] && key->kind == CAUSE_CPU_CONTENTION &&
	                       !key->is_in_own_process &&
	                       key->role != roles[roles[loss->thread].family].program
	               ? key->role
	               : NO_ID;
}

void add_scattered_hog(struct examination *examination, struct diagnosis_report *report)
{
	struct blame *blame = &examination->blame;
	struct majority programs = {0};
	for (uint32_t i = 0; i < blame->losses.count; i++)
		if (unlisted_program(examination, i) != NO_ID)
			majority_vote(&programs, unlisted_program(examination, i),
			              blame->losses.items[i].ns);
	struct blamed_cause all = {.key = {.role = majority_leader(&programs).candidate,
	                                   .kind = CAUSE_CPU_CONTENTION,
	                                   .rule = WAIT_RUNNABLE}};
	VEC_EACH (cause, &blame->causes) {
		size_t before = all.losses.count;
		VEC_EACH (loss, &cause->losses)
			if (unlisted_program(examination, *loss) == all.key.role)
				vec_push(&all.losses, *loss);
		if (all.losses.count == before)
			continue;
		all.ns += cause->ns;
		VEC_EACH (suspect, &cause->suspects)
			vec_push(&all.suspects, *suspect);
	}
	AUTO_VEC struct loss_list notable = {0};
	keep_notable(examination, all.losses.items, all.losses.count, &notable);
	if (notable.losses.count) {
		struct cause cause = blame_describe_part(blame, &all, &report->strings);
		cause.culprit.cgroup = NULL;
		add_diagnosis(examination,
		              (struct diagnosis){cause, .blamed_cause = NO_ID,
		                                 .key = (const void *)arena_copy(
							 &report->strings, BYTES_OF(all.key))},
		              &notable, report);
	}
	vec_deinit(&all.losses);
	vec_deinit(&all.suspects);
}

void add_crowd(struct examination *examination, struct diagnosis_report *report)
{
	const struct blame *blame = &examination->blame;
	AUTO_VEC struct loss_list rest = {0}, notable = {0};
	for (uint32_t i = 0; i < blame->losses.count; i++)
		if (!examination->is_listed[i] &&
		    blame->causes.items[blame->losses.items[i].cause].key.kind ==
		            CAUSE_CPU_CONTENTION &&
		    !is_own_crowd(examination, &blame->losses.items[i]))
			vec_push(&rest.losses, i);
	keep_notable(examination, rest.losses.items, rest.losses.count, &notable);
	if (!notable.losses.count || only_collide(examination, &notable))
		return;
	AUTO_FREE bool *is_in_front = NEW_ARRAY(bool, blame->causes.count);
	uint32_t crowd = 0;
	struct majority cgroups = {0}, fronts = {0};
	uint64_t ns = 0;
	VEC_EACH (index, &notable.losses) {
		const struct loss *loss = &blame->losses.items[*index];
		crowd += !is_in_front[loss->cause];
		is_in_front[loss->cause] = true;
		majority_vote(&cgroups, (uintptr_t)blame->causes.items[loss->cause].key.name,
		              loss->ns);
		majority_vote(&fronts, loss->cause, loss->ns);
		ns += loss->ns;
	}
	uint32_t leader = majority_leader(&fronts).candidate;
	struct cause cause = blame_describe(&examination->blame, leader, &report->strings);
	struct seat cgroup = majority_leader(&cgroups);
	const char *name = cause.culprit.cgroup;
	cause.culprit = cause.origin = nobody(examination);
	cause.accomplices = NULL;
	cause.crowd = crowd;
	if (2 * cgroup.votes > ns && cgroup.candidate &&
	    cgroup.candidate == (uintptr_t)blame->causes.items[leader].key.name)
		cause.culprit.cgroup = name;
	add_diagnosis(examination, (struct diagnosis){cause, .blamed_cause = NO_ID}, &notable,
	              report);
}

/* A storm of short processes always has one that is ready to run. A server works for its clients.
 */
static bool is_batch(const struct graph *graph, thread_id thread)
{
	if (graph->roles.of[thread].family != graph->roles.of[thread].leader)
		return true;
	struct thread_totals totals = trace_thread_totals(graph->history->trace, thread);
	return !roles_has_clients(&graph->roles, thread) &&
	       !has_share(totals.ns[STATE_BLOCKED], CHANCE_SHARE, totals_span(&totals));
}

static bool mostly_delays_batch(const struct graph *graph, const struct diagnosis *diagnosis)
{
	uint64_t ns = 0;
	VEC_EACH (victim, &diagnosis->victims)
		ns += is_batch(graph, victim->thread) ? victim->delay_ns : 0;
	return 2 * ns > diagnosis->cause.delay_ns;
}

static bool is_for_cpu(const struct diagnosis *diagnosis)
{
	return diagnosis->cause.rule == WAIT_RUNNABLE &&
	       diagnosis->cause.culprit.thread != NO_THREAD;
}

static role_id job_of(const struct graph *graph, thread_id thread)
{
	return graph->roles.of[graph->roles.of[thread].family].program;
}

static bool is_behind_own_job(const struct graph *graph, const struct diagnosis *diagnosis)
{
	return job_of(graph, diagnosis->victims.items[0].thread) ==
	       job_of(graph, diagnosis->cause.culprit.thread);
}

/* A hog also waits behind itself, and behind the server that it starves. That is the same fault. */
static bool is_hogs_complaint(const struct graph *graph, const struct diagnosis *diagnosis)
{
	if (!is_for_cpu(diagnosis))
		return diagnosis->cause.crowd;
	return is_behind_own_job(graph, diagnosis) ||
	       (mostly_delays_batch(graph, diagnosis) &&
	        !is_batch(graph, diagnosis->cause.culprit.thread));
}

void drop_hogs_complaints(const struct graph *graph, struct diagnosis_report *report, size_t first)
{
	SCOPED(int_map) hogs = {0};
	struct diagnosis *diagnoses = report->diagnoses.items;
	for (size_t i = first; i < report->diagnoses.count; i++)
		if (is_for_cpu(&diagnoses[i]) && !is_behind_own_job(graph, &diagnoses[i]) &&
		    !mostly_delays_batch(graph, &diagnoses[i]) &&
		    !graph->roles.of[diagnoses[i].cause.culprit.thread].accepts)
			int_map_set(&hogs, job_of(graph, diagnoses[i].cause.culprit.thread), 1);
	size_t kept = first;
	for (size_t i = first; i < report->diagnoses.count; i++) {
		if (int_map_get(&hogs, job_of(graph, diagnoses[i].victims.items[0].thread)) &&
		    is_hogs_complaint(graph, &diagnoses[i]))
			diagnosis_deinit(&diagnoses[i]);
		else
			diagnoses[kept++] = diagnoses[i];
	}
	report->diagnoses.count = kept;
}
