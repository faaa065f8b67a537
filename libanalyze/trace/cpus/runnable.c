#include "trace/cpus/runnable.h"

#include "base/time_search.h"

/* A CPU that idles this long with a thread in its queue has passed the thread over. */
#define PASSED_OVER_NS (2 * NS_PER_MS)

/* A wakeup may be recorded this long before the thread is in the queue. */
#define ENQUEUING_NS (200 * NS_PER_US)

enum { DECIDING_IDLE_SPANS = 16, SMALLEST_BLOCK = 16 };

struct division {
	struct cpu_log *log;
	const struct queued_time *queued;
	const struct standing *standing; /* may be NULL */
	runnable_share_fn *deliver;
	void *context;
	bool has_quota, may_be_throttling;
	uint32_t suspicion; /* of the part being divided */
	bool is_idling; /* that suspicion is for an idle CPU, and not for times in which the group
	                   ran */
};

static bool is_of_same_group(const struct division *division, thread_id other, uint64_t time)
{
	const struct standing *standing = cpu_log_standing(division->log, other, time);
	if (!standing || !division->standing)
		return other == division->queued->thread;
	if (standing->cgroup != NO_CGROUP && division->standing->cgroup != NO_CGROUP)
		return standing->cgroup == division->standing->cgroup;
	const struct scheduler *scheduler = division->log->trace->scheduler;
	int32_t pid = scheduler_thread(scheduler, other)->pid;
	return other == division->queued->thread ||
	       (pid > 0 && pid == scheduler_thread(scheduler, division->queued->thread)->pid);
}

static bool is_real_time(const struct division *division)
{
	return division->standing && division->standing->priority < FIRST_NORMAL_PRIORITY;
}

static bool follows_enqueuing(const struct queued_time *queued, uint64_t time)
{
	return time >= queued->start &&
	       time - queued->start >= (queued->is_woken ? ENQUEUING_NS : 0);
}

/* Whether the CPU chose what to do from `start` to `end` with the thread in its queue. */
static bool passes_over(const struct queued_time *queued, uint64_t start, uint64_t end)
{
	return !queued->has_moved && follows_enqueuing(queued, start) &&
	       window_clip((struct window){start, end}, start, queued->end) >= PASSED_OVER_NS;
}

static bool was_left_by_member(const struct division *division, const struct idle_span *span)
{
	const struct queued_time *queued = division->queued;
	return span->leaver != NO_THREAD && is_of_same_group(division, span->leaver, span->start) &&
	       window_clip((struct window){queued->start, queued->end}, span->start, span->end) >=
	               SHORTEST_IDLE_SPAN_NS;
}

/* The part of the wait in which its own CPU was seen to idle. */
static struct holdup find_idling(const struct division *division)
{
	struct cpu_log *log = division->log;
	const struct queued_time *queued = division->queued;
	struct idle_spans spans =
		idleness_spans(&log->idleness, queued->cpu, queued->start, queued->end);
	if (!spans.count)
		return (struct holdup){0};
	const struct idle_span *first = spans.items, *last = first;
	bool is_certain = false, is_passed_over = false;
	/* The first and the latest few decide, however many there are. */
	for (size_t i = 0; i < spans.count;
	     i = MAX(i + 1, spans.count - MIN(spans.count, DECIDING_IDLE_SPANS))) {
		const struct idle_span *span = &spans.items[i];
		bool was_left = was_left_by_member(division, span),
		     passes = passes_over(queued, span->start, span->end);
		is_certain |= was_left;
		is_passed_over |= passes;
		last = was_left || passes ? span : last;
	}
	struct holdup idling = {MIN(last->end, queued->end), MAX(first->start, queued->start), 0};
	/* A thread that is woken on an idle CPU may also wait for a hypervisor. */
	bool is_woken_in_vain = queued->is_woken && !queued->has_moved &&
	                        log->trace->info->scope != SCOPE_TASKS &&
	                        idling.end - idling.start >= PASSED_OVER_NS;
	/* Where there can be no quota, only a CPU that was plainly forced idle counts. */
	if (division->has_quota ? !is_certain && !is_passed_over && !is_woken_in_vain
	                        : !is_certain || !is_passed_over)
		return (struct holdup){0};
	if (is_passed_over && !log->is_finished)
		quotas_note_passing_over(&log->quotas, division->standing->group, idling.start,
		                         idling.end);
	idling.suspicion = quotas_suspicion(division->standing->group,
	                                    is_certain ? CLASS_LEFT_IDLE : CLASS_IDLE_CPU);
	return idling;
}

