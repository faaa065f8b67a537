#include "common/filters.h"
#include "common/profiles.h"
#include "folded/comparison.h"
#include "render/folded.h"
#include "render/profile_tables.h"

/* The tables follow, in the order of enum table_format. */
enum { FORMAT_FOLDED, FORMAT_FIRST_TABLE };

static struct settings {
	struct profile_settings input;
	struct filter filter;
	struct string_list runs[COLUMN_COUNT];
	bool equalizes;
	struct divisors per;
	weight allowed_percent;
	unsigned format;
	uint64_t limit;
} settings = {.allowed_percent = NO_GATE, .limit = DEFAULT_LIMIT};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec comparison_options[] = {
	{0, "before", "FILE", option_strings, AT(runs[COLUMN_BEFORE]),
         "a run from before the change; repeat it for several"},
	{0, "after", "FILE", option_strings, AT(runs[COLUMN_AFTER]), "likewise, from after it"},
	{'n', "normalize", NULL, option_flag, AT(equalizes), "scale before to the total of after"},
	{0, "per", "A,B", option_divisors, AT(per),
         "divide each side by its operations or seconds; or give a number for each run"},
	{0, "fail-above", "N%", option_percent, AT(allowed_percent),
         "exit with status 3 if the scaled total grows by more"},
	{0, "format", "folded|text|tsv|json", option_choice, AT(format), "(default: folded)"},
	{0, "limit", "ROWS", option_count, AT(limit),
         "of a table; 0 for all (default: up to 30 in text, else all)"},
	{0},
};

static bool options_name_input(void)
{
	return settings.runs[COLUMN_BEFORE].strings.count ||
	       settings.runs[COLUMN_AFTER].strings.count;
}

/* Without --before and --after, the operands stand for them. One operand holds both sides. */
static struct error *choose_runs(const struct invocation *invocation)
{
	size_t count = invocation->operands.strings.count;
	if (options_name_input()) {
		if (invocation->has_operands)
			return error_usage("'%s' needs a --before or --after of its own",
			                   invocation->operands.strings.items[0]);
		if (!settings.runs[COLUMN_BEFORE].strings.count ||
		    !settings.runs[COLUMN_AFTER].strings.count)
			return error_usage("give both --before and --after");
		return NULL;
	}
	if (count > COLUMN_COUNT)
		return error_usage("give two files, or name each run with --before or --after");
	for (size_t side = 0; side < count; side++)
		vec_push(&settings.runs[side].strings, invocation->operands.strings.items[side]);
	return NULL;
}

static struct error *check_scaling(struct findings *findings)
{
	size_t runs = settings.runs[COLUMN_BEFORE].strings.count +
	              settings.runs[COLUMN_AFTER].strings.count;
	size_t divisors = settings.per.list.count;
	if (divisors && settings.equalizes)
		return error_usage("give -n or --per, not both");
	if (divisors && divisors != COLUMN_COUNT && (divisors != runs || runs == 1))
		return error_usage("--per takes a number for each side, or one for each run");
	if (settings.equalizes && settings.allowed_percent != NO_GATE)
		findings_add(findings, "idle-gate", "scale with --per instead",
		             "-n makes the totals equal, so --fail-above cannot trip");
	return NULL;
}

/* A frame that was inlined or renamed on one side would pass for a change of 100%. */
static struct error *check_match(const struct profile *filtered, const char *path, bool is_alone,
                                 struct findings *findings)
{
	struct profile_weights total = profile_total(filtered);
	if (total.of[COLUMN_AFTER] && (total.of[COLUMN_BEFORE] || !is_alone))
		return NULL;
	const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
	const char *place = is_alone ? " on one side" : "";
	const char *fix =
		"select by a frame that both builds have, in case it was inlined or renamed";
	if (settings.allowed_percent != NO_GATE)
		return error_new(
			"%s: no stack matches the selection%s, so --fail-above has nothing to "
			"compare; %s",
			name, place, fix);
	findings_add(findings, "one-sided", fix, "%s: no stack matches the selection%s", name,
	             place);
	return NULL;
}

