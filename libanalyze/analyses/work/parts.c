/* Groups the suspects of a work's blame under names that another capture has too. */
#include "parts.h"

#include <math.h>

#include "analyses/line_builder.h"
#include "base/weighed_id.h"
#include "frames/renames.h"
#include "frames/runtimes.h"
#include "model/thresholds.h"

/* A smaller part of its cause is not described on its own. */
#define DESCRIBED_SHARE 0.01

/* Any other perf on the machine may hold the locks that these take. */
static const char *const recorder_functions[] = {"perf_trace_", "perf_event_", NULL};

enum { MAX_VICTIMS = 8 };

struct sorting {
	const struct crew *crew;
	struct blame *blame;
	struct work *work;
	struct arena *strings;
	bool *is_helper; /* by role: the programs that the work runs in, or waits for */
	struct line_builder builder;
};

static bool is_for_cpu(const struct suspect_key *suspect)
{
	return suspect->rule == WAIT_RUNNABLE || (suspect->rule == WAIT_ORDINARY) ||
	       (state_is_runnable(suspect->state) && suspect->rule != WAIT_THROTTLED);
}

/* The thread in front was itself waiting for a CPU, too briefly for that to be a cause. */
static bool awaits_preempted(const struct suspect_key *suspect)
{
	return wait_rules[suspect->rule].sort == SORT_CONTENTION &&
	       suspect->state == STATE_PREEMPTED;
}

static bool is_member(const struct sorting *sorting, thread_id thread)
{
	return thread != NO_THREAD && sorting->crew->is_member[thread];
}

const char *crew_role_name(const struct crew *crew, role_id role)
{
	if (role == NO_ID)
		return "-";
	return role == crew->program ? "" : interner_key(&crew->graph->roles.names, role).data;
}

static void append_frames(const struct sorting *sorting, struct buffer *key, stack_id stack,
                          uint32_t depth)
{
	struct call_site site =
		sites_glance(&sorting->crew->graph->query->sites, stack, SITE_CALLER);
	for (uint32_t i = 0; i < MIN(site.count, depth); i++) {
		buffer_putc(key, ';');
		append_stable_name(key, slice_of(site.frames[i]));
	}
}

static const char *keep(const struct sorting *sorting, struct buffer *text)
{
	const char *copy = arena_copy(sorting->strings, buffer_slice(text));
	buffer_truncate(text, 0);
	return copy;
}

/* False for time that is idle, unseen, or counted in another thread of the work. */
static bool find_sort(const struct sorting *sorting, const struct cause_key *cause,
                      const struct suspect_key *suspect, enum part_sort *sort)
{
	const struct crew *crew = sorting->crew;
	const struct thread_role *role =
		suspect->thread == NO_THREAD ? NULL : &crew->graph->roles.of[suspect->thread];
	bool is_light = cause->kind == CAUSE_OTHER || cause->kind == CAUSE_UNKNOWN;
	*sort = PART_WAIT;
	if (cause->kind == CAUSE_CPU_CONTENTION)
		*sort = role && sorting->is_helper[role->program] ? PART_OWN_CROWD : PART_NOISE;
	else if (is_light ? is_for_cpu(suspect) : awaits_preempted(suspect))
		*sort = PART_ORDINARY;
	else if (cause->rule == WAIT_RUNNING)
		*sort = PART_RUNNING;
	else if (cause->kind == CAUSE_SLEEP && !crew->measurements->has_given_requests)
		*sort = suspect->reason == REASON_POLL ? PART_POLLING : PART_SLEEP;
	if (crew->measurements->has_given_requests)
		return true;
	if (*sort == PART_POLLING)
		return crew->is_chosen;
	return !(cause->is_of_children && is_member(sorting, suspect->thread)) &&
	       !(cause->kind == CAUSE_OTHER && cause->rule == WAIT_UNDER_WAY) &&
	       !(is_light && (suspect->rule == WAIT_LOST || suspect->rule == WAIT_NO_RETURN ||
	                      (wait_rules[suspect->rule].sort == SORT_IDLE &&
	                       is_member(sorting, suspect->thread))));
}

/* An idle reader or child is no stall's culprit, but the work did wait for it. */
static bool awaits_idler(const struct sorting *sorting, const struct cause_key *cause,
                         const struct suspect_key *suspect)
{
	return cause->kind == CAUSE_OTHER && wait_rules[suspect->rule].sort == SORT_IDLE &&
	       suspect->thread != NO_THREAD && !is_member(sorting, suspect->thread);
}

