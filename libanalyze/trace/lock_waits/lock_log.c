#include "trace/lock_waits/lock_log.h"

#include "trace/lock_waits/futex_call.h"
#include "trace/sleepers.h"

/* What an interrupted or expired futex call returns, on every machine that has these events. */
enum {
	RESULT_INTERRUPTED = -4,
	RESULT_TIMED_OUT = -110,
	RESULT_RESTART = -512,
	RESULT_RESUME = -516
};

/* A kernel lock's slow path takes at most a few others. Deeper ones have lost their ends. */
enum { MAX_NESTED_CONTENTIONS = 8 };

/* A condition variable and its mutex usually sit in one small structure. */
enum { NEIGHBOURING_BYTES = 128 };

/* The latest wake on an address. */
struct wake_call {
	uint64_t time;
	thread_id thread;
	stack_id stack;
};

struct lock_caller {
	struct futex_call call;
	bool has_slept;                    /* in `call` */
	optional_id recent_wait;           /* until the thread's next futex call */
	VEC(struct lock_wait) contentions; /* begun and not yet ended, outermost first */
};

void lock_log_expect_threads(struct lock_log *log)
{
	trace_expect_items(log->trace, &log->callers);
}

void lock_log_deinit(struct lock_log *log)
{
	vec_deinit(&log->waits);
	vec_deinit(&log->words);
	vec_deinit(&log->releases);
	vec_deinit(&log->file_requests);
	int_map_deinit(&log->new_tids);
	interner_deinit(&log->word_keys);
	interner_deinit(&log->wake_keys);
	vec_deinit(&log->wake_calls);
	VEC_EACH (caller, &log->callers)
		vec_deinit(&caller->contentions);
	vec_deinit(&log->callers);
}

static uint32_t word_of(struct lock_log *log, struct word_key key, enum lock_evidence evidence)
{
	uint32_t id = intern(&log->word_keys, BYTES_OF(key));
	if (id == log->words.count)
		vec_push(&log->words,
		         (struct lock_word){key, evidence, .lowest_value = UINT32_MAX});
	return id;
}

static struct word_key address_key(const struct lock_log *log, thread_id thread, uint64_t address)
{
	return (struct word_key){.address = address,
	                         .pid = scheduler_thread(log->trace->scheduler, thread)->pid};
}

static uint32_t word_of_call(struct lock_log *log, const struct interval *sleep,
                             const struct futex_call *call)
{
	struct word_key key = address_key(log, sleep->thread, call->address);
	key.operation = call->operation;
	uint32_t id = word_of(log, key, call->evidence);
	struct lock_word *word = &log->words.items[id];
	word->seen_from = word->seen_from ?: sleep->stack ?: call->stack;
	if (call->has_value) {
		word->has_values = true;
		word->lowest_value = MIN(word->lowest_value, call->value);
		word->highest_value = MAX(word->highest_value, call->value);
	}
	return id;
}

/* A Java thread sleeps on a futex of its own, but the snapshot may have found its lock. */
static uint32_t word_of_java_lock(struct lock_log *log, const struct interval *sleep,
                                  const struct snapshot_thread *found)
{
	uint32_t id = word_of(log, address_key(log, sleep->thread, found->subject), BY_REGISTERS);
	log->words.items[id].is_java_lock = true;
	return id;
}

static bool has_kernel_names(struct lock_log *log, stack_id stack)
{
	struct frames kernel = stacks_resolve_kernel(log->trace->stacks, stack);
	for (uint32_t i = 0; i < kernel.count; i++)
		if (kernel.items[i]->function)
			return true;
	return false;
}

static bool is_futex_sleep(struct lock_log *log, const struct interval *interval,
                           const struct lock_caller *caller, enum wait_reason reason)
{
	if (reason != REASON_NONE)
		return reason == REASON_FUTEX;
	/* The call's arguments outlast it, as when a signal has taken the thread elsewhere. */
	bool may_be = caller->call.evidence == BY_FUTEX_EVENTS
	                      ? !caller->has_slept
	                      : interval->task_state == TASK_SLEEPING &&
	                                futex_call_is_unmistakable(&caller->call);
	return may_be && !has_kernel_names(log, interval->stack);
}

enum wait_ending lock_log_ending(const struct lock_log *log, enum waker_kind waker, bool is_open)
{
	if (waker != WAKER_UNKNOWN)
		return waker_is_thread(waker) ? ENDED_BY_THREAD : ENDED_ALONE;
	if (is_open)
		return ENDED_NEVER;
	/* sched_waking shows every wake by a traced thread, so what it missed came from outside. */
	const struct capture_info *info = log->trace->info;
	bool sees_all_releases = info->scope == SCOPE_TASKS && !info->lost_records &&
	                         capture_source(info, EVENT_WAKING);
	return sees_all_releases ? ENDED_ALONE : ENDED_UNSEEN;
}

