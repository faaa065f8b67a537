#include "trace/cpus/interrupts.h"

#include "base/text.h"
#include "base/time_search.h"

/* A hard interrupt may land on a soft one. */
enum { SOFT, HARD, LEVEL_COUNT };

struct cpu_interrupts {
	optional_id handlers[LEVEL_COUNT]; /* that are running */
	uint64_t since;
};

struct thread_interrupts {
	uint64_t selected_ns;
	struct majority handler;
	VEC(struct interrupt_time {
		uint64_t end;
		uint64_t total_ns; /* with all before it */
		uint32_t handler;
	}) times;
};

void interrupts_deinit(struct interrupts *interrupts)
{
	VEC_EACH (thread, &interrupts->threads)
		vec_deinit(&thread->times);
	vec_deinit(&interrupts->threads);
	vec_deinit(&interrupts->cpus);
	interner_deinit(&interrupts->handlers);
}

bool interrupts_are_traced(const struct capture_info *info)
{
	const struct event_source *soft = capture_source(info, EVENT_SOFTIRQ_EXIT),
				  *hard = capture_source(info, EVENT_IRQ_EXIT);
	return (soft && !soft->is_subsampled && capture_source(info, EVENT_SOFTIRQ_ENTER)) ||
	       (hard && !hard->is_subsampled && capture_source(info, EVENT_IRQ_ENTER));
}

static void charge(struct interrupts *interrupts, thread_id id, uint32_t handler, uint64_t end,
                   uint64_t ns, uint64_t selected_ns)
{
	struct thread_interrupts *thread = vec_slot(&interrupts->threads, id);
	thread->selected_ns += selected_ns;
	majority_vote(&thread->handler, handler, selected_ns);
	size_t count = thread->times.count;
	if (interrupts->keeps_times)
		vec_push(&thread->times,
		         (struct interrupt_time){
				 end, ns + (count ? thread->times.items[count - 1].total_ns : 0),
				 handler});
}

static uint32_t handler_of(struct interrupts *interrupts, const struct event *event)
{
	static const char *const softirqs[] = {
		"HI softirq",      "TIMER softirq",    "NET_TX softirq",  "NET_RX softirq",
		"BLOCK softirq",   "IRQ_POLL softirq", "TASKLET softirq", "SCHED softirq",
		"HRTIMER softirq", "RCU softirq",
	};
	uint32_t number = event->interrupt.number;
	if (event->kind == EVENT_SOFTIRQ_ENTER)
		return intern(&interrupts->handlers,
		              slice_of(number < COUNT_OF(softirqs) ? softirqs[number] : "softirq"));
	return intern(
		&interrupts->handlers,
		slice_of(format_short("irq %u (%.*s)", number, SLICE_ARGS(event->interrupt.name))
	                         .text));
}

void interrupts_add_event(struct interrupts *interrupts, const struct event *event,
                          thread_id current)
{
	struct cpu_interrupts *cpu = vec_slot(&interrupts->cpus, event->cpu);
	int level = event->kind == EVENT_IRQ_ENTER || event->kind == EVENT_IRQ_EXIT ? HARD : SOFT;
	bool enters = event->kind == EVENT_IRQ_ENTER || event->kind == EVENT_SOFTIRQ_ENTER;
	/* A handler that is entered twice has lost its exit, and its length with it. */
	if (enters)
		cpu->handlers[level] = cpu->handlers[HARD] = optional_of(NO_ID);
	uint32_t running = id_in(cpu->handlers[holds_id(cpu->handlers[HARD]) ? HARD : SOFT]);
	if (running != NO_ID && current != NO_THREAD)
		charge(interrupts, current, running, event->time, event->time - cpu->since,
		       trace_clip(interrupts->trace, cpu->since, event->time));
	cpu->handlers[HARD] = optional_of(NO_ID);
	cpu->handlers[level] = optional_of(enters ? handler_of(interrupts, event) : NO_ID);
	cpu->since = event->time;
}

void interrupts_reset_cpu(struct interrupts *interrupts, int32_t cpu)
{
	if ((size_t)cpu < interrupts->cpus.count)
		interrupts->cpus.items[cpu] = (struct cpu_interrupts){0};
}

/* 0 if the event counts something other than time, and was not sampled by frequency. */
static uint64_t time_of_sample(const struct event_source *source, const struct event *sample)
{
	if (strstr(source->name, "-clock") && sample->period > 1)
		return sample->period;
	return source->frequency ? NS_PER_S / source->frequency : 0;
}

void interrupts_add_sample(struct interrupts *interrupts, const struct event *sample,
                           thread_id current, stack_id stack)
{
	struct trace *trace = interrupts->trace;
	const struct event_source *source = &trace->info->sources.items[sample->source];
	uint64_t ns = time_of_sample(source, sample);
	if (!ns || !source->has_stacks || source != capture_source(trace->info, EVENT_SAMPLE))
		return;
	/* A softirq that delivers the thread's own packet is its own work. */
	enum wake_origin origin = meaning_of_wake(&trace->meanings, trace->stacks, stack).origin;
	interrupts->has_named_samples |= origin != ORIGIN_UNSEEN;
	if (origin != ORIGIN_INTERRUPT || current == NO_THREAD)
		return;
	struct frames kernel = stacks_resolve_kernel(trace->stacks, stack),
		      handler = interrupt_frames(kernel);
	bool is_named = handler.count && handler.count < kernel.count && handler.items[0]->function;
	charge(interrupts, current,
	       intern(&interrupts->handlers,
	              slice_of(is_named ? handler.items[0]->function : "unnamed handlers")),
	       sample->time, ns, trace_selects_time(trace, sample->time) ? ns : 0);
}

struct interruption interrupts_total(const struct interrupts *interrupts, thread_id thread)
{
	if (thread >= interrupts->threads.count || !interrupts->threads.items[thread].selected_ns)
		return (struct interruption){0};
	const struct thread_interrupts *own = &interrupts->threads.items[thread];
	return (struct interruption){
		MIN(own->selected_ns,
	            trace_thread_totals(interrupts->trace, thread).ns[STATE_RUNNING]),
		interner_key(&interrupts->handlers, majority_leader(&own->handler).candidate).data};
}

struct interruption interrupts_between(const struct interrupts *interrupts, thread_id thread,
                                       uint64_t from, uint64_t to)
{
	if (thread >= interrupts->threads.count)
		return (struct interruption){0};
	const struct thread_interrupts *own = &interrupts->threads.items[thread];
	size_t first = vec_first_later(&own->times, own->times.count / 2, from),
	       end = vec_first_later(&own->times, first, to);
	if (first == end)
		return (struct interruption){0};
	const struct interrupt_time *times = own->times.items;
	uint64_t before = first ? times[first - 1].total_ns : 0,
		 ns = times[end - 1].total_ns - before;

	/* The handler that ran half way through their time stands for all. */
	for (size_t last = end - 1; first < last;) {
		size_t middle = first + (last - first) / 2;
		if (times[middle].total_ns - before > ns / 2)
			last = middle;
		else
			first = middle + 1;
	}
	return (struct interruption){
		MIN(ns, to - from), interner_key(&interrupts->handlers, times[first].handler).data};
}
