#include "prescan.h"

#include "parsers/record_line.h"
#include "parsers/words.h"

enum { ENOUGH_LINKS = 20, ENOUGH_EVENTS = 50, LONGEST_SWITCH_PERIOD = 100000 };

/* A woken thread gets an idle CPU far sooner than this. */
#define LONG_SILENCE (50 * NS_PER_MS)

void prescan_deinit(struct prescan *prescan)
{
	vec_deinit(&prescan->cpus);
	int_map_deinit(&prescan->has_periods);
	int_map_deinit(&prescan->has_left);
	int_map_deinit(&prescan->wake_times);
	int_map_deinit(&prescan->wake_targets);
	int_map_deinit(&prescan->id_of_thread);
	int_map_deinit(&prescan->thread_of_id);
}

static bool is_kernel_thread(struct slice comm)
{
	return slice_starts_with(comm, "kworker/") || slice_starts_with(comm, "ksoftirqd/") ||
	       slice_starts_with(comm, "migration/") || slice_starts_with(comm, "rcu_");
}

/* A reused tid passes from one thread to the next. A pid goes back and forth among its threads. */
static void note_ids(struct prescan *prescan, int32_t id, int32_t thread)
{
	if (id <= 0 || thread <= 0 || int_map_get(&prescan->thread_of_id, id) == (uint64_t)thread)
		return;
	prescan->saw_shared_id |= int_map_get(&prescan->id_of_thread, thread) == (uint64_t)id;
	int_map_set(&prescan->id_of_thread, thread, id);
	int_map_set(&prescan->thread_of_id, id, thread);
}

static void note_running(struct prescan *prescan, int32_t thread)
{
	if (int_map_get(&prescan->wake_targets, thread)) {
		int_map_set(&prescan->wake_targets, thread, 0);
		int_map_set(&prescan->wake_times, thread, 0);
	}
}

static void note_turns(struct prescan *prescan, int32_t prev, int32_t next,
                       const struct prescan_cpu *cpu)
{
	prescan->saw_gap |= int_map_get(&prescan->has_left, prev) ||
	                    (cpu && cpu->has_occupant && cpu->occupant != prev);
	if (prev > 0)
		int_map_set(&prescan->has_left, prev, true);
	prescan->saw_several_leave |= prescan->has_left.count > 1;
	int_map_set(&prescan->has_left, next, false);
}

static void note_switch(struct prescan *prescan, const struct text_event *noted,
                        struct prescan_cpu *cpu)
{
	const struct event *event = &noted->event;
	int32_t prev = event->sched_switch.prev.global_tid,
		next = event->sched_switch.next.global_tid;
	prescan->saw_cpu_wide_event |= prev == 0;
	prescan->saw_idle_asleep |= prev == 0 && noted->state == 1;
	prescan->saw_kernel_thread |= is_kernel_thread(event->sched_switch.prev.comm);
	if (event->pid == UNKNOWN_ID)
		note_ids(prescan, event->tid, prev);
	note_running(prescan, prev);
	note_running(prescan, next);
	note_turns(prescan, prev, next, cpu);
	if (!cpu)
		return;

	/* Some machines record no switch away from the idle task. */
	if (cpu->has_occupant && cpu->occupant != 0) {
		prescan->links++;
		prescan->broken_links += cpu->occupant != prev;
	}
	cpu->has_occupant = true;
	cpu->occupant = next;
}

static void note_switch_record(struct prescan *prescan, const struct event *event)
{
	/* A task that has exited has no ids either, so a lack of them is the weaker sign. */
	if (event->switch_record.other_tid == UNKNOWN_ID)
		prescan->saw_task_record = true;
	else
		prescan->saw_cpu_wide_event = true;
	prescan->saw_idle_unpreempted |= event->kind == EVENT_SWITCH_OUT && event->tid == 0 &&
	                                 event->switch_record.state != TASK_RUNNABLE;
}

static bool has_events(const struct prescan *prescan, size_t cpu)
{
	return cpu < prescan->cpus.count && prescan->cpus.items[cpu].has_events;
}

static void note_wake(struct prescan *prescan, const struct event *event)
{
	int32_t target = event->wakee.target_cpu;
	if (target == UNKNOWN_ID || event->cpu == UNKNOWN_ID || event->time == NO_TIME ||
	    has_events(prescan, target) ||
	    int_map_get(&prescan->wake_targets, event->wakee.global_tid))
		return;
	int_map_set(&prescan->wake_targets, event->wakee.global_tid, target + 1);
	int_map_set(&prescan->wake_times, event->wakee.global_tid, event->time);
}

