#include "sched/scheduler.h"

#include "handlers.h"

struct scheduler *scheduler_create(const struct capture_info *info, interval_fn *deliver,
                                   void *context)
{
	struct scheduler *scheduler = NEW(struct scheduler);
	scheduler->tracker = (struct tracker){.info = info, .deliver = deliver, .context = context};
	task_table_init(&scheduler->table);
	return scheduler;
}

void scheduler_destroy(struct scheduler *scheduler)
{
	if (!scheduler)
		return;
	vec_deinit(&scheduler->tracker.cpus);
	task_table_deinit(&scheduler->table);
	free(scheduler);
}

static void on_own_event(struct scheduler *scheduler, const struct event *event,
                         struct task *current)
{
	see_current(scheduler, event, current);
	if (!current)
		return;
	if (event->kind == EVENT_EXEC)
		on_exec(scheduler, event, current);
	else if (event->kind == EVENT_TIMER_START)
		current->departure.timer_expiry = event->timer_expiry;
	else if (event->kind == EVENT_FUTEX_ENTER || event->kind == EVENT_FUTEX_EXIT)
		current->departure =
			(struct departure){0}; /* whatever sleep it was entering is over */
}

ALWAYS_INLINE void note_stack_shape(struct task *task, const struct event *event,
                                    enum event_kind kind)
{
	const struct raw_stack *stack = event->stack;
	if (stack->user.count || stack->register_mask || stack->cookie)
		task->saw_user_code = true;
	else if (kind == EVENT_SWITCH && stack->kernel.count && !stack->omits_user &&
	         event->sched_switch.prev_state != TASK_RUNNABLE &&
	         event->sched_switch.prev_state != TASK_DEAD)
		task->saw_kernel_only_stack = true;
}

/* Finds the task that was current, and notes what the event says about it in passing. */
ALWAYS_INLINE struct task *meet_current(struct scheduler *scheduler, const struct event *event,
                                        enum event_kind kind)
{
	struct task *current = identify_current(scheduler, event, kind);
	if (!current)
		return NULL;
	if (event_is_sample(kind) && !current->saw_user_code)
		note_stack_shape(current, event, kind);
	/* Some kernels move an exiting thread to the root. */
	if (event->cgroup != NO_CGROUP && !current->has_exited)
		current->thread.cgroup = event->cgroup;
	return current;
}

static void on_blocked_reason(struct scheduler *scheduler, const struct event *event,
                              stack_id stack)
{
	struct task *task = task_by_global_tid(&scheduler->table, event->blocked.global_tid);
	if (task && task->phase == PHASE_OFF_CPU && !task->wait.stack)
		task->wait.stack = stack;
}

/* The rarer events that speak of the task that was current. Returns that task. */
static struct task *on_current_event(struct scheduler *scheduler, const struct event *event,
                                     stack_id stack)
{
	struct task *current = meet_current(scheduler, event, event->kind);
	if (event->kind == EVENT_OFFCPU_SAMPLE) {
		if (current && !scheduler->tracker.coverage.switch_outs)
			tracker_add_measured_wait(&scheduler->tracker, current, event->time,
			                          event->period, stack);
		return current;
	}
	if (event->time == NO_TIME) {
		if (current && event->kind == EVENT_SWITCH)
			task_rename(&scheduler->table, current, event->sched_switch.prev.comm);
		if (event->kind == EVENT_EXIT)
			on_early_exit(scheduler, current);
		return current;
	}

	switch (event->kind) {
	case EVENT_SWITCH_SAMPLE:
		on_switch_sample(scheduler, event, current, stack);
		break;
	case EVENT_MIGRATE:
		see_current(scheduler, event, current);
		scheduler->subject =
			task_by_global_tid(&scheduler->table, event->migration.task.global_tid);
		break;
	case EVENT_BLOCKED_REASON:
		see_current(scheduler, event, current);
		on_blocked_reason(scheduler, event, stack);
		break;
	case EVENT_EXIT:
		on_exit_record(scheduler, event, current);
		break;
	default:
		on_own_event(scheduler, event, current);
	}
	return current;
}

static inline thread_id id_of(const struct task *task)
{
	return task ? task->id : NO_THREAD;
}

/* All but the timed switches and wake events. */
NEVER_INLINE thread_id feed_other(struct scheduler *scheduler, const struct event *event,
                                  stack_id stack)
{
	switch (event->kind) {
	case EVENT_FORK:
		return id_of(on_fork(scheduler, event));
	case EVENT_COMM:
		return id_of(on_comm(scheduler, event));
	case EVENT_MAP:
		on_map(scheduler, event);
		return NO_THREAD;
	case EVENT_LOST:
		tracker_lose_records(&scheduler->tracker, event->cpu, event->lost.until);
		return NO_THREAD;
	case EVENT_KERNEL_SYMBOL:
	case EVENT_DEFERRED_STACK:
		return NO_THREAD;
	default:
		return id_of(on_current_event(scheduler, event, stack));
	}
}

NEVER_INLINE void update_coverage(struct scheduler *scheduler)
{
	const struct capture_info *info = scheduler->tracker.info;
	scheduler->source_count = info->sources.count;
	scheduler->had_switch_records = info->has_switch_records;
	scheduler->tracker.coverage = coverage_of(info);
}

