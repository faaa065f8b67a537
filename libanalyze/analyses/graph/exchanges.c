/* Counts what each two sides did to each other, for directions.c. */
#include "directions.h"

#include "model/snapshot.h"

enum pair_level { BETWEEN_PROGRAMS, BETWEEN_ROLES, BETWEEN_PROCESSES, BETWEEN_THREADS };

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
static bool takes_connection(struct graph *graph, thread_id thread, const struct edge *sleep)
{
	return (sleep->purpose == PURPOSE_ACCEPT && sleep->reason == REASON_NET) ||
	       (sleep->wake == WAKE_CONNECT && waker_signs(graph, thread, sleep) & SIGN_SOCKET);
}

void list_messages(struct study *study)
{
	struct graph *graph = study->graph;
	for (thread_id id = 0; id < thread_count(graph); id++) {
		bool *accepts = &study->accepts[graph->roles.of[id].program];
		const struct thread_history *past = &graph->history->threads.items[id];
		if (graph->roles.of[id].leader == id)
			*accepts |= snapshot_listens(graph->history->trace->snapshot,
			                             graph->roles.of[id].pid) ||
			            graph->roles.of[id].known_as.is_proxy;
		VEC_EACH (sample, &past->samples)
			*accepts |= (graph_signs(graph, sample->stack) & SIGN_ACCEPT) != 0;
		VEC_EACH (edge, &graph->threads[id].edges) {
			if (wait_rules[edge->rule].sort != SORT_IDLE)
				continue;
			*accepts |= takes_connection(graph, id, edge);
			if (edge->rule == WAIT_TURNS && edge->wake != WAKE_ROOM)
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
	const struct message *sent = last_message(graph, thread, poll->start);
	return poll->rule == WAIT_TURNS && sent && share_process(graph, sent->to, poll->on) &&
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
		    own->rule == WAIT_PACKET || own->purpose == PURPOSE_ACCEPT)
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
	const struct message *previous = last_message(graph, wait->on, wait->end - 1);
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
	is_event_loop |= watched_at(graph, edge_stack(graph, receiver, wait)) == WATCHES_MANY;
	other->has_event_loop |= is_event_loop;
	graph->roles.of[wait->on].sends_to_loopback |=
		edge_waker(graph, receiver, wait)->kind == WAKER_LOOPBACK;
	if (wait->wake == WAKE_ROOM) {
		sender->room_wakes++;
		return;
	}
	bool is_socket =
		wait->reason == REASON_NET || waker_signs(graph, receiver, wait) & SIGN_SOCKET;
	sender->first_wake = sender->wakes++ ? MIN(sender->first_wake, wait->end) : wait->end;
	sender->connects += takes_connection(graph, receiver, wait);
	sender->closes += wait->wake == WAKE_CLOSE || (wait->wake == WAKE_EXIT && is_socket);
	sender->socket_wakes += is_socket;
	sender->datagram_wakes += !!(waker_signs(graph, receiver, wait) & SIGN_DATAGRAM);
	sender->into_reads += is_socket && !is_event_loop;
	sender->into_polls += wait->purpose == PURPOSE_POLL;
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
	                         wait->purpose == PURPOSE_POLL && then->purpose == PURPOSE_RECEIVE;
}

/* Whom outside its process a thread wakes at once, from one of its messages on; or NO_THREAD. */
static thread_id first_outsider(struct graph *graph, thread_id thread, const struct message *next)
{
	for (int steps = 0; next && steps < MAX_STEPS; steps++) {
		if (!share_process(graph, next->to, thread))
			return next->to;
		next = next_at_once(graph, thread, next->time);
	}
	return NO_THREAD;
}

/* Whether the next thing that it waited for was that process, and outside an event loop. */
static bool awaits_only(struct graph *graph, thread_id thread, const struct message *sent)
{
	const edge_list *own = &graph->threads[thread].edges;
	size_t at = graph_edge_after(graph, thread, sent->time);
	const struct edge *wait = at < own->count ? &own->items[at] : NULL;
	return wait && is_call_in_poll(graph, thread, wait) &&
	       share_process(graph, wait->on, sent->to) &&
	       (wait->purpose == PURPOSE_RECEIVE ||
	        watched_at(graph, edge_stack(graph, thread, wait)) == WATCHES_ONE);
}

/* A thread that is woken by one side and at once wakes a third passes the message on. */
static void note_relay(struct study *study, thread_id receiver, const struct edge *wait)
{
	struct graph *graph = study->graph;
	const struct message *next = next_at_once(graph, receiver, wait->end);
	thread_id outsider = share_process(graph, wait->on, receiver)
	                             ? NO_THREAD
	                             : first_outsider(graph, receiver, next);
	/* One that hangs up frees a worker for the next in line. */
	if (!next || wait->wake == WAKE_CLOSE)
		return;
	thread_id third = outsider == NO_THREAD ? next->to : outsider;
	if (graph->roles.of[third].program == graph->roles.of[wait->on].program)
		return;
	struct side *other;
	if (graph_is_client(graph, third, receiver))
		sides_of(study, receiver, wait->on, &other)->relayed++;
	else if (graph_is_client(graph, receiver, wait->on))
		sides_of(study, third, receiver, &other)->forwarded++;
	else if (outsider == next->to && graph_is_client(graph, wait->on, receiver) &&
	         awaits_only(graph, receiver, next))
		sides_of(study, third, receiver, &other)->consults++;
}

static void each_message(struct study *study,
                         void (*note)(struct study *, thread_id, const struct edge *))
{
	for (thread_id id = 0; id < thread_count(study->graph); id++)
		VEC_EACH (edge, &study->graph->threads[id].edges)
			if (edge->rule == WAIT_TURNS)
				note(study, id, edge);
}

void count_messages(struct study *study)
{
	each_message(study, note_message);
}

void count_relays(struct study *study)
{
	each_message(study, note_relay);
}

bool only_makes_room(struct study *study, thread_id writer, thread_id reader)
{
	struct side *own;
	const struct side *other = sides_of(study, writer, reader, &own);
	return !is_usual(other->wakes, other->room_wakes);
}
