/* What the kernel stack of a switch-out says about the wait that it begins. */
#pragma once

#include "frames/patterns.h"
#include "model/event.h"

/* One row for each reason. The enum, the names and the words of --reason are made from it. */
#define WAIT_REASONS(ROW)                                                                          \
	ROW(FUTEX, "futex")                                                                        \
	ROW(SLEEP, "sleep")                                                                        \
	ROW(DISK, "disk")                                                                          \
	ROW(NET, "net")                                                                            \
	ROW(PIPE, "pipe")                                                                          \
	ROW(POLL, "poll")                                                                          \
	ROW(CHILD, "child")                                                                        \
	ROW(FAULT, "fault")                                                                        \
	ROW(MEMORY, "memory")                                                                      \
	ROW(KERNEL_LOCK, "kernel-lock")                                                            \
	ROW(FILE_LOCK, "file-lock")                                                                \
	ROW(SIGNAL, "signal")                                                                      \
	ROW(IPC, "ipc")                                                                            \
	ROW(TTY, "tty")                                                                            \
	ROW(IDLE, "idle")                                                                          \
	ROW(STOPPED, "stopped")                                                                    \
	ROW(GPU, "gpu")

#define REASON_MEMBER(id, word) REASON_##id,
enum wait_reason { REASON_NONE, WAIT_REASONS(REASON_MEMBER) REASON_COUNT };

_Static_assert(REASON_COUNT <= 32, "sets of reasons are bits of an unsigned");

#define REASON_WORD(id, word) word ", "
#define REASON_WORDS WAIT_REASONS(REASON_WORD) "none"

/* "futex", "kernel-lock", ...; "none" for REASON_NONE. */
const char *reason_name(enum wait_reason reason);

/* What the thread was trying to do. It tells a server with no work from a client with no answer. */
enum wait_purpose {
	PURPOSE_OTHER,
	PURPOSE_ACCEPT,
	PURPOSE_CONNECT,
	PURPOSE_RECEIVE, /* from a socket, pipe, terminal, eventfd or message queue */
	PURPOSE_SEND,    /* to one of those, which is full */
	PURPOSE_REQUEST, /* for the answer of a file system's server, or a fault's handler */
	PURPOSE_POLL,
	PURPOSE_SLEEP,
	PURPOSE_CHILD,
	PURPOSE_FUTEX,
	PURPOSE_SEMAPHORE, /* of System V */
	PURPOSE_SIGNAL,
	PURPOSE_GRACE_PERIOD, /* of RCU: a kernel lock that no one thread holds */
};

struct wait_meaning {
	enum wait_reason reason : 8;
	enum wait_purpose purpose : 8;
};

struct wait_meaning read_wait_stack(struct frames kernel, struct pattern_cache *cache);

/* REASON_IDLE or REASON_STOPPED, which need no stack; otherwise REASON_NONE. */
enum wait_reason reason_of_task_state(enum task_state task_state);
