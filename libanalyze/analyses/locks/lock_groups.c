#include "lock_groups.h"

#include "base/index_sort.h"
#include "base/int_map.h"
#include "trace/lock_waits/convoys.h"
#include "trace/lock_waits/futex_call.h"

enum { PAGE_OFFSET_MASK = 0xfff };

/* Waits that are alike enough to be on one lock. Hand-offs then join nodes into groups. */
struct node_key {
	uint32_t family, place;
	int32_t pid;
	thread_id thread;
	optional_id comm; /* unless any will do */
	stack_id site;
	uint32_t kernel_lock, convoy, is_unexplained;
};

struct node {
	struct clue clue;
	bool is_chained;
};

struct grouping {
	struct wait_table *table;
	struct lock_groups *groups;
	struct interner keys;
	VEC(struct node) nodes;
	VEC(uint32_t) node_leaders;
	uint32_t *node_of; /* by wait */
};

static void grouping_deinit(struct grouping *grouping)
{
	interner_deinit(&grouping->keys);
	vec_deinit(&grouping->nodes);
	vec_deinit(&grouping->node_leaders);
}

static uint32_t find_leader(uint32_t *leaders, uint32_t item)
{
	while (leaders[item] != item)
		item = leaders[item] = leaders[leaders[item]];
	return item;
}

static void unite(uint32_t *leaders, uint32_t a, uint32_t b)
{
	a = find_leader(leaders, a);
	b = find_leader(leaders, b);
	leaders[MAX(a, b)] = MIN(a, b);
}

/* A condition variable whose stack does not show what it is for. */
static bool is_obscure(struct wait_table *table, const struct lock_wait *wait)
{
	return wait_family(wait) == LOCK_SIGNAL && wait_table_clues(table, wait->stack).is_blind;
}

/* Some locks put each waiter to sleep on a futex of its own, whose address says nothing. */
static bool is_chained(struct wait_table *table, const struct lock_wait *wait)
{
	const struct lock_word *word = lock_wait_word(table->log, wait);
	if (!word || wait->is_stuck)
		return true;
	if (word->is_java_lock)
		return false;
	if (wait->convoy)
		return table->places.items[wait_place(table, wait)].convoy != wait->convoy;
	if (table->places.items[wait_place(table, wait)].waiter == NO_THREAD ||
	    table->words.items[wait->word].symbol || !lock_kind_is_futex(wait->kind))
		return false;
	return wait->kind == LOCK_MONITOR || wait->kind == LOCK_PARK || is_obscure(table, wait) ||
	       wait_table_clues(table, wait->stack).has_own_futex;
}

static struct node_key key_of(struct wait_table *table, const struct lock_wait *wait, bool chained)
{
	struct node_key key = {.family = wait_family(wait),
	                       .place = wait_place(table, wait),
	                       .thread = NO_THREAD,
	                       .is_unexplained = wait->is_unexplained};
	if (wait->convoy)
		return (struct node_key){.convoy = wait->convoy, .place = chained ? NO_ID : 0};
	if (wait->is_stuck)
		key.thread = wait->thread;
	if (!chained || wait->is_stuck)
		return key;

	const struct thread *thread = scheduler_thread(table->log->trace->scheduler, wait->thread);
	if (lock_kind_is_kernel(wait->kind)) {
		const struct named_kernel_lock *named = wait_table_kernel_lock(table, wait->stack);
		key.kernel_lock = named->id;
		key.pid = named->lock.is_per_process ? thread->pid : UNKNOWN_ID;
		return key;
	}
	if (wait->kind == LOCK_SESSION) {
		key.pid = thread->parent_pid;
		key.comm = optional_of(thread->comm);
		return key;
	}
	key.pid = wait->kind == LOCK_FILE ? UNKNOWN_ID : thread->pid;
	struct stack_clues clues = wait_table_clues(table, wait->stack);
	if (wait->kind == LOCK_GIL)
		return key;
	if (wait->kind == LOCK_PARK || is_obscure(table, wait) ||
	    (clues.has_own_futex && !clues.has_program_frame)) {
		/* With nothing else to go by, sleeps that no thread ended are kept from the others.
		 */
		key.thread = wait->thread;
		key.site = wait->word == NO_ID && wait->ending != ENDED_BY_THREAD &&
		           !lock_kind_has_holder(wait->kind);
		return key;
	}
	key.place = NO_ID;
	key.comm = optional_of(clues.has_program_frame ? NO_ID : wait->comm);
	key.site = sites_representative(&table->sites, wait->stack, SITE_CALLER);
	return key;
}

