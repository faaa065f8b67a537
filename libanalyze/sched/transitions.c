#include "transitions.h"

#include "base/text.h"

/* The two records of one wake event are never further apart. */
#define REPEATED_WAKE_NS NS_PER_MS

struct cpu *tracker_add_cpu(struct tracker *tracker, int32_t number)
{
	return vec_slot(&tracker->cpus, number);
}

ALWAYS_INLINE void deliver(struct tracker *tracker, struct task *task,
                           const struct interval *interval)
{
	if (!task->thread.is_traced)
		return;
	if (!task->has_intervals)
		task->thread.start = interval->start;
	task->has_intervals = true;
	task->thread.end = interval->end;
	tracker->deliver(tracker->context, interval);
}

static void begin_run(struct task *task, uint64_t time, int32_t cpu, bool saw_switch_in)
{
	task->phase = PHASE_ON_CPU;
	task->since = task->last_seen = time;
	task->cpu = cpu;
	task->saw_switch_in = saw_switch_in;
	task->saw_switch_in_record = false;
	task->departure = (struct departure){0};
}

/* `state` is TASK_UNKNOWN unless a switch-out says more. */
ALWAYS_INLINE void end_run(struct tracker *tracker, struct task *task, uint64_t time,
                           enum task_state state, bool saw_switch_out, bool is_open)
{
	struct cpu *cpu = tracker_cpu(tracker, task->cpu);
	if (cpu && cpu->occupant == task)
		cpu->occupant = NULL;
	if (time == task->since && !saw_switch_out)
		return;

	/* A hole on its own CPU has already ended the run. */
	bool is_certain = (cpu ? tracker->blind_until : tracker->lost_until) <= task->since;
	deliver(tracker, task,
	        &(struct interval){
			.start = task->since,
			.end = time,
			.wait_ns = is_certain ? 0 : time - task->since,
			.thread = task->id,
			.comm = task->thread.comm,
			.cpu = task->cpu,
			.state = is_certain ? STATE_RUNNING : STATE_UNCERTAIN,
			.task_state = state,
			.waker = {.thread = NO_THREAD},
			.begins_wait = !is_certain,
			.ends_wait = !is_certain,
			.is_complete = is_certain && task->saw_switch_in && saw_switch_out,
			.is_open = is_open,
		});
}

static void begin_wait(struct task *task, uint64_t time, enum wait_cause cause)
{
	task->phase = PHASE_OFF_CPU;
	task->since = time;
	/* Field by field, since compilers clear the whole with an instruction that is slow to
	 * start. */
	struct wait *wait = &task->wait;
	wait->cause = cause;
	wait->task_state = TASK_UNKNOWN;
	wait->stack = NO_STACK;
	wait->comm = task->thread.comm;
	wait->waking.is_recorded = wait->wakeup.is_recorded = wait->awaits_record = false;
}

/*
 * With only some CPUs recorded, a thread that stayed runnable is taken to have kept its place in
 * the queue, unless it was woken meanwhile, or its CPU found nothing to run.
 */
static bool may_have_strayed(struct tracker *tracker, const struct task *task, int32_t next_cpu)
{
	if (tracker->info->scope != SCOPE_SOME_CPUS)
		return false;
	const struct wait *wait = &task->wait;
	const struct cpu *cpu = tracker_cpu(tracker, next_cpu);
	return !cpu || next_cpu != task->cpu || cpu->idled_at >= task->since ||
	       wait->task_state != TASK_RUNNABLE || wait->waking.is_recorded ||
	       wait->wakeup.is_recorded;
}

/* The same goes for a woken thread, if it was queued on the CPU where it turns up. */
static bool may_have_strayed_after_wake(struct tracker *tracker, const struct task *task,
                                        int32_t next_cpu)
{
	if (tracker->info->scope != SCOPE_SOME_CPUS)
		return false;
	const struct cpu *cpu = tracker_cpu(tracker, next_cpu);
	const struct wake *wake = capture_source(tracker->info, EVENT_WAKEUP) ? &task->wait.wakeup
	                                                                      : &task->wait.waking;
	return !cpu || !wake->is_recorded || wake->target_cpu != next_cpu ||
	       cpu->idled_at > wake->time;
}