static void deliver_share(const struct division *division, struct runnable_share *share)
{
	if (share->start == share->end)
		return;
	if (division->log->is_finished)
		cpu_log_settle(division->log, share);
	division->deliver(division->context, share);
}

static enum throttle_evidence limit_of_real_time(const struct cpu_log *log, const struct stay *stay)
{
	uint64_t release = kernel_release_number(log->trace->info->kernel_release);
	bool has_server = log->quotas.knows_refills
	                          ? log->saw_fair_server
	                          : release >= KERNEL_RELEASE(6, 12, 0) && release != UINT64_MAX;
	return has_server && stay->thread != IDLE_THREAD ? THROTTLE_FAIR_SERVER
	                                                 : THROTTLE_REAL_TIME;
}

/* Why a real-time or deadline thread waits behind an occupant that it would preempt at once. */
static enum throttle_evidence limit_behind(const struct division *division, const struct stay *stay,
                                           thread_id occupant)
{
	const struct queued_time *queued = division->queued;
	if (!is_real_time(division) || occupant == NO_THREAD ||
	    queued->end - queued->start < PASSED_OVER_NS)
		return THROTTLE_NONE;
	bool has_budget = division->standing->priority < 0;
	bool is_outranked = occupant == IDLE_THREAD ||
	                    (stay->priority != UNKNOWN_PRIORITY &&
	                     stay->priority >= (has_budget ? 0 : FIRST_NORMAL_PRIORITY));
	if (!is_outranked || !follows_enqueuing(queued, stay->start))
		return THROTTLE_NONE;
	/* A deadline thread often gets its next budget on another CPU. */
	return has_budget          ? THROTTLE_DEADLINE
	       : queued->has_moved ? THROTTLE_NONE
	                           : limit_of_real_time(division->log, stay);
}

static void deliver_turn(const struct division *division, struct turn turn, uint64_t start,
                         enum throttle_evidence limit)
{
	const struct queued_time *queued = division->queued;
	struct runnable_share share = {.start = start,
	                               .end = start + turn.ns,
	                               .cpu = queued->cpu,
	                               .occupant = NO_THREAD,
	                               .idle_cpu = UNKNOWN_ID,
	                               .may_be_throttling = division->may_be_throttling,
	                               .suspicion = division->suspicion};
	if (limit != THROTTLE_NONE) {
		share.cause = RUNNABLE_THROTTLED;
		share.evidence = limit;
	} else if (turn.thread == IDLE_THREAD && queued->has_moved) {
		/* One of the two CPUs had the thread in its queue, and the other idled. */
		share.cause = queued->is_woken ? RUNNABLE_PINNED : RUNNABLE_UNKNOWN;
		share.idle_cpu = queued->is_woken ? queued->cpu : UNKNOWN_ID;
		share.cpu = share.suspicion ? queued->cpu : UNKNOWN_ID;
	} else if (turn.thread == IDLE_THREAD) {
		share.cause = RUNNABLE_WAKING_CPU;
	} else if (turn.thread != NO_THREAD && turn.thread != queued->thread) {
		share.occupant = turn.thread == MANY_THREADS ? NO_THREAD : turn.thread;
		if (division->is_idling && share.occupant != NO_THREAD &&
		    is_of_same_group(division, share.occupant, start))
			share.suspicion = 0;
		if (turn.spare.ns) {
			struct runnable_share pinned = share;
			pinned.cause = RUNNABLE_PINNED;
			pinned.idle_cpu = turn.spare.idle_cpu == queued->cpu ? UNKNOWN_ID
			                                                     : turn.spare.idle_cpu;
			pinned.end = share.start = start + turn.spare.ns;
			deliver_share(division, &pinned);
		}
		share.cause = RUNNABLE_CONTENDED;
	}
	deliver_share(division, &share);
}

static void deliver_unknown(const struct division *division, uint64_t from, uint64_t to)
{
	deliver_turn(division, (struct turn){.thread = NO_THREAD, .ns = to - from}, from,
	             THROTTLE_NONE);
}

/* A part of a stay. A recording of some tasks does not see an untraced thread leave. */
static struct turn turn_of(struct cpu_log *log, const struct stay *stay, uint64_t from, uint64_t to)
{
	if (!stay_is_of_thread(stay))
		return (struct turn){.thread = stay->thread, .ns = to - from};
	if (log->trace->info->scope == SCOPE_TASKS &&
	    !scheduler_thread(log->trace->scheduler, stay->thread)->is_traced)
		return (struct turn){.thread = NO_THREAD, .ns = to - from};
	return (struct turn){stay->thread, to - from, cpu_log_spare(log, from, to)};
}

