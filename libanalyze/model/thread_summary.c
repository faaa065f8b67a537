#include "model/thread_summary.h"

#include "base/buffer.h"
#include "base/interner.h"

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

void thread_summaries_sum_by_name(const struct thread_summaries *summaries,
                                  struct thread_summaries *sums)
{
	SCOPED(interner) names = {0};
	VEC_EACH (thread, &summaries->list) {
		if (!states_sum(thread->ns))
			continue;
		uint32_t id = intern(&names, slice_of(thread->comm));
		if (id == sums->list.count)
			vec_push(&sums->list,
			         (struct thread_summary){
					 .comm = string_copy(slice_of(thread->comm)), .place = id});
		struct thread_summary *sum = &sums->list.items[id];
		sum->thread_count++;
		for (int state = 0; state < STATE_COUNT; state++)
			sum->ns[state] += thread->ns[state];
	}
	thread_summaries_sort(sums);
}
