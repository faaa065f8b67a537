#include "trace/lock_waits/convoys.h"

#include "base/time_search.h"
#include "trace/lock_waits/retries.h"

/*
 * A chain begins when some thread wakes a waiter, and goes on while each woken thread wakes one
 * that was waiting too. The same threads may wait for jobs and for a lock in one place, so waits
 * are judged in classes, by who began their chains: one outside thread, or any of the waiters.
 */
struct class_key {
	int32_t pid;
	uint32_t family;
	uint32_t place;    /* NO_ID unless several threads wait there */
	thread_id starter; /* NO_THREAD for the waiters themselves */
	stack_id stack;    /* of the first waiter, where stacks go beyond the C library */
};

struct class
{
	const struct runtime *runtime; /* or NULL */
	uint32_t waits, chains, handoffs;
	uint32_t monitor_waits; /* that had the backoff of a Java monitor */
	uint32_t drained;       /* waits that the first chain after their start ended */
	uint32_t acquisitions;  /* chains whose starter woke up before the first waiter came */
	uint64_t ns, queued_ns; /* of all waits, and of their parts behind a thread that had waited
	                           too */
	uint64_t batched_ns; /* of waits whose waker had just woken another, as with a batch of jobs
	                      */
	const struct lock_wait *last_woken;
	uint64_t last_start, longest_ns;
	bool has_starter, has_address;
	bool has_cycle; /* it came back to a thread that had handed it on */
};

struct link {
	uint32_t predecessor; /* the wait that its waker came from, or NO_ID */
	uint32_t class;       /* NO_ID unless a thread ended it */
	thread_id starter;
	uint32_t chain;          /* its first wait */
	uint64_t previous_start; /* of the chain before its own, in its class */
	bool is_candidate, is_turn;
	bool is_bare; /* it begins a chain, and nothing shows that its waker had taken a lock */
};

struct member {
	uint32_t wakes, takes;
	optional_id last_chain;
};

struct search {
	struct wait_table *table;
	struct lock_wait *waits;
	struct link *links;     /* by wait */
	struct member *members; /* by thread_id */
	struct interner keys;
	VEC(struct class) classes;
	struct int_map waits_in_class, handoffs_in_class; /* given or taken; by class and thread */
	struct int_map backs_off;  /* the same for waits with the timeouts of a monitor */
	struct int_map directions; /* of hand-offs, by giver and taker */
};

static void search_deinit(struct search *search)
{
	free(search->links);
	free(search->members);
	interner_deinit(&search->keys);
	vec_deinit(&search->classes);
	int_map_deinit(&search->waits_in_class);
	int_map_deinit(&search->handoffs_in_class);
	int_map_deinit(&search->backs_off);
	int_map_deinit(&search->directions);
}

bool may_be_hidden_lock(struct wait_table *table, const struct lock_wait *wait)
{
	struct stack_clues clues = wait_table_clues(table, wait->stack);
	if (wait->ends_at_exit)
		return false;
	if (wait->kind != LOCK_UNKNOWN)
		return wait->kind == LOCK_PARK || wait->kind == LOCK_SEMAPHORE ||
		       (wait_family(wait) == LOCK_SIGNAL && clues.is_blind);
	/* glibc's wait for a mutex keeps the frame pointer, and its other waits lose their callers.
	 */
	bool may_be_signal =
		clues.ends_in_glibc && clues.has_unnamed_leaf && !clues.has_program_frame;
	return clues.ends_in_raw_call || may_be_signal || clues.host || clues.is_kernel_only ||
	       wait->ending != ENDED_BY_THREAD;
}

/* A function that both waits and wakes takes a lock and releases it. */
static bool is_woken_from_own_function(struct wait_table *table, const struct lock_wait *wait)
{
	if (wait->kind != LOCK_UNKNOWN || wait->ending != ENDED_BY_THREAD ||
	    !wait_table_clues(table, wait->stack).has_program_frame ||
	    !wait_table_clues(table, wait->wake_stack).has_program_frame)
		return false;
	return sites_describe(&table->sites, wait->stack, SITE_CALLER).frames[0] ==
	       sites_describe(&table->sites, wait->wake_stack, SITE_CALLER).frames[0];
}

bool are_adjacent_words(const struct lock_word *a, const struct lock_word *b)
{
	uint64_t distance =
		MAX(a->key.address, b->key.address) - MIN(a->key.address, b->key.address);
	return a->key.pid == b->key.pid && distance == sizeof(uint32_t);
}

