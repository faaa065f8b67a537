/* The steps that build a graph, in their order, and what they share. */
#pragma once

#include "analyses/graph/graph.h"
#include "model/thresholds.h"
#include "trace/cpus/cpu_log.h"

/* A search through a thread's edges, or along a chain, gives up here. It keeps the work linear. */
enum { MAX_STEPS = 64 };

/* `id` is each thread of a thread's process in turn, up to MAX_STEPS of them. */
// NOLINTBEGIN(bugprone-macro-parentheses): `id` is a declarator
#define PROCESS_EACH(id, graph, thread)                                                            \
	for (thread_id id = (graph)->roles.of[thread].leader, seen_ = 0;                           \
	     id != NO_THREAD && seen_ < MAX_STEPS; id = (graph)->roles.of[id].sibling, seen_++)
// NOLINTEND(bugprone-macro-parentheses)

#define NO_VERDICT WAIT_RULE_COUNT

/* Gives each wait one edge, from what its own stack and its waker show. */
void classify_waits(struct graph *graph);
/* Adds edges for the running time that samples show to be spinning or garbage collection. */
void add_sampled_edges(struct graph *graph);
/* Lists the messages, decides who is whose client, and so what each wait for a message was for. */
void find_directions(struct graph *graph);
/* Finds the waits for an answer that a timer ended, or nothing. */
void find_timeouts(struct graph *graph);
/* One of its rules, for the timers that are left. */
void find_backoffs(struct graph *graph, thread_id thread);
/* Another: the sleeps between attempts to connect that fail. */
void find_retries(struct graph *graph);
/* Another: a timer that fired while the thread's server was busy did not end its wait for that. */
void find_unseen_requests(struct graph *graph, thread_id loop);
/* Another: an event loop's timers hide its wait for a server that has stopped answering. */
void find_silent_servers(struct graph *graph);
/* Finds the locks that are an idle pool's, and fills `of_lock`. */
void study_locks(struct graph *graph);
/* Finds the barriers and the semaphores among the signals that equals send each other. */
void find_peer_waits(struct graph *graph);
/* Finds the waits for the last of several workers that were given their work together. */
void find_rounds(struct graph *graph);
/* Finds the semaphores among the locks that are known only from their hand-offs. */
void find_permits(struct graph *graph);
/* Finds the signals for which a server's thread waited while its client waited for it. */
void find_held_up_requests(struct graph *graph);
/* Finds the waits that a busy thread ends one at a time. */
void find_drips(struct graph *graph);
/* Finds the unexplained waits in a server that no request can have waited for. */
void find_bystanders(struct graph *graph);
/* Tells the waits for a disk apart. */
void study_disks(struct graph *graph);

/* Whether a thread went back to sleep where its timer had just woken it. */
bool follows_tick(const struct graph *graph, thread_id thread, const struct edge *wait);
/* Extends a wait back over such sleeps, as far as `since`. Their edges stay until drop_joined(). */
void join_ticks(const struct graph *graph, thread_id thread, struct edge *wait, uint64_t since);
void drop_joined(struct graph *graph, thread_id thread);

/* The first message that a thread sent after `time`, if it did not sleep first; or NULL. */
const struct message *next_at_once(struct graph *graph, thread_id thread, uint64_t time);

/* The first reply that a thread sent after `time`. It is to NO_THREAD if there is none. */
struct message next_answer(struct graph *graph, thread_id thread, uint64_t time);

/* The last message that a thread sent between one of its waits and the one before; or NULL. */
const struct message *message_before(struct graph *graph, thread_id thread,
                                     const struct edge *wait);

/* How a server handed what a client asked before it slept to another process at once; or NULL. */
const struct message *passed_on(struct graph *graph, thread_id client, uint64_t asleep_at);

/* The latest wait in one thread's process that another's ended during some time; or NULL. */
const struct edge *last_woken_by(struct graph *graph, thread_id receiver, enum wait_rule rule,
                                 thread_id sender, struct window time);

