/* Decides whether each group of waits is contention, and names it. */
#include <inttypes.h>

#include "base/text.h"
#include "index_parts.h"
#include "model/snapshot.h"
#include "model/thresholds.h"
#include "trace/lock_waits/futex_call.h"

/* Threads that a condition wakes together then collide briefly on its mutex. */
static bool only_ends_idleness(const struct lock_index *index, const struct lock_group *group)
{
	uint64_t contended_ns = 0, idle_ns = 0;
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, group->members[i]);
		struct thread_waits own = wait_table_at(index->table, wait->thread, wait->start);
		if (!own.ended || wait->ending == ENDED_NEVER)
			return false;
		const struct lock_wait *idle = wait_by_id(index, own.items[own.ended - 1]);
		if ((idle->kind != LOCK_CONDVAR && idle->kind != LOCK_SIGNAL) ||
		    !barely_ran(index->history, wait->thread, idle->end, wait->start))
			return false;
		contended_ns += wait->end - wait->start;
		idle_ns += idle->end - idle->start;
	}
	return contended_ns < idle_ns / IDLE_PER_CONTENDED;
}

static bool was_ever_released(const struct lock_index *index, const struct lock_group *group)
{
	for (uint32_t i = 0; i < group->count; i++)
		if (wait_by_id(index, group->members[i])->ending == ENDED_BY_THREAD)
			return true;
	return false;
}

/* Threads that start or end collide on mmap_lock, which nobody asked about unless events show it.
 */
static bool is_background_noise(const struct lock_index *index, const struct lock_group *group)
{
	if (!group->is_chained || !lock_kind_is_kernel(group->clue.kind))
		return false;
	uint64_t ns = 0;
	for (uint32_t i = 0; i < group->count; i++)
		ns += wait_by_id(index, group->members[i])->end -
		      wait_by_id(index, group->members[i])->start;
	const struct scheduler *scheduler = index->history->trace->scheduler;
	uint64_t span = scheduler_end_time(scheduler) - scheduler_start_time(scheduler);
	return ns < KERNEL_LOCK_NOISE_NS && !has_share(ns, NOTABLE_SHARE_OF_CAPTURE, span);
}

static enum wait_category classify(const struct lock_index *index, const struct lock_group *group)
{
	enum lock_kind kind = group->clue.kind;
	const struct lock_wait *first = wait_by_id(index, group->members[0]);
	if (is_background_noise(index, group))
		return WAIT_OTHER;
	if (first->is_unexplained || first->is_stuck)
		return first->is_stuck ? WAIT_FOR_LOCK : WAIT_UNEXPLAINED;
	if (kind == LOCK_UNKNOWN && !was_ever_released(index, group))
		return WAIT_FOR_SIGNAL;
	if ((kind == LOCK_UNKNOWN || kind == LOCK_MUTEX) && only_ends_idleness(index, group))
		return WAIT_FOR_SIGNAL;
	return lock_kind_has_holder(kind) ? WAIT_FOR_LOCK : WAIT_FOR_SIGNAL;
}

/* A wait at the call site that has most of the group's time, if one has: a majority vote. */
static const struct lock_wait *typical_wait(struct lock_index *index,
                                            const struct lock_group *group)
{
	const struct lock_wait *leader = wait_by_id(index, group->members[0]);
	struct sites *sites = &index->table->sites;
	uint64_t lead_ns = 0;
	for (uint32_t i = 0; i < group->count; i++) {
		const struct lock_wait *wait = wait_by_id(index, group->members[i]);
		uint64_t ns = wait->end - wait->start;
		if (wait->stack == leader->stack ||
		    sites_representative(sites, wait->stack, SITE_CALLER) ==
		            sites_representative(sites, leader->stack, SITE_CALLER)) {
			lead_ns += ns;
		} else if (lead_ns >= ns) {
			lead_ns -= ns;
		} else {
			leader = wait;
			lead_ns = ns - lead_ns;
		}
	}
	return leader;
}

struct invented_names {
	struct interner names;
	VEC(uint32_t) uses;
};

static void invented_names_deinit(struct invented_names *invented)
{
	interner_deinit(&invented->names);
	vec_deinit(&invented->uses);
}

static uint32_t count_use(struct invented_names *invented, const struct buffer *name)
{
	return ++*vec_slot(&invented->uses, intern(&invented->names, buffer_slice(name)));
}

