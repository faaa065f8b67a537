#include "analyses/delays/parties.h"

#include <ctype.h>

/* Requests and replies alternate, though a busy side sleeps through fewer of them. */
enum { MOST_WAKES_PER_ANSWER = 20 };

/* A server that wants a CPU for this share of its time is seldom woken, even by its clients. */
#define SATURATED_SHARE 0.7

/* Beyond this many of a thread's intervals, its habits are known. */
enum { INTERVALS_STUDIED = 1 << 14 };

struct program {
	int32_t eldest_pid;
	bool accepts, predates_capture;
};

enum pair_level { BETWEEN_PROGRAMS, BETWEEN_ROLES, BETWEEN_THREADS };

/* The two sides are programs if those differ, else roles if those do. It has no padding. */
struct pair_key {
	enum pair_level level;
	uint32_t sides[2]; /* in rising order */
};

/* Each array says what one side did to the other. */
struct pair {
	uint64_t wakes[2], connects[2], closes[2];
	uint64_t first_wake[2];
	bool is_saturated[2];
};

static const struct thread *thread_of(const struct parties *parties, thread_id id)
{
	return scheduler_thread(parties->history->trace->scheduler, id);
}

static role_id role_of(struct parties *parties, const char *comm)
{
	SCOPED(buffer) letters = {0};
	for (; *comm; comm++)
		if (!isdigit((unsigned char)*comm))
			buffer_putc(&letters, *comm);
	return intern(&parties->roles, buffer_slice(&letters));
}

static void name_parties(struct parties *parties)
{
	const struct trace *trace = parties->history->trace;
	size_t count = parties->history->threads.count;
	SCOPED(int_map) leaders = {0};
	for (thread_id id = 0; id < count; id++) {
		const struct thread *thread = thread_of(parties, id);
		parties->of_thread[id].role =
			role_of(parties, scheduler_comm(trace->scheduler, thread->comm));
		if (thread->pid > 0 &&
		    (thread->tid == thread->pid || !int_map_get(&leaders, thread->pid)))
			int_map_set(&leaders, thread->pid, id + 1);
	}
	parties->programs = NEW_ARRAY(struct program, interner_count(&parties->roles));
	for (thread_id id = 0; id < count; id++) {
		const struct thread *thread = thread_of(parties, id);
		thread_id leader = thread->pid > 0 ? int_map_get(&leaders, thread->pid) - 1 : id;
		struct party *party = &parties->of_thread[id];
		party->program = parties->of_thread[leader].role;
		int32_t parent_pid = thread_of(parties, leader)->parent_pid;
		party->parent = parent_pid > 0 && parent_pid != thread->pid
		                        ? int_map_get(&leaders, parent_pid) - 1
		                        : NO_THREAD;
		party->is_background =
			thread->is_kernel ||
			!strcmp(thread_actor(trace, leader).comm, trace->info->recorder);
		struct program *program = &parties->programs[party->program];
		int32_t pid = thread->pid > 0 ? thread->pid : thread->global_tid;
		program->eldest_pid = program->eldest_pid ? MIN(program->eldest_pid, pid) : pid;
	}
}

/* Returns which side of the pair `thread` is on. */
static int key_of(const struct parties *parties, thread_id thread, thread_id other,
                  struct pair_key *key)
{
	const struct party *a = &parties->of_thread[thread], *b = &parties->of_thread[other];
	*key = a->program != b->program
	               ? (struct pair_key){BETWEEN_PROGRAMS, {a->program, b->program}}
	       : a->role != b->role ? (struct pair_key){BETWEEN_ROLES, {a->role, b->role}}
	                            : (struct pair_key){BETWEEN_THREADS, {thread, other}};
	int side = key->sides[0] > key->sides[1];
	*key = (struct pair_key){key->level, {key->sides[side], key->sides[!side]}};
	return side;
}

static bool is_saturated(const struct parties *parties, thread_id id)
{
	struct thread_totals totals = trace_thread_totals(parties->history->trace, id);
	return (double)(totals.ns[STATE_RUNNING] + states_runnable(totals.ns)) >
	       SATURATED_SHARE * (double)totals_span(&totals);
}

static void note_wait(struct parties *parties, thread_id id, const struct past_interval *wait)
{
	struct trace *trace = parties->history->trace;
	const struct waker *waker = history_waker(parties->history, wait);
	enum wake_cause cause = trace_wake_cause(trace, waker);
	bool accepts = cause == WAKE_CONNECT
	                       ? trace_wait_purpose(trace, wait->stack, wait->task_state) !=
	                                 PURPOSE_CONNECT
	                       : trace_wait_purpose(trace, wait->stack, wait->task_state) ==
	                                 PURPOSE_ACCEPT;
	parties->programs[parties->of_thread[id].program].accepts |= accepts;
	if (!waker_is_thread(waker->kind) || cause == WAKE_EXIT ||
	    wait->task_state != TASK_SLEEPING)
		return;
	/* To release a lock is not to speak to whoever waits for it. */
	if (cause != WAKE_SEND &&
	    lock_index_wait(parties->locks,
	                    &(struct time_slice){id, wait, wait->end - 1, wait->end})
	                    .category == WAIT_FOR_LOCK)
		return;
	parties->of_thread[waker->thread].sends_to_loopback |= waker->kind == WAKER_LOOPBACK;

	struct pair_key key;
	int side = key_of(parties, waker->thread, id, &key);
	struct pair *pair = vec_slot(&parties->pairs, intern(&parties->pair_keys, BYTES_OF(key)));
	pair->first_wake[side] =
		pair->wakes[side] ? MIN(pair->first_wake[side], wait->end) : wait->end;
	pair->wakes[side]++;
	pair->connects[side] += accepts;
	pair->closes[side] += cause == WAKE_CLOSE;
	pair->is_saturated[side] |= is_saturated(parties, waker->thread);
}