void prescan_note(struct prescan *prescan, struct capture_info *info,
                  const struct text_event *noted)
{
	const struct event *event = &noted->event;
	struct prescan_cpu *cpu = NULL;
	prescan->events++;
	if (event->time != NO_TIME) {
		prescan->first_time = prescan->first_time ?: event->time;
		prescan->last_time = event->time;
	}
	if (event->time != NO_TIME && event->cpu != UNKNOWN_ID) {
		cpu = vec_slot(&prescan->cpus, event->cpu);
		cpu->has_events = true;
	}
	if (event->kind == EVENT_SWITCH || event->kind == EVENT_SWITCH_SAMPLE) {
		if (event->period > 1)
			int_map_set(&prescan->has_periods, event->source, true);
		prescan->longest_period = MAX(prescan->longest_period, event->period);
		prescan->saw_single_switch |= event->period == 1 || event->tid == 0;
	}

	switch (event->kind) {
	case EVENT_SWITCH:
		note_switch(prescan, noted, cpu);
		break;
	case EVENT_SWITCH_OUT:
	case EVENT_SWITCH_IN:
		note_switch_record(prescan, event);
		break;
	case EVENT_WAKING:
	case EVENT_WAKEUP:
	case EVENT_WAKEUP_NEW:
		note_wake(prescan, event);
		break;
	case EVENT_SAMPLE:
	case EVENT_SWITCH_SAMPLE:
		prescan->saw_cpu_wide_event |= event->tid == 0;
		break;
	case EVENT_LOST:
		if (cpu)
			cpu->has_occupant = false;
		break;
	default:
		break;
	}
}

static bool switches_join_up(const struct prescan *prescan)
{
	return prescan->broken_links <= prescan->links / 3;
}

/* The command line is not enough, since `perf script` has filters of its own. */
static bool covers_whole_cpus(const struct prescan *prescan, const struct capture_info *info)
{
	if (record_line_has(info, "pid tid uid cgroup"))
		return false;
	if (prescan->saw_cpu_wide_event || prescan->saw_task_record)
		return prescan->saw_cpu_wide_event;
	/* Chosen processes soon show a gap, whereas an excerpt may be too short to show the idle
	 * task. */
	if (!info->command_line.count && !prescan->saw_gap && prescan->saw_several_leave)
		return true;
	/* CPUs that never idle. */
	return switches_join_up(prescan) &&
	       (record_line_has(info, "all-cpus cpu") ||
	        (prescan->saw_kernel_thread && prescan->links >= ENOUGH_LINKS));
}

/* An idle CPU is silent too, but not once a thread has been woken onto it. */
static bool misses_a_cpu(const struct prescan *prescan, const struct capture_info *info)
{
	const struct int_map *targets = &prescan->wake_targets;
	for (size_t i = 0; targets->slots && i <= targets->mask; i++) {
		struct int_map_slot wake = targets->slots[i];
		if (wake.value && !has_events(prescan, wake.value - 1) &&
		    prescan->last_time - int_map_get(&prescan->wake_times, wake.key) > LONG_SILENCE)
			return true;
	}
	if (info->command_line.count)
		return record_line_has(info, "cpu");
	return prescan->events >= ENOUGH_EVENTS && prescan->cpus.count && !has_events(prescan, 0) &&
	       prescan->last_time - prescan->first_time > LONG_SILENCE;
}

/*
 * A switch's period is the number of switches that it stands for, or after `perf inject -s` the
 * length of the sleep in ns. Sampling by frequency starts at 1, and the idle task never sleeps.
 */
static bool judge_periods(const struct prescan *prescan, struct capture_info *info)
{
	bool are_sleeps =
		prescan->longest_period >= LONGEST_SWITCH_PERIOD && !prescan->saw_single_switch;
	bool has_sleeps = false;
	VEC_EACH (source, &info->sources) {
		if (source->kind != EVENT_SWITCH && source->kind != EVENT_SWITCH_SAMPLE)
			continue;
		if (are_sleeps && !source->is_subsampled && strstr(source->name, "sched_switch")) {
			source->kind = EVENT_OFFCPU_SAMPLE;
			has_sleeps = true;
		} else {
			source->is_subsampled |=
				int_map_get(&prescan->has_periods, source - info->sources.items);
		}
	}
	return has_sleeps;
}

struct conventions prescan_conclude(const struct prescan *prescan, struct capture_info *info)
{
	bool switches_are_sleeps = judge_periods(prescan, info);
	info->scope = !covers_whole_cpus(prescan, info) ? SCOPE_TASKS
	              : misses_a_cpu(prescan, info)     ? SCOPE_SOME_CPUS
	                                                : SCOPE_SYSTEM;
	record_line_describe(info);
	info->leaves_out_children =
		info->scope == SCOPE_TASKS && record_line_has(info, "tid per-thread no-inherit");
	if (info->scope != SCOPE_TASKS && prescan->links >= ENOUGH_LINKS &&
	    !switches_join_up(prescan))
		VEC_EACH (source, &info->sources)
			source->is_subsampled |= source->kind == EVENT_SWITCH;

	enum state_quirk quirk =
		prescan->saw_idle_asleep ? STATES_SHIFTED : state_quirk_of(info->kernel_release);
	return (struct conventions){
		.states = state_encoding_of("", quirk),
		.switches_are_sleeps = switches_are_sleeps,
		.id_is_pid = prescan->saw_shared_id,
		.marks_preemption = !prescan->saw_idle_unpreempted,
	};
}
