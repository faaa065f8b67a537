#include <unistd.h>

#include "common/filters.h"
#include "common/profiles.h"
#include "render/exports.h"
#include "render/folded.h"

enum format { FORMAT_FOLDED, FORMAT_PPROF, FORMAT_SPEEDSCOPE };

static struct settings {
	struct profile_settings input;
	struct filter filter;
	weight scale;
	enum format format;
} settings;

#define AT(field) offsetof(struct settings, field)
static const struct option_spec output_options[] = {
	{0, "scale", "FACTOR", option_factor, AT(scale), "multiply the counts"},
	{0, "format", "folded|pprof|speedscope", option_choice, AT(format), "(default: folded)"},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	if (settings.format == FORMAT_PPROF && isatty(fileno(invocation->out)))
		return error_usage("pprof's format is binary: give -o FILE, or redirect it");

	SCOPED(profile) profile = {0};
	TRY(profiles_read(invocation, &settings.input, &profile));
	filter_apply(&settings.filter, &profile);
	TRY(check_filtered(&profile));
	if (settings.scale)
		TRY(profile_scale(&profile, settings.scale));

	if (settings.format == FORMAT_PPROF)
		return pprof_write(invocation->out, &profile, &invocation->findings);
	if (settings.format == FORMAT_SPEEDSCOPE)
		speedscope_write(invocation->out, &profile);
	else
		folded_write(invocation->out, &profile, FOLDED_EXACT);
	return NULL;
}

int main(int argc, char **argv)
{
	const struct command command = {
		.name = "fold-filter",
		.operands = "[FOLDED...]",
		.description = "Merge profiles, choose and rewrite their stacks, and write them\n"
			       "as folded text, for pprof or for speedscope. It reads folded\n"
			       "text, the output of bcc and bpftrace, pprof, and flame graph\n"
			       "SVGs, compressed or not.\n",
		.examples = "  fold-filter host-*.folded > fleet.folded\n"
			    "  fold-filter --drop idle_loop --merge-threads app.folded | flamesvg "
			    "> app.svg\n"
			    "  fold-filter --focus '^handle_request$' -U app.folded\n"
			    "  fold-filter --format pprof -o app.pb.gz app.folded\n",
		.groups =
			(const struct option_group[]){{"Input", profile_options, &settings.input},
	                                              {"Stacks", filter_options, &settings.filter},
	                                              {"Output", output_options, &settings},
	                                              {0}},
		.rewrites_in_place = true,
		.run = run,
	};
	int status = command_main(&command, argc, argv);
	filter_deinit(&settings.filter);
	return status;
}
