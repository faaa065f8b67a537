#include "ledger.h"

void ledger_deinit(struct ledger *ledger)
{
	vec_deinit(&ledger->entries);
	interner_deinit(&ledger->keys);
}

struct ledger_key ledger_key_of(struct ledger *ledger, const struct piece *piece)
{
	return (struct ledger_key){
		.thread = piece->thread,
		.comm = piece->step->comm,
		.stack = piece->step->stack,
		.state = piece->step->state,
		.reason = history_reason(ledger->history, piece->step),
	};
}

uint32_t ledger_identity(const struct ledger *ledger, thread_id thread)
{
	if (thread == NO_THREAD || ledger->identity == ROOT_TID)
		return thread;
	if (ledger->identity == ROOT_PID)
		return scheduler_thread(ledger->history->trace->scheduler, thread)->pid & INT32_MAX;
	return 0;
}

/* A running majority vote: a thread with over half of the time is sure to lead in the end. */
static void vote(struct ledger_entry *entry, thread_id thread, uint64_t ns)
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

uint32_t ledger_note(struct ledger *ledger, struct ledger_key key, enum site_depth depth,
                     uint64_t ns)
{
	/* Whole stacks go with the name that the thread had then, and summaries with its last. */
	if (depth != SITE_WHOLE && key.thread != NO_THREAD)
		key.comm = scheduler_thread(ledger->history->trace->scheduler, key.thread)->comm;
	key.depth = depth;
	key.stack = sites_representative(ledger->sites, key.stack, depth);
	struct ledger_key shared = key;
	shared.thread = ledger_identity(ledger, key.thread);
	uint32_t index = intern(&ledger->keys, BYTES_OF(shared));
	if (index == ledger->entries.count)
		vec_push(&ledger->entries, (struct ledger_entry){.key = key, .run = NO_ID});
	vote(&ledger->entries.items[index], key.thread, ns);
	return index;
}

uint32_t ledger_add(struct ledger *ledger, struct ledger_key key, uint64_t ns)
{
	uint32_t index = ledger_note(ledger, key, ledger->depth, ns);
	ledger->entries.items[index].ns += ns;
	return index;
}

void ledger_add_piece(struct ledger *ledger, struct ledger_key key, const struct piece *piece,
                      uint64_t times)
{
	struct stacks *stacks = ledger->history->trace->stacks;
	uint64_t ns = (piece->end - piece->start) * times;
	uint32_t run = ledger_add(ledger, key, ns);
	if (key.state != STATE_RUNNING) {
		stacks_account(stacks, key.stack, ns);
		return;
	}

	struct cpu_samples samples = history_samples(ledger->history, piece);
	for (size_t i = 0; i < samples.count; i++) {
		key.stack = samples.items[i].stack;
		stacks_account(stacks, key.stack, ns / samples.count);
		uint32_t index = ledger_note(ledger, key, ledger->depth, ns / samples.count);
		struct ledger_entry *entries = ledger->entries.items;
		entries[index].run = run;
		entries[index].sample_weight += samples.items[i].period * times;
		entries[run].sample_weight += samples.items[i].period * times;
	}
}

void ledger_settle(struct ledger *ledger)
{
	interner_deinit(&ledger->keys);
	VEC_EACH (entry, &ledger->entries) {
		if (entry->run == NO_ID)
			continue;
		struct ledger_entry *run = &ledger->entries.items[entry->run];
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
	const struct ledger_entry *items = entries;
	int order =
		COMPARE(items[left].key.thread == NO_THREAD, items[right].key.thread == NO_THREAD);
	order = order ? order : COMPARE(items[right].ns, items[left].ns);
	return order ? order : COMPARE(left, right);
}

uint32_t *ledger_ranking(const struct ledger *ledger)
{
	uint32_t *order = NEW_ARRAY(uint32_t, ledger->entries.count);
	for (uint32_t i = 0; i < ledger->entries.count; i++)
		order[i] = i;
	qsort_r(order, ledger->entries.count, sizeof *order, heavier_first, ledger->entries.items);
	return order;
}

struct actor thread_actor(const struct trace *trace, thread_id id)
{
	if (id == NO_THREAD)
		return (struct actor){.pid = UNKNOWN_ID, .tid = UNKNOWN_ID};
	const struct thread *thread = scheduler_thread(trace->scheduler, id);
	return (struct actor){scheduler_comm(trace->scheduler, thread->comm), thread->pid,
	                      thread->tid, false};
}

struct actor ledger_actor(const struct ledger *ledger, const struct ledger_entry *entry)
{
	struct actor actor = thread_actor(ledger->history->trace, entry->key.thread);
	actor.is_several = entry->is_several;
	return actor;
}

struct activity ledger_activity(const struct ledger *ledger, const struct ledger_entry *entry)
{
	return (struct activity){
		.actor = ledger_actor(ledger, entry),
		.state = entry->key.state,
		.reason = entry->key.reason == REASON_NONE ? NULL : reason_name(entry->key.reason),
		.site = sites_describe(ledger->sites, entry->key.stack, entry->key.depth),
	};
}

void ledger_push_frames(const struct ledger *ledger, const struct ledger_entry *entry,
                        struct path_builder *builder)
{
	path_push_thread(builder, entry->key.thread, entry->key.comm);
	path_push_stack(builder, path_resolve(builder, entry->key.stack));
}
