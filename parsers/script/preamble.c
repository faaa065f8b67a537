#include "preamble.h"

#include "parsers/words.h"

static const char *keep(struct capture_info *info, struct slice text)
{
	return arena_copy(&info->strings, text);
}

/* perf joins the words with spaces and no quotes. */
static void read_command_line(struct capture_info *info, struct slice text)
{
	info->command_line.count = 0;
	for (struct slice word; (word = take_word(&text)).length;)
		vec_push(&info->command_line, keep(info, word));
}

/* perf leaves out the attributes that are 0. */
static uint64_t attribute(struct slice attributes, const char *key)
{
	uint64_t value;
	return take_through(&attributes, key) && take_number(&attributes, &value) ? value : 0;
}

static bool samples_have(struct slice attributes, const char *field)
{
	return take_through(&attributes, " sample_type = ") &&
	       slice_contains(take_word(&attributes), field);
}

/* "NAME, , id = { 1, 2 }, type = 2, ..." */
static void read_event(struct sources *sources, struct slice text)
{
	enum { CLOCK_MONOTONIC_ID = 1 };
	struct slice name = take_word(&text);
	take_suffix(&name, ",");
	uint32_t id = sources_find(sources, name);
	if (id == NO_ID)
		return;

	struct event_source *source = &sources->info->sources.items[id];
	uint64_t rate = attribute(text, "sample_freq } = ");
	bool is_by_frequency = attribute(text, " freq = ");
	bool skips_hits =
		rate > 1 && !(source->kind != EVENT_SWITCH_SAMPLE && samples_have(text, "PERIOD"));
	source->frequency = is_by_frequency ? rate : 0;
	source->is_subsampled = (is_by_frequency || skips_hits) && !source->is_dummy &&
	                        source->kind != EVENT_SAMPLE && source->kind != EVENT_OFFCPU_SAMPLE;
	if (attribute(text, " use_clockid = ") &&
	    attribute(text, " clockid = ") == CLOCK_MONOTONIC_ID)
		sources->info->has_monotonic_clock = true;
}

/* "2020-08-06 09:40:21.619290 = 1596717621.619290 (TOD) = 21931.077673635 (monotonic)" */
static void read_clock_reference(struct capture_info *info, struct slice text)
{
	struct clock_reference reference;
	if (take_through(&text, " = ") &&
	    parse_scaled(take_word(&text), NS_PER_S, &reference.wall_time) &&
	    take_through(&text, " = ") &&
	    parse_scaled(take_word(&text), NS_PER_S, &reference.capture_time))
		info->clock_reference = reference;
}

void preamble_read_line(struct sources *sources, struct slice line)
{
	struct capture_info *info = sources->info;
	struct slice text = slice_trim(line);
	uint64_t count;
	if (take_prefix(&text, "# hostname : ")) {
		info->hostname = keep(info, text);
	} else if (take_prefix(&text, "# os release : ")) {
		info->kernel_release = keep(info, text);
	} else if (take_prefix(&text, "# perf version : ")) {
		info->perf_version = keep(info, text);
	} else if (take_prefix(&text, "# arch : ")) {
		info->arch = keep(info, text);
		info->architecture = architecture_of(info->arch);
	} else if (take_prefix(&text, "# nrcpus online : ") && take_number(&text, &count)) {
		info->cpu_count = MIN(count, MAX_CPUS);
	} else if (take_prefix(&text, "# cmdline : ")) {
		read_command_line(info, text);
	} else if (take_prefix(&text, "# reference time: ")) {
		read_clock_reference(info, text);
	} else if (take_prefix(&text, "# event : name = ")) {
		read_event(sources, text);
	}
}
