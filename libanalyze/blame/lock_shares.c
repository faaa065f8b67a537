#include "lock_shares.h"

#include "base/int_map.h"

static struct lock_share share_of(const struct ledger *ledger, const struct ledger_entry *entry)
{
	struct lock_share share = {.activity = ledger_activity(ledger, entry, SITE_BRIEF),
	                           .ns = entry->ns};
	if (entry->key.stack == NO_STACK)
		share.released_at = sites_describe(ledger->sites, entry->key.detail, SITE_BRIEF);
	return share;
}

void list_shares(const struct ledger *ledger, struct lock_shares *shares)
{
	AUTO_FREE uint32_t *order = ledger_ranking(ledger);
	for (size_t i = 0; i < ledger->entries.count; i++) {
		const struct ledger_entry *entry = &ledger->entries.items[order[i]];
		vec_push(&shares->list, share_of(ledger, entry));
	}
}

/* Adds the charges, heaviest first, so that a shared entry goes by its heaviest thread. */
static void regroup(const struct ledger *charges, struct ledger *ledger, bool keeps_activities)
{
	AUTO_FREE uint32_t *order = ledger_ranking(charges);
	for (size_t i = 0; i < charges->entries.count; i++) {
		const struct ledger_entry *charge = &charges->entries.items[order[i]];
		struct ledger_key key = charge->key;
		if (key.stack != NO_STACK)
			key.detail = NO_STACK;
		if (charge->ns)
			ledger_add(ledger,
			           keeps_activities ? key
			                            : (struct ledger_key){.thread = key.thread},
			           charge->ns);
	}
}

void list_holders(const struct ledger *charges, enum root_frame identity, struct lock *lock)
{
	SCOPED(ledger)
	by_site = ledger_empty(charges->history, charges->sites, identity, SITE_BRIEF);
	regroup(charges, &by_site, true);
	list_shares(&by_site, &lock->culprits);

	SCOPED(ledger)
	by_thread = ledger_empty(charges->history, charges->sites, ROOT_TID, SITE_BRIEF);
	regroup(charges, &by_thread, false);
	SCOPED(int_map) holder_of = {0};
	AUTO_FREE uint32_t *threads = ledger_ranking(&by_thread);
	for (size_t i = 0; i < by_thread.entries.count; i++) {
		const struct ledger_entry *entry = &by_thread.entries.items[threads[i]];
		vec_push(&lock->holders,
		         (struct lock_holder){
				 .actor = thread_actor(charges->history->trace, entry->key.thread),
				 .ns = entry->ns});
		int_map_set(&holder_of, entry->key.thread, i);
	}

	SCOPED(ledger)
	by_stack = ledger_empty(charges->history, charges->sites, ROOT_TID, SITE_WHOLE);
	regroup(charges, &by_stack, true);
	AUTO_FREE uint32_t *order = ledger_ranking(&by_stack);
	for (size_t i = 0; i < by_stack.entries.count; i++) {
		const struct ledger_entry *entry = &by_stack.entries.items[order[i]];
		if (entry->key.thread == NO_THREAD)
			continue;
		struct lock_share share = share_of(&by_stack, entry);
		share.stack = sites_resolve(charges->sites, entry->key.stack);
		struct lock_holder *holder =
			&lock->holders.items[int_map_get(&holder_of, entry->key.thread)];
		vec_push(&holder->activities.list, share);
	}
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
