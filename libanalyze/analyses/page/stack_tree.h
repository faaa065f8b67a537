/* Puts a history's stacks into a page's tree. Once that is full, stacks lose their inner frames. */
#pragma once

#include "analyses/query.h"
#include "model/page.h"

/* Zero it and set the first four members. */
struct stack_tree {
	struct page *page;
	struct query *query;
	struct line_builder *builder; /* of the page's names */
	size_t room;                  /* about the bytes left for nodes and their names */

	VEC(optional_id) nodes; /* by stack_id */
	VEC(bool) has_name;     /* by name: some node has it */
};

void stack_tree_deinit(struct stack_tree *tree);

/* Adds the stacks in which the selected threads spent their time, the heaviest first. */
void stack_tree_add_heaviest(struct stack_tree *tree);

node_id stack_tree_add(struct stack_tree *tree, stack_id stack);

/* Only the frames of the interrupt, and not those of the thread that it landed on. */
node_id stack_tree_add_interrupt(struct stack_tree *tree, stack_id stack);
