#include "base/text.h"
#include "identify.h"

/*
 * A sample taken inside a context switch can still name the task that has just left. How long after
 * the switch that is believed depends on whether a real return would have shown as a switch-in.
 */
#define SWITCH_DURATION_LIMIT NS_PER_MS
#define SWITCH_DURATION_LIMIT_WITHOUT_SWITCH_INS (20 * NS_PER_US)

struct scheduler *scheduler_create(const struct capture_info *info, interval_fn *deliver,
                                   void *context)
{
	struct scheduler *scheduler = NEW(struct scheduler);
	scheduler->machine =
		(struct state_machine){.info = info, .deliver = deliver, .context = context};
	task_table_init(&scheduler->table);
	return scheduler;
}

void scheduler_destroy(struct scheduler *scheduler)
{
	if (!scheduler)
		return;
	vec_deinit(&scheduler->machine.cpus);
	task_table_deinit(&scheduler->table);
	free(scheduler);
}

/* Sampling interrupts, and the timers and locks that a switch itself uses. */
static bool can_come_mid_switch(enum event_kind kind)
{
	return kind == EVENT_SAMPLE || kind == EVENT_TRACEPOINT || kind == EVENT_TIMER_START ||
	       kind == EVENT_LOCK_BEGIN || kind == EVENT_LOCK_END;
}

/* They do not respect the order in which a switch is recorded. */
static bool is_sampled_mid_switch(struct scheduler *scheduler, const struct event *event,
                                  const struct task *task)
{
	struct state_machine *machine = &scheduler->machine;
	uint64_t limit = machine->coverage.switch_ins ? SWITCH_DURATION_LIMIT
	                                              : SWITCH_DURATION_LIMIT_WITHOUT_SWITCH_INS;
	if (!task)
		return event->cpu != UNKNOWN_ID &&
		       machine->now - machine_cpu(machine, event->cpu)->switched_at <= limit;
	if (task->phase != PHASE_OFF_CPU || task->wait.cause == WAIT_LOST_TRACK)
		return false;
	if (machine->info->has_switch_records && machine->lost_until <= task->since)
		return true;
	return task->wait.cause == WAIT_SWITCHED_OUT && machine->now - task->since <= limit &&
	       event->cpu == task->cpu;
}

static void see_current(struct scheduler *scheduler, const struct event *event,
                        struct task *current)
{
	if (!scheduler->machine.coverage.switch_outs ||
	    (!current && !event_is_from_idle(scheduler, event)))
		return;
	if (!can_come_mid_switch(event->kind) || !is_sampled_mid_switch(scheduler, event, current))
		machine_see_running(&scheduler->machine, current, event->cpu);
}

/* In a namespace, a thread known only by its global id waits to be matched with its other one. */
static void trace_if_all_are(struct scheduler *scheduler, struct task *task,
                             enum capture_scope narrowest)
{
	if (task && scheduler->machine.info->scope <= narrowest && !scheduler->table.is_namespaced)
		machine_trace(&scheduler->machine, task);
}

static void on_switch(struct scheduler *scheduler, const struct event *event, struct task *prev,
                      stack_id stack)
{
	struct state_machine *machine = &scheduler->machine;
	if (prev)
		task_rename(&scheduler->table, prev, event->sched_switch.prev.comm);
	struct task *next = identify_named(scheduler, event->sched_switch.next.global_tid,
	                                   event->sched_switch.next.comm);
	if (!machine->coverage.switch_outs)
		return;

	machine_switch_out(machine, prev, event->cpu, event->sched_switch.prev_state, stack);
	if (prev)
		prev->wait.awaits_record = true;
	trace_if_all_are(scheduler, next, SCOPE_SOME_CPUS);
	machine_switch_in(machine, next, event->cpu);
}

static void on_switch_out_record(struct scheduler *scheduler, const struct event *event,
                                 struct task *task)
{
	struct state_machine *machine = &scheduler->machine;
	if (!task || !machine->coverage.switch_outs ||
	    (event->tid <= 0 && machine->coverage.switch_tracepoint))
		return;
	if (task->phase == PHASE_OFF_CPU && task->wait.awaits_record &&
	    machine->lost_until <= task->since)
		task->wait.awaits_record = false;
	else
		machine_switch_out(machine, task, event->cpu, event->switch_record.state, NO_STACK);
}

