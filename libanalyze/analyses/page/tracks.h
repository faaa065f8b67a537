/* Turns one thread's or one CPU's history into a page's spans and times in stacks. */
#pragma once

#include "analyses/blame.h"
#include "analyses/page.h"
#include "analyses/runnable_parts.h"
#include "stack_tree.h"

/* Zero it and set the first eight members. */
struct track_builder {
	struct page *page;
	struct query *query;
	const struct featured_threads *featured;
	const bool *is_featured; /* by thread_id */
	struct graph *graph;
	struct stack_tree *tree;
	size_t share; /* the items that a list may keep for each of its shares */
	/* Every pair of names on a crowded CPU is a label. Past so many, only featured fronts are.
	 */
	size_t most_labels;

	VEC(struct window) work; /* of the current thread */
	struct interner label_keys;
	VEC(uint32_t) labels; /* by the id of its key */
	struct runnable_parts parts;
};

void track_builder_deinit(struct track_builder *builder);

uint32_t track_running_label(struct track_builder *builder, thread_id thread, comm_id comm);

/* `thread` has its `running_label`. */
void track_add_thread(struct track_builder *builder, thread_id id, struct page_thread *thread);

/* Reduces its lists, and adds the stacks of the wakers of the spans that stay whole. */
void track_finish_thread(struct track_builder *builder, struct page_thread *thread);

void track_add_cpu(struct track_builder *builder, int32_t cpu, struct page_track *track);
