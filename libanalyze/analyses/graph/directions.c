/*
 * Who is whose client. A client that waits for its reply and a server that waits for its next
 * request look alike, one wait at a time, so all that two sides did to each other decides.
 */
#include "directions.h"

#include "model/snapshot.h"

enum pair_level { BETWEEN_PROGRAMS, BETWEEN_ROLES, BETWEEN_PROCESSES, BETWEEN_THREADS };

/* What one side of a pair did to the other. */
struct side {
	thread_id thread; /* one of its own */
	uint64_t wakes, first_wake, connects, closes;
	uint64_t socket_wakes, room_wakes;
	uint64_t into_reads; /* of a thread that waited on that one socket alone */
	uint64_t into_polls;
	uint64_t amid_others; /* it woke others of that side while this one waited... */
	uint64_t in_bursts;   /* ...just before, as a broadcast does */
	uint64_t amid_idling; /* it waited for input itself while this one waited */
	uint64_t relayed;     /* it woke the other, which at once answered a client of its own */
	uint64_t forwarded;   /* it woke the other on a reply from a server of its own */
	uint64_t calls;       /* it woke the other, and then waited for it */
	uint64_t on_timer;    /* it woke the other straight after a sleep of its own */
	int64_t newness;      /* the messages of its threads that are new, less the others' */
	bool has_new_thread, has_event_loop, has_several_threads;
};

struct pair {
	struct side sides[2];
	bool is_of_pool; /* named threads of one role, which are equals */
};

struct study {
	struct graph *graph;
	VEC(struct pair) pairs;
	bool *accepts, *serves; /* by program */
};

/* The two sides are programs if those differ, else roles, and so on. */
struct pair_key {
	uint64_t both;
	enum pair_level level;
	bool side; /* that the first thread is on */
};

static struct pair_key key_between(enum pair_level level, uint32_t own, uint32_t other)
{
	enum { SIDE_BITS = 31 };
	uint64_t low = MIN(own, other) & INT32_MAX, high = MAX(own, other) & INT32_MAX;
	return (struct pair_key){((uint64_t)level << SIDE_BITS | low) << SIDE_BITS | high, level,
	                         own > other};
}

static struct pair_key key_of(const struct graph *graph, thread_id thread, thread_id other)
{
	const struct thread_role *a = &graph->roles.of[thread], *b = &graph->roles.of[other];
	return a->program != b->program ? key_between(BETWEEN_PROGRAMS, a->program, b->program)
	       : a->role != b->role     ? key_between(BETWEEN_ROLES, a->role, b->role)
	       : a->pid != b->pid       ? key_between(BETWEEN_PROCESSES, a->pid, b->pid)
	                                : key_between(BETWEEN_THREADS, thread, other);
}

int direction(const struct graph *graph, thread_id thread, thread_id other)
{
	struct pair_key key = key_of(graph, thread, other);
	uint32_t id = int_map_id(&graph->pair_places, key.both);
	return id == NO_ID ? 0 : graph->pair_clients.items[id] * (key.side ? -1 : 1);
}

bool graph_is_client(const struct graph *graph, thread_id thread, thread_id other)
{
	return direction(graph, thread, other) > 0;
}

/* The pair of a wait for a message. Returns the sender's side. */
static struct side *sides_of(struct study *study, thread_id receiver, thread_id sender,
                             struct side **other)
{
	struct pair_key key = key_of(study->graph, sender, receiver);
	size_t id = int_map_place(&study->graph->pair_places, key.both);
	struct pair *pair = vec_slot(&study->pairs, id);
	const struct thread_role *role = &study->graph->roles.of[sender];
	vec_slot(&study->graph->pair_clients, id);
	pair->is_of_pool = key.level == BETWEEN_THREADS && role->role != role->program;
	*other = &pair->sides[!key.side];
	return &pair->sides[key.side];
}

static int by_time(const void *a, const void *b)
{
	const struct message *left = a, *right = b;
	return COMPARE(left->time, right->time) ?: COMPARE(left->to, right->to);
}

/* The two ends of a named pipe wait for each other too, but either may open it first. */
static bool takes_connection(struct graph *graph, const struct sleep *sleep)
{
	return (sleep->purpose == PURPOSE_ACCEPT && sleep->reason == REASON_NET) ||
	       (sleep->cause == WAKE_CONNECT &&
	        graph_signs(graph, sleep->waker->stack) & SIGN_SOCKET);
}

