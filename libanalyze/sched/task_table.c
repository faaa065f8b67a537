#include "task_table.h"

#include "base/text.h"

enum { NAMELESS = 0, KTHREADD_TID = 2, FEWEST_SHORTCUTS = 2048 };

/* They fill up again as they are asked. */
static void renew_shortcuts(struct id_index *index, uint32_t count)
{
	free(index->shortcuts);
	index->shortcuts = NEW_ARRAY(struct id_shortcut, count);
	index->mask = count - 1;
}

static void set_shortcut(struct id_index *index, int32_t id, struct task *task)
{
	*id_shortcut_of(index, id) = (struct id_shortcut){id, task ? task->id : NO_THREAD, task};
}

void task_table_init(struct task_table *table)
{
	*table = (struct task_table){0};
	renew_shortcuts(&table->by_tid, FEWEST_SHORTCUTS);
	renew_shortcuts(&table->by_global_tid, FEWEST_SHORTCUTS);
	intern(&table->comms, slice_of("[unknown]"));
}

void task_table_deinit(struct task_table *table)
{
	vec_deinit(&table->tasks);
	int_map_deinit(&table->by_tid.map);
	int_map_deinit(&table->by_global_tid.map);
	free(table->by_tid.shortcuts);
	free(table->by_global_tid.shortcuts);
	interner_deinit(&table->comms);
	arena_deinit(&table->arena);
}

struct task *task_search(const struct task_table *table, struct id_index *index, int32_t id)
{
	uint64_t found = id > 0 ? int_map_get(&index->map, id) : 0;
	struct task *task = found ? table->tasks.items[found - 1] : NULL;
	set_shortcut(index, id, task);
	return task;
}

static void enter(struct id_index *index, int32_t id, struct task *task)
{
	if (id <= 0)
		return;
	int_map_set(&index->map, id, task ? task->id + 1 : 0);
	if (index->map.count > index->mask / 2)
		renew_shortcuts(index, 2 * (index->mask + 1));
	set_shortcut(index, id, task);
}

struct task *task_create(struct task_table *table)
{
	struct task *task = arena_allocate(&table->arena, sizeof *task);
	*task = (struct task){
		.thread = {.pid = UNKNOWN_ID, .tid = UNKNOWN_ID, .global_tid = UNKNOWN_ID},
		.id = table->tasks.count,
		.cpu = UNKNOWN_ID,
	};
	vec_push(&table->tasks, task);
	return task;
}

static void set_ids(struct task_table *table, struct task *task, int32_t tid, int32_t global_tid)
{
	if (tid > 0 && task->thread.tid != tid) {
		task->thread.tid = tid;
		enter(&table->by_tid, tid, task);
	}
	if (global_tid > 0 && task->thread.global_tid != global_tid) {
		task->thread.global_tid = global_tid;
		enter(&table->by_global_tid, global_tid, task);
	}
}

static void join_process(struct task_table *table, struct task *task, int32_t pid)
{
	task->thread.pid = pid;
	struct task *leader = task_by_tid(table, pid);
	if (leader && leader != task && leader->thread.pid == pid) {
		task->next_sibling = leader->next_sibling;
		leader->next_sibling = task;
	}
}

void task_bind(struct task_table *table, struct task *task, int32_t pid, int32_t tid,
               int32_t global_tid)
{
	if (task->is_replaced)
		return;
	task->saw_tid |= tid > 0;
	task->saw_global_tid |= global_tid > 0;
	if (!table->is_namespaced)
		tid = global_tid = MAX(tid, global_tid);
	set_ids(table, task, tid, global_tid);
	if (pid > 0 && task->thread.pid == UNKNOWN_ID)
		join_process(table, task, pid);
}

void task_table_compare_ids(struct task_table *table, int32_t tid, int32_t global_tid)
{
	table->saw_equal_ids |= tid == global_tid && tid > 0;
	if (tid == global_tid || tid < 0 || global_tid <= 0 || table->is_namespaced)
		return;
	table->is_namespaced = true;
	VEC_EACH (entry, &table->tasks) {
		struct thread *thread = &(*entry)->thread;
		if (!(*entry)->saw_tid) {
			enter(&table->by_tid, thread->tid, NULL);
			thread->tid = UNKNOWN_ID;
		}
		if (!(*entry)->saw_global_tid) {
			enter(&table->by_global_tid, thread->global_tid, NULL);
			thread->global_tid = UNKNOWN_ID;
		}
	}
}

