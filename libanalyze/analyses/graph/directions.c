/*
 * Who is whose client. A client that waits for its reply and a server that waits for its next
 * request look alike, one wait at a time, so all that two sides did to each other decides.
 */
#include "directions.h"

#include "model/snapshot.h"

/* Each sign says whether side `a` is the client of `b`. */
typedef bool sign_fn(const struct study *study, const struct side *a, const struct side *b);

static const struct thread_role *role_of(const struct study *study, const struct side *side)
{
	return &study->graph->roles.of[side->thread];
}

/* Requests and replies alternate, though a busy side sleeps through fewer of them. */
static bool is_mutual(const struct side *a, const struct side *b)
{
	return is_usual(2 * MIN(a->wakes, b->wakes), MAX(a->wakes, b->wakes));
}

/* An event loop that mostly idles is woken by each request, unless it wakes a herd of servers. */
static bool answers_each(const struct side *a, const struct side *b)
{
	return is_mutual(a, b) && b->has_event_loop && 2 * b->into_reads > b->wakes &&
	       b->wakes < LEAST_HERD * a->wakes;
}

/* Otherwise one side feeds the other through a pipe or a queue. */
static bool converse(const struct side *a, const struct side *b)
{
	return is_mutual(a, b) || b->socket_wakes;
}

/* Threads that wake another and go about their business have released a lock, and asked nothing. No
 * lock is awaited in a poll. */
static bool only_releases(const struct side *a, const struct side *b)
{
	return !b->socket_wakes && 2 * b->into_polls <= b->wakes && 2 * a->calls < a->wakes;
}

static bool has_called(const struct study *study, const struct side *a, const struct side *b)
{
	return role_of(study, a)->pid != role_of(study, b)->pid &&
	       snapshot_serves(study->graph->history->trace->snapshot, role_of(study, b)->pid,
	                       role_of(study, a)->pid);
}

static bool sends_to_port(const struct study *study, const struct side *a, const struct side *b)
{
	return 2 * a->datagram_wakes > a->wakes &&
	       snapshot_takes_datagrams(study->graph->history->trace->snapshot,
	                                role_of(study, b)->pid);
}

/* A server that starts another program, which does not call back, waits for that one's output. */
static bool started_job(const struct study *study, const struct side *a, const struct side *b)
{
	return role_of(study, a)->program != role_of(study, b)->program && !b->connects &&
	       study->accepts[role_of(study, a)->program] &&
	       roles_descends_from(&study->graph->roles, b->thread, a->thread);
}

static bool connects(const struct study *study, const struct side *a, const struct side *b)
{
	return a->connects > b->connects;
}

static bool is_known_client(const struct study *study, const struct side *a, const struct side *b)
{
	struct program_meaning own = roles_program(&study->graph->roles, a->thread),
			       other = roles_program(&study->graph->roles, b->thread);
	return a->socket_wakes + b->socket_wakes && own.sort < other.sort &&
	       (other.sort != PROGRAM_APPLICATION || own.sort == PROGRAM_CLIENT || own.is_proxy);
}

/* A new thread first tells its creator that it has started, and then works for it. */
static bool started_worker(const struct study *study, const struct side *a, const struct side *b)
{
	return role_of(study, a)->pid == role_of(study, b)->pid && is_mutual(a, b) &&
	       b->has_new_thread && (!a->has_new_thread || role_of(study, b)->creator == a->thread);
}

static bool is_relayed_to(const struct study *study, const struct side *a, const struct side *b)
{
	return converse(a, b) && !only_releases(a, b) &&
	       (2 * b->relayed > b->wakes || 2 * b->forwarded > b->wakes);
}

/* A worker that takes a request, and asks a third program before it goes on, is that one's client.
 */
static bool consults(const struct study *study, const struct side *a, const struct side *b)
{
	return b->socket_wakes && is_usual(a->consults, a->wakes);
}

/* Servers are there before their clients, unless they start a thread for each connection. */
static bool is_newcomer(const struct study *study, const struct side *a, const struct side *b)
{
	return role_of(study, a)->pid != role_of(study, b)->pid && converse(a, b) &&
	       a->newness > 0 && !study->accepts[role_of(study, a)->program] &&
	       !roles_descends_from(&study->graph->roles, a->thread, b->thread) &&
	       (!b->has_new_thread || study->accepts[role_of(study, b)->program]);
}

/* They are there after their clients, too. */
static bool leaves_first(const struct study *study, const struct side *a, const struct side *b)
{
	const struct thread_role *own = role_of(study, a);
	return own->has_ended && b->socket_wakes && !study->accepts[own->program] &&
	       !role_of(study, b)->has_ended &&
	       !roles_descends_from(&study->graph->roles, a->thread, b->thread);
}

/* A client both begins a conversation and ends it, though its first word may wake nobody. */
static bool speaks_first(const struct study *study, const struct side *a, const struct side *b)
{
	bool is_whole = (a->has_new_thread && b->has_new_thread) ||
	                roles_descends_from(&study->graph->roles, a->thread, b->thread) ||
	                roles_descends_from(&study->graph->roles, b->thread, a->thread);
	return is_whole && is_mutual(a, b) &&
	       (a->closes != b->closes ? a->closes > b->closes : a->first_wake < b->first_wake);
}

