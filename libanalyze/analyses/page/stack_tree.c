#include "stack_tree.h"

#include "frames/kernel_paths.h"
#include "frames/name_roles.h"

enum { NODE_BYTES = 8 };

void stack_tree_deinit(struct stack_tree *tree)
{
	vec_deinit(&tree->nodes);
	vec_deinit(&tree->has_name);
}

static bool make_room(struct stack_tree *tree, uint32_t name)
{
	bool *has_name = vec_slot(&tree->has_name, name);
	size_t bytes = NODE_BYTES;
	if (!*has_name)
		bytes += interner_key(&tree->page->frames.names, name).length;
	if (bytes > tree->room)
		return false;
	tree->room -= bytes;
	if (!*has_name) {
		struct name_info info =
			name_describe(interner_key(&tree->page->frames.names, name));
		*vec_slot(&tree->page->roles, name) = name_roles(&info);
	}
	*has_name = true;
	return true;
}

static node_id add_frames(struct stack_tree *tree, struct stack stack)
{
	tree->builder->names.count = 0;
	line_push_stack(tree->builder, stack);
	node_id node = ROOT_NODE;
	VEC_EACH (name, &tree->builder->names) {
		struct stack_node child = {node, *name};
		if (interner_find(&tree->page->nodes, BYTES_OF(child)) == NO_ID &&
		    !make_room(tree, *name))
			return page_add_pruned_node(tree->page, node);
		node = page_add_node(tree->page, node, *name);
	}
	return node;
}

static void name_site(struct stack_tree *tree, node_id node, stack_id stack)
{
	struct call_site site = sites_describe(&tree->query->sites, stack, SITE_CALLER);
	if (!site.count || !site.is_in_program)
		return;
	uint32_t name = profile_name_of_text(&tree->page->frames, slice_of(site.frames[0]));
	if (node != ROOT_NODE && *vec_slot(&tree->has_name, name))
		*vec_slot(&tree->page->sites, node) = optional_of(name);
}

node_id stack_tree_add(struct stack_tree *tree, stack_id stack)
{
	if (stack == NO_STACK)
		return ROOT_NODE;
	stack = stacks_settled(tree->builder->trace->stacks, stack);
	optional_id *known = vec_slot(&tree->nodes, stack);
	if (!holds_id(*known)) {
		*known = optional_of(add_frames(tree, line_resolve(tree->builder, stack)));
		name_site(tree, id_in(*known), stack);
	}
	return id_in(*known);
}

node_id stack_tree_add_interrupt(struct stack_tree *tree, stack_id stack)
{
	struct frames kernel = stacks_resolve_kernel(tree->builder->trace->stacks, stack);
	return add_frames(tree, (struct stack){.kernel = interrupt_frames(kernel)});
}

struct weighed_stack {
	stack_id stack;
	uint64_t amount;
};

struct weighed_stacks {
	VEC(struct weighed_stack) by_id;
};

static void weigh(struct weighed_stacks *all, struct stacks *stacks, stack_id stack,
                  uint64_t amount)
{
	if (stack == NO_STACK)
		return;
	stack = stacks_settled(stacks, stack);
	struct weighed_stack *weighed = vec_slot(&all->by_id, stack);
	weighed->stack = stack;
	weighed->amount += amount;
}

static int by_falling_amount(const void *left, const void *right)
{
	const struct weighed_stack *a = left, *b = right;
	return COMPARE(b->amount, a->amount) ?: COMPARE(a->stack, b->stack);
}

void stack_tree_add_heaviest(struct stack_tree *tree)
{
	struct history *history = tree->query->history;
	struct stacks *stacks = history->trace->stacks;
	struct weighed_stacks all = {0};
	for (thread_id thread = 0; thread < history->threads.count; thread++) {
		if (!query_takes_thread(tree->query, thread))
			continue;
		struct history_cursor cursor = query_seek(tree->query, thread);
		struct time_slice span = {thread, NULL, cursor.from, cursor.to};
		struct cpu_samples samples = history_samples(history, &span);
		for (size_t i = 0; i < samples.count; i++)
			weigh(&all, stacks, samples.items[i].stack, samples.items[i].period);
		for (struct time_slice slice; history_next(&cursor, &slice);)
			weigh(&all, stacks, slice.interval->stack, slice.end - slice.start);
	}
	vec_sort(&all.by_id, by_falling_amount);
	VEC_EACH (weighed, &all.by_id)
		stack_tree_add(tree, weighed->stack);
	vec_deinit(&all.by_id);
}