thread_id scheduler_feed(struct scheduler *scheduler, const struct event *event, stack_id stack,
                         enum wake_origin origin)
{
	struct tracker *tracker = &scheduler->tracker;
	if (UNLIKELY(scheduler->source_count != tracker->info->sources.count ||
	             scheduler->had_switch_records != tracker->info->has_switch_records))
		update_coverage(scheduler);
	enum event_kind kind = event->kind;
	scheduler->kinds_seen |= EVENT_BIT(kind);
	if (UNLIKELY(event->time == NO_TIME))
		return feed_other(scheduler, event, stack);
	if (UNLIKELY(!scheduler->has_started)) {
		scheduler->has_started = true;
		scheduler->start_time = event->time;
	}
	tracker->now = MAX(tracker->now, event->time);

	struct task *current;
	if (kind == EVENT_SWITCH) {
		current = meet_current(scheduler, event, EVENT_SWITCH);
		on_switch(scheduler, event, current, stack);
	} else if (event_is_wake(kind)) {
		current = meet_current(scheduler, event, kind);
		on_wake(scheduler, event, current, stack, origin);
	} else if (kind == EVENT_SWITCH_OUT) {
		current = meet_current(scheduler, event, EVENT_SWITCH_OUT);
		on_switch_out_record(scheduler, event, current);
	} else if (kind == EVENT_SWITCH_IN) {
		current = meet_current(scheduler, event, EVENT_SWITCH_IN);
		on_switch_in_record(scheduler, event, current);
	} else {
		return feed_other(scheduler, event, stack);
	}
	return id_of(current);
}

void scheduler_extend(struct scheduler *scheduler, uint64_t time)
{
	if (!scheduler->has_started)
		scheduler->start_time = time;
	scheduler->has_started = true;
	scheduler->tracker.now = MAX(scheduler->tracker.now, time);
}

thread_id scheduler_find(struct scheduler *scheduler, int32_t tid)
{
	return id_of(task_by_tid(&scheduler->table, tid));
}

bool scheduler_is_silent(const struct scheduler *scheduler, thread_id id)
{
	const struct task *task = scheduler->table.tasks.items[id];
	return task->phase == PHASE_UNSEEN && !task->early_switch_in.is_noted;
}

thread_id scheduler_sight(struct scheduler *scheduler, const struct sighting *sighting)
{
	struct task *task = identify_recorded(scheduler, sighting->pid, sighting->tid);
	if (!task)
		return NO_THREAD;
	update_coverage(scheduler);
	bool is_silent = scheduler_is_silent(scheduler, task->id);
	if (is_silent) {
		task_rename(&scheduler->table, task, sighting->comm);
		task->thread.parent_pid = task->thread.parent_pid ?: sighting->parent_pid;
	}
	if (sighting->state == TASK_UNKNOWN || sighting->state == TASK_RUNNABLE)
		return task->id;
	if (is_silent && sighting->is_recorded)
		tracker_sleep_throughout(&scheduler->tracker, task, scheduler->start_time,
		                         sighting->state, sighting->stack);
	task->wait.is_still_asleep = task->phase == PHASE_OFF_CPU && task->since <= sighting->time;
	return task->id;
}

static int32_t subject_of(const struct event *event)
{
	return event->kind == EVENT_SWITCH  ? event->sched_switch.next.global_tid
	       : event_is_wake(event->kind) ? event->wakee.global_tid
	                                    : 0;
}

thread_id scheduler_expect(const struct scheduler *scheduler, const struct event *sooner,
                           const struct event *later)
{
	const struct task_table *table = &scheduler->table;
	__builtin_prefetch(id_shortcut_of(&table->by_global_tid, subject_of(later)));
	__builtin_prefetch(id_shortcut_of(&table->by_tid, later->tid));
	const struct id_shortcut *found = id_shortcut_of(&table->by_global_tid, subject_of(sooner));
	if (!found->task)
		return NO_THREAD;
	prefetch_bytes(found->task, sizeof *found->task);
	__builtin_prefetch(&table->tasks.items[found->thread]);
	return found->thread;
}

void scheduler_finish(struct scheduler *scheduler)
{
	VEC_EACH (task, &scheduler->table.tasks)
		finish_task(scheduler, *task);
}

uint64_t scheduler_start_time(const struct scheduler *scheduler)
{
	return scheduler->start_time;
}

uint64_t scheduler_end_time(const struct scheduler *scheduler)
{
	return scheduler->tracker.now;
}

bool scheduler_saw_hole(const struct scheduler *scheduler)
{
	return scheduler->tracker.lost_until != 0;
}

uint32_t scheduler_thread_count(const struct scheduler *scheduler)
{
	return scheduler->table.tasks.count;
}

const struct thread *scheduler_thread(const struct scheduler *scheduler, thread_id id)
{
	return &scheduler->table.tasks.items[id]->thread;
}

bool scheduler_has_exited(const struct scheduler *scheduler, thread_id id)
{
	return scheduler->table.tasks.items[id]->has_exited;
}

const char *scheduler_comm(const struct scheduler *scheduler, comm_id id)
{
	return interner_key(&scheduler->table.comms, id).data;
}

thread_id scheduler_subject(const struct scheduler *scheduler)
{
	return scheduler->subject ? scheduler->subject->id : NO_THREAD;
}

thread_id scheduler_occupant(const struct scheduler *scheduler, int32_t cpu)
{
	if (cpu < 0 || (size_t)cpu >= scheduler->tracker.cpus.count)
		return NO_THREAD;
	const struct cpu *state = &scheduler->tracker.cpus.items[cpu];
	if (state->occupant)
		return state->occupant->id;
	/* A recording of some tasks does not see a CPU stop idling. */
	return state->is_idle && scheduler->tracker.info->scope != SCOPE_TASKS ? IDLE_THREAD
	                                                                       : NO_THREAD;
}
