#include "verdicts.h"

/* A run gets a verdict if a stall, such as interrupts, took this part of it. */
enum { NOTABLE_PART_OF_RUN = 20 };

/* Takes the rule and the thread of the edge that covers most of a wait. */
static void take_edge(struct graph *graph, struct time_slice wait, struct page_verdict *verdict)
{
	struct graph_cursor cursor = graph_seek(graph, wait.thread, wait.start, wait.end);
	uint64_t longest = 0;
	for (struct step step; graph_next(&cursor, &step);) {
		if (!step.edge || step.slice.end - step.slice.start <= longest)
			continue;
		longest = step.slice.end - step.slice.start;
		verdict->rule = step.edge->rule;
		verdict->on = step.edge->on;
	}
}

static void take_largest_cause(void *context, const struct verdict *verdict)
{
	struct page_track *track = &((struct page *)context)->threads.items[verdict->tag].track;
	struct page_span *span =
		&track->spans.items[vec_first_later(&track->spans, 0, verdict->wait.from)];
	uint64_t run_ns = span->ns[STATE_RUNNING];
	if (run_ns &&
	    (!cause_is_stall(verdict->kind) || verdict->ns < run_ns / NOTABLE_PART_OF_RUN))
		return;
	if (verdict->ns <= span->verdict.ns)
		return;
	span->verdict.ns = verdict->ns;
	span->verdict.kind = verdict->kind;
	span->verdict.culprit = verdict->culprit;
}

void page_add_verdicts(struct graph *graph, struct page *page)
{
	struct blame blame;
	blame_begin_verdicts(&blame, graph, take_largest_cause, page);
	VEC_EACH (thread, &page->threads) {
		struct time_slice wait = {thread->id, .end = thread->track.start};
		VEC_EACH (span, &thread->track.spans) {
			wait.start = wait.end;
			wait.end = span->end;
			span->verdict =
				(struct page_verdict){.on = span->other, .culprit = NO_THREAD};
			/* Runnable time has no edge, and its span already names who was in front.
			 */
			if (span->is_sum || state_is_runnable(page_label(page, span->label)->state))
				continue;
			take_edge(graph, wait, &span->verdict);
			if (!span->ns[SHADE_IDLE])
				blame_waits_in(&blame, wait.thread,
				               (struct window){wait.start, wait.end},
				               thread - page->threads.items);
		}
	}
	blame_end_verdicts(&blame);
}
