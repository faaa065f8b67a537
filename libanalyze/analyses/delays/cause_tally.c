#include "analyses/delays/cause_tally.h"

#include "suspects.h"

/* A long run is shared among this many of its CPU samples. */
enum { SAMPLES_PER_RUN = 8 };

/* Roots with equal keys are one cause. It has no padding. */
struct cause_key {
	const char *name;
	enum cause_kind kind;
	uint32_t object;
	enum cause_evidence evidence;
	uint32_t is_of_children;
};

void cause_tally_deinit(struct cause_tally *tally)
{
	VEC_EACH (cause, &tally->causes) {
		vec_deinit(&cause->victims);
		vec_deinit(&cause->suspects);
	}
	vec_deinit(&tally->causes);
	vec_deinit(&tally->victims);
	vec_deinit(&tally->suspects);
	interner_deinit(&tally->cause_keys);
	interner_deinit(&tally->suspect_keys);
	int_map_deinit(&tally->victim_places);
}

static struct cause_key key_of(const struct delays *delays, const struct root *root)
{
	const struct trace *trace = delays->history->trace;
	const struct party *party = &delays->parties.of_thread[root->slice.thread];
	struct cause_key key = {
		.kind = root->kind, .object = party->role, .evidence = root->evidence};
	switch (root->kind) {
	case CAUSE_LOCK:
	case CAUSE_PRIORITY_INVERSION:
		key.object = root->lock;
		break;
	case CAUSE_THROTTLED:
		key.name = root->share.throttled_cgroup;
		key.object = key.name ? 0 : party->program;
		break;
	case CAUSE_CPU_CONTENTION:
	case CAUSE_UNKNOWN:
	case CAUSE_OTHER:
		key.object = 0;
		break;
	case CAUSE_INTERRUPTS:
		key.name = root->handler;
		key.object = 0;
		break;
	case CAUSE_MEMORY:
		key.name = thread_cgroup(trace, root->slice.thread);
		key.object = key.name && strcmp(key.name, "/") != 0 ? 0 : party->program;
		break;
	case CAUSE_HANG:
		key.object = scheduler_thread(trace->scheduler, root->slice.thread)->pid;
		/* Those that queue behind a deadlock belong to it. */
		key.evidence =
			root->evidence == KNOWN_FROM_CYCLE ? KNOWN_FROM_STATES : root->evidence;
		break;
	case CAUSE_DEPENDENCY:
		key.is_of_children = root->sense == SENSE_CHILD;
		key.evidence =
			root->evidence == KNOWN_FROM_NETWORK ? root->evidence : KNOWN_FROM_STATES;
		break;
	default:
		break;
	}
	return key;
}

static uint32_t add_victim(struct cause_tally *tally, uint32_t cause,
                           const struct time_slice *slice, uint64_t ns)
{
	size_t count = tally->victims.count,
	       place = int_map_place(&tally->victim_places, pair_key(cause, slice->thread));
	if (place == count) {
		vec_push(&tally->victims, (struct tallied_victim){.cause = cause,
		                                                  .thread = slice->thread,
		                                                  .latest_start = NO_TIME});
		vec_push(&tally->causes.items[cause].victims, place);
	}
	struct tallied_victim *victim = &tally->victims.items[place];
	if (victim->latest_start != slice->start) {
		victim->latest_start = slice->start;
		victim->latest_ns = 0;
		victim->count++;
	}
	victim->ns += ns;
	/* A slice may stand for others too. */
	victim->latest_ns = MIN(victim->latest_ns + ns, slice->end - slice->start);
	if (victim->latest_ns > victim->worst_ns) {
		victim->worst_ns = victim->latest_ns;
		victim->worst_start = slice->start;
		victim->worst_end = slice->end;
	}
	return place;
}

static struct suspect new_suspect(const struct root *root, struct suspect_key key)
{
	return (struct suspect){.key = key,
	                        .interval = root->slice.interval,
	                        .handler = root->handler,
	                        .throttled_cgroup = root->share.throttled_cgroup,
	                        .last_thread = root->slice.thread,
	                        .lock = root->lock,
	                        .kind = root->kind,
	                        .throttle_evidence = root->share.evidence};
}

static void add_suspect(struct cause_tally *tally, const struct root *root, struct suspect_key key,
                        uint64_t ns)
{
	uint32_t id = intern(&tally->suspect_keys, BYTES_OF(key));
	if (id == tally->suspects.count) {
		vec_push(&tally->suspects, new_suspect(root, key));
		vec_push(&tally->causes.items[tally->victims.items[key.victim].cause].suspects, id);
	}
	struct suspect *suspect = &tally->suspects.items[id];
	suspect->ns += ns;
	suspect->maybe_throttled_ns += root->share.may_be_throttling ? ns : 0;
	if (root->share.cause == RUNNABLE_PINNED) {
		suspect->pinned_ns += ns;
		suspect->cpu = (int16_t)root->share.cpu;
		suspect->idle_cpu = (int16_t)root->share.idle_cpu;
	}
}

/* In a capture without CPU samples, the place where a run was preempted or ended says the most. */
static stack_id stack_near(struct history *history, const struct root *root)
{
	const struct thread_history *past = &history->threads.items[root->culprit];
	if (root->culprit != root->slice.thread || past->samples.count)
		return NO_STACK;
	const struct past_interval *next = root->slice.interval + 1;
	bool was_preempted = next < past->intervals.items + past->intervals.count &&
	                     next->state == STATE_PREEMPTED;
	return was_preempted && next->stack ? next->stack : root->release_stack;
}

