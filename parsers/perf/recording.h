/* What a perf.data file says about its recording, gathered from its header and its tool records. */
#pragma once

#include "../cgroups.h"
#include "attrs.h"
#include "base/buffer.h"
#include "base/pipeline.h"
#include "formats.h"
#include "model/capture_info.h"

/* What shows whether tasks or CPUs were traced. */
struct target_evidence {
	bool names_tasks, names_all_tasks; /* in the id index or the thread map */
	bool has_task_switches, has_cpu_switches;
	struct int_map known_cpus;  /* a set: those of any event in the id index */
	struct int_map traced_cpus; /* a set: those of the sampling events in the id index */
};

struct simpleperf {
	bool left_sections, is_system_wide;
	struct buffer joined; /* the parts of a record that is too large for one */
};

struct recording {
	struct capture_info *info; /* the analysis reads it meanwhile; see recording_edit_info() */
	struct pipeline *pipeline; /* NULL while the capture is being opened */
	uint64_t lost_records, throttles; /* the reader passes these on to `info` */
	bool swapped, is_pipe, is_compressed;
	bool is_part_of_directory; /* the header says that the samples are in other files */
	bool is_from_stat;
	struct attrs attrs;
	struct formats formats;
	enum state_quirk quirk;
	struct kernel_traits kernel;
	struct cgroups cgroups;
	struct target_evidence targets;
	struct simpleperf simpleperf;
};

void recording_deinit(struct recording *recording);

/* Makes it safe for the worker to change `info`, until it hands over its batch. */
static inline struct capture_info *recording_edit_info(struct recording *recording)
{
	pipeline_drain(recording->pipeline);
	return recording->info;
}
