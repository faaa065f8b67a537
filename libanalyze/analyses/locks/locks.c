#include "analyses/locks.h"

#include "base/int_map.h"
#include "base/text.h"
#include "base/weighed_id.h"
#include "blind_spots.h"
#include "charges.h"
#include "inversions.h"
#include "lock_shares.h"

enum { CACHE_LINE_BYTES = 64 };

struct reporting {
	struct query *query;
	struct lock_report *report;
	enum holder_detail detail;
	struct line_builder *builder;
	const struct lock_index *index;
	struct holder_sums sums;
	bool *is_lock; /* by lock_id */
};

static const struct lock_wait *member(const struct reporting *reporting,
                                      const struct lock_group *group, uint32_t index)
{
	return wait_by_id(reporting->index, group->members[index]);
}

static struct tally_key key_of_wait(const struct lock_wait *wait)
{
	return (struct tally_key){
		.thread = wait->thread, .stack = wait->stack, .state = STATE_BLOCKED};
}

static void count_victims(struct reporting *reporting, const struct lock_group *group,
                          struct lock *lock)
{
	struct query *query = reporting->query;
	SCOPED(tally)
	victims = tally_empty(query->history, &query->sites, query->style.root,
	                      lock_kind_has_holder(lock->kind) ? SITE_BRIEF : SITE_CALLER);
	SCOPED(int_map) waiters = {0};
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = member(reporting, group, i);
		uint64_t ns = selected_ns(reporting->query, wait);
		if (!ns)
			continue;
		lock->wait_ns += ns;
		lock->waits++;
		lock->max_ns = MAX(lock->max_ns, ns);
		lock->open_waits += wait_is_unfinished(reporting->index->table, wait);
		lock->deduced_waits += wait->is_deduced;
		lock->polled_waits += wait->polls;
		lock->spinning_ns += wait->only_spins ? ns : 0;
		int_map_set(&waiters, wait->thread, 1);
		tally_add(&victims, key_of_wait(wait), ns);
	}
	lock->waiters = waiters.count;
	list_shares(&victims, &lock->victims);
}

static void list_hangs(struct reporting *reporting)
{
	struct query *query = reporting->query;
	VEC_EACH (hang, &reporting->index->hangs) {
		if (!selected_ns(query, wait_by_id(reporting->index, hang->wait.id)))
			continue;
		const char *name = lock_index_identity(reporting->index, hang->wait.lock)->name;
		struct open_wait open = {
			.activity = {thread_actor(query->history->trace, hang->thread),
		                     STATE_BLOCKED,
		                     .site = sites_describe(&query->sites, hang->stack,
		                                            SITE_BRIEF)},
			.stack = sites_resolve(&query->sites, hang->stack),
			.lock = arena_copy(&reporting->report->names, slice_of(name)),
			.kind = hang->wait.kind,
			.since = hang->wait.start,
			.ns = hang->wait.end - hang->wait.start,
			.suspect = thread_actor(query->history->trace, hang->suspect),
			.was_killed = hang->was_killed,
			.is_certain = hang->is_certain,
		};
		vec_push(&reporting->report->open_waits, open);
	}
}

/* Only contention bears on the findings about stacks: an idle pool's would outweigh all others. */
static void account_victims(struct reporting *reporting, const struct lock_group *group)
{
	struct history *history = reporting->query->history;
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = member(reporting, group, i);
		stacks_account(history->trace->stacks, wait->stack,
		               selected_ns(reporting->query, wait));
	}
}

static void find_holders(struct reporting *reporting, lock_id id, struct lock *lock)
{
	struct query *query = reporting->query;
	SCOPED(tally)
	charges = tally_empty(query->history, &query->sites, ROOT_TID, SITE_WHOLE);
	charge_holders(reporting->index, query, id, &reporting->sums, &charges);
	uint64_t unknown = lock->wait_ns;
	VEC_EACH (charge, &charges.entries)
		unknown -= charge->ns;
	tally_add(&charges, (struct tally_key){.thread = NO_THREAD}, unknown);
	tally_settle(&charges);

	if (reporting->detail == HOLDERS_BY_THREAD)
		list_holders(&charges, ROOT_TID, SITE_WHOLE, lock);
	else
		list_holders(&charges, query->style.root, SITE_BRIEF, lock);
	if (reporting->builder)
		fold_holders(&charges, lock->name, reporting->builder);
}

static void find_signallers(struct reporting *reporting, const struct lock_group *group,
                            struct lock *lock)
{
	struct query *query = reporting->query;
	SCOPED(tally)
	signallers = tally_empty(query->history, &query->sites, query->style.root, SITE_CALLER);
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = member(reporting, group, i);
		struct tally_key key = {.thread = NO_THREAD};
		if (wait->ending == ENDED_BY_THREAD)
			key = (struct tally_key){.thread = wait->waker, .stack = wait->wake_stack};
		uint64_t ns = selected_ns(reporting->query, wait);
		if (ns)
			tally_add(&signallers, key, ns);
	}
	list_shares(&signallers, &lock->signallers);
}

