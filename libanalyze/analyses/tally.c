#include "analyses/tally.h"

void tally_deinit(struct tally *tally)
{
	vec_deinit(&tally->entries);
	interner_deinit(&tally->keys);
}

struct tally_key tally_key_of(struct tally *tally, const struct time_slice *slice)
{
	return (struct tally_key){
		.thread = slice->thread,
		.comm = slice->interval->comm,
		.stack = slice->interval->stack,
		.state = slice->interval->state,
		.reason = history_reason(tally->history, slice->interval),
	};
}

uint32_t tally_identity(const struct tally *tally, thread_id thread)
{
	if (thread == NO_THREAD || tally->identity == ROOT_TID)
		return thread;
	if (tally->identity == ROOT_PID)
		return scheduler_thread(tally->history->trace->scheduler, thread)->pid & INT32_MAX;
	if (tally->identity == ROOT_CGROUP)
		return scheduler_thread(tally->history->trace->scheduler, thread)->cgroup;
	return 0;
}

/* A running majority vote: a thread with over half of the time is sure to lead in the end. */
static void vote(struct tally_entry *entry, thread_id thread, uint64_t ns)
{
	entry->is_several |= entry->key.thread != thread;
	if (entry->key.thread == thread) {
		entry->lead_ns += ns;
	} else if (entry->lead_ns >= ns) {
		entry->lead_ns -= ns;
	} else {
		entry->key.thread = thread;
		entry->lead_ns = ns - entry->lead_ns;
	}
}

uint32_t tally_note(struct tally *tally, struct tally_key key, enum site_depth depth, uint64_t ns)
{
	/* Whole stacks go with the name that the thread had then, and summaries with its last. */
	if (depth != SITE_WHOLE && key.thread != NO_THREAD)
		key.comm = scheduler_thread(tally->history->trace->scheduler, key.thread)->comm;
	key.depth = depth;
	key.stack = sites_representative(tally->sites, key.stack, depth);
	struct tally_key shared = key;
	shared.thread = tally_identity(tally, key.thread);
	uint32_t index = intern(&tally->keys, BYTES_OF(shared));
	if (index == tally->entries.count)
		vec_push(&tally->entries, (struct tally_entry){.key = key, .run = NO_ID});
	vote(&tally->entries.items[index], key.thread, ns);
	return index;
}

uint32_t tally_add(struct tally *tally, struct tally_key key, uint64_t ns)
{
	uint32_t index = tally_note(tally, key, tally->depth, ns);
	tally->entries.items[index].ns += ns;
	return index;
}

void tally_add_sample(struct tally *tally, uint32_t run, struct tally_key key,
                      struct weighed_sample sample)
{
	key.stack = sample.stack;
	stacks_account(tally->history->trace->stacks, key.stack, sample.ns);
	uint32_t index = tally_note(tally, key, tally->depth, sample.ns);
	struct tally_entry *entries = tally->entries.items;
	entries[index].run = run;
	entries[index].sample_weight += sample.weight;
	entries[run].sample_weight += sample.weight;
}

void tally_add_slice(struct tally *tally, struct tally_key key, const struct time_slice *slice,
                     uint64_t times)
{
	struct stacks *stacks = tally->history->trace->stacks;
	uint64_t ns = (slice->end - slice->start) * times;
	uint32_t run = tally_add(tally, key, ns);
	if (key.state != STATE_RUNNING) {
		stacks_account(stacks, key.stack, ns);
		return;
	}

	struct cpu_samples samples = history_samples(tally->history, slice);
	for (size_t i = 0; i < samples.count; i++)
		tally_add_sample(tally, run, key,
		                 (struct weighed_sample){samples.items[i].stack, ns / samples.count,
		                                         samples.items[i].period * times});
}

void tally_settle(struct tally *tally)
{
	interner_deinit(&tally->keys);
	VEC_EACH (entry, &tally->entries) {
		if (entry->run == NO_ID)
			continue;
		struct tally_entry *run = &tally->entries.items[entry->run];
		if (entry->sample_weight >= run->sample_weight)
			entry->ns = run->ns;
		else
			entry->ns = (unsigned __int128)run->ns * entry->sample_weight /
			            run->sample_weight;
		run->ns -= entry->ns;
		run->sample_weight -= entry->sample_weight;
	}
}

static int heavier_first(const void *a, const void *b, void *entries)
{
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	const struct tally_entry *items = entries;
	int order =
		COMPARE(items[left].key.thread == NO_THREAD, items[right].key.thread == NO_THREAD);
	order = order ? order : COMPARE(items[right].ns, items[left].ns);
	return order ? order : COMPARE(left, right);
}

uint32_t *tally_ranking(const struct tally *tally)
{
	uint32_t *order = NEW_ARRAY(uint32_t, tally->entries.count);
	for (uint32_t i = 0; i < tally->entries.count; i++)
		order[i] = i;
	qsort_r(order, tally->entries.count, sizeof *order, heavier_first, tally->entries.items);
	return order;
}

struct actor tally_actor(const struct tally *tally, const struct tally_entry *entry)
{
	struct actor actor = thread_actor(tally->history->trace, entry->key.thread);
	actor.is_several = entry->is_several;
	return actor;
}

struct activity tally_activity(const struct tally *tally, const struct tally_entry *entry)
{
	return (struct activity){
		.actor = tally_actor(tally, entry),
		.state = entry->key.state,
		.reason = entry->key.reason == REASON_NONE ? NULL : reason_name(entry->key.reason),
		.site = sites_describe(tally->sites, entry->key.stack, entry->key.depth),
	};
}

void tally_push_frames(const struct tally *tally, const struct tally_entry *entry,
                       struct line_builder *builder)
{
	line_push_thread(builder, entry->key.thread, entry->key.comm);
	line_push_stack(builder, line_resolve(builder, entry->key.stack));
}
