#include "suspects.h"

/* A culprit is named only if threads are known for one part in this many of the delay. */
enum { KNOWN_PART = 3 };

/* Stacks that leave the C library speak for the rest if they have one part in this many. */
enum { TELLING_PART = 8 };

/* Others are named beside it if they caused one part in this many of what it did. */
enum { ACCOMPLICE_PART = 3, MAX_ACCOMPLICES = 3 };

#define ABSTAIN UINT64_MAX

typedef uint64_t trait_fn(struct delays *delays, const struct suspect *suspect);

static uint64_t cgroup_of(struct delays *delays, const struct suspect *suspect)
{
	return suspect->key.thread == NO_THREAD
	               ? ABSTAIN
	               : scheduler_thread(delays->history->trace->scheduler, suspect->key.thread)
	                         ->cgroup;
}

static uint64_t role_of(struct delays *delays, const struct suspect *suspect)
{
	return suspect->key.thread == NO_THREAD
	               ? ABSTAIN
	               : delays->parties.of_thread[suspect->key.thread].role;
}

static uint64_t thread_of(struct delays *delays, const struct suspect *suspect)
{
	return suspect->key.thread;
}

static uint64_t holder_of(struct delays *delays, const struct suspect *suspect)
{
	return suspect->key.holder == NO_THREAD ? ABSTAIN : suspect->key.holder;
}

static uint64_t is_cycle(struct delays *delays, const struct suspect *suspect)
{
	return suspect->key.evidence == KNOWN_FROM_CYCLE ? 0 : ABSTAIN;
}

/* A signal stops a whole process, which its first thread stands for. */
static uint64_t is_stopped_leader(struct delays *delays, const struct suspect *suspect)
{
	struct actor actor = thread_actor(delays->history->trace, suspect->key.thread);
	return suspect->key.evidence == KNOWN_FROM_STOP_SIGNAL && actor.tid == actor.pid ? 0
	                                                                                 : ABSTAIN;
}

static uint64_t is_blocked(struct delays *delays, const struct suspect *suspect)
{
	return state_may_be_blocked(suspect->key.state);
}

/* Without frame pointers, many stacks end inside the C library, and say nothing. */
static uint64_t leaves_c_library(struct delays *delays, const struct suspect *suspect)
{
	struct frames user = sites_resolve(&delays->query->sites, suspect->key.stack).user;
	for (uint32_t i = 0; i < user.count; i++)
		if (user.items[i]->module && !is_c_library(read_user_code(user.items[i], NULL)))
			return 0;
	return ABSTAIN;
}

static uint64_t function_of(struct delays *delays, const struct suspect *suspect)
{
	struct call_site site =
		sites_describe(&delays->query->sites, suspect->key.stack, SITE_CALLER);
	return site.count ? (uintptr_t)site.frames[0] : ABSTAIN;
}

static uint64_t site_of(struct delays *delays, const struct suspect *suspect)
{
	return sites_representative(&delays->query->sites, suspect->key.stack, SITE_CALLER)
	               ?: ABSTAIN;
}

static uint64_t stack_of(struct delays *delays, const struct suspect *suspect)
{
	return suspect->key.stack;
}

struct ranked_trait {
	uint64_t trait, ns;
	const struct suspect *example;
};

struct ranking {
	VEC(struct ranked_trait) list;
};

static int heavier_first(const void *a, const void *b)
{
	const struct ranked_trait *left = a, *right = b;
	return COMPARE(right->ns, left->ns) ?: COMPARE(left->example, right->example);
}

/* The caller frees the list. */
static struct ranking rank(struct delays *delays, const struct suspects *suspects,
                           trait_fn *trait_of)
{
	struct ranking ranking = {0};
	SCOPED(int_map) places = {0};
	VEC_EACH (suspect, &suspects->list) {
		uint64_t trait = trait_of(delays, *suspect);
		if (trait == ABSTAIN)
			continue;
		struct ranked_trait *ranked =
			vec_slot(&ranking.list, int_map_place(&places, trait));
		*ranked = (struct ranked_trait){trait, ranked->ns + (*suspect)->ns,
		                                ranked->example ?: *suspect};
	}
	vec_sort(&ranking.list, heavier_first);
	return ranking;
}

