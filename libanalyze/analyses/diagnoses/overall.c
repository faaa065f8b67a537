#include "overall.h"

#include "sched/coverage.h"

enum { MAX_HOTTEST = 5, SAMPLES_STUDIED = 1 << 12 };

bool counts_as_victim(const struct delays *delays, thread_id thread)
{
	const struct selection *selection = delays->query->selection;
	bool is_named = selection->kernel_only || selection->tids.ids.count ||
	                selection->pids.ids.count || selection->comm.list.count;
	return query_takes_thread(delays->query, thread) &&
	       (is_named || !delays->parties.of_thread[thread].is_background);
}

static int hotter_first(const void *a, const void *b)
{
	const struct time_use *left = a, *right = b;
	return COMPARE(right->ns, left->ns) ?: strcmp(left->comm, right->comm) ?: strcmp(left->what ?: "", right->what ?: "");
}

void list_hottest(struct delays *delays, struct examined_capture *capture, struct arena *strings)
{
	struct history *history = delays->history;
	SCOPED(interner) keys = {0};
	for (thread_id id = 0; id < history->threads.count; id++) {
		if (!counts_as_victim(delays, id))
			continue;
		uint64_t running_ns = trace_thread_totals(history->trace, id).ns[STATE_RUNNING];
		struct cpu_samples samples = history_samples(
			history, &(struct time_slice){id, NULL, capture->start, capture->end});
		size_t count = MAX(MIN(samples.count, SAMPLES_STUDIED), 1);
		for (size_t i = 0; running_ns && i < count; i++) {
			stack_id stack = samples.count
			                         ? samples.items[i * samples.count / count].stack
			                         : NO_STACK;
			struct call_site site =
				sites_describe(&delays->query->sites, stack, SITE_CALLER);
			struct time_use use = {thread_actor(history->trace, id).comm,
			                       site.count ? site.frames[0] : NULL, 0};
			const uintptr_t key[] = {delays->parties.of_thread[id].role,
			                         (uintptr_t)use.what};
			struct time_use *sum =
				vec_slot(&capture->hottest, intern(&keys, BYTES_OF(key)));
			*sum = (struct time_use){sum->comm ?: use.comm, use.what,
			                         sum->ns + running_ns / count};
		}
	}
	vec_sort(&capture->hottest, hotter_first);
	capture->hottest.count = MIN(capture->hottest.count, MAX_HOTTEST);
	VEC_EACH (use, &capture->hottest)
		*use = (struct time_use){arena_string(strings, use->comm),
		                         arena_string(strings, use->what), use->ns};
}

unsigned unchecked_kinds(const struct delays *delays, bool has_reasons)
{
	const struct trace *trace = delays->history->trace;
	unsigned insights = cpu_log_insights(trace->cpus), kinds = 0;
	bool has_wakeups = coverage_of(trace->info).wakeups;
	if (!has_reasons)
		kinds |= 1u << CAUSE_DISK | 1u << CAUSE_MEMORY;
	if (!has_wakeups || (!has_reasons && !lock_index_count(delays->locks)))
		kinds |= 1u << CAUSE_LOCK | 1u << CAUSE_HANG | 1u << CAUSE_PRIORITY_INVERSION;
	if (!has_wakeups)
		kinds |= 1u << CAUSE_DEPENDENCY;
	if (!(insights & TELLS_BUSY_THROTTLING))
		kinds |= 1u << CAUSE_THROTTLED;
	if (!(insights & TELLS_IDLE_CPUS))
		kinds |= 1u << CAUSE_PINNED;
	if (!(insights & TELLS_THROTTLING))
		kinds |= 1u << CAUSE_CPU_CONTENTION;
	if (!(insights & (TELLS_INTERRUPTS | TELLS_SAMPLED_INTERRUPTS)))
		kinds |= 1u << CAUSE_INTERRUPTS;
	return kinds;
}
