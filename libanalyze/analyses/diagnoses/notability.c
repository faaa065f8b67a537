#include "notability.h"

/* Any machine makes a thread wait this long for a CPU. */
#define ORDINARY_QUEUEING_NS NS_PER_MS

/* Brief waits count after all, if they are so many as to take this share of a thread's time. */
#define STARVED_SHARE 0.6

#define OWN_CROWD_SHARE_OF_WORK 0.45

/* A lock is a pool's if its holders wait for work for this part of the rest, and hardly do else. */
enum { LEAST_IDLE_PART = 10, IDLE_PER_BUSY = 4 };

/* From nice 10 on, a thread is meant to get only what others leave. */
enum { BACKGROUND_PRIORITY = 130 };

void role_times_deinit(struct role_times *times)
{
	int_map_deinit(&times->of_role);
	int_map_deinit(&times->in_process);
}

static role_id role_of(const struct delays *delays, thread_id thread)
{
	return delays->parties.of_thread[thread].role;
}

static uint64_t process_key(const struct delays *delays, thread_id thread)
{
	return pair_key(role_of(delays, thread),
	                scheduler_thread(delays->history->trace->scheduler, thread)->pid);
}

void role_times_add(struct role_times *times, const struct delays *delays, thread_id thread,
                    uint64_t ns)
{
	uint64_t role = role_of(delays, thread), process = process_key(delays, thread);
	int_map_add(&times->of_role, role, ns);
	int_map_add(&times->in_process, process, ns);
}

void yardstick_deinit(struct yardstick *yardstick)
{
	role_times_deinit(&yardstick->working);
	int_map_deinit(&yardstick->idle_lock_ns);
	int_map_deinit(&yardstick->busy_lock_ns);
}

/* A supposed holder that sleeps on a futex, or with no stack, may still be in the queue. */
static bool shows_holders_work(struct history *history, const struct root *root)
{
	const struct past_interval *interval = root->slice.interval;
	return root->culprit != NO_THREAD &&
	       (!state_may_be_blocked(interval->state) ||
	        (interval->stack && history_reason(history, interval) != REASON_FUTEX));
}

void yardstick_add_lock_wait(struct yardstick *yardstick, const struct root *root)
{
	if (root->is_idle)
		int_map_add(&yardstick->idle_lock_ns, root->lock, root->ns);
	else if (root->kind == CAUSE_LOCK && shows_holders_work(yardstick->delays->history, root))
		int_map_add(&yardstick->busy_lock_ns, root->lock, root->ns);
}

bool is_idle_pool(const struct yardstick *yardstick, const struct cause_tally *tally,
                  uint32_t index)
{
	const struct tallied_cause *cause = &tally->causes.items[index];
	uint64_t idle_ns = int_map_get(&yardstick->idle_lock_ns, cause->lock);
	return cause->kind == CAUSE_LOCK &&
	       idle_ns > cause_tally_ns(tally, index) / LEAST_IDLE_PART &&
	       idle_ns / IDLE_PER_BUSY > int_map_get(&yardstick->busy_lock_ns, cause->lock);
}

bool is_ordinary_queueing(const struct yardstick *yardstick, const struct root *root)
{
	const struct delays *delays = yardstick->delays;
	const struct trace *trace = delays->history->trace;
	const struct time_slice *slice = &root->slice;
	uint64_t ns =
		slice->interval->end -
		interval_start(&delays->history->threads.items[slice->thread], slice->interval);
	if (ns < ORDINARY_QUEUEING_NS) {
		struct thread_totals totals = trace_thread_totals(trace, slice->thread);
		if ((double)states_runnable(totals.ns) <
		    STARVED_SHARE * (double)totals_span(&totals))
			return true;
	}
	if (root->culprit == NO_THREAD)
		return false;
	/* Its own server is working for it meanwhile. */
	if (parties_is_client(&delays->parties, slice->thread, root->culprit))
		return true;
	int32_t own = cpu_log_priority(trace->cpus, slice->thread, slice->start);
	bool yields = own < FIRST_NORMAL_PRIORITY
	                      ? ns < NOTABLE_WAIT_NS
	                      : own >= BACKGROUND_PRIORITY && own != UNKNOWN_PRIORITY;
	return yields && root->lock == NO_ID &&
	       cpu_log_priority(trace->cpus, root->culprit, slice->start) < own;
}

static bool is_notable(const struct yardstick *yardstick, enum cause_kind kind, uint64_t lost_ns,
                       uint64_t working_ns)
{
	if (yardstick->is_of_burst)
		return lost_ns >= LEAST_BURST_DELAY_NS &&
		       (double)lost_ns >= BURST_SHARE_OF_WORK * (double)working_ns;
	uint64_t of_window = MIN(yardstick->window_ns / NOTABLE_PART_OF_WINDOW, NOTABLE_SUM_NS),
		 of_work = working_ns / NOTABLE_PART_OF_WORK;
	if (kind == CAUSE_CPU_CONTENTION) {
		of_window *= 2;
		of_work = (uint64_t)(CPU_SHARE_OF_WORK * (double)working_ns);
	}
	/* A limit that is reached is a fault however much else the threads did. */
	return lost_ns >= MAX(of_window, LEAST_DELAY_NS) &&
	       (lost_ns >= of_work || kind == CAUSE_THROTTLED);
}

