#include "common/filters.h"
#include "common/profiles.h"
#include "folded/rank.h"
#include "render/profile_tables.h"

static struct settings {
	struct profile_settings input;
	struct filter filter;
	const char *callers, *callees;
	enum measure order; /* MEASURE_COUNT unless given */
	uint64_t limit;
	enum table_format format;
} settings = {.order = MEASURE_COUNT, .limit = DEFAULT_LIMIT};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec table_options[] = {
	{0, "callers", "FRAME", option_string, AT(callers),
         "rank the direct callers of FRAME, a name or else a regular expression"},
	{0, "callees", "FRAME", option_string, AT(callees), "rank what FRAME calls directly"},
	{0, "sort", "self|total", option_choice, AT(order),
         "(default: self; total for callers and callees)"},
	{'n', "limit", "ROWS", option_count, AT(limit),
         "0 for all (default: 30 in text, else all)"},
	{0, "format", "text|tsv|json", option_choice, AT(format), "(default: text)"},
	{0},
};

static struct error *rank(const struct profile *profile, struct ranking *ranking)
{
	const char *subject = settings.callers ?: settings.callees;
	ranking->order = settings.order;
	ranking->credits_waiters = settings.format == TABLE_TEXT && settings.order == MEASURE_COUNT;
	if (ranking->order == MEASURE_COUNT)
		ranking->order = subject ? MEASURE_TOTAL : MEASURE_SELF;
	if (subject)
		return rank_neighbours(profile,
		                       settings.callers ? RELATION_CALLERS : RELATION_CALLEES,
		                       subject, ranking);
	rank_frames(profile, ranking);
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	if (settings.callers && settings.callees)
		return error_usage("give --callers or --callees, not both");

	SCOPED(profile) profile = {0};
	TRY(profiles_read(invocation, &settings.input, &profile));
	if (profile.is_differential && !settings.input.choices.columns)
		findings_add(
			&invocation->findings, "two-columns",
			"fold-diff --format text compares them; if frames end in numbers, give "
			"--columns 1",
			"each line has two counts, so only the second is ranked");
	filter_apply(&settings.filter, &profile);
	TRY(check_filtered(&profile));

	SCOPED(ranking) ranking = {0};
	TRY(rank(&profile, &ranking));
	ranking_write(invocation->out, &ranking, settings.format,
	              row_limit(settings.limit, settings.format == TABLE_TEXT));
	return NULL;
}

int main(int argc, char **argv)
{
	const struct command command = {
		.name = "fold-top",
		.operands = "[FOLDED...]",
		.description = "Rank the frames of a profile by their self and total weight,\n"
			       "with the total split by thread state. It reads folded text, the\n"
			       "output of bcc and bpftrace, and flame graph SVGs, compressed or\n"
			       "not. Several files are added up.\n",
		.examples = "  offcpu-fold perf.data | fold-top\n"
			    "  fold-top --sort total -n 10 app.folded\n"
			    "  fold-top --callers pthread_mutex_lock app.folded\n"
			    "  fold-top --format tsv last-month.svg\n",
		.groups =
			(const struct option_group[]){{"Table", table_options, &settings},
	                                              {"Input", profile_options, &settings.input},
	                                              {"Stacks", filter_options, &settings.filter},
	                                              {0}},
		.run = run,
	};
	int status = command_main(&command, argc, argv);
	filter_deinit(&settings.filter);
	return status;
}
