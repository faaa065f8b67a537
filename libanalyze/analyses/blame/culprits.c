/* Finds the culprit among the suspects of a cause, and says how much of the delay is its own. */
#include <arpa/inet.h>

#include "analyses/blame.h"
#include "analyses/line_builder.h"
#include "model/thresholds.h"
#include "snapshot_names.h"
#include "trace/cpus/cpu_log.h"

enum { MAX_ACCOMPLICES = 3 };

#define ABSTAIN UINT64_MAX

struct lineup {
	struct graph *graph;
	VEC(const struct suspect *) list;
};

typedef uint64_t trait_fn(struct graph *graph, const struct suspect_key *suspect);

static uint64_t or_abstain(uint32_t id)
{
	return id == NO_ID ? ABSTAIN : id;
}

static uint64_t thread_of(struct graph *graph, const struct suspect_key *suspect)
{
	return or_abstain(suspect->thread);
}

static uint64_t role_of(struct graph *graph, const struct suspect_key *suspect)
{
	return suspect->thread == NO_THREAD ? ABSTAIN : graph->roles.of[suspect->thread].role;
}

static uint64_t origin_of(struct graph *graph, const struct suspect_key *suspect)
{
	return or_abstain(suspect->origin);
}

static uint64_t role_of_origin(struct graph *graph, const struct suspect_key *suspect)
{
	return suspect->origin == NO_THREAD ? ABSTAIN : graph->roles.of[suspect->origin].role;
}

static uint64_t holder_of(struct graph *graph, const struct suspect_key *suspect)
{
	return or_abstain(suspect->holder);
}

static uint64_t lock_of(struct graph *graph, const struct suspect_key *suspect)
{
	return suspect->has_lock ? suspect->object : ABSTAIN;
}

/* A device, or the destination of retries. */
static uint64_t object_of(struct graph *graph, const struct suspect_key *suspect)
{
	return suspect->has_lock ? ABSTAIN : or_abstain(suspect->object);
}

static uint64_t rule_of(struct graph *graph, const struct suspect_key *suspect)
{
	return suspect->rule;
}

/* These say more than the rest of their cause, however little of it they have. */
static uint64_t is_telling(struct graph *graph, const struct suspect_key *suspect)
{
	bool is_stopped_leader = suspect->rule == WAIT_STOPPED &&
	                         graph->roles.of[suspect->thread].leader == suspect->thread;
	return is_stopped_leader || suspect->rule == WAIT_DEADLOCK ||
	                       suspect->rule == WAIT_COLLECTING
	               ? 0
	               : ABSTAIN;
}

static uint64_t is_blocked(struct graph *graph, const struct suspect_key *suspect)
{
	return state_may_be_blocked(suspect->state);
}

/* Without frame pointers, many stacks end inside the C library, and say nothing. */
static uint64_t leaves_c_library(struct graph *graph, const struct suspect_key *suspect)
{
	struct frames user = sites_resolve(&graph->query->sites, suspect->stack).user;
	for (uint32_t i = 0; i < user.count; i++)
		if (user.items[i]->module &&
		    !is_c_library(read_user_code(user.items[i], &graph->query->sites.code)))
			return 0;
	return ABSTAIN;
}

static uint64_t function_of(struct graph *graph, const struct suspect_key *suspect)
{
	struct call_site site = sites_glance(&graph->query->sites, suspect->stack, SITE_CALLER);
	return site.count ? (uintptr_t)site.frames[0] : ABSTAIN;
}

static uint64_t site_of(struct graph *graph, const struct suspect_key *suspect)
{
	return sites_representative(&graph->query->sites, suspect->stack, SITE_CALLER) ?: ABSTAIN;
}

static uint64_t stack_of(struct graph *graph, const struct suspect_key *suspect)
{
	return suspect->stack;
}

/* The heaviest few traits, and how many there are. */
struct ranking {
	struct ranked_trait {
		uint64_t trait, ns;
		const struct suspect *example;
	} top[MAX_ACCOMPLICES + 1];
	size_t count;
	uint64_t ns;
};