/* "mutex in take", then "mutex in take from lookup" if that is used, then "... #2". */
static void name_by_call_site(struct lock_index *index, const struct lock_group *group,
                              struct invented_names *invented, struct lock_identity *identity)
{
	const struct lock_wait *wait = typical_wait(index, group);
	struct actor actor = thread_actor(index->history->trace, wait->thread);
	struct call_site site = sites_glance(&index->table->sites, wait->stack, SITE_CALLER);
	/* Every wait of a session goes through the same few functions. */
	site.is_in_program &= identity->kind != LOCK_SESSION;
	SCOPED(buffer) name = {0};
	buffer_printf(&name, "%s %s %s", lock_kind_name(identity->kind),
	              site.is_in_program ? "in" : "of",
	              site.is_in_program ? site.frames[0] : actor.comm);
	uint32_t uses = count_use(invented, &name);
	if (uses > 1 && site.is_in_program && site.count > 1) {
		buffer_printf(&name, " from %s", site.frames[1]);
		uses = count_use(invented, &name);
	}
	if (uses > 1)
		buffer_printf(&name, " #%" PRIu32, uses);
	identity->name = arena_copy(&index->names, buffer_slice(&name));
	identity->pid = lock_kind_is_futex(identity->kind) ? actor.pid : UNKNOWN_ID;
}

/* glibc's read-write lock has its futexes this far in, which is no part of its name. */
static struct slice variable_name(const char *symbol, const struct lock_word *word,
                                  enum lock_kind kind)
{
	const char *offset = strrchr(symbol, '+');
	bool is_inside = kind == LOCK_RWLOCK && word->key.operation & FUTEX_CLOCK_REALTIME &&
	                 offset && (!strcmp(offset, "+0x8") || !strcmp(offset, "+0xc"));
	return (struct slice){symbol, is_inside ? (size_t)(offset - symbol) : strlen(symbol)};
}

static void name_by_address(struct lock_index *index, const struct lock_group *group,
                            struct lock_identity *identity)
{
	const struct lock_word *words = index->table->log->words.items;
	uint32_t lowest = wait_by_id(index, group->members[0])->word;
	for (uint32_t i = 1; i < group->count; i++) {
		uint32_t word = wait_by_id(index, group->members[i])->word;
		if (words[word].key.address < words[lowest].key.address)
			lowest = word;
	}
	identity->address = words[lowest].key.address;
	identity->pid = words[lowest].key.pid;
	identity->evidence = words[lowest].evidence;

	const char *symbol = index->table->words.items[lowest].symbol;
	struct short_text address = format_short("%#" PRIx64, identity->address);
	identity->name = arena_copy(&index->names,
	                            symbol ? variable_name(symbol, &words[lowest], identity->kind)
	                                   : slice_of(address.text));
}

static void name_file(struct lock_index *index, const struct lock_group *group,
                      struct lock_identity *identity)
{
	const struct lock_word *word =
		lock_wait_word(index->table->log, wait_by_id(index, group->members[0]));
	SCOPED(buffer) name = {0};
	buffer_printf(&name, "inode %" PRIu64 " on device %u:%u", word->key.address,
	              word->device >> DEVICE_MINOR_BITS,
	              word->device & ((1u << DEVICE_MINOR_BITS) - 1));
	const char *path =
		snapshot_path(index->history->trace->snapshot, word->device, word->key.address);
	identity->name = arena_string(&index->names, path && *path ? path : name.data);
	identity->evidence = BY_FILE_EVENTS;
	identity->pid = UNKNOWN_ID;
}

/* A kernel variable's own name is best, then what its takers call it, then its address. */
static void name_kernel_lock(struct lock_index *index, const struct lock_group *group,
                             struct lock_identity *identity)
{
	const struct lock_wait *wait = NULL;
	struct kernel_lock lock = {0};
	for (uint32_t i = 0; i < group->count && !lock.name; i++) {
		wait = wait_by_id(index, group->members[i]);
		lock = wait_table_kernel_lock(index->table, wait->stack)->lock;
	}
	identity->pid = UNKNOWN_ID;
	if (!group->is_chained)
		name_by_address(index, group, identity);
	if (!wait || identity->kind == LOCK_KERNEL_SPINLOCK ||
	    (!group->is_chained && (!lock.name || index->table->words.items[wait->word].symbol)))
		return;
	if (lock.is_per_process)
		identity->pid = thread_actor(index->history->trace, wait->thread).pid;
	SCOPED(buffer) name = {0};
	buffer_puts(&name, lock.name ?: lock_kind_name(identity->kind));
	if (!lock.name && lock.caller)
		buffer_printf(&name, " in %s", lock.caller);
	identity->name = arena_copy(&index->names, buffer_slice(&name));
}

void identify_locks(struct lock_index *index)
{
	SCOPED(invented_names) invented = {0};
	struct lock_identity *identity = index->identities =
		NEW_ARRAY(struct lock_identity, index->groups.list.count);
	VEC_EACH (group, &index->groups.list) {
		identity->kind = group->clue.kind;
		identity->category = classify(index, group);
		if (identity->kind == LOCK_SESSION)
			identity->evidence = BY_PEER_SIGNALS;
		if (lock_kind_is_kernel(identity->kind))
			name_kernel_lock(index, group, identity);
		else if (group->is_chained)
			name_by_call_site(index, group, &invented, identity);
		else if (identity->kind == LOCK_FILE)
			name_file(index, group, identity);
		else
			name_by_address(index, group, identity);
		if (identity->kind == LOCK_GIL)
			identity->name = "GIL";
		identity++;
	}
}
