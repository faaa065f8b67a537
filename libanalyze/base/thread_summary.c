#include "base/thread_summary.h"

void thread_summaries_deinit(struct thread_summaries *summaries)
{
	VEC_EACH (summary, &summaries->list)
		free(summary->comm);
	vec_deinit(&summaries->list);
}

static int compare_summaries(const void *first, const void *second)
{
	const struct thread_summary *a = first, *b = second;
	uint64_t demand_a = a->ns[STATE_RUNNING] + states_runnable(a->ns);
	uint64_t demand_b = b->ns[STATE_RUNNING] + states_runnable(b->ns);
	return COMPARE(demand_b, demand_a) ?: COMPARE(states_sum(b->ns), states_sum(a->ns)) ?: COMPARE(a->place, b->place);
}

void thread_summaries_sort(struct thread_summaries *summaries)
{
	vec_sort(&summaries->list, compare_summaries);
}
