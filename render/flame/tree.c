#include "tree.h"

#include "base/int_map.h"

struct pending_group {
	uint32_t group, parent_frame;
};

struct builder {
	struct flame_tree *tree;
	struct grouping grouping;
	enum flame_order order;
	bool has_states;
	VEC(struct pending_group) pending; /* the next is last */
	double position[SIDE_COUNT];       /* how much lies to the left */
	/* Weights that follow one another on a frame share a row where they can. */
	size_t first_open_row;
	struct int_map row_of_key;
};

static void builder_deinit(struct builder *builder)
{
	grouping_deinit(&builder->grouping);
	vec_deinit(&builder->pending);
	int_map_deinit(&builder->row_of_key);
}

/* Whether the waker's part of a stack, which runs from leaf to root, has a "-" in it. */
static bool waker_begins_in_kernel(const struct builder *builder, const struct group *separator)
{
	const struct grouped_stack *stack = &builder->grouping.stacks.items[separator->first_stack];
	for (uint32_t level = separator->depth; level < stack->depth; level++) {
		enum name_kind kind = builder->tree->names[stack->names[level]].kind;
		if (kind == NAME_KERNEL_SEPARATOR || kind == NAME_WAKER_SEPARATOR)
			return kind == NAME_KERNEL_SEPARATOR;
	}
	return false;
}

/* bcc puts no suffix on kernel and waker frames: only the separators tell them. */
static void follow_separators(const struct builder *builder, const struct group *group,
                              const struct flame_frame *parent, struct flame_frame *frame)
{
	switch (builder->tree->names[group->name].kind) {
	case NAME_WAITING_FOR:
		break;
	case NAME_WAKER_SEPARATOR:
		frame->is_past_waker_separator = true;
		frame->is_in_kernel = waker_begins_in_kernel(builder, group);
		break;
	case NAME_KERNEL_SEPARATOR:
		frame->is_past_waker_separator = parent->is_past_waker_separator;
		frame->is_in_kernel = !parent->is_past_waker_separator;
		break;
	default:
		frame->is_past_waker_separator = parent->is_past_waker_separator;
		frame->is_in_kernel = parent->is_in_kernel;
	}
}

enum flame_kind flame_kind_of(enum name_kind spelling, bool is_in_kernel)
{
	switch (spelling) {
	case NAME_PLAIN:
	case NAME_WAKER:
		return is_in_kernel ? KIND_KERNEL : KIND_USER;
	case NAME_KERNEL:
		return KIND_KERNEL;
	case NAME_INLINED:
		return KIND_INLINED;
	case NAME_JIT:
		return KIND_JIT;
	case NAME_STATE:
	case NAME_CAUSE:
		return KIND_STATE;
	default:
		return KIND_SEPARATOR;
	}
}

static uint32_t add_frame(struct builder *builder, const struct group *group, uint32_t parent)
{
	struct flame_tree *tree = builder->tree;
	struct flame_frame frame = {.name = group->name, .parent = parent, .depth = group->depth};
	memcpy(frame.start, builder->position, sizeof frame.start);
	if (!builder->grouping.rules.is_reversed)
		follow_separators(builder, group, &tree->frames.items[parent], &frame);
	enum name_kind spelling = tree->names[group->name].kind;
	frame.kind = flame_kind_of(spelling, frame.is_in_kernel);
	frame.is_waker = frame.kind < KIND_STATE &&
	                 (spelling == NAME_WAKER || frame.is_past_waker_separator);

	uint32_t id = tree->frames.count;
	vec_push(&tree->frames, frame);
	vec_push(&tree->rows,
	         (struct flame_row){
			 .type = ROW_FRAME, .frame = id, .state_name = NO_ID, .state = NO_STATE});
	return id;
}

/* `drawn` is the number of the stack's frames that are kept. */
static void find_state(const struct builder *builder, const struct grouped_stack *stack,
                       uint32_t drawn, struct flame_row *row)
{
	for (uint32_t level = stack->depth; level--;) {
		const struct name_info *name = &builder->tree->names[stack->names[level]];
		if (name->kind != NAME_STATE)
			continue;
		row->state = name->state;
		if (builder->grouping.rules.is_reversed ? level < stack->depth - drawn
		                                        : level >= drawn)
			row->state_name = stack->names[level];
		return;
	}
}

/* An open row like `wanted`, on the same side. */
static struct flame_row *open_row(struct builder *builder, struct flame_row wanted, enum side side)
{
	struct flame_tree *tree = builder->tree;
	uint64_t key = pair_key(wanted.state_name, wanted.type << 8 | wanted.state << 1 | side);
	uint32_t known = int_map_id(&builder->row_of_key, key);
	if (known != NO_ID && known >= builder->first_open_row &&
	    tree->rows.items[known].frame == wanted.frame)
		return &tree->rows.items[known];
	vec_push(&tree->rows, wanted);
	int_map_set_id(&builder->row_of_key, key, tree->rows.count - 1);
	return &tree->rows.items[tree->rows.count - 1];
}

