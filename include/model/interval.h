/* What the state machine makes of events: threads, and the intervals that tile their spans. */
#pragma once

#include "model/event.h"
#include "model/stack.h"

/* A part of the time on the capture's clock. `to` is NO_TIME if it has no end. */
struct window {
	uint64_t from, to;
};

#define ALL_TIME ((struct window){0, NO_TIME})

/* The nanoseconds of [start, end) that lie in a window. */
static inline uint64_t window_clip(struct window window, uint64_t start, uint64_t end)
{
	start = MAX(start, window.from);
	end = MIN(end, window.to);
	return end > start ? end - start : 0;
}

/* For qsort. */
static inline int earlier_window_first(const void *a, const void *b)
{
	return COMPARE(((const struct window *)a)->from, ((const struct window *)b)->from);
}

enum thread_state {
	STATE_RUNNING,
	STATE_WOKEN,
	STATE_PREEMPTED,
	STATE_BLOCKED,
	STATE_UNSPLIT,
	STATE_UNCERTAIN,
	STATE_COUNT,
};

#define STATE_BIT(state) (1u << (state))

/* "running", "woken", ... */
const char *state_name(enum thread_state state);

static inline bool state_is_runnable(enum thread_state state)
{
	return state == STATE_WOKEN || state == STATE_PREEMPTED;
}

static inline uint64_t states_sum(const uint64_t ns[STATE_COUNT])
{
	uint64_t sum = 0;
	for (int state = 0; state < STATE_COUNT; state++)
		sum += ns[state];
	return sum;
}

static inline uint64_t states_runnable(const uint64_t ns[STATE_COUNT])
{
	return ns[STATE_WOKEN] + ns[STATE_PREEMPTED];
}

/* A dense index of a capture's threads. A reused tid gets a new one. */
typedef uint32_t thread_id;
#define NO_THREAD UINT32_MAX
/* The occupant of a CPU that is known to have had nothing to run. */
#define IDLE_THREAD (NO_THREAD - 1)

/* A thread name, interned by the scheduler. */
typedef uint32_t comm_id;

struct thread {
	int32_t pid, tid, global_tid; /* each may be UNKNOWN_ID */
	int32_t parent_pid;           /* of the thread that created it; 0 if that is unknown */
	comm_id comm;                 /* the latest */
	uint32_t cgroup;              /* the latest, for capture_cgroup(); or NO_CGROUP */
	uint32_t outside_wakes;       /* how often it woke a program's thread that is not traced */
	bool is_kernel;
	bool is_traced; /* false: known only as a waker or a CPU's occupant, and has no intervals */
	uint64_t start, end; /* of the intervals so far; equal for a silent thread */
};

/* How a waker is known. From WAKER_RECORDED on, it is a thread. */
enum waker_kind {
	WAKER_UNKNOWN,
	WAKER_INTERRUPT,
	WAKER_RECORDED,   /* by a wake event, or by its call to wake the same futex */
	WAKER_LOOPBACK,   /* by a wake event in the softirq that delivered its own packet */
	WAKER_CHILD_EXIT, /* it is the child whose exit ended a wait for children */
	WAKER_DEDUCED,    /* no other thread can have released the lock, or sent the data */
};

static inline bool waker_is_thread(enum waker_kind kind)
{
	return kind >= WAKER_RECORDED;
}

struct waker {
	enum waker_kind kind;
	thread_id thread; /* NO_THREAD unless it is a thread */
	comm_id comm;     /* of a thread, at the time; or of the ksoftirqd that ran a softirq */
	stack_id stack;   /* for an interrupt, this still includes the task that it landed on */
};

/*
 * A wait runs from a switch-out to the next switch-in. It is one interval, or a blocked and a woken
 * one, which are delivered together.
 */
struct interval {
	uint64_t start, end; /* may be equal */
	uint64_t wait_ns;    /* the length of the whole wait that this is part of; 0 when running */
	thread_id thread;
	comm_id comm;   /* at the switch-out that began the wait, or that ended the run */
	stack_id stack; /* at the switch-out; NO_STACK when running */
	/* Where it ran; when runnable, where it ran next; otherwise where it stopped. Or
	 * UNKNOWN_ID. */
	int32_t cpu;
	int32_t queued_cpu; /* when runnable, where it was put in the queue; or UNKNOWN_ID */
	enum thread_state state;
	enum task_state
		task_state; /* at the switch-out that began the wait, or that ended the run */
	struct waker waker; /* of the wait */
	bool begins_wait, ends_wait;
	bool is_complete;      /* both of its ends were recorded */
	bool wait_is_complete; /* its switch-out and switch-in were recorded, and nothing lost
	                          between */
	bool is_open;          /* the capture ended first */
	bool is_undated;       /* a total from `perf record --off-cpu`: only its length is real */
};

/*
 * Each thread's intervals come in order and without gaps, but only once their wait or run is over,
 * so those of different threads are not in order.
 */
typedef void interval_fn(void *context, const struct interval *interval);

/* What the stack of a wake event shows about where it ran. */
enum wake_origin {
	ORIGIN_UNSEEN, /* no stack, or no names */
	ORIGIN_TASK,
	ORIGIN_INTERRUPT,
	ORIGIN_LOOPBACK, /* in a softirq, but for a packet that the current thread is sending */
	ORIGIN_REMOTE,   /* delivered on behalf of a waker on another CPU */
};