/* Where the wakeup is missing or names nobody, a wake call on the same address stands in. */
static void adopt_wake_call(struct lock_log *log, struct lock_wait *wait, uint64_t address)
{
	struct word_key key = address_key(log, wait->thread, address);
	uint32_t id = interner_find(&log->wake_keys, BYTES_OF(key));
	if (id == NO_ID)
		return;
	const struct wake_call *call = &log->wake_calls.items[id];
	if (call->time < wait->start || call->time > wait->end)
		return;
	wait->ending = ENDED_BY_THREAD;
	wait->waker = call->thread;
	wait->wake_stack = call->stack;
	if (!wait->is_timed)
		wait->end = call->time;
}

static void add_futex_sleep(struct lock_log *log, const struct interval *interval,
                            struct lock_caller *caller)
{
	const struct futex_call *call = &caller->call;
	const struct snapshot_thread *found =
		trace_sleeper(log->trace, interval->thread, interval->start, interval->end, NULL);
	struct lock_wait wait = {
		.start = interval->start,
		.end = interval->end,
		.thread = interval->thread,
		.comm = interval->comm,
		.stack = interval->stack,
		.waker = interval->waker.thread,
		.wake_stack =
			waker_is_thread(interval->waker.kind) ? interval->waker.stack : NO_STACK,
		.word = found && snapshot_awaits_java_lock(found)
	                        ? word_of_java_lock(log, interval, found)
	                : call->evidence ? word_of_call(log, interval, call)
	                                 : NO_ID,
		.ending = lock_log_ending(log, interval->waker.kind, interval->is_open),
		.ends_at_exit = interval->waker.kind == WAKER_CHILD_EXIT,
		.is_timed = call->is_timed || interval->waker.kind == WAKER_INTERRUPT,
		.is_doubtful = interval->state == STATE_UNCERTAIN && log->trace->info->lost_records,
	};
	/* Where a signal kills all threads, the first to end only seems to have woken the others.
	 */
	if (wait.ends_at_exit && found && found->call == CALL_MUTEX) {
		wait.ending = ENDED_ALONE;
		wait.ends_at_exit = false;
	}
	if (wait.ending == ENDED_UNSEEN && call->evidence && !wait.is_doubtful)
		adopt_wake_call(log, &wait, call->address);
	vec_push(&log->waits, wait);
	caller->has_slept = true;
	caller->recent_wait = optional_of(log->waits.count - 1);
}

void lock_log_add_interval(struct lock_log *log, const struct interval *interval)
{
	if (!interval->begins_wait || interval->is_undated ||
	    !task_state_is_sleep(interval->task_state))
		return;
	struct lock_caller *caller = vec_slot(&log->callers, interval->thread);
	size_t depth = caller->contentions.count;
	enum wait_reason reason = trace_reason(log->trace, interval->stack, interval->task_state);
	const struct snapshot_thread *found =
		interval->is_open && !caller->call.evidence
			? trace_sleeper(log->trace, interval->thread, interval->start,
	                                interval->end, NULL)
			: NULL;
	if (found && call_is_futex(found->call))
		caller->call = (struct futex_call){BY_REGISTERS,   found->subject, found->operation,
		                                   found->value,   NO_STACK,       true,
		                                   found->is_timed};
	log->has_sleeps = true;
	if (!log->has_kernel_names)
		log->has_kernel_names = has_kernel_names(log, interval->stack);

	if (is_futex_sleep(log, interval, caller, reason)) {
		/* A priority-inheriting futex is a kernel lock too, but its address is the better
		 * name. */
		caller->contentions.count = 0;
		add_futex_sleep(log, interval, caller);
	} else if (depth && waker_is_thread(interval->waker.kind)) {
		vec_push(&log->releases,
		         (struct lock_release){interval->end, 0, interval->waker.thread,
		                               interval->waker.stack,
		                               caller->contentions.items[depth - 1].word});
	}
}

static struct lock_wait *recent_wait(struct lock_log *log, const struct lock_caller *caller)
{
	return holds_id(caller->recent_wait) ? &log->waits.items[id_in(caller->recent_wait)] : NULL;
}

static void enter_futex(struct lock_log *log, const struct event *event, thread_id thread,
                        stack_id stack)
{
	struct lock_caller *caller = &log->callers.items[thread];
	struct futex_call call = futex_call_of_event(event);
	call.stack = stack;
	if (futex_wakes(call.operation)) {
		struct word_key key = address_key(log, thread, call.address);
		*vec_slot(&log->wake_calls, intern(&log->wake_keys, BYTES_OF(key))) =
			(struct wake_call){event->time, thread, stack};

		/* glibc follows a condition wait with a wake on its mutex, from the same caller. */
		struct lock_wait *wait = recent_wait(log, caller);
		const struct lock_word *word = wait ? lock_wait_word(log, wait) : NULL;
		if (word && word->key.address - call.address < NEIGHBOURING_BYTES)
			wait->later_stack = stack;
	}
	caller->call = futex_waits(call.operation) ? call : (struct futex_call){0};
	caller->has_slept = false;
	caller->recent_wait = optional_of(NO_ID);
}

