/*
 * A server with a limit on its calls works its requests off by making the next call whenever
 * one is answered. Its clients, if they are event loops, see only a trickle of answers.
 */
#include "backlogs.h"

struct exchange {
	uint64_t time;
	enum exchange_kind { REQUEST, RESULT, ANSWER, CALL } kind;
	thread_id thread;
};

typedef VEC(struct exchange) exchange_list;

static int by_time(const void *a, const void *b)
{
	const struct exchange *left = a, *right = b;
	return COMPARE(left->time, right->time) ?: COMPARE(left->kind, right->kind);
}

/* What a thread heard from other processes, and said to them. */
static void add_exchanges(struct graph *graph, thread_id thread, exchange_list *list)
{
	VEC_EACH (wait, &graph->threads[thread].edges) {
		thread_id sender = edge_waker(graph, thread, wait)->thread;
		if (wait->rule == WAIT_PACKET)
			vec_push(list, (struct exchange){wait->end, REQUEST, thread});
		else if (wait->ends_turn && is_outside(graph, thread, sender) &&
		         wait->wake != WAKE_CLOSE && wait->rule != WAIT_TIMER)
			vec_push(list,
			         (struct exchange){wait->end, wait->is_shared ? RESULT : REQUEST,
			                           thread});
	}
	VEC_EACH (message, &graph->threads[thread].messages)
		if (is_outside(graph, thread, message->to) &&
		    (message->is_reply || graph_is_client(graph, thread, message->to)))
			vec_push(list,
			         (struct exchange){message->time, message->is_reply ? ANSWER : CALL,
			                           thread});
}

/* From a request on, until the next. */
struct burst {
	struct window time; /* it ends with the last of the later calls */
	uint64_t last_result;
	unsigned requests, prompt_calls, later_calls, answers;
	bool has_timed_call;
};

/* One request that is answered in pieces, or a client that asks again unseen, has one call at a
 * time. */
static bool was_queued(const struct burst *burst)
{
	return burst->prompt_calls > 1 && burst->later_calls >= LEAST_REPEATS &&
	       2 * burst->answers > burst->later_calls && !burst->has_timed_call;
}

static void add_to_burst(struct burst *burst, const struct exchange *exchange)
{
	if (exchange->kind == RESULT) {
		burst->last_result = exchange->time;
	} else if (exchange->kind == ANSWER) {
		burst->answers++;
	} else if (exchange->time < burst->time.from + LONG_QUEUE_NS) {
		burst->prompt_calls++;
	} else if (exchange->time < burst->last_result + LONG_QUEUE_NS) {
		burst->later_calls += exchange->time >= burst->time.to + LONG_QUEUE_NS;
		burst->time.to = exchange->time;
	} else {
		burst->has_timed_call = true;
	}
}

static void list_bursts(const exchange_list *exchanges, thread_id leader, bool is_proxy,
                        backlog_list *found)
{
	struct burst burst = {0};
	VEC_EACH (exchange, exchanges) {
		if (exchange->kind != REQUEST) {
			add_to_burst(&burst, exchange);
			continue;
		}
		/* Any other server may keep several calls going for one subscriber. */
		if (was_queued(&burst) && (burst.requests > 1 || is_proxy))
			vec_push(found, (struct backlog){burst.time, leader, .demand = WANTED});
		/* The rest of a burst comes while its first calls are under way. */
		struct burst before = burst.answers ? (struct burst){0} : burst;
		burst = (struct burst){{exchange->time, exchange->time},
		                       .requests = before.requests + 1,
		                       .prompt_calls = before.prompt_calls};
	}
}

/* What a server did about one input, before the next. */
struct reaction {
	const struct exchange *call; /* or NULL */
	bool has_answer, is_late;
};

static struct reaction reaction_to(const struct exchange *input, const struct exchange *end)
{
	struct reaction reaction = {0};
	for (const struct exchange *next = input + 1; next < end && next->kind > RESULT; next++) {
		reaction.call = next->kind == CALL ? next : reaction.call;
		reaction.has_answer |= next->kind == ANSWER;
		reaction.is_late |= next->time - input->time >= LONG_QUEUE_NS;
	}
	return reaction;
}

/* Under steady load, requests lead to nothing, and each result to an answer and the next call. */
static void list_steady_queues(const exchange_list *exchanges, backlog_list *found)
{
	const struct exchange *end = exchanges->items + exchanges->count;
	struct backlog backlog = {.demand = WANTED};
	size_t kept = 0, released = 0;
	uint64_t last_kept = 0;
	VEC_EACH (input, exchanges) {
		if (input->kind > RESULT)
			continue;
		struct reaction reaction = reaction_to(input, end);
		bool is_over = reaction.is_late ||
		               (kept && input->time - last_kept >= SILENCE_NS) ||
		               (input->kind == REQUEST ? reaction.call != NULL
		                                       : reaction.has_answer && !reaction.call);
		if (is_over) {
			if (MIN(kept, released) >= LEAST_REPEATS)
				vec_push(found, backlog);
			kept = released = 0;
		} else if (input->kind == REQUEST && !reaction.has_answer) {
			backlog.time.from = kept++ ? backlog.time.from : input->time;
			last_kept = input->time;
		} else if (kept && reaction.has_answer && reaction.call) {
			released++;
			backlog.time.to = reaction.call->time;
			backlog.keeper = reaction.call->thread;
		}
	}
}

static uint64_t total_ns(const backlog_list *list)
{
	uint64_t ns = 0;
	VEC_EACH (backlog, list)
		ns += backlog->time.to - backlog->time.from;
	return ns;
}

void find_bursts(struct servers *servers, thread_id leader)
{
	struct graph *graph = servers->graph;
	thread_id client = graph->roles.of[leader].process_client;
	if (client == NO_THREAD || !graph->roles.of[client].has_event_loop)
		return;
	AUTO_VEC exchange_list exchanges = {0};
	AUTO_VEC VEC(thread_id) threads = {0};
	PROCESS_EACH (id, graph, leader) {
		if (holds_id(servers->list_of[id]))
			return;
		vec_push(&threads, id);
		add_exchanges(graph, id, &exchanges);
	}
	vec_push(&exchanges, (struct exchange){NO_TIME, REQUEST, NO_THREAD});
	vec_sort(&exchanges, by_time);
	backlog_list found = {0}, steady = {0};
	list_bursts(&exchanges, leader, graph->roles.of[leader].known_as.is_proxy, &found);
	list_steady_queues(&exchanges, &steady);
	bool is_steady = total_ns(&steady) > total_ns(&found);
	vec_deinit(is_steady ? &found : &steady);
	add_backlogs(servers, is_steady ? steady : found, threads.items, threads.count);
}
