#include "analyses/timeline.h"

static void add_slices(const struct query *query, thread_id thread, struct timeline_track *track)
{
	const struct thread_history *past = &query->history->threads.items[thread];
	VEC_EACH (interval, &past->intervals) {
		uint64_t whole_start = interval_start(past, interval),
			 start = MAX(whole_start, query->window.from),
			 end = MIN(interval->end, query->window.to);
		if (interval->is_gap || start > end ||
		    (start == end && whole_start < interval->end))
			continue;
		const struct waker *waker = history_waker(query->history, interval);
		bool follows_wakeup =
			interval->state == STATE_WOKEN ||
			(interval->state == STATE_UNCERTAIN && !interval->begins_wait);
		vec_push(&track->slices,
		         (struct timeline_slice){
				 .start = start,
				 .end = end,
				 .waker = waker->thread,
				 .cpu = interval->cpu,
				 .state = interval->state,
				 .waker_kind = waker->kind,
				 .begins_at_wakeup = follows_wakeup && start == whole_start,
			 });
	}
}

void timeline_build(const struct query *query, struct timeline *timeline)
{
	const struct scheduler *scheduler = query->history->trace->scheduler;
	uint64_t start = UINT64_MAX, end = 0;
	for (thread_id id = 0; id < query->history->threads.count; id++) {
		const struct thread *thread = scheduler_thread(scheduler, id);
		struct timeline_track *track = vec_slot(&timeline->tracks, id);
		track->pid = thread->pid;
		track->tid = thread->tid;
		track->global_tid = thread->global_tid;
		track->name = scheduler_comm(scheduler, thread->comm);
		track->is_selected = query_takes_thread(query, id);
		if (track->is_selected)
			add_slices(query, id, track);
		if (track->slices.count) {
			start = MIN(start, track->slices.items[0].start);
			end = MAX(end, track->slices.items[track->slices.count - 1].end);
		}
	}
	timeline->start = MIN(start, end);
	timeline->end = end;
}
