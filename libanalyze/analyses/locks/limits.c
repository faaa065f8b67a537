/* Says where the absence of contention proves nothing. */
#include "base/text.h"
#include "charges.h"

void lock_index_add_limits(const struct lock_index *index, const struct query *query,
                           struct findings *findings)
{
	uint64_t unexplained_ns = 0;
	for (lock_id lock = 0; lock < index->groups.list.count; lock++) {
		const struct lock_group *group = &index->groups.list.items[lock];
		for (uint32_t i = 0;
		     index->identities[lock].category == WAIT_UNEXPLAINED && i < group->count; i++)
			unexplained_ns += selected_ns(query, wait_by_id(index, group->members[i]));
	}
	if (unexplained_ns >= 100 * NS_PER_MS)
		findings_add(findings, "unexplained-futex", NULL,
		             "%s of waiting on futexes may be for locks or for work to do",
		             format_duration(unexplained_ns).text);
}
