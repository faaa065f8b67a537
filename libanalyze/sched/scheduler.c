#include "handlers.h"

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
	const struct raw_stack *stack = event->stack;
	if (stack->user.count || stack->register_mask || stack->cookie)
		task->saw_user_code = true;
	else if (event->kind == EVENT_SWITCH && stack->kernel.count && !stack->omits_user &&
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
	/* Some kernels move an exiting thread to the root. */
	if (event->cgroup != NO_CGROUP && current && !current->has_exited)
		current->thread.cgroup = event->cgroup;

	if (event->kind == EVENT_OFFCPU_SAMPLE) {
		if (current && !scheduler->machine.coverage.switch_outs)
			machine_add_measured_wait(&scheduler->machine, current, event->time,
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
	case EVENT_MIGRATE:
		see_current(scheduler, event, current);
		scheduler->subject =
			task_by_global_tid(&scheduler->table, event->migration.task.global_tid);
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

	scheduler->saw_samples |= event_is_sample(event->kind);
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

bool scheduler_saw_hole(const struct scheduler *scheduler)
{
	return scheduler->machine.lost_until != 0;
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

thread_id scheduler_subject(const struct scheduler *scheduler)
{
	return scheduler->subject ? scheduler->subject->id : NO_THREAD;
}

thread_id scheduler_occupant(const struct scheduler *scheduler, int32_t cpu)
{
	if (cpu < 0 || (size_t)cpu >= scheduler->machine.cpus.count)
		return NO_THREAD;
	const struct cpu *state = &scheduler->machine.cpus.items[cpu];
	if (state->occupant)
		return state->occupant->id;
	/* A recording of some tasks does not see a CPU stop idling. */
	return state->is_idle && scheduler->machine.info->scope != SCOPE_TASKS ? IDLE_THREAD
	                                                                       : NO_THREAD;
}
