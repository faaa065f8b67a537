#include "common/folding.h"

static struct folding_options options = {.fold.weight = FOLD_COUNT};

static const struct option_spec own_options[] = {
	{0, "weight", "count|time|period", option_choice,
         offsetof(struct folding_options, fold.weight),
         "the number of samples (default), running time in microseconds, or the sum of periods"},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	return fold_captures(invocation, &options, FOLD_SAMPLES);
}

static const struct command command = {
	.name = "oncpu-fold",
	.operands = "[CAPTURE...]",
	.description = "Folds the samples of cycles, cpu-clock or any other event by stack.\n",
	.examples = "  perf record -g -F 999 -- COMMAND\n"
		    "  oncpu-fold < perf.data | flamesvg > cpu.svg\n"
		    "  oncpu-fold --event cache-misses --weight period perf.data\n",
	.groups =
		(const struct option_group[]){
			{"Output", own_options, &options},
			{NULL, event_options, &options},
			{NULL, folded_time_options, &options},
			{"Threads", thread_options, &options.analysis},
			{"Time", time_options, &options.analysis},
			{"Stacks", stack_options, &options.analysis},
			{"Symbols", symbol_options, &options.analysis},
			{"Input", capture_options, &options.analysis},
			{0},
		},
	.reads_captures = true,
	.run = run,
};

int main(int argc, char **argv)
{
	return command_main(&command, argc, argv);
}