static void report_lock(struct reporting *reporting, lock_id id)
{
	const struct lock_group *group = &reporting->index->groups.list.items[id];
	const struct lock_identity *identity = lock_index_identity(reporting->index, id);
	struct lock lock = {.address = identity->address,
	                    .pid = identity->pid,
	                    .kind = identity->kind,
	                    .evidence = identity->evidence};
	count_victims(reporting, group, &lock);
	if (!lock.waits)
		return;
	lock.name = arena_copy(&reporting->report->names, slice_of(identity->name));
	if (reporting->is_lock[id]) {
		account_victims(reporting, group);
		find_holders(reporting, id, &lock);
		find_inversions(reporting->index, reporting->query, id, &lock);
		vec_push(&reporting->report->locks.list, lock);
	} else {
		lock.is_unexplained = identity->category == WAIT_UNEXPLAINED;
		find_signallers(reporting, group, &lock);
		vec_push(&reporting->report->signals.list, lock);
	}
}

/* Counts those beyond `most_listed` as unlisted. Returns a flag for each lock_id, to be freed. */
static bool *leave_out_lightest(struct reporting *reporting)
{
	const struct lock_index *index = reporting->index;
	struct lock_report *report = reporting->report;
	bool *is_left_out = NEW_ARRAY(bool, lock_index_count(index));
	if (!report->most_listed || lock_index_count(index) <= report->most_listed)
		return is_left_out;

	AUTO_VEC VEC(struct weighed_id) all = {0};
	for (lock_id id = 0; id < lock_index_count(index); id++) {
		const struct lock_group *group = &index->groups.list.items[id];
		uint64_t ns = 0;
		for (uint32_t i = 0; i < group->count; i++)
			ns += selected_ns(reporting->query, member(reporting, group, i));
		if (ns && lock_index_identity(index, id)->category != WAIT_OTHER)
			vec_push(&all, (struct weighed_id){ns, id});
	}
	vec_sort(&all, heavier_id_first);
	uint64_t locks_seen = 0, signals_seen = 0;
	VEC_EACH (lock, &all) {
		bool is_lock = reporting->is_lock[lock->id];
		if (++*(is_lock ? &locks_seen : &signals_seen) <= report->most_listed)
			continue;
		struct locks *locks = is_lock ? &report->locks : &report->signals;
		locks->unlisted++;
		locks->unlisted_ns += lock->weight;
		is_left_out[lock->id] = true;
	}
	return is_left_out;
}

static int by_falling_wait(const void *a, const void *b)
{
	const struct lock *left = a, *right = b;
	int order = COMPARE(right->wait_ns, left->wait_ns);
	order = order ? order : strcmp(left->name, right->name);
	return order ? order : COMPARE(left->pid, right->pid);
}

static void note_false_sharing(struct locks *locks)
{
	SCOPED(interner) lines = {0};
	AUTO_VEC VEC(struct lock *) first_in_line = {0};
	VEC_EACH (lock, &locks->list) {
		if (!lock_evidence_has_address(lock->evidence))
			continue;
		struct word_key line = {.address = lock->address / CACHE_LINE_BYTES,
		                        .pid = lock->pid};
		struct lock **first = vec_slot(&first_in_line, intern(&lines, BYTES_OF(line)));
		if (!*first) {
			*first = lock;
		} else if ((*first)->address != lock->address) {
			lock->shares_line_with = (*first)->name;
			(*first)->shares_line_with = (*first)->shares_line_with ?: lock->name;
		}
	}
}

/* What looks like a lock by itself may be an idle pool or a pause. The flags are to be freed. */
static bool *find_true_locks(const struct graph *graph)
{
	uint32_t count = lock_index_count(graph->locks);
	AUTO_FREE int64_t *balance_ns = NEW_ARRAY(int64_t, count);
	for (thread_id id = 0; id < graph->history->threads.count; id++)
		VEC_EACH (edge, &graph->threads[id].edges) {
			bool is_other = edge->rule == WAIT_POOL ||
			                wait_rules[edge->rule].kind == CAUSE_PAUSE;
			if (edge->object != NO_ID && (is_other || edge->rule == WAIT_LOCK))
				balance_ns[lock_index_lock(graph->locks, edge->object)] +=
					(int64_t)(edge->end - edge->start) * (is_other ? -1 : 1);
		}
	bool *is_lock = NEW_ARRAY(bool, count);
	for (lock_id id = 0; id < count; id++)
		is_lock[id] = lock_index_identity(graph->locks, id)->category == WAIT_FOR_LOCK &&
		              balance_ns[id] >= 0;
	return is_lock;
}

void locks_report(const struct graph *graph, enum holder_detail detail, struct lock_report *report,
                  struct line_builder *builder)
{
	struct query *query = graph->query;
	const struct lock_index *index = graph->locks;
	AUTO_FREE bool *is_lock = find_true_locks(graph);
	struct reporting reporting = {query,   report,         detail,
	                              builder, .index = index, .is_lock = is_lock};
	AUTO_FREE bool *is_left_out = leave_out_lightest(&reporting);
	for (lock_id id = 0; id < lock_index_count(index); id++)
		if (!is_left_out[id] && lock_index_identity(index, id)->category != WAIT_OTHER)
			report_lock(&reporting, id);
	holder_sums_deinit(&reporting.sums);
	list_hangs(&reporting);
	vec_sort(&report->locks.list, by_falling_wait);
	vec_sort(&report->signals.list, by_falling_wait);

	note_false_sharing(&report->locks);
	add_unlisted_locks(graph, report);
	add_unexplained_futexes(index, query, &report->limits);
	add_task_runners(query, NULL, &report->limits);
	add_retry_loops(graph, &report->limits);
}
