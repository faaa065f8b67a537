#include "identify.h"

static struct task *occupant_of(struct scheduler *scheduler, int32_t number)
{
	struct cpu *cpu = tracker_cpu(&scheduler->tracker, number);
	return cpu ? cpu->occupant : NULL;
}

/* Only a switch can show that the id of an ended thread has a new owner whose FORK is missing. */
static struct task *unless_reused(struct task *task)
{
	return task && task->saw_last_switch ? NULL : task;
}

/* A thread that execs takes over its leader's id without any record to say so. */
static struct task *follow_takeover(struct scheduler *scheduler, const struct event *event,
                                    struct task *named)
{
	struct task *occupant = occupant_of(scheduler, event->cpu);
	if (occupant == named || named->is_replaced)
		return named;

	if (occupant && occupant->has_exited && occupant->thread.tid == named->thread.pid &&
	    event->kind == EVENT_SWITCH && event->sched_switch.prev_state == TASK_DEAD &&
	    task_sole_survivor(occupant) == named) {
		task_take_over(&scheduler->table, named, occupant);
		return occupant;
	}

	/* Without pids, the only sign is a dead thread leaving a CPU that another had entered. */
	if (occupant && occupant->thread.pid == UNKNOWN_ID && named->saw_last_switch &&
	    event->kind == EVENT_SWITCH && scheduler->tracker.coverage.switch_ins &&
	    scheduler->tracker.lost_until <= named->since && occupant->since <= named->since) {
		task_take_over(&scheduler->table, occupant, named);
		return occupant;
	}

	if (!task_is_gone(named) || named->thread.tid != named->thread.pid)
		return named;
	struct task *survivor = task_sole_survivor(named);
	/* Samples and wake events can trail the leader's end; they do not show that it has a
	 * successor. */
	bool is_proof = event->kind == EVENT_SWITCH || event->kind == EVENT_COMM ||
	                event->kind == EVENT_EXEC;
	if (!survivor || (survivor != occupant && !(is_proof && named->phase == PHASE_ENDED)))
		return named;
	task_take_over(&scheduler->table, survivor, named);
	return survivor;
}

/* In a pid namespace, a thread may have been met under each of its ids before an event shows both.
 */
static struct task *reconcile(struct scheduler *scheduler, struct task *by_tid,
                              struct task *by_global_tid)
{
	if (!by_tid || !by_global_tid || by_tid == by_global_tid)
		return by_tid ?: by_global_tid;
	if (by_tid->phase == PHASE_ENDED)
		return by_global_tid;
	if (!by_global_tid->thread.is_traced)
		tracker_absorb(&scheduler->tracker, by_tid, by_global_tid);
	/* It was followed under its global id before the namespace showed. */
	if (by_global_tid->thread.is_traced && !by_global_tid->saw_tid && !by_tid->has_intervals) {
		task_supersede(&scheduler->table, by_global_tid, by_tid);
		return by_global_tid;
	}
	return by_tid;
}

/* The thread that a CPU's switches put there, if it could be the one that an event leaves unnamed.
 */
static struct task *anonymous_occupant(struct scheduler *scheduler, const struct event *event)
{
	if (scheduler->tracker.info->scope == SCOPE_TASKS)
		return NULL;
	struct task *occupant = occupant_of(scheduler, event->cpu);
	return occupant && (event->tid == UNKNOWN_ID || !occupant->saw_tid) ? occupant : NULL;
}

static struct task *find_in_namespace(struct scheduler *scheduler, const struct event *event,
                                      int32_t global_tid)
{
	struct task *by_tid = task_by_tid(&scheduler->table, event->tid);
	struct task *by_global_tid = task_by_global_tid(&scheduler->table, global_tid);
	if (global_tid == UNKNOWN_ID && !(by_tid && by_tid->saw_global_tid))
		by_global_tid = anonymous_occupant(scheduler, event);
	struct task *task = reconcile(scheduler, by_tid, by_global_tid);
	if (task && by_global_tid && task != by_global_tid)
		task_bind(&scheduler->table, task, UNKNOWN_ID, UNKNOWN_ID,
		          by_global_tid->thread.global_tid);
	return task;
}

/*
 * In a per-process capture, wake events and scheduler statistics are also recorded on behalf of
 * their subject, so their current task need not be traced.
 */
static bool shows_tracing(const struct scheduler *scheduler, const struct event *event)
{
	const struct tracker *tracker = &scheduler->tracker;
	return tracker->info->scope != SCOPE_TASKS || !tracker->coverage.switch_outs ||
	       !(event_is_wake(event->kind) || event_is_incidental(event->kind));
}

/* Records, and the lines of text, have no global id. Early on, the CPU's last switch lends one. */
static int32_t likely_global_tid(struct scheduler *scheduler, const struct event *event)
{
	if (scheduler->table.saw_equal_ids || scheduler->table.is_namespaced || event->tid <= 0)
		return UNKNOWN_ID;
	const struct task *named = task_by_tid(&scheduler->table, event->tid);
	const struct task *occupant = anonymous_occupant(scheduler, event);
	return occupant && !(named && named->saw_global_tid) ? occupant->thread.global_tid
	                                                     : UNKNOWN_ID;
}

struct task *identify_current_anew(struct scheduler *scheduler, const struct event *event)
{
	struct task_table *table = &scheduler->table;
	int32_t global_tid = current_global_tid(event, event->kind);
	task_table_compare_ids(table, event->tid,
	                       global_tid == UNKNOWN_ID ? likely_global_tid(scheduler, event)
	                                                : global_tid);
	if (event_is_from_idle(scheduler, event))
		return NULL;

	int32_t either_id = MAX(event->tid, global_tid);
	struct task *task;
	if (table->is_namespaced)
		task = find_in_namespace(scheduler, event, global_tid);
	else
		task = either_id > 0 ? task_by_tid(table, either_id)
		                     : anonymous_occupant(scheduler, event);

	if (task)
		task = follow_takeover(scheduler, event, task);
	if (event->kind == EVENT_SWITCH || event->kind == EVENT_SWITCH_IN)
		task = unless_reused(task);
	if (!task && either_id <= 0)
		return NULL;

	task = task ?: task_create(table);
	task_bind(table, task, event->pid, event->tid, global_tid);
	if (event->tid > 0)
		task_show_name(table, task, event->comm);
	if (shows_tracing(scheduler, event))
		tracker_trace(&scheduler->tracker, task);
	return task;
}

struct task *identify_named_anew(struct scheduler *scheduler, int32_t global_tid)
{
	struct task_table *table = &scheduler->table;
	struct task *task =
		unless_reused(task_by_global_tid(table, global_tid)) ?: task_create(table);
	task_bind(table, task, UNKNOWN_ID, UNKNOWN_ID, global_tid);
	return task;
}

struct task *identify_recorded(struct scheduler *scheduler, int32_t pid, int32_t tid)
{
	if (tid <= 0)
		return NULL;
	struct task *task = task_by_tid(&scheduler->table, tid) ?: task_create(&scheduler->table);
	task_bind(&scheduler->table, task, pid, tid, UNKNOWN_ID);
	return task;
}

struct task *identify_newborn(struct scheduler *scheduler, int32_t pid, int32_t tid)
{
	if (tid <= 0)
		return NULL;
	struct task *earlier = task_by_tid(&scheduler->table, tid);
	if (earlier)
		tracker_retire(&scheduler->tracker, earlier);
	struct task *task = task_create(&scheduler->table);
	task_bind(&scheduler->table, task, pid, tid, UNKNOWN_ID);
	return task;
}
