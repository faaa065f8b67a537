#include "plan.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "../perf_line.h"
#include "../perf_options.h"
#include "base/text.h"
#include "buffers.h"
#include "perf_trial.h"

/* What is cheap, and lets trace-report name a cause. */
#define USUAL_NEEDS                                                                                \
	(NEED_SWITCHES | NEED_WAKERS | NEED_CPU_SAMPLES | NEED_LOCK_ADDRESSES | NEED_FILE_LOCKS |  \
	 NEED_CGROUPS | NEED_MONOTONIC_CLOCK)

void recording_plan_deinit(struct recording_plan *plan)
{
	words_deinit(&plan->options);
	buffer_deinit(&plan->left_out);
}

static const char *argument_registers(void)
{
	struct utsname machine;
	return uname(&machine) == 0 ? perf_argument_registers(architecture_of(machine.machine))
	                            : NULL;
}

static unsigned needs_of(const struct recording_request *request)
{
	unsigned needs = USUAL_NEEDS | request->extra_needs;
	/* A period timer fires while its group is off the CPU, where only -a sees it. */
	needs |= request->whole_machine ? NEED_WHOLE_MACHINE | NEED_PERIOD_TIMERS
	                                : NEED_SWITCH_INS | NEED_SLEEP_TIMERS;
	/* So do the end of a disk's request, and the refusal of a connection. */
	if (request->whole_machine)
		needs |= NEED_BLOCK_IO | NEED_CONNECTS;
	if (request->is_light)
		needs &= ~(NEED_CPU_SAMPLES | NEED_SLEEP_TIMERS);
	if (request->call_graph == CALL_GRAPH_DWARF)
		needs |= NEED_STACK_DUMPS;
	else if (request->call_graph != CALL_GRAPH_NONE)
		needs |= NEED_STACKS;

	if (!argument_registers())
		needs |= NEED_FUTEX_CALLS;
	/* A dump comes with all the registers. */
	if (needs & NEED_STACK_DUMPS || !argument_registers())
		needs &= ~NEED_LOCK_ADDRESSES;
	return needs;
}

/* Returns whether the machine has the options. */
static bool offer(struct recording_plan *plan, const char *options, unsigned needs, bool asks_perf)
{
	SCOPED(words) words = {0};
	words_add_each(&words, options);
	if (!asks_perf || perf_accepts(&words)) {
		words_add_each(&plan->options, options);
		return true;
	}
	buffer_printf(&plan->left_out, "%s%s", plan->left_out.length ? ", " : "", options);
	plan->unmet_needs |= needs & plan->needs;
	return false;
}

static void offer_events(struct recording_plan *plan, const struct recording_request *request,
                         const struct perf_option *option, bool asks_perf)
{
	const char *events = option->events;
	if (!plan->has_tracepoints && strchr(events, ':')) {
		plan->unmet_needs |= option->needs & plan->needs;
		return;
	}
	if (request->is_light && option->kinds == EVENT_BIT(EVENT_WAKEUP))
		return;
	if ((request->whole_machine || request->pids.count) && option->cheaper_events)
		events = option->cheaper_events;
	/* sched_waking has the waker's stack, so sched_wakeup can do without. */
	bool is_bare = option->is_bare || option->kinds == EVENT_BIT(EVENT_WAKEUP);
	bool has_stacks = plan->needs & (NEED_STACKS | NEED_STACK_DUMPS);
	SCOPED(buffer) words = {0};
	perf_append_events(&words, events, is_bare && has_stacks);
	if (option->filter && plan->takes_orders)
		buffer_printf(&words, " --filter %s", option->filter);
	offer(plan, words.data + 1, option->needs, asks_perf);
}