static struct ranking rank(const struct lineup *lineup, trait_fn *trait_of)
{
	AUTO_VEC VEC(struct ranked_trait) all = {0};
	SCOPED(int_map) places = {0};
	VEC_EACH (suspect, &lineup->list) {
		uint64_t trait = trait_of(lineup->graph, &(*suspect)->key);
		if (trait == ABSTAIN)
			continue;
		struct ranked_trait *sum = vec_slot(&all, int_map_place(&places, trait));
		*sum = (struct ranked_trait){trait, sum->ns + (*suspect)->ns,
		                             sum->example ?: *suspect};
	}
	struct ranking ranking = {.count = all.count};
	VEC_EACH (each, &all) {
		ranking.ns += each->ns;
		struct ranked_trait moved = *each;
		for (size_t i = 0; i < COUNT_OF(ranking.top) && moved.example; i++) {
			struct ranked_trait other = ranking.top[i];
			if (!other.example || moved.ns > other.ns) {
				ranking.top[i] = moved;
				moved = other;
			}
		}
	}
	return ranking;
}

/* Keeps the suspects with the heaviest trait, or all if none has one. */
static struct ranking narrow(struct lineup *lineup, trait_fn *trait_of)
{
	struct ranking ranking = rank(lineup, trait_of);
	size_t kept = 0;
	VEC_EACH (suspect, &lineup->list)
		if (!ranking.count ||
		    trait_of(lineup->graph, &(*suspect)->key) == ranking.top[0].trait)
			lineup->list.items[kept++] = *suspect;
	lineup->list.count = kept;
	return ranking;
}

static const char *const *copy_strings(const char *const *items, size_t count,
                                       struct arena *strings)
{
	const char **copy = arena_allocate(strings, count * sizeof *copy + 1);
	for (size_t i = 0; i < count; i++)
		copy[i] = arena_string(strings, items[i]);
	return copy;
}

static void describe_stack(struct graph *graph, stack_id id, uint64_t ns, struct culprit *culprit,
                           struct arena *strings)
{
	struct stack stack = sites_resolve(&graph->query->sites, id);
	AUTO_VEC VEC(const char *) labels = {0};
	for (uint32_t i = 0; i < stack.user.count + stack.kernel.count; i++)
		vec_push(&labels, (i < stack.user.count ? stack.user.items[i]
		                                        : stack.kernel.items[i - stack.user.count])
		                          ->label);
	culprit->stack = copy_strings(labels.items, labels.count, strings);
	culprit->stack_depth = labels.count;
	struct call_site *site = &culprit->activity.site;
	*site = sites_describe(&graph->query->sites, id, SITE_BRIEF);
	site->frames = copy_strings(site->frames, site->count, strings);
	site->source = arena_string(strings, site->source);
	/* Names that are missing further out do not matter to a site that has its own. */
	if (!site->is_in_program)
		stacks_account(graph->history->trace->stacks, id, ns);
}

static void name_thread(const struct graph *graph, const struct ranking *threads, uint64_t cause_ns,
                        struct culprit *culprit, struct arena *strings)
{
	const struct trace *trace = graph->history->trace;
	culprit->thread = threads->top[0].trait;
	culprit->cgroup =
		culprit->cgroup ?: arena_string(strings, thread_cgroup(trace, culprit->thread));
	struct actor *actor = &culprit->activity.actor;
	*actor = thread_actor(trace, culprit->thread);
	actor->comm = arena_string(strings, actor->comm);
	actor->is_several = has_share(threads->ns - threads->top[0].ns, CHANCE_SHARE, threads->ns);
	culprit->threads = actor->is_several ? threads->count : 1;
	culprit->share =
		(double)(actor->is_several ? threads->ns : threads->top[0].ns) / (double)cause_ns;
}

static void name_activity(struct lineup *lineup, struct cause *cause, struct arena *strings)
{
	uint64_t ns = narrow(lineup, is_blocked).top[0].ns;
	if (has_share(rank(lineup, leaves_c_library).ns, CHANCE_SHARE, ns))
		narrow(lineup, leaves_c_library);
	narrow(lineup, function_of);
	narrow(lineup, site_of);
	narrow(lineup, stack_of);
	const struct suspect_key *chosen = &lineup->list.items[0]->key;
	struct activity *activity = &cause->culprit.activity;
	activity->state = state_is_runnable(chosen->state) && cause->rule != WAIT_SPIN
	                          ? STATE_RUNNING
	                          : chosen->state;
	activity->reason = chosen->reason && state_may_be_blocked(chosen->state)
	                           ? reason_name(chosen->reason)
	                           : NULL;
	describe_stack(lineup->graph, chosen->stack, cause->delay_ns, &cause->culprit, strings);
}

