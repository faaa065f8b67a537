#include "model/thread_summary.h"

#include "base/buffer.h"
#include "base/interner.h"

void thread_summaries_deinit(struct thread_summaries *summaries)
{
	arena_deinit(&summaries->strings);
	vec_deinit(&summaries->throttlings.list);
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

static const char *if_shared(const char *a, const char *b)
{
	return a && b && !strcmp(a, b) ? a : NULL;
}

/* The sum's usual wait and interrupt are those of its thread that had most of them. */
static void add_thread(struct thread_summary *sum, const struct thread_summary *thread,
                       enum summing by)
{
	if (states_runnable(thread->ns) > states_runnable(sum->ns) / sum->thread_count)
		sum->usual = thread->usual;
	if (thread->interruption.ns > sum->interruption.ns / sum->thread_count)
		sum->interruption.handler = thread->interruption.handler;
	if (by != SUM_BY_PID)
		sum->comm = if_shared(sum->comm, thread->comm);
	else if (thread->tid == thread->pid)
		sum->comm = thread->comm;
	sum->cgroup = if_shared(sum->cgroup, thread->cgroup);
	sum->pid = sum->pid == thread->pid ? sum->pid : UNKNOWN_ID;
	sum->thread_count++;
	sum->insights &= thread->insights;
	sum->voluntary += thread->voluntary;
	sum->involuntary += thread->involuntary;
	sum->interruption.ns += thread->interruption.ns;
	sum->runnable.maybe_throttled_ns += thread->runnable.maybe_throttled_ns;
	for (int cause = 0; cause < RUNNABLE_CAUSE_COUNT; cause++)
		sum->runnable.ns[cause] += thread->runnable.ns[cause];
	for (int state = 0; state < STATE_COUNT; state++)
		sum->ns[state] += thread->ns[state];
}

void thread_summaries_sum(const struct thread_summaries *summaries, enum summing by,
                          struct thread_summaries *sums)
{
	SCOPED(interner) keys = {0};
	VEC_EACH (thread, &summaries->list) {
		if (!states_sum(thread->ns))
			continue;
		uint32_t id = intern(&keys, by == SUM_BY_PID    ? BYTES_OF(thread->pid)
		                            : by == SUM_BY_COMM ? slice_of(thread->comm)
		                                                : slice_of(thread->cgroup ?: ""));
		if (id < sums->list.count) {
			add_thread(&sums->list.items[id], thread, by);
			continue;
		}
		vec_push(&sums->list, *thread);
		sums->list.items[id].tid = sums->list.items[id].global_tid = UNKNOWN_ID;
	}
	thread_summaries_sort(sums);
}
