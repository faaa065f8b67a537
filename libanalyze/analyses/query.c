#include "analyses/query.h"

void query_init(struct query *query, struct history *history, const struct selection *selection,
                struct window window, struct stack_style style)
{
	*query = (struct query){
		.history = history,
		.selection = selection,
		.window = window,
		.style = style,
		.sites = {.trace = history->trace,
	                  .halves = stack_style_halves(&style),
	                  .depth = style.site_depth,
	                  .has_lines = true},
		.takes_thread = NEW_ARRAY(bool, history->threads.count),
		.limits_waits = selection_limits_waits(selection),
	};
	const struct scheduler *scheduler = history->trace->scheduler;
	for (thread_id id = 0; id < history->threads.count; id++) {
		const struct thread *thread = scheduler_thread(scheduler, id);
		query->takes_thread[id] =
			thread->is_traced &&
			selection_takes_thread(selection, thread,
		                               scheduler_comm(scheduler, thread->comm),
		                               thread_cgroup(history->trace, id));
	}
}

void query_init_from_trace(struct query *query, struct trace *trace, struct stack_style style)
{
	query_init(query, trace->history, trace->selection, (struct window){trace->from, trace->to},
	           style);
}

void query_deinit(struct query *query)
{
	sites_deinit(&query->sites);
	free(query->takes_thread);
}

bool query_takes_wait(const struct query *query, const struct time_slice *slice)
{
	const struct past_interval *interval = slice->interval;
	const struct thread_history *past = &query->history->threads.items[slice->thread];
	return interval->state != STATE_RUNNING &&
	       selection_takes_wait(query->selection, interval->state,
	                            interval_wait_ns(past, interval)) &&
	       selection_takes_task_state(query->selection, interval->task_state) &&
	       selection_takes_reason(query->selection, history_reason(query->history, interval));
}