static void leave_futex(struct lock_log *log, struct lock_caller *caller, int64_t result)
{
	struct lock_wait *wait = recent_wait(log, caller);
	if (wait && (result == RESULT_TIMED_OUT || result == RESULT_INTERRUPTED ||
	             result == RESULT_RESTART || result == RESULT_RESUME))
		wait->ending = ENDED_ALONE;
	/* A timed wait that was interrupted resumes through restart_syscall, with no new entry. */
	if (result != RESULT_RESUME)
		caller->call = (struct futex_call){0};
}

static size_t contention_level(const struct lock_log *log, const struct lock_caller *caller,
                               uint64_t address)
{
	size_t level = 0;
	while (level < caller->contentions.count &&
	       lock_wait_word(log, &caller->contentions.items[level])->key.address != address)
		level++;
	return level;
}

/* The flags of lock:contention_begin, from the kernel's trace/events/lock.h. */
enum { LCB_SPIN = 1, LCB_READ = 2, LCB_WRITE = 4, LCB_RT = 8, LCB_MUTEX = 32 };

static enum lock_kind kernel_kind(uint32_t flags)
{
	if (flags & LCB_MUTEX)
		return LOCK_KERNEL_MUTEX;
	if (flags & LCB_SPIN)
		return LOCK_KERNEL_SPINLOCK;
	if (flags & (LCB_READ | LCB_WRITE))
		return LOCK_KERNEL_RWSEM;
	return flags & LCB_RT ? LOCK_KERNEL_MUTEX : LOCK_KERNEL_SEMAPHORE;
}

static void begin_contention(struct lock_log *log, const struct event *event, thread_id thread,
                             stack_id stack)
{
	struct lock_caller *caller = &log->callers.items[thread];
	/* A mutex begins again each time that it turns from spinning to sleeping. */
	if (contention_level(log, caller, event->lock.address) < caller->contentions.count)
		return;
	if (caller->contentions.count == MAX_NESTED_CONTENTIONS)
		caller->contentions.count = 0;
	struct word_key key = {.address = event->lock.address, .pid = UNKNOWN_ID};
	struct lock_wait wait = {
		.start = event->time,
		.thread = thread,
		.comm = scheduler_thread(log->trace->scheduler, thread)->comm,
		.stack = stack,
		.waker = NO_THREAD,
		.word = word_of(log, key, BY_LOCK_EVENTS),
		.ending = ENDED_UNSEEN,
		.kind = kernel_kind(event->lock.flags),
	};
	vec_push(&caller->contentions, wait);
}

static void end_contention(struct lock_log *log, const struct event *event,
                           struct lock_caller *caller)
{
	size_t level = contention_level(log, caller, event->lock.address);
	if (level == caller->contentions.count)
		return;
	caller->contentions.items[level].end = event->time;
	vec_push(&log->waits, caller->contentions.items[level]);
	caller->contentions.count = level;
}

void lock_log_add_event(struct lock_log *log, const struct event *event, thread_id thread,
                        stack_id stack)
{
	bool is_interrupt = event->context == CONTEXT_SOFTIRQ || event->context == CONTEXT_HARDIRQ;
	if (event->kind == EVENT_FORK && !event->fork.is_synthesized)
		int_map_set(&log->new_tids, (uint32_t)event->tid, 1);
	if (thread == NO_THREAD || event->time == NO_TIME || is_interrupt)
		return;
	struct lock_caller *caller = vec_slot(&log->callers, thread);
	switch (event->kind) {
	case EVENT_SWITCH:
	case EVENT_SWITCH_SAMPLE:
		if (caller->call.evidence != BY_FUTEX_EVENTS)
			caller->call = futex_call_of_registers(event->stack,
			                                       log->trace->info->architecture);
		break;
	case EVENT_FUTEX_ENTER:
		enter_futex(log, event, thread, stack);
		break;
	case EVENT_FUTEX_EXIT:
		leave_futex(log, caller, event->futex_result);
		break;
	case EVENT_LOCK_BEGIN:
		if (capture_source(log->trace->info, EVENT_LOCK_END) ||
		    log->trace->info->finds_sources_late)
			begin_contention(log, event, thread, stack);
		break;
	case EVENT_LOCK_END:
		end_contention(log, event, caller);
		break;
	case EVENT_FLOCK:
	case EVENT_POSIX_LOCK:
		if (!(event->file_lock.flags & FILE_LOCK_ONLY_TESTS))
			vec_push(&log->file_requests,
			         (struct file_request){event->time, log->file_requests.count,
			                               thread, stack, event->file_lock});
		break;
	default:
		break;
	}
}

void lock_log_finish(struct lock_log *log)
{
	const struct trace *trace = log->trace;
	/* Where ends may be missing, a contention without one proves no hang. */
	if (trace->info->lost_records || trace->info->scope == SCOPE_SOME_CPUS ||
	    !capture_source(trace->info, EVENT_LOCK_END))
		return;
	VEC_EACH (caller, &log->callers) {
		if (!caller->contentions.count)
			continue;
		struct lock_wait wait = caller->contentions.items[0];
		wait.end = scheduler_end_time(trace->scheduler);
		wait.ending = ENDED_NEVER;
		vec_push(&log->waits, wait);
	}
}