/* The latest wait in a thread's process that a request from outside ended during some time; or
 * NULL. */
const struct edge *last_request(struct graph *graph, thread_id thread, struct window time);

static inline bool hears_request(struct graph *graph, thread_id thread, struct window time)
{
	return last_request(graph, thread, time);
}

/* The first request that a thread's process sent to another during some time; or NULL. */
const struct message *first_call(struct graph *graph, thread_id sender, struct window time);

/* The timer that made a thread act at `time`, or NULL. If it was that of another in its process,
 * which woke it, `thread` is set to that. */
struct edge *timer_behind(struct graph *graph, thread_id *thread, uint64_t time);

/* The sleep in an event loop or in accept whose end, during a wait, led to its signal; or NULL. */
const struct edge *input_behind(struct graph *graph, const struct edge *wait);

/* The nearest wait from this one on, by steps of 1 or -1, that is not brief as those for an
 * interpreter's lock are; or NULL. */
const struct edge *long_wait_from(const struct graph *graph, thread_id thread,
                                  const struct edge *wait, int step);

/* The long call to another program that a thread had only just finished at `time`; or NULL. */
const struct edge *call_before(struct graph *graph, thread_id thread, uint64_t time);

/* The other end took the last answer, or hung up after it. No request came with that. */
bool winds_up(struct graph *graph, thread_id thread, const struct edge *edge);

/* Whether a thread spent half of a time waiting for input, or also asleep on its own timers. */
bool mostly_rested(struct graph *graph, thread_id thread, uint64_t from, uint64_t to,
                   bool counts_sleeps);

static inline bool was_busy(struct graph *graph, thread_id thread, uint64_t from, uint64_t to)
{
	return !mostly_rested(graph, thread, from, to, true);
}

/* Whether the client that a thread answers next was waiting throughout one of its waits. */
bool is_within_request(struct graph *graph, thread_id thread, const struct edge *wait);

/* One of the rules of classify_waits(), for a wait that the snapshot saw. It may set `on`. */
enum wait_rule judge_sleeper(const struct graph *graph, thread_id thread, struct edge *edge);
/* The thread with which, says the snapshot, what a writer sent lies unread; or NO_THREAD. */
thread_id lagging_reader(struct graph *graph, thread_id writer);
/* Finds the parts of routes that looked like service, but were spent on another request. */
void find_others_work(struct graph *graph);
/* Finds the times in which a server could take no request, and the waits for it then. */
void find_backlogs(struct graph *graph);
/* Finds the timers after which a proxy tried again for a client. */
void find_late_calls(struct graph *graph, thread_id proxy);
/* Finds the time in which an event loop waited in vain to connect for a request. */
void find_unreachable_servers(struct graph *graph);
/* Finds the waits of unknown direction that are a stall if the thread is the client. */
void find_undirected_waits(struct graph *graph);
/* Finds the timeouts whose request lies unread with a process that is stopped or deadlocked. */
void follow_to_hung_peers(struct graph *graph);

/* These append the edges that a wait divides into, in order of time. */
void graph_route(struct graph *graph, thread_id client, thread_id server, const struct edge *wait,
                 struct route *route);
struct siblings;
struct siblings *siblings_create(struct graph *graph);
void siblings_destroy(struct siblings *siblings);
DEFINE_OWNED(siblings)
/* The only job that a parent had at the end of a wait which no exit ended; or NO_THREAD. */
thread_id lone_child(const struct siblings *siblings, thread_id thread, const struct edge *wait);
void divide_wait_for_child(struct siblings *siblings, thread_id thread, const struct edge *wait,
                           thread_id step, struct route *route);

static inline thread_id thread_count(const struct graph *graph)
{
	return graph->history->threads.count;
}

static inline bool share_process(const struct graph *graph, thread_id a, thread_id b)
{
	return graph->roles.of[a].pid == graph->roles.of[b].pid;
}

