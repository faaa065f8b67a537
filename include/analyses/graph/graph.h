/*
 * The wait graph: every wait of a history, judged once. No other code looks at a stack or a waker
 * to say what a wait is. docs/diagnoses.md gives the method.
 */
#pragma once

#include "analyses/graph/roles.h"
#include "analyses/lock_index.h"
#include "analyses/query.h"
#include "base/time_search.h"
#include "frames/signs.h"
#include "model/cause.h"

/* All that a history needs for its graph. */
#define GRAPH_HISTORY (HISTORY_CPUS | HISTORY_LOCK_WAITS)

/*
 * A wait, or a part of one. It may span several sleeps with retries between them, or lie in a run
 * that samples show to be spinning. The time between edges is running or runnable.
 */
struct edge {
	uint64_t end, start;
	/* The thread that it waited for or that is to blame; else its waker; or NO_THREAD. */
	thread_id on;
	/*
	 * For a lock, the id of its indexed_wait, which stays if it proves to be none; for a disk,
	 * the device; for a retry, one of the history's `connects`; or see edge_relay(). NO_ID if
	 * there is none.
	 */
	uint32_t object;
	uint32_t interval; /* the index of its last sleep, or of its run */
	uint8_t rule;      /* a wait_rule */
	/* What that sleep was on and for, and what ended it. */
	enum wait_reason reason : 8;
	enum wait_purpose purpose : 4;
	enum wake_cause wake : 4;
	bool is_open : 1;   /* the capture ended first */
	bool continues : 1; /* the wait began with the edge before it */
	bool ends_turn : 1; /* the thread is between two pieces of work, and takes whatever comes */
	bool is_shared : 1; /* an event loop waits so for all the requests that it has under way */
	bool is_awaited : 1; /* another thread waited meanwhile; set by blame_mark_awaited() */
	bool has_relay : 1;
};

/* For a request: the thread that passed on the reply, or that last had it; or NO_THREAD. */
static inline thread_id edge_relay(const struct edge *edge)
{
	return edge->has_relay ? edge->object : NO_THREAD;
}

static inline void edge_set_relay(struct edge *edge, thread_id thread)
{
	edge->object = thread;
	edge->has_relay = true;
}

_Static_assert(sizeof(struct edge) == 32, "a large machine has a million edges a second");

static inline bool edge_is_on_lock(const struct edge *edge)
{
	return edge->object != NO_ID && (wait_rules[edge->rule].kind == CAUSE_LOCK ||
	                                 edge->rule == WAIT_STUCK || edge->rule == WAIT_DEADLOCK);
}

/* A wakeup that a thread sent, other than by releasing a lock. */
struct message {
	uint64_t time;
	thread_id to;
	bool is_reply;
};

typedef VEC(struct edge) edge_list;

struct graph_thread {
	edge_list edges;
	VEC(struct message) messages;
	VEC(struct window) backlogs;    /* in which clients that the capture lacks queued for it */
	size_t edge_hint, message_hint; /* where the last searches ended */
};

struct graph_lock {
	role_id program;       /* of most of its waiters */
	stack_id site;         /* likewise; NO_STACK if that is not in the program's own code */
	thread_id main_holder; /* of all the locks with this site, if one had most of the time */
};

struct graph {
	struct query *query;
	struct history *history;
	struct roles roles;
	struct lock_index *locks;
	struct graph_thread *threads; /* by thread_id */
	struct graph_lock *of_lock;   /* by lock_id */

	/* Private. */
	struct int_map kernel_threads;  /* by comm_id */
	struct int_map lagging_readers; /* by writer */
	struct int_map pair_places;
	VEC(int8_t) pair_clients; /* by pair: 1 or -1 for the side that is the client, else 0 */
	struct sign_cache frame_signs;
	VEC(uint32_t) stack_signs;
};

/* It covers the whole history, whatever the query selects. */
void graph_init(struct graph *graph, struct query *query);
void graph_deinit(struct graph *graph);

/* Whether `thread` sends requests to `other`, so that a wait which `other` ends is for a reply. */
bool graph_is_client(const struct graph *graph, thread_id thread, thread_id other);

/* Whether the user chose the thread, in recording or in selecting, and not the whole machine. */
bool graph_is_asked_about(const struct graph *graph, thread_id thread);

/* The stack_signs of a stack. */
unsigned graph_signs(struct graph *graph, stack_id stack);

static inline const struct past_interval *edge_interval(const struct graph *graph, thread_id thread,
                                                        const struct edge *edge)
{
	return &graph->history->threads.items[thread].intervals.items[edge->interval];
}

static inline stack_id edge_stack(const struct graph *graph, thread_id thread,
                                  const struct edge *edge)
{
	return edge_interval(graph, thread, edge)->stack;
}

static inline const struct waker *edge_waker(const struct graph *graph, thread_id thread,
                                             const struct edge *edge)
{
	return history_waker(graph->history, edge_interval(graph, thread, edge));
}

/* The index of a thread's first edge that ends after `time`, or their count. */
static inline size_t graph_edge_after(struct graph *graph, thread_id thread, uint64_t time)
{
	struct graph_thread *own = &graph->threads[thread];
	return own->edge_hint = vec_first_later(&own->edges, own->edge_hint, time);
}

/* NULL if the thread never waited. */
static inline struct edge *graph_last_edge(const struct graph *graph, thread_id thread)
{
	const edge_list *own = &graph->threads[thread].edges;
	return own->count ? &own->items[own->count - 1] : NULL;
}

/* The edge that contains `time`, or NULL. */
struct edge *graph_edge_at(struct graph *graph, thread_id thread, uint64_t time);

/* The first client that a thread answered after `time`, or NO_THREAD. */
thread_id graph_next_client(struct graph *graph, thread_id thread, uint64_t time);
/* The same beyond any proxies that passed the answer on. */
thread_id graph_final_client(struct graph *graph, thread_id thread, uint64_t time);

/* A thread's time, one edge or one running or runnable interval after another. */
struct step {
	struct time_slice slice;
	struct edge *edge; /* NULL between edges */
};

struct graph_cursor {
	struct history_cursor intervals;
	const struct past_interval *first;
	struct edge *next, *end;
};

struct graph_cursor graph_seek(struct graph *graph, thread_id thread, uint64_t from, uint64_t to);

static inline bool graph_next(struct graph_cursor *cursor, struct step *step)
{
	struct history_cursor *time = &cursor->intervals;
	struct edge *edge = cursor->next == cursor->end ? NULL : cursor->next;
	if (!edge || edge->start > time->from) {
		step->edge = NULL;
		if (!history_next(time, &step->slice))
			return false;
		time->from = step->slice.end = MIN(step->slice.end, edge ? edge->start : NO_TIME);
		return true;
	}
	if (time->from >= time->to)
		return false;
	*step = (struct step){{time->thread, cursor->first + edge->interval, time->from,
	                       MIN(edge->end, time->to)},
	                      edge};
	time->from = step->slice.end;
	cursor->next++;
	return true;
}

/* Whether a thread had nothing to do and kept nobody waiting, after blame_mark_awaited(). */
bool graph_is_idle(struct graph *graph, const struct time_slice *slice);

struct route {
	edge_list edges;
};

/* Appends the edges of a request from the log of a thread that serves several at once. */
void graph_route_logged(struct graph *graph, thread_id thread, struct window time,
                        uint64_t rounding_ns, struct route *route);
