/* A treap: a search tree by address that is also a heap by a random rank, which balances it. */
#include "mapping_tree.h"

#include <stdbool.h>

#include "base/int_map.h"

struct mapping_tree {
	struct mapping mapping;
	struct mapping_tree *below, *above;
	uint32_t rank;
	uint32_t owners; /* trees and nodes that point here; only a sole owner may change it */
};

struct mapping_tree *mapping_tree_copy(struct mapping_tree *tree)
{
	if (tree)
		tree->owners++;
	return tree;
}

void mapping_tree_destroy(struct mapping_tree *tree)
{
	if (!tree || --tree->owners)
		return;
	mapping_tree_destroy(tree->below);
	mapping_tree_destroy(tree->above);
	free(tree);
}

/* Takes over the caller's share of `node`, and returns an equal node that the caller may change. */
static struct mapping_tree *unshare_node(struct mapping_tree *node)
{
	if (node->owners == 1)
		return node;
	node->owners--;
	struct mapping_tree *own = NEW(struct mapping_tree);
	*own = (struct mapping_tree){node->mapping, mapping_tree_copy(node->below),
	                             mapping_tree_copy(node->above), node->rank, .owners = 1};
	return own;
}

/* Consumes `tree`. The mappings that start before `address` go below. */
static void split(struct mapping_tree *tree, uint64_t address, struct mapping_tree **below,
                  struct mapping_tree **above)
{
	while (tree) {
		tree = unshare_node(tree);
		if (tree->mapping.start < address) {
			*below = tree;
			below = &tree->above;
			tree = tree->above;
		} else {
			*above = tree;
			above = &tree->below;
			tree = tree->below;
		}
	}
	*below = *above = NULL;
}

/* Consumes both. */
static struct mapping_tree *join(struct mapping_tree *below, struct mapping_tree *above)
{
	struct mapping_tree *root, **link = &root;
	while (below && above) {
		if (below->rank > above->rank) {
			*link = below = unshare_node(below);
			link = &below->above;
			below = below->above;
		} else {
			*link = above = unshare_node(above);
			link = &above->below;
			above = above->below;
		}
	}
	*link = below ?: above;
	return root;
}

/* The mapping lies above all of `tree`, which is consumed. */
static struct mapping_tree *append(struct mapping_tree *tree, struct mapping mapping)
{
	struct mapping_tree *node = NEW(struct mapping_tree);
	/* No input can choose the node's address, so none can unbalance the tree. */
	uint64_t rank = scatter(scatter((uintptr_t)node) + mapping.start);
	*node = (struct mapping_tree){mapping, .rank = rank >> 24, .owners = 1};
	return join(tree, node);
}

/* What is mapped on both sides of the boundary before `address`, or else an empty mapping. */
static struct mapping straddler(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *mapping = mapping_from(tree, address);
	return mapping && mapping->start < address ? *mapping : (struct mapping){0};
}

void mapping_tree_replace(struct mapping_tree **tree, struct mapping added)
{
	struct mapping first = straddler(*tree, added.start), last = straddler(*tree, added.end);
	struct mapping_tree *below, *rest, *replaced, *above;
	split(*tree, first.binary ? first.start : added.start, &below, &rest);
	split(rest, added.end, &replaced, &above);
	mapping_tree_destroy(replaced);

	if (first.binary)
		below = append(below, (struct mapping){first.start, added.start, first.file_offset,
		                                       first.binary});
	if (added.binary)
		below = append(below, added);
	if (last.binary)
		below = append(below,
		               (struct mapping){added.end, last.end,
		                                mapping_offset(&last, added.end), last.binary});
	*tree = join(below, above);
}

const struct mapping *mapping_from(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *found = NULL;
	while (tree) {
		bool ends_after = tree->mapping.end > address;
		found = ends_after ? &tree->mapping : found;
		tree = ends_after ? tree->below : tree->above;
	}
	return found;
}

const struct mapping *mapping_up_to(const struct mapping_tree *tree, uint64_t address)
{
	const struct mapping *found = NULL;
	while (tree) {
		bool has_started = tree->mapping.start <= address;
		found = has_started ? &tree->mapping : found;
		tree = has_started ? tree->above : tree->below;
	}
	return found;
}