static void name_culprit(struct lineup *lineup, struct cause *cause, struct arena *strings)
{
	const struct trace *trace = lineup->graph->history->trace;
	struct ranking roles = narrow(lineup, role_of);
	SCOPED(buffer) others = {0};
	for (size_t i = 1; i < MIN(roles.count, COUNT_OF(roles.top)) &&
	                   has_share(roles.top[i].ns, CULPRIT_SHARE, roles.top[0].ns);
	     i++)
		buffer_printf(&others, "%s%s", i > 1 ? ", " : "",
		              thread_actor(trace, roles.top[i].example->key.thread).comm);
	cause->accomplices = arena_string(strings, others.data);
	struct ranking threads = rank(lineup, thread_of);
	name_thread(lineup->graph, &threads, cause->delay_ns, &cause->culprit, strings);
	if (!cause->culprit.activity.actor.is_several)
		narrow(lineup, thread_of);
}

static void name_origin(const struct lineup *all, struct cause *cause, struct arena *strings)
{
	if (2 * rank(all, role_of_origin).top[0].ns <= cause->delay_ns)
		return;
	struct lineup own = {.graph = all->graph};
	VEC_EACH (suspect, &all->list)
		vec_push(&own.list, *suspect);
	narrow(&own, role_of_origin);
	struct ranking threads = rank(&own, origin_of);
	name_thread(all->graph, &threads, cause->delay_ns, &cause->origin, strings);
	vec_deinit(&own.list);
}

static void name_lock(const struct lineup *lineup, struct cause *cause, struct arena *strings)
{
	struct graph *graph = lineup->graph;
	struct ranking locks = rank(lineup, lock_of), holders = rank(lineup, holder_of);
	bool is_direct = cause->kind == CAUSE_LOCK || cause->rule == WAIT_STUCK ||
	                 cause->rule == WAIT_DEADLOCK;
	if (!locks.count ||
	    (!is_direct &&
	     !(holders.count && has_share(holders.top[0].ns, CULPRIT_SHARE, cause->delay_ns))))
		return;
	const struct lock_identity *lock = lock_index_identity(
		graph->locks, is_direct ? locks.top[0].trait : holders.top[0].example->key.object);
	*(is_direct ? &cause->subject : &cause->via_lock) = arena_string(strings, lock->name);
	cause->lock_kind = lock->kind;
	cause->lock_evidence = lock->evidence;
	cause->has_indexed_lock = true;
	cause->lock_count = is_direct ? locks.count : 1;
	if (cause->rule == WAIT_DEADLOCK && locks.count > 1)
		cause->second_lock = arena_string(
			strings, lock_index_identity(graph->locks, locks.top[1].trait)->name);
	if (!is_direct)
		cause->via_holder = arena_string(
			strings, thread_actor(graph->history->trace, holders.top[0].trait).comm);
}

static void describe_cpus(const struct lineup *lineup, struct cause *cause)
{
	uint64_t pinned_ns = 0, maybe_throttled_ns = 0;
	const struct suspect *heaviest = lineup->list.items[0], *most_pinned = heaviest;
	VEC_EACH (each, &lineup->list) {
		pinned_ns += (*each)->pinned_ns;
		maybe_throttled_ns += (*each)->maybe_throttled_ns;
		heaviest = (*each)->ns > heaviest->ns ? *each : heaviest;
		most_pinned = (*each)->pinned_ns > most_pinned->pinned_ns ? *each : most_pinned;
	}
	cause->throttle_evidence = heaviest->throttle_evidence;
	if (cause->kind != CAUSE_CPU_CONTENTION)
		return;
	cause->may_be_throttling = has_share(maybe_throttled_ns, CULPRIT_SHARE, cause->delay_ns);
	if (2 * pinned_ns > cause->delay_ns) {
		cause->kind = CAUSE_PINNED;
		cause->cpu = most_pinned->cpu;
		cause->idle_cpu = most_pinned->idle_cpu;
	}
}

static void append_destination(struct buffer *text, struct connect_event connect)
{
	char address[INET_ADDRSTRLEN];
	inet_ntop(AF_INET, &(uint32_t){htonl(connect.address)}, address, sizeof address);
	buffer_printf(text, " to connect to %s:%u", connect.address ? address : "[an IPv6 address]",
	              connect.port);
}

struct cause blame_describe(struct blame *blame, uint32_t index, struct arena *strings)
{
	return blame_describe_part(blame, &blame->causes.items[index], strings);
}

