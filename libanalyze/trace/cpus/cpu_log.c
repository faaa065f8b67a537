#include "trace/cpus/cpu_log.h"

#include "base/time_search.h"
#include "model/needs.h"
#include "sched/coverage.h"

/* A wait through more switches of its CPU than this has an unknown cause for its first part. */
enum { RECENT_CHANGES = 1 << 15, RECENT_HOLDUPS = 64, RECENT_STANDINGS = 4 };

/* The fair server takes the CPU from a real-time thread as soon as its timer has expired. */
#define SERVER_LATENESS_NS NS_PER_MS

/* Older kernels throttle a whole group at once, so that no thread's stack shows it. */
static bool may_throttle_in_tasks(const struct capture_info *info)
{
	return kernel_release_number(info->kernel_release) >= KERNEL_RELEASE(6, 18, 0) &&
	       capture_has_stacks(info, EVENT_BIT(EVENT_SWITCH));
}

bool cpu_log_wants_names(const struct capture_info *info)
{
	return info->finds_sources_late || may_throttle_in_tasks(info) ||
	       capture_source(info, EVENT_TIMER_EXPIRE) ||
	       (capture_has_stacks(info, EVENT_BIT(EVENT_SAMPLE)) && !interrupts_are_traced(info));
}

const struct standing *cpu_log_standing(const struct cpu_log *log, thread_id thread, uint64_t time)
{
	if (thread >= log->standings.count || !log->standings.items[thread].has_standing)
		return NULL;
	const struct thread_standings *own = &log->standings.items[thread];
	if (time >= own->latest.since || !own->earlier.count)
		return &own->latest;
	size_t next = vec_first_later(&own->earlier, own->earlier.count, time);
	return &own->earlier.items[next - (next > 0)];
}

/* Returns the thread's group. */
static group_id note_standing(struct cpu_log *log, thread_id id, int32_t priority, uint64_t time)
{
	const struct thread *thread = scheduler_thread(log->trace->scheduler, id);
	struct thread_standings *own = vec_slot(&log->standings, id);
	struct standing *latest = &own->latest;
	/* A thread that only a payload has named has no pid yet, so its group may change. */
	if (own->has_standing && latest->priority == priority && latest->cgroup == thread->cgroup &&
	    latest->pid == thread->pid)
		return latest->group;
	if (!log->keeps_all)
		vec_forget(&own->earlier, RECENT_STANDINGS);
	if (own->has_standing)
		vec_push(&own->earlier, *latest);
	own->has_standing = true;
	*latest = (struct standing){time, priority, thread->pid, thread->cgroup,
	                            quotas_group(&log->quotas, thread, id)};
	return latest->group;
}

/* A stack of the kernel alone, so that no user stack is unwound for it. */
static stack_id kernel_stack(struct cpu_log *log, const struct event *event,
                             struct addresses kernel)
{
	struct event bare = {.kind = EVENT_SAMPLE,
	                     .pid = event->pid,
	                     .tid = event->tid,
	                     .stack = &(struct raw_stack){.kernel = kernel}};
	return log->trace->stacks ? stacks_intern(log->trace->stacks, &bare) : NO_STACK;
}

static unsigned timer_marks(struct cpu_log *log, const struct event *event)
{
	struct slice name = event->timer_callback.name;
	unaligned_u64 address = event->timer_callback.address;
	if (!name.length && int_map_get(&log->timer_functions, address))
		return int_map_get(&log->timer_functions, address);
	if (!name.length && log->trace->stacks && !log->trace->info->has_named_frames) {
		struct frames frames = stacks_resolve_kernel(
			log->trace->stacks,
			kernel_stack(log, event, (struct addresses){&address, 1}));
		name = slice_of(frames.count ? frames.items[0]->function ?: "" : "");
	}
	log->quotas.knows_refills |= name.length > 0;
	unsigned marks = (name.length ? name_marks(name) : 0) | MARK_HANDLER;
	int_map_set(&log->timer_functions, address, marks);
	return marks;
}