static void add_suspects(struct cause_tally *tally, uint32_t victim, const struct root *root)
{
	struct history *history = tally->delays->history;
	struct suspect_key key = {victim,   root->culprit, root->holder,
	                          NO_STACK, STATE_RUNNING, root->evidence};
	/* A holder that has slept since before the capture has no stack. */
	if (root->kind == CAUSE_LOCK && root->culprit != root->slice.thread &&
	    !state_is_runnable(root->slice.interval->state))
		key.state = STATE_BLOCKED;
	if (root->culprit == NO_THREAD || key.state == STATE_BLOCKED) {
		add_suspect(tally, root, key, root->ns);
		return;
	}
	if (root->culprit == root->slice.thread && root->slice.interval->state != STATE_RUNNING) {
		key.stack = root->slice.interval->stack;
		key.state = root->slice.interval->state;
		add_suspect(tally, root, key, root->ns);
		return;
	}

	struct time_slice run = {root->culprit, NULL, root->slice.start, root->slice.end};
	struct cpu_samples samples = history_samples(history, &run);
	size_t count = MAX(MIN(samples.count, SAMPLES_PER_RUN), 1);
	for (size_t i = 0; i < count; i++) {
		key.stack = samples.count
		                    ? samples.items[(2 * i + 1) * samples.count / (2 * count)].stack
		                    : stack_near(history, root);
		add_suspect(tally, root, key, root->ns / count + (i ? 0 : root->ns % count));
	}
}

uint32_t cause_tally_add(struct cause_tally *tally, const struct time_slice *slice,
                         const struct root *root)
{
	struct cause_key key = key_of(tally->delays, root);
	uint32_t cause = intern(&tally->cause_keys, BYTES_OF(key));
	if (cause == tally->causes.count)
		vec_push(&tally->causes,
		         (struct tallied_cause){.kind = root->kind,
		                                .lock = root->lock,
		                                .is_of_children = key.is_of_children});
	uint32_t victim = add_victim(tally, cause, slice, root->ns);
	add_suspects(tally, victim, root);
	return victim;
}

struct cause cause_tally_judge(struct cause_tally *tally, uint32_t index, struct arena *strings)
{
	const struct tallied_cause *tallied = &tally->causes.items[index];
	struct cause cause = {.kind = tallied->kind, .cpu = UNKNOWN_ID, .idle_cpu = UNKNOWN_ID};
	VEC_EACH (place, &tallied->victims) {
		const struct tallied_victim *victim = &tally->victims.items[*place];
		cause.delay_ns += victim->is_left_out ? 0 : victim->ns;
		cause.count += victim->is_left_out ? 0 : victim->count;
	}
	AUTO_VEC struct suspects suspects = {0};
	VEC_EACH (id, &tallied->suspects)
		if (!tally->victims.items[tally->suspects.items[*id].key.victim].is_left_out)
			vec_push(&suspects.list, &tally->suspects.items[*id]);
	name_culprit(tally->delays, &suspects, &cause, strings);
	if (tallied->is_of_children && cause.evidence == KNOWN_FROM_STATES)
		cause.evidence = KNOWN_FROM_CHILDREN;
	return cause;
}

uint32_t cause_tally_same(const struct cause_tally *tally, const struct cause_tally *other,
                          uint32_t index)
{
	return interner_find(&tally->cause_keys, interner_key(&other->cause_keys, index));
}

bool cause_tally_lists(const struct cause_tally *tally, uint32_t index, thread_id thread)
{
	uint64_t place_plus_one = int_map_get(&tally->victim_places, pair_key(index, thread));
	return place_plus_one && !tally->victims.items[place_plus_one - 1].is_left_out;
}

uint64_t cause_tally_ns(const struct cause_tally *tally, uint32_t index)
{
	uint64_t ns = 0;
	if (index != NO_ID)
		VEC_EACH (place, &tally->causes.items[index].victims)
			ns += tally->victims.items[*place].ns;
	return ns;
}

void cause_tally_fold(const struct cause_tally *tally, uint64_t divisor, enum profile_column column,
                      struct path_builder *builder)
{
	const struct scheduler *scheduler = builder->trace->scheduler;
	VEC_EACH (suspect, &tally->suspects) {
		thread_id victim = tally->victims.items[suspect->key.victim].thread,
			  culprit = suspect->key.thread;
		enum cause_kind kind = suspect->kind == CAUSE_CPU_CONTENTION &&
		                                       suspect->pinned_ns > suspect->ns / 2
		                               ? CAUSE_PINNED
		                               : suspect->kind;
		builder->names.count = 0;
		path_push_thread(builder, victim, scheduler_thread(scheduler, victim)->comm);
		path_push_text(builder, format_short("[cause: %s]", cause_kind_name(kind)).text);
		if (suspect->handler)
			path_push_text(builder, suspect->handler);
		if (culprit != NO_THREAD && culprit != victim)
			path_push_text(builder, thread_actor(builder->trace, culprit).comm);
		path_push_stack(builder, path_resolve(builder, suspect->key.stack));
		path_push_state(builder,
		                suspect->interval ? suspect->interval->state : STATE_UNCERTAIN,
		                REASON_NONE);
		profile_add(builder->profile,
		            (struct path){builder->names.items, builder->names.count}, column,
		            weight_of_ns(suspect->ns) / divisor);
	}
}
