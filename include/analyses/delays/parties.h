/*
 * Who serves whom. A client that waits for its reply and a server that waits for its next request
 * look alike, one wait at a time, so the whole capture decides. docs/diagnoses.md gives the signs.
 */
#pragma once

#include "analyses/lock_index.h"
#include "trace/history.h"

/* Threads whose names differ only in their digits have one role: "worker-1", "worker-2". */
typedef uint32_t role_id;

struct party {
	role_id role;
	role_id program;    /* the role of its process's first thread */
	thread_id parent;   /* the first thread of the process that made it; or NO_THREAD */
	bool is_background; /* a kernel thread, or the recorder */
	bool sends_to_loopback;
};

struct parties {
	struct history *history;
	struct party *of_thread;
	struct interner roles;

	/* Private. */
	const struct lock_index *locks;
	struct program *programs; /* by role */
	struct interner pair_keys;
	VEC(struct pair) pairs;
};

void parties_init(struct parties *parties, struct history *history, const struct lock_index *locks);
void parties_deinit(struct parties *parties);

/* Whether `thread` sends requests to `other`, so that a wait which `other` ends is for a reply. */
bool parties_is_client(const struct parties *parties, thread_id thread, thread_id other);

/* Whether `ancestor`'s process made `thread`'s, directly or not. */
bool parties_descends_from(const struct parties *parties, thread_id thread, thread_id ancestor);

/* Whether its program was seen to accept connections. */
bool parties_is_server(const struct parties *parties, thread_id thread);
