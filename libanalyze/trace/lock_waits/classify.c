#include "trace/lock_waits/classify.h"

struct place_key {
	uint64_t address, size;
	int32_t pid;
	uint32_t device;
};

/* Condition variables and read-write locks sleep on either half of one aligned 64-bit word. */
static uint32_t place_of(struct wait_table *table, const struct lock_wait *wait,
                         enum lock_kind kind, const struct stack_clues *sleeper)
{
	const struct lock_word *word = lock_wait_word(table->log, wait);
	bool has_two_halves =
		kind == LOCK_RWLOCK || kind == LOCK_GIL || !lock_kind_has_holder(kind);
	uint64_t size = has_two_halves ? sizeof(uint64_t) : 1;
	struct place_key key = {word->key.address / size * size, size, word->key.pid, word->device};
	/* Rust's is aligned to 4 bytes only. */
	if (sleeper && sleeper->as_sleeper.kind == LOCK_RWLOCK && sleeper->ends_in_raw_call &&
	    !sleeper->ends_in_musl) {
		key.address =
			word->key.address - (sleeper->is_on_second_word ? sizeof(uint32_t) : 0);
		key.size = sizeof(uint64_t);
	}
	uint32_t place = intern(&table->place_keys, BYTES_OF(key));
	if (place == table->places.count)
		vec_push(&table->places, (struct place){.waiter = wait->thread});
	return place;
}

static struct clue word_clue(struct wait_table *table, const struct lock_wait *wait,
                             const struct stack_clues *sleeper)
{
	const struct lock_word *word = lock_wait_word(table->log, wait);
	if (!word)
		return (struct clue){LOCK_UNKNOWN, NO_CLUE};
	struct word_facts *facts = vec_slot(&table->words, wait->word);
	if (!facts->is_read) {
		facts->is_read = true;
		if (word->evidence != BY_FILE_EVENTS)
			facts->symbol = stacks_data_symbol(table->log->trace->stacks,
			                                   word->seen_from, word->key.address);
		facts->clue = sleeper ? read_word_clue(word, sleeper, facts->symbol)
		                      : (struct clue){wait->kind, FROM_PURPOSE};
		facts->place = place_of(table, wait, facts->clue.kind, sleeper);
	}
	struct place *place = &table->places.items[facts->place];
	if (place->waiter != wait->thread)
		place->waiter = NO_THREAD;
	return facts->clue;
}

/* Where waits on the same thing pool their clues. NULL if nothing says which those are. */
static struct clue *shared_clue(struct wait_table *table, const struct lock_wait *wait)
{
	if (wait->word != NO_ID)
		return &table->places.items[wait_place(table, wait)].clue;
	struct stack_clues *clues = &table->clues.items[wait->stack];
	return clues->is_blind ? NULL : &clues->pooled;
}

static bool ends_in_unnamed_glibc(struct wait_table *table, stack_id stack)
{
	struct stack_clues clues = wait_table_clues(table, stack);
	return clues.ends_in_glibc && clues.has_unnamed_leaf;
}

/* Without its name, syscall(2) looks like glibc's wait for a mutex. But it also wakes. */
static void find_raw_calls(struct wait_table *table)
{
	struct stacks *stacks = table->log->trace->stacks;
	SCOPED(int_map) waking_leaves = {0};
	VEC_EACH (wait, &table->log->waits)
		if (lock_kind_is_futex(wait->kind) &&
		    ends_in_unnamed_glibc(table, wait->wake_stack))
			int_map_set(&waking_leaves, stacks_leaf(stacks, wait->wake_stack), true);
	int_map_set(&waking_leaves, NO_ID, false);
	VEC_EACH (wait, &table->log->waits) {
		if (!waking_leaves.count || !ends_in_unnamed_glibc(table, wait->stack) ||
		    !int_map_get(&waking_leaves, stacks_leaf(stacks, wait->stack)))
			continue;
		table->clues.items[wait->stack].ends_in_glibc = false;
		table->clues.items[wait->stack].ends_in_raw_call = true;
	}
}

static void read_own_clues(struct wait_table *table)
{
	VEC_EACH (wait, &table->log->waits) {
		if (!lock_kind_is_futex(wait->kind))
			continue;
		struct stack_clues sleeper = wait_table_clues(table, wait->stack),
				   later = wait_table_clues(table, wait->later_stack),
				   waker = wait_table_clues(table, wait->wake_stack);
		if (waker.sends_signal)
			wait->ending = ENDED_ALONE;
		struct clue clue =
			combine_clues(word_clue(table, wait, &sleeper), &sleeper, &later, &waker);
		if (wait->word != NO_ID && lock_wait_word(table->log, wait)->is_java_lock)
			clue = (struct clue){LOCK_MUTEX, FROM_PURPOSE};
		wait->kind = clue.kind;
		wait->certainty = clue.certainty;
		struct clue *shared = shared_clue(table, wait);
		if (shared)
			*shared = better_clue(*shared, clue);
		/* glibc waits for a plain mutex in a function of its own, which never times out. */
		if (wait->is_timed && sleeper.ends_in_glibc && clue.certainty == NO_CLUE)
			table->clues.items[wait->stack].was_signalled = true;
		if (wait->ending == ENDED_BY_THREAD && waker.as_waker.certainty != NO_CLUE) {
			struct stack_clues *own = &table->clues.items[wait->stack];
			*(lock_kind_has_holder(clue.kind) ? &own->was_unlocked
			                                  : &own->was_signalled) = true;
		}
	}
}

void classify_futex_waits(struct wait_table *table)
{
	find_raw_calls(table);
	read_own_clues(table);
	VEC_EACH (wait, &table->log->waits) {
		const struct clue *shared =
			lock_kind_is_futex(wait->kind) ? shared_clue(table, wait) : NULL;
		if (shared && shared->certainty > wait->certainty) {
			wait->kind = shared->kind;
			wait->certainty = shared->certainty;
		}
		/* Even unnamed, a place in the C library serves one kind of wait. */
		struct stack_clues own = wait_table_clues(table, wait->stack);
		if (wait->kind == LOCK_UNKNOWN && own.is_blind && !own.is_kernel_only &&
		    (own.was_signalled || own.was_unlocked)) {
			wait->kind = own.was_signalled ? LOCK_SIGNAL : LOCK_MUTEX;
			wait->certainty = FROM_ARGUMENTS;
		}
	}
}

void classify_other_waits(struct wait_table *table)
{
	VEC_EACH (wait, &table->log->waits) {
		if (lock_kind_is_futex(wait->kind))
			continue;
		wait->certainty = FROM_PURPOSE;
		word_clue(table, wait, NULL);
		if (wait->kind != LOCK_SESSION && wait->ending == ENDED_BY_THREAD &&
		    wait_table_clues(table, wait->wake_stack).sends_signal)
			wait->ending = ENDED_ALONE;
	}
}