/*
 * A server answers others while a client waits. Unlike a client with many connections, it does not
 * idle meanwhile; and if it is a proxy, which does, it is the side with the event loop.
 */
static bool is_one_of_many(const struct study *study, const struct side *a, const struct side *b)
{
	if (!is_usual(b->amid_others, b->wakes) || only_releases(a, b))
		return false;
	if (is_usual(b->amid_idling, b->amid_others))
		return answers_each(a, b) && !study->accepts[role_of(study, a)->program];
	return is_mutual(a, b) ||
	       (b->socket_wakes && (a->wakes || 2 * b->in_bursts < b->amid_others));
}

/* Threads that each read one socket, and whom one event loop hears, unless that calls them. */
static bool are_heard_by_loop(const struct study *study, const struct side *a, const struct side *b)
{
	role_id own = role_of(study, a)->program;
	return own != role_of(study, b)->program && answers_each(a, b) && a->has_several_threads &&
	       !a->has_event_loop && !study->accepts[own] && !study->serves[own] &&
	       (2 * a->on_timer > a->wakes || 2 * b->on_timer <= b->wakes);
}

static bool talks_to_server(const struct study *study, const struct side *a, const struct side *b)
{
	role_id own = role_of(study, a)->program, other = role_of(study, b)->program;
	/* A request would have woken a server that had nothing to do. It may send a few at once. */
	bool is_only_fed = !a->wakes && FAR_MORE * b->amid_idling > b->wakes;
	return b->socket_wakes && !is_only_fed && !b->relayed && !study->serves[own] &&
	       !study->accepts[own] && (study->serves[other] || study->accepts[other]) &&
	       !a->has_event_loop;
}

/* What a server with an event loop awaits outside that may be an answer, as the next round shows.
 */
static bool is_plainly_served(const struct study *study, const struct side *a, const struct side *b)
{
	return talks_to_server(study, a, b) &&
	       !(role_of(study, b)->has_event_loop && 2 * a->into_reads > a->wakes);
}

/* Of a server that is itself known only from weak signs, a blocking read may be a call. */
static bool is_heard_by_server(const struct study *study, const struct side *a,
                               const struct side *b)
{
	return (2 * a->into_polls > a->wakes || study->accepts[role_of(study, b)->program]) &&
	       talks_to_server(study, a, b);
}

/* Of two event loops, one speaks when its timers fire, and the other when it is spoken to. */
static bool sets_the_pace(const struct study *study, const struct side *a, const struct side *b)
{
	role_id own = role_of(study, a)->program;
	return a->has_event_loop && 2 * a->into_polls > a->wakes && a->socket_wakes &&
	       is_mutual(a, b) && !study->accepts[own] && !study->serves[own] &&
	       2 * a->on_timer > a->wakes && 2 * b->on_timer <= b->wakes;
}

/* The first sign that speaks for one side alone decides. */
static void decide(struct study *study, sign_fn *const *signs)
{
	int8_t *client = study->graph->pair_clients.items;
	VEC_EACH (pair, &study->pairs) {
		const struct side *sides = pair->sides;
		for (sign_fn *const *sign = signs; *sign && !*client && !pair->is_of_pool; sign++)
			*client = (*sign)(study, &sides[0], &sides[1]) -
			          (*sign)(study, &sides[1], &sides[0]);
		if (*client && sides[0].socket_wakes + sides[1].socket_wakes)
			study->serves[role_of(study, &sides[*client > 0])->program] = true;
		client++;
	}
}

static bool has_undecided(const struct study *study)
{
	for (size_t i = 0; i < study->pairs.count; i++)
		if (!study->graph->pair_clients.items[i] && !study->pairs.items[i].is_of_pool)
			return true;
	return false;
}

bool is_server(const struct study *study, thread_id thread)
{
	role_id program = study->graph->roles.of[thread].program;
	return study->accepts[program] || study->serves[program];
}

void find_directions(struct graph *graph)
{
	/* Each round passes on what the one before has settled. */
	static sign_fn *const rounds[][7] = {
		{has_called, connects, sends_to_port, started_job, is_known_client, started_worker},
		{is_newcomer, is_relayed_to, speaks_first, leaves_first, consults, is_one_of_many},
		{is_relayed_to, consults, is_plainly_served, are_heard_by_loop},
		{is_relayed_to, is_heard_by_server, sets_the_pace},
	};
	size_t programs = interner_count(&graph->roles.names);
	AUTO_FREE bool *accepts = NEW_ARRAY(bool, programs), *serves = NEW_ARRAY(bool, programs);
	struct study study = {graph, .accepts = accepts, .serves = serves};
	list_messages(&study);
	for (size_t round = 0; round < COUNT_OF(rounds) && (!round || has_undecided(&study));
	     round++) {
		(round ? count_relays : count_messages)(&study);
		decide(&study, rounds[round]);
	}
	for (struct thread_role *role = graph->roles.of;
	     role < graph->roles.of + thread_count(graph); role++)
		role->accepts = accepts[role->program] || serves[role->program] ||
		                roles_program(&graph->roles, role->leader).sort > PROGRAM_UNKNOWN;
	judge_messages(graph, &study);
	vec_deinit(&study.pairs);
}
