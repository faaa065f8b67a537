#include "render/cpu_phrases.h"

#include "base/text.h"
#include "model/cgroup_name.h"

void append_cgroup(struct buffer *line, const char *path)
{
	text_append_printable(line, slice_of(cgroup_short_name(path).text));
}

static void append_front(struct buffer *line, const char *lead, const struct runnable_story *story)
{
	if (!story->front)
		return;
	buffer_puts(line, lead);
	text_append_printable(line, slice_of(story->front));
	if (story->cgroup) {
		buffer_puts(line, " of ");
		append_cgroup(line, story->cgroup);
	}
}

static struct short_text format_cpu(int32_t cpu, const char *otherwise)
{
	return cpu == UNKNOWN_ID ? format_short("%s CPU", otherwise) : format_short("CPU %d", cpu);
}

void append_runnable_story(struct buffer *line, const struct runnable_story *story)
{
	if (story->cause == RUNNABLE_THROTTLED && story->is_real_time) {
		buffer_puts(line, "throttled by the limit on real-time threads");
	} else if (story->cause == RUNNABLE_THROTTLED && story->cgroup) {
		buffer_puts(line, "throttled by the CPU limit of ");
		append_cgroup(line, story->cgroup);
	} else if (story->cause == RUNNABLE_THROTTLED) {
		buffer_puts(line, "throttled by its cgroup's CPU limit");
	} else if (story->cause == RUNNABLE_PINNED) {
		buffer_printf(line, "shares %s", format_cpu(story->cpu, "a").text);
		append_front(line, " with ", story);
		buffer_printf(line, " while %s idles", format_cpu(story->idle_cpu, "another").text);
	} else if (story->cause == RUNNABLE_WAKING_CPU) {
		buffer_puts(line, "waits for an idle CPU to wake");
	} else {
		buffer_puts(line, "short of CPU");
		append_front(line, ", behind ", story);
	}
}

const char *runnable_cure(enum runnable_cause cause, bool is_real_time)
{
	static const char *const cures[RUNNABLE_CAUSE_COUNT] = {
		[RUNNABLE_THROTTLED] = "raise or remove the cgroup's CPU limit (cpu.max, "
				       "limits.cpu), or use fewer threads",
		[RUNNABLE_PINNED] = "widen the affinity or cpuset (taskset, cpuset.cpus), so that "
				    "the idle CPU is used",
		[RUNNABLE_CONTENDED] = "add CPUs, or lower the weight of what is in front (nice, "
				       "cpu.weight), or move it",
		[RUNNABLE_WAKING_CPU] =
			"look at deep idle states, and at the load on the hypervisor",
	};
	return cause == RUNNABLE_THROTTLED && is_real_time
	               ? "make the thread sleep more, or raise kernel.sched_rt_runtime_us"
	               : cures[cause];
}