static void add_nodes(struct grouping *grouping)
{
	struct wait_table *table = grouping->table;
	for (uint32_t i = 0; i < table->log->waits.count; i++) {
		const struct lock_wait *wait = &table->log->waits.items[i];
		bool chained = is_chained(table, wait);
		struct node_key key = key_of(table, wait, chained);
		uint32_t id = intern(&grouping->keys, BYTES_OF(key));
		if (id == grouping->nodes.count) {
			vec_push(&grouping->nodes, (struct node){.is_chained = chained});
			vec_push(&grouping->node_leaders, id);
		}
		struct node *node = &grouping->nodes.items[id];
		node->clue = better_clue(node->clue, (struct clue){wait->kind, wait->certainty});
		grouping->node_of[i] = id;
		grouping->groups->queue_of[i] = i;
	}
}

static struct node *node_of_wait(const struct grouping *grouping, uint32_t wait)
{
	return &grouping->nodes.items[grouping->node_of[wait]];
}

/* Processes may map one shared futex at different addresses, but at the same offset in a page. */
static bool may_be_one_shared_word(const struct lock_word *a, const struct lock_word *b)
{
	return !((a->key.operation | b->key.operation) & FUTEX_PRIVATE_FLAG) &&
	       a->key.pid != b->key.pid && !((a->key.address ^ b->key.address) & PAGE_OFFSET_MASK);
}

/* Whether the waker released what it had waited for in `earlier`, not a lock held around that. */
static bool releases_what_it_took(struct wait_table *table, const struct lock_wait *earlier,
                                  const struct lock_wait *wait)
{
	if (lock_kind_is_kernel(wait->kind)) {
		uint32_t taken = wait_table_kernel_lock(table, earlier->stack)->id;
		return taken == wait_table_kernel_lock(table, wait->stack)->id;
	}
	if (wait->kind == LOCK_GIL || !lock_kind_is_futex(wait->kind) ||
	    !wait_table_clues(table, earlier->stack).has_program_frame ||
	    !wait_table_clues(table, wait->wake_stack).has_program_frame)
		return true;
	return sites_representative(&table->sites, earlier->stack, SITE_CALLER) ==
	               sites_representative(&table->sites, wait->stack, SITE_CALLER) ||
	       sites_are_siblings(&table->sites, earlier->stack, wait->wake_stack);
}

static bool is_same_lock(struct grouping *grouping, uint32_t earlier_index, uint32_t index)
{
	struct wait_table *table = grouping->table;
	const struct lock_wait *earlier = &table->log->waits.items[earlier_index],
			       *wait = &table->log->waits.items[index];
	bool chained = node_of_wait(grouping, index)->is_chained;
	if (earlier->convoy || wait->convoy)
		return earlier->convoy == wait->convoy;
	if (wait_family(earlier) != wait_family(wait) || earlier->is_unexplained ||
	    node_of_wait(grouping, earlier_index)->is_chained != chained)
		return false;
	if (!chained)
		return grouping->node_of[earlier_index] == grouping->node_of[index] ||
		       are_adjacent_words(lock_wait_word(table->log, earlier),
		                          lock_wait_word(table->log, wait)) ||
		       may_be_one_shared_word(lock_wait_word(table->log, earlier),
		                              lock_wait_word(table->log, wait));
	return releases_what_it_took(table, earlier, wait);
}

/* The wait in which this one's waker got the same lock while this one was queued, or NO_ID. */
static uint32_t find_predecessor(struct grouping *grouping, uint32_t index)
{
	const struct lock_wait *waits = grouping->table->log->waits.items, *wait = &waits[index];
	struct thread_waits wakers = wait_table_at(grouping->table, wait->waker, wait->end);
	for (uint32_t back = 1; back <= MIN(wakers.ended, MAX_SLEEPS_WHILE_HOLDING); back++) {
		uint32_t earlier = wakers.items[wakers.ended - back];
		if (waits[earlier].end <= wait->start)
			break;
		if (is_same_lock(grouping, earlier, index))
			return earlier;
	}
	return NO_ID;
}

static bool needs_predecessors(const struct grouping *grouping, uint32_t index)
{
	const struct lock_log *log = grouping->table->log;
	const struct lock_wait *wait = &log->waits.items[index];
	const struct node *node = node_of_wait(grouping, index);
	if (!lock_kind_has_holder(wait->kind) || wait->is_unexplained)
		return false;
	if (wait->kind == LOCK_UNKNOWN)
		return true;
	return node->is_chained ||
	       (lock_kind_is_futex(wait->kind) &&
	        !(lock_wait_word(log, wait)->key.operation & FUTEX_PRIVATE_FLAG));
}

