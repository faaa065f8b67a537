#include "lock_shares.h"

#include "base/index_sort.h"
#include "model/thresholds.h"

static struct lock_share share_of(const struct tally *tally, const struct tally_entry *entry)
{
	struct lock_share share = {.activity = tally_activity(tally, entry), .ns = entry->ns};
	if (entry->key.stack == NO_STACK)
		share.released_at = sites_describe(tally->sites, entry->key.detail, SITE_BRIEF);
	if (tally->depth == SITE_WHOLE)
		share.stack = sites_resolve(tally->sites, entry->key.stack);
	return share;
}

void list_shares(const struct tally *tally, struct lock_shares *shares)
{
	if (!tally->entries.count)
		return;
	AUTO_FREE uint32_t *order = tally_ranking(tally);
	/* A report may have a million of these lists, most of them with one item. */
	shares->list.count = shares->list.capacity = MIN(tally->entries.count, MAX_LISTED_SHARES);
	shares->list.items = NEW_ARRAY(struct lock_share, shares->list.count);
	for (size_t i = 0; i < shares->list.count; i++)
		shares->list.items[i] = share_of(tally, &tally->entries.items[order[i]]);
}

/* Charges, sorted by holder. */
struct charge_book {
	const struct tally *charges;
	uint32_t *ranking;   /* of the charges */
	uint32_t *holder_of; /* by charge: its holder's rank */
};

static void charge_book_deinit(struct charge_book *book)
{
	free(book->ranking);
	free(book->holder_of);
}

static void rank_holders(struct charge_book *book, enum root_frame identity,
                         struct lock_holders *holders)
{
	const struct tally *charges = book->charges;
	SCOPED(tally) names = tally_empty(charges->history, charges->sites, identity, SITE_BRIEF);
	for (size_t i = 0; i < charges->entries.count; i++) {
		const struct tally_entry *charge = &charges->entries.items[book->ranking[i]];
		struct tally_key key = {.thread = charge->key.thread};
		book->holder_of[book->ranking[i]] =
			charge->ns ? tally_add(&names, key, charge->ns) : NO_ID;
	}

	AUTO_FREE uint32_t *order = tally_ranking(&names);
	AUTO_FREE uint32_t *rank_of = NEW_ARRAY(uint32_t, names.entries.count);
	for (size_t i = 0; i < names.entries.count; i++) {
		const struct tally_entry *name = &names.entries.items[order[i]];
		vec_push(&holders->list,
		         (struct lock_holder){.actor = tally_actor(&names, name), .ns = name->ns});
		rank_of[order[i]] = i;
	}
	for (size_t i = 0; i < charges->entries.count; i++)
		if (book->holder_of[i] != NO_ID)
			book->holder_of[i] = rank_of[book->holder_of[i]];
}

static void list_activities(const struct charge_book *book, enum root_frame identity,
                            enum site_depth depth, struct lock_holders *holders)
{
	const struct tally *charges = book->charges;
	size_t count = charges->entries.count, at = 0;
	AUTO_FREE uint32_t *order = NEW_ARRAY(uint32_t, count);
	memcpy(order, book->ranking, count * sizeof *order);
	sort_indexes(order, count, book->holder_of);

	for (uint32_t rank = 0; rank < holders->list.count; rank++) {
		SCOPED(tally)
		activities = tally_empty(charges->history, charges->sites, identity, depth);
		for (; at < count && book->holder_of[order[at]] == rank; at++) {
			const struct tally_entry *charge = &charges->entries.items[order[at]];
			struct tally_key key = charge->key;
			key.detail = key.stack == NO_STACK ? key.detail : NO_STACK;
			if (key.thread != NO_THREAD)
				tally_add(&activities, key, charge->ns);
		}
		list_shares(&activities, &holders->list.items[rank].activities);
	}
}

static struct frames charged_frames(const struct charge_book *book, uint32_t charge)
{
	return sites_resolve(book->charges->sites, book->charges->entries.items[charge].key.stack)
	        .user;
}

/* Of the first holder. */
static uint64_t time_within(const struct charge_book *book, const char *function)
{
	uint64_t ns = 0;
	for (uint32_t charge = 0; charge < book->charges->entries.count; charge++) {
		if (book->holder_of[charge] != 0)
			continue;
		struct frames frames = charged_frames(book, charge);
		uint32_t at = frames.count;
		while (at && strcmp(frames.items[at - 1]->function ?: "", function) != 0)
			at--;
		ns += at ? book->charges->entries.items[charge].ns : 0;
	}
	return ns;
}

/* Work on a CPU scatters over many stacks, and what they have in common is the code to open. */
static const char *focus_of_first(const struct charge_book *book, uint64_t holder_ns)
{
	size_t rank = 0;
	while (book->holder_of[book->ranking[rank]] != 0)
		rank++;
	struct frames heaviest = charged_frames(book, book->ranking[rank]);
	for (uint32_t i = heaviest.count; i-- > 0;) {
		const char *function = heaviest.items[i]->function;
		if (is_program_frame(heaviest.items[i]) &&
		    has_share(time_within(book, function), MOST_SHARE, holder_ns))
			return function;
	}
	return NULL;
}

void list_holders(const struct tally *charges, enum root_frame identity, enum site_depth depth,
                  struct lock *lock)
{
	SCOPED(charge_book)
	book = {charges, tally_ranking(charges), NEW_ARRAY(uint32_t, charges->entries.count)};
	rank_holders(&book, identity, &lock->holders);
	list_activities(&book, identity, depth, &lock->holders);
	lock->focus = focus_of_first(&book, lock->holders.list.items[0].ns);
	VEC_EACH (charge, &charges->entries)
		if (charge->key.thread != NO_THREAD && charge->key.state == STATE_RUNNING)
			lock->running_ns += charge->ns;
}

void fold_holders(const struct tally *charges, const char *lock_name, struct line_builder *builder)
{
	VEC_EACH (charge, &charges->entries) {
		builder->names.count = 0;
		line_push_text(builder, lock_name);
		if (charge->key.thread == NO_THREAD) {
			line_push_text(builder, UNKNOWN_HOLDER);
			line_push_state(builder, STATE_BLOCKED, REASON_NONE);
		} else {
			tally_push_frames(charges, charge, builder);
			line_push_state(builder, charge->key.state, charge->key.reason);
		}
		line_add(builder, weight_of_ns(charge->ns));
	}
}
