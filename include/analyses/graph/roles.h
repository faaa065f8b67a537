/* What threads are to each other, in terms that mean the same in another capture. */
#pragma once

#include "base/interner.h"
#include "frames/signs.h"
#include "trace/history.h"

/* Threads whose names differ only in their digits have one role: "worker-1", "worker-2". */
typedef uint32_t role_id;

struct thread_role {
	const char *cgroup; /* NULL for the root, or if it is not known */
	role_id role;
	role_id program;   /* the role of its process's first thread */
	uint32_t stem;     /* equal for roles whose names begin with one word */
	uint32_t crew;     /* equal for one role in one process; these follow the role_ids */
	int32_t pid;       /* its tid, if the capture has no pids */
	thread_id leader;  /* the first thread of its process */
	thread_id sibling; /* the next one in its process, from the leader on; or NO_THREAD */
	thread_id parent;  /* the leader of its process's parent, or NO_THREAD */
	thread_id creator; /* the thread that started it during the capture; or NO_THREAD */
	/* For one of many short-lived processes, the ancestor that starts them; otherwise `leader`.
	 */
	thread_id family;
	struct program_meaning known_as; /* by its own name */
	bool is_new;                     /* it started during the capture */
	bool has_ended;                  /* its process exited during the capture */
	bool is_background;              /* a kernel thread, or the recorder */
	bool is_recorder;
	bool is_housekeeper; /* a runtime's own thread, such as a compiler or a collector */
	bool is_in_team;     /* its cgroup uses CPUs through several programs alike */
	bool is_starved;     /* it is runnable for most of its life */

	/* From the wakeups. */
	bool accepts; /* its program takes connections, or is a well-known server */
	bool sends_to_loopback, has_server, has_event_loop;
	bool calls_once;          /* between two of its answers, it mostly makes one long call */
	thread_id client;         /* one of the threads that it answered, or NO_THREAD */
	thread_id process_client; /* in a leader: the same for any thread of its process */

	/* In a leader, of its process. */
	bool calls_out;        /* it woke another process, other than with an answer */
	uint32_t slow_answers; /* that came after a silence */
	uint64_t slowest_answer_ns;
};

struct roles {
	struct thread_role *of; /* by thread_id */
	uint32_t group_count;   /* of roles and crews */
	struct interner names;  /* by role_id */
};

void roles_init(struct roles *roles, const struct history *history);
void roles_deinit(struct roles *roles);

/* What a thread's process is known as. */
static inline struct program_meaning roles_program(const struct roles *roles, thread_id thread)
{
	return roles->of[roles->of[thread].leader].known_as;
}

/* Whether it is well known for long polls, so that a wait for it may be one for a job. Takes
 * NO_THREAD. */
static inline bool roles_is_broker(const struct roles *roles, thread_id thread)
{
	return thread != NO_THREAD && roles_program(roles, thread).polls == POLLS_USUAL;
}

/* Whether a thread's process answered another. */
static inline bool roles_has_clients(const struct roles *roles, thread_id thread)
{
	return roles->of[roles->of[thread].leader].process_client != NO_THREAD;
}

/* Whether `ancestor`'s process started `thread`'s during the capture, directly or not. */
bool roles_descends_from(const struct roles *roles, thread_id thread, thread_id ancestor);

/* The name that several threads of one role go by: "worker-*". Free it. */
char *role_pattern(const char *comm);
