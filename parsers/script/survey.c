#include "survey.h"

#include "base/record_line.h"
#include "words.h"

enum { ENOUGH_LINKS = 20, ENOUGH_EVENTS = 50 };

/* A woken thread gets an idle CPU far sooner than this. */
#define LONG_SILENCE (50 * NS_PER_MS)

void survey_deinit(struct survey *survey)
{
	vec_deinit(&survey->cpus);
	int_map_deinit(&survey->has_left);
	int_map_deinit(&survey->wake_times);
	int_map_deinit(&survey->wake_targets);
	int_map_deinit(&survey->id_of_thread);
	int_map_deinit(&survey->thread_of_id);
}

static bool is_kernel_thread(struct slice comm)
{
	return slice_starts_with(comm, "kworker/") || slice_starts_with(comm, "ksoftirqd/") ||
	       slice_starts_with(comm, "migration/") || slice_starts_with(comm, "rcu_");
}

/* A reused tid passes from one thread to the next. A pid goes back and forth among its threads. */
static void note_ids(struct survey *survey, int32_t id, int32_t thread)
{
	if (id <= 0 || thread <= 0 || int_map_get(&survey->thread_of_id, id) == (uint64_t)thread)
		return;
	survey->saw_shared_id |= int_map_get(&survey->id_of_thread, thread) == (uint64_t)id;
	int_map_set(&survey->id_of_thread, thread, id);
	int_map_set(&survey->thread_of_id, id, thread);
}

static void note_running(struct survey *survey, int32_t thread)
{
	if (int_map_get(&survey->wake_targets, thread)) {
		int_map_set(&survey->wake_targets, thread, 0);
		int_map_set(&survey->wake_times, thread, 0);
	}
}

static void note_turns(struct survey *survey, int32_t prev, int32_t next,
                       const struct surveyed_cpu *cpu)
{
	survey->saw_gap |= int_map_get(&survey->has_left, prev) ||
	                   (cpu && cpu->has_occupant && cpu->occupant != prev);
	if (prev > 0)
		int_map_set(&survey->has_left, prev, true);
	survey->saw_several_leave |= survey->has_left.count > 1;
	int_map_set(&survey->has_left, next, false);
}

static void note_switch(struct survey *survey, const struct text_event *noted,
                        struct surveyed_cpu *cpu)
{
	const struct event *event = &noted->event;
	int32_t prev = event->sched_switch.prev.global_tid,
		next = event->sched_switch.next.global_tid;
	survey->saw_cpu_wide_event |= prev == 0;
	survey->saw_idle_asleep |= prev == 0 && noted->state.bits == 1;
	survey->saw_kernel_thread |= is_kernel_thread(event->sched_switch.prev.comm);
	if (event->pid == UNKNOWN_ID)
		note_ids(survey, event->tid, prev);
	note_running(survey, prev);
	note_running(survey, next);
	note_turns(survey, prev, next, cpu);
	if (!cpu)
		return;

	/* Some machines record no switch away from the idle task. */
	if (cpu->has_occupant && cpu->occupant != 0) {
		survey->links++;
		survey->broken_links += cpu->occupant != prev;
	}
	cpu->has_occupant = true;
	cpu->occupant = next;
}

static void note_switch_record(struct survey *survey, const struct event *event)
{
	/* A task that has exited has no ids either, so a lack of them is the weaker sign. */
	if (event->switch_record.other_tid == UNKNOWN_ID)
		survey->saw_task_record = true;
	else
		survey->saw_cpu_wide_event = true;
	survey->saw_idle_unpreempted |= event->kind == EVENT_SWITCH_OUT && event->tid == 0 &&
	                                event->switch_record.state != TASK_RUNNABLE;
}

static bool has_events(const struct survey *survey, size_t cpu)
{
	return cpu < survey->cpus.count && survey->cpus.items[cpu].has_events;
}

static void note_wake(struct survey *survey, const struct event *event)
{
	int32_t target = event->wakee.target_cpu;
	if (target == UNKNOWN_ID || event->cpu == UNKNOWN_ID || event->time == NO_TIME ||
	    has_events(survey, target) ||
	    int_map_get(&survey->wake_targets, event->wakee.global_tid))
		return;
	int_map_set(&survey->wake_targets, event->wakee.global_tid, target + 1);
	int_map_set(&survey->wake_times, event->wakee.global_tid, event->time);
}

