/* Text does not say how it was recorded, so the first events have to show it. */
#pragma once

#include "../tracepoints/prev_state.h"
#include "base/int_map.h"
#include "translator.h"

struct prescan_cpu {
	bool has_events;
	bool has_occupant; /* a switch has named one, and no record was lost since */
	int32_t occupant;
};

struct prescan {
	VEC(struct prescan_cpu) cpus;
	uint64_t events, first_time, last_time;
	uint64_t links, broken_links; /* pairs of switches on a CPU; those that do not join up */
	struct int_map has_left; /* a set: the threads that left a CPU and have yet to return */
	bool saw_several_leave;
	bool saw_gap; /* a thread left a CPU that it had not been seen to enter */
	bool saw_cpu_wide_event, saw_task_record, saw_kernel_thread;
	bool saw_idle_asleep, saw_idle_unpreempted;

	struct int_map wake_times, wake_targets; /* by thread, until it runs; CPUs count from 1 */
	struct int_map id_of_thread, thread_of_id;
	bool saw_shared_id;

	struct int_map has_periods; /* a set: the sources of switches with a period above 1 */
	uint64_t longest_period;
	bool saw_single_switch;
};

/* What has to be known to read the events rightly, besides what `capture_info` holds. */
struct conventions {
	struct state_encoding states;
	bool id_is_pid;           /* printed with -F pid and without tid */
	bool switches_are_sleeps; /* after `perf inject -s` */
	bool marks_preemption;    /* in SWITCH records */
};

void prescan_deinit(struct prescan *prescan);
void prescan_note(struct prescan *prescan, struct capture_info *info,
                  const struct text_event *noted);

/* Sets the scope, and marks the switches as subsampled if they are. */
struct conventions prescan_conclude(const struct prescan *prescan, struct capture_info *info);
