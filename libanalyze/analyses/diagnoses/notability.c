/* Which losses are large enough to list, mostly by their share of the work that they delay. */
#include "examination.h"
#include "trace/cpus/cpu_log.h"

static bool is_large(const struct examination *examination, enum cause_kind kind, double share,
                     uint64_t lost_ns, uint64_t working_ns)
{
	if (examination->is_of_burst)
		return lost_ns >= LASTING_NS / 2 &&
		       has_share(lost_ns, MAX(share, BURST_SHARE_OF_WORK), working_ns);
	uint64_t window_ns = examination->window.to - examination->window.from;
	uint64_t counted_ns = kind == CAUSE_CPU_CONTENTION ? lost_ns / 2 : lost_ns;
	return lost_ns >= LEAST_DELAY_NS && has_share(lost_ns, share, working_ns) &&
	       (counted_ns >= LASTING_NS ||
	        has_share(counted_ns, NOTABLE_SHARE_OF_CAPTURE, window_ns));
}

static const struct cause_key *key_of(const struct examination *examination,
                                      const struct loss *loss)
{
	return &examination->blame.causes.items[loss->cause].key;
}

bool is_own_crowd(const struct examination *examination, const struct loss *loss)
{
	const struct cause_key *key = key_of(examination, loss);
	const struct thread_role *roles = examination->graph->roles.of, *own = &roles[loss->thread];
	return key->kind == CAUSE_CPU_CONTENTION &&
	       (key->role == own->role || key->role == roles[own->family].program ||
	        (key->name && key->role == NO_ID) ||
	        (key->is_in_own_process && examination->is_of_burst)) &&
	       (!key->name || key->name == own->cgroup);
}

static bool wastes_a_cpu(const struct examination *examination, const struct blamed_cause *cause)
{
	return cause->pinned_ns >=
	       MAX(examination->window.to - examination->window.from, cause->ns / 2);
}

static double share_needed(const struct examination *examination, const struct loss *loss)
{
	switch (key_of(examination, loss)->kind) {
	case CAUSE_THROTTLED:
		/* A limit that is reached is a fault, however much else the threads did. */
		return 0;
	case CAUSE_CPU_CONTENTION:
		if (wastes_a_cpu(examination, &examination->blame.causes.items[loss->cause]))
			return IMBALANCE_SHARE_OF_WORK;
		return is_own_crowd(examination, loss) ? OWN_CROWD_SHARE_OF_WORK
		                                       : CROWDED_SHARE_OF_WORK;
	case CAUSE_QUEUE:
		/* An event loop's requests stay queued while it runs, and that is not counted. */
		return examination->graph->roles.of[loss->thread].has_event_loop &&
		                       loss->worst_ns >= SHORTEST_TIMEOUT_NS
		               ? NOTABLE_SHARE_OF_WORK
		               : CROWDED_SHARE_OF_WORK;
	case CAUSE_STRAGGLER:
		return CROWDED_SHARE_OF_WORK;
	default:
		return NOTABLE_SHARE_OF_WORK;
	}
}

static bool waited_behind_higher_priority(struct history *history, const struct loss *loss)
{
	uint64_t middle = loss->worst.from + (loss->worst.to - loss->worst.from) / 2;
	struct history_cursor cursor = history_seek(history, loss->thread, middle, middle + 1);
	struct time_slice slice;
	if (!history_next(&cursor, &slice) || !state_is_runnable(slice.interval->state))
		return false;
	thread_id front = history_runnable_at(history, &slice, middle).occupant;
	const struct cpu_log *cpus = history->trace->cpus;
	return front != NO_THREAD &&
	       cpu_log_priority(cpus, front, middle) < cpu_log_priority(cpus, loss->thread, middle);
}

/* Whether its worst wait, or its urgency, makes it a victim however little it lost in all. */
static bool is_acute(const struct examination *examination, const struct loss *loss)
{
	struct history *history = examination->graph->history;
	enum cause_kind kind = key_of(examination, loss)->kind;
	if (examination->is_of_burst || loss->ns < LEAST_DELAY_NS)
		return false;
	if (has_share(loss->ns, NOTABLE_SHARE_OF_WORK,
	              examination->working_ns[examination->graph->roles.of[loss->thread].crew]) &&
	    cpu_log_priority(history->trace->cpus, loss->thread, loss->worst.from) <
	            FIRST_NORMAL_PRIORITY)
		return true;
	/*
	 * Threads of equal priority take turns, so one long wait behind an equal more likely means
	 * that a hypervisor paused the CPU.
	 */
	if (kind == CAUSE_CPU_CONTENTION && loss->worst_ns < 2 * NOTABLE_WAIT_NS)
		return loss->worst_ns >= NOTABLE_WAIT_NS &&
		       waited_behind_higher_priority(history, loss);
	/* A hang has been judged already, and every parallel job has a last step. */
	return kind == CAUSE_HANG || (kind != CAUSE_STRAGGLER && loss->worst_ns >= NOTABLE_WAIT_NS);
}