/* Running time and sleep are matched by their code, whichever thread it runs in. */
static void name_part(const struct sorting *sorting, const struct cause_key *cause,
                      const struct suspect_key *suspect, struct work_part *part)
{
	struct graph *graph = sorting->crew->graph;
	const struct thread_role *role =
		suspect->thread == NO_THREAD ? NULL : &graph->roles.of[suspect->thread];
	const char *program = crew_role_name(sorting->crew, role ? role->program : NO_ID);
	SCOPED(buffer) key = {0};
	stack_id site = NO_STACK;
	if (part->sort == PART_RUNNING) {
		buffer_printf(&key, "running;%s", program);
	} else if (awaits_idler(sorting, cause, suspect)) {
		buffer_printf(&key, "idler;%s", program);
	} else if (suspect->rule == WAIT_TIMER) {
		buffer_puts(&key, "sleep");
		site = suspect->stack;
	} else if (part->sort == PART_OWN_CROWD || part->sort == PART_ORDINARY) {
		buffer_puts(&key, part->sort == PART_ORDINARY ? "ordinary" : "crowd");
	} else if (part->sort == PART_NOISE) {
		buffer_printf(&key, "noise;%s",
		              crew_role_name(sorting->crew,
		                             role ? graph->roles.of[role->family].program : NO_ID));
	} else {
		buffer_printf(&key, "%s;%s;", cause_kind_name(cause->kind),
		              cause->kind == CAUSE_STRAGGLER
		                      ? ""
		                      : crew_role_name(sorting->crew, cause->role));
		append_stable_name(&key, slice_of(cause->name ?: ""));
		site = cause->site;
	}
	part->topic = keep(sorting, &key);
	append_frames(sorting, &key, site, 1);
	part->site = keep(sorting, &key);
	struct call_site code = sites_glance(&graph->query->sites, suspect->stack, SITE_CALLER);
	/* Code without symbols goes by the name of its file, in brackets. */
	if (part->sort == PART_RUNNING && code.count && code.frames[0][0] != '[') {
		if (!code.is_in_program)
			buffer_puts(&key, program);
		append_frames(sorting, &key, suspect->stack, 1);
		part->function = keep(sorting, &key);
	}
	part->role = arena_string(sorting->strings,
	                          crew_role_name(sorting->crew, role ? role->role : NO_ID));
	append_frames(sorting, &key, suspect->stack, 2);
	part->place = keep(sorting, &key);
	struct frames kernel = sites_resolve(&graph->query->sites, suspect->stack).kernel;
	for (uint32_t i = 0;
	     cause->kind == CAUSE_LOCK && state_may_be_blocked(suspect->state) && i < kernel.count;
	     i++)
		part->is_in_recorder |=
			starts_with_any_of(kernel.items[i]->function, recorder_functions);
	part->is_on_own_cpu = (part->sort == PART_RUNNING || part->sort == PART_OWN_CROWD) &&
	                      is_member(sorting, suspect->thread);
	/* An interpreter's lock is its one CPU, and a collector waits for its helpers to get one.
	 */
	part->is_turn = is_member(sorting, suspect->thread) &&
	                (suspect->state == STATE_RUNNING ? cause->lock_kind == LOCK_GIL
	                                                 : suspect->rule == WAIT_COLLECTING);
	part->is_outside = part->sort < PART_OWN_CROWD && cause->kind != CAUSE_DISK &&
	                   ((role && !is_member(sorting, suspect->thread)) ||
	                    cause->rule == WAIT_REMOTE || cause->kind == CAUSE_OTHER);
}

static void add_line(struct sorting *sorting, const struct cause *cause,
                     const struct suspect_key *suspect, struct work_line line)
{
	struct line_builder *builder = &sorting->builder;
	const struct thread_role *roles = sorting->crew->graph->roles.of;
	enum part_sort sort = sorting->work->parts.items[line.part].sort;
	enum cause_kind kind = sort == PART_RUNNING     ? CAUSE_RUNNING
	                       : sort >= PART_OWN_CROWD ? CAUSE_CPU_CONTENTION
	                                                : cause->kind;
	builder->names.count = 0;
	line_push_text(builder, format_short("[cause: %s]", cause_kind_name(kind)).text);
	if (suspect->thread != NO_THREAD) {
		const struct thread_role *role = &roles[suspect->thread];
		AUTO_FREE char *program =
			role_pattern(thread_actor(builder->trace, role->leader).comm);
		const struct measured_capture *first = sorting->crew->measurements->captures.items;
		bool is_own = !*crew_role_name(sorting->crew, role->program) &&
		              first->has_one_work && first->works.count;
		line_push_text(builder, is_own ? first->works.items[0].comm : program);
	}
	line_push_stack(builder, line_resolve(builder, suspect->stack));
	line_push_state(builder, sort >= PART_OWN_CROWD ? STATE_PREEMPTED : suspect->state,
	                REASON_NONE);
	line.path = intern(&builder->profile->paths,
	                   (struct slice){(const char *)builder->names.items,
	                                  builder->names.count * sizeof *builder->names.items});
	vec_push(&sorting->work->lines, line);
}

