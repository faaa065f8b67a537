/*
 * Java, Python and others make their locks from the conditions and semaphores that idle threads
 * sleep on too. Where no frame tells them apart, behaviour may: a lock's waiters pass it on.
 */
#pragma once

#include "trace/lock_waits/wait_table.h"

/* Whether a wait may be for such a lock, though its primitive is a signal's. */
bool may_be_hidden_lock(struct wait_table *table, const struct lock_wait *wait);

/* Whether two words are 4 bytes apart, as those of one read-write lock are. */
bool are_adjacent_words(const struct lock_word *a, const struct lock_word *b);

/* Gives such waits a `convoy` and a lock's kind, or else says whether they stay unexplained. */
void find_convoys(struct wait_table *table);
