#include "trace/cpus/quotas.h"

#include "base/time_search.h"
#include "sched/scheduler.h"

/*
 * Since Linux 6.18 a thread that wakes in a throttled group still runs, until it returns to user
 * mode. One that leaves runnable after less than this does not show that its group had quota.
 */
#define BRIEF_RUN_NS NS_PER_MS

/* Some stay in the kernel for longer, or sleep there. So many brief runs make up for one such. */
enum { BRIEF_RUNS_PER_EXCUSE = 2, MOST_BRIEF_RUNS = 6 };

/* A CPU also seems to pass a thread over that was away on another, but briefly and seldom. */
#define LONG_PASSING_OVER_NS (10 * NS_PER_MS)
enum { CONFIRMING_PASSINGS_OVER = 3 };

/* Throttling goes on through a gap that is well under the least quota. */
#define SPAN_GAP_NS (500 * NS_PER_US)
enum { RECENT_SPANS = 16 };

struct group_key {
	uint32_t cgroup;
	int32_t pid;
};

struct quota_group {
	uint64_t held_up_until; /* the latest end of a holdup on any CPU */
	thread_id member;
	struct timer_fits fits;
	bool left_cpu_idle, saw_stack;
	uint64_t passings_over, passed_over_until;
	int64_t refilled_idlings; /* those during which some quota was refilled, less the others */

	/* Known at the end. */
	group_id settled; /* the group that it turned out to be a part of, mostly itself */
	struct timer_choice timer;
	enum throttle_evidence evidence;
	const char *limited_cgroup;
};

struct group_queue {
	group_id group;
	int32_t cpu;
	uint32_t waiting;
	bool is_running;
	uint8_t brief_runs; /* in this holdup, and not yet spent on an excuse */
	uint64_t held_up_since;
	VEC(struct holdup) holdups;
};

/* A member's time on a CPU. */
struct group_run {
	optional_id queue; /* unless none runs */
	thread_id thread;
	uint64_t start;
	bool leaves_others_waiting;
	enum holdup_end ending;
};

/* The suspected time of a group on a CPU. */
struct queue_count {
	group_id group;
	int32_t cpu;
	VEC(struct counted_span {
		uint64_t end;
		uint64_t start;
		unsigned class; /* under which it counts as a period */
		bool is_period;
	}) spans; /* the latest, apart and in order */
	uint64_t forgotten_until;
	uint64_t ns[CLASS_COUNT];
	uint32_t periods[CLASS_COUNT];
};

void quotas_deinit(struct quotas *quotas)
{
	VEC_EACH (queue, &quotas->queues)
		vec_deinit(&queue->holdups);
	VEC_EACH (group, &quotas->groups)
		vec_deinit(&group->fits.list);
	VEC_EACH (count, &quotas->counts)
		vec_deinit(&count->spans);
	refills_deinit(&quotas->refills);
	interner_deinit(&quotas->group_keys);
	vec_deinit(&quotas->groups);
	vec_deinit(&quotas->queues);
	vec_deinit(&quotas->counts);
	vec_deinit(&quotas->members);
	vec_deinit(&quotas->runs);
	int_map_deinit(&quotas->queue_places);
	int_map_deinit(&quotas->count_places);
	arena_deinit(&quotas->names);
}

group_id quotas_group(struct quotas *quotas, const struct thread *thread, thread_id id)
{
	struct group_key key = {thread->cgroup, 0};
	if (thread->cgroup == NO_CGROUP)
		key.pid = thread->pid > 0 ? thread->pid : thread->global_tid;
	group_id group = intern(&quotas->group_keys, BYTES_OF(key));
	vec_slot(&quotas->groups, group)->member = id;
	return group;
}

static struct group_key key_of(const struct quotas *quotas, group_id id)
{
	return *(const struct group_key *)interner_key(&quotas->group_keys, id).data;
}

static group_id suspected_group(uint32_t suspicion)
{
	return (suspicion - 1) / CLASS_COUNT;
}

static unsigned suspected_class(uint32_t suspicion)
{
	return (suspicion - 1) % CLASS_COUNT;
}

static struct group_queue *queue_of(struct quotas *quotas, group_id group, int32_t cpu)
{
	size_t count = quotas->queues.count;
	size_t place = int_map_place(&quotas->queue_places, pair_key(group, cpu));
	if (place == count)
		vec_push(&quotas->queues, (struct group_queue){.group = group, .cpu = cpu});
	return &quotas->queues.items[place];
}

