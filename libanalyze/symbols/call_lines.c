/* The source line of one frame of a stack, for reports that show no others. */
#include "call_sites.h"
#include "symbols/stacks.h"

const char *stacks_source_line(struct stacks *stacks, stack_id id, uint32_t user_depth)
{
	if (stacks->info->has_named_frames || stacks->finder.settings.lines)
		return NULL;
	call_sites_check(stacks);
	struct chain_sites sites = chain_sites(stacks, stacks->parts.items[id].user);
	for (size_t i = sites.count; i-- > 0;) {
		uint32_t count = namer_site_frames(&stacks->namer, sites.ids[i]).count;
		if (user_depth < count)
			return namer_source_line(&stacks->namer, sites.ids[i], user_depth);
		user_depth -= count;
	}
	return NULL;
}