static uint32_t shared_place(const struct wait_table *table, const struct lock_wait *wait)
{
	uint32_t place = wait_place(table, wait);
	return place != NO_ID && table->places.items[place].waiter == NO_THREAD ? place : NO_ID;
}

static bool may_be_one_lock(struct search *search, uint32_t earlier, uint32_t later)
{
	const struct lock_wait *a = &search->waits[earlier], *b = &search->waits[later];
	const struct lock_log *log = search->table->log;
	return search->links[earlier].is_candidate && a->ending == ENDED_BY_THREAD &&
	       wait_family(a) == wait_family(b) &&
	       (shared_place(search->table, a) == shared_place(search->table, b) ||
	        (a->word != NO_ID && b->word != NO_ID &&
	         are_adjacent_words(lock_wait_word(log, a), lock_wait_word(log, b))));
}

/* The waker's latest wait on what may be the same lock, or NO_ID. */
static uint32_t wait_of_waker(struct search *search, uint32_t id)
{
	const struct lock_wait *wait = &search->waits[id];
	struct thread_waits own = wait_table_at(search->table, wait->waker, wait->end);
	for (uint32_t back = 1; back <= MIN(own.ended, MAX_SLEEPS_WHILE_HOLDING); back++)
		if (may_be_one_lock(search, own.items[own.ended - back], id))
			return own.items[own.ended - back];
	return NO_ID;
}

/* The last sleep of a thread that ended in (from, to], or NULL. */
static const struct past_interval *last_sleep(struct history *history, thread_id thread,
                                              uint64_t from, uint64_t to)
{
	struct thread_history *past = &history->threads.items[thread];
	size_t at = past->interval_hint =
		vec_first_later(&past->intervals, past->interval_hint, to);
	for (size_t back = 0; at-- > 0 && back < MAX_INTERVALS_BACK; back++) {
		const struct past_interval *interval = &past->intervals.items[at];
		if (interval->end <= from)
			break;
		if (interval->begins_wait && task_state_is_sleep(interval->task_state))
			return interval;
	}
	return NULL;
}

/* A client waits right after its request, but a lock's user has other things to do first. */
static bool takes_turn(struct wait_table *table, const struct lock_wait *giver,
                       const struct lock_wait *wait)
{
	if (!wait_table_clues(table, wait->stack).host && shared_place(table, wait) == NO_ID)
		return false;
	const struct past_interval *sleep =
		last_sleep(table->history, wait->thread, giver->end, wait->start);
	return sleep && !(history_reason(table->history, sleep) == REASON_FUTEX &&
	                  waker_is_thread(history_waker(table->history, sleep)->kind));
}

static void link_wait(struct search *search, uint32_t id)
{
	const struct lock_wait *wait = &search->waits[id];
	struct link *link = &search->links[id];
	uint32_t earlier = wait_of_waker(search, id);
	const struct lock_wait *giver = earlier == NO_ID ? NULL : &search->waits[earlier];
	link->starter = wait->waker;
	link->chain = id;
	if (giver && giver->waker == wait->thread) {
		link->is_turn = takes_turn(search->table, giver, wait);
	} else if (giver && giver->end > wait->start && earlier < id) {
		link->predecessor = earlier;
		link->starter = search->links[earlier].starter;
		link->chain = search->links[earlier].chain;
	}
	search->members[wait->waker].wakes++;
	search->members[wait->thread].takes += link->is_turn || link->predecessor != NO_ID;
}

static bool is_waiter(const struct search *search, thread_id thread)
{
	const struct member *member = &search->members[thread];
	return member->takes > member->wakes / MAX_WAKES_PER_TAKE;
}

/* A holder does something between two releases: it takes the lock. A feeder of jobs need not. */
static bool shows_acquisition(struct search *search, const struct lock_wait *wait, uint64_t since)
{
	struct history *history = search->table->history;
	const struct past_interval *sleep = last_sleep(history, wait->waker, since, wait->start);
	if (is_waiter(search, wait->waker))
		return sleep;
	const struct waker *waker = sleep ? history_waker(history, sleep) : NULL;
	return waker && !(waker_is_thread(waker->kind) &&
	                  (waker->thread == wait->thread || is_waiter(search, waker->thread)));
}