static void follow_timer(struct cpu_log *log, const struct event *event)
{
	unsigned marks = timer_marks(log, event);
	if (marks & MARK_DEADLINE_REFILL)
		*vec_slot(&log->deadline_timers, event->cpu) = event->time;
	if (marks & MARK_QUOTA_REFILL) {
		log->follows_queues = true;
		refills_add(&log->quotas.refills, event->timer_callback.timer, event->time);
	}
}

static void follow_preemption(struct cpu_log *log, const struct event *event, thread_id prev,
                              stack_id stack)
{
	if (log->reads_stacks)
		log->standings.items[prev].preemption =
			stack ?: kernel_stack(log, event, event->stack->kernel);
	int32_t priority = event->sched_switch.prev.priority;
	if (priority >= 0 && priority < FIRST_NORMAL_PRIORITY &&
	    event->sched_switch.next.global_tid != 0 &&
	    event->sched_switch.next.priority >= FIRST_NORMAL_PRIORITY)
		log->saw_fair_server |= event->time - *vec_slot(&log->deadline_timers, event->cpu) <
		                        SERVER_LATENESS_NS;
}

static void follow_switch(struct cpu_log *log, const struct event *event, thread_id prev,
                          thread_id next, stack_id stack)
{
	bool is_runnable = event->sched_switch.prev_state == TASK_RUNNABLE;
	if (log->follows_queues)
		quotas_end_run(&log->quotas, event->cpu, is_runnable, event->time);
	if (prev != NO_THREAD) {
		group_id group =
			note_standing(log, prev, event->sched_switch.prev.priority, event->time);
		struct stay *stay = occupancy_latest(&log->occupancy, event->cpu);
		if (stay && stay->thread == prev)
			stay->priority = MIN(stay->priority, event->sched_switch.prev.priority);
		if (is_runnable)
			follow_preemption(log, event, prev, stack);
		if (log->follows_queues && is_runnable)
			quotas_enqueue(&log->quotas, prev, group, event->cpu, false, event->time);
		else if (log->follows_queues)
			quotas_dequeue(&log->quotas, prev, DEQUEUED_UNSEEN, event->time);
	}
	if (next < IDLE_THREAD && log->keeps_occupants) {
		group_id group =
			note_standing(log, next, event->sched_switch.next.priority, event->time);
		if (log->follows_queues)
			quotas_begin_run(&log->quotas, next, group, event->cpu, event->time);
	}
}

static void follow_subject(struct cpu_log *log, int32_t priority, int32_t cpu, uint64_t time)
{
	thread_id thread = scheduler_subject(log->trace->scheduler);
	if (thread == NO_THREAD || !log->keeps_occupants)
		return;
	group_id group = note_standing(log, thread, priority, time);
	if (log->follows_queues && cpu != UNKNOWN_ID)
		quotas_enqueue(&log->quotas, thread, group, cpu, true, time);
}

/* A recording of some tasks sees a CPU go idle, but not when an untraced thread takes it. */
static void follow_idleness(struct cpu_log *log, const struct event *event, thread_id current,
                            thread_id occupant)
{
	if (event->kind == EVENT_SWITCH && event->sched_switch.next.global_tid == 0)
		idleness_begin(&log->idleness, event->cpu, event->time,
		               event->sched_switch.prev_state == TASK_RUNNABLE ? current
		                                                               : NO_THREAD);
	else if (occupant == IDLE_THREAD)
		idleness_begin(&log->idleness, event->cpu, event->time, NO_THREAD);
	else
		idleness_end(&log->idleness, event->cpu, event->time);
}