static void join(struct grouping *grouping, uint32_t earlier, uint32_t index)
{
	unite(grouping->groups->queue_of, earlier, index);
	unite(grouping->node_leaders.items, grouping->node_of[earlier], grouping->node_of[index]);
}

static void follow_handoffs(struct grouping *grouping)
{
	const struct lock_log *log = grouping->table->log;
	for (uint32_t i = 0; i < log->waits.count; i++) {
		if (log->waits.items[i].ending != ENDED_BY_THREAD ||
		    !needs_predecessors(grouping, i))
			continue;
		uint32_t earlier = find_predecessor(grouping, i);
		if (earlier != NO_ID)
			join(grouping, earlier, i);
	}
}

/* Returns each node's group. The caller frees the array. */
static uint32_t *list_groups(struct grouping *grouping)
{
	struct node *nodes = grouping->nodes.items;
	uint32_t *leaders = grouping->node_leaders.items;
	uint32_t count = grouping->nodes.count, *group_of_node = NEW_ARRAY(uint32_t, count);
	for (uint32_t id = 0; id < count; id++) {
		struct node *leader = &nodes[find_leader(leaders, id)];
		if (leader == &nodes[id])
			continue;
		leader->clue = better_clue(leader->clue, nodes[id].clue);
	}
	/* A leader is the first node of its group. */
	for (uint32_t id = 0; id < count; id++) {
		uint32_t leader = find_leader(leaders, id);
		group_of_node[id] =
			leader == id ? grouping->groups->list.count : group_of_node[leader];
		if (leader == id)
			vec_push(&grouping->groups->list,
			         (struct lock_group){.clue = nodes[id].clue,
			                             .is_chained = nodes[id].is_chained});
	}
	return group_of_node;
}

static void list_members(struct lock_groups *groups, const struct lock_log *log)
{
	uint32_t wait_count = log->waits.count;
	for (uint32_t i = 0; i < wait_count; i++) {
		groups->list.items[groups->group_of[i]].count++;
		groups->queue_of[i] = find_leader(groups->queue_of, i);
	}
	uint32_t *next = groups->members = NEW_ARRAY(uint32_t, wait_count);
	VEC_EACH (group, &groups->list) {
		group->members = next;
		next += group->count;
		group->count = 0;
	}
	AUTO_FREE optional_id *first_of_word = NEW_ARRAY(optional_id, log->words.count);
	for (uint32_t i = 0; i < wait_count; i++) {
		struct lock_group *group = &groups->list.items[groups->group_of[i]];
		group->members[group->count++] = i;
		if (group->is_chained)
			continue;
		optional_id *first = &first_of_word[log->waits.items[i].word];
		if (!holds_id(*first))
			*first = optional_of(i);
		groups->queue_of[i] =
			group->clue.kind == LOCK_FILE ? id_in(*first) : group->members[0];
	}
	VEC_EACH (group, &groups->list)
		if ((group->is_chained || group->clue.kind == LOCK_FILE) &&
		    lock_kind_has_holder(group->clue.kind))
			sort_indexes(group->members, group->count, groups->queue_of);
}

void lock_groups_init(struct lock_groups *groups, struct wait_table *table)
{
	uint32_t wait_count = table->log->waits.count;
	*groups = (struct lock_groups){.group_of = NEW_ARRAY(uint32_t, wait_count),
	                               .queue_of = NEW_ARRAY(uint32_t, wait_count)};
	SCOPED(grouping) grouping = {table, groups, .node_of = groups->group_of};
	add_nodes(&grouping);
	follow_handoffs(&grouping);

	AUTO_FREE uint32_t *group_of_node = list_groups(&grouping);
	for (uint32_t i = 0; i < wait_count; i++)
		groups->group_of[i] = group_of_node[grouping.node_of[i]];
	list_members(groups, table->log);
}

void lock_groups_deinit(struct lock_groups *groups)
{
	vec_deinit(&groups->list);
	free(groups->group_of);
	free(groups->queue_of);
	free(groups->members);
}

bool next_queue(const struct lock_groups *groups, const struct lock_group *group,
                struct lock_group *queue)
{
	uint32_t *first = queue->members ? queue->members + queue->count : group->members;
	uint32_t left = group->count - (first - group->members), count = 0;
	while (count < left && groups->queue_of[first[count]] == groups->queue_of[first[0]])
		count++;
	*queue = (struct lock_group){group->clue, group->is_chained, first, count};
	return count;
}
