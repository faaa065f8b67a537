#include "common/folding.h"

static struct folding_options options = {.fold.weight = FOLD_TIME};

static struct error *run(struct invocation *invocation)
{
	return fold_captures(invocation, &options, FOLD_WAITS | FOLD_SAMPLES);
}

static const struct command command = {
	.name = "wall-fold",
	.operands = "[CAPTURE...]",
	.description = "Folds all of each thread's time, on CPU and off, by stack and state, in\n"
		       "microseconds. Running time is shared among the thread's CPU samples.\n",
	.examples = "  perf record -g --switch-events -e sched:sched_switch,sched:sched_wakeup \\\n"
		    "      -e cpu-clock/freq=999/ -- COMMAND\n"
		    "  wall-fold < perf.data | flamesvg > wall.svg\n",
	.groups =
		(const struct option_group[]){
			{"Output", event_options, &options},
			{NULL, wait_fold_options, &options},
			{NULL, folded_time_options, &options},
			{"Threads", thread_options, &options.analysis},
			{"Time", time_options, &options.analysis},
			{"Waits", wait_options, &options.analysis},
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
