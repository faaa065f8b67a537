/*
 * What /proc and /sys showed while a capture was recorded: what events cannot tell. Ids are in the
 * recorder's pid namespace, and times on the capture's clock. Text is never NULL once it has been
 * read from a file, and whatever is unknown is 0 or empty.
 */
#pragma once

#include "base/arena.h"
#include "base/int_map.h"
#include "base/vec.h"
#include "model/event.h"

#define SNAPSHOT_FORMAT "offcpu-tools snapshot"
enum { SNAPSHOT_VERSION = 1 };

/* What a sleeping thread's system call is for. Files hold these numbers. */
enum snapshot_call {
	CALL_OTHER,
	CALL_FUTEX, /* with no owner that we can tell */
	CALL_MUTEX, /* a futex whose owner is known */
	CALL_RWLOCK,
	CALL_JOIN, /* for the end of the thread `owner` */
	CALL_READ,
	CALL_WRITE,
	CALL_FILE_LOCK,
	CALL_POLL,
	CALL_CHILD,
	CALL_CONNECT,
	CALL_SEMAPHORE, /* of System V, which `owner` took as a lock */
};

static inline bool call_is_futex(uint64_t call)
{
	return call >= CALL_FUTEX && call <= CALL_JOIN;
}

struct snapshot_thread {
	int32_t tid;
	int32_t owner; /* the tid that holds its futex */
	const char *name;
	const char *state;         /* the kernel's letter */
	uint64_t call;             /* enum snapshot_call */
	uint64_t subject;          /* a futex's address, or a descriptor */
	uint64_t operation, value; /* of a futex call */
	bool is_timed;
	bool is_java_checked; /* if it were parked for a Java lock, `owner` would say so */
	uint64_t sp;
	uint64_t stack; /* an index into its process's `stacks`, plus one */
};

/* Its `subject` is then the address of the lock's object. */
static inline bool snapshot_awaits_java_lock(const struct snapshot_thread *thread)
{
	return thread->is_java_checked && thread->call == CALL_MUTEX;
}

/* Threads of a pool share one. */
struct snapshot_stack {
	const char *kernel; /* functions, innermost first, with spaces between */
	uint64_t pc;
	/*
	 * Only the words that unwinding needs, so no data: "OFFSET:ADDRESS" for one that points at
	 * code, "OFFSET+OFFSET" for one that points into the stack. In hex, from sp, with spaces
	 * between.
	 */
	const char *words;
};

enum snapshot_file_kind { FILE_REGULAR, FILE_PIPE, FILE_SOCKET };

struct snapshot_file {
	int32_t descriptor;
	int32_t blocker;        /* the pid whose lock, says the kernel, is in this process's way */
	uint64_t kind;          /* enum snapshot_file_kind */
	uint64_t inode, device; /* major << DEVICE_MINOR_BITS | minor */
	const char *path;       /* or a socket's own address */
	bool reads, writes, holds_lock;

	/* Of sockets. */
	bool listens;
	bool is_connecting; /* it has called, and had no answer */
	bool was_accepted;  /* it has the address of a listener */
	bool has_unread;    /* data, or calls to accept */
	const char *remote;
	uint64_t peer; /* the inode at the other end, or of the listener that has yet to accept */
	bool peer_has_unread; /* what this end sent, or its call, still waits there */
};

struct snapshot_mapping {
	uint64_t start, end, offset, inode, device;
	const char *path;
};

struct snapshot_process {
	int32_t pid, parent;
	uint64_t seen_from, seen_until; /* its threads were read in between */
	const char *name;
	const char *label; /* safe to show: its own title, or its name and the files among its
	                      arguments */
	const char *command_line; /* may hold secrets */
	const char *cgroup;
	bool is_recorded; /* otherwise it is here because a recorded one waits for it */
	bool is_frozen;
	bool is_gone; /* by the end */
	VEC(struct snapshot_thread) threads;
	VEC(struct snapshot_stack) stacks;
	VEC(struct snapshot_file) files;
	VEC(struct snapshot_mapping) mappings; /* of code, where the capture may lack them */
};

/* One that has a limit. */
struct snapshot_cgroup {
	const char *path;
	uint64_t quota_ns, period_ns, memory_max, memory_high;
	const char *io_max; /* the kernel's lines, with "; " between */
	/* From start to end. Refaults are pages of files that were dropped and read again. */
	uint64_t throttled_periods, throttled_ns, refaults;
};

struct snapshot_device {
	uint64_t device;
	const char *name;
};

