/*
 * Which frame a stack's change is charged to. It is the deepest one, unless that is shared, as
 * malloc or a sleep is, and a narrower caller changed much more: then the caller is the news. The
 * choice looks only at the frames' totals, so it does not favour the stacks that happened to grow.
 */
#pragma once

#include "frames/name_roles.h"
#include "model/changes.h"

struct explainer {
	const struct name_info *names;
	struct frame_traits *traits; /* by name id */
};

/* `frames` is by name id, and has its totals. It may be NULL if no change is to be explained. */
struct explainer explainer_create(const struct name_info *names, const struct frame_change *frames,
                                  size_t count);
void explainer_deinit(struct explainer *explainer);

/* `path` is not empty. */
uint32_t explaining_level(const struct explainer *explainer, struct path path);

/* Of a wait, the last frame of the program's own, or else the thread. Otherwise `self_level`. */
uint32_t waiter_level(const struct explainer *explainer, struct path path, uint32_t self_level);

/* A kernel thread that waits for work. Such time follows the length of the recording. */
bool is_idle_wait(const struct explainer *explainer, struct path path);
