/* Requests as the times between a thread's waits for work. */
#include <ctype.h>

#include "analyses/requests.h"
#include "trace/trust.h"

enum { MAX_SUGGESTIONS = 5, LEAST_WAITS = 3 };

/* The ways in which a function may be the one that was named, best first. */
enum likeness { SAME_CALL_SITE, SAME_NAME, SAME_ENDING, UNLIKE };

static struct slice without_underscores(struct slice name)
{
	while (slice_starts_with(name, "_"))
		name = slice_from(name, 1);
	return name;
}

static enum likeness compare_frame(const struct frame *frame, const char *wanted)
{
	if (!strcmp(frame->label, wanted))
		return SAME_NAME;
	struct slice name = without_underscores(slice_of(frame->function ?: ""));
	if (slice_equals(name, without_underscores(slice_of(wanted))))
		return SAME_NAME;
	/* "accept" also means accept4, __libc_accept, __x64_sys_accept4 and Server::accept. */
	for (const char *at = name.data; (at = strstr(at, wanted)); at++) {
		const char *after = at + strlen(wanted);
		after += strspn(after, "0123456789");
		if ((at == name.data || !isalnum((unsigned char)at[-1])) &&
		    (!*after || strchr(".:(", *after)) && strncmp(after, "::", 2) != 0)
			return SAME_ENDING;
	}
	return UNLIKE;
}

struct frame_search {
	struct trace *trace;
	const char *wanted;
	VEC(uint8_t) likenesses; /* by stack; each plus one */
};

static enum likeness compare_stack(struct frame_search *search, stack_id id)
{
	uint8_t *known = vec_slot(&search->likenesses, id);
	if (!*known) {
		struct stack stack = stacks_resolve(search->trace->stacks, id);
		enum likeness best = UNLIKE;
		for (uint32_t i = 0; i < stack.user.count + stack.kernel.count; i++) {
			enum likeness likeness = compare_frame(
				i < stack.user.count ? stack.user.items[i]
						     : stack.kernel.items[i - stack.user.count],
				search->wanted);
			best = MIN(best, likeness);
		}
		/* A server's main loop is under all its waits, but makes only one of them itself.
		 */
		uint32_t own = stack.user.count;
		while (own && !is_program_frame(stack.user.items[own - 1]))
			own--;
		if (own && compare_frame(stack.user.items[own - 1], search->wanted) == SAME_NAME)
			best = SAME_CALL_SITE;
		*known = best + 1;
	}
	return *known - 1;
}

static bool is_sleep(const struct past_interval *interval)
{
	return interval->begins_wait && state_may_be_blocked(interval->state) &&
	       interval->task_state != TASK_RUNNABLE && interval->stack;
}

static bool may_serve(const struct graph *graph, thread_id thread)
{
	return query_takes_thread(graph->query, thread) && !graph->roles.of[thread].is_background;
}

static void add_requests(struct frame_search *search, enum likeness least,
                         const struct query *query, thread_id thread, struct requests *requests)
{
	const struct thread_history *past = &query->history->threads.items[thread];
	uint64_t woken = NO_TIME;
	VEC_EACH (interval, &past->intervals) {
		/* Lost records may hide the waits between two requests. */
		if (interval->state == STATE_UNCERTAIN &&
		    scheduler_saw_hole(search->trace->scheduler)) {
			woken = NO_TIME;
			continue;
		}
		if (!is_sleep(interval) || compare_stack(search, interval->stack) > least)
			continue;
		uint64_t start = interval_start(past, interval);
		if (woken != NO_TIME && woken >= query->window.from && start <= query->window.to)
			vec_push(&requests->list,
			         (struct request){.start = woken, .end = start, .thread = thread});
		woken = interval->end;
	}
}