static void list_messages(struct study *study)
{
	struct graph *graph = study->graph;
	for (thread_id id = 0; id < thread_count(graph); id++) {
		bool *accepts = &study->accepts[graph->roles.of[id].program];
		const struct thread_history *past = &graph->history->threads.items[id];
		if (graph->roles.of[id].leader == id)
			*accepts |= snapshot_listens(graph->history->trace->snapshot,
			                             graph->roles.of[id].pid) ||
			            program_meaning_of(thread_actor(graph->history->trace, id).comm)
			                    .is_proxy;
		VEC_EACH (sample, &past->samples)
			*accepts |= (graph_signs(graph, sample->stack) & SIGN_ACCEPT) != 0;
		VEC_EACH (edge, &graph->threads[id].edges) {
			if (wait_rules[edge->rule].sort != SORT_IDLE)
				continue;
			struct sleep sleep = sleep_of(graph, id, edge);
			*accepts |= takes_connection(graph, &sleep);
			if (edge->rule == WAIT_TURNS && sleep.cause != WAKE_ROOM)
				vec_push(&graph->threads[edge->on].messages,
				         (struct message){edge->end, .to = id});
		}
		/* A sleep that began before the capture has no edge, and a thread may be started
		 * for a request. */
		const struct past_interval *first = past->intervals.items;
		thread_id waker = first_waker(graph, id);
		if (waker != NO_THREAD &&
		    (graph->roles.of[id].is_new
		             ? graph->roles.of[waker].program == graph->roles.of[id].program
		             : first->end == past->start && state_may_be_blocked(first->state)))
			vec_push(&graph->threads[waker].messages,
			         (struct message){past->start, .to = id});
	}
	for (thread_id id = 0; id < thread_count(graph); id++)
		vec_sort(&graph->threads[id].messages, by_time);
}

/* Outside an event loop, a poll for the process that a thread woke last is as good as a read. */
static bool is_call_in_poll(struct graph *graph, thread_id thread, const struct edge *poll)
{
	size_t sent = message_after(graph, thread, poll->start);
	return poll->rule == WAIT_TURNS && sent &&
	       graph->roles.of[graph->threads[thread].messages.items[sent - 1].to].pid ==
	               graph->roles.of[poll->on].pid &&
	       !(edge_signs(graph, thread, poll) & SIGN_EVENT_LOOP);
}

/* Whether the sender waited for input from someone else while the receiver waited. */
static bool idled_during(struct graph *graph, thread_id receiver, const struct edge *wait)
{
	const struct edge *first = graph->threads[wait->on].edges.items,
			  *own = edge_before(graph, wait->on, wait->end);
	for (int back = 0; own && back < MAX_STEPS &&
	                   (own->start > wait->start || own->end > wait->start + DELIVERY_NS);
	     back++) {
		if ((own->ends_turn && !is_call_in_poll(graph, wait->on, own)) ||
		    own->rule == WAIT_PACKET)
			return own->on != receiver;
		if (own->rule == WAIT_TURNS)
			return own->on != receiver && graph->roles.of[own->on].program ==
			                                      graph->roles.of[receiver].program;
		own = own == first ? NULL : own - 1;
	}
	return false;
}

/* What the sender did while the receiver waited. */
static void note_meanwhile(struct graph *graph, thread_id receiver, const struct edge *wait,
                           struct side *sender)
{
	size_t own = message_after(graph, wait->on, wait->end - 1);
	const struct message *previous =
		own ? &graph->threads[wait->on].messages.items[own - 1] : NULL;
	if (previous && previous->time > wait->start &&
	    graph->roles.of[previous->to].program == graph->roles.of[receiver].program) {
		sender->amid_others++;
		sender->in_bursts += wait->end - previous->time < DELIVERY_NS;
	}
	sender->amid_idling += idled_during(graph, receiver, wait);
}

static void note_age(struct side *side, const struct thread_role *role)
{
	side->has_new_thread |= role->is_new;
	side->newness += role->is_new ? 1 : -1;
}

static void note_message(struct study *study, thread_id receiver, const struct edge *wait)
{
	struct graph *graph = study->graph;
	struct sleep sleep = sleep_of(graph, receiver, wait);
	struct side *other, *sender = sides_of(study, receiver, wait->on, &other);
	bool follows_peer = sender->wakes && sender->thread != wait->on,
	     is_to_same = other->thread == receiver;
	sender->has_several_threads |= follows_peer;
	sender->thread = wait->on;
	other->thread = receiver;
	note_age(sender, &graph->roles.of[wait->on]);
	note_age(other, &graph->roles.of[receiver]);
	bool is_event_loop = edge_signs(graph, receiver, wait) & SIGN_EVENT_LOOP;
	graph->roles.of[receiver].has_event_loop |= is_event_loop;
	is_event_loop |= watched_at(graph, sleep.interval->stack) == WATCHES_MANY;
	other->has_event_loop |= is_event_loop;
	graph->roles.of[wait->on].sends_to_loopback |= sleep.waker->kind == WAKER_LOOPBACK;
	if (sleep.cause == WAKE_ROOM) {
		sender->room_wakes++;
		return;
	}
	bool is_socket =
		sleep.reason == REASON_NET || graph_signs(graph, sleep.waker->stack) & SIGN_SOCKET;
	sender->first_wake = sender->wakes++ ? MIN(sender->first_wake, wait->end) : wait->end;
	sender->connects += takes_connection(graph, &sleep);
	sender->closes += sleep.cause == WAKE_CLOSE || (sleep.cause == WAKE_EXIT && is_socket);
	sender->socket_wakes += is_socket;
	sender->into_reads += is_socket && !is_event_loop;
	sender->into_polls += sleep.purpose == PURPOSE_POLL;
	note_meanwhile(graph, receiver, wait, sender);
	const struct graph_thread *own = &graph->threads[wait->on];
	size_t next = graph_edge_after(graph, wait->on, wait->end);
	sender->on_timer += next && own->edges.items[next - 1].rule == WAIT_TIMER;
	if (next == own->edges.count)
		return;
	const struct edge *then = &own->edges.items[next];
	sender->calls += then->on != NO_THREAD &&
	                 graph->roles.of[then->on].role == graph->roles.of[receiver].role;
	/* Threads that block in reads have a connection each, so a poll that hears two is a loop.
	 */
	other->has_event_loop |= follows_peer && is_to_same && is_socket &&
	                         sleep.purpose == PURPOSE_POLL &&
	                         sleep_of(graph, wait->on, then).purpose == PURPOSE_RECEIVE;
}