static bool is_notable(const struct examination *examination, const struct loss *loss)
{
	enum cause_kind kind = key_of(examination, loss)->kind;
	const struct thread_role *own = &examination->graph->roles.of[loss->thread];
	const uint64_t *lost_ns = examination->lost_ns, *working_ns = examination->working_ns;
	/* All that a thread waits for CPUs counts, of which each program in front has a share. */
	if (kind == CAUSE_CPU_CONTENTION) {
		if (!has_share(lost_ns[own->role], CULPRIT_SHARE,
		               examination->short_of_cpu_ns[own->role]))
			return false;
		lost_ns = examination->short_of_cpu_ns;
	}
	double share = share_needed(examination, loss);
	return is_large(examination, kind, share, lost_ns[own->role], working_ns[own->role]) ||
	       (!is_own_crowd(examination, loss) &&
	        is_large(examination, kind, share, lost_ns[own->crew], working_ns[own->crew]));
}

static bool is_hog(const struct examination *examination, const struct loss *loss)
{
	const struct cause_key *key = key_of(examination, loss);
	return is_own_crowd(examination, loss) ||
	       (key->rule == WAIT_NEIGHBOUR_IO &&
	        key->role == examination->graph->roles.of[loss->thread].program);
}

/*
 * Leaves out a hog's own threads if it also harms others, and a server's threads if its clients
 * stand for a good part of their loss.
 */
static void drop_insiders(const struct examination *examination, struct loss_list *notable)
{
	const struct loss *all = examination->blame.losses.items;
	const struct thread_role *roles = examination->graph->roles.of;
	SCOPED(int_map) of_program = {0};
	bool has_outsider = examination->is_of_burst;
	VEC_EACH (loss, &notable->losses) {
		has_outsider |= !is_hog(examination, &all[*loss]);
		int_map_add(&of_program, roles[all[*loss].thread].program, all[*loss].ns);
	}
	size_t kept = 0;
	VEC_EACH (loss, &notable->losses) {
		const struct thread_role *own = &roles[all[*loss].thread];
		thread_id client = roles[own->leader].process_client;
		bool is_server = client != NO_THREAD && roles[client].program != own->program &&
		                 has_share(int_map_get(&of_program, roles[client].program),
		                           CULPRIT_SHARE, int_map_get(&of_program, own->program));
		if (!is_server && !(has_outsider && is_hog(examination, &all[*loss])))
			notable->losses.items[kept++] = *loss;
	}
	notable->losses.count = kept;
}

/* Of two slow answers that come together, one may seem to have queued behind the other. */
static bool may_be_mistaken(const struct examination *examination, const struct loss *loss)
{
	role_id role = examination->graph->roles.of[loss->thread].role;
	return key_of(examination, loss)->kind == CAUSE_QUEUE &&
	       !has_share(examination->lost_ns[role], CROWDED_SHARE_OF_WORK,
	                  examination->slow_calls_ns[role]);
}

void keep_notable(struct examination *examination, const uint32_t *losses, size_t count,
                  struct loss_list *notable)
{
	const struct loss *all = examination->blame.losses.items;
	const struct thread_role *roles = examination->graph->roles.of;
	SCOPED(int_map) acute_roles = {0};
	for (size_t i = 0; i < count; i++) {
		const struct loss *loss = &all[losses[i]];
		add_to_groups(examination->lost_ns, &roles[loss->thread], loss->ns);
		if (is_acute(examination, loss))
			int_map_set(&acute_roles, roles[loss->thread].role, 1);
	}
	for (size_t i = 0; i < count; i++) {
		const struct loss *loss = &all[losses[i]];
		if (examination->is_listed[losses[i]] ||
		    (!int_map_get(&acute_roles, roles[loss->thread].role) &&
		     !is_notable(examination, loss)))
			continue;
		if (may_be_mistaken(examination, loss)) {
			examination->dismissed = loss;
			continue;
		}
		examination->is_listed[losses[i]] = true;
		vec_push(&notable->losses, losses[i]);
	}
	for (size_t i = 0; i < count; i++)
		add_to_groups(examination->lost_ns, &roles[all[losses[i]].thread],
		              -all[losses[i]].ns);
	drop_insiders(examination, notable);
}

/* A burst is the run of buckets whose losses exceed twice their average by the most in all. */
struct window find_burst(const struct examination *examination, uint32_t cause,
                         uint64_t unlisted_ns)
{
	struct window window = examination->window, best = {0};
	double lost[TIME_BUCKETS] = {0}, bar = 0, excess = 0, best_excess = 0;
	VEC_EACH (timed, &examination->blame.in_time) {
		if (examination->blame.losses.items[timed->loss].cause != cause ||
		    examination->is_listed[timed->loss])
			continue;
		lost[timed->bucket] += (double)timed->ns;
	}
	const struct blamed_cause *whole = &examination->blame.causes.items[cause];
	for (uint32_t bucket = 0; bucket < TIME_BUCKETS; bucket++) {
		if (whole->brief_ns)
			lost[bucket] += (double)whole->brief_ns[bucket] * (double)unlisted_ns /
			                (double)whole->ns;
		bar += lost[bucket] * 2 / TIME_BUCKETS;
	}
	uint64_t start = window.from, end = start;
	for (uint32_t bucket = 0; bucket < TIME_BUCKETS; bucket++) {
		end = MIN(end + (window.to - window.from) / TIME_BUCKETS + 1, window.to);
		excess += lost[bucket] - bar;
		if (excess <= 0) {
			excess = 0;
			start = end;
		} else if (excess > best_excess) {
			best_excess = excess;
			best = (struct window){start, end};
		}
	}
	return best.to - best.from >= LASTING_NS ? best : (struct window){0};
}
