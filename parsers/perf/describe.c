#include "describe.h"

#include <inttypes.h>
#include <time.h>

#include "base/buffer.h"
#include "parsers/record_line.h"
#include "simpleperf.h"

/* perf's names for the generic events, for captures that give none. */
static const char *generic_name(const struct attr *attr)
{
	static const char *const hardware[] = {
		"cycles",   "instructions",  "cache-references", "cache-misses",
		"branches", "branch-misses", "bus-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",        "bpf-output",
	};
	uint32_t counter = attr->config; /* on hybrid machines the upper half names the core type */
	if (attr->type == PERF_TYPE_HARDWARE && counter < COUNT_OF(hardware))
		return hardware[counter];
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software))
		return software[attr->config];
	return NULL;
}

static const struct format *format_of(const struct recording *recording, const struct attr *attr)
{
	if (attr->type != PERF_TYPE_TRACEPOINT)
		return NULL;
	return formats_find(&recording->formats, attr->config);
}

static const char *name_of(const struct recording *recording, const struct attr *attr)
{
	const struct format *format = format_of(recording, attr);
	const char *name = attr->name ?: format ? format->name : generic_name(attr);
	if (name)
		return name;
	AUTO_FREE char *numbers =
		attr->type == PERF_TYPE_TRACEPOINT
			? string_format("tracepoint-%" PRIu64, attr->config)
			: string_format("event-%u-0x%" PRIx64, attr->type, attr->config);
	return arena_copy(&recording->info->strings, slice_of(numbers));
}

static enum event_kind bind_tracepoint(struct recording *recording, struct attr *attr,
                                       const struct format *format)
{
	attr->payload = payload_layout_of(format, recording->swapped);
	enum event_kind kind = attr->payload.type ? attr->payload.type->kind : EVENT_TRACEPOINT;
	if (kind == EVENT_SWITCH)
		recording->kernel.states =
			state_encoding_of(format->print_format, recording->quirk);
	bool is_on_other_clock = kind == EVENT_TIMER_START && !recording->info->has_monotonic_clock;
	return is_on_other_clock ? EVENT_TRACEPOINT : kind;
}

static enum event_kind bind_event(struct recording *recording, struct attr *attr)
{
	const struct format *format = format_of(recording, attr);
	if (format && attr->sample_type & PERF_SAMPLE_RAW)
		return bind_tracepoint(recording, attr, format);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return attr->marks_switch ? EVENT_SWITCH_SAMPLE : EVENT_TRACEPOINT;
	if (attr_is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES))
		return EVENT_SWITCH_SAMPLE;
	if (attr_is_software(attr, PERF_COUNT_SW_BPF_OUTPUT) && attr->name &&
	    slice_starts_with(slice_of(attr->name), "offcpu-time"))
		return EVENT_OFFCPU_SAMPLE;
	return EVENT_SAMPLE;
}

/* The kernel ignores a software event's fixed period if samples are to carry their own. */
static bool drops_hits(const struct attr *attr)
{
	return attr->flags & ATTR_FREQUENCY ||
	       (attr->period_or_frequency > 1 && !(attr->sample_type & PERF_SAMPLE_PERIOD));
}

/* `perf inject -s` leaves one switch for each sleep, at its end, with its length as the period. */
static bool holds_sleeps(const struct recording *recording, const struct attr *attr)
{
	if (attr->kind != EVENT_SWITCH || !attr->has_long_periods || drops_hits(attr))
		return false;
	VEC_EACH (other, &recording->attrs.list)
		if (strstr(name_of(recording, *other), "sched_stat_"))
			return true;
	return false;
}

static void describe_event(struct recording *recording, struct attr *attr,
                           struct event_source *source)
{
	attr->kind = bind_event(recording, attr);
	if (holds_sleeps(recording, attr)) {
		attr->kind = EVENT_OFFCPU_SAMPLE;
		attr->payload = (struct payload_layout){0};
	}
	bool counts_every_hit =
		attr->type == PERF_TYPE_TRACEPOINT || attr->kind == EVENT_SWITCH_SAMPLE;
	bool has_offcpu_payload = attr->kind == EVENT_OFFCPU_SAMPLE &&
	                          attr->sample_type & PERF_SAMPLE_RAW &&
	                          attr->type != PERF_TYPE_TRACEPOINT;
	*source = (struct event_source){
		.name = name_of(recording, attr),
		.kind = attr->kind,
		.samples = source->samples,
		.frequency = attr->flags & ATTR_FREQUENCY ? attr->period_or_frequency : 0,
		.is_subsampled = counts_every_hit && drops_hits(attr),
		.is_dummy = attr_is_dummy(attr),
		.has_stacks = attr->sample_type & PERF_SAMPLE_CALLCHAIN || has_offcpu_payload,
		.has_registers = attr->sample_type & PERF_SAMPLE_REGS_USER,
		.has_cgroups = attr->cgroup_from_end != 0,
		.dump_size = attr->sample_type & PERF_SAMPLE_STACK_USER ? attr->dump_size : 0,
	};
}

