#include "trace/cpus/quotas.h"

#include <math.h>

#include "base/text.h"
#include "base/time_search.h"
#include "sched/scheduler.h"

#define SHORTEST_ABSENCE_NS (2 * NS_PER_MS)
#define DEFAULT_PERIOD_NS (100 * NS_PER_MS)

/* After a refill, a group may still wait for a tick and for the threads that ran meanwhile. */
#define LONGEST_LATENESS_NS (25 * NS_PER_MS)
#define LEAST_LATENESS_NS (500 * NS_PER_US)

/*
 * An absence that ends a time L after a refill with period P scores ln(P / L), and every absence
 * costs ABSENCE_COST. Chance alone scores 1 on average, so it loses in the long run.
 */
#define ABSENCE_COST 1.3
#define CONFIRMING_SCORE 5.0
#define DOUBTFUL_SCORE 1.5

/* A second timer that scores this share of the best one's fits as well. */
#define RIVAL_SHARE 0.7

/* A CPU also seems to pass a thread over that was away on another, but briefly and seldom. */
#define LONG_PASSING_OVER_NS (10 * NS_PER_MS)
enum { CONFIRMING_PASSINGS_OVER = 3 };

enum { RECENT_REFILLS = 32, RECENT_GAPS = 9 };

struct class_range {
	unsigned first, last;
};

struct group_key {
	uint32_t cgroup;
	int32_t pid;
};

struct suspicion_key {
	group_id group;
	uint32_t class;
};

struct quota_group {
	thread_id member;
	uint64_t absences[CLASS_COUNT];
	uint32_t leading_fit; /* plus one */
	bool left_cpu_idle;
	uint64_t passings_over, passed_over_until;

	/* Known at the end. */
	double score, rival_score;
	struct class_range classes; /* of the absences that the best timer explains */
	uint32_t timer;
	const char *limited_cgroup;
};

struct group_queue {
	group_id group;
	int32_t cpu;
	uint32_t waiting;
	bool is_running;
	uint64_t absent_since;
	VEC(struct absence) absences;

	uint64_t counted_start, counted_end,
		earlier_end; /* the latest throttling, and the one before */
	uint64_t ns[CLASS_COUNT], periods[CLASS_COUNT];
};

struct period_timer {
	uint64_t latest, period_ns;
	uint64_t gaps[RECENT_GAPS], gap_count;
};

struct refill {
	uint64_t time;
	uint32_t timer;
};

/* How well one timer explains one group's absences. */
struct timer_fit {
	group_id group;
	uint32_t timer;
	double scores[CLASS_COUNT];
};

