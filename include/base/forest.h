/*
 * Rooted trees with weighted nodes, which can be joined, split and asked for their roots in
 * amortised logarithmic time however deep they are. These are Sleator and Tarjan's link-cut trees.
 */
#pragma once

#include <stdint.h>

struct forest {
	struct forest_node *nodes;
};

/* Each node starts as a tree of its own, with no weight. */
void forest_init(struct forest *forest, uint32_t count);
void forest_deinit(struct forest *forest);

/* `root` is the root of a tree that `parent` is not in. */
void forest_link(struct forest *forest, uint32_t root, uint32_t parent);

/* `node` has a parent. */
void forest_cut(struct forest *forest, uint32_t node);

uint32_t forest_root(struct forest *forest, uint32_t node);
void forest_set_weight(struct forest *forest, uint32_t node, uint32_t weight);

/* Of all nodes below `node`, without its own. */
uint32_t forest_weight_below(struct forest *forest, uint32_t node);
