#include "event_choice.h"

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

bool event_counts_as(const struct event_source *source, const struct event_source *chosen,
                     const char *name)
{
	if (source == chosen)
		return true;
	bool names_one = name && strcmp(name, chosen->name) == 0;
	return !names_one && strcmp(source->name, chosen->name) != 0 &&
	       strcmp(without_core_pmu(source->name), without_core_pmu(chosen->name)) == 0;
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
	bool measures_time = event_is_clock(source) || strstr(source->name, "cycles");
	return wants_time && measures_time ? 3 : 2;
}

struct error *event_choose(const struct capture_info *info, const char *name, bool wants_time,
                           const struct event_source **ret)
{
	SCOPED(buffer) names = {0};
	int best = 0;
	*ret = NULL;
	VEC_EACH (source, &info->sources) {
		int fit = fitness(source, name, wants_time);
		if (fit > best) {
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
