/*
 * Disjoint mappings in order of address. Changes and lookups take logarithmic time, and a copy
 * shares all that neither it nor the original has changed. A NULL tree is empty.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct mapping {
	uint64_t start, end;
	uint64_t file_offset; /* of `start`; for JIT code, the address itself */
	struct binary *binary;
};

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->file_offset;
}

struct mapping_tree;

struct mapping_tree *mapping_tree_copy(struct mapping_tree *tree);
void mapping_tree_destroy(struct mapping_tree *tree);
DEFINE_OWNED(mapping_tree)

/* Puts `added`, which is not empty, in place of whatever it overlaps. Without a binary it leaves a
 * hole. */
void mapping_tree_replace(struct mapping_tree **tree, struct mapping added);

/* The first mapping that ends after `address`, and the last that starts at or before it; or NULL.
 */
const struct mapping *mapping_from(const struct mapping_tree *tree, uint64_t address);
const struct mapping *mapping_up_to(const struct mapping_tree *tree, uint64_t address);