/* Keeps the suspects with the heaviest trait, or all if none has one. */
static void narrow(struct delays *delays, struct suspects *suspects, trait_fn *trait_of)
{
	AUTO_VEC struct ranking ranking = rank(delays, suspects, trait_of);
	if (!ranking.list.count)
		return;
	size_t kept = 0;
	VEC_EACH (suspect, &suspects->list)
		if (trait_of(delays, *suspect) == ranking.list.items[0].trait)
			suspects->list.items[kept++] = *suspect;
	suspects->list.count = kept;
}

static const char *list_accomplices(struct delays *delays, const struct suspects *suspects,
                                    struct arena *strings)
{
	AUTO_VEC struct ranking roles = rank(delays, suspects, role_of);
	SCOPED(buffer) names = {0};
	for (size_t i = 1; i < MIN(roles.list.count, MAX_ACCOMPLICES + 1) &&
	                   roles.list.items[i].ns >= roles.list.items[0].ns / ACCOMPLICE_PART;
	     i++)
		buffer_printf(&names, "%s%s", i > 1 ? ", " : "",
		              thread_actor(delays->history->trace,
		                           roles.list.items[i].example->key.thread)
		                      .comm);
	return arena_string(strings, names.data);
}

static const char *const *copy_strings(const char *const *items, size_t count,
                                       struct arena *strings)
{
	const char **copy = arena_allocate(strings, count * sizeof *copy + 1);
	for (size_t i = 0; i < count; i++)
		copy[i] = arena_string(strings, items[i]);
	return copy;
}

static void describe_stack(struct delays *delays, stack_id id, uint64_t ns, struct culprit *culprit,
                           struct arena *strings)
{
	struct stack stack = sites_resolve(&delays->query->sites, id);
	AUTO_VEC VEC(const char *) labels = {0};
	for (uint32_t i = 0; i < stack.user.count + stack.kernel.count; i++)
		vec_push(&labels, (i < stack.user.count ? stack.user.items[i]
		                                        : stack.kernel.items[i - stack.user.count])
		                          ->label);
	culprit->stack = copy_strings(labels.items, labels.count, strings);
	culprit->stack_depth = labels.count;
	struct call_site *site = &culprit->activity.site;
	*site = sites_describe(&delays->query->sites, id, SITE_BRIEF);
	site->frames = copy_strings(site->frames, site->count, strings);
	site->source = site->source ? arena_copy(strings, slice_of(site->source)) : NULL;
	stacks_account(delays->history->trace->stacks, id, ns);
}

static void name_thread(struct delays *delays, struct suspects *suspects, struct cause *cause,
                        struct arena *strings)
{
	const struct trace *trace = delays->history->trace;
	struct culprit *culprit = &cause->culprit;
	narrow(delays, suspects, is_cycle);
	narrow(delays, suspects, is_stopped_leader);
	if (cause->kind == CAUSE_CPU_CONTENTION || cause->kind == CAUSE_PINNED)
		narrow(delays, suspects, cgroup_of);
	cause->accomplices = list_accomplices(delays, suspects, strings);
	narrow(delays, suspects, role_of);

	AUTO_VEC struct ranking threads = rank(delays, suspects, thread_of);
	culprit->thread = threads.list.items[0].trait;
	culprit->cgroup =
		culprit->cgroup ?: arena_string(strings, thread_cgroup(trace, culprit->thread));
	culprit->activity.actor = thread_actor(trace, culprit->thread);
	culprit->activity.actor.comm = arena_string(strings, culprit->activity.actor.comm);
	culprit->activity.actor.is_several =
		threads.list.count > 1 &&
		threads.list.items[1].ns >= threads.list.items[0].ns / ACCOMPLICE_PART;

	narrow(delays, suspects, thread_of);
	narrow(delays, suspects, is_blocked);
	AUTO_VEC struct ranking telling = rank(delays, suspects, leaves_c_library);
	if (telling.list.count &&
	    telling.list.items[0].ns >= threads.list.items[0].ns / TELLING_PART)
		narrow(delays, suspects, leaves_c_library);
	narrow(delays, suspects, function_of);
	narrow(delays, suspects, site_of);
	narrow(delays, suspects, stack_of);
	const struct suspect *chosen = suspects->list.items[0];
	enum wait_reason reason =
		is_blocked(delays, chosen) && chosen->last_thread == chosen->key.thread
			? history_reason(delays->history, chosen->interval)
			: REASON_NONE;
	culprit->activity.state = chosen->key.state;
	culprit->activity.reason = reason == REASON_NONE ? NULL : reason_name(reason);
	cause->evidence = chosen->key.evidence;
	describe_stack(delays, chosen->key.stack, cause->delay_ns, culprit, strings);
}