static void on_switch_in_record(struct scheduler *scheduler, const struct event *event,
                                struct task *task)
{
	if (!scheduler->machine.coverage.switch_tracepoint && event_is_from_idle(scheduler, event))
		machine_switch_in(&scheduler->machine, NULL, event->cpu);
	if (!task || !scheduler->machine.coverage.switch_outs || event->tid <= 0)
		return;
	bool repeats_tracepoint = task->phase == PHASE_ON_CPU && task->saw_switch_in &&
	                          !task->saw_switch_in_record &&
	                          (event->cpu == UNKNOWN_ID || event->cpu == task->cpu);
	if (!repeats_tracepoint)
		machine_switch_in(&scheduler->machine, task, event->cpu);
	task->saw_switch_in_record = true;
}

/* The counter fires after the tracepoint and before the record. Alone, it is the switch-out. */
static void on_switch_sample(struct scheduler *scheduler, const struct event *event,
                             struct task *task, stack_id stack)
{
	struct state_machine *machine = &scheduler->machine;
	if (!task || !machine->coverage.switch_outs)
		return;
	if (machine->coverage.switch_tracepoint) {
		if (task->phase == PHASE_OFF_CPU && task->wait.awaits_record && !task->wait.stack)
			task->wait.stack = stack;
	} else if (machine->info->has_switch_records) {
		machine_see_running(machine, task, event->cpu);
		task->departure.stack = stack;
	} else {
		machine_switch_out(machine, task, event->cpu, TASK_UNKNOWN, stack);
	}
}

static struct waker thread_waker(const struct task *task, stack_id stack)
{
	return (struct waker){WAKER_THREAD, task->id, task->thread.comm, stack};
}

static enum waker_kind classify_waker(const struct event *event, enum wake_origin origin,
                                      bool is_from_idle)
{
	bool in_interrupt = event->context == CONTEXT_HARDIRQ ||
	                    event->context == CONTEXT_SOFTIRQ ||
	                    (event->context == CONTEXT_UNKNOWN && origin == ORIGIN_INTERRUPT);
	if (event->kind != EVENT_WAKEUP)
		return in_interrupt || is_from_idle ? WAKER_INTERRUPT : WAKER_THREAD;

	/* A remote wakeup is finished on its target CPU, by a hard interrupt or by the idle task.
	 */
	bool could_be_remote = origin == ORIGIN_UNSEEN && event->context == CONTEXT_HARDIRQ &&
	                       event->cpu == event->wakee.target_cpu;
	if (origin == ORIGIN_REMOTE || could_be_remote)
		return WAKER_UNKNOWN;
	if (in_interrupt)
		return WAKER_INTERRUPT;
	return is_from_idle ? WAKER_UNKNOWN : WAKER_THREAD;
}

static void on_wake(struct scheduler *scheduler, const struct event *event, struct task *current,
                    stack_id stack, enum wake_origin origin)
{
	see_current(scheduler, event, current);
	struct task *wakee = identify_named(scheduler, event->wakee.global_tid, event->wakee.comm);
	if (!wakee || !scheduler->machine.coverage.switch_outs)
		return;
	/* An interrupt that wakes the task it landed on only cancels that task's sleep. */
	if (wakee == current) {
		wakee->departure.waking.is_recorded = false;
		return;
	}

	struct waker waker = {.kind = WAKER_UNKNOWN, .thread = NO_THREAD};
	enum waker_kind kind = classify_waker(event, origin, event_is_from_idle(scheduler, event));
	if (kind == WAKER_THREAD && current)
		waker = thread_waker(current, stack);
	else if (kind == WAKER_INTERRUPT)
		waker = (struct waker){
			.kind = WAKER_INTERRUPT, .thread = NO_THREAD, .stack = stack};

	trace_if_all_are(scheduler, wakee, SCOPE_SYSTEM);
	machine_wake(&scheduler->machine, wakee, event, waker);
}

/* Records of what already existed list the whole machine, even when only some CPUs are traced. */
static void trace_listed(struct scheduler *scheduler, struct task *task)
{
	if (scheduler->machine.info->scope != SCOPE_SOME_CPUS)
		machine_trace(&scheduler->machine, task);
}