static void begin_chain(struct search *search, uint32_t id)
{
	struct wait_table *table = search->table;
	const struct lock_wait *wait = &search->waits[id];
	struct link *link = &search->links[id];
	struct class_key key = {scheduler_thread(table->log->trace->scheduler, wait->thread)->pid,
	                        wait_family(wait), shared_place(table, wait),
	                        is_waiter(search, link->starter) ? NO_THREAD : link->starter,
	                        NO_STACK};
	if (key.starter != NO_THREAD && key.place == NO_ID &&
	    wait_table_clues(table, wait->stack).ends_in_raw_call)
		key.stack = wait->stack;
	link->class = intern(&search->keys, BYTES_OF(key));
	struct class *class = vec_slot(&search->classes, link->class);
	class->runtime = wait_table_clues(table, wait->stack).host;
	class->has_starter = key.starter != NO_THREAD;
	class->has_address = key.place != NO_ID;
	class->chains++;
	link->is_bare = !link->is_turn && !shows_acquisition(search, wait, class->last_start);
	class->acquisitions += !link->is_bare;
	link->previous_start = class->last_start;
	class->last_start = wait->end;
}

/* Such a wait is probably a join. */
static bool ends_with_waker(struct search *search, const struct lock_wait *wait)
{
	struct history *history = search->table->history;
	const struct thread_history *past = &history->threads.items[wait->waker];
	return past->intervals.count && !past->intervals.items[past->intervals.count - 1].is_open &&
	       barely_ran(history, wait->waker, wait->end, past->end);
}

/* A holder also signals threads that have nothing to do with its lock. */
static bool takes_part(struct search *search, uint32_t id)
{
	const struct lock_wait *wait = &search->waits[id];
	const struct link *link = &search->links[id];
	uint64_t key = pair_key(link->class, wait->thread),
		 handoffs = int_map_get(&search->handoffs_in_class, key);
	bool is_in_one_queue = search->classes.items[link->class].has_starter &&
	                       wait->start >= link->previous_start;
	return int_map_get(&search->backs_off, key) ||
	       (handoffs * MAX_WAKES_PER_HANDOFF >= int_map_get(&search->waits_in_class, key) &&
	        (handoffs >= LEAST_REPEATS || is_in_one_queue));
}

static void weigh_wait(struct search *search, uint32_t id)
{
	struct class *class = &search->classes.items[search->links[id].class];
	const struct lock_wait *wait = &search->waits[id], *last = class->last_woken;
	uint64_t ns = wait->end - wait->start,
		 chain_start = search->waits[search->links[id].chain].end;
	class->ns += ns;
	class->longest_ns = MAX(class->longest_ns, ns);
	class->queued_ns += wait->end - MAX(wait->start, chain_start);
	if (last && last->waker == wait->waker && last->thread != wait->thread &&
	    shared_place(search->table, wait) == NO_ID &&
	    MAX(last->end, wait->end) - MIN(last->end, wait->end) < ns / WAIT_PER_BATCH)
		class->batched_ns += ns;
	class->last_woken = wait;
}

static void count_wait(struct search *search, uint32_t id)
{
	const struct lock_wait *wait = &search->waits[id];
	struct link *link = &search->links[id];
	if (link->predecessor == NO_ID) {
		begin_chain(search, id);
	} else {
		link->class = search->links[link->predecessor].class;
		link->previous_start = search->links[link->predecessor].previous_start;
	}
	struct class *class = vec_slot(&search->classes, link->class);
	class->waits++;
	int_map_add(&search->waits_in_class, pair_key(link->class, wait->thread), 1);
	class->drained += wait->start >= link->previous_start;
	if (wait_has_backoff_of(search->table, wait, LOCK_MONITOR)) {
		class->monitor_waits++;
		int_map_add(&search->backs_off, pair_key(link->class, wait->thread), 1);
	}
	class->has_cycle |= id_in(search->members[wait->thread].last_chain) == link->chain;
	search->members[wait->thread].last_chain = optional_of(link->chain);
	if (link->predecessor != NO_ID || link->is_turn) {
		class->handoffs++;
		int_map_add(&search->handoffs_in_class, pair_key(link->class, wait->thread), 1);
		int_map_add(&search->handoffs_in_class, pair_key(link->class, wait->waker), 1);
		int_map_set(&search->directions, pair_key(wait->waker, wait->thread), 1);
		class->has_cycle |=
			int_map_get(&search->directions, pair_key(wait->thread, wait->waker)) != 0;
	}
}

static bool is_most(uint32_t part, uint32_t whole)
{
	return part > whole - whole / 3 - 1;
}

/* A release lets a whole queue through, but a job takes one idle worker and leaves the others. */
static bool is_pool(const struct class *class)
{
	return class->has_starter && !is_most(class->drained, class->waits);
}