/* A thread mostly stays where it was, which saves a search. */
static struct group_queue *join_queue(struct quotas *quotas, struct group_member *member,
                                      group_id group, int32_t cpu)
{
	struct group_queue *queue =
		holds_id(member->queue) ? &quotas->queues.items[id_in(member->queue)] : NULL;
	if (queue && queue->group == group && queue->cpu == cpu)
		return queue;
	queue = queue_of(quotas, group, cpu);
	member->queue = optional_of(queue - quotas->queues.items);
	member->ending = ENDED_NO_HOLDUP;
	return queue;
}

void quotas_prefetch(const void *context, thread_id thread)
{
	const struct quotas *quotas = context;
	uint32_t queue =
		thread < quotas->members.count ? id_in(quotas->members.items[thread].queue) : NO_ID;
	if (queue != NO_ID)
		prefetch_bytes(&quotas->queues.items[queue], sizeof(struct group_queue));
}

static void restart_holdup(struct group_queue *queue, uint64_t time)
{
	queue->held_up_since = time;
	queue->brief_runs = 0;
}

void quotas_enqueue(struct quotas *quotas, thread_id thread, group_id group, int32_t cpu,
                    bool is_woken, uint64_t time)
{
	quotas_dequeue(quotas, thread, DEQUEUED_UNSEEN, time);
	struct group_member *member = &quotas->members.items[thread];
	struct group_queue *queue = join_queue(quotas, member, group, cpu);
	if (!queue->waiting++ && !queue->is_running)
		restart_holdup(queue, time);
	member->is_waiting = true;
	member->ran_ns = is_woken ? 0 : member->ran_ns;
}

/* It takes the place of those that it overlaps, which brief runs had cut short. */
static void add_holdup(struct quotas *quotas, struct group_queue *queue, struct holdup holdup)
{
	while (queue->holdups.count &&
	       queue->holdups.items[queue->holdups.count - 1].end > holdup.start)
		queue->holdups.count--;
	if (quotas->kept)
		vec_forget(&queue->holdups, quotas->kept);
	vec_push(&queue->holdups, holdup);
	uint64_t *until = &quotas->groups.items[queue->group].held_up_until;
	*until = MAX(*until, holdup.end);
}

void quotas_dequeue(struct quotas *quotas, thread_id thread, enum dequeuing how, uint64_t time)
{
	struct group_member *member = vec_slot(&quotas->members, thread);
	if (!member->is_waiting)
		return;
	struct group_queue *queue = &quotas->queues.items[id_in(member->queue)];
	member->is_waiting = false;
	member->ending = ENDED_NO_HOLDUP;
	queue->waiting--;
	uint64_t start = queue->held_up_since, end = time;
	if (how == DEQUEUED_UNSEEN || queue->is_running || time - start < SHORTEST_HOLDUP_NS)
		return;
	if (how == DEQUEUED_TO_RUN) {
		end = refills_weigh(&quotas->refills, &quotas->groups.items[queue->group].fits,
		                    start, time);
		member->ending = end ? ENDED_AFTER_REFILL : ENDED_WITHOUT_REFILL;
	}
	if (end)
		add_holdup(quotas, queue,
		           (struct holdup){end, start,
		                           quotas_suspicion(queue->group,
		                                            FIRST_HOLDUP_CLASS +
		                                                    length_class(time - start))});
}

void quotas_begin_run(struct quotas *quotas, thread_id thread, group_id group, int32_t cpu,
                      uint64_t time)
{
	quotas_dequeue(quotas, thread, DEQUEUED_UNSEEN, time);
	struct group_member *member = &quotas->members.items[thread];
	/* Having moved, it cannot show any more of the queue that it came from. */
	if (member->ending != ENDED_NO_HOLDUP &&
	    quotas->queues.items[id_in(member->queue)].cpu != cpu)
		restart_holdup(&quotas->queues.items[id_in(member->queue)], time);
	struct group_queue *queue = join_queue(quotas, member, group, cpu);
	queue->is_running = true;
	*vec_slot(&quotas->runs, cpu) =
		(struct group_run){member->queue, thread, time, queue->waiting > 0, member->ending};
	member->ending = ENDED_NO_HOLDUP;
}