/* A rename in the very instant that a wait began counts only where other runs are missing too. */
static bool ran_unseen(const struct tracker *tracker, const struct task *task, enum wait_ending how)
{
	return how != ENDED_BY_SIGHTING &&
	       (task->wait.renamed_at > task->since ||
	        (how == ENDED_BY_CAPTURE && tracker->misses_switch_ins));
}

static void end_wait(struct tracker *tracker, struct task *task, uint64_t time,
                     enum wait_ending how, int32_t cpu)
{
	if (task->wait.renamed_at && ran_unseen(tracker, task, how))
		task->wait = (struct wait){.cause = WAIT_LOST_TRACK};
	if (!task->wait.comm)
		task->wait.comm = task->thread.comm;
	struct wait_end end = {how,
	                       time,
	                       cpu,
	                       tracker->lost_until,
	                       may_have_strayed(tracker, task, cpu),
	                       may_have_strayed_after_wake(tracker, task, cpu)};
	struct interval parts[MAX_WAIT_PARTS];
	size_t count = wait_divide(task, &end, &tracker->coverage, parts);
	for (size_t i = 0; i < count; i++)
		deliver(tracker, task, &parts[i]);
}

void tracker_lose_track(struct tracker *tracker, struct task *task)
{
	if (task->phase != PHASE_ON_CPU)
		return;
	end_run(tracker, task, task->last_seen, TASK_UNKNOWN, false, false);
	begin_wait(task, task->last_seen, WAIT_LOST_TRACK);
	task->departure = (struct departure){0};
}

ALWAYS_INLINE void occupy(struct tracker *tracker, struct task *task, int32_t number)
{
	struct cpu *cpu = tracker_cpu(tracker, number);
	if (!cpu)
		return;
	cpu->is_idle = !task;
	if (cpu->occupant == task)
		return;
	struct task *displaced = cpu->occupant;
	cpu->occupant = task;
	if (displaced && displaced->cpu == number)
		tracker_lose_track(tracker, displaced);
}

/* Whether a thread that we have running was in fact elsewhere. */
static bool has_moved(const struct task *task, int32_t cpu)
{
	return cpu != task->cpu && cpu != UNKNOWN_ID && task->cpu != UNKNOWN_ID;
}

ALWAYS_INLINE void start_running(struct tracker *tracker, struct task *task, uint64_t time,
                                 int32_t cpu)
{
	if (UNLIKELY(task->phase == PHASE_ON_CPU))
		tracker_lose_track(tracker, task);
	if (task->phase == PHASE_OFF_CPU)
		end_wait(tracker, task, time, ENDED_BY_SWITCH_IN, cpu);
	begin_run(task, time, cpu, true);
}

void tracker_trace(struct tracker *tracker, struct task *task)
{
	if (task->thread.is_traced || task->is_marker)
		return;
	task->thread.is_traced = true;
	if (!task->early_switch_in.is_noted)
		return;
	struct wake waking = task->departure.waking;
	task->departure.waking.is_recorded = false;
	start_running(tracker, task, task->early_switch_in.time, task->early_switch_in.cpu);
	task->departure.waking = waking;
	task->early_switch_in.is_noted = false;
}

/* A wake event can name a thread that is still running, in which case no switch-in follows. */
static bool was_running_all_along(const struct tracker *tracker, const struct task *task)
{
	return task->wait.cause == WAIT_FIRST_SEEN && tracker->coverage.switch_ins &&
	       tracker->lost_until <= task->since;
}

static void resume_unannounced(struct tracker *tracker, struct task *task, int32_t cpu)
{
	if (task->phase == PHASE_OFF_CPU && was_running_all_along(tracker, task)) {
		begin_run(task, task->since, cpu, false);
		if (!task->wait.wakeup.is_recorded)
			task->departure.waking = task->wait.waking;
		return;
	}
	tracker->misses_switch_ins |= task->phase == PHASE_OFF_CPU;
	if (task->phase == PHASE_OFF_CPU)
		end_wait(tracker, task, tracker->now, ENDED_BY_SIGHTING, cpu);
	begin_run(task, tracker->now, cpu, false);
}

