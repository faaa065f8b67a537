#include "analyses/packing.h"
#include "base/text.h"
#include "common/analysis.h"
#include "common/snapshot_file.h"

static struct analysis_options options;

static struct error *write_pack(void *context, struct trace *trace)
{
	struct packing *packing = context;
	TRY(packing_write(packing, trace));
	return trace->snapshot ? snapshot_file_pack(trace->snapshot, trace->info, packing->pack)
	                       : NULL;
}

static struct error *run(struct invocation *invocation)
{
	SCOPED(packing) packing = {.directory = invocation->output_path};
	struct analysis analysis = {.observer = packing_observer(&packing), .end = write_pack};
	TRY(analyse_captures(invocation, &options, &analysis));
	TRY(packing_finish(&packing));
	if (packing.summary.left_out)
		command_note(invocation,
		             "binaries left out, being missing or not the recorded ones: %s",
		             format_count(packing.summary.left_out).text);
	command_note(invocation, "packed %s files of %.1f MB; read the capture with --pack %s",
	             format_count(packing.summary.files).text, (double)packing.summary.bytes / 1e6,
	             packing.directory);
	return NULL;
}

static const struct command command = {
	.name = "trace-pack",
	.operands = "-o DIR [CAPTURE...]",
	.description =
		"Gathers the binaries, debug files, kernel symbols and JIT maps that a capture's\n"
		"stacks need, so that --pack DIR gives the same names on any machine.\n",
	.examples = "  trace-pack perf.data -o perf.pack\n"
		    "  tar czf incident.tgz perf.data perf.pack\n"
		    "  offcpu-fold --pack perf.pack perf.data | flamesvg > out.svg\n",
	.groups =
		(const struct option_group[]){
			{"Symbols", symbol_options, &options},
			{"Input", capture_options, &options},
			{0},
		},
	.reads_captures = true,
	.writes_directory = true,
	.run = run,
};

int main(int argc, char **argv)
{
	return command_main(&command, argc, argv);
}
