#include "analyses/locks.h"

#include <inttypes.h>
#include <linux/futex.h>

#include "base/int_map.h"
#include "base/text.h"
#include "holders.h"
#include "lock_shares.h"

enum { CACHE_LINE_BYTES = 64 };

/* A process that ends normally also cuts a few short waits off. */
#define SHORTEST_FATAL_WAIT_NS (100 * NS_PER_MS)

/* A mutex belongs to an idle pool if its waiters idled this many times longer just before. */
enum { IDLE_PER_CONTENDED = 100 };

struct reporting {
	struct query *query;
	struct lock_report *report;
	enum holder_detail detail;
	struct path_builder *builder;
	struct wait_table *table;
	struct lock_groups groups;
	struct holder_search search;
	struct interner invented_names;
	VEC(uint32_t) name_uses;
};

static void reporting_deinit(struct reporting *reporting)
{
	holder_search_deinit(&reporting->search);
	lock_groups_deinit(&reporting->groups);
	interner_deinit(&reporting->invented_names);
	vec_deinit(&reporting->name_uses);
}

static const struct lock_wait *member(const struct reporting *reporting,
                                      const struct lock_group *group, uint32_t index)
{
	return &reporting->table->log->waits.items[group->members[index]];
}

/* A wait that never got its lock: the capture ended first, or the process did. */
static bool is_stuck(struct reporting *reporting, const struct lock_wait *wait)
{
	if (wait->ending != ENDED_ALONE || wait->is_timed ||
	    wait->end - wait->start < SHORTEST_FATAL_WAIT_NS)
		return wait->ending == ENDED_NEVER;
	struct history *history = reporting->query->history;
	const struct thread_history *past = &history->threads.items[wait->thread];
	struct thread_waits waits = wait_table_at(reporting->table, wait->thread, wait->end);
	return waits.ended == waits.total &&
	       !past->intervals.items[past->intervals.count - 1].is_open &&
	       barely_ran(history, wait->thread, wait->end, past->end);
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
		lock->open_waits += is_stuck(reporting, wait);
		lock->deduced_waits += wait->is_deduced;
		int_map_set(&waiters, wait->thread, 1);
		tally_add(&victims, key_of_wait(wait), ns);
	}
	lock->waiters = waiters.count;
	list_shares(&victims, &lock->victims);
}

static uint32_t count_use(struct reporting *reporting, const struct buffer *name)
{
	return ++*vec_slot(&reporting->name_uses,
	                   intern(&reporting->invented_names, buffer_slice(name)));
}

/* "mutex in take", then "mutex in take from lookup" if that is used, then "... #2". */
static char *invent_name(struct reporting *reporting, const struct lock *lock)
{
	const struct activity *victim = &lock->victims.list.items[0].activity;
	struct call_site site = victim->site;
	SCOPED(buffer) name = {0};
	buffer_printf(&name, "%s %s %s", lock_kind_name(lock->kind),
	              site.is_in_program ? "in" : "of",
	              site.is_in_program ? site.frames[0] : victim->actor.comm);
	uint32_t uses = count_use(reporting, &name);
	if (uses > 1 && site.is_in_program && site.count > 1) {
		buffer_printf(&name, " from %s", site.frames[1]);
		uses = count_use(reporting, &name);
	}
	if (uses > 1)
		buffer_printf(&name, " #%" PRIu32, uses);
	return buffer_take(&name);
}

/* glibc's read-write lock has its futexes this far in, which is no part of its name. */
static char *name_variable(const char *symbol, const struct lock_word *word, enum lock_kind kind)
{
	const char *offset = strrchr(symbol, '+');
	bool is_inside = kind == LOCK_RWLOCK && word->key.operation & FUTEX_CLOCK_REALTIME &&
	                 offset && (!strcmp(offset, "+0x8") || !strcmp(offset, "+0xc"));
	return string_copy(
		(struct slice){symbol, is_inside ? (size_t)(offset - symbol) : strlen(symbol)});
}

static void identify(struct reporting *reporting, const struct lock_group *group, struct lock *lock)
{
	const struct lock_log *log = reporting->table->log;
	const struct lock_word *lowest = NULL;
	const char *symbol = NULL;
	lock->pid = lock->victims.list.items[0].activity.actor.pid;
	for (uint32_t i = 0; i < group->count && !group->is_chained; i++) {
		const struct lock_wait *wait = member(reporting, group, i);
		const struct lock_word *word = lock_wait_word(log, wait);
		if (i && word->key.address >= lock->address)
			continue;
		lowest = word;
		lock->address = word->key.address;
		lock->pid = word->key.pid;
		lock->evidence = word->evidence;
		symbol = reporting->table->words[wait->word].symbol;
	}
	AUTO_FREE char *name = lock->kind == LOCK_GIL ? string_format("GIL")
	                       : symbol               ? name_variable(symbol, lowest, lock->kind)
	                       : group->is_chained    ? invent_name(reporting, lock)
	                                              : string_format("%#" PRIx64, lock->address);
	lock->name = arena_copy(&reporting->report->names, slice_of(name));
}

