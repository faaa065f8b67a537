/* Who is whose client: exchanges.c counts, directions.c decides, and messages.c applies that. */
#pragma once

#include "steps.h"

/* What one side of a pair did to the other. */
struct side {
	thread_id thread; /* one of its own */
	uint64_t wakes, first_wake, connects, closes;
	uint64_t socket_wakes, datagram_wakes, room_wakes;
	uint64_t into_reads; /* of a thread that waited on that one socket alone */
	uint64_t into_polls;
	uint64_t amid_others; /* it woke others of that side while this one waited... */
	uint64_t in_bursts;   /* ...just before, as a broadcast does */
	uint64_t amid_idling; /* it waited for input itself while this one waited */
	uint64_t relayed;     /* it woke the other, which at once answered a client of its own */
	uint64_t forwarded;   /* it woke the other on a reply from a server of its own */
	uint64_t consults; /* it woke the other for a client's request, and waited for nothing else
	                    */
	uint64_t calls;    /* it woke the other, and then waited for it */
	uint64_t on_timer; /* it woke the other straight after a sleep of its own */
	int64_t newness;   /* the messages of its threads that are new, less the others' */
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

static inline bool is_usual(uint64_t count, uint64_t of)
{
	return count && has_share(count, CHANCE_SHARE, of);
}

/* Fills each thread's `messages`, and `accepts`. */
void list_messages(struct study *study);
/* Fills `pairs`. */
void count_messages(struct study *study);
/* Adds to `relayed`, `forwarded` and `consults`, by the directions that are known so far. */
void count_relays(struct study *study);

/* 1 if `thread` is the client of `other`, -1 if it is its server, and 0 if that is not known. */
int direction(const struct graph *graph, thread_id thread, thread_id other);

/* Whether its program accepts connections, or answers on sockets. */
bool is_server(const struct study *study, thread_id thread);

/* Whether the writer hardly hears anything else from the reader. */
bool only_makes_room(struct study *study, thread_id writer, thread_id reader);

void judge_messages(struct graph *graph, struct study *study);