/* Its victims are the threads to look at: for running time, those that ran. */
static uint32_t add_diagnosis(const struct sorting *sorting, uint32_t index)
{
	struct blame *blame = sorting->blame;
	const struct blamed_cause *whole = &blame->causes.items[index];
	struct diagnosis diagnosis = {.cause = blame_describe(blame, index, sorting->strings)};
	bool runs = whole->key.rule == WAIT_RUNNING;
	/* Whether one of its threads waits for another meanwhile is a matter of chance. */
	if (runs && is_member(sorting, diagnosis.cause.culprit.thread))
		diagnosis.cause.kind = CAUSE_RUNNING;
	SCOPED(int_map) places = {0};
	AUTO_VEC VEC(struct weighed_id) victims = {0};
	for (size_t i = 0; i < (runs ? whole->suspects.count : whole->losses.count); i++) {
		const struct suspect *suspect =
			runs ? &blame->suspects.items[whole->suspects.items[i]] : NULL;
		const struct loss *loss =
			runs ? NULL : &blame->losses.items[whole->losses.items[i]];
		thread_id thread = runs ? suspect->key.thread : loss->thread;
		struct weighed_id *victim = vec_slot(&victims, int_map_place(&places, thread));
		*victim = (struct weighed_id){victim->weight + (runs ? suspect->ns : loss->ns),
		                              thread};
	}
	vec_sort(&victims, heavier_id_first);
	for (size_t i = 0; i < MIN(victims.count, MAX_VICTIMS); i++)
		vec_push(&diagnosis.victims,
		         (struct victim){.actor.tid = thread_actor(blame->graph->history->trace,
		                                                   victims.items[i].id)
		                                              .tid});

	struct diagnosis_report *causes = &sorting->crew->measurements->causes;
	vec_push(&causes->diagnoses, diagnosis);
	return causes->diagnoses.count - 1;
}

static void add_cause(struct sorting *sorting, uint32_t index)
{
	struct blame *blame = sorting->blame;
	const struct blamed_cause *whole = &blame->causes.items[index];
	struct work *work = sorting->work;
	uint64_t all_ns = 0, samples = 0, served = 0;
	enum part_sort sort;
	VEC_EACH (id, &whole->suspects) {
		const struct suspect *suspect = &blame->suspects.items[*id];
		if (find_sort(sorting, &whole->key, &suspect->key, &sort)) {
			all_ns += suspect->ns;
			samples += suspect->samples;
		}
	}
	if (!all_ns)
		return;
	/* A run without a sample is as likely to be in any function as one with. */
	bool is_sampled = samples && whole->key.rule == WAIT_RUNNING;
	uint32_t diagnosis = add_diagnosis(sorting, index);
	struct cause cause = sorting->crew->measurements->causes.diagnoses.items[diagnosis].cause;
	size_t first = work->parts.count;
	SCOPED(interner) keys = {0};
	AUTO_VEC VEC(struct blamed_cause) shares = {0};
	VEC_EACH (id, &whole->suspects) {
		const struct suspect *suspect = &blame->suspects.items[*id];
		struct suspect_key who = suspect->key;
		if (!find_sort(sorting, &whole->key, &who, &sort) ||
		    (is_sampled && !suspect->samples))
			continue;
		uint64_t ns = is_sampled
		                      ? weight_scale(all_ns, served + suspect->samples, samples) -
		                                weight_scale(all_ns, served, samples)
		                      : suspect->ns;
		served += suspect->samples;
		who.stack = sort == PART_RUNNING && !is_sampled ? NO_STACK : who.stack;
		const uint32_t key[] = {
			sort, who.state == STATE_RUNNING,
			who.thread == NO_THREAD ? NO_ID : blame->graph->roles.of[who.thread].role,
			sites_representative(&blame->graph->query->sites,
		                             sort >= PART_OWN_CROWD ? NO_STACK : who.stack,
		                             SITE_CALLER)};
		uint32_t place = intern(&keys, BYTES_OF(key));
		struct work_part *part = vec_slot(&work->parts, first + place);
		if (!part->topic) {
			*part = (struct work_part){
				sort, .waits = place || sort == PART_RUNNING ? 0 : cause.count,
				.diagnosis = diagnosis, .cause = cause};
			name_part(sorting, &whole->key, &who, part);
		}
		if (sort == PART_WAIT && cause_is_stall(whole->key.kind) && part->is_outside &&
		    who.thread != NO_THREAD && !work->is_server && !work->is_wrapper)
			sorting->crew->stalled_ns[who.thread] += ns;
		part->ns += ns;
		part->samples += suspect->samples;
		struct blamed_cause *share = vec_slot(&shares, place);
		share->key = whole->key;
		share->ns += suspect->ns;
		vec_push(&share->suspects, *id);
		if (sorting->crew->measurements->wants_stacks)
			add_line(sorting, &cause, &who,
			         (struct work_line){first + place, .ns = ns});
	}
	for (size_t i = 0; i < shares.count; i++) {
		struct work_part *part = &work->parts.items[first + i];
		const struct suspect_key *who =
			&blame->suspects.items[shares.items[i].suspects.items[0]].key;
		bool is_for_idler = awaits_idler(sorting, &whole->key, who);
		if (is_for_idler || (has_share(part->ns, DESCRIBED_SHARE, whole->ns) &&
		                     shares.items[i].ns < whole->ns))
			part->cause =
				blame_describe_part(blame, &shares.items[i], sorting->strings);
		part->cause.kind = is_for_idler ? CAUSE_DEPENDENCY : cause.kind;
		part->cause.rule = is_for_idler ? who->rule : part->cause.rule;
		vec_deinit(&shares.items[i].suspects);
		work->named_ns += part->function && part->cause.culprit.activity.site.is_in_program
		                          ? part->ns
		                          : 0;
	}
}

