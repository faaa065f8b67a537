#include "tail_gate.h"

#include "base/text.h"

enum { MILLION = 1000000 };

static struct error *parse_limit(const struct option_spec *spec, struct slice text,
                                 struct tail_gate *gate)
{
	struct slice growth = text, label = slice_split(&growth, ':');
	for (size_t i = 0; growth.length && i < PERCENTILE_COUNT; i++) {
		if (!slice_is(label, percentiles[i].label))
			continue;
		struct tail_limit *limit = &gate->limits[i];
		*limit = (struct tail_limit){.is_set = gate->is_set = true};
		AUTO_FREE char *duration = string_copy(growth);
		if (slice_ends_with(growth, "s"))
			return option_duration(spec, duration, &limit->ns);
		if (slice_ends_with(growth, "%") &&
		    parse_scaled((struct slice){growth.data, growth.length - 1}, MILLION / 100,
		                 &limit->millionths))
			return NULL;
	}
	return error_usage(
		"'%.*s' is not a growth of p50, p90, p99 or p99.9, such as p99:20%% or p99:5ms",
		SLICE_ARGS(text));
}

struct error *option_tail_gate(const struct option_spec *spec, const char *value, void *target)
{
	struct slice rest = slice_of(value);
	do
		TRY(parse_limit(spec, slice_split(&rest, ','), target));
	while (rest.length);
	return NULL;
}

static struct error *measure(const struct distribution *distribution, const char *side,
                             const struct percentile *percentile, uint64_t *ns)
{
	const struct histogram *histogram = &distribution->all.histogram;
	if (histogram_percentile(histogram, percentile, ns))
		return NULL;
	return error_new("%s needs %s complete durations, and %s has %s; record for longer, or "
	                 "gate on a lower percentile",
	                 percentile->label, format_count(percentile->one_in).text, side,
	                 format_count(histogram->count).text);
}

struct error *tail_gate_check(const struct tail_gate *gate, const struct distribution *baseline,
                              const struct distribution *current, struct invocation *invocation)
{
	for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
		const struct tail_limit *limit = &gate->limits[i];
		uint64_t before, now;
		if (!limit->is_set)
			continue;
		TRY(measure(baseline, "the baseline", &percentiles[i], &before));
		TRY(measure(current, "the new side", &percentiles[i], &now));
		if (now <= before ||
		    now - before <=
		            (unsigned __int128)before * limit->millionths / MILLION + limit->ns)
			continue;
		invocation->gate_tripped = true;
		command_note(invocation, "%s grew from %s to %s", percentiles[i].label,
		             format_duration(before).text, format_duration(now).text);
	}
	return NULL;
}
