#include "common/folding.h"

static struct folding_options options = {.fold.weight = FOLD_TIME};

#define AT(field) offsetof(struct folding_options, field)
static const struct option_spec own_options[] = {
	{0, "weight", "count|time", option_choice, AT(fold.weight),
         "the number of waits, or their time (default)"},
	{0, "wakers", NULL, option_flag, AT(fold.shows_wakers),
         "put the waker's stack above blocked time"},
	{0},
};

static struct error *run(struct invocation *invocation)
{
	return fold_captures(invocation, &options, FOLD_WAITS);
}

static const struct command command = {
	.name = "offcpu-fold",
	.operands = "[CAPTURE...]",
	.description =
		"Folds the time that threads spent off CPU by stack and state, in microseconds.\n",
	.examples =
		"  perf record -a -g -e sched:sched_switch,sched:sched_wakeup -- sleep 10\n"
		"  offcpu-fold < perf.data | flamesvg > out.svg\n"
		"  offcpu-fold -u --state blocked -m 5ms --exclude-reason poll,sleep perf.data\n"
		"  offcpu-fold --wakers --comm postgres perf.data | flamesvg > wakers.svg\n",
	.groups =
		(const struct option_group[]){
			{"Output", own_options, &options},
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