static void add_weights(struct builder *builder, const struct group *group, uint32_t frame)
{
	const struct grouped_stack *stacks = builder->grouping.stacks.items + group->first_stack;
	for (const struct grouped_stack *stack = stacks; stack < stacks + group->stack_count;
	     stack++) {
		struct flame_row wanted = {.type = group->name == NO_ID ? ROW_SELF : ROW_PRUNED,
		                           .frame = frame,
		                           .state_name = NO_ID,
		                           .state = NO_STATE};
		if (builder->has_states)
			find_state(builder, stack, group->depth - 1, &wanted);
		enum side side = stack->after > 0 ? SIDE_PRESENT : SIDE_GONE;
		struct flame_row *row = open_row(builder, wanted, side);
		for (int column = 0; column < COLUMN_COUNT; column++)
			row->weights.of[column] +=
				grouped_weights(&builder->grouping, stack->line)->of[column];
		builder->position[side] += side == SIDE_GONE ? stack->before : stack->after;
	}
}

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct builder *builder = context;
	const struct group *a = left, *b = right;
	if (!a->child_count || !b->child_count)
		return COMPARE(!a->child_count, !b->child_count)
		               ?: COMPARE(a->first_stack, b->first_stack);
	if (builder->order == ORDER_WEIGHT && (a->after != b->after || a->before != b->before))
		return COMPARE(b->after, a->after) ?: COMPARE(b->before, a->before);
	const struct interner *names = &builder->grouping.profile->names;
	return slice_compare(interner_key(names, a->name), interner_key(names, b->name));
}

static void schedule_children(struct builder *builder, const struct group *group, uint32_t frame)
{
	if (builder->order != ORDER_INPUT)
		qsort_r(builder->grouping.groups.items + group->first_child, group->child_count,
		        sizeof *group, compare_siblings, builder);
	for (uint32_t i = group->child_count; i--;)
		vec_push(&builder->pending, (struct pending_group){group->first_child + i, frame});
}

static void add_row_to_frame(struct flame_tree *tree, const struct flame_row *row)
{
	struct flame_frame *frame = &tree->frames.items[row->frame];
	double before = weight_to_double(row->weights.of[COLUMN_BEFORE]);
	double after = weight_to_double(row->weights.of[COLUMN_AFTER]);
	for (int column = 0; column < COLUMN_COUNT; column++)
		frame->total.of[column] += row->weights.of[column];
	if (after == 0)
		frame->gone += row->weights.of[COLUMN_BEFORE];
	if (row->state != NO_STATE)
		frame->states[row->state] += after;
	if (row->type != ROW_SELF)
		return;
	frame->self_change += after - before;
	/* A state is no function, so its time is also the self time of the frame below. */
	while (frame->kind == KIND_STATE) {
		frame = &tree->frames.items[frame->parent];
		frame->self_change += after - before;
	}
}

static void add_up(struct flame_tree *tree)
{
	VEC_EACH (row, &tree->rows)
		if (row->type != ROW_FRAME)
			add_row_to_frame(tree, row);
	for (size_t id = tree->frames.count; id--;) {
		struct flame_frame *frame = &tree->frames.items[id];
		frame->size[SIDE_PRESENT] = weight_to_double(frame->total.of[COLUMN_AFTER]);
		frame->size[SIDE_GONE] = weight_to_double(frame->gone);
		if (frame->parent == NO_ID)
			continue;
		struct flame_frame *parent = &tree->frames.items[frame->parent];
		for (int column = 0; column < COLUMN_COUNT; column++)
			parent->total.of[column] += frame->total.of[column];
		parent->gone += frame->gone;
		for (int state = 0; state < STATE_COUNT; state++)
			parent->states[state] += frame->states[state];
	}
}

void flame_tree_init(struct flame_tree *tree, const struct profile *profile,
                     struct grouping_rules rules, enum flame_order order)
{
	*tree = (struct flame_tree){.names = names_describe(profile)};
	SCOPED(builder) builder = {tree, .order = order, .has_states = profile_has_states(profile)};
	grouping_init(&builder.grouping, profile, rules);

	vec_push(&tree->frames, (struct flame_frame){.name = NO_ID, .parent = NO_ID});
	schedule_children(&builder, &builder.grouping.groups.items[0], 0);
	while (builder.pending.count) {
		struct pending_group next = builder.pending.items[--builder.pending.count];
		const struct group *group = &builder.grouping.groups.items[next.group];
		if (group->child_count) {
			schedule_children(&builder, group,
			                  add_frame(&builder, group, next.parent_frame));
			builder.first_open_row = tree->rows.count;
		} else {
			add_weights(&builder, group, next.parent_frame);
		}
	}
	add_up(tree);
}

void flame_tree_deinit(struct flame_tree *tree)
{
	free(tree->names);
	vec_deinit(&tree->frames);
	vec_deinit(&tree->rows);
}

enum thread_state frame_main_state(const struct flame_frame *frame)
{
	enum thread_state widest = NO_STATE;
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		if (frame->states[state] > (widest == NO_STATE ? 0 : frame->states[widest]))
			widest = state;
	return widest;
}