void survey_note(struct survey *survey, struct capture_info *info, const struct text_event *noted)
{
	const struct event *event = &noted->event;
	struct surveyed_cpu *cpu = NULL;
	survey->events++;
	if (event->time != NO_TIME) {
		survey->first_time = survey->first_time ?: event->time;
		survey->last_time = event->time;
	}
	if (event->time != NO_TIME && event->cpu != UNKNOWN_ID) {
		cpu = vec_slot(&survey->cpus, event->cpu);
		cpu->has_events = true;
	}
	if ((event->kind == EVENT_SWITCH || event->kind == EVENT_SWITCH_SAMPLE) &&
	    event->period > 1)
		info->sources.items[event->source].is_subsampled = true;

	switch (event->kind) {
	case EVENT_SWITCH:
		note_switch(survey, noted, cpu);
		break;
	case EVENT_SWITCH_OUT:
	case EVENT_SWITCH_IN:
		note_switch_record(survey, event);
		break;
	case EVENT_WAKING:
	case EVENT_WAKEUP:
	case EVENT_WAKEUP_NEW:
		note_wake(survey, event);
		break;
	case EVENT_SAMPLE:
	case EVENT_SWITCH_SAMPLE:
		survey->saw_cpu_wide_event |= event->tid == 0;
		break;
	case EVENT_LOST:
		if (cpu)
			cpu->has_occupant = false;
		break;
	default:
		break;
	}
}

static bool switches_join_up(const struct survey *survey)
{
	return survey->broken_links <= survey->links / 3;
}

/* The command line is not enough, since `perf script` has filters of its own. */
static bool covers_whole_cpus(const struct survey *survey, const struct capture_info *info)
{
	if (record_line_has(info, "pid tid uid cgroup"))
		return false;
	if (survey->saw_cpu_wide_event || survey->saw_task_record)
		return survey->saw_cpu_wide_event;
	/* Chosen processes soon show a gap, whereas an excerpt may be too short to show the idle
	 * task. */
	if (!info->command_line.count && !survey->saw_gap && survey->saw_several_leave)
		return true;
	/* CPUs that never idle. */
	return switches_join_up(survey) &&
	       (record_line_has(info, "all-cpus cpu") ||
	        (survey->saw_kernel_thread && survey->links >= ENOUGH_LINKS));
}

/* An idle CPU is silent too, but not once a thread has been woken onto it. */
static bool misses_a_cpu(const struct survey *survey, const struct capture_info *info)
{
	const struct int_map *targets = &survey->wake_targets;
	for (size_t i = 0; targets->slots && i <= targets->mask; i++) {
		struct int_map_slot wake = targets->slots[i];
		if (wake.value && !has_events(survey, wake.value - 1) &&
		    survey->last_time - int_map_get(&survey->wake_times, wake.key) > LONG_SILENCE)
			return true;
	}
	if (info->command_line.count)
		return record_line_has(info, "cpu");
	return survey->events >= ENOUGH_EVENTS && survey->cpus.count && !has_events(survey, 0) &&
	       survey->last_time - survey->first_time > LONG_SILENCE;
}

struct conventions survey_conclude(const struct survey *survey, struct capture_info *info)
{
	info->scope = !covers_whole_cpus(survey, info) ? SCOPE_TASKS
	              : misses_a_cpu(survey, info)     ? SCOPE_SOME_CPUS
	                                               : SCOPE_SYSTEM;
	info->leaves_out_children =
		info->scope == SCOPE_TASKS && record_line_has(info, "tid per-thread no-inherit");
	if (info->scope != SCOPE_TASKS && survey->links >= ENOUGH_LINKS &&
	    !switches_join_up(survey))
		VEC_EACH (source, &info->sources)
			source->is_subsampled |= source->kind == EVENT_SWITCH;

	enum state_quirk quirk =
		survey->saw_idle_asleep ? STATES_SHIFTED : state_quirk_of(info->kernel_release);
	return (struct conventions){
		.states = state_encoding_of("", quirk),
		.id_is_pid = survey->saw_shared_id,
		.marks_preemption = !survey->saw_idle_unpreempted,
	};
}
