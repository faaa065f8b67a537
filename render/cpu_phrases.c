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

/* The limits that are no cgroup's quota. */
static const struct {
	const char *story, *cure;
} other_limits[THROTTLE_EVIDENCE_COUNT] = {
	[THROTTLE_REAL_TIME] = {"throttled by the limit on real-time threads",
                                "make the thread sleep more, or raise kernel.sched_rt_runtime_us "
                                "(since Linux 6.12, lower the "
                                "fair server's runtime)"},
	[THROTTLE_FAIR_SERVER] =
		{"held back by the fair server, which runs normal threads",
                 "move the normal threads off its CPU, make it sleep more, or lower "
                 "/sys/kernel/debug/sched/fair_server/cpu*/runtime"},
	[THROTTLE_DEADLINE] =
		{"throttled by its own SCHED_DEADLINE budget",
                 "raise its runtime (chrt --sched-runtime), or do less in each period"},
	[THROTTLE_FORCED_IDLE] = {"held back while its CPU was forced idle",
                                  "give threads that may share a core one core-scheduling cookie "
                                  "(coresched), or change or "
                                  "stop the sched_ext scheduler"},
};

void append_runnable_story(struct buffer *line, const struct runnable_story *story)
{
	if (story->cause == RUNNABLE_THROTTLED && !throttle_is_by_quota(story->evidence)) {
		buffer_puts(line, other_limits[story->evidence].story);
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

const char *runnable_cure(enum runnable_cause cause, enum throttle_evidence evidence)
{
	static const char *const cures[RUNNABLE_CAUSE_COUNT] = {
		[RUNNABLE_THROTTLED] = "raise or remove the cgroup's CPU limit (cpu.max, "
				       "limits.cpu), or use fewer threads",
		[RUNNABLE_PINNED] = "widen the affinity or cpuset (taskset, cpuset.cpus), so that "
				    "the idle CPU is used; if nothing is pinned, the kernel's "
				    "balancer is at fault, so pin one thread to each CPU",
		[RUNNABLE_CONTENDED] = "add CPUs, or lower the weight of what is in front (nice, "
				       "cpu.weight), or move it",
		[RUNNABLE_WAKING_CPU] =
			"look at deep idle states, and at the load on the hypervisor",
	};
	return cause == RUNNABLE_THROTTLED && !throttle_is_by_quota(evidence)
	               ? other_limits[evidence].cure
	               : cures[cause];
}
