/* Requests as the times between two tracepoints of a thread, or between two trace markers. */
#include <ctype.h>

#include "analyses/requests.h"

enum { MARK_IS_KNOWN = 1, MARK_BEGINS = 2, MARK_ENDS = 4 };
enum { MOST_SUGGESTED = 8 };

/* "probe_app:serve/call-graph=no/" is named by itself, by "probe_app:serve" and by "serve". */
static bool names_source(const char *name, const struct event_source *source)
{
	struct slice terms = slice_of(source->name), whole = slice_split(&terms, '/'),
		     event = whole;
	slice_split(&event, ':');
	return !strcmp(source->name, name) || slice_is(whole, name) || slice_is(event, name);
}

/* Like a return, an end belongs to the latest beginning. */
static void end_latest(struct request_marks *marks, thread_id thread, uint64_t time)
{
	struct open_marks *open = vec_slot(&marks->threads, thread);
	uint64_t start = open->begins.count ? open->begins.items[--open->begins.count] : NO_TIME;
	if (start != NO_TIME)
		vec_push(&marks->requests.list,
		         (struct request){.start = start, .end = time, .thread = thread});
}

static void begin_at(struct request_marks *marks, thread_id thread, uint64_t time)
{
	struct open_marks *open = vec_slot(&marks->threads, thread);
	vec_push(&open->begins, time);
}

/* A name may be followed by details, as in "Choreographer#doFrame 4711". */
static bool is_wanted(struct request_marks *marks, struct slice name)
{
	size_t length = strlen(marks->marker);
	if (slice_starts_with(name, marks->marker) &&
	    (name.length == length || name.data[length] == ' ' || name.data[length] == '|'))
		return true;
	struct slice word = slice_split(&name, ' ');
	word = slice_split(&word, '|');
	if (interner_count(&marks->other_names) < MOST_SUGGESTED)
		intern(&marks->other_names, slice_of(format_short("%.*s", SLICE_ARGS(word)).text));
	return false;
}

/* It may end on another thread, and is the request of the one that began it. */
static void add_asynchronous(struct request_marks *marks, struct slice key, bool begins,
                             thread_id thread, uint64_t time)
{
	struct request *request = vec_slot(&marks->underway, intern(&marks->cookies, key));
	if (begins) {
		*request = (struct request){.start = time, .end = NO_TIME, .thread = thread};
	} else if (request->end == NO_TIME) {
		request->end = time;
		vec_push(&marks->requests.list, *request);
	}
}

/* Takes the word off "frame begin", "start frame" or "frame_end 17". 0 if there is none. */
static unsigned take_edge(struct slice *text)
{
	static const struct {
		const char *word;
		unsigned meaning;
	} edges[] = {{"begin", MARK_BEGINS},
	             {"start", MARK_BEGINS},
	             {"end", MARK_ENDS},
	             {"stop", MARK_ENDS},
	             {"done", MARK_ENDS}};
	for (size_t from = 0, to = 0; from < text->length; from = ++to) {
		while (to < text->length && isalnum((unsigned char)text->data[to]))
			to++;
		for (size_t i = 0; i < COUNT_OF(edges); i++) {
			if (strlen(edges[i].word) != to - from ||
			    strncasecmp(text->data + from, edges[i].word, to - from) != 0)
				continue;
			*text = slice_trim(from ? (struct slice){text->data, from - 1}
			                        : slice_from(*text, MIN(to + 1, text->length)));
			return edges[i].meaning;
		}
	}
	return 0;
}

/*
 * atrace's forms are B|PID|NAME and E, which nest, and S|PID|NAME|COOKIE and its F. Plain words
 * need not nest with those, so they are kept as if the thread were their cookie.
 */
static void on_marker(struct request_marks *marks, struct slice text, thread_id thread,
                      uint64_t time)
{
	struct slice key = text, form = slice_split(&key, '|'), name = key;
	slice_split(&name, '|');
	if (slice_is(form, "B")) {
		begin_at(marks, thread, is_wanted(marks, name) ? time : NO_TIME);
	} else if (slice_is(form, "E")) {
		end_latest(marks, thread, time);
	} else if (slice_is(form, "S") || slice_is(form, "F")) {
		if (is_wanted(marks, name))
			add_asynchronous(marks, key, slice_is(form, "S"), thread, time);
	} else if (form.length > 1) {
		unsigned meaning = take_edge(&text);
		if (meaning && is_wanted(marks, text))
			add_asynchronous(marks, slice_of(format_short("%u", thread).text),
			                 meaning == MARK_BEGINS, thread, time);
	}
}

/* An end or a beginning may be among the lost records. */
static void forget_beginnings(struct request_marks *marks)
{
	VEC_EACH (thread, &marks->threads)
		thread->begins.count = 0;
	interner_deinit(&marks->cookies);
	marks->cookies = (struct interner){0};
	marks->underway.count = 0;
}

static void on_event(void *context, const struct event *event, thread_id current, stack_id stack)
{
	struct request_marks *marks = context;
	if (event->kind == EVENT_LOST)
		forget_beginnings(marks);
	if (!event_is_sample(event->kind) || current == NO_THREAD || event->time == NO_TIME)
		return;
	if (marks->marker) {
		if (event->kind == EVENT_MARKER)
			on_marker(marks, event->marker, current, event->time);
		return;
	}
	uint8_t *meaning = vec_slot(&marks->meanings, event->source);
	const struct event_source *source = &marks->trace->info->sources.items[event->source];
	if (!*meaning)
		*meaning = MARK_IS_KNOWN | names_source(marks->begin, source) * MARK_BEGINS |
		           names_source(marks->end, source) * MARK_ENDS;
	if (*meaning & MARK_ENDS)
		end_latest(marks, current, event->time);
	if (*meaning & MARK_BEGINS)
		begin_at(marks, current, event->time);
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
	interner_deinit(&marks->cookies);
	vec_deinit(&marks->underway);
	interner_deinit(&marks->other_names);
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

static struct error *explain_no_marker(const struct request_marks *marks)
{
	const char *capture = marks->trace->info->name;
	if (marks->requests.list.count)
		return error_new("%s: no marker '%s' matches the selection", capture,
		                 marks->marker);
	SCOPED(buffer) others = {0};
	VEC_EACH (name, &marks->other_names.keys)
		buffer_printf(&others, "%s%s", others.length ? ", " : "; there are ", name->data);
	return error_new("%s: no marker '%s' both begins and ends%s", capture, marks->marker,
	                 others.length ? others.data
	                               : "; only ftrace records what a program writes to "
	                                 "trace_marker, such as B|PID|NAME and then E");
}

struct error *requests_from_marks(const struct query *query, struct request_marks *marks,
                                  struct requests *requests)
{
	const struct capture_info *info = marks->trace->info;
	if (!marks->marker) {
		TRY(require_source(info, marks->begin));
		TRY(require_source(info, marks->end));
	}
	VEC_EACH (request, &marks->requests.list)
		if (query_takes_thread(query, request->thread) &&
		    request->start >= query->window.from && request->end <= query->window.to)
			vec_push(&requests->list, *request);
	if (!requests->list.count && marks->marker)
		return explain_no_marker(marks);
	return requests->list.count ? NULL
	                            : error_new("%s: no %s is followed by %s on the same thread",
	                                        info->name, marks->begin, marks->end);
}
