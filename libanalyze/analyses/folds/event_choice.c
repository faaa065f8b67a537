#include "event_choice.h"

#include <ctype.h>

#include "base/buffer.h"

/* "cycles/P" from "cpu_core/cycles/P". Other names stay whole. */
static const char *without_core_pmu(const char *name)
{
	static const char *const pmus[] = {"cpu/", "cpu_", "armv", "apple_"};
	const char *slash = strchr(name, '/');
	return slash && STARTS_WITH_ANY(slice_of(name), pmus) ? slash + 1 : name;
}

static bool begins_with_word(const char *text, const char *word)
{
	size_t length = strlen(word);
	return length && strncmp(text, word, length) == 0 && strchr("/:,", text[length]);
}

/* "cycles" from "cycles:ppp" or "cpu_atom/cycles,period=1/"; a tracepoint without its system. */
static bool has_bare_name(const struct event_source *source, const char *name)
{
	const char *colon = source->kind == EVENT_SAMPLE ? NULL : strchr(source->name, ':');
	return begins_with_word(without_core_pmu(source->name), name) ||
	       (colon && begins_with_word(colon + 1, name));
}

bool event_is_clock(const struct event_source *source)
{
	return has_bare_name(source, "cpu-clock") || has_bare_name(source, "task-clock");
}

enum { USER_LEVEL = 1, KERNEL_LEVEL = 2, HYPERVISOR_LEVEL = 4, ALL_LEVELS = 7 };

/* "cpu_atom/cycles/uP" or "cycles:uP", taken apart. */
struct event_name {
	struct slice pmu, counter;
	unsigned levels;
};

static struct event_name parse_name(const char *text)
{
	const char *counter = without_core_pmu(text), *end = counter + strlen(counter),
		   *modifiers = end;
	while (modifiers > counter && strchr("ukhIGHpPSDWebRX", modifiers[-1]))
		modifiers--;
	struct event_name name = {slice_between(text, counter), slice_of(counter), 0};
	if (modifiers > counter && strchr(":/", modifiers[-1])) {
		name.counter = slice_between(counter, modifiers - 1);
		name.levels = (strchr(modifiers, 'u') ? USER_LEVEL : 0) |
		              (strchr(modifiers, 'k') ? KERNEL_LEVEL : 0) |
		              (strchr(modifiers, 'h') ? HYPERVISOR_LEVEL : 0);
	}
	name.counter.length -= slice_ends_with(name.counter, "/");
	name.levels = name.levels ?: ALL_LEVELS;
	return name;
}

/* Two recordings of one counter add up if no moment is counted by both. */
static bool complement_each_other(const struct event_source *a, const struct event_source *b)
{
	struct event_name first = parse_name(a->name), second = parse_name(b->name);
	bool are_on_other_cores =
		first.pmu.length && second.pmu.length && !slice_equals(first.pmu, second.pmu);
	return slice_equals(first.counter, second.counter) &&
	       (are_on_other_cores || !(first.levels & second.levels));
}

bool event_counts_as(const struct event_source *source, const struct event_source *chosen,
                     const char *name)
{
	bool names_one = name && strcmp(name, chosen->name) == 0;
	return source == chosen || (!names_one && complement_each_other(source, chosen));
}

/* 0 for a source that cannot be meant. */
static int fitness(const struct event_source *source, const char *name, bool wants_time)
{
	if (source->is_dummy)
		return 0;
	if (name)
		return strcmp(source->name, name) == 0 ? 2 : has_bare_name(source, name);
	if (!source->samples)
		return 0;
	if (source->kind != EVENT_SAMPLE)
		return source->kind == EVENT_SWITCH_SAMPLE && !wants_time;
	if (event_is_clock(source))
		return 4;
	return has_bare_name(source, "cycles") || has_bare_name(source, "cpu-cycles") ? 3 : 2;
}

/* Text lists events in another order than perf.data does, so their order must not matter. */
static bool wins_tie(const struct event_source *source, const struct event_source *other)
{
	return (COMPARE(source->samples, other->samples) ?: strcmp(other->name, source->name)) > 0;
}

char *event_describe_choice(const struct capture_info *info, const struct event_source *chosen)
{
	SCOPED(buffer) taken = {0};
	SCOPED(buffer) left = {0};
	VEC_EACH (source, &info->sources) {
		if (source->kind != EVENT_SAMPLE || !source->samples)
			continue;
		struct buffer *list = event_counts_as(source, chosen, NULL) ? &taken : &left;
		buffer_printf(list, "%s%s", list->length ? ", " : "", source->name);
	}
	if (!left.length)
		return NULL;
	return string_format("%s: used the samples of %s, and left out %s; --event chooses",
	                     info->name, buffer_string(&taken), buffer_string(&left));
}

/* Whether it can be pasted into a command. */
static bool is_plain_event_name(const char *name)
{
	size_t length = 0;
	while (isalnum((unsigned char)name[length]) ||
	       (name[length] && strchr("_-:/=,.", name[length])))
		length++;
	return length && !name[length];
}

char *event_unit(const struct event_source *source)
{
	if (event_is_clock(source))
		return string_copy(slice_of("ns"));
	struct slice counter = parse_name(source->name).counter;
	counter = slice_split(&counter, '/');
	counter = slice_split(&counter, ',');
	AUTO_FREE char *unit = string_copy(counter);
	return is_plain_event_name(unit) ? MOVE(unit) : string_copy(slice_of("events"));
}

const struct event_source *event_other_tracepoint(const struct capture_info *info)
{
	const struct event_source *best = NULL;
	VEC_EACH (source, &info->sources)
		if (source->samples && source->kind != EVENT_OFFCPU_SAMPLE &&
		    is_plain_event_name(source->name) && (!best || wins_tie(source, best)))
			best = source;
	return best;
}

struct error *event_choose(const struct capture_info *info, const char *name, bool wants_time,
                           const struct event_source **ret)
{
	SCOPED(buffer) names = {0};
	int best = 0;
	*ret = NULL;
	VEC_EACH (source, &info->sources) {
		int fit = fitness(source, name, wants_time);
		if (fit > best || (fit && fit == best && wins_tie(source, *ret))) {
			best = fit;
			*ret = source;
		}
		if (!source->is_dummy)
			buffer_printf(&names, "%s%s", names.length ? ", " : "", source->name);
	}
	if (name && !*ret)
		return error_new("%s: no event is named '%s'; it has %s", info->name, name,
		                 buffer_string(&names));
	return NULL;
}
