#include <inttypes.h>

#include "dialects.h"
#include "model/frame_name.h"
#include "parsers/pprof.h"
#include "parsers/svg.h"

enum dialect { DIALECT_PLAIN, DIALECT_BCC, DIALECT_BPFTRACE, DIALECT_ASYNC_PROFILER };

/* The first line that only one dialect has decides. */
static enum dialect dialect_of(const struct source *source)
{
	struct slice previous = slice_of("");
	for (struct slice lines = source->sample; lines.length;) {
		struct slice line = take_line(&lines, source->newline);
		if (begins_bpftrace_entry(line))
			return DIALECT_BPFTRACE;
		if (begins_async_profile(line))
			return DIALECT_ASYNC_PROFILER;
		if (ends_bcc_stack(previous, line))
			return DIALECT_BCC;
		if (is_plain_stack(line))
			break;
		previous = line;
	}
	return DIALECT_PLAIN;
}

static struct error *read_text(struct input *input, unsigned columns, struct profile *profile,
                               struct findings *findings)
{
	struct source source;
	TRY(source_init(&source, input));
	enum dialect dialect = dialect_of(&source);
	if (dialect == DIALECT_BCC)
		TRY(read_bcc(&source, profile));
	else if (dialect == DIALECT_BPFTRACE)
		TRY(read_bpftrace(&source, profile, findings));
	else if (dialect == DIALECT_ASYNC_PROFILER)
		TRY(read_async_profile(&source, profile));
	else
		TRY(read_plain(&source, columns, profile, findings));

	if (source.skipped.count && !profile_path_count(profile)) {
		const struct skipped_line *first = &source.skipped.first[0];
		return error_new("%s: line %" PRIu64 ": cannot read '%s': %s; the input holds no "
		                 "folded stacks, which look like 'main;parse;read 12'",
		                 input_name(input), first->number, first->excerpt.text,
		                 first->cause);
	}
	if (dialect == DIALECT_PLAIN && !columns && !is_plausible_profile(profile, &source.skipped))
		return error_new("%s: looks like a table or a log, not like folded stacks such as "
		                 "'main;parse;read 12'; if it is a profile, give --columns",
		                 input_name(input));
	source_report_skipped(&source, findings);
	return NULL;
}

static struct error *read_any(struct input *input, struct folded_choices choices,
                              struct profile *profile, struct findings *findings)
{
	enum input_kind kind;
	TRY(input_identify(input, &kind));
	if (kind == INPUT_PPROF)
		return pprof_read(input, choices.sample_type, profile);
	if (kind == INPUT_SVG)
		return svg_read(input, profile, findings);
	if (kind == INPUT_FOLDED || kind == INPUT_OTHER_TEXT || kind == INPUT_EMPTY)
		return read_text(input, choices.columns, profile, findings);
	return input_wrong_kind(input, kind, "folded stacks");
}

struct error *folded_read(struct input *input, struct folded_choices choices,
                          struct profile *profile, struct findings *findings)
{
	struct error *error = read_any(input, choices, profile, findings);
	if (input_damage(input)) {
		/* The lines come in no useful order, so a part of them says nothing. */
		error_destroy(error);
		return error_new("%s: the compressed data is damaged or truncated: %s",
		                 input_name(input), input_damage(input));
	}
	TRY(error);

	struct profile_weights total = profile_total(profile);
	for (int column = 0; column < COLUMN_COUNT; column++)
		TRY(error_prefix(add_to_total(&total.of[column], 0), "%s", input_name(input)));
	if (!profile->unit && profile_has_states(profile))
		profile_set_unit(profile, "us");
	return NULL;
}