void task_supersede(struct task_table *table, struct task *task, struct task *listed)
{
	task_bind(table, task, listed->thread.pid, listed->thread.tid, UNKNOWN_ID);
	task->next_sibling = task->next_sibling ?: listed->next_sibling;
	task->has_parent = listed->has_parent;
	task->thread.parent_pid = listed->thread.parent_pid;
	task->is_child_of_kthreadd = listed->is_child_of_kthreadd;
	task->saw_user_code |= listed->saw_user_code;
	listed->thread.is_traced = false;
	listed->phase = PHASE_ENDED;
}

struct task *task_sole_survivor(struct task *leader)
{
	/* Threads that are gone leave the chain, so that asking again costs nothing. */
	while (leader->next_sibling && task_is_gone(leader->next_sibling))
		leader->next_sibling = leader->next_sibling->next_sibling;
	struct task *survivor = leader->next_sibling;
	while (survivor && survivor->next_sibling && task_is_gone(survivor->next_sibling))
		survivor->next_sibling = survivor->next_sibling->next_sibling;
	return survivor && !survivor->next_sibling ? survivor : NULL;
}

void task_take_over(struct task_table *table, struct task *survivor, struct task *leader)
{
	struct thread kept = leader->thread, given_up = survivor->thread;
	set_ids(table, survivor, kept.tid, kept.global_tid);
	/* The kernel hands the old leader the other ids, under which it may still switch. */
	enter(&table->by_tid, given_up.tid, leader);
	enter(&table->by_global_tid, given_up.global_tid, leader);
	leader->is_replaced = true;
	leader->next_sibling = NULL;
}

static struct slice comm_text(const struct task_table *table, comm_id id)
{
	return interner_key(&table->comms, id);
}

void task_set_name(const struct task_table *table, struct task *task, comm_id comm)
{
	struct slice text = comm_text(table, comm);
	task->thread.comm = comm;
	task->name_length = text.length <= sizeof task->name ? text.length : 0;
	memcpy(task->name, text.data, task->name_length);
}

/* perf prints ":TID" for a thread whose name it does not know. */
static bool is_placeholder(struct slice comm)
{
	uint64_t tid;
	return slice_is(comm, ":-1") ||
	       (comm.data[0] == ':' && parse_decimal(slice_from(comm, 1), &tid));
}

void task_show_name(struct task_table *table, struct task *task, struct slice comm)
{
	if (!comm.length || short_slice_equals(comm, comm_text(table, task->shown_comm)))
		return;
	task->shown_comm = intern(&table->comms, comm);
	if (task->thread.comm == NAMELESS || !is_placeholder(comm))
		task_set_name(table, task, task->shown_comm);
}

static bool is_kthreadd(const struct task_table *table, const struct task *task)
{
	return task->thread.global_tid == KTHREADD_TID &&
	       slice_is(comm_text(table, task->thread.comm), "kthreadd");
}

void task_set_parent(const struct task_table *table, struct task *task, const struct task *parent)
{
	task->has_parent = true;
	task->thread.cgroup = task->thread.cgroup ?: parent->thread.cgroup;
	task->thread.parent_pid = MAX(parent->thread.pid, 0);
	task->is_child_of_kthreadd = is_kthreadd(table, parent);
	if (task->thread.comm == NAMELESS)
		task_set_name(table, task, parent->thread.comm);
}

static bool has_kernel_thread_name(struct slice comm)
{
	static const char *const prefixes[] = {
		"cpuhp/",     "idle_inject/", "irq/",      "irq_work/",  "jbd2/",
		"kauditd",    "kcompactd",    "kdevtmpfs", "khugepaged", "khungtaskd",
		"ksmd",       "ksoftirqd/",   "kswapd",    "kworker/",   "migration/",
		"oom_reaper", "rcu_",         "rcuc/",     "rcuo",       "watchdog/",
	};
	return STARTS_WITH_ANY(comm, prefixes);
}

bool task_is_kernel_thread(const struct task_table *table, const struct task *task)
{
	const struct thread *thread = &task->thread;
	if (task->saw_user_code || (thread->pid > 0 && thread->pid != thread->tid))
		return false;
	if (task->has_parent)
		return task->is_child_of_kthreadd;
	return task->saw_kernel_only_stack || is_kthreadd(table, task) ||
	       has_kernel_thread_name(comm_text(table, thread->comm));
}