static void name_lock(struct delays *delays, const struct suspects *suspects, struct cause *cause,
                      struct arena *strings)
{
	AUTO_VEC struct ranking holders = rank(delays, suspects, holder_of);
	bool is_direct = cause->kind == CAUSE_LOCK || cause->kind == CAUSE_HANG;
	/* Those who wait behind a stalled holder are worth a word if they make a good part of the
	 * delay. */
	bool is_via = holders.list.count &&
	              holders.list.items[0].ns >= cause->delay_ns / (2 * KNOWN_PART) &&
	              cause->kind != CAUSE_LOCK;
	const struct suspect *example =
		is_via ? holders.list.items[0].example : suspects->list.items[0];
	if ((!is_direct && !is_via) || example->lock == NO_ID)
		return;
	const struct lock_identity *lock = lock_index_identity(delays->locks, example->lock);
	*(is_direct ? &cause->subject : &cause->via_lock) = arena_string(strings, lock->name);
	cause->lock_kind = lock->kind;
	cause->lock_evidence = lock_evidence_name(lock->evidence);
	if (is_via)
		cause->via_holder = arena_string(
			strings, thread_actor(delays->history->trace, example->key.holder).comm);
}

void name_culprit(struct delays *delays, struct suspects *suspects, struct cause *cause,
                  struct arena *strings)
{
	const struct trace *trace = delays->history->trace;
	cause->culprit = (struct culprit){.activity.actor = thread_actor(trace, NO_THREAD),
	                                  .thread = NO_THREAD};
	uint64_t known_ns = 0, pinned_ns = 0, maybe_throttled_ns = 0;
	const struct suspect *heaviest = suspects->list.items[0], *most_pinned = heaviest;
	VEC_EACH (each, &suspects->list) {
		const struct suspect *suspect = *each;
		known_ns += suspect->key.thread == NO_THREAD ? 0 : suspect->ns;
		pinned_ns += suspect->pinned_ns;
		maybe_throttled_ns += suspect->maybe_throttled_ns;
		heaviest = suspect->ns > heaviest->ns ? suspect : heaviest;
		most_pinned = suspect->pinned_ns > most_pinned->pinned_ns ? suspect : most_pinned;
	}
	cause->evidence = heaviest->key.evidence;
	cause->throttle_evidence = heaviest->throttle_evidence;
	cause->culprit.cgroup = arena_string(strings, heaviest->throttled_cgroup);
	cause->may_be_throttling =
		cause->kind == CAUSE_CPU_CONTENTION && maybe_throttled_ns > cause->delay_ns / 4;
	if (cause->kind == CAUSE_CPU_CONTENTION && pinned_ns > cause->delay_ns / 2) {
		cause->kind = CAUSE_PINNED;
		cause->cpu = most_pinned->cpu;
		cause->idle_cpu = most_pinned->idle_cpu;
	}
	if (cause->kind == CAUSE_INTERRUPTS) {
		cause->subject = arena_string(strings, heaviest->handler);
		cause->evidence =
			interrupts_are_traced(trace->info) ? KNOWN_FROM_STATES : KNOWN_FROM_SAMPLES;
	}
	if (cause->evidence == KNOWN_FROM_NETWORK) {
		struct call_site site = sites_describe(&delays->query->sites,
		                                       heaviest->interval->stack, SITE_CALLER);
		AUTO_FREE char *receiver = string_format(
			"%s%s%s", thread_actor(trace, heaviest->last_thread).comm,
			site.is_in_program ? " in " : "", site.is_in_program ? site.frames[0] : "");
		cause->subject = arena_string(strings, receiver);
	} else {
		name_lock(delays, suspects, cause, strings);
	}
	if (known_ns && known_ns >= cause->delay_ns / KNOWN_PART)
		name_thread(delays, suspects, cause, strings);
}