/* Whether `other`, which may be NO_THREAD, is in another process than `thread`. */
static inline bool is_outside(const struct graph *graph, thread_id thread, thread_id other)
{
	return other != NO_THREAD && !share_process(graph, thread, other);
}

static inline uint64_t edge_ns(const struct edge *edge)
{
	return edge->end - edge->start;
}

static inline bool is_long_call(const struct edge *edge)
{
	return !edge->ends_turn && edge_ns(edge) >= LONG_QUEUE_NS &&
	       (edge->rule == WAIT_REPLY || edge->rule == WAIT_DEFERRED ||
	        edge->rule == WAIT_REMOTE || edge->rule == WAIT_TIMER);
}

static inline unsigned edge_signs(struct graph *graph, thread_id thread, const struct edge *edge)
{
	return graph_signs(graph, edge_stack(graph, thread, edge));
}

static inline unsigned waker_signs(struct graph *graph, thread_id thread, const struct edge *edge)
{
	return graph_signs(graph, edge_waker(graph, thread, edge)->stack);
}

/* Any client could have ended the wait. */
static inline bool is_listening(struct graph *graph, thread_id thread, const struct edge *edge)
{
	return edge->purpose == PURPOSE_ACCEPT || edge->wake == WAKE_CONNECT ||
	       edge_signs(graph, thread, edge) & SIGN_EVENT_LOOP;
}

static inline bool have_one_stack(const struct graph *graph, thread_id thread, const struct edge *a,
                                  const struct edge *b)
{
	return edge_stack(graph, thread, a) == edge_stack(graph, thread, b);
}

static inline const struct edge *first_part(const struct graph *graph, thread_id client,
                                            const struct edge *part)
{
	while (part > graph->threads[client].edges.items && part->continues)
		part--;
	return part;
}

static inline bool is_for_backend(const struct graph *graph, const struct edge *part)
{
	return (part->rule == WAIT_REPLY || part->rule == WAIT_DEFERRED) &&
	       edge_relay(part) != NO_THREAD && edge_ns(part) >= LONG_QUEUE_NS &&
	       !share_process(graph, part->on, edge_relay(part));
}

/* Libraries make a call on one socket time out by polling that alone. */
enum watched { WATCHES_UNKNOWN, WATCHES_NOTHING, WATCHES_ONE, WATCHES_SOME, WATCHES_MANY };
enum watched watched_at(struct graph *graph, stack_id stack);

/* The index of the first message that a thread sent after `time`, or their count. */
static inline size_t message_after(struct graph *graph, thread_id thread, uint64_t time)
{
	struct graph_thread *own = &graph->threads[thread];
	return own->message_hint = vec_first_later(&own->messages, own->message_hint, time);
}

/* The last message that a thread had sent by `time`, or NULL. */
static inline const struct message *last_message(struct graph *graph, thread_id thread,
                                                 uint64_t time)
{
	size_t after = message_after(graph, thread, time);
	return after ? &graph->threads[thread].messages.items[after - 1] : NULL;
}

/* The thread that started it, or that ended a sleep which began before the capture. */
static inline thread_id first_waker(const struct graph *graph, thread_id thread)
{
	const struct thread_history *past = &graph->history->threads.items[thread];
	return past->intervals.count ? history_waker(graph->history, past->intervals.items)->thread
	                             : NO_THREAD;
}

/* A thread's last edge that was over by `time`, or NULL. */
static inline struct edge *edge_before(struct graph *graph, thread_id thread, uint64_t time)
{
	size_t after = graph_edge_after(graph, thread, time);
	return after ? &graph->threads[thread].edges.items[after - 1] : NULL;
}

/* Whether a CPU idled for most of a time. A capture that cannot tell gets the benefit of doubt. */
static inline bool had_spare_cpu(const struct graph *graph, uint64_t start, uint64_t end)
{
	struct cpu_log *cpus = graph->history->trace->cpus;
	return !(cpu_log_insights(cpus) & TELLS_IDLE_CPUS) ||
	       2 * cpu_log_spare(cpus, start, end).ns > end - start;
}
