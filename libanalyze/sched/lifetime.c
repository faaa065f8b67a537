#include "base/text.h"
#include "handlers.h"

static bool is_among(const char *tids, int32_t tid)
{
	uint64_t listed;
	for (struct slice rest = slice_of(tids); rest.length;)
		if (parse_decimal(slice_split(&rest, ','), &listed) && listed == (uint64_t)tid)
			return true;
	return false;
}

/*
 * Records name more threads than perf traces: the whole machine under -C, the leader under -t,
 * children that inherit no events, and the command that only times a recording with -p. If one of
 * these is traced after all, its own events will show it.
 */
static bool record_shows_tracing(const struct capture_info *info, const struct event *event)
{
	if (info->scope != SCOPE_TASKS)
		return info->scope == SCOPE_SYSTEM;
	if (event->kind == EVENT_COMM && slice_is(event->rename.comm, "perf-exec"))
		return false;
	if (!info->leaves_out_children)
		return true;
	const char *tids = info->listed_tids;
	return tids ? is_among(tids, event->tid) : event->kind == EVENT_COMM;
}

static void trace_listed(struct scheduler *scheduler, const struct event *event, struct task *task)
{
	if (record_shows_tracing(scheduler->tracker.info, event))
		tracker_trace(&scheduler->tracker, task);
}

struct task *on_fork(struct scheduler *scheduler, const struct event *event)
{
	bool is_listing = event->fork.is_synthesized || event->time == NO_TIME;
	struct task *parent, *child;
	if (is_listing) {
		parent = task_by_tid(&scheduler->table, event->fork.parent_tid);
		child = identify_recorded(scheduler, event->pid, event->tid);
	} else {
		struct event by_parent = *event;
		by_parent.pid = event->fork.parent_pid;
		by_parent.tid = event->fork.parent_tid;
		parent = identify_current(scheduler, &by_parent, EVENT_FORK);
		if (parent)
			see_current(scheduler, &by_parent, parent);
		child = identify_newborn(scheduler, event->pid, event->tid);
	}
	if (!child)
		return NULL;

	if (parent)
		task_set_parent(&scheduler->table, child, parent);
	trace_listed(scheduler, event, child);
	if (is_listing)
		return NULL;
	if (scheduler->tracker.coverage.switch_outs)
		tracker_create(&scheduler->tracker, child,
		               parent ? thread_waker(parent, NO_STACK)
		                      : (struct waker){.thread = NO_THREAD});
	return parent;
}

struct task *on_comm(struct scheduler *scheduler, const struct event *event)
{
	/* Any thread may rename another, but only its own exec. */
	bool is_current = event->rename.is_exec && event->time != NO_TIME && event->tid > 0;
	struct task *task = is_current ? identify_current(scheduler, event, EVENT_COMM)
	                               : identify_recorded(scheduler, event->pid, event->tid);
	if (!task)
		return NULL;
	if (event->time == NO_TIME && slice_is(event->rename.comm, MARKER_COMM)) {
		task->is_marker = true;
		task->thread.is_traced = task->has_intervals;
	}
	trace_listed(scheduler, event, task);
	if (is_current) {
		see_current(scheduler, event, task);
		task->saw_user_code = true;
	} else if (event->rename.is_by_itself && event->time != NO_TIME &&
	           task->phase == PHASE_OFF_CPU) {
		task->wait.renamed_at = event->time;
	}
	task_rename(&scheduler->table, task, event->rename.comm);
	return is_current ? task : NULL;
}

void on_map(struct scheduler *scheduler, const struct event *event)
{
	struct task *leader =
		event->mapping.is_kernel ? NULL : task_by_tid(&scheduler->table, event->pid);
	if (leader)
		leader->saw_user_code = true;
}

void on_exit_record(struct scheduler *scheduler, const struct event *event, struct task *task)
{
	struct tracker *tracker = &scheduler->tracker;
	if (!task || event->tid <= 0)
		return;
	see_current(scheduler, event, task);
	task->has_exited = true;
	/* A thread's own events stop here, so only a recording of CPUs shows its last switch. */
	if (tracker->info->scope == SCOPE_TASKS || !tracker->coverage.switch_outs)
		tracker_retire(tracker, task);
}

/* A thread that was gone before the events were turned on did not sleep through them. */
void on_early_exit(struct scheduler *scheduler, struct task *task)
{
	bool saw_samples = scheduler->kinds_seen & (EVENT_BIT(EVENT_SWITCH_OUT) - 1);
	if (task && !saw_samples)
		task->thread.is_traced = false;
}

/* Without pids, the takeover of the leader's id cannot be followed; the old id just ends. */
void on_exec(struct scheduler *scheduler, const struct event *event, const struct task *current)
{
	struct task *former = task_by_global_tid(&scheduler->table, event->exec.old_global_tid);
	if (former && former != current && !former->is_replaced)
		tracker_retire(&scheduler->tracker, former);
}

/*
 * Without EXIT records, a traced process just falls silent, and on a traced CPU only sched_switch
 * tells a thread's last switch from a sleep.
 */
static void allow_for_unseen_exit(struct tracker *tracker, struct task *task)
{
	struct wait *wait = &task->wait;
	if (tracker->info->scope == SCOPE_TASKS)
		tracker_lose_track(tracker, task);
	else if (!tracker->coverage.switch_tracepoint && task->phase == PHASE_OFF_CPU &&
	         wait->task_state != TASK_RUNNABLE && !wait->waking.is_recorded &&
	         !wait->wakeup.is_recorded)
		wait->cause = WAIT_LOST_TRACK;
}

void finish_task(struct scheduler *scheduler, struct task *task)
{
	struct tracker *tracker = &scheduler->tracker;
	const struct capture_info *info = tracker->info;
	bool ran_on_traced_cpu = info->scope == SCOPE_SOME_CPUS && task->early_switch_in.is_noted;
	if (task->phase != PHASE_ENDED && (info->scope == SCOPE_SYSTEM || ran_on_traced_cpu) &&
	    (task->phase != PHASE_UNSEEN || task->early_switch_in.is_noted))
		tracker_trace(tracker, task);

	/* Text shows forks and exits only if it was asked to. */
	uint64_t task_records =
		EVENT_BIT(EVENT_FORK) | EVENT_BIT(EVENT_COMM) | EVENT_BIT(EVENT_EXIT);
	if (info->may_omit_exits && !(scheduler->kinds_seen & task_records))
		allow_for_unseen_exit(tracker, task);
	/* A new thread that was never current may have run under a global id that we cannot match.
	 */
	if (scheduler->table.is_namespaced && !task->saw_global_tid && !info->has_switch_records &&
	    task->wait.cause == WAIT_CREATED)
		task->wait = (struct wait){.cause = WAIT_LOST_TRACK};
	if (task->has_exited)
		tracker_retire(tracker, task);
	else
		tracker_close(tracker, task);

	struct thread *thread = &task->thread;
	thread->is_kernel = task_is_kernel_thread(&scheduler->table, task);
	if (scheduler->table.is_namespaced && thread->tid == UNKNOWN_ID)
		thread->pid = thread->tid = 0;
}
