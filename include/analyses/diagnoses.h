/* Ranks what went wrong in a capture. docs/diagnoses.md gives the method. */
#pragma once

#include "analyses/delays/delays.h"
#include "model/diagnosis.h"
#include "sched/block_io.h"

/* The devices that threads used most. Zero it, and give it every event. */
struct disk_use {
	struct block_tracker tracker;
	VEC(struct majority) by_thread;
	struct majority overall;
};

void disk_use_deinit(struct disk_use *use);
void disk_use_add_event(struct disk_use *use, const struct event *event, thread_id current);

/* "device 8:16", or empty if no request was recorded. */
struct short_text disk_use_device(const struct disk_use *use, thread_id thread);

/* Adds the query's capture to a report, and what limits the answer to its trace's findings. */
void diagnose(struct delays *delays, const struct disk_use *disks, struct diagnosis_report *report);
