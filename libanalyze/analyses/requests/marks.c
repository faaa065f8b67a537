/* Requests as the times between two tracepoints of a thread. */
#include "analyses/requests.h"

enum { MARK_IS_KNOWN = 1, MARK_BEGINS = 2, MARK_ENDS = 4 };

/* "probe_app:serve/call-graph=no/" is named by itself, by "probe_app:serve" and by "serve". */
static bool names_source(const char *name, const struct event_source *source)
{
	struct slice terms = slice_of(source->name), whole = slice_split(&terms, '/'),
		     event = whole;
	slice_split(&event, ':');
	return !strcmp(source->name, name) || slice_is(whole, name) || slice_is(event, name);
}

static void on_event(void *context, const struct event *event, thread_id current, stack_id stack)
{
	struct request_marks *marks = context;
	if (event->kind == EVENT_LOST)
		VEC_EACH (thread, &marks->threads)
			thread->begins.count = 0;
	if (!event_is_sample(event->kind) || current == NO_THREAD || event->time == NO_TIME)
		return;
	uint8_t *meaning = vec_slot(&marks->meanings, event->source);
	const struct event_source *source = &marks->trace->info->sources.items[event->source];
	if (!*meaning)
		*meaning = MARK_IS_KNOWN | names_source(marks->begin, source) * MARK_BEGINS |
		           names_source(marks->end, source) * MARK_ENDS;
	if (*meaning == MARK_IS_KNOWN)
		return;

	/* Like a return, an end belongs to the latest beginning. */
	struct open_marks *open = vec_slot(&marks->threads, current);
	if (*meaning & MARK_ENDS && open->begins.count)
		vec_push(&marks->requests.list,
		         (struct request){.start = open->begins.items[--open->begins.count],
		                          .end = event->time,
		                          .thread = current});
	if (*meaning & MARK_BEGINS)
		vec_push(&open->begins, event->time);
}

void request_marks_observe(struct request_marks *marks)
{
	trace_observe(marks->trace, (struct observer){.on_event = on_event, .context = marks});
}

void request_marks_deinit(struct request_marks *marks)
{
	VEC_EACH (thread, &marks->threads)
		vec_deinit(&thread->begins);
	vec_deinit(&marks->threads);
	vec_deinit(&marks->meanings);
	requests_deinit(&marks->requests);
}

static struct error *require_source(const struct capture_info *info, const char *name)
{
	SCOPED(buffer) recorded = {0};
	VEC_EACH (source, &info->sources) {
		if (names_source(name, source))
			return source->is_subsampled ? error_new("%s: %s was subsampled, so its "
			                                         "events cannot be paired",
			                                         info->name, name)
			                             : NULL;
		if (!source->is_dummy)
			buffer_printf(&recorded, "%s%s", recorded.length ? ", " : "", source->name);
	}
	return error_new("%s: has no event called %s, but %s", info->name, name,
	                 buffer_string(&recorded));
}

struct error *requests_from_marks(const struct query *query, struct request_marks *marks,
                                  struct requests *requests)
{
	const struct capture_info *info = marks->trace->info;
	TRY(require_source(info, marks->begin));
	TRY(require_source(info, marks->end));
	VEC_EACH (request, &marks->requests.list)
		if (query_takes_thread(query, request->thread) &&
		    request->start >= query->window.from && request->end <= query->window.to)
			vec_push(&requests->list, *request);
	return requests->list.count ? NULL
	                            : error_new("%s: no %s is followed by %s on the same thread",
	                                        info->name, marks->begin, marks->end);
}