struct cause blame_describe_part(struct blame *blame, const struct blamed_cause *blamed,
                                 struct arena *strings)
{
	const struct trace *trace = blame->graph->history->trace;
	const struct culprit nobody = {.activity.actor = thread_actor(trace, NO_THREAD),
	                               .thread = NO_THREAD};
	struct cause cause = {blamed->key.kind,
	                      .delay_ns = blamed->ns,
	                      .culprit = nobody,
	                      .origin = nobody,
	                      .cpu = UNKNOWN_ID,
	                      .idle_cpu = UNKNOWN_ID,
	                      .is_of_children = blamed->key.is_of_children};
	VEC_EACH (loss, &blamed->losses)
		cause.count += blame->losses.items[*loss].count;
	struct lineup lineup = {.graph = blame->graph};
	VEC_EACH (id, &blamed->suspects)
		vec_push(&lineup.list, &blame->suspects.items[*id]);
	/* All that led into a contention may have ended in other stalls. */
	if (!lineup.list.items)
		return cause;
	describe_cpus(&lineup, &cause);
	name_origin(&lineup, &cause, strings);
	bool is_named = has_share(rank(&lineup, thread_of).ns, CULPRIT_SHARE, cause.delay_ns);
	narrow(&lineup, is_telling);
	cause.rule = rank(&lineup, rule_of).top[0].trait;
	is_named |= cause.rule == WAIT_DEADLOCK;
	cause.is_estimate = cause.kind == CAUSE_INTERRUPTS && !interrupts_are_traced(trace->info);
	*(cause.kind == CAUSE_INTERRUPTS ? &cause.subject : &cause.culprit.cgroup) =
		arena_string(strings, blamed->key.name);
	struct ranking objects = rank(&lineup, object_of);
	if (objects.count && !rule_is_of_connects(cause.rule))
		cause.subject = name_device(trace->snapshot, objects.top[0].trait, strings);
	name_lock(&lineup, &cause, strings);
	if (is_named)
		name_culprit(&lineup, &cause, strings);
	/* All who queue behind a deadlock do so because of each of its threads. */
	if (cause.rule == WAIT_DEADLOCK)
		cause.culprit.share = 1;
	name_activity(&lineup, &cause, strings);
	vec_deinit(&lineup.list);
	if (!rule_names_culprit(cause.rule) && is_named) {
		const struct activity *place = &cause.culprit.activity;
		SCOPED(buffer) subject = {0};
		buffer_puts(&subject, place->actor.comm);
		if (place->site.is_in_program)
			buffer_printf(&subject, " in %s", place->site.frames[0]);
		if (objects.count && rule_is_of_connects(cause.rule))
			append_destination(
				&subject,
				blame->graph->history->connects.items[objects.top[0].trait].event);
		cause.subject = arena_string(strings, buffer_string(&subject));
		cause.culprit.activity.actor = nobody.activity.actor;
		cause.culprit.cgroup = cause.accomplices = NULL;
	}
	add_snapshot_names(blame, blamed, &cause, strings);
	return cause;
}

void blame_fold(const struct blame *blame, uint64_t divisor, enum profile_column column,
                struct line_builder *builder)
{
	VEC_EACH (suspect, &blame->suspects) {
		const struct cause_key *key = &blame->causes.items[suspect->key.cause].key;
		enum cause_kind kind =
			key->kind == CAUSE_CPU_CONTENTION && suspect->pinned_ns > suspect->ns / 2
				? CAUSE_PINNED
				: key->kind;
		thread_id root = suspect->key.victim;
		builder->names.count = 0;
		if (root != NO_THREAD)
			line_push_thread(builder, root,
			                 scheduler_thread(builder->trace->scheduler, root)->comm);
		line_push_text(builder, format_short("[cause: %s]", cause_kind_name(kind)).text);
		if (kind == CAUSE_INTERRUPTS)
			line_push_text(builder, key->name);
		if (suspect->key.thread != NO_THREAD && suspect->key.thread != root)
			line_push_text(builder,
			               thread_actor(builder->trace, suspect->key.thread).comm);
		line_push_stack(builder, line_resolve(builder, suspect->key.stack));
		bool is_in_front =
			suspect->key.rule == WAIT_RUNNABLE || suspect->key.rule == WAIT_INVERTED;
		line_push_state(builder, is_in_front ? STATE_PREEMPTED : suspect->key.state,
		                REASON_NONE);
		profile_add(builder->profile,
		            (struct path){builder->names.items, builder->names.count}, column,
		            weight_of_ns(suspect->ns) / divisor);
	}
}
