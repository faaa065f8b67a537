#include "groups.h"

#include "base/heap.h"

struct splitter {
	struct grouping *grouping;
	/* Groups that are not yet split. Taking the wide ones depth first keeps their stacks in the
	 * cache. */
	VEC(uint32_t) wide;
	struct heap narrow;
	uint32_t *latest_group; /* by name id plus one, which takes NO_ID to 0 */
	uint32_t *keys;         /* for each stack of the group being split */
	struct grouped_stack *spare;
};

static void splitter_deinit(struct splitter *splitter)
{
	vec_deinit(&splitter->wide);
	heap_deinit(&splitter->narrow);
	free(splitter->latest_group);
	free(splitter->keys);
	free(splitter->spare);
}

static double group_size(const struct group *group)
{
	return MAX(group->before, group->after);
}

/* The bits of a double that is not negative grow with it. */
static uint64_t widest_first(const struct group *group)
{
	union {
		double size;
		uint64_t bits;
	} width = {group_size(group)};
	return ~width.bits;
}

/* Makes a group of each name above `parent`, and leaves each stack's group in `keys`. */
static void count_children(struct splitter *splitter, struct group parent)
{
	struct grouping *grouping = splitter->grouping;
	const struct grouped_stack *stacks = grouping->stacks.items + parent.first_stack;
	/* In a loop of their own, the cache misses overlap. */
	for (uint32_t i = 0; i < parent.stack_count; i++)
		splitter->keys[i] = grouped_name(grouping, &stacks[i], parent.depth);

	uint32_t oldest_open = grouping->groups.count;
	for (uint32_t i = 0; i < parent.stack_count; i++) {
		uint32_t name = splitter->keys[i], *id = &splitter->latest_group[name + 1];
		if (*id < oldest_open) {
			*id = grouping->groups.count;
			vec_push(&grouping->groups,
			         (struct group){.name = name, .depth = parent.depth + 1});
			if (grouping->profile->keeps_order)
				oldest_open = *id;
		}
		struct group *child = &grouping->groups.items[*id];
		child->stack_count++;
		child->before += stacks[i].before;
		child->after += stacks[i].after;
		splitter->keys[i] = *id;
	}
}

static void gather_stacks(struct splitter *splitter, const struct group *parent)
{
	struct group *groups = splitter->grouping->groups.items;
	struct grouped_stack *stacks = splitter->grouping->stacks.items;
	if (parent->child_count == 1) {
		groups[parent->first_child].first_stack = parent->first_stack;
		return;
	}

	/* Each child is filled from its end. */
	uint32_t end = parent->first_stack;
	for (uint32_t i = 0; i < parent->child_count; i++) {
		end += groups[parent->first_child + i].stack_count;
		groups[parent->first_child + i].first_stack = end;
	}
	memcpy(splitter->spare, stacks + parent->first_stack, parent->stack_count * sizeof *stacks);
	for (uint32_t i = parent->stack_count; i--;)
		stacks[--groups[splitter->keys[i]].first_stack] = splitter->spare[i];
}

static void split(struct splitter *splitter, uint32_t id)
{
	struct grouping *grouping = splitter->grouping;
	uint32_t first_child = grouping->groups.count;
	count_children(splitter, grouping->groups.items[id]);

	struct group *parent = &grouping->groups.items[id];
	parent->first_child = first_child;
	parent->child_count = grouping->groups.count - first_child;
	gather_stacks(splitter, parent);
	for (uint32_t child = first_child; child < grouping->groups.count; child++) {
		const struct group *group = &grouping->groups.items[child];
		if (group->name == NO_ID)
			continue;
		if (group_size(group) >= grouping->rules.narrowest)
			vec_push(&splitter->wide, child);
		else
			heap_push(&splitter->narrow,
			          (struct heap_item){widest_first(group), child});
	}
}

static void list_stacks(struct grouping *grouping)
{
	const struct profile *profile = grouping->profile;
	size_t count = profile->keeps_order ? profile->lines.count : profile_path_count(profile);
	vec_reserve(&grouping->stacks, count);
	for (uint32_t line = 0; line < count; line++) {
		struct path path = profile_path(
			profile, profile->keeps_order ? profile->lines.items[line].path : line);
		const weight *weights = grouped_weights(grouping, line)->of;
		if (weights[COLUMN_BEFORE] || weights[COLUMN_AFTER])
			vec_push(&grouping->stacks,
			         (struct grouped_stack){path.names, path.depth, line,
			                                weight_to_double(weights[COLUMN_BEFORE]),
			                                weight_to_double(weights[COLUMN_AFTER])});
	}
}

void grouping_init(struct grouping *grouping, const struct profile *profile,
                   struct grouping_rules rules)
{
	*grouping = (struct grouping){.rules = rules, .profile = profile};
	list_stacks(grouping);
	size_t count = grouping->stacks.count;
	vec_push(&grouping->groups, (struct group){.name = NO_ID, .stack_count = count});

	SCOPED(splitter)
	splitter = {
		.grouping = grouping,
		.latest_group = NEW_ARRAY(uint32_t, interner_count(&profile->names) + 1),
		.keys = NEW_ARRAY(uint32_t, count),
		.spare = NEW_ARRAY(struct grouped_stack, count),
	};
	split(&splitter, 0);
	size_t kept = 0;
	for (; splitter.wide.count; kept++)
		split(&splitter, splitter.wide.items[--splitter.wide.count]);
	for (struct heap_item widest; kept < rules.budget && heap_pop(&splitter.narrow, &widest);
	     kept++)
		split(&splitter, widest.value);
}

void grouping_deinit(struct grouping *grouping)
{
	vec_deinit(&grouping->stacks);
	vec_deinit(&grouping->groups);
}
