#include "analyses/timeline.h"

_Static_assert(MAX_CPUS <= INT16_MAX, "a slice holds its CPU in 16 bits");

void timeline_add(struct timeline *timeline, const struct trace *trace,
                  const struct interval *interval)
{
	uint64_t start = MAX(interval->start, trace->from), end = MIN(interval->end, trace->to);
	if (interval->is_undated || start > end ||
	    (start == end && interval->start < interval->end))
		return;
	struct timeline_track *track = vec_slot(&timeline->tracks, interval->thread);
	bool follows_wakeup = interval->state == STATE_WOKEN ||
	                      (interval->state == STATE_UNCERTAIN && !interval->begins_wait);
	vec_push(&track->slices,
	         (struct timeline_slice){
			 .start = start,
			 .end = end,
			 .waker = interval->waker.kind == WAKER_THREAD ? interval->waker.thread
	                                                               : NO_THREAD,
			 .cpu = interval->cpu,
			 .state = interval->state,
			 .waker_kind = interval->waker.kind,
			 .begins_at_wakeup = follows_wakeup && start == interval->start,
		 });
}

void timeline_finish(struct timeline *timeline, const struct trace *trace)
{
	uint64_t start = UINT64_MAX, end = 0;
	for (thread_id id = 0; id < scheduler_thread_count(trace->scheduler); id++) {
		const struct thread *thread = scheduler_thread(trace->scheduler, id);
		struct timeline_track *track = vec_slot(&timeline->tracks, id);
		track->pid = thread->pid;
		track->tid = thread->tid;
		track->global_tid = thread->global_tid;
		track->name = scheduler_comm(trace->scheduler, thread->comm);
		track->is_selected = trace_selects_thread(trace, id);
		if (!track->is_selected)
			track->slices.count = 0;
		/* Waits that perf measured itself may overlap, so the first is not always the
		 * earliest. */
		VEC_EACH (slice, &track->slices) {
			start = MIN(start, slice->start);
			end = MAX(end, slice->end);
		}
	}
	timeline->start = MIN(start, end);
	timeline->end = end;
}
