#include "analyses/fold.h"
#include "base/symbol_table.h"
#include "event_choice.h"
#include "sched/coverage.h"
#include "site_merge.h"

/* It has no padding, being a key. */
struct sample_site {
	uint32_t source;
	thread_id thread;
	/* The idle task, or a task that has no id: its name is among `stranger_names`. */
	uint32_t is_stranger;
	comm_id comm;
	stack_id stack;
};

struct sample_amounts {
	uint64_t count, period;
};

/* A thread's running time, as it is handed out to its sites. */
struct thread_share {
	weight periods, periods_served;
	uint64_t ns_served;
};

void sample_fold_deinit(struct sample_fold *fold)
{
	interner_deinit(&fold->sites);
	interner_deinit(&fold->stranger_names);
	vec_deinit(&fold->amounts);
	vec_deinit(&fold->periods);
	free(fold->choice);
	free(fold->period_unit);
}

uint32_t sample_fold_kinds(const struct fold_settings *settings)
{
	if (settings->event)
		return ALL_SAMPLES;
	return EVENT_BIT(EVENT_SAMPLE) | EVENT_BIT(EVENT_SWITCH_SAMPLE);
}

static struct slice stranger_name(const struct event *event)
{
	if (event->comm.length)
		return event->comm;
	return slice_of(event->tid == 0 && !event->stack->user.count ? "swapper" : "[unknown]");
}

static void settle_stack(struct stacks *stacks, void *key)
{
	struct sample_site *site = key;
	site->stack = stacks_settled(stacks, site->stack);
}

static void add_sample(void *context, const struct event *event, thread_id current, stack_id stack)
{
	struct sample_fold *fold = context;
	if (!(EVENT_BIT(event->kind) & sample_fold_kinds(fold->settings)) ||
	    !trace_selects_time(fold->trace, event->time))
		return;
	bool is_stranger = current == NO_THREAD;
	struct sample_site site = {
		.source = event->source,
		.thread = fold->keeps_threads_apart ? current : NO_THREAD,
		.is_stranger = is_stranger,
		.comm = is_stranger ? intern(&fold->stranger_names, stranger_name(event))
	                            : scheduler_thread(fold->trace->scheduler, current)->comm,
		.stack = stack,
	};
	fold->amounts.count =
		site_merge(&fold->sites, &fold->merged_count, (uint64_t *)fold->amounts.items,
	                   sizeof(struct sample_amounts) / sizeof(uint64_t), fold->trace->stacks,
	                   settle_stack);
	struct sample_amounts *amounts =
		vec_slot(&fold->amounts, intern(&fold->sites, BYTES_OF(site)));
	amounts->count++;
	amounts->period += event->period;
	uint64_t *total = vec_slot(&fold->periods, event->source);
	*total = range_end(*total, event->period);
}

void sample_fold_observe(struct sample_fold *fold)
{
	trace_observe(fold->trace, (struct observer){.on_event = add_sample, .context = fold});
}

static const struct sample_site *site_at(const struct sample_fold *fold, uint32_t id)
{
	return (const struct sample_site *)interner_key(&fold->sites, id).data;
}

static bool is_counted(const struct sample_fold *fold, const struct sample_site *site,
                       const struct event_source *chosen)
{
	const struct trace *trace = fold->trace;
	if (!chosen || !event_counts_as(&trace->info->sources.items[site->source], chosen,
	                                fold->settings->event))
		return false;
	return !selection_limits_threads(trace->selection) ||
	       trace_selects_thread(trace, site->thread);
}

static void add_line(const struct sample_fold *fold, struct line_builder *builder,
                     const struct sample_site *site, uint64_t amount)
{
	bool is_time = fold->settings->weight == FOLD_TIME;
	builder->names.count = 0;
	if (!site->is_stranger)
		line_push_thread(builder, site->thread, site->comm);
	else if (builder->style.root != ROOT_NONE)
		line_push_text(builder, interner_key(&fold->stranger_names, site->comm).data);
	line_push_stack(builder, line_resolve(builder, site->stack));
	if (is_time && !fold->settings->omits_state)
		line_push_state(builder, STATE_RUNNING, REASON_NONE);
	line_add(builder, is_time ? weight_of_ns(amount) : amount * WEIGHT_ONE);
	stacks_account(fold->trace->stacks, site->stack, amount);
}

static bool is_idle(const struct sample_fold *fold, const struct sample_site *site)
{
	return site->is_stranger &&
	       slice_starts_with(interner_key(&fold->stranger_names, site->comm), "swapper");
}

static void add_samples(const struct sample_fold *fold, struct line_builder *builder,
                        const struct event_source *chosen)
{
	enum fold_weight measure = fold->settings->weight;
	if (measure != FOLD_TIME)
		stacks_set_unit(fold->trace->stacks, "samples");
	for (uint32_t id = 0; id < fold->amounts.count; id++) {
		const struct sample_site *site = site_at(fold, id);
		const struct sample_amounts *amounts = &fold->amounts.items[id];
		if (is_counted(fold, site, chosen) &&
		    !(measure == FOLD_TIME && is_idle(fold, site)))
			add_line(fold, builder, site,
			         measure == FOLD_COUNT ? amounts->count : amounts->period);
	}
}

