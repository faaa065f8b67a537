#include "trace/cpus/runnable.h"

#include "base/time_search.h"

/* A CPU that idles this long with a thread in its queue has passed the thread over. */
#define PASSED_OVER_NS (2 * NS_PER_MS)

/* A wakeup may be recorded this long before the thread is in the queue. */
#define ENQUEUING_NS (200 * NS_PER_US)

/* A quota's shortest usual period. Any busy CPU makes threads wait for less. */
#define DOUBTFUL_WAIT_NS (10 * NS_PER_MS)

struct division {
	struct cpu_log *log;
	const struct queued_time *queued;
	const struct standing *standing; /* may be NULL */
	runnable_share_fn *deliver;
	void *context;
	bool may_be_throttling;
	uint32_t suspicion; /* of the part being divided */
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

/* Whether the CPU chose what to do from `start` to `end` with the thread in its queue. */
static bool passes_over(const struct queued_time *queued, uint64_t start, uint64_t end)
{
	return !queued->has_moved &&
	       start >= queued->start + (queued->is_woken ? ENQUEUING_NS : 0) &&
	       MIN(end, queued->end) >= start + PASSED_OVER_NS;
}

static bool was_left_by_member(const struct division *division, const struct idle_span *span)
{
	const struct queued_time *queued = division->queued;
	return span->leaver != NO_THREAD && is_of_same_group(division, span->leaver, span->start) &&
	       window_clip((struct window){queued->start, queued->end}, span->start, span->end) >=
	               SHORTEST_IDLE_SPAN_NS;
}

/* The part of the wait in which its own CPU was seen to idle. */
static struct absence find_idling(const struct division *division)
{
	struct cpu_log *log = division->log;
	const struct queued_time *queued = division->queued;
	struct idle_spans spans =
		idleness_spans(&log->idleness, queued->cpu, queued->start, queued->end);
	if (!spans.count)
		return (struct absence){0};
	const struct idle_span *first = spans.items, *last = first;
	bool is_certain = false, is_passed_over = false;
	/* The first and the latest few decide, however many there are. */
	for (size_t i = 0; i < spans.count;
	     i = MAX(i + 1, spans.count - MIN(spans.count, MAX_EXACT_OCCUPANTS))) {
		const struct idle_span *span = &spans.items[i];
		bool was_left = was_left_by_member(division, span),
		     passes = passes_over(queued, span->start, span->end);
		is_certain |= was_left;
		is_passed_over |= passes;
		last = was_left || passes ? span : last;
	}
	struct absence idling = {MIN(last->end, queued->end), MAX(first->start, queued->start), 0};
	/* A thread that is woken on an idle CPU may also wait for a hypervisor. */
	bool is_woken_in_vain = queued->is_woken && !queued->has_moved &&
	                        log->trace->info->scope != SCOPE_TASKS &&
	                        idling.end - idling.start >= PASSED_OVER_NS;
	if (!is_certain && !is_passed_over && !is_woken_in_vain)
		return (struct absence){0};
	if (is_passed_over && !log->is_finished)
		quotas_note_passing_over(&log->quotas, division->standing->group, idling.start,
		                         idling.end);
	idling.suspicion = quotas_suspicion(&log->quotas, division->standing->group,
	                                    is_certain ? CLASS_CERTAIN : CLASS_IDLE_CPU);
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

/* A recording of some tasks does not see an untraced thread leave. */
static bool is_known_occupant(const struct division *division, const struct stay *stay)
{
	const struct trace *trace = division->log->trace;
	return stay && stay_is_of_thread(stay) && stay->thread != division->queued->thread &&
	       (trace->info->scope != SCOPE_TASKS ||
	        scheduler_thread(trace->scheduler, stay->thread)->is_traced);
}

/* `stay` is NULL if the CPU's occupant is not known; it lasted until `stay_end`. */
static void deliver_stay(const struct division *division, const struct stay *stay,
                         uint64_t stay_end, uint64_t start, uint64_t end)
{
	struct cpu_log *log = division->log;
	const struct queued_time *queued = division->queued;
	struct runnable_share share = {.start = start,
	                               .end = end,
	                               .cpu = queued->cpu,
	                               .occupant = NO_THREAD,
	                               .idle_cpu = UNKNOWN_ID,
	                               .may_be_throttling = division->may_be_throttling,
	                               .suspicion = division->suspicion};
	bool is_idle = stay && stay->thread == IDLE_THREAD;
	bool is_known = is_known_occupant(division, stay);
	if (is_real_time(division) &&
	    (is_idle || (is_known && stay->priority >= FIRST_NORMAL_PRIORITY &&
	                 stay->priority != UNKNOWN_PRIORITY)) &&
	    passes_over(queued, stay->start, stay_end)) {
		share.cause = RUNNABLE_THROTTLED;
		share.evidence = THROTTLE_REAL_TIME;
	} else if (is_idle && queued->has_moved) {
		/* One of the two CPUs had the thread in its queue, and the other idled. */
		share.cause = queued->is_woken ? RUNNABLE_PINNED : RUNNABLE_UNKNOWN;
		share.idle_cpu = queued->is_woken ? queued->cpu : UNKNOWN_ID;
		share.cpu = UNKNOWN_ID;
	} else if (is_idle) {
		share.cause = RUNNABLE_WAKING_CPU;
	} else if (is_known) {
		if (share.suspicion && is_of_same_group(division, stay->thread, start))
			share.suspicion = 0;
		share.occupant = stay->thread;
		share.cause = RUNNABLE_CONTENDED;
		struct spare_time spare = cpu_log_spare(log, start, end);
		if (spare.ns) {
			struct runnable_share pinned = share;
			pinned.cause = RUNNABLE_PINNED;
			pinned.idle_cpu =
				spare.idle_cpu == queued->cpu ? UNKNOWN_ID : spare.idle_cpu;
			pinned.end = share.start = start + spare.ns;
			deliver_share(division, &pinned);
		}
	}
	if (share.suspicion)
		share.cpu = queued->cpu;
	deliver_share(division, &share);
}

static uint64_t end_of(struct stays stays, size_t index, uint64_t otherwise)
{
	return index + 1 < stays.count ? stays.items[index + 1].start : otherwise;
}

static void divide_by_occupant(const struct division *division, uint64_t from, uint64_t to)
{
	const struct queued_time *queued = division->queued;
	if (queued->asks_only_throttling && !division->suspicion && !is_real_time(division)) {
		deliver_stay(division, NULL, to, from, to);
		return;
	}
	struct stays stays = occupancy_between(&division->log->occupancy, queued->cpu, from, to);
	uint64_t seen = stays.count ? MIN(MAX(from, stays.items[0].start), to) : to;
	if (from < seen)
		deliver_stay(division, NULL, seen, from, seen);
	if (seen == to)
		return;
	if (stays.count <= MAX_EXACT_OCCUPANTS) {
		for (size_t i = 0; i < stays.count; i++)
			if (end_of(stays, i, to) > MAX(stays.items[i].start, from))
				deliver_stay(division, &stays.items[i], end_of(stays, i, to),
				             MAX(stays.items[i].start, from), end_of(stays, i, to));
		return;
	}
	/* Each part is looked at in an arbitrary place, since threads take turns in a fixed order.
	 */
	uint64_t length = (to - seen) / MAX_EXACT_OCCUPANTS;
	size_t at = 0;
	for (int part = 0; part < MAX_EXACT_OCCUPANTS; part++) {
		uint64_t start = seen + part * length,
			 end = part + 1 < MAX_EXACT_OCCUPANTS ? start + length : to;
		if (start == end)
			continue;
		at = vec_first_later(&stays, at, start + scatter(start) % (end - start)) - 1;
		deliver_stay(division, &stays.items[at], end_of(stays, at, to), start, end);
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
	bool has_quota = can_have_quota(&division);
	division.may_be_throttling =
		has_quota && ns >= DOUBTFUL_WAIT_NS && !log->quotas.knows_refills;
	struct absence idling = has_quota ? find_idling(&division) : (struct absence){0};
	while (from < to) {
		/* The next suspected time, in which idling counts before a refill. */
		const struct absence *refilled =
			has_quota ? quotas_absence_after(&log->quotas, division.standing->group,
		                                         queued->cpu, from)
				  : NULL;
		struct absence next = refilled ? *refilled : (struct absence){to, to, 0};
		if (from < idling.end && idling.start <= MAX(from, next.start))
			next = idling;
		else if (from < idling.end)
			next.end = MIN(next.end, idling.start);

		bool is_within = next.start <= from;
		uint64_t until = MIN(is_within ? next.end : next.start, to);
		division.suspicion = is_within ? next.suspicion : 0;
		divide_by_occupant(&division, from, until);
		from = until;
	}
}

void cpu_log_settle(const struct cpu_log *log, struct runnable_share *share)
{
	if (share->suspicion)
		quotas_settle(&log->quotas, share);
}