/* The share of a thread's sampled collections in which it waited for a CPU. */
static double preempted_share(struct graph *graph, thread_id thread)
{
	uint64_t ns = 0, preempted_ns = 0;
	VEC_EACH (edge, &graph->threads[thread].edges) {
		if (edge->rule != WAIT_COLLECTING ||
		    edge_interval(graph, thread, edge)->state != STATE_RUNNING)
			continue;
		ns += edge->end - edge->start;
		struct history_cursor cursor =
			history_seek(graph->history, thread, edge->start, edge->end);
		for (struct time_slice slice; history_next(&cursor, &slice);)
			preempted_ns += state_is_runnable(slice.interval->state)
			                        ? slice.end - slice.start
			                        : 0;
	}
	return (double)preempted_ns / (double)MAX(ns, 1);
}

/* A pause lasts through its collector's preemptions, which depend on the machine. */
static void set_preemptions_apart(struct blame *blame)
{
	AUTO_FREE struct known_share {
		double share;
		bool is_known;
	} *shares = NEW_ARRAY(struct known_share, blame->graph->history->threads.count);
	for (size_t i = 0, count = blame->suspects.count; i < count; i++) {
		struct suspect rest = blame->suspects.items[i];
		if (rest.key.rule != WAIT_COLLECTING || rest.key.state != STATE_RUNNING)
			continue;
		struct known_share *own = &shares[rest.key.thread];
		if (!own->is_known)
			*own = (struct known_share){preempted_share(blame->graph, rest.key.thread),
			                            true};
		rest.ns = llround((double)rest.ns * own->share);
		rest.samples = 0;
		rest.key.state = STATE_PREEMPTED;
		if (!rest.ns)
			continue;
		blame->suspects.items[i].ns -= rest.ns;
		vec_push(&blame->causes.items[rest.key.cause].suspects, blame->suspects.count);
		vec_push(&blame->suspects, rest);
	}
}

void add_parts(const struct crew *crew, struct blame *blame, struct work *work)
{
	struct graph *graph = crew->graph;
	const struct thread_role *roles = graph->roles.of;
	set_preemptions_apart(blame);
	AUTO_FREE bool *is_helper = NEW_ARRAY(bool, interner_count(&graph->roles.names));
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		is_helper[roles[id].program] |= crew->is_member[id];
	VEC_EACH (suspect, &blame->suspects)
		if (suspect->key.rule == WAIT_RUNNING && suspect->key.thread != NO_THREAD)
			is_helper[roles[suspect->key.thread].program] |=
				!roles[suspect->key.thread].is_background;
	struct sorting sorting = {
		crew,
		blame,
		work,
		&crew->measurements->causes.strings,
		is_helper,
		{&crew->measurements->stacks, graph->history->trace, .style = graph->query->style}};
	for (uint32_t index = 0; index < blame->causes.count; index++)
		add_cause(&sorting, index);
	line_builder_deinit(&sorting.builder);
}