static void follow_occupant(struct cpu_log *log, const struct event *event, thread_id current,
                            stack_id stack)
{
	bool is_switch = event->kind == EVENT_SWITCH;
	thread_id occupant = event->kind == EVENT_LOST
	                             ? NO_THREAD
	                             : scheduler_occupant(log->trace->scheduler, event->cpu);
	if (is_switch)
		follow_switch(log, event, current, occupant, stack);
	const struct stay *latest = occupancy_latest(&log->occupancy, event->cpu);
	bool has_changed = log->keeps_occupants && (!latest || latest->thread != occupant);
	if (has_changed)
		occupancy_note(&log->occupancy, event->cpu, event->time, occupant);
	if (has_changed && is_switch)
		occupancy_latest(&log->occupancy, event->cpu)->priority =
			event->sched_switch.next.priority;
	if (has_changed || is_switch)
		interrupts_reset_cpu(&log->interrupts, event->cpu);
	if (log->trace->info->scope == SCOPE_TASKS
	            ? is_switch || event->kind == EVENT_SWITCH_IN || event->kind == EVENT_LOST
	            : has_changed)
		follow_idleness(log, event, current, occupant);
}

NEVER_INLINE void follow_event(struct cpu_log *log, const struct event *event, thread_id current,
                               stack_id stack)
{
	follow_occupant(log, event, current, stack);
	switch (event->kind) {
	case EVENT_WAKING:
	case EVENT_WAKEUP:
	case EVENT_WAKEUP_NEW:
		follow_subject(log, event->wakee.priority, event->wakee.target_cpu, event->time);
		break;
	case EVENT_TIMER_EXPIRE:
		if (log->trace->info->scope == SCOPE_SYSTEM)
			follow_timer(log, event);
		break;
	case EVENT_SOFTIRQ_ENTER:
	case EVENT_SOFTIRQ_EXIT:
	case EVENT_IRQ_ENTER:
	case EVENT_IRQ_EXIT:
		interrupts_add_event(&log->interrupts, event, current);
		break;
	case EVENT_SAMPLE:
		if (event->stack->kernel.count && log->trace->stacks &&
		    !interrupts_are_traced(log->trace->info))
			interrupts_add_sample(
				&log->interrupts, event, current,
				stack ?: kernel_stack(log, event, event->stack->kernel));
		break;
	default:
		break;
	}
}

static void on_event(void *context, const struct event *event, thread_id current, stack_id stack)
{
	struct cpu_log *log = context;
	const uint64_t only_show_occupants = WAKER_STACKS | EVENT_BIT(EVENT_SWITCH_OUT);
	if (event->cpu != UNKNOWN_ID && event->time != NO_TIME &&
	    (log->keeps_occupants || !(EVENT_BIT(event->kind) & only_show_occupants)))
		follow_event(log, event, current, stack);
}

void cpu_log_init(struct cpu_log *log, struct trace *trace, enum cpu_detail detail)
{
	bool keeps_all = detail == CPUS_WHOLE;
	*log = (struct cpu_log){
		.trace = trace,
		.keeps_all = keeps_all,
		.keeps_occupants = detail > CPUS_RECENT || trace->info->scope != SCOPE_TASKS,
		.follows_queues = trace->info->scope == SCOPE_SYSTEM &&
	                          capture_source(trace->info, EVENT_TIMER_EXPIRE),
		.reads_stacks = trace->stacks && may_throttle_in_tasks(trace->info),
		.occupancy.kept = keeps_all ? 0 : RECENT_CHANGES,
		.idleness.kept = keeps_all ? 0 : RECENT_CHANGES,
		.crowds.kept = keeps_all ? 0 : RECENT_CHANGES,
		.quotas.kept = keeps_all ? 0 : RECENT_HOLDUPS,
		.interrupts = {.trace = trace, .keeps_times = keeps_all},
	};
	if (detail == CPUS_UNWATCHED)
		return;
	trace->cpus = log;
	trace_add_prefetcher(trace, (struct prefetcher){quotas_prefetch, &log->quotas});
	trace_expect_items(trace, &log->standings);
	trace_expect_items(trace, &log->quotas.members);
	trace_observe(trace, (struct observer){.on_event = on_event, .context = log});
}