void tracker_find_running(struct tracker *tracker, struct task *task, int32_t cpu)
{
	if (task && task->phase == PHASE_ENDED)
		return;
	if (task && !task->early_switch_in.is_noted) {
		if (task->phase == PHASE_ON_CPU && has_moved(task, cpu))
			tracker_lose_track(tracker, task);
		if (task->phase != PHASE_ON_CPU)
			resume_unannounced(tracker, task, cpu);
		if (cpu != UNKNOWN_ID)
			task->cpu = cpu;
		task->last_seen = tracker->now;
	}
	occupy(tracker, task, cpu);
}

void tracker_switch_in(struct tracker *tracker, struct task *task, int32_t cpu)
{
	if (task && !task->thread.is_traced) {
		task->early_switch_in.is_noted = true;
		task->early_switch_in.time = tracker->now;
		task->early_switch_in.cpu = cpu;
	} else if (task && task->phase != PHASE_ENDED) {
		start_running(tracker, task, tracker->now, cpu);
	}
	occupy(tracker, task, cpu);
	if (!task && cpu != UNKNOWN_ID)
		tracker_cpu(tracker, cpu)->idled_at = tracker->now;
}

void tracker_switch_out(struct tracker *tracker, struct task *task, int32_t cpu,
                        enum task_state state, stack_id stack)
{
	tracker_see_running(tracker, task, cpu);
	if (cpu != UNKNOWN_ID)
		tracker_cpu(tracker, cpu)->switched_at = tracker->now;
	if (!task || task->phase != PHASE_ON_CPU)
		return;

	end_run(tracker, task, tracker->now, state, true, false);
	begin_wait(task, tracker->now, WAIT_SWITCHED_OUT);
	task->departure.waking.is_recorded &= tracker->lost_until <= task->departure.waking.time;
	task->wait.task_state = state;
	task->wait.stack = stack ?: task->departure.stack;
	if (state == TASK_DEAD) {
		task->phase = PHASE_ENDED;
		task->saw_last_switch = true;
	}
}

void tracker_create(struct tracker *tracker, struct task *task, struct waker parent)
{
	begin_wait(task, tracker->now, WAIT_CREATED);
	task->wait.waking =
		(struct wake){.is_recorded = true, .time = tracker->now, .waker = parent};
}

void tracker_sleep_throughout(struct tracker *tracker, struct task *task, uint64_t start,
                              enum task_state state, stack_id stack)
{
	start = MAX(start, tracker->lost_until);
	if (start >= tracker->now || !tracker->coverage.switch_ins)
		return;
	tracker_trace(tracker, task);
	begin_wait(task, start, WAIT_THROUGHOUT);
	task->wait.task_state = state;
	task->wait.stack = stack;
}

/* Some kernels record a wake event twice when both of its threads are traced. */
ALWAYS_INLINE void note_wake(struct wake *noted, struct wake wake, bool is_fuller,
                             bool prefers_latest)
{
	if (!noted->is_recorded || prefers_latest)
		*noted = wake;
	else if (is_fuller && noted->waker.kind == wake.waker.kind &&
	         noted->waker.thread == wake.waker.thread)
		noted->waker = wake.waker;
}

/* Only a thread that has slept again can be woken again, so a whole run of it is missing. */
static bool is_woken_again(const struct tracker *tracker, const struct wait *wait,
                           enum event_kind kind)
{
	const struct wake *earlier =
		kind == EVENT_WAKING && !wait->wakeup.is_recorded ? &wait->waking : &wait->wakeup;
	return earlier->is_recorded && tracker->now - earlier->time > REPEATED_WAKE_NS &&
	       kind != EVENT_WAKEUP_NEW && wait->cause != WAIT_CREATED;
}

void tracker_wake(struct tracker *tracker, struct task *task, const struct event *event,
                  struct waker waker)
{
	enum event_kind kind = event->kind;
	bool is_fuller = event->stack->user.count > 0 || kind == EVENT_WAKEUP_NEW;
	struct wake wake = {.is_recorded = true,
	                    .target_cpu = event->wakee.target_cpu,
	                    .time = tracker->now,
	                    .waker = {waker.kind, waker.thread, waker.comm, waker.stack}};
	if (task->phase == PHASE_UNSEEN && !task->early_switch_in.is_noted)
		begin_wait(task, tracker->now,
		           kind == EVENT_WAKEUP_NEW ? WAIT_CREATED : WAIT_FIRST_SEEN);

	if (task->phase == PHASE_ON_CPU || task->early_switch_in.is_noted) {
		/* A wakeup that finds the thread still running cancels its sleep. */
		task->departure.waking = wake;
		task->departure.waking.is_recorded = kind == EVENT_WAKING;
		return;
	}