/* Whether a run leaves it likely that the group is throttled still. */
static bool is_passing_run(struct group_queue *queue, const struct group_run *run, bool is_brief)
{
	if (is_brief) {
		queue->brief_runs += queue->brief_runs < MOST_BRIEF_RUNS;
		return true;
	}
	if (run->ending == ENDED_AFTER_REFILL || queue->brief_runs < BRIEF_RUNS_PER_EXCUSE)
		return false;
	queue->brief_runs -= BRIEF_RUNS_PER_EXCUSE;
	return true;
}

void quotas_end_run(struct quotas *quotas, int32_t cpu, bool is_runnable, uint64_t time)
{
	struct group_run *run = vec_slot(&quotas->runs, cpu);
	if (!holds_id(run->queue))
		return;
	struct group_queue *queue = &quotas->queues.items[id_in(run->queue)];
	run->queue = optional_of(NO_ID);
	queue->is_running = false;
	uint64_t *ran_ns = &quotas->members.items[run->thread].ran_ns;
	*ran_ns += time - run->start;
	if (!run->leaves_others_waiting ||
	    !is_passing_run(queue, run, is_runnable && *ran_ns < BRIEF_RUN_NS))
		restart_holdup(queue, time);
	else if (run->ending != ENDED_NO_HOLDUP)
		refills_unweigh(&quotas->refills, &quotas->groups.items[queue->group].fits,
		                queue->held_up_since, run->start);
}

void quotas_note_stack(struct quotas *quotas, group_id id, int32_t cpu, struct window wait,
                       bool shows_throttling)
{
	quotas->groups.items[id].saw_stack |= shows_throttling;
	if (quotas->knows_refills || !quotas_saw_stack(quotas, id))
		return;
	struct group_queue *queue = queue_of(quotas, id, cpu);
	size_t at = vec_first_later(&queue->holdups, queue->holdups.count, wait.from);
	if (at == queue->holdups.count)
		add_holdup(quotas, queue,
		           (struct holdup){wait.to, shows_throttling ? wait.from : wait.to,
		                           quotas_suspicion(id, CLASS_STACK)});
	else if (shows_throttling)
		queue->holdups.items[at].start = MIN(queue->holdups.items[at].start, wait.from);
}

bool quotas_saw_stack(const struct quotas *quotas, group_id id)
{
	return quotas->groups.items[id].saw_stack;
}

const struct holdup *quotas_holdup_after(const struct quotas *quotas, group_id group, int32_t cpu,
                                         uint64_t time)
{
	if (quotas->groups.items[group].held_up_until <= time)
		return NULL;
	uint64_t place = int_map_get(&quotas->queue_places, pair_key(group, cpu));
	if (!place)
		return NULL;
	const struct group_queue *queue = &quotas->queues.items[place - 1];
	size_t at = vec_first_later(&queue->holdups, queue->holdups.count, time);
	return at < queue->holdups.count ? &queue->holdups.items[at] : NULL;
}

void quotas_note_passing_over(struct quotas *quotas, group_id id, uint64_t start, uint64_t end)
{
	struct quota_group *group = &quotas->groups.items[id];
	if (end - start < LONG_PASSING_OVER_NS || start < group->passed_over_until)
		return;
	group->passings_over++;
	group->passed_over_until = end;
}

void quotas_note_release(struct quotas *quotas, uint32_t suspicion, uint64_t start)
{
	if (suspected_class(suspicion) == CLASS_LEFT_IDLE)
		quotas->groups.items[suspected_group(suspicion)].refilled_idlings +=
			quotas->refills.latest >= start ? 1 : -1;
}

/* Waits come in the order of their ends, so a later one may join up spans that were apart. */
static void add_span(struct queue_count *count, struct counted_span span)
{
	if (span.start >= span.end)
		return;
	size_t first = vec_first_later(&count->spans, count->spans.count,
	                               span.start - MIN(span.start, SPAN_GAP_NS)),
	       end = first;
	unsigned class = span.class;
	for (; end < count->spans.count &&
	       count->spans.items[end].start - MIN(count->spans.items[end].start, SPAN_GAP_NS) <
	               span.end;
	     end++) {
		struct counted_span old = count->spans.items[end];
		count->ns[class] -= old.end - old.start;
		count->periods[old.class] -= old.is_period;
		span = (struct counted_span){MAX(span.end, old.end), MIN(span.start, old.start),
		                             MIN(span.class, old.class),
		                             span.is_period || old.is_period};
	}
	count->ns[class] += span.end - span.start;
	count->periods[span.class] += span.is_period;
	size_t later = count->spans.count - end;
	vec_reserve(&count->spans, first + 1 + later);
	memmove(count->spans.items + first + 1, count->spans.items + end, later * sizeof span);
	count->spans.items[first] = span;
	count->spans.count = first + 1 + later;
	if (count->spans.count == 2 * RECENT_SPANS) {
		count->forgotten_until = count->spans.items[RECENT_SPANS - 1].end;
		vec_forget(&count->spans, RECENT_SPANS);
	}
}