/* A thread that the capture saw being created begins by waiting for a CPU, with no switch-out. */
static bool was_born(const struct thread_history *past)
{
	const struct past_interval *first = past->intervals.items;
	return past->intervals.count && first->state == STATE_WOKEN && first->is_complete &&
	       first->wait_is_complete && first->task_state == TASK_UNKNOWN;
}

static void study_thread(struct parties *parties, thread_id id)
{
	const struct thread_history *past = &parties->history->threads.items[id];
	struct party *party = &parties->of_thread[id];
	parties->programs[party->program].predates_capture |=
		past->intervals.count && !was_born(past);
	for (size_t i = 0; i < MIN(past->intervals.count, INTERVALS_STUDIED); i++) {
		const struct past_interval *interval = &past->intervals.items[i];
		if (interval->begins_wait && state_may_be_blocked(interval->state))
			note_wait(parties, id, interval);
	}
}

void parties_init(struct parties *parties, struct history *history, const struct lock_index *locks)
{
	*parties = (struct parties){.history = history,
	                            .locks = locks,
	                            .of_thread = NEW_ARRAY(struct party, history->threads.count)};
	name_parties(parties);
	for (thread_id id = 0; id < history->threads.count; id++)
		study_thread(parties, id);
}

void parties_deinit(struct parties *parties)
{
	free(parties->of_thread);
	free(parties->programs);
	interner_deinit(&parties->roles);
	interner_deinit(&parties->pair_keys);
	vec_deinit(&parties->pairs);
}

bool parties_descends_from(const struct parties *parties, thread_id thread, thread_id ancestor)
{
	enum { GENERATIONS = 8 }; /* reused pids may close a circle */
	for (int generation = 0; generation < GENERATIONS; generation++) {
		thread = parties->of_thread[thread].parent;
		if (thread == NO_THREAD)
			break;
		if (thread_of(parties, thread)->pid == thread_of(parties, ancestor)->pid)
			return true;
	}
	return false;
}

bool parties_is_server(const struct parties *parties, thread_id thread)
{
	return parties->programs[parties->of_thread[thread].program].accepts;
}

/* Whether the capture has all that a thread ever said to another: it, or its child, is new. */
static bool is_new_to(const struct parties *parties, thread_id thread, thread_id other)
{
	const struct thread_history *threads = parties->history->threads.items;
	return was_born(&threads[thread]) ||
	       (was_born(&threads[other]) &&
	        thread_of(parties, other)->parent_pid == thread_of(parties, thread)->pid);
}

static bool has_started(const struct parties *parties, thread_id thread, thread_id other)
{
	const struct thread_history *past = &parties->history->threads.items[other];
	return was_born(past) &&
	       history_waker(parties->history, past->intervals.items)->thread == thread;
}

bool parties_is_client(const struct parties *parties, thread_id thread, thread_id other)
{
	struct pair_key key;
	int side = key_of(parties, thread, other, &key);
	uint32_t id = interner_find(&parties->pair_keys, BYTES_OF(key));
	/* The threads of a pool are equals. Unnamed ones all have their program's name. */
	const struct party *party = &parties->of_thread[thread];
	if (id == NO_ID || (key.level == BETWEEN_THREADS && party->role != party->program))
		return false;
	const struct pair *pair = &parties->pairs.items[id];
	if (pair->connects[side] != pair->connects[!side])
		return pair->connects[side] > pair->connects[!side];

	const struct program *own = &parties->programs[parties->of_thread[thread].program],
			     *others = &parties->programs[parties->of_thread[other].program];
	/* Servers start before their clients, and so have lower pids. */
	bool is_younger = key.level == BETWEEN_PROGRAMS && own->eldest_pid > others->eldest_pid;
	bool is_mutual = pair->wakes[side] > pair->wakes[!side] / MOST_WAKES_PER_ANSWER;
	if (!is_mutual)
		return is_younger && pair->is_saturated[!side] && others->predates_capture;
	if (others->accepts && !own->accepts && !own->predates_capture)
		return true;
	if (own->accepts && !others->accepts && !others->predates_capture)
		return false;
	/* A new thread first tells its creator that it has started, and then works for it. */
	const struct thread_history *threads = parties->history->threads.items;
	if (thread_of(parties, thread)->pid == thread_of(parties, other)->pid) {
		if (was_born(&threads[thread]) != was_born(&threads[other]))
			return was_born(&threads[other]);
		if (has_started(parties, thread, other) || has_started(parties, other, thread))
			return has_started(parties, thread, other);
	}
	/* A client both begins a conversation and ends it, though its first word may wake nobody.
	 */
	if (is_new_to(parties, thread, other) && is_new_to(parties, other, thread))
		return pair->closes[side] != pair->closes[!side]
		               ? pair->closes[side] > pair->closes[!side]
		               : pair->first_wake[side] < pair->first_wake[!side];
	return is_younger;
}
