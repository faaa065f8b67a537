/* The code mapped in the kernel and in each process, as of the latest event. */
#pragma once

#include "base/int_map.h"
#include "binary.h"
#include "mapping_tree.h"

/* One process between a fork or exec and the next exec. It is kept after that, unchanged. */
struct space {
	uint32_t id;
	int32_t pid;
	uint32_t epoch; /* unique among all spaces, and renewed when an address changes meaning */
	struct mapping_tree *mappings;
};

/* Where the kernel's own image lay. */
struct kernel_layout {
	char *reference;  /* a symbol, "_text"; NULL if the capture did not say */
	uint64_t address; /* of that symbol; 0 if it was hidden */
	uint64_t end;
	struct build_id build_id;
};

struct spaces {
	struct binaries binaries;
	struct space kernel; /* its modules and generated code */
	struct kernel_layout layout;
	VEC(struct space *) list; /* by id */
	struct int_map by_pid;
	uint32_t epochs;
	bool is_64_bit; /* of the recording kernel */
};

void spaces_deinit(struct spaces *spaces);
void spaces_follow(struct spaces *spaces, const struct event *event);

/* Gives `pid` a new, empty space. */
struct space *spaces_start(struct spaces *spaces, int32_t pid);

static inline struct space *spaces_current(struct spaces *spaces, int32_t pid)
{
	uint32_t found = int_map_id(&spaces->by_pid, (uint32_t)pid);
	return found == NO_ID ? spaces_start(spaces, pid) : spaces->list.items[found];
}

/* NULL if there is none. It lasts until the next event. */
const struct mapping *space_find(const struct space *space, uint64_t address);

/* The nearest mapping of a file that starts at or below `address`, or NULL. */
const struct mapping *space_find_file_below(const struct space *space, uint64_t address);