/* For a capture that has lost its header sections: each architecture asks for its own registers. */
static enum architecture architecture_of_registers(uint64_t mask)
{
	const uint64_t x86_64_general = 0xff01ff, x86_di_si = 0x30;
	const uint64_t arm64_general = 0x1ffffffff, arm64_vector_length = UINT64_C(1) << 46;
	const uint64_t arm64_x0_x1 = 0x3, arm64_link = UINT64_C(1) << 30;
	mask &= ~arm64_vector_length;
	if (mask == arm64_general || (mask & ~arm64_link) == arm64_x0_x1 || mask == arm64_link)
		return ARCH_ARM64;
	if (mask == x86_di_si || ((mask & x86_64_general) == x86_64_general && mask >> 24 == 0))
		return ARCH_X86_64;
	return ARCH_OTHER;
}

void describe_events(struct recording *recording)
{
	struct capture_info *info = recording->info;
	VEC_EACH (item, &recording->attrs.list) {
		const struct attr *attr = *item;
		if (!info->arch && info->architecture == ARCH_OTHER)
			info->architecture = architecture_of_registers(attr->register_mask);
		info->has_switch_records |= (attr->flags & ATTR_CONTEXT_SWITCH) != 0;
		info->has_monotonic_clock |=
			attr->flags & ATTR_USE_CLOCK_ID && attr->clock_id == CLOCK_MONOTONIC;
	}
	VEC_EACH (attr, &recording->attrs.list)
		describe_event(recording, *attr, vec_slot(&info->sources, (*attr)->index));
}

/* The kernel opens a cgroup's events per CPU, and newer perf a user's too. */
static bool follows_tasks(const struct recording *recording)
{
	const struct target_evidence *targets = &recording->targets;
	const struct capture_info *info = recording->info;
	if (record_line_has(info, "cgroup uid"))
		return true;
	if (targets->names_tasks || targets->names_all_tasks)
		return !targets->names_all_tasks;
	if (targets->has_task_switches || targets->has_cpu_switches)
		return !targets->has_cpu_switches;
	if (record_line_has(info, "pid tid"))
		return true;
	if (record_line_has(info, "all-cpus cpu"))
		return false;
	VEC_EACH (attr, &recording->attrs.list)
		if ((*attr)->flags & ATTR_ENABLE_ON_EXEC)
			return true;
	/* Without a command, or as `perf sched record`, perf takes the whole machine. */
	return record_line_runs_command(info) && strcmp(info->command_line.items[1], "record") == 0;
}

static bool leaves_out_cpus(const struct recording *recording)
{
	const struct target_evidence *targets = &recording->targets;
	const struct capture_info *info = recording->info;
	size_t traced = targets->traced_cpus.count;
	if (traced && info->cpu_count)
		return traced < info->cpu_count;
	if (traced)
		return traced < targets->known_cpus.count || !int_map_get(&targets->traced_cpus, 0);
	/* Without an id index, an event still has an id for each of its CPUs. */
	VEC_EACH (attr, &recording->attrs.list)
		if (!attr_is_dummy(*attr))
			traced = MAX(traced, (*attr)->id_count);
	return record_line_has(info, "cpu") && (!info->cpu_count || traced < info->cpu_count);
}

void describe_scope(struct recording *recording)
{
	const struct target_evidence *targets = &recording->targets;
	struct capture_info *info = recording->info;
	info->has_switch_records |= targets->has_task_switches || targets->has_cpu_switches;
	info->scope = follows_tasks(recording)     ? SCOPE_TASKS
	              : leaves_out_cpus(recording) ? SCOPE_SOME_CPUS
	                                           : SCOPE_SYSTEM;
	record_line_describe(info);
	info->leaves_out_children = info->scope == SCOPE_TASKS;
	VEC_EACH (attr, &recording->attrs.list)
		info->leaves_out_children &= !((*attr)->flags & ATTR_INHERIT);
	simpleperf_describe(recording);
}