void quotas_count(struct quotas *quotas, uint32_t suspicion, int32_t cpu, uint64_t start,
                  uint64_t end, bool is_selected)
{
	group_id group = suspected_group(suspicion);
	unsigned class = suspected_class(suspicion);
	quotas->groups.items[group].left_cpu_idle |= class == CLASS_LEFT_IDLE;
	if (!is_selected)
		return;
	struct queue_count *count = vec_slot(
		&quotas->counts, int_map_place(&quotas->count_places, pair_key(group, cpu)));
	count->group = group;
	count->cpu = cpu;
	/* The kernel counts a period when it refills a throttled group. */
	bool is_period = !quotas->refills.latest ||
	                 (quotas->refills.latest >= start && end - start >= SHORTEST_HOLDUP_NS);
	add_span(count,
	         (struct counted_span){end, MAX(start, count->forgotten_until), class, is_period});
}

/* Once a stack has shown that the group has a quota, the timer has less to prove. */
static bool is_timed(const struct quota_group *group)
{
	return group->timer.fit >= (group->saw_stack ? FIT_WEAK : FIT_CONFIRMED);
}

static bool is_explained(const struct quota_group *group, unsigned class)
{
	return class >= FIRST_HOLDUP_CLASS + group->timer.first_class &&
	       class <= FIRST_HOLDUP_CLASS + group->timer.last_class;
}

static bool is_confirmed(const struct quotas *quotas, const struct quota_group *group,
                         unsigned class)
{
	if (class >= FIRST_HOLDUP_CLASS)
		return is_timed(group) && is_explained(group, class);
	return group->left_cpu_idle || group->saw_stack || is_timed(group) ||
	       (!quotas->knows_refills && group->passings_over >= CONFIRMING_PASSINGS_OVER);
}

/* The root cgroup has no quota, and a quota lets go when it is refilled. */
static enum throttle_evidence evidence_of(const struct quotas *quotas,
                                          const struct quota_group *group)
{
	if (is_timed(group))
		return THROTTLE_PERIOD_TIMER;
	if (group->saw_stack)
		return THROTTLE_KERNEL_STACK;
	bool is_root = group->limited_cgroup && strcmp(group->limited_cgroup, "/") == 0;
	return is_root || (quotas->knows_refills && group->refilled_idlings < 0)
	               ? THROTTLE_FORCED_IDLE
	               : THROTTLE_IDLE_CPU;
}

/* A thread's first wait may come before anything has shown its process or cgroup. */
static void choose_timers(struct quotas *quotas, const struct scheduler *scheduler)
{
	for (group_id id = 0; id < quotas->groups.count; id++) {
		thread_id member = quotas->groups.items[id].member;
		group_id settled =
			key_of(quotas, id).cgroup != NO_CGROUP
				? id
				: quotas_group(quotas, scheduler_thread(scheduler, member), member);
		struct quota_group *group = &quotas->groups.items[id];
		group->settled = settled;
		group->timer = refills_choose(&quotas->refills, &group->fits);
	}
	VEC_EACH (group, &quotas->groups) {
		const struct quota_group *whole = &quotas->groups.items[group->settled];
		group->timer = is_timed(whole) ? whole->timer : group->timer;
		group->saw_stack |= whole->saw_stack;
		group->left_cpu_idle |= whole->left_cpu_idle;
		group->refilled_idlings =
			whole->left_cpu_idle ? whole->refilled_idlings : group->refilled_idlings;
	}
}

/* The innermost cgroup that holds both; NULL for the root, which has no quota. */
static const char *common_ancestor(struct arena *names, const char *a, const char *b)
{
	size_t shared = 0;
	for (size_t i = 0; i == 0 || (a[i - 1] && a[i - 1] == b[i - 1]); i++)
		if ((!a[i] || a[i] == '/') && (!b[i] || b[i] == '/'))
			shared = i;
	return shared ? arena_copy(names, (struct slice){a, shared}) : NULL;
}

