#include "profiles.h"

#include <inttypes.h>

static struct error *option_columns(const struct option_spec *spec, const char *value, void *target)
{
	TRY(option_choice(spec, value, target));
	++*(unsigned *)target;
	return NULL;
}

#define AT(field) offsetof(struct profile_settings, field)
const struct option_spec profile_options[] = {
	{0, "columns", "1|2", option_columns, AT(choices.columns),
         "counts on each line (default: 2 if every line ends in two numbers)"},
	{0, "sample-type", "NAME", option_string, AT(choices.sample_type),
         "which of a pprof profile's values to read, such as alloc_space"},
	{0, "unit", "NAME", option_string, AT(unit),
         "what the counts are: ns, us, ms, s, bytes, ... (default: us if there are state frames)"},
	{0, "countname", "NAME", option_string, AT(unit), "the same as --unit"},
	{0},
};

void profile_reader_deinit(struct profile_reader *reader)
{
	free(reader->first_name);
	free(reader->unit);
}

/* A file that names no unit is taken to hold the one that was given, or else no time. */
static struct error *check_unit(struct profile_reader *reader, const char *name, const char *unit)
{
	const char *given = reader->settings->unit;
	if (units_agree(reader->unit ?: given, unit ?: given))
		return NULL;
	return error_new("%s: cannot mix units: it is in %s, but %s is in %s%s", name,
	                 unit ?: given ?: "plain counts", reader->first_name,
	                 reader->unit ?: given ?: "plain counts",
	                 given || (unit && reader->unit)
	                         ? ""
	                         : "; if they are the same after all, name the unit with --unit");
}

static struct error *check_agreement(struct profile_reader *reader, const char *name,
                                     const struct profile *profile)
{
	if (!reader->first_name) {
		reader->first_name = string_copy(slice_of(name));
		reader->is_differential = profile->is_differential;
	} else if (profile->is_differential != reader->is_differential) {
		return error_new(
			"%s has two counts on each line, but %s has one; if its frames end in "
			"numbers, give --columns 1",
			profile->is_differential ? name : reader->first_name,
			profile->is_differential ? reader->first_name : name);
	} else {
		TRY(check_unit(reader, name, profile->unit));
	}
	if (!reader->unit && profile->unit)
		reader->unit = string_copy(slice_of(profile->unit));
	return NULL;
}

struct error *profile_reader_read(struct profile_reader *reader, const char *path,
                                  bool may_be_empty, struct profile *profile)
{
	bool is_stdin = strcmp(path, "-") == 0;
	if (is_stdin && reader->has_read_stdin)
		return error_usage("standard input can be read only once");
	reader->has_read_stdin |= is_stdin;

	struct findings *findings = &reader->invocation->findings;
	OWNED(input) input = NULL;
	TRY(input_open(path, reader->invocation->progress.of, &input));
	TRY(folded_read(input, reader->settings->choices, profile, findings));

	const char *name = input_name(input);
	if (profile_path_count(profile))
		TRY(check_agreement(reader, name, profile));
	else if (may_be_empty)
		findings_add(findings, "empty-input", NULL, "%s: is empty: it holds no stacks",
		             name);
	else
		return error_new(
			"%s: is empty: it holds no stacks; check the command that wrote it", name);
	profile_set_unit(profile, reader->settings->unit ?: reader->unit);
	return NULL;
}

static struct error *add_file(struct profile_reader *reader, const char *path, bool is_alone,
                              struct profile *sum)
{
	if (!profile_path_count(sum)) {
		profile_set_unit(sum, NULL);
		return profile_reader_read(reader, path, !is_alone, sum);
	}

	SCOPED(profile) part = {.keeps_order = sum->keeps_order};
	TRY(profile_reader_read(reader, path, true, &part));
	profile_merge(sum, &part);
	profile_set_unit(sum, part.unit);
	return NULL;
}

struct error *profiles_read(struct invocation *invocation, const struct profile_settings *settings,
                            struct profile *profile)
{
	SCOPED(profile_reader) reader = {invocation, settings, .first_name = NULL};
	VEC_EACH (path, &invocation->operands.strings)
		TRY(add_file(&reader, *path, invocation->operands.strings.count == 1, profile));

	if (!profile_path_count(profile))
		return error_new("the inputs are all empty: they hold no stacks");
	struct profile_weights total = profile_total(profile);
	if (MAX(total.of[COLUMN_BEFORE], total.of[COLUMN_AFTER]) > WEIGHT_MAX)
		return error_new("the total of the inputs overflows 64 bits; the limit is %" PRIu64,
		                 UINT64_MAX);
	return NULL;
}

size_t row_limit(uint64_t option, bool is_for_people)
{
	enum { SCREENFUL = 30 };
	if (option == DEFAULT_LIMIT && is_for_people)
		return SCREENFUL;
	return option ? MIN(option, SIZE_MAX) : SIZE_MAX;
}

struct error *parse_factor(struct slice text, weight *factor)
{
	if (!parse_weight(text, factor) || !*factor || *factor > WEIGHT_MAX)
		return error_usage("'%.*s' is not a number from 1e-9 to 1e19", SLICE_ARGS(text));
	return NULL;
}

struct error *option_factor(const struct option_spec *spec, const char *value, void *target)
{
	return parse_factor(slice_of(value), target);
}

struct error *option_divisors(const struct option_spec *spec, const char *value, void *target)
{
	struct divisors *divisors = target;
	divisors->list.count = 0;
	struct slice rest = slice_of(value);
	do {
		weight divisor;
		TRY(parse_factor(slice_trim(slice_split(&rest, ',')), &divisor));
		vec_push(&divisors->list, divisor);
	} while (rest.length);
	return NULL;
}

struct error *option_percent(const struct option_spec *spec, const char *value, void *target)
{
	struct slice number = slice_of(value);
	number.length -= slice_ends_with(number, "%");
	weight *percent = target;
	if (!parse_weight(number, percent) || *percent > WEIGHT_MAX)
		return error_usage("'%s' is not a percentage such as 5%%", value);
	return NULL;
}
