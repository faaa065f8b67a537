/* Who is who: threads by their ids in and outside a pid namespace, through reuse and exec. */
#pragma once

#include "base/int_map.h"
#include "base/interner.h"
#include "task.h"

/* Threads by one kind of id. Most are found by the id's low bits, with no hashing. */
struct id_index {
	struct int_map map; /* to thread_id + 1 */
	struct id_shortcut {
		int32_t id;
		thread_id thread;
		struct task *task;
	} * shortcuts; /* more of them than there are ids */
	uint32_t mask;
};

static inline struct id_shortcut *id_shortcut_of(const struct id_index *index, int32_t id)
{
	return &index->shortcuts[(uint32_t)id & index->mask];
}

struct task_table {
	VEC(struct task *) tasks; /* by thread_id; they never move */
	struct interner comms;
	struct arena arena;
	/* Until the two kinds of id are seen to differ, they are taken as one. */
	bool is_namespaced, saw_equal_ids;
	struct id_index by_tid, by_global_tid;
};

void task_table_init(struct task_table *table);
void task_table_deinit(struct task_table *table);

struct task *task_search(const struct task_table *table, struct id_index *index, int32_t id);

static inline struct task *task_look_up(struct task_table *table, struct id_index *index,
                                        int32_t id)
{
	const struct id_shortcut *shortcut = id_shortcut_of(index, id);
	return UNLIKELY(shortcut->id != id) ? task_search(table, index, id) : shortcut->task;
}

/* The latest holder of an id, which may have ended, or NULL. */
static inline struct task *task_by_tid(struct task_table *table, int32_t tid)
{
	return task_look_up(table, &table->by_tid, tid);
}

static inline struct task *task_by_global_tid(struct task_table *table, int32_t global_tid)
{
	return task_look_up(table, &table->by_global_tid, global_tid);
}

/* A thread with no ids yet. */
struct task *task_create(struct task_table *table);

/* Gives a thread those of the ids that are above zero, taking them from any earlier holder. */
void task_bind(struct task_table *table, struct task *task, int32_t pid, int32_t tid,
               int32_t global_tid);

/* Call it with both ids of one task before looking either up. */
void task_table_compare_ids(struct task_table *table, int32_t tid, int32_t global_tid);

/* `task` turns out to be the thread that a record had listed, and that has no intervals. */
void task_supersede(struct task_table *table, struct task *task, struct task *listed);

/* The only other thread of the leader's process that has not exited, or NULL. */
struct task *task_sole_survivor(struct task *leader);

/* A thread that execs takes its leader's ids. */
void task_take_over(struct task_table *table, struct task *survivor, struct task *leader);

void task_set_name(const struct task_table *table, struct task *task, comm_id comm);

/* From a tracepoint's payload or a COMM record. */
ALWAYS_INLINE void task_rename(struct task_table *table, struct task *task, struct slice comm)
{
	if (UNLIKELY(!short_slice_equals(comm, (struct slice){task->name, task->name_length})) &&
	    comm.length)
		task_set_name(table, task, intern(&table->comms, comm));
}

/* From the start of a line of text, which is perf's own, sometimes stale, idea of the name. */
void task_show_name(struct task_table *table, struct task *task, struct slice comm);

void task_set_parent(const struct task_table *table, struct task *task, const struct task *parent);
bool task_is_kernel_thread(const struct task_table *table, const struct task *task);