static bool is_lock(const struct class *class)
{
	/* Only one of a monitor's waiters at a time sleeps with timeouts. */
	if (class->monitor_waits && 2 * class->monitor_waits >= class->chains)
		return true;
	if (class->handoffs < MAX(MIN_HANDOFFS, class->waits / MAX_WAKES_PER_HANDOFF) ||
	    is_pool(class) || class->batched_ns > class->ns / MAX_WAKES_PER_HANDOFF)
		return false;
	/* Without an address, a thread that awaits its jobs' results seems to take part as well. */
	bool always_queues = class->queued_ns > class->ns / 2 &&
	                     (class->has_address || is_most(class->handoffs, class->waits));
	/* A pipeline also wakes threads that were already waiting, but always in one direction. */
	if (!class->has_starter)
		return class->has_cycle &&
		       (always_queues || is_most(class->acquisitions, class->chains));
	return is_most(class->acquisitions, class->chains) ||
	       (class->has_cycle && !(class->runtime && class->runtime->pools_hand_over));
}

static bool is_housekeeper(struct wait_table *table, const struct lock_wait *wait)
{
	const struct runtime *host = wait_table_clues(table, wait->stack).host;
	return host && starts_with_any_of(thread_actor(table->log->trace, wait->thread).comm,
	                                  host->threads);
}

/* The idle threads of a scheduler wake each other as a lock's waiters do, each on its own futex. */
static bool may_steal_work(struct wait_table *table, const struct lock_wait *wait)
{
	for (size_t i = 0; i < RUNTIME_COUNT; i++)
		if (starts_with_any_of(thread_actor(table->log->trace, wait->thread).comm,
		                       runtimes[i].schedulers))
			return true;
	return wait_table_clues(table, wait->stack).is_opaque && shared_place(table, wait) == NO_ID;
}

/* A thread may sleep in one place for a brief lock and, much longer, for a job. */
static bool outweighs_evidence(const struct search *search, uint32_t id)
{
	const struct lock_wait *wait = &search->waits[id];
	const struct class *class = &search->classes.items[search->links[id].class];
	return search->links[search->links[id].chain].is_bare && !class->monitor_waits &&
	       has_share(wait->end - wait->start, 1 - CHANCE_SHARE, class->ns);
}

/* Returns 0 if the wait is in none. */
static uint32_t convoy_of(struct search *search, uint32_t id)
{
	const struct lock_wait *wait = &search->waits[id];
	uint32_t index = search->links[id].class;
	if (index == NO_ID || !is_lock(&search->classes.items[index]) || !takes_part(search, id) ||
	    may_steal_work(search->table, wait) || outweighs_evidence(search, id))
		return 0;
	bool is_join =
		ends_with_waker(search, wait) && (wait->end - wait->start) / HANG_PER_LONGEST_WAIT >
							 search->classes.items[index].longest_ns;
	return is_join && search->classes.items[index].longest_ns ? 0 : index + 1;
}

static void join_convoy(struct search *search, struct lock_wait *wait, uint32_t convoy)
{
	wait->convoy = convoy;
	wait->kind = search->classes.items[convoy - 1].monitor_waits ? LOCK_MONITOR : LOCK_HANDOFF;
	wait->certainty = FROM_ARGUMENTS;
}

static void make_signal(struct lock_wait *wait)
{
	wait->kind = LOCK_SIGNAL;
	wait->certainty = FROM_ARGUMENTS;
}

/* Whether a thread does little but wait for others to wake it, and wakes none of them. */
static bool only_takes_jobs(struct search *search, thread_id thread)
{
	struct history *history = search->table->history;
	const struct thread_history *past = &history->threads.items[thread];
	struct history_cursor cursor = history_seek(history, thread, 0, NO_TIME);
	uint64_t running_ns = 0;
	for (struct time_slice slice; history_next(&cursor, &slice);) {
		enum wait_reason reason = history_reason(history, slice.interval);
		running_ns += slice.interval->state == STATE_RUNNING ? slice.end - slice.start : 0;
		if (slice.interval->task_state == TASK_SLEEPING && reason != REASON_NONE &&
		    reason != REASON_FUTEX)
			return false;
	}
	struct thread_waits own = wait_table_at(search->table, thread, NO_TIME);
	for (uint32_t i = 0; i + 1 < own.total; i++) {
		const struct lock_wait *wait = &search->waits[own.items[i]];
		if (wait->ending == ENDED_ALONE && wait->kind != LOCK_GIL)
			return false;
	}
	return search->members[thread].wakes < MIN_HANDOFFS &&
	       !has_share(running_ns, CHANCE_SHARE, past->end - past->start);
}

