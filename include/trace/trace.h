/* One capture under analysis: its events drive the state machine and the stack table. */
#pragma once

#include "model/activity.h"
#include "model/findings.h"
#include "sched/scheduler.h"
#include "symbols/stacks.h"
#include "trace/child_exits.h"
#include "trace/selection.h"
#include "trace/stack_meanings.h"

struct snapshot;
struct trace;

/* A consumer of a trace. It sees every thread, unclipped: selection is its own last step. */
struct observer {
	/*
	 * EVENT_BITs of the samples whose stacks it wants. SWITCH_STACKS gives intervals their
	 * stacks, and WAKER_STACKS gives them wakers that can be trusted, with theirs.
	 */
	uint32_t stacks_of;
	/* Either may be NULL. An event follows the intervals that it closed. */
	interval_fn *on_interval;
	void (*on_event)(void *context, const struct event *event, thread_id current,
	                 stack_id stack);
	void *context;
};

#define SWITCH_STACKS                                                                              \
	(EVENT_BIT(EVENT_SWITCH) | EVENT_BIT(EVENT_SWITCH_SAMPLE) |                                \
	 EVENT_BIT(EVENT_OFFCPU_SAMPLE) | EVENT_BIT(EVENT_BLOCKED_REASON))
#define WAKER_STACKS                                                                               \
	(EVENT_BIT(EVENT_WAKING) | EVENT_BIT(EVENT_WAKEUP) | EVENT_BIT(EVENT_WAKEUP_NEW))
#define ALL_SAMPLES (EVENT_BIT(EVENT_SWITCH_OUT) - 1)

/* Fetches what a thread's items point to, once they have come; see trace_expect(). */
struct prefetcher {
	void (*fetch)(const void *context, thread_id thread);
	const void *context;
};

struct trace {
	const struct capture_info *info;
	const struct selection *selection;
	struct scheduler *scheduler;
	struct stacks *stacks;     /* NULL if no observer wants stacks */
	struct findings *findings; /* the capture's; set by whoever reads it */
	struct history *history;   /* NULL unless one is kept; read it after the last event */

	/* NULL if there is none. Whoever reads the capture sets it; see trace/sleepers.h. */
	const struct snapshot *snapshot;

	struct cpu_log *cpus; /* NULL unless they are watched */

	/* The selected time, known from the first timed event on. `to` is NO_TIME if unbounded. */
	uint64_t from, to;

	unsigned __int128
		total_ns; /* of all intervals: while it fits 64 bits, so does any sum of them */

	/* Private. */
	bool has_started, limits_waits;
	uint32_t stacks_of;
	VEC(struct observer) interval_observers, event_observers;
	VEC(struct thread_tally) tallies; /* by thread */
	stack_id *found_stacks;           /* by thread, with a snapshot */
	VEC(struct thread_array {
		char *const *items;
		size_t item_size;
	}) by_thread;
	VEC(struct prefetcher) prefetchers;
	thread_id expected[4]; /* the latest few, in a ring */
	size_t expected_count;
	struct stack_meanings meanings;
	struct child_exits exits;
	struct waker
		exit_waker; /* of the wait whose intervals are being delivered, if it has one */
};

/* The samples whose stacks the parser must decode, and the trace will intern. */
uint32_t trace_stacks_needed(const struct selection *selection, uint32_t observer_stacks_of);

/* Borrows `info` and `selection`. `stacks_of` covers all the observers that will be added. */
struct error *trace_init(struct trace *trace, const struct capture_info *info,
                         const struct selection *selection, const struct symbol_settings *symbols,
                         uint32_t stacks_of);

/* Gives the trace `stacks`, even though no observer wants those of samples. */
struct error *trace_open_stacks(struct trace *trace, const struct symbol_settings *symbols);
void trace_deinit(struct trace *trace);

/* Adds an observer, before the first event. They are called in the order of adding. */
void trace_observe(struct trace *trace, struct observer observer);

/*
 * With thousands of threads, most time would go in waiting for each one's data to come from
 * memory. Given over TRACE_FORESIGHT coming events, this asks early for what they will need.
 */
enum { TRACE_FORESIGHT = 16 };
void trace_expect(struct trace *trace, const struct event *const *coming);

/* Has trace_expect() fetch a thread's item of a vector that is indexed by thread, and stays put. */
#define trace_expect_items(trace, vec)                                                             \
	vec_push(&(trace)->by_thread,                                                              \
	         (struct thread_array){(void *)&(vec)->items, sizeof *(vec)->items})

static inline void trace_add_prefetcher(struct trace *trace, struct prefetcher prefetcher)
{
	vec_push(&trace->prefetchers, prefetcher);
}

void trace_feed(struct trace *trace, const struct event *event);
void trace_finish(struct trace *trace);

/* The nanoseconds of [start, end) that lie in the selected time. */
static inline uint64_t trace_clip(const struct trace *trace, uint64_t start, uint64_t end)
{
	return window_clip((struct window){trace->from, trace->to}, start, end);
}

/* The same for an interval. An undated one lies in the selected time only if that is unbounded. */
uint64_t trace_clip_interval(const struct trace *trace, const struct interval *interval);

/* Whether a sample's time is selected. */
bool trace_selects_time(const struct trace *trace, uint64_t time);

/* Whether the thread is traced and selected. Names can change, so ask after trace_finish(). */
bool trace_selects_thread(const struct trace *trace, thread_id id);

/* Whether all the options on waits keep an off-CPU interval. */
bool trace_keeps_wait(struct trace *trace, const struct interval *interval);

/* What a stack means. These are cached, and callable at any time. */
enum wait_reason trace_reason(struct trace *trace, stack_id stack, enum task_state task_state);
enum wait_purpose trace_wait_purpose(struct trace *trace, stack_id stack,
                                     enum task_state task_state);
enum wake_cause trace_wake_cause(struct trace *trace, const struct waker *waker);

/* A thread's last cgroup, or NULL. */
const char *thread_cgroup(const struct trace *trace, thread_id id);

/* A thread under its last name. */
struct actor thread_actor(const struct trace *trace, thread_id id);

/* A thread's time by state, within the selected time. */
struct thread_totals {
	uint64_t ns[STATE_COUNT];
	uint64_t voluntary, involuntary; /* switch-outs */

	/* Parts of the time off CPU. */
	uint64_t removed_ns;       /* by the selection of waits */
	uint64_t unknown_waker_ns; /* blocked, and woken by nobody that we can name */
	uint64_t until_exit_ns;    /* unsplit, but known to have lasted until a child's exit */
	uint64_t undated_ns;       /* known only as totals, whether or not --time left them out */
};

struct thread_totals trace_thread_totals(const struct trace *trace, thread_id id);

/* The sum over the selected threads. */
struct thread_totals trace_selected_totals(const struct trace *trace);

static inline uint64_t totals_span(const struct thread_totals *totals)
{
	return states_sum(totals->ns);
}

static inline uint64_t totals_off_cpu(const struct thread_totals *totals)
{
	return totals_span(totals) - totals->ns[STATE_RUNNING];
}