/* Whom outside its process a thread wakes at once, from one of its messages on; or NO_THREAD. */
static thread_id first_outsider(struct graph *graph, thread_id thread, const struct message *next)
{
	for (int steps = 0; next && steps < MAX_STEPS; steps++) {
		if (graph->roles.of[next->to].pid != graph->roles.of[thread].pid)
			return next->to;
		next = next_at_once(graph, thread, next->time);
	}
	return NO_THREAD;
}

/* A thread that is woken by one side and at once wakes a third passes the message on. */
static void note_relay(struct study *study, thread_id receiver, const struct edge *wait)
{
	struct graph *graph = study->graph;
	const struct message *next = next_at_once(graph, receiver, wait->end);
	thread_id outsider = graph->roles.of[wait->on].pid == graph->roles.of[receiver].pid
	                             ? NO_THREAD
	                             : first_outsider(graph, receiver, next);
	/* One that hangs up frees a worker for the next in line. */
	if (!next || sleep_of(graph, receiver, wait).cause == WAKE_CLOSE)
		return;
	thread_id third = outsider == NO_THREAD ? next->to : outsider;
	if (graph->roles.of[third].program == graph->roles.of[wait->on].program)
		return;
	struct side *other;
	if (graph_is_client(graph, third, receiver))
		sides_of(study, receiver, wait->on, &other)->relayed++;
	else if (graph_is_client(graph, receiver, wait->on))
		sides_of(study, third, receiver, &other)->forwarded++;
}

/* Each sign says whether side `a` is the client of `b`. */
typedef bool sign_fn(const struct study *study, const struct side *a, const struct side *b);

static const struct thread_role *role_of(const struct study *study, const struct side *side)
{
	return &study->graph->roles.of[side->thread];
}

static bool is_usual(uint64_t count, uint64_t of)
{
	return count && has_share(count, CHANCE_SHARE, of);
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

static bool connects(const struct study *study, const struct side *a, const struct side *b)
{
	return a->connects > b->connects;
}

static enum program_sort sort_of(const struct study *study, const struct side *side)
{
	return program_meaning_of(
		       thread_actor(study->graph->history->trace, role_of(study, side)->leader)
			       .comm)
	        .sort;
}

static bool is_known_client(const struct study *study, const struct side *a, const struct side *b)
{
	return a->socket_wakes + b->socket_wakes && sort_of(study, a) < sort_of(study, b);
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
	/* A request would have woken a server that had nothing to do. */
	bool is_only_fed = !a->wakes && 2 * b->amid_idling > b->wakes;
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

static void each_message(struct study *study,
                         void (*note)(struct study *, thread_id, const struct edge *))
{
	for (thread_id id = 0; id < thread_count(study->graph); id++)
		VEC_EACH (edge, &study->graph->threads[id].edges)
			if (edge->rule == WAIT_TURNS)
				note(study, id, edge);
}

bool only_makes_room(struct study *study, thread_id writer, thread_id reader)
{
	struct side *own;
	const struct side *other = sides_of(study, writer, reader, &own);
	return !is_usual(other->wakes, other->room_wakes);
}

bool is_server(const struct study *study, thread_id thread)
{
	role_id program = study->graph->roles.of[thread].program;
	return study->accepts[program] || study->serves[program];
}

void find_directions(struct graph *graph)
{
	/* Each round passes on what the one before has settled. */
	static sign_fn *const rounds[][6] = {
		{has_called, connects, is_known_client, started_worker},
		{is_newcomer, is_relayed_to, speaks_first, leaves_first, is_one_of_many},
		{is_relayed_to, is_plainly_served, are_heard_by_loop},
		{is_relayed_to, is_heard_by_server, sets_the_pace},
	};
	size_t programs = interner_count(&graph->roles.names);
	AUTO_FREE bool *accepts = NEW_ARRAY(bool, programs), *serves = NEW_ARRAY(bool, programs);
	struct study study = {graph, .accepts = accepts, .serves = serves};
	list_messages(&study);
	for (size_t round = 0; round < COUNT_OF(rounds) && (!round || has_undecided(&study));
	     round++) {
		each_message(&study, round ? note_relay : note_message);
		decide(&study, rounds[round]);
	}
	judge_messages(graph, &study);
	vec_deinit(&study.pairs);
}