static void choose_options(struct recording_plan *plan, const struct recording_request *request,
                           bool asks_perf)
{
	if (!plan->has_tracepoints)
		words_add_each(&plan->options, "-e context-switches/period=1/");
	for (const struct perf_option *option = perf_options; option->needs; option++) {
		if (option->needs & plan->needs && option->events)
			offer_events(plan, request, option, asks_perf);
		if (option->needs & plan->needs && option->words)
			offer(plan, option->words, option->needs, asks_perf);
	}
	struct short_text dumps =
		format_short("--call-graph dwarf,%" PRIu64,
	                     MIN(request->dump_size ?: USUAL_DUMP_SIZE, PERF_LARGEST_DUMP));
	if (plan->needs & NEED_STACK_DUMPS && !offer(plan, dumps.text, NEED_STACK_DUMPS, asks_perf))
		words_add(&plan->options, "-g");
	if (plan->needs & NEED_LOCK_ADDRESSES)
		offer(plan, argument_registers(), NEED_LOCK_ADDRESSES, asks_perf);

	/* -z turns off the table of build ids, so it can be had only where mappings carry them. */
	if (offer(plan, "--buildid-mmap", 0, asks_perf))
		plan->compresses = !request->is_ring;
	else
		words_add(&plan->options, "--buildid-all");
	offer(plan, "--no-bpf-event", 0, asks_perf);
}

static bool perf_knows(const char *option)
{
	SCOPED(words) words = {0};
	words_add(&words, option);
	return perf_accepts(&words);
}

struct error *recording_plan_init(struct recording_plan *plan,
                                  const struct recording_request *request, bool asks_perf,
                                  bool has_tracepoints)
{
	*plan = (struct recording_plan){.needs = needs_of(request),
	                                .has_tracepoints = has_tracepoints};
	/* Where --buildid-mmap works, perf knows our orders, and the kernel our filters. */
	plan->takes_orders = asks_perf && perf_knows("--buildid-mmap");
	if (!has_tracepoints)
		plan->needs |= NEED_SWITCH_INS;
	plan->buffer_size = request->buffer_size
	                            ? buffer_size_within(request->buffer_size)
	                            : buffer_size_wanted(plan->needs & NEED_STACK_DUMPS);
	if (request->buffer_size && !plan->buffer_size)
		return error_usage("%s needs at least 128K for each CPU",
		                   request->is_ring ? "--ring" : "--buffer");
	if (!request->buffer_size && geteuid() != 0)
		plan->buffer_size = MIN(plan->buffer_size, buffer_size_unprivileged());

	/* Most machines have it all, which one question settles. */
	choose_options(plan, request, false);
	if (asks_perf && !perf_accepts(&plan->options)) {
		words_deinit(&plan->options);
		plan->options = (struct words){0};
		choose_options(plan, request, true);
	}
	return NULL;
}

struct error *recording_plan_try(struct recording_plan *plan,
                                 const struct recording_request *request)
{
	plan->compresses = plan->compresses && plan->takes_orders && perf_knows("-z");
	struct error *refusal = perf_check_permitted(plan->buffer_size, plan->has_tracepoints);
	if (!refusal || !plan->buffer_size)
		return refusal;
	error_destroy(refusal);
	TRY(perf_check_permitted(0, plan->has_tracepoints));
	if (request->buffer_size)
		return error_new("the %s is larger than the memory that perf may lock: raise "
		                 "ulimit -l, give perf CAP_IPC_LOCK, or ask for a smaller one",
		                 request->is_ring ? "ring" : "buffer");

	plan->buffer_size = buffer_size_below(plan->buffer_size);
	return NULL;
}

struct words recording_options(const struct recording_plan *plan,
                               const struct recording_request *request, const char *output)
{
	struct words command = {0};
	words_add_each(&command, "perf record -o");
	words_add(&command, output);
	VEC_EACH (option, &plan->options.list)
		words_add(&command, *option);
	VEC_EACH (probe, &request->probes.list) {
		words_add(&command, "-e");
		words_add(&command, probe->event);
	}
	uint64_t kib = plan->buffer_size / 1024;
	if (kib)
		words_add_each(&command,
		               kib % 1024 ? format_short("-m %" PRIu64 "K", kib).text
		                          : format_short("-m %" PRIu64 "M", kib / 1024).text);
	if (request->is_ring)
		words_add(&command, "--overwrite");
	return command;
}

/* It has no -z, which is safe only with tracer_stop() to end it. */
struct words recording_command(const struct recording_plan *plan,
                               const struct recording_request *request)
{
	struct words command = recording_options(plan, request, request->output);
	SCOPED(buffer) pids = {0};
	VEC_EACH (pid, &request->pids)
		buffer_printf(&pids, "%s%u", pids.length ? "," : "-p ", *pid);
	words_add_each(&command, buffer_string(&pids));
	if (request->command->strings.count)
		words_add(&command, "--");
	VEC_EACH (word, &request->command->strings)
		words_add(&command, *word);
	return command;
}