/* Rounding the running total, and not each part, keeps a thread's sum exact. */
static uint64_t serve(struct thread_share *share, uint64_t running_ns, uint64_t period)
{
	share->periods_served += period;
	uint64_t due = weight_scale(running_ns, share->periods_served, share->periods);
	uint64_t part = due - share->ns_served;
	share->ns_served = due;
	return part;
}

static void share_running_time(const struct sample_fold *fold, struct line_builder *builder,
                               const struct event_source *chosen)
{
	const struct trace *trace = fold->trace;
	uint32_t thread_count = scheduler_thread_count(trace->scheduler);
	AUTO_FREE struct thread_share *shares = NEW_ARRAY(struct thread_share, thread_count);
	for (uint32_t id = 0; id < fold->amounts.count; id++) {
		const struct sample_site *site = site_at(fold, id);
		if (!site->is_stranger && is_counted(fold, site, chosen))
			shares[site->thread].periods += fold->amounts.items[id].period;
	}

	for (uint32_t id = 0; id < fold->amounts.count; id++) {
		const struct sample_site *site = site_at(fold, id);
		if (site->is_stranger || !is_counted(fold, site, chosen) ||
		    !shares[site->thread].periods)
			continue;
		uint64_t running_ns = trace_thread_totals(trace, site->thread).ns[STATE_RUNNING];
		add_line(fold, builder, site,
		         serve(&shares[site->thread], running_ns, fold->amounts.items[id].period));
	}

	for (thread_id id = 0; id < thread_count; id++) {
		struct sample_site unsampled = {
			.thread = id, .comm = scheduler_thread(trace->scheduler, id)->comm};
		uint64_t running_ns = trace_thread_totals(trace, id).ns[STATE_RUNNING];
		if (running_ns && !shares[id].periods && trace_selects_thread(trace, id))
			add_line(fold, builder, &unsampled, running_ns);
	}
}

static struct error *explain_lack_of_samples(const struct capture_info *info,
                                             const struct event_source *chosen)
{
	if (chosen)
		return error_new("%s: %s has no samples", info->name, chosen->name);
	const struct event_source *tracepoint = event_other_tracepoint(info);
	if (tracepoint && !coverage_of(info).switch_outs)
		return error_needing(NEED_CPU_SAMPLES,
		                     error_new("%s: there are no CPU samples; fold the hits of its "
		                               "tracepoint with --event %s, or",
		                               info->name, tracepoint->name));
	const char *otherwise = coverage_of(info).switch_outs
	                                ? "; use --weight time for each thread's running time, or"
	                                : "";
	return error_needing(NEED_CPU_SAMPLES,
	                     error_new("%s: there are no CPU samples%s", info->name, otherwise));
}

static bool has_samples(const struct sample_fold *fold, const struct event_source *chosen)
{
	VEC_EACH (source, &fold->trace->info->sources)
		if (chosen && source->samples &&
		    event_counts_as(source, chosen, fold->settings->event))
			return true;
	return false;
}

static struct error *describe_choice(struct sample_fold *fold, const struct event_source *chosen)
{
	const struct capture_info *info = fold->trace->info;
	if (!fold->settings->event)
		fold->choice = event_describe_choice(info, chosen);
	fold->period_unit = event_unit(chosen);
	for (size_t id = 0; id < fold->periods.count && fold->settings->weight != FOLD_COUNT; id++)
		if (fold->periods.items[id] == UINT64_MAX &&
		    event_counts_as(&info->sources.items[id], chosen, fold->settings->event))
			return error_new("%s: the total of the periods does not fit in 64 bits",
			                 info->name);
	return NULL;
}

struct error *sample_fold_finish(struct sample_fold *fold, struct line_builder *builder)
{
	const struct capture_info *info = fold->trace->info;
	bool is_time = fold->settings->weight == FOLD_TIME;
	const struct event_source *chosen;
	TRY(event_choose(info, fold->settings->event, is_time, &chosen));
	if (chosen)
		TRY(describe_choice(fold, chosen));
	if (is_time && coverage_of(info).switch_outs) {
		share_running_time(fold, builder, chosen);
		return NULL;
	}

	if (!chosen || !has_samples(fold, chosen))
		return is_time && capture_source(info, EVENT_OFFCPU_SAMPLE)
		               ? NULL
		               : explain_lack_of_samples(info, chosen);
	if (is_time && !event_is_clock(chosen))
		return error_needing(
			NEED_CPU_SAMPLES,
			error_new("%s: %s does not measure time, and no switches were recorded",
		                  info->name, chosen->name));
	add_samples(fold, builder, chosen);
	return NULL;
}