struct error *requests_between(struct graph *graph, const char *frame, struct requests *requests)
{
	struct trace *trace = graph->history->trace;
	TRY(trust_require(trace, EVIDENCE_STACKS));
	struct frame_search search = {.trace = trace, .wanted = frame};
	for (enum likeness least = SAME_CALL_SITE;
	     *frame && least < UNLIKE && !requests->list.count; least++)
		for (thread_id thread = 0; thread < graph->history->threads.count; thread++)
			if (may_serve(graph, thread))
				add_requests(&search, least, graph->query, thread, requests);
	vec_deinit(&search.likenesses);
	if (requests->list.count)
		return NULL;
	SCOPED(buffer) suggestions = {0};
	suggest_request_frames(graph, &suggestions);
	return error_new("%s: no thread waits twice under '%s'%s", trace->info->name, frame,
	                 buffer_string(&suggestions));
}

struct suggestion {
	const char *comm, *frame;
	uint64_t waits;
};

/* The kernel's way to wait for input; for a futex, which says little, the program's own function.
 */
static const char *frame_to_suggest(struct trace *trace, stack_id id)
{
	struct stack stack = stacks_resolve(trace->stacks, id);
	for (uint32_t i = 0; i < stack.kernel.count; i++) {
		const struct frame *frame = stack.kernel.items[i];
		enum wait_purpose purpose =
			read_wait_stack((struct frames){&stack.kernel.items[i], 1}, NULL).purpose;
		if (purpose != PURPOSE_OTHER && purpose != PURPOSE_FUTEX &&
		    !strstr(frame->function, "sys_"))
			return frame->function;
	}
	for (uint32_t i = stack.user.count; i-- > 0;)
		if (is_program_frame(stack.user.items[i]))
			return stack.user.items[i]->function;
	return stack.user.count ? stack.user.items[stack.user.count - 1]->function : NULL;
}

static int commoner_first(const void *a, const void *b)
{
	const struct suggestion *left = a, *right = b;
	return COMPARE(right->waits, left->waits) ?: strcmp(left->comm, right->comm) ?: strcmp(left->frame, right->frame);
}

void suggest_request_frames(struct graph *graph, struct buffer *lines)
{
	struct history *history = graph->history;
	SCOPED(int_map) waits = {0};
	for (thread_id thread = 0; thread < history->threads.count; thread++) {
		struct history_cursor cursor = query_seek(graph->query, thread);
		for (struct time_slice slice;
		     may_serve(graph, thread) && history_next(&cursor, &slice);) {
			const struct edge *edge = graph_edge_at(graph, thread, slice.end - 1);
			if (!is_sleep(slice.interval) || !edge || !edge->ends_turn ||
			    edge->rule == WAIT_POOL)
				continue;
			uint64_t key = pair_key(thread, slice.interval->stack);
			int_map_add(&waits, key, 1);
		}
	}
	SCOPED(interner) keys = {0};
	AUTO_VEC VEC(struct suggestion) suggestions = {0};
	for (size_t i = 0; waits.slots && i <= waits.mask; i++) {
		const char *frame =
			waits.slots[i].value
				? frame_to_suggest(history->trace, (stack_id)waits.slots[i].key)
				: NULL;
		if (!frame)
			continue;
		const char *comm = thread_actor(history->trace, waits.slots[i].key >> 32).comm;
		AUTO_FREE char *key = string_format("%s;%s", frame, comm);
		struct suggestion *sum = vec_slot(&suggestions, intern(&keys, slice_of(key)));
		*sum = (struct suggestion){comm, frame, sum->waits + waits.slots[i].value};
	}
	vec_sort(&suggestions, commoner_first);
	for (size_t i = 0; i < MIN(suggestions.count, MAX_SUGGESTIONS) &&
	                   suggestions.items[i].waits >= LEAST_WAITS;
	     i++)
		buffer_printf(lines, "%s --between %s (%s waits of %s)", i ? "," : "; try",
		              suggestions.items[i].frame,
		              format_count(suggestions.items[i].waits).text,
		              suggestions.items[i].comm);
}