static void judge_thread(struct search *search, thread_id thread)
{
	struct wait_table *table = search->table;
	struct thread_waits own = wait_table_at(table, thread, NO_TIME);
	uint32_t convoy = 0;
	bool is_pooled = false, is_known = false, is_idle = false;
	for (uint32_t i = 0; i < own.total; i++) {
		struct lock_wait *wait = &search->waits[own.items[i]];
		const struct link *link = &search->links[own.items[i]];
		if (!link->is_candidate) {
			if (wait->kind == LOCK_UNKNOWN &&
			    (wait->ends_at_exit || is_housekeeper(table, wait)))
				make_signal(wait);
			continue;
		}
		if (link->class != NO_ID) {
			convoy = convoy_of(search, own.items[i]);
			const struct class *class = &search->classes.items[link->class];
			is_pooled = is_pool(class) &&
			            class->handoffs < class->waits / MAX_WAKES_PER_TAKE;
		}
		uint32_t place = wait_place(table, wait);
		bool is_unfinished = wait_is_unfinished(table, wait);
		bool is_cut_off =
			convoy && wait->ending == ENDED_NEVER &&
			wait->end - wait->start <= search->classes.items[convoy - 1].longest_ns;
		if (place != NO_ID && table->places.items[place].convoy) {
			join_convoy(search, wait, table->places.items[place].convoy);
		} else if (convoy && (link->class != NO_ID || is_cut_off)) {
			join_convoy(search, wait, convoy);
		} else if (is_unfinished && wait_kept_whole_backoff(table, wait, LOCK_MONITOR)) {
			wait->convoy = convoy;
			wait->kind = LOCK_MONITOR;
			wait->certainty = FROM_ARGUMENTS;
		} else if (is_woken_from_own_function(table, wait)) {
			continue;
		} else if (!is_pooled && (wait->ending != ENDED_ALONE || is_unfinished)) {
			const struct runtime *host = wait_table_clues(table, wait->stack).host;
			if (!is_known)
				is_idle = (host ||
				           wait_table_clues(table, wait->stack).ends_in_glibc) &&
				          only_takes_jobs(search, thread);
			is_known = true;
			wait->is_unexplained =
				(host || wait->kind == LOCK_UNKNOWN) && !is_idle &&
				!(link->class != NO_ID && ends_with_waker(search, wait));
		}
		if (wait->kind == LOCK_UNKNOWN && !wait->is_unexplained &&
		    wait->ending == ENDED_BY_THREAD)
			make_signal(wait);
	}
}

/* An address that several threads wait on is one thing, whoever releases it. So is its neighbour.
 */
static void claim_places(struct search *search, uint32_t id)
{
	struct wait_table *table = search->table;
	const struct link *link = &search->links[id];
	uint32_t giver = link->predecessor == NO_ID ? id : link->predecessor;
	if (shared_place(table, &search->waits[id]) == NO_ID &&
	    shared_place(table, &search->waits[giver]) == NO_ID)
		return;
	uint32_t *own = &table->places.items[wait_place(table, &search->waits[id])].convoy,
		 *givers = &table->places.items[wait_place(table, &search->waits[giver])].convoy;
	*own = *givers = *own ?: *givers ?: link->class + 1;
}

void find_convoys(struct wait_table *table)
{
	uint32_t count = table->log->waits.count;
	SCOPED(search)
	search = {table, table->log->waits.items, NEW_ARRAY(struct link, count),
	          .members = NEW_ARRAY(struct member, table->history->threads.count)};
	vec_reserve(&search.classes, 1);
	for (uint32_t id = 0; id < count; id++)
		search.links[id] = (struct link){
			NO_ID, NO_ID,
			.is_candidate = may_be_hidden_lock(table, &search.waits[id]) &&
		                        !is_housekeeper(table, &search.waits[id])};
	for (uint32_t id = 0; id < count; id++)
		if (search.links[id].is_candidate && search.waits[id].ending == ENDED_BY_THREAD)
			link_wait(&search, id);
	for (uint32_t id = 0; id < count; id++)
		if (search.links[id].is_candidate && search.waits[id].ending == ENDED_BY_THREAD)
			count_wait(&search, id);
	for (uint32_t id = 0; id < count; id++)
		if (search.links[id].class != NO_ID && takes_part(&search, id) &&
		    !ends_with_waker(&search, &search.waits[id]))
			weigh_wait(&search, id);

	for (uint32_t id = 0; id < count; id++)
		if (convoy_of(&search, id))
			claim_places(&search, id);
	for (thread_id thread = 0; thread < table->history->threads.count; thread++)
		judge_thread(&search, thread);
}