void cpu_log_deinit(struct cpu_log *log)
{
	VEC_EACH (thread, &log->standings)
		vec_deinit(&thread->earlier);
	vec_deinit(&log->standings);
	vec_deinit(&log->throttlings.list);
	int_map_deinit(&log->timer_functions);
	occupancy_deinit(&log->occupancy);
	idleness_deinit(&log->idleness);
	crowds_deinit(&log->crowds);
	vec_deinit(&log->deadline_timers);
	quotas_deinit(&log->quotas);
	interrupts_deinit(&log->interrupts);
}

static int longer_first(const void *a, const void *b)
{
	const struct throttling *left = a, *right = b;
	return COMPARE(right->ns, left->ns) ?: COMPARE(left->cpu, right->cpu) ?: COMPARE(left->pid, right->pid);
}

void cpu_log_finish(struct cpu_log *log)
{
	log->is_finished = true;
	quotas_finish(&log->quotas, log->trace->info, log->trace->scheduler, &log->throttlings);
	vec_sort(&log->throttlings.list, longer_first);
	while (log->throttlings.list.count &&
	       !log->throttlings.list.items[log->throttlings.list.count - 1].ns)
		log->throttlings.list.count--;
}

void cpu_log_borrow(struct cpu_log *borrower, const struct cpu_log *log)
{
	*borrower = *log;
	borrower->crowds = (struct crowds){0};
	borrower->occupancy = (struct occupancy){0};
	VEC_EACH (cpu, &log->occupancy.cpus)
		vec_push(&borrower->occupancy.cpus, *cpu);
}

void cpu_log_give_back(struct cpu_log *borrower)
{
	crowds_deinit(&borrower->crowds);
	vec_deinit(&borrower->occupancy.cpus);
}

unsigned cpu_log_insights(const struct cpu_log *log)
{
	const struct capture_info *info = log->trace->info;
	struct coverage coverage = coverage_of(info);
	bool sees_queues = coverage.switch_tracepoint && coverage.switch_ins &&
	                   log->idleness.cpus.count + log->standings.count;
	bool sees_all = sees_queues && info->scope == SCOPE_SYSTEM;
	return (sees_queues ? TELLS_THROTTLING : 0) |
	       (sees_all && log->quotas.knows_refills ? TELLS_BUSY_THROTTLING : 0) |
	       (sees_all ? TELLS_OCCUPANTS | TELLS_IDLE_CPUS : 0) |
	       (interrupts_are_traced(info) ? TELLS_INTERRUPTS : 0) |
	       (log->interrupts.has_named_samples ? TELLS_SAMPLED_INTERRUPTS : 0) |
	       (info->cgroups.count ? TELLS_CGROUPS : 0);
}

void cpu_log_advise(const struct cpu_log *log, const struct runnable_split *split,
                    struct findings *findings)
{
	const struct capture_info *info = log->trace->info;
	if (log->throttlings.list.count && !info->cgroups.count &&
	    throttle_is_by_quota(log->throttlings.list.items[0].evidence))
		findings_need(
			findings, "no-cgroups", NEED_CGROUPS,
			"throttling is inferred for single processes, as no cgroups were recorded");
	if (!runnable_may_be_throttling(split))
		return;
	AUTO_FREE char *doubt = string_format(
		"throttling by a CPU limit cannot be ruled out for %s of runnable time",
		format_duration(split->maybe_throttled_ns).text);
	if (cpu_log_insights(log) & TELLS_BUSY_THROTTLING)
		findings_add(findings, "maybe-throttled", "record for longer",
		             "%s: it ended when a quota was refilled, but too seldom to be sure",
		             doubt);
	else if (info->scope == SCOPE_SYSTEM && capture_source(info, EVENT_TIMER_EXPIRE))
		findings_add(findings, "maybe-throttled", "give --kallsyms",
		             "%s: the timers have no names", doubt);
	else
		findings_need(findings, "maybe-throttled",
		              NEED_PERIOD_TIMERS | NEED_CGROUPS | NEED_WHOLE_MACHINE,
		              "%s: on a busy CPU, only the timer that refills the quota shows it",
		              doubt);
}
