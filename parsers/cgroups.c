#include "cgroups.h"

#include <inttypes.h>

#include "base/buffer.h"

void cgroups_deinit(struct cgroups *cgroups)
{
	interner_deinit(&cgroups->paths);
	int_map_deinit(&cgroups->by_id);
}

uint32_t cgroups_of_path(struct cgroups *cgroups, struct capture_info *info, struct slice path)
{
	uint32_t index = intern(&cgroups->paths, path);
	if (index == info->cgroups.count)
		vec_push(&info->cgroups, interner_key(&cgroups->paths, index).data);
	return index + 1;
}

void cgroups_name(struct cgroups *cgroups, struct capture_info *info, uint64_t id,
                  struct slice path)
{
	if (id && path.length)
		int_map_set(&cgroups->by_id, id, cgroups_of_path(cgroups, info, path));
}

uint32_t cgroups_of_id(struct cgroups *cgroups, struct capture_info *info, uint64_t id)
{
	uint32_t cgroup = int_map_get(&cgroups->by_id, id);
	if (cgroup != NO_CGROUP || !id)
		return cgroup;
	AUTO_FREE char *stand_in = string_format("[cgroup %" PRIu64 "]", id);
	cgroups_name(cgroups, info, id, slice_of(stand_in));
	return int_map_get(&cgroups->by_id, id);
}