	/* Where runs may be missing, it is the last wakeup that belongs to the next switch-in. */
	bool prefers_latest =
		tracker->info->scope == SCOPE_SOME_CPUS || task->wait.cause == WAIT_LOST_TRACK;
	if (UNLIKELY(is_woken_again(tracker, &task->wait, kind)) && !prefers_latest &&
	    task->phase == PHASE_OFF_CPU) {
		end_wait(tracker, task, tracker->now, ENDED_BY_SIGHTING, UNKNOWN_ID);
		begin_wait(task, tracker->now, WAIT_LOST_TRACK);
		task->departure = (struct departure){0};
	}
	wake.follows_loss = tracker->lost_until > task->since;
	if (kind == EVENT_WAKEUP) {
		note_wake(&task->wait.wakeup, wake, is_fuller, prefers_latest);
	} else if (prefers_latest || !task->wait.wakeup.is_recorded) {
		/* After the wakeup, a waking is that of another wait, whose start is missing. */
		note_wake(&task->wait.waking, wake, is_fuller, prefers_latest);
		task->wait.wakeup.is_recorded &= !prefers_latest;
	}
}

void tracker_lose_records(struct tracker *tracker, int32_t number, uint64_t until)
{
	struct cpu *cpu = tracker_cpu(tracker, number);
	if (!cpu) {
		tracker->blind_until = MAX(tracker->blind_until, until);
	} else if (cpu->occupant && cpu->occupant->cpu == number) {
		cpu->occupant->last_seen = tracker->now;
		tracker_lose_track(tracker, cpu->occupant);
	}
	if (cpu)
		cpu->is_idle = false;
	tracker->lost_until = MAX(tracker->lost_until, until);
}

void tracker_retire(struct tracker *tracker, struct task *task)
{
	if (task->phase == PHASE_ON_CPU)
		end_run(tracker, task, task->last_seen, TASK_DEAD, task->has_exited, false);
	task->phase = PHASE_ENDED;
	task->early_switch_in.is_noted = false;
}

void tracker_close(struct tracker *tracker, struct task *task)
{
	if (task->phase == PHASE_ON_CPU)
		end_run(tracker, task, tracker->now, TASK_UNKNOWN, false, true);
	else if (task->phase == PHASE_OFF_CPU)
		end_wait(tracker, task, tracker->now, ENDED_BY_CAPTURE, UNKNOWN_ID);
	task->phase = PHASE_ENDED;
}

void tracker_absorb(struct tracker *tracker, struct task *task, struct task *twin)
{
	if (task->phase == PHASE_UNSEEN && twin->phase == PHASE_OFF_CPU) {
		task->phase = PHASE_OFF_CPU;
		task->since = twin->since;
		task->wait = twin->wait;
	}
	bool missed_switch_in =
		task->phase == PHASE_UNSEEN ||
		(task->phase == PHASE_OFF_CPU && task->since <= twin->early_switch_in.time);
	if (twin->early_switch_in.is_noted && missed_switch_in) {
		start_running(tracker, task, twin->early_switch_in.time, twin->early_switch_in.cpu);
		task->departure = twin->departure;
		struct cpu *cpu = tracker_cpu(tracker, task->cpu);
		if (cpu && cpu->occupant == twin)
			cpu->occupant = task;
	}
	twin->phase = PHASE_ENDED;
	twin->early_switch_in.is_noted = false;
}

void tracker_add_measured_wait(struct tracker *tracker, struct task *task, uint64_t end,
                               uint64_t length, stack_id stack)
{
	bool is_undated = end == NO_TIME || end < length;
	uint64_t start = is_undated ? 0 : end - length;
	deliver(tracker, task,
	        &(struct interval){
			.start = start,
			.end = start + length,
			.wait_ns = length,
			.thread = task->id,
			.comm = task->thread.comm,
			.stack = stack,
			.cpu = UNKNOWN_ID,
			.state = STATE_UNSPLIT,
			.task_state = TASK_SLEEPING,
			.waker = {.thread = NO_THREAD},
			.begins_wait = true,
			.ends_wait = true,
			.is_complete = !is_undated,
			.wait_is_complete = !is_undated,
			.is_undated = is_undated,
		});
}