void quotas_deinit(struct quotas *quotas)
{
	VEC_EACH (queue, &quotas->queues)
		vec_deinit(&queue->absences);
	interner_deinit(&quotas->group_keys);
	interner_deinit(&quotas->suspicion_keys);
	vec_deinit(&quotas->groups);
	vec_deinit(&quotas->queues);
	vec_deinit(&quotas->timers);
	vec_deinit(&quotas->fits);
	vec_deinit(&quotas->refills);
	vec_deinit(&quotas->queue_of_thread);
	int_map_deinit(&quotas->queue_places);
	int_map_deinit(&quotas->timer_places);
	int_map_deinit(&quotas->fit_places);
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

uint32_t quotas_suspicion(struct quotas *quotas, group_id group, unsigned class)
{
	struct suspicion_key key = {group, class};
	return intern(&quotas->suspicion_keys, BYTES_OF(key)) + 1;
}

static struct suspicion_key key_of(const struct quotas *quotas, uint32_t suspicion)
{
	return *(const struct suspicion_key *)interner_key(&quotas->suspicion_keys, suspicion - 1)
	                .data;
}

static struct group_queue *queue_of(struct quotas *quotas, group_id group, int32_t cpu)
{
	size_t count = quotas->queues.count;
	size_t place = int_map_place(&quotas->queue_places, pair_key(group, cpu));
	if (place == count)
		vec_push(&quotas->queues, (struct group_queue){.group = group, .cpu = cpu});
	return &quotas->queues.items[place];
}

/* A timer may fire late, and stops while its group is idle. */
static uint64_t median_gap(const struct period_timer *timer)
{
	size_t count = MIN(timer->gap_count, RECENT_GAPS);
	uint64_t median = 0;
	for (size_t i = 0; i < count; i++) {
		size_t shorter = 0;
		for (size_t j = 0; j < count; j++)
			shorter += timer->gaps[j] < timer->gaps[i];
		median = shorter <= (count - 1) / 2 ? MAX(median, timer->gaps[i]) : median;
	}
	return median;
}

void quotas_refill(struct quotas *quotas, uint64_t timer, uint64_t time)
{
	uint32_t place = int_map_place(&quotas->timer_places, timer);
	struct period_timer *known = vec_slot(&quotas->timers, place);
	if (known->latest)
		known->gaps[known->gap_count++ % RECENT_GAPS] = time - known->latest;
	known->period_ns = median_gap(known);
	known->latest = time;
	vec_forget(&quotas->refills, RECENT_REFILLS);
	vec_push(&quotas->refills, (struct refill){time, place});
}

void quotas_enqueue(struct quotas *quotas, thread_id thread, group_id group, int32_t cpu,
                    uint64_t time)
{
	quotas_dequeue(quotas, thread, DEQUEUED_UNSEEN, time);
	struct group_queue *queue = queue_of(quotas, group, cpu);
	if (!queue->waiting++)
		queue->absent_since = time;
	*vec_slot(&quotas->queue_of_thread, thread) = queue - quotas->queues.items + 1;
}

void quotas_set_running(struct quotas *quotas, group_id group, int32_t cpu, bool is_running,
                        uint64_t time)
{
	struct group_queue *queue = queue_of(quotas, group, cpu);
	queue->is_running = is_running;
	queue->absent_since = time;
}

/* The score of the run of classes that has the highest. Longer or shorter waits have other causes.
 */
static double best_score(const struct quotas *quotas, const struct timer_fit *fit,
                         struct class_range *classes)
{
	const uint64_t *absences = quotas->groups.items[fit->group].absences;
	double sum = 0, best = 0;
	for (unsigned class = FIRST_ABSENCE_CLASS, first = class; class < CLASS_COUNT; class ++) {
		if (sum <= 0) {
			sum = 0;
			first = class;
		}
		sum += fit->scores[class] - ABSENCE_COST * (double)absences[class];
		if (sum > best) {
			best = sum;
			*classes = (struct class_range){first, class};
		}
	}
	return best;
}

/* Scores the timers that may have ended an absence. Returns when the likeliest expired, or 0. */
static uint64_t find_refill(struct quotas *quotas, group_id id, uint64_t start, uint64_t end,
                            unsigned class)
{
	struct quota_group *group = &quotas->groups.items[id];
	struct class_range unused;
	double leading =
		group->leading_fit
			? best_score(quotas, &quotas->fits.items[group->leading_fit - 1], &unused)
			: 0;
	double best = -1;
	uint64_t found = 0, latest_lateness = MIN((end - start) / 4 * 3, LONGEST_LATENESS_NS);
	SCOPED(int_map) seen = {0};
	for (size_t i = quotas->refills.count; i-- > 0;) {
		const struct refill *refill = &quotas->refills.items[i];
		if (end - refill->time > latest_lateness)
			break;
		if (int_map_get(&seen, refill->timer))
			continue;
		int_map_set(&seen, refill->timer, 1);
		size_t place = int_map_place(&quotas->fit_places, pair_key(id, refill->timer));
		struct timer_fit *fit = vec_slot(&quotas->fits, place);
		fit->group = id;
		fit->timer = refill->timer;
		uint64_t period =
			quotas->timers.items[refill->timer].period_ns ?: DEFAULT_PERIOD_NS;
		fit->scores[class] +=
			log((double)period / (double)MAX(end - refill->time, LEAST_LATENESS_NS));

		double score = best_score(quotas, fit, &unused);
		bool is_outdone = leading >= CONFIRMING_SCORE && score < RIVAL_SHARE * leading;
		if (score > best && !is_outdone) {
			best = score;
			found = refill->time;
		}
		if (score > leading) {
			leading = score;
			group->leading_fit = place + 1;
		}
	}
	return found;
}

void quotas_dequeue(struct quotas *quotas, thread_id thread, enum dequeuing how, uint64_t time)
{
	uint32_t *place = vec_slot(&quotas->queue_of_thread, thread);
	if (!*place)
		return;
	struct group_queue *queue = &quotas->queues.items[*place - 1];
	*place = 0;
	queue->waiting--;
	uint64_t start = queue->absent_since;
	if (how == DEQUEUED_UNSEEN || queue->is_running || time < start + SHORTEST_ABSENCE_NS)
		return;
	queue->absent_since = time;

	unsigned doublings = 63 - __builtin_clzll((time - start) / SHORTEST_ABSENCE_NS);
	unsigned class = MIN(FIRST_ABSENCE_CLASS + doublings, CLASS_COUNT - 1);
	uint64_t end = time;
	if (how == DEQUEUED_TO_RUN) {
		quotas->groups.items[queue->group].absences[class]++;
		end = find_refill(quotas, queue->group, start, time, class);
	}
	if (!end)
		return;
	if (quotas->kept)
		vec_forget(&queue->absences, quotas->kept);
	vec_push(&queue->absences,
	         (struct absence){end, start, quotas_suspicion(quotas, queue->group, class)});
}

const struct absence *quotas_absence_after(const struct quotas *quotas, group_id group, int32_t cpu,
                                           uint64_t time)
{
	uint64_t place = int_map_get(&quotas->queue_places, pair_key(group, cpu));
	if (!place)
		return NULL;
	const struct group_queue *queue = &quotas->queues.items[place - 1];
	size_t at = vec_first_later(&queue->absences, queue->absences.count, time);
	return at < queue->absences.count ? &queue->absences.items[at] : NULL;
}

void quotas_note_passing_over(struct quotas *quotas, group_id id, uint64_t start, uint64_t end)
{
	struct quota_group *group = &quotas->groups.items[id];
	if (end - start < LONG_PASSING_OVER_NS || start < group->passed_over_until)
		return;
	group->passings_over++;
	group->passed_over_until = end;
}

void quotas_count(struct quotas *quotas, uint32_t suspicion, int32_t cpu, uint64_t start,
                  uint64_t end, bool is_selected)
{
	struct suspicion_key key = key_of(quotas, suspicion);
	quotas->groups.items[key.group].left_cpu_idle |= key.class == CLASS_CERTAIN;
	if (!is_selected)
		return;
	/* Waits come in the order of their ends, so a later one may reach further back. */
	struct group_queue *queue = queue_of(quotas, key.group, cpu);
	if (start > queue->counted_end) {
		queue->earlier_end = queue->counted_end;
		queue->counted_start = queue->counted_end = start;
		queue->periods[key.class]++;
	}
	if (end <= queue->earlier_end)
		return;
	start = MIN(MAX(start, queue->earlier_end), queue->counted_start);
	end = MAX(end, queue->counted_end);
	queue->ns[key.class] += end - start - (queue->counted_end - queue->counted_start);
	queue->counted_start = start;
	queue->counted_end = end;
}

static bool is_timed(const struct quota_group *group)
{
	return group->score >= CONFIRMING_SCORE;
}

static bool is_explained(const struct quota_group *group, unsigned class)
{
	return class >= group->classes.first && class <= group->classes.last && group->score > 0;
}

static bool is_confirmed(const struct quotas *quotas, const struct quota_group *group,
                         unsigned class)
{
	if (class >= FIRST_ABSENCE_CLASS)
		return is_timed(group) && is_explained(group, class);
	return group->left_cpu_idle || is_timed(group) ||
	       (!quotas->knows_refills && group->passings_over >= CONFIRMING_PASSINGS_OVER);
}

static enum throttle_evidence evidence_of(const struct quota_group *group)
{
	return is_timed(group) ? THROTTLE_PERIOD_TIMER : THROTTLE_IDLE_CPU;
}

static void choose_timers(struct quotas *quotas)
{
	VEC_EACH (fit, &quotas->fits) {
		struct quota_group *group = &quotas->groups.items[fit->group];
		struct class_range classes = {0};
		double score = best_score(quotas, fit, &classes);
		group->rival_score = MAX(group->rival_score, MIN(score, group->score));
		if (score > group->score) {
			group->score = score;
			group->classes = classes;
			group->timer = fit->timer;
		}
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
	return group->limited_cgroup && is_timed(group) &&
	       group->rival_score < RIVAL_SHARE * group->score;
}

/* Cgroups that wait for the same timer are held back by a limit above them all. */
static void find_limits(struct quotas *quotas, const struct capture_info *info,
                        const struct scheduler *scheduler)
{
	AUTO_FREE const char **limit_of_timer = NEW_ARRAY(const char *, quotas->timers.count);
	for (group_id id = 0; id < quotas->groups.count; id++) {
		struct quota_group *group = &quotas->groups.items[id];
		const struct group_key *key =
			(const void *)interner_key(&quotas->group_keys, id).data;
		group->limited_cgroup = capture_cgroup(
			info, key->cgroup ?: scheduler_thread(scheduler, group->member)->cgroup);
		if (!has_own_timer(group))
			continue;
		const char **limit = &limit_of_timer[group->timer];
		*limit = *limit ? common_ancestor(&quotas->names, *limit, group->limited_cgroup)
		                          ?: *limit
		                : group->limited_cgroup;
	}
	VEC_EACH (group, &quotas->groups)
		if (has_own_timer(group) && slice_starts_with(slice_of(group->limited_cgroup),
		                                              limit_of_timer[group->timer]))
			group->limited_cgroup = limit_of_timer[group->timer];
}

void quotas_finish(struct quotas *quotas, const struct capture_info *info,
                   const struct scheduler *scheduler, struct throttlings *throttlings)
{
	choose_timers(quotas);
	find_limits(quotas, info, scheduler);
	SCOPED(interner) listed = {0};
	size_t first = throttlings->list.count;
	VEC_EACH (queue, &quotas->queues) {
		const struct quota_group *group = &quotas->groups.items[queue->group];
		const struct thread *member = scheduler_thread(scheduler, group->member);
		struct throttling throttling = {
			.cgroup = group->limited_cgroup,
			.comm = scheduler_comm(scheduler, member->comm),
			.pid = member->pid,
			.cpu = queue->cpu,
			.period_ns =
				is_timed(group) ? quotas->timers.items[group->timer].period_ns : 0,
			.evidence = evidence_of(group),
		};
		for (unsigned class = 0; class < CLASS_COUNT; class ++) {
			throttling.ns += is_confirmed(quotas, group, class) ? queue->ns[class] : 0;
			throttling.periods +=
				is_confirmed(quotas, group, class) ? queue->periods[class] : 0;
		}
		if (!throttling.ns)
			continue;
		/* The cgroups under one limit are throttled at the same times. */
		AUTO_FREE char *key =
			string_format("%d %u %s", queue->cpu, throttling.cgroup ? 0 : queue->group,
		                      throttling.cgroup ?: "");
		struct throttling *known =
			vec_slot(&throttlings->list, first + intern(&listed, slice_of(key)));
		if (throttling.ns > known->ns)
			*known = throttling;
	}
}

void quotas_settle(const struct quotas *quotas, struct runnable_share *share)
{
	struct suspicion_key key = key_of(quotas, share->suspicion);
	const struct quota_group *group = &quotas->groups.items[key.group];
	if (is_confirmed(quotas, group, key.class))
		*share = (struct runnable_share){.start = share->start,
		                                 .end = share->end,
		                                 .cause = RUNNABLE_THROTTLED,
		                                 .cpu = share->cpu,
		                                 .occupant = NO_THREAD,
		                                 .idle_cpu = UNKNOWN_ID,
		                                 .evidence = evidence_of(group),
		                                 .throttled_cgroup = group->limited_cgroup,
		                                 .suspicion = share->suspicion};
	else if (group->score >= DOUBTFUL_SCORE && is_explained(group, key.class))
		share->may_be_throttling = true;
}