static void list_open_waits(struct reporting *reporting, const struct lock_group *group,
                            const struct lock *lock)
{
	struct query *query = reporting->query;
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = member(reporting, group, i);
		if (!is_stuck(reporting, wait) || !selected_ns(reporting->query, wait))
			continue;
		struct open_wait open = {
			.activity = {thread_actor(query->history->trace, wait->thread),
		                     STATE_BLOCKED,
		                     .site = sites_describe(&query->sites, wait->stack,
		                                            SITE_BRIEF)},
			.stack = sites_resolve(&query->sites, wait->stack),
			.lock = lock->name,
			.kind = lock->kind,
			.since = wait->start,
			.ns = wait->end - wait->start,
			.was_killed = wait->ending != ENDED_NEVER,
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

static void find_holders(struct reporting *reporting, const struct lock_group *group,
                         struct lock *lock)
{
	struct query *query = reporting->query;
	SCOPED(tally)
	charges = tally_empty(query->history, &query->sites, ROOT_TID, SITE_WHOLE);
	charge_holders(&reporting->search, group, &charges);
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

/* Threads that a condition wakes together then collide briefly on its mutex. */
static bool only_ends_idleness(struct reporting *reporting, const struct lock_group *group)
{
	uint64_t contended_ns = 0, idle_ns = 0;
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = member(reporting, group, i);
		struct thread_waits own =
			wait_table_at(reporting->table, wait->thread, wait->start);
		if (!own.ended || wait->ending == ENDED_NEVER)
			return false;
		const struct lock_wait *idle =
			&reporting->table->log->waits.items[own.items[own.ended - 1]];
		if ((idle->kind != LOCK_CONDVAR && idle->kind != LOCK_SIGNAL) ||
		    !barely_ran(reporting->query->history, wait->thread, idle->end, wait->start))
			return false;
		contended_ns += wait->end - wait->start;
		idle_ns += idle->end - idle->start;
	}
	return contended_ns < idle_ns / IDLE_PER_CONTENDED;
}

static bool was_ever_released(const struct reporting *reporting, const struct lock_group *group)
{
	for (uint32_t i = 0; i < group->count; i++)
		if (member(reporting, group, i)->ending == ENDED_BY_THREAD)
			return true;
	return false;
}

static bool is_contention(struct reporting *reporting, const struct lock_group *group)
{
	enum lock_kind kind = group->clue.kind;
	if (kind == LOCK_UNKNOWN && !was_ever_released(reporting, group))
		return false;
	if (kind == LOCK_UNKNOWN || kind == LOCK_MUTEX)
		return !only_ends_idleness(reporting, group);
	return lock_kind_has_holder(kind);
}

static void report_group(struct reporting *reporting, const struct lock_group *group)
{
	struct lock lock = {.kind = group->clue.kind};
	count_victims(reporting, group, &lock);
	if (!lock.waits)
		return;
	identify(reporting, group, &lock);
	if (lock.open_waits && lock_kind_has_holder(lock.kind))
		list_open_waits(reporting, group, &lock);
	if (is_contention(reporting, group)) {
		account_victims(reporting, group);
		find_holders(reporting, group, &lock);
		vec_push(&reporting->report->locks.list, lock);
	} else {
		find_signallers(reporting, group, &lock);
		vec_push(&reporting->report->signals.list, lock);
	}
}

static int by_falling_wait(const void *a, const void *b)
{
	const struct lock *left = a, *right = b;
	int order = COMPARE(right->wait_ns, left->wait_ns);
	order = order ? order : strcmp(left->name, right->name);
	return order ? order : COMPARE(left->pid, right->pid);
}

static int by_falling_length(const void *a, const void *b)
{
	const struct open_wait *left = a, *right = b;
	int order = COMPARE(right->ns, left->ns);
	return order ? order : COMPARE(left->activity.actor.tid, right->activity.actor.tid);
}

static void note_false_sharing(struct locks *locks)
{
	SCOPED(interner) lines = {0};
	AUTO_VEC VEC(struct lock *) first_in_line = {0};
	VEC_EACH (lock, &locks->list) {
		/* The GIL sits beside its own mutex. */
		if (lock->evidence == BY_WAKER_CHAIN || lock->kind == LOCK_GIL)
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

void locks_report(struct query *query, enum holder_detail detail, struct lock_report *report,
                  struct path_builder *builder)
{
	SCOPED(reporting)
	reporting = {.query = query,
	             .report = report,
	             .detail = detail,
	             .builder = builder,
	             .table = query->history->lock_waits};
	lock_groups_init(&reporting.groups, reporting.table);
	holder_search_init(&reporting.search, query, &reporting.groups);

	VEC_EACH (group, &reporting.groups.list)
		report_group(&reporting, group);
	vec_sort(&report->locks.list, by_falling_wait);
	vec_sort(&report->signals.list, by_falling_wait);
	vec_sort(&report->open_waits, by_falling_length);
	note_false_sharing(&report->locks);
}