static struct task *on_fork(struct scheduler *scheduler, const struct event *event)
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
		parent = identify_current(scheduler, &by_parent);
		if (parent)
			see_current(scheduler, &by_parent, parent);
		child = identify_newborn(scheduler, event->pid, event->tid);
	}
	if (!child)
		return NULL;

	if (parent)
		task_set_parent(&scheduler->table, child, parent);
	trace_listed(scheduler, child);
	if (is_listing)
		return NULL;
	if (scheduler->machine.coverage.switch_outs)
		machine_create(&scheduler->machine, child,
		               parent ? thread_waker(parent, NO_STACK)
		                      : (struct waker){.thread = NO_THREAD});
	return parent;
}

static struct task *on_comm(struct scheduler *scheduler, const struct event *event)
{
	/* Any thread may rename another, but only its own exec. */
	bool is_current = event->rename.is_exec && event->time != NO_TIME && event->tid > 0;
	struct task *task = is_current ? identify_current(scheduler, event)
	                               : identify_recorded(scheduler, event->pid, event->tid);
	if (!task)
		return NULL;
	trace_listed(scheduler, task);
	if (is_current) {
		see_current(scheduler, event, task);
		task->saw_user_code = true;
	}
	task_rename(&scheduler->table, task, event->rename.comm);
	return is_current ? task : NULL;
}

static void on_map(struct scheduler *scheduler, const struct event *event)
{
	struct task *leader =
		event->mapping.is_kernel ? NULL : task_by_tid(&scheduler->table, event->pid);
	if (leader)
		leader->saw_user_code = true;
}

static void on_exit_record(struct scheduler *scheduler, const struct event *event,
                           struct task *task)
{
	struct state_machine *machine = &scheduler->machine;
	if (!task || event->tid <= 0)
		return;
	see_current(scheduler, event, task);
	task->has_exited = true;
	/* A thread's own events stop here, so only a recording of CPUs shows its last switch. */
	if (machine->info->scope == SCOPE_TASKS || !machine->coverage.switch_outs)
		machine_retire(machine, task);
}

