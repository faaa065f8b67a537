/* Priority inversion: a lock's holder is kept off its CPU by a thread that the waiter outranks. */
#pragma once

#include "index_parts.h"

/* Fills a lock's `inversions`. It finds none unless the history has HISTORY_CPUS. */
void find_inversions(const struct lock_index *index, struct query *query, lock_id id,
                     struct lock *lock);
