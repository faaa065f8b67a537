#include "base/forest.h"

#include <stdbool.h>

#include "base/memory.h"

/*
 * A tree is split into paths, each kept as a splay tree ordered by depth. The `parent` of a splay
 * tree's top is the node from which its path hangs.
 */
enum side { SHALLOWER, DEEPER };

struct forest_node {
	struct forest_node *parent, *child[2];
	uint32_t weight;
	uint32_t hanging; /* the weight of the paths that hang from it */
	uint32_t total;   /* of its splay subtree, with all that hangs from that */
};

void forest_init(struct forest *forest, uint32_t count)
{
	forest->nodes = NEW_ARRAY(struct forest_node, count);
}

void forest_deinit(struct forest *forest)
{
	free(forest->nodes);
}

static uint32_t total_of(const struct forest_node *node)
{
	return node ? node->total : 0;
}

static void add_up(struct forest_node *node)
{
	node->total = node->weight + node->hanging + total_of(node->child[SHALLOWER]) +
	              total_of(node->child[DEEPER]);
}

/* NULL at the top of a splay tree. */
static struct forest_node *splay_parent(const struct forest_node *node)
{
	struct forest_node *parent = node->parent;
	return parent && (parent->child[SHALLOWER] == node || parent->child[DEEPER] == node)
	               ? parent
	               : NULL;
}

static enum side side_of(const struct forest_node *node, const struct forest_node *parent)
{
	return parent->child[DEEPER] == node ? DEEPER : SHALLOWER;
}

static void rotate_above(struct forest_node *node, struct forest_node *parent)
{
	enum side side = side_of(node, parent);
	struct forest_node *grandparent = splay_parent(parent);
	if (grandparent)
		grandparent->child[side_of(parent, grandparent)] = node;
	node->parent = parent->parent;

	parent->child[side] = node->child[!side];
	if (parent->child[side])
		parent->child[side]->parent = parent;
	node->child[!side] = parent;
	parent->parent = node;
	add_up(parent);
	add_up(node);
}

static void splay(struct forest_node *node)
{
	for (struct forest_node *parent; (parent = splay_parent(node));) {
		struct forest_node *grandparent = splay_parent(parent);
		bool is_straight =
			grandparent && side_of(node, parent) == side_of(parent, grandparent);
		if (is_straight)
			rotate_above(parent, grandparent);
		rotate_above(node, parent);
		if (grandparent && !is_straight)
			rotate_above(node, grandparent);
	}
}

/* Makes one path of the nodes from the root down to this one, and puts this one on its top. */
static struct forest_node *expose(struct forest *forest, uint32_t index)
{
	struct forest_node *node = &forest->nodes[index], *at = node, *below = NULL;
	do {
		splay(at);
		at->hanging += total_of(at->child[DEEPER]) - total_of(below);
		at->child[DEEPER] = below;
		below = at;
	} while ((at = at->parent));
	splay(node);
	return node;
}

void forest_link(struct forest *forest, uint32_t root, uint32_t parent)
{
	struct forest_node *lower = expose(forest, root), *upper = expose(forest, parent);
	lower->parent = upper;
	upper->hanging += lower->total;
	add_up(upper);
}

void forest_cut(struct forest *forest, uint32_t node)
{
	struct forest_node *lower = expose(forest, node);
	lower->child[SHALLOWER]->parent = NULL;
	lower->child[SHALLOWER] = NULL;
	add_up(lower);
}

uint32_t forest_root(struct forest *forest, uint32_t node)
{
	struct forest_node *root = expose(forest, node);
	while (root->child[SHALLOWER])
		root = root->child[SHALLOWER];
	splay(root);
	return root - forest->nodes;
}

void forest_set_weight(struct forest *forest, uint32_t node, uint32_t weight)
{
	struct forest_node *exposed = expose(forest, node);
	exposed->weight = weight;
	add_up(exposed);
}

uint32_t forest_weight_below(struct forest *forest, uint32_t node)
{
	return expose(forest, node)->hanging;
}
