/* Groups the blame of a capture into diagnoses. */
#include "base/majority.h"
#include "base/weighed_id.h"
#include "examination.h"
#include "trace/cpus/cpu_log.h"

/* Each burst costs another look at part of the history. */
enum { MAX_BURSTS = 4, MAX_VIA = 8 };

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

/* Gives each diagnosis from `first` on the threads that its delay mostly came through. */
static void add_via(const struct examination *examination, struct diagnosis_report *report,
                    size_t first)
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

static struct culprit nobody(const struct examination *examination)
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

static void add_diagnosis(struct examination *examination, struct diagnosis diagnosis,
                          const struct loss_list *notable, struct diagnosis_report *report)
{
	diagnosis.capture = report->captures.count;
	if (examination->is_of_burst)
		diagnosis.burst = examination->window;
	add_victims(examination, notable, &diagnosis, &report->strings);
	/* In an exhausted pool, those in front are no different from those behind. */
	const struct thread_role *roles = examination->graph->roles.of;
	if (diagnosis.cause.kind == CAUSE_QUEUE && diagnosis.victims.items &&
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

static void add_cause(struct examination *examination, uint32_t index,
                      struct diagnosis_report *report)
{
	const struct blamed_cause *cause = &examination->blame.causes.items[index];
	AUTO_VEC struct loss_list notable = {0};
	if (cause->key.kind <= CAUSE_DEPENDENCY && cause->key.rule != WAIT_BRIEF_QUEUE &&
	    cause->ns >= LEAST_DELAY_NS)
		keep_notable(examination, cause->losses.items, cause->losses.count, &notable);
	if (notable.losses.count)
		add_diagnosis(examination,
		              (struct diagnosis){
				      blame_describe(&examination->blame, index, &report->strings),
				      .blamed_cause = index,
				      .key = (const void *)arena_copy(&report->strings,
		                                                      BYTES_OF(cause->key))},
		              &notable, report);
}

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

/* A hog may be one program in many cgroups, of which none is enough to be a culprit. */
static void add_scattered_hog(struct examination *examination, struct diagnosis_report *report)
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

/* Threads may be short of CPU behind many programs, of which none is enough to be a culprit. */
static void add_crowd(struct examination *examination, struct diagnosis_report *report)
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

/* Looks again at the time in which a cause was worst for the victims that were left out. */
static void add_burst(struct examination *whole, struct weighed_id unlisted,
                      struct diagnosis_report *report)
{
	uint32_t index = unlisted.id;
	SCOPED(examination)
	part = {whole->graph, whole->is_victim, find_burst(whole, index, unlisted.weight),
	        .is_of_burst = true};
	if (part.window.from == part.window.to)
		return;
	examine(&part);
	const struct blamed_cause *cause = &whole->blame.causes.items[index];
	uint32_t same = blame_find(&part.blame, &cause->key);
	if (same == NO_ID)
		return;
	SCOPED(int_map) listed = {0};
	VEC_EACH (loss, &cause->losses)
		int_map_set(&listed, whole->blame.losses.items[*loss].thread,
		            whole->is_listed[*loss]);
	VEC_EACH (loss, &part.blame.causes.items[same].losses)
		part.is_listed[*loss] = int_map_get(&listed, part.blame.losses.items[*loss].thread);
	size_t first = report->diagnoses.count;
	add_cause(&part, same, report);
	add_via(&part, report, first);
	if (first < report->diagnoses.count)
		report->diagnoses.items[first].blamed_cause = index;
}

static void add_bursts(struct examination *examination, struct diagnosis_report *report)
{
	const struct blame *blame = &examination->blame;
	AUTO_VEC VEC(struct weighed_id) unlisted = {0};
	for (uint32_t index = 0; index < blame->causes.count; index++) {
		uint64_t ns = 0;
		VEC_EACH (loss, &blame->causes.items[index].losses)
			ns += examination->is_listed[*loss] ? 0 : blame->losses.items[*loss].ns;
		enum cause_kind kind = blame->causes.items[index].key.kind;
		if (cause_is_stall(kind) && kind != CAUSE_STRAGGLER &&
		    blame->causes.items[index].key.rule != WAIT_BRIEF_QUEUE && ns >= LASTING_NS / 2)
			vec_push(&unlisted, (struct weighed_id){ns, index});
	}
	vec_sort(&unlisted, heavier_id_first);
	for (size_t i = 0; i < MIN(unlisted.count, MAX_BURSTS); i++)
		add_burst(examination, unlisted.items[i], report);
}

/* A storm of short processes always has one that is ready to run. */
static bool never_sleeps(const struct graph *graph, thread_id thread)
{
	if (graph->roles.of[thread].family != graph->roles.of[thread].leader)
		return true;
	struct thread_totals totals = trace_thread_totals(graph->history->trace, thread);
	return !has_share(totals.ns[STATE_BLOCKED], CHANCE_SHARE, totals_span(&totals));
}

static bool is_for_cpu(const struct diagnosis *diagnosis)
{
	return diagnosis->cause.rule == WAIT_RUNNABLE &&
	       diagnosis->cause.culprit.thread != NO_THREAD;
}

static bool is_behind_own_program(const struct graph *graph, const struct diagnosis *diagnosis)
{
	return graph->roles.of[diagnosis->victims.items[0].thread].program ==
	       graph->roles.of[diagnosis->cause.culprit.thread].program;
}

/* A hog also waits behind itself, and behind the server that it starves. That is the same fault. */
static bool is_hogs_complaint(const struct graph *graph, const struct diagnosis *diagnosis)
{
	if (!is_for_cpu(diagnosis))
		return diagnosis->cause.crowd;
	return is_behind_own_program(graph, diagnosis) ||
	       (never_sleeps(graph, diagnosis->victims.items[0].thread) &&
	        !never_sleeps(graph, diagnosis->cause.culprit.thread));
}

static void drop_hogs_complaints(const struct graph *graph, struct diagnosis_report *report,
                                 size_t first)
{
	SCOPED(int_map) hogs = {0};
	struct diagnosis *diagnoses = report->diagnoses.items;
	for (size_t i = first; i < report->diagnoses.count; i++)
		if (is_for_cpu(&diagnoses[i]) && !is_behind_own_program(graph, &diagnoses[i]) &&
		    !never_sleeps(graph, diagnoses[i].victims.items[0].thread))
			int_map_set(&hogs,
			            graph->roles.of[diagnoses[i].cause.culprit.thread].program, 1);
	size_t kept = first;
	for (size_t i = first; i < report->diagnoses.count; i++) {
		thread_id victim = diagnoses[i].victims.items[0].thread;
		if (int_map_get(&hogs, graph->roles.of[victim].program) &&
		    is_hogs_complaint(graph, &diagnoses[i]))
			diagnosis_deinit(&diagnoses[i]);
		else
			diagnoses[kept++] = diagnoses[i];
	}
	report->diagnoses.count = kept;
}

/* Every machine has scripts that sleep between their rounds. */
static bool is_scripts_pause(const struct examination *examination,
                             const struct blamed_cause *cause)
{
	const struct graph *graph = examination->graph;
	if (!cause->losses.count || cause->key.role == NO_ID)
		return false;
	thread_id script = examination->blame.losses.items[cause->losses.items[0]].thread;
	return program_meaning_of(interner_key(&graph->roles.names, cause->key.role).data)
	               .only_sleeps &&
	       !graph_is_asked_about(graph, script);
}

static void add_diagnoses(struct examination *examination, struct diagnosis_report *report)
{
	const struct blame *blame = &examination->blame;
	size_t first = report->diagnoses.count;
	for (uint32_t index = 0; index < blame->causes.count; index++)
		if (!blame->causes.items[index].key.is_of_children)
			add_cause(examination, index, report);
	add_scattered_hog(examination, report);
	add_crowd(examination, report);
	/* A supervisor waits for its children all day, so they are the answer of last resort. */
	bool has_answer = false;
	for (size_t i = first; i < report->diagnoses.count; i++)
		has_answer |= !is_anonymous_crowding(&report->diagnoses.items[i].cause);
	for (uint32_t index = 0; !has_answer && index < blame->causes.count; index++)
		if (blame->causes.items[index].key.is_of_children &&
		    !is_scripts_pause(examination, &blame->causes.items[index]))
			add_cause(examination, index, report);
	add_via(examination, report, first);
	add_bursts(examination, report);
	drop_hogs_complaints(examination->graph, report, first);
}

void diagnose(struct graph *graph, struct diagnosis_report *report)
{
	const struct trace *trace = graph->history->trace;
	AUTO_FREE bool *is_victim = list_victims(graph);
	uint64_t start = MAX(scheduler_start_time(trace->scheduler), graph->query->window.from),
		 end = MAX(start,
	                   MIN(scheduler_end_time(trace->scheduler), graph->query->window.to));
	SCOPED(examination)
	examination = {graph,
	               is_victim,
	               {start, end},
	               .capture = {.name = arena_string(&report->strings, trace->info->name),
	                           .host = arena_string(&report->strings, trace->info->hostname),
	                           .start = start,
	                           .end = end,
	                           .first_event = scheduler_start_time(trace->scheduler)}};
	examine(&examination);
	size_t first = report->diagnoses.count;
	add_diagnoses(&examination, report);
	size_t count = report->diagnoses.count - first;
	add_doubts(&examination, count ? report->diagnoses.items + first : NULL, count);
	list_hottest(&examination, &report->strings);
	vec_push(&report->captures, examination.capture);
	diagnosis_report_sort(report);
}
