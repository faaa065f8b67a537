#include "unanswered.h"

#include "base/text.h"
#include "overall.h"

#define LEAST_SILENCE_NS (1000 * NS_PER_MS)

/* How far back to look for the last exchange, which timeouts may have followed. */
enum { RECENT_INTERVALS = 256 };

struct silence {
	thread_id client, server;
	uint64_t start;
};

static enum wake_cause cause_of(struct history *history, const struct past_interval *wait)
{
	return trace_wake_cause(history->trace, history_waker(history, wait));
}

/* Any other last wait has a diagnosis of its own. */
static bool ends_idle(struct delays *delays, thread_id thread)
{
	uint64_t end = delays->history->threads.items[thread].end;
	struct history_cursor cursor = history_seek(delays->history, thread, end - 1, end);
	struct time_slice last;
	return history_next(&cursor, &last) && last.interval->is_open &&
	       delays_sense(delays, &last) == SENSE_IDLE &&
	       lock_index_wait(delays->locks, &last).category != WAIT_FOR_LOCK;
}

/* A thread's last wait that another's message ended, or NULL. */
static const struct past_interval *last_message(struct history *history, thread_id thread)
{
	const struct thread_history *past = &history->threads.items[thread];
	size_t count = past->intervals.count;
	for (size_t back = 1; back <= MIN(count, RECENT_INTERVALS); back++) {
		const struct past_interval *wait = &past->intervals.items[count - back];
		if (!state_may_be_blocked(wait->state))
			continue;
		if (cause_of(history, wait) == WAKE_SEND)
			return waker_is_thread(history_waker(history, wait)->kind) ? wait : NULL;
	}
	return NULL;
}

static uint64_t next_sleep(struct history *history, thread_id thread, uint64_t time)
{
	struct history_cursor cursor = history_seek(history, thread, time, NO_TIME);
	for (struct time_slice slice; history_next(&cursor, &slice);)
		if (state_may_be_blocked(slice.interval->state))
			return slice.start;
	return NO_TIME;
}

/* Whether from `time` to the end it sleeps only to listen for input, and only timers wake it. */
static bool hears_nothing(struct history *history, thread_id thread, uint64_t time)
{
	struct history_cursor cursor = history_seek(history, thread, time, NO_TIME);
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		if (!state_may_be_blocked(slice.interval->state))
			continue;
		enum wait_reason reason = history_reason(history, slice.interval);
		if (reason != REASON_POLL && reason != REASON_NET)
			return false;
		if (cause_of(history, slice.interval) != WAKE_TIMER)
			return slice.interval->is_open;
	}
	return false;
}

static bool find_silence(struct delays *delays, thread_id server, struct silence *ret)
{
	struct history *history = delays->history;
	const struct past_interval *request = last_message(history, server);
	if (!request || !ends_idle(delays, server))
		return false;
	thread_id client = history_waker(history, request)->thread;
	if (!counts_as_victim(delays, client) ||
	    !parties_is_client(&delays->parties, client, server))
		return false;
	uint64_t start = next_sleep(history, client, request->end);
	/* A client that was still running may have read the answer without being woken. */
	if (start > next_sleep(history, server, request->end) ||
	    !hears_nothing(history, client, start))
		return false;
	*ret = (struct silence){client, server, start};
	return history->threads.items[client].end - start >= LEAST_SILENCE_NS;
}

/* By thread_id: when it last woke another with a message. */
static uint64_t *last_sends(struct history *history)
{
	uint64_t *times = NEW_ARRAY(uint64_t, history->threads.count);
	VEC_EACH (past, &history->threads)
		VEC_EACH (wait, &past->intervals) {
			const struct waker *waker = history_waker(history, wait);
			if (state_may_be_blocked(wait->state) && waker_is_thread(waker->kind) &&
			    cause_of(history, wait) == WAKE_SEND)
				times[waker->thread] = MAX(times[waker->thread], wait->end);
		}
	return times;
}

static void append_actor(struct buffer *text, const struct trace *trace, thread_id thread)
{
	struct actor actor = thread_actor(trace, thread);
	text_append_printable(text, slice_of(actor.comm));
	buffer_printf(text, " (tid %d)", actor.tid);
}

void report_unanswered_requests(struct delays *delays, struct findings *findings)
{
	struct history *history = delays->history;
	AUTO_FREE uint64_t *sends = NULL;
	struct silence first = {.start = NO_TIME}, silence;
	unsigned count = 0;
	for (thread_id server = 0; server < history->threads.count; server++) {
		if (!find_silence(delays, server, &silence))
			continue;
		/* A server that passed the message on, as a bus does, is not waiting with it. */
		sends = sends ?: last_sends(history);
		if (sends[server] >= last_message(history, server)->end)
			continue;
		count++;
		first = silence.start < first.start ? silence : first;
	}
	if (!count)
		return;
	SCOPED(buffer) text = {0};
	append_actor(&text, history->trace, first.server);
	buffer_puts(&text, " had not answered ");
	append_actor(&text, history->trace, first.client);
	buffer_printf(&text, " after %s, when the capture ended",
	              format_duration(history->threads.items[first.client].end - first.start).text);
	if (count > 1)
		buffer_printf(&text, "; %u requests were left so", count);
	findings_add(findings, "unanswered-requests",
	             "record until the answer comes, or ask the server who holds its locks",
	             "%s. It may be waiting for a lock, or the request may be a long poll",
	             buffer_string(&text));
}

/* How long a thread's last sleep was, if that was for room to write and no reader made any. */
static uint64_t unread_ns(struct history *history, thread_id thread)
{
	const struct thread_history *past = &history->threads.items[thread];
	size_t count = past->intervals.count;
	for (size_t back = 1; back <= MIN(count, RECENT_INTERVALS); back++) {
		const struct past_interval *wait = &past->intervals.items[count - back];
		if (wait->task_state != TASK_SLEEPING || !state_may_be_blocked(wait->state))
			continue;
		enum wake_cause cause = cause_of(history, wait);
		bool is_unread =
			trace_wait_purpose(history->trace, wait->stack, wait->task_state) ==
				PURPOSE_SEND &&
			(cause == WAKE_CLOSE || cause == WAKE_EXIT || cause == WAKE_SIGNAL ||
		         history_waker(history, wait)->kind == WAKER_UNKNOWN);
		return is_unread ? wait->end - interval_start(past, wait) : 0;
	}
	return 0;
}

void report_unread_output(struct delays *delays, struct findings *findings)
{
	thread_id writer = NO_THREAD;
	uint64_t longest_ns = LEAST_SILENCE_NS;
	for (thread_id id = 0; id < delays->history->threads.count; id++) {
		uint64_t ns = counts_as_victim(delays, id) ? unread_ns(delays->history, id) : 0;
		writer = ns > longest_ns ? id : writer;
		longest_ns = MAX(longest_ns, ns);
	}
	if (writer == NO_THREAD)
		return;
	SCOPED(buffer) name = {0};
	append_actor(&name, delays->history->trace, writer);
	findings_add(findings, "unread-output",
	             "find who has the other end (lsof, ss -p), and why it does not read",
	             "%s waited %s to write to a full pipe, socket or terminal, and no reader was "
	             "seen to make room",
	             buffer_string(&name), format_duration(longest_ns).text);
}
