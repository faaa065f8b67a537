/* The kernel's common paths: how it is entered, how it switches and locks, and how it wakes. */
#pragma once

#include "frames/patterns.h"
#include "model/interval.h"

enum kernel_mark {
	MARK_ENTRY = 1 << 0,   /* kernel stacks begin with it */
	MARK_KTHREAD = 1 << 1, /* so do those of kernel threads, after their entry */
	MARK_SWITCH = 1 << 2,  /* off-CPU stacks end with it */
	MARK_SLEEP = 1 << 3,   /* a way to sleep that all callers share */
	MARK_STALL = 1 << 4,   /* a sleep for a device or a lock, never for lack of work */
	MARK_LOCKING = 1 << 5, /* a way to lock that all callers share */
	MARK_COMPLETION = 1 << 6,
	MARK_FORK = 1 << 7,

	MARK_HARDIRQ = 1 << 8,    /* between a hardware interrupt's entry and its handler */
	MARK_SOFTIRQ = 1 << 9,    /* between whatever runs softirqs and their handlers */
	MARK_HANDLER = 1 << 10,   /* runs only in interrupts, so it stands in for a lost entry */
	MARK_REMOTE = 1 << 11,    /* finishes a wakeup that another CPU began */
	MARK_WAKE = 1 << 12,      /* begins a wakeup */
	MARK_BACKLOG = 1 << 13,   /* receives packets that this machine sent, or steered */
	MARK_BH_ENABLE = 1 << 14, /* runs the softirqs that its caller raised */
	MARK_TRANSMIT = 1 << 15,
	MARK_TCP = 1 << 16,
	MARK_UDP = 1 << 17,
	MARK_QUOTA_REFILL = 1 << 18, /* the timer that ends a period of a CPU quota */
	MARK_SIGNALS = 1 << 19,      /* delivers signals, and stops or freezes the thread */
	MARK_WORKER = 1 << 20, /* the loop of an io_uring thread, which sleeps for lack of work */
	MARK_DEADLINE_REFILL = 1 << 21, /* the timer of a deadline budget, or of the fair server */
	MARK_TASK_WORK = 1 << 22,       /* runs what was put off until the return to user mode */
	MARK_THROTTLE = 1 << 23, /* such work, which takes a thread off its queue for a quota */
	MARK_IRQ_RESTORE = 1 << 24,
};

/* The kernel_marks of a function. */
unsigned name_marks(struct slice name);
unsigned frame_marks(const struct frame *frame);

/* What a waker was doing. */
enum wake_cause {
	WAKE_OTHER, /* or no stack shows it */

	/* Of an interrupt. */
	WAKE_TIMER,
	WAKE_DEVICE,
	WAKE_NETWORK,

	/* Of a thread. */
	WAKE_CONNECT,
	WAKE_SEND, /* to a socket, pipe, terminal, eventfd or message queue */
	WAKE_ROOM, /* it read from one of those, which made room for a writer */
	WAKE_CLOSE,
	WAKE_EXIT,
	WAKE_SIGNAL,
	WAKE_FUTEX,
};

struct wake_meaning {
	enum wake_origin origin : 8;
	enum wake_cause cause : 8;
};

/* Reads the kernel stack of a wake event. */
struct wake_meaning read_wake_stack(struct frames kernel, struct pattern_cache *cache);

/* Whether a thread that left its CPU runnable with this stack was throttled by a CPU quota. */
bool shows_throttling(struct frames kernel, struct pattern_cache *cache);

/* The frames from the innermost interrupt's entry inwards; all of them if no entry shows. */
struct frames interrupt_frames(struct frames kernel);