/* Before Linux 6.4 the timers of all cgroups expire together, and then none can be told apart. */
static bool has_own_timer(const struct quota_group *group)
{
	return group->limited_cgroup && is_timed(group) && !group->timer.has_rival;
}

/*
 * Cgroups that wait for the same timer are held back by a limit above them all. One that shares no
 * ancestor with the timer's best fit more likely just takes turns with that.
 */
static void find_limits(struct quotas *quotas, const struct capture_info *info)
{
	struct limit {
		const char *cgroup;
		double score;
	};
	AUTO_FREE struct limit *limits = NEW_ARRAY(struct limit, quotas->refills.timers.count);
	VEC_EACH (group, &quotas->groups) {
		group->limited_cgroup = capture_cgroup(info, key_of(quotas, group->settled).cgroup);
		if (has_own_timer(group) && group->timer.score > limits[group->timer.timer].score)
			limits[group->timer.timer] =
				(struct limit){group->limited_cgroup, group->timer.score};
	}
	VEC_EACH (group, &quotas->groups) {
		if (!has_own_timer(group))
			continue;
		const char **limit = &limits[group->timer.timer].cgroup;
		const char *shared = common_ancestor(&quotas->names, *limit, group->limited_cgroup);
		*limit = shared ?: *limit;
		group->timer.fit = shared ? group->timer.fit : MIN(group->timer.fit, FIT_DOUBTFUL);
	}
	VEC_EACH (group, &quotas->groups) {
		group->evidence = evidence_of(quotas, group);
		if (group->evidence == THROTTLE_FORCED_IDLE)
			group->limited_cgroup = NULL;
		else if (has_own_timer(group) &&
		         slice_starts_with(slice_of(group->limited_cgroup),
		                           limits[group->timer.timer].cgroup))
			group->limited_cgroup = limits[group->timer.timer].cgroup;
	}
}

void quotas_finish(struct quotas *quotas, const struct capture_info *info,
                   const struct scheduler *scheduler, struct throttlings *throttlings)
{
	choose_timers(quotas, scheduler);
	find_limits(quotas, info);
	SCOPED(interner) listed = {0};
	size_t first = throttlings->list.count;
	VEC_EACH (count, &quotas->counts) {
		const struct quota_group *group = &quotas->groups.items[count->group];
		const struct thread *member = scheduler_thread(scheduler, group->member);
		struct throttling throttling = {
			.cgroup = group->limited_cgroup,
			.comm = scheduler_comm(scheduler, member->comm),
			.pid = member->pid,
			.cpu = count->cpu,
			.period_ns = is_timed(group) ? group->timer.period_ns : 0,
			.evidence = group->evidence,
		};
		for (unsigned class = 0; class < CLASS_COUNT; class ++) {
			throttling.ns += is_confirmed(quotas, group, class) ? count->ns[class] : 0;
			throttling.periods +=
				is_confirmed(quotas, group, class) ? count->periods[class] : 0;
		}
		if (!throttling.ns)
			continue;
		throttling.periods = MAX(throttling.periods, 1);
		/* The cgroups under one limit are throttled at the same times. */
		AUTO_FREE char *key = string_format("%d %u %s", count->cpu,
		                                    throttling.cgroup ? 0 : group->settled,
		                                    throttling.cgroup ?: "");
		struct throttling *known =
			vec_slot(&throttlings->list, first + intern(&listed, slice_of(key)));
		if (throttling.ns > known->ns)
			*known = throttling;
	}
}

bool quotas_confirm(const struct quotas *quotas, uint32_t suspicion)
{
	return is_confirmed(quotas, &quotas->groups.items[suspected_group(suspicion)],
	                    suspected_class(suspicion));
}

void quotas_settle(const struct quotas *quotas, struct runnable_share *share)
{
	const struct quota_group *group = &quotas->groups.items[suspected_group(share->suspicion)];
	unsigned class = suspected_class(share->suspicion);
	if (is_confirmed(quotas, group, class))
		*share = (struct runnable_share){.start = share->start,
		                                 .end = share->end,
		                                 .cause = RUNNABLE_THROTTLED,
		                                 .cpu = share->cpu,
		                                 .occupant = NO_THREAD,
		                                 .idle_cpu = UNKNOWN_ID,
		                                 .evidence = group->evidence,
		                                 .throttled_cgroup = group->limited_cgroup,
		                                 .suspicion = share->suspicion};
	else if (group->timer.fit >= FIT_DOUBTFUL && is_explained(group, class))
		share->may_be_throttling = true;
}