static struct error *add_run(struct profile_reader *reader, enum profile_column side,
                             const char *path, struct comparison *comparison, bool *has_drawing)
{
	SCOPED(profile) profile = {0};
	TRY(profile_reader_read(reader, path, false, &profile));
	bool is_alone = !settings.runs[COLUMN_AFTER].strings.count;
	if (is_alone && !profile.is_differential)
		return error_usage("give two profiles, BEFORE and AFTER; %s holds only one",
		                   reader->first_name);
	if (!is_alone && profile.is_differential)
		return error_new(
			"%s has two counts on each line, so it is a comparison already; if "
			"its frames end in numbers, give --columns 1",
			reader->first_name);
	*has_drawing |= profile.is_from_drawing;
	struct profile_weights whole = profile_total(&profile);
	filter_apply(&settings.filter, &profile);
	if (whole.of[COLUMN_AFTER] && (whole.of[COLUMN_BEFORE] || !is_alone))
		TRY(check_match(&profile, path, is_alone, &reader->invocation->findings));
	comparison_add(comparison, side, &profile);
	return NULL;
}

static struct error *compare(struct invocation *invocation, struct comparison *comparison)
{
	SCOPED(profile_reader) reader = {invocation, &settings.input, .first_name = NULL};
	bool has_drawing = false;
	for (int side = 0; side < COLUMN_COUNT; side++)
		VEC_EACH (path, &settings.runs[side].strings)
			TRY(add_run(&reader, side, *path, comparison, &has_drawing));
	TRY(check_filtered(&comparison->profile));

	if (has_drawing)
		comparison_respell(comparison);
	if (settings.equalizes)
		TRY(comparison_equalize(comparison));
	if (settings.per.list.count)
		TRY(comparison_divide(comparison, settings.per.list.items,
		                      settings.per.list.count));
	comparison_average(comparison);
	return NULL;
}

static void check_gate(struct invocation *invocation, const struct comparison *comparison)
{
	struct change total = comparison_total(comparison);
	weight before = total.mean[COLUMN_BEFORE], after = total.mean[COLUMN_AFTER];
	if (after <= before + weight_scale(before, settings.allowed_percent, 100 * WEIGHT_ONE))
		return;
	const char *unit = comparison->profile.unit;
	invocation->gate_tripped = true;
	command_note(invocation, "the total grew from %s to %s (%s), by more than %s%%%s",
	             format_figure(before, unit, comparison->is_per_operation).text,
	             format_figure(after, unit, comparison->is_per_operation).text,
	             format_growth(&total).text, format_weight(settings.allowed_percent).text,
	             change_is_real(&total) ? "" : ", but within the noise of these runs");
}

static struct error *run(struct invocation *invocation)
{
	TRY(choose_runs(invocation));
	TRY(check_scaling(&invocation->findings));
	renames_add_generated(&settings.filter.renames);
	SCOPED(comparison) comparison = {0};
	TRY(compare(invocation, &comparison));

	if (settings.format == FORMAT_FOLDED) {
		folded_write(invocation->out, &comparison.profile, FOLDED_EXACT);
	} else {
		enum table_format format = settings.format - FORMAT_FIRST_TABLE;
		SCOPED(changes) changes = {0};
		comparison_list_changes(&comparison, &changes);
		changes_write(invocation->out, &changes, format,
		              row_limit(settings.limit, format == TABLE_TEXT));
	}
	if (settings.allowed_percent != NO_GATE)
		check_gate(invocation, &comparison);
	return NULL;
}

int main(int argc, char **argv)
{
	const struct command command = {
		.name = "fold-diff",
		.operands = "BEFORE AFTER",
		.description = "Compare two profiles, or several runs of each. It writes each\n"
			       "stack with both counts, for flamesvg, or a table of the frames\n"
			       "that explain the change. One file that has both counts can stand\n"
			       "for the two.\n",
		.examples = "  fold-diff old.folded new.folded | flamesvg > diff.svg\n"
			    "  fold-diff --format text --per 243,76 old.folded new.folded\n"
			    "  fold-diff --format text --before=old-{1,2,3}.folded "
			    "--after=new-{1,2,3}.folded\n"
			    "  fold-diff --format text --fail-above 5% main.folded branch.folded\n",
		.groups =
			(const struct option_group[]){{"Comparison", comparison_options, &settings},
	                                              {"Input", profile_options, &settings.input},
	                                              {"Stacks", filter_options, &settings.filter},
	                                              {0}},
		.options_name_input = options_name_input,
		.run = run,
	};
	int status = command_main(&command, argc, argv);
	filter_deinit(&settings.filter);
	vec_deinit(&settings.per.list);
	for (int side = 0; side < COLUMN_COUNT; side++)
		vec_deinit(&settings.runs[side].strings);
	return status;
}