struct snapshot {
	const char *capture;        /* the file name in the capture's own line, which is unique */
	uint64_t launched;          /* no event is earlier */
	uint64_t start, end;        /* the events were on throughout */
	uint64_t busy_ns, steal_ns; /* of all CPUs, from start to end */
	VEC(struct snapshot_process) processes;
	VEC(struct snapshot_cgroup) cgroups;
	VEC(struct snapshot_device) devices;

	bool shows_command_lines; /* in labels and when written; the choice is not stored */

	/* Private. */
	struct arena strings;
	struct int_map by_pid, by_tid;
	VEC(struct snapshot_use) uses; /* by inode */
};

void snapshot_deinit(struct snapshot *snapshot);
void snapshot_process_deinit(struct snapshot_process *process);

/* Call it after any change to the processes, before the questions below. */
void snapshot_index(struct snapshot *snapshot);

/* All of these take a NULL snapshot, and give NULL or false for what it does not know. */

const struct snapshot_process *snapshot_process(const struct snapshot *snapshot, int32_t pid);

/* `process` may be NULL. */
const struct snapshot_thread *snapshot_thread(const struct snapshot *snapshot, int32_t tid,
                                              const struct snapshot_process **process);

/* The file that a thread's system call is about. */
const struct snapshot_file *snapshot_awaited_file(const struct snapshot_process *process,
                                                  const struct snapshot_thread *thread);

/* A frozen thread counts as stopped. */
enum task_state snapshot_task_state(const struct snapshot_process *process,
                                    const struct snapshot_thread *thread);

/* Who stands between a sleeping thread and what it waits for. */
struct snapshot_hold {
	enum snapshot_call call;
	const struct snapshot_file *file; /* the waiter's; NULL for a futex or a child */
	const struct snapshot_process
		*process; /* NULL if the holder is gone, or on another machine */
	const struct snapshot_thread *thread; /* for a file or a child, the process's first */
	uint32_t holders; /* how many processes could equally be meant; `process` is one of them */
	bool is_unread;   /* what the waiter sent lies unread with the holder */
};

/* False if the thread waits for nothing that anybody can hold. */
bool snapshot_find_hold(const struct snapshot *snapshot, int32_t tid, struct snapshot_hold *hold);

/* The same for any call of a process that lies unread with its server. */
bool snapshot_find_unread(const struct snapshot *snapshot, int32_t pid, struct snapshot_hold *hold);

/* The first thread of a stopped process, or one that waits in a cycle of locks. */
const struct snapshot_thread *snapshot_hung_thread(const struct snapshot *snapshot,
                                                   const struct snapshot_process *process);

/*
 * Where single-threaded processes wait for each other in a cycle that includes `tid`, the first
 * other one that waits to write or to lock a file. Each was seen at another moment, so this proves
 * a deadlock only if `tid` has slept for long.
 */
const struct snapshot_thread *snapshot_blocked_in_cycle(const struct snapshot *snapshot,
                                                        int32_t tid);

/* Whether `server` accepted a connection from `client`, or listens where that one has called. */
bool snapshot_serves(const struct snapshot *snapshot, int32_t server, int32_t client);
/* The process at the other end of the one connection that a session serves. */
const struct snapshot_process *snapshot_only_client(const struct snapshot *snapshot, int32_t pid);
/* Whether calls or requests lie unread with a process, which may be NULL. */
bool snapshot_has_waiting_clients(const struct snapshot_process *process);
bool snapshot_listens(const struct snapshot *snapshot, int32_t pid);

/* "cc1 parser.c", or "postgres: shop idle"; NULL if it says no more than the process's name. */
const char *snapshot_label(const struct snapshot *snapshot, int32_t pid);

const char *snapshot_path(const struct snapshot *snapshot, uint32_t device, uint64_t inode);
const char *snapshot_device_name(const struct snapshot *snapshot, uint32_t device);
const struct snapshot_cgroup *snapshot_cgroup(const struct snapshot *snapshot, const char *path);
/* The nearest one at or above `path`; and after `inner`, which may be NULL, the next above that. */
const struct snapshot_cgroup *snapshot_cgroup_above(const struct snapshot *snapshot,
                                                    const char *path,
                                                    const struct snapshot_cgroup *inner);

/* Whether it has a socket that it opened itself, other than to listen. */
bool snapshot_has_called(const struct snapshot_process *process);

/* Whether it has a UDP port that it chose, unlike a client's. */
bool snapshot_takes_datagrams(const struct snapshot *snapshot, int32_t pid);