static struct turn whole_turn(void *log, const struct stay *stay)
{
	return turn_of(log, stay, stay->start, stay[1].start);
}

/* The most stays from `at` on that make a block which other waits use too; or 1. */
static size_t block_size(const struct division *division, struct stays stays, size_t at)
{
	if (stays.count <= MAX_SINGLE_STAYS || !at || is_real_time(division))
		return 1;
	size_t index = stays.items + at -
	               division->log->occupancy.cpus.items[division->queued->cpu].stays.items;
	size_t size = index & -index;
	while (at + size >= stays.count && size >= SMALLEST_BLOCK)
		size /= 2;
	return size >= SMALLEST_BLOCK ? size : 1;
}

static void divide_by_occupant(const struct division *division, uint64_t from, uint64_t to)
{
	struct cpu_log *log = division->log;
	const struct queued_time *queued = division->queued;
	bool is_throttled = log->is_finished && division->suspicion &&
	                    quotas_confirm(&log->quotas, division->suspicion);
	if ((queued->asks_only_throttling || is_throttled) && !division->is_idling &&
	    !is_real_time(division)) {
		deliver_unknown(division, from, to);
		return;
	}
	struct stays stays = occupancy_between(&log->occupancy, queued->cpu, from, to);
	uint64_t start = stays.count ? MIN(MAX(from, stays.items[0].start), to) : to;
	if (from < start)
		deliver_unknown(division, from, start);
	for (size_t at = 0, size; start < to; at += size) {
		const struct stay *stay = &stays.items[at];
		size = block_size(division, stays, at);
		if (size == 1) {
			uint64_t end = at + 1 < stays.count ? stay[1].start : to;
			struct turn turn = turn_of(log, stay, start, end);
			deliver_turn(division, turn, start,
			             limit_behind(division, stay, turn.thread));
			start = end;
			continue;
		}
		struct turns turns = crowds_turns(&log->crowds, queued->cpu,
		                                  (struct stays){stay, size}, whole_turn, log);
		for (size_t i = 0; i < turns.count; start += turns.items[i++].ns)
			deliver_turn(division, turns.items[i], start, THROTTLE_NONE);
	}
}

static bool can_have_quota(const struct division *division)
{
	const struct trace *trace = division->log->trace;
	return division->standing && !is_real_time(division) &&
	       strcmp(capture_cgroup(trace->info, division->standing->cgroup) ?: "", "/") != 0;
}

void cpu_log_divide(struct cpu_log *log, const struct queued_time *queued, struct window window,
                    runnable_share_fn *deliver, void *context)
{
	struct division division = {log, queued, .deliver = deliver, .context = context};
	uint64_t ns = queued->end - queued->start;
	uint64_t from = MAX(queued->start, window.from), to = MIN(queued->end, window.to);
	if (ns >= SHORTEST_IDLE_SPAN_NS)
		division.standing = cpu_log_standing(log, queued->thread, queued->start);
	bool has_quota = division.has_quota = can_have_quota(&division);
	division.may_be_throttling =
		has_quota && ns >= DOUBTFUL_WAIT_NS && !log->quotas.knows_refills;
	struct holdup idling = division.standing && !is_real_time(&division)
	                               ? find_idling(&division)
	                               : (struct holdup){0};
	while (from < to) {
		/* The next suspected time, in which idling counts before a refill. */
		const struct holdup *refilled =
			has_quota ? quotas_holdup_after(&log->quotas, division.standing->group,
		                                        queued->cpu, from)
				  : NULL;
		/* A thread that ran before the refill was not held back. */
		struct holdup next = refilled && refilled->end <= queued->end
		                             ? *refilled
		                             : (struct holdup){to, to, 0};
		if (from < idling.end && idling.start <= MAX(from, next.start))
			next = idling;
		else if (from < idling.end)
			next.end = MIN(next.end, idling.start);

		bool is_within = next.start <= from;
		uint64_t until = MIN(is_within ? next.end : next.start, to);
		division.suspicion = is_within ? next.suspicion : 0;
		division.is_idling = is_within && next.suspicion == idling.suspicion;
		divide_by_occupant(&division, from, until);
		from = until;
	}
}

void cpu_log_settle(const struct cpu_log *log, struct runnable_share *share)
{
	if (share->suspicion)
		quotas_settle(&log->quotas, share);
}