/* Without pids, the takeover of the leader's id cannot be followed; the old id just ends. */
static void on_exec(struct scheduler *scheduler, const struct event *event,
                    const struct task *current)
{
	struct task *former = task_by_global_tid(&scheduler->table, event->exec.old_global_tid);
	if (former && former != current && !former->is_replaced)
		machine_retire(&scheduler->machine, former);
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

static void note_stack_shape(struct task *task, const struct event *event)
{
	const struct raw_stack *stack = &event->stack;
	if (stack->user.count || stack->register_mask || stack->cookie)
		task->saw_user_code = true;
	else if (event->kind == EVENT_SWITCH && stack->kernel.count &&
	         event->sched_switch.prev_state != TASK_RUNNABLE &&
	         event->sched_switch.prev_state != TASK_DEAD)
		task->saw_kernel_only_stack = true;
}

/* The events that speak of the task that was current. Returns that task. */
static struct task *on_current_event(struct scheduler *scheduler, const struct event *event,
                                     stack_id stack, enum wake_origin origin)
{
	struct task *current = identify_current(scheduler, event);
	if (current && event_is_sample(event->kind))
		note_stack_shape(current, event);

	if (event->kind == EVENT_OFFCPU_SAMPLE) {
		if (current && !scheduler->machine.coverage.switch_outs)
			machine_add_measured_wait(&scheduler->machine, current, event->time,
			                          event->period, stack);
		return current;
	}
	if (event->time == NO_TIME) {
		if (current && event->kind == EVENT_SWITCH)
			task_rename(&scheduler->table, current, event->sched_switch.prev.comm);
		return current;
	}

	switch (event->kind) {
	case EVENT_SWITCH:
		on_switch(scheduler, event, current, stack);
		break;
	case EVENT_SWITCH_OUT:
		on_switch_out_record(scheduler, event, current);
		break;
	case EVENT_SWITCH_IN:
		on_switch_in_record(scheduler, event, current);
		break;
	case EVENT_SWITCH_SAMPLE:
		on_switch_sample(scheduler, event, current, stack);
		break;
	case EVENT_WAKING:
	case EVENT_WAKEUP:
	case EVENT_WAKEUP_NEW:
		on_wake(scheduler, event, current, stack, origin);
		break;
	case EVENT_EXIT:
		on_exit_record(scheduler, event, current);
		break;
	default:
		on_own_event(scheduler, event, current);
	}
	return current;
}

static void advance(struct scheduler *scheduler, uint64_t time)
{
	struct state_machine *machine = &scheduler->machine;
	const struct capture_info *info = machine->info;
	if (scheduler->source_count != info->sources.count ||
	    scheduler->had_switch_records != info->has_switch_records) {
		scheduler->source_count = info->sources.count;
		scheduler->had_switch_records = info->has_switch_records;
		machine->coverage = coverage_of(info);
	}
	if (time == NO_TIME)
		return;
	if (!scheduler->has_started)
		scheduler->start_time = time;
	scheduler->has_started = true;
	machine->now = MAX(machine->now, time);
}

thread_id scheduler_feed(struct scheduler *scheduler, const struct event *event, stack_id stack,
                         enum wake_origin origin)
{
	advance(scheduler, event->time);

	scheduler->saw_task_records |=
		event->kind == EVENT_FORK || event->kind == EVENT_COMM || event->kind == EVENT_EXIT;

	struct task *current = NULL;
	switch (event->kind) {
	case EVENT_FORK:
		current = on_fork(scheduler, event);
		break;
	case EVENT_COMM:
		current = on_comm(scheduler, event);
		break;
	case EVENT_MAP:
		on_map(scheduler, event);
		break;
	case EVENT_LOST:
		machine_lose_records(&scheduler->machine, event->cpu, event->lost.until);
		break;
	case EVENT_KERNEL_SYMBOL:
	case EVENT_DEFERRED_STACK:
		break;
	default:
		current = on_current_event(scheduler, event, stack, origin);
	}
	return current ? current->id : NO_THREAD;
}

/*
 * Without EXIT records, a traced process just falls silent, and on a traced CPU only sched_switch
 * tells a thread's last switch from a sleep.
 */
static void allow_for_unseen_exit(struct state_machine *machine, struct task *task)
{
	struct wait *wait = &task->wait;
	if (machine->info->scope == SCOPE_TASKS)
		machine_lose_track(machine, task);
	else if (!machine->coverage.switch_tracepoint && task->phase == PHASE_OFF_CPU &&
	         wait->task_state != TASK_RUNNABLE && !wait->waking.is_recorded &&
	         !wait->wakeup.is_recorded)
		wait->cause = WAIT_LOST_TRACK;
}

static void finish_task(struct scheduler *scheduler, struct task *task)
{
	struct state_machine *machine = &scheduler->machine;
	const struct capture_info *info = machine->info;
	bool ran_on_traced_cpu = info->scope == SCOPE_SOME_CPUS && task->early_switch_in.is_noted;
	if (task->phase != PHASE_ENDED && (info->scope == SCOPE_SYSTEM || ran_on_traced_cpu) &&
	    (task->phase != PHASE_UNSEEN || task->early_switch_in.is_noted))
		machine_trace(machine, task);

	if (info->is_text && !scheduler->saw_task_records)
		allow_for_unseen_exit(machine, task);
	/* A new thread that was never current may have run under a global id that we cannot match.
	 */
	if (scheduler->table.is_namespaced && !task->saw_global_tid && !info->has_switch_records &&
	    task->wait.cause == WAIT_CREATED)
		task->wait = (struct wait){.cause = WAIT_LOST_TRACK};
	if (task->has_exited)
		machine_retire(machine, task);
	else
		machine_close(machine, task);

	struct thread *thread = &task->thread;
	thread->is_kernel = task_is_kernel_thread(&scheduler->table, task);
	if (scheduler->table.is_namespaced && thread->tid == UNKNOWN_ID)
		thread->pid = thread->tid = 0;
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
	return scheduler->machine.now;
}

uint32_t scheduler_thread_count(const struct scheduler *scheduler)
{
	return scheduler->table.tasks.count;
}

const struct thread *scheduler_thread(const struct scheduler *scheduler, thread_id id)
{
	return &scheduler->table.tasks.items[id]->thread;
}

const char *scheduler_comm(const struct scheduler *scheduler, comm_id id)
{
	return interner_key(&scheduler->table.comms, id).data;
}

thread_id scheduler_occupant(const struct scheduler *scheduler, int32_t cpu)
{
	if (cpu < 0 || (size_t)cpu >= scheduler->machine.cpus.count)
		return NO_THREAD;
	const struct task *occupant = scheduler->machine.cpus.items[cpu].occupant;
	return occupant ? occupant->id : NO_THREAD;
}
