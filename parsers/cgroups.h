/* Numbers a capture's cgroups for `event.cgroup`: one number for each path. */
#pragma once

#include "base/int_map.h"
#include "base/interner.h"
#include "model/capture_info.h"

/* A zeroed one is empty. `capture_info.cgroups` borrows its paths. */
struct cgroups {
	struct interner paths;
	struct int_map by_id;
};

void cgroups_deinit(struct cgroups *cgroups);
uint32_t cgroups_of_path(struct cgroups *cgroups, struct capture_info *info, struct slice path);

/* `id` is the kernel's, and 0 is none. */
void cgroups_name(struct cgroups *cgroups, struct capture_info *info, uint64_t id,
                  struct slice path);
uint32_t cgroups_of_id(struct cgroups *cgroups, struct capture_info *info, uint64_t id);
