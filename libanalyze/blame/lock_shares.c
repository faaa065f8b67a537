#include "lock_shares.h"

/* A holder's focus is the innermost function within which it spent this share of the time. */
#define FOCUS_SHARE 0.7

static struct lock_share share_of(const struct ledger *ledger, const struct ledger_entry *entry)
{
	struct lock_share share = {.activity = ledger_activity(ledger, entry, SITE_BRIEF),
	                           .ns = entry->ns};
	if (entry->key.stack == NO_STACK)
		share.released_at = sites_describe(ledger->sites, entry->key.detail, SITE_BRIEF);
	if (ledger->depth == SITE_WHOLE)
		share.stack = sites_resolve(ledger->sites, entry->key.stack);
	return share;
}

void list_shares(const struct ledger *ledger, struct lock_shares *shares)
{
	AUTO_FREE uint32_t *order = ledger_ranking(ledger);
	for (size_t i = 0; i < ledger->entries.count; i++)
		vec_push(&shares->list, share_of(ledger, &ledger->entries.items[order[i]]));
}

/* Adds a charge to the holder that `names` files its thread under, which it returns. */
static uint32_t add_to_holder(struct ledger *names, thread_id thread, uint64_t ns)
{
	const struct scheduler *scheduler = names->history->trace->scheduler;
	struct ledger_key key = {.thread = thread};
	if (thread != NO_THREAD)
		key.comm = scheduler_thread(scheduler, thread)->comm;
	return ledger_add(names, key, ns);
}

static void group_charges(const struct ledger *charges, enum root_frame identity,
                          enum site_depth depth, struct lock_holders *holders)
{
	SCOPED(ledger) names = ledger_empty(charges->history, charges->sites, identity, depth);
	SCOPED(ledger) activities = ledger_empty(charges->history, charges->sites, identity, depth);
	/* Heaviest first, so that threads of one name go by the heaviest's id. */
	AUTO_FREE uint32_t *by_charge = ledger_ranking(charges);
	for (size_t i = 0; i < charges->entries.count; i++) {
		const struct ledger_entry *charge = &charges->entries.items[by_charge[i]];
		if (!charge->ns)
			continue;
		struct ledger_key key = charge->key;
		key.owner = add_to_holder(&names, key.thread, charge->ns);
		key.detail = key.stack == NO_STACK ? key.detail : NO_STACK;
		if (key.thread != NO_THREAD)
			ledger_add(&activities, key, charge->ns);
	}

	AUTO_FREE uint32_t *by_name = ledger_ranking(&names);
	AUTO_FREE uint32_t *rank_of = NEW_ARRAY(uint32_t, names.entries.count);
	for (size_t i = 0; i < names.entries.count; i++) {
		const struct ledger_entry *name = &names.entries.items[by_name[i]];
		vec_push(&holders->list,
		         (struct lock_holder){.actor = ledger_actor(&names, name), .ns = name->ns});
		rank_of[by_name[i]] = i;
	}

	AUTO_FREE uint32_t *by_activity = ledger_ranking(&activities);
	for (size_t i = 0; i < activities.entries.count; i++) {
		const struct ledger_entry *entry = &activities.entries.items[by_activity[i]];
		struct lock_holder *holder = &holders->list.items[rank_of[entry->key.owner]];
		vec_push(&holder->activities.list, share_of(&activities, entry));
	}
}

static bool passes_through(struct frames frames, const char *function)
{
	for (uint32_t i = 0; i < frames.count; i++)
		if (frames.items[i]->function && !strcmp(frames.items[i]->function, function))
			return true;
	return false;
}

/* Work on a CPU scatters over many stacks, and what they have in common is the code to open. */
static const char *focus_of(const struct lock_holder *holder)
{
	struct frames heaviest = holder->activities.list.items[0].stack.user;
	for (uint32_t i = heaviest.count; i-- > 0;) {
		if (!is_program_frame(heaviest.items[i]))
			continue;
		uint64_t within = 0;
		VEC_EACH (share, &holder->activities.list)
			if (passes_through(share->stack.user, heaviest.items[i]->function))
				within += share->ns;
		if ((double)within >= FOCUS_SHARE * (double)holder->ns)
			return heaviest.items[i]->function;
	}
	return NULL;
}

void list_holders(const struct ledger *charges, enum root_frame identity, struct lock *lock)
{
	group_charges(charges, ROOT_TID, SITE_WHOLE, &lock->holders);
	group_charges(charges, identity, SITE_BRIEF, &lock->summary);

	SCOPED(lock_holders) by_stack = {0};
	group_charges(charges, identity, SITE_WHOLE, &by_stack);
	for (size_t i = 0; i < by_stack.list.count; i++)
		if (by_stack.list.items[i].actor.comm)
			lock->summary.list.items[i].focus = focus_of(&by_stack.list.items[i]);
}

void fold_holders(const struct ledger *charges, const char *lock_name, struct path_builder *builder)
{
	VEC_EACH (charge, &charges->entries) {
		builder->names.count = 0;
		path_push_text(builder, lock_name);
		if (charge->key.thread == NO_THREAD) {
			path_push_text(builder, UNKNOWN_HOLDER);
			path_push_state(builder, STATE_BLOCKED, REASON_NONE);
		} else {
			ledger_push_frames(charges, charge, builder);
			path_push_state(builder, charge->key.state, charge->key.reason);
		}
		path_add(builder, weight_of_ns(charge->ns));
	}
}