bool is_notable_loss(const struct yardstick *yardstick, enum cause_kind kind,
                     const struct role_times *lost, thread_id thread)
{
	uint64_t role = role_of(yardstick->delays, thread),
		 process = process_key(yardstick->delays, thread);
	return is_notable(yardstick, kind, int_map_get(&lost->of_role, role),
	                  int_map_get(&yardstick->working.of_role, role)) ||
	       is_notable(yardstick, kind, int_map_get(&lost->in_process, process),
	                  int_map_get(&yardstick->working.in_process, process));
}

static bool waited_behind_higher_priority(struct history *history,
                                          const struct tallied_victim *victim)
{
	uint64_t middle = victim->worst_start + (victim->worst_end - victim->worst_start) / 2;
	struct history_cursor cursor = history_seek(history, victim->thread, middle, middle + 1);
	struct time_slice slice;
	if (!history_next(&cursor, &slice) || !state_is_runnable(slice.interval->state))
		return false;
	thread_id front = history_runnable_at(history, &slice, middle).occupant;
	const struct cpu_log *cpus = history->trace->cpus;
	return front != NO_THREAD && cpu_log_priority(cpus, front, middle) <
	                                     cpu_log_priority(cpus, victim->thread, middle);
}

/* Whether its worst wait, or its urgency, makes it a victim however little it lost in all. */
static bool suffered_acutely(const struct yardstick *yardstick, enum cause_kind kind,
                             const struct tallied_victim *victim)
{
	struct history *history = yardstick->delays->history;
	uint64_t working_ns = int_map_get(&yardstick->working.in_process,
	                                  process_key(yardstick->delays, victim->thread));
	if (cpu_log_priority(history->trace->cpus, victim->thread, victim->worst_start) <
	            FIRST_NORMAL_PRIORITY &&
	    victim->ns >= MAX(LEAST_DELAY_NS, working_ns / NOTABLE_PART_OF_WORK))
		return true;
	/* The index of locks has already judged that the wait is too long. */
	if (kind == CAUSE_HANG)
		return victim->worst_ns >= LEAST_DELAY_NS;
	/* Equals take turns, so one that seems to keep the CPU may have been frozen by a
	 * hypervisor. */
	if (kind == CAUSE_CPU_CONTENTION && victim->worst_ns < 2 * NOTABLE_WAIT_NS)
		return victim->worst_ns >= NOTABLE_WAIT_NS &&
		       waited_behind_higher_priority(history, victim);
	return victim->worst_ns >= NOTABLE_WAIT_NS;
}

bool keep_notable_victims(const struct yardstick *yardstick, struct cause_tally *tally,
                          const struct tallied_cause *cause)
{
	SCOPED(role_times) lost = {0};
	SCOPED(int_map) acute_roles = {0};
	VEC_EACH (place, &cause->victims) {
		const struct tallied_victim *victim = &tally->victims.items[*place];
		role_times_add(&lost, yardstick->delays, victim->thread, victim->ns);
		if (!yardstick->is_of_burst && suffered_acutely(yardstick, cause->kind, victim))
			int_map_set(&acute_roles, role_of(yardstick->delays, victim->thread), 1);
	}
	bool has_victim = false;
	VEC_EACH (place, &cause->victims) {
		struct tallied_victim *victim = &tally->victims.items[*place];
		victim->is_left_out |=
			!int_map_get(&acute_roles, role_of(yardstick->delays, victim->thread)) &&
			!is_notable_loss(yardstick, cause->kind, &lost, victim->thread);
		has_victim |= !victim->is_left_out;
	}
	return has_victim;
}

static bool harms_only_own_program(const struct delays *delays, const struct diagnosis *diagnosis)
{
	const struct party *parties = delays->parties.of_thread;
	VEC_EACH (victim, &diagnosis->victims)
		if (parties[victim->thread].program !=
		    parties[diagnosis->cause.culprit.thread].program)
			return false;
	return true;
}

bool is_mild_crowding(const struct yardstick *yardstick, const struct diagnosis *diagnosis)
{
	const struct delays *delays = yardstick->delays;
	const struct cause *cause = &diagnosis->cause;
	if (cause->kind != CAUSE_CPU_CONTENTION || cause->culprit.thread == NO_THREAD)
		return false;
	if (yardstick->is_of_burst)
		return harms_only_own_program(delays, diagnosis);
	role_id role = role_of(delays, cause->culprit.thread);
	VEC_EACH (victim, &diagnosis->victims)
		if (role_of(delays, victim->thread) != role || victim->is_bystander)
			return false;
	return (double)cause->delay_ns <
	       OWN_CROWD_SHARE_OF_WORK * (double)int_map_get(&yardstick->working.of_role, role);
}
