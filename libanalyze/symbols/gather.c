/* Fills a pack by doing all that an analysis could, and storing the files that this used. */
#include "call_sites.h"
#include "debug_files.h"
#include "symbols/stacks.h"

static void use_everything(struct stacks *stacks)
{
	for (uint32_t id = 0; id < interner_count(&stacks->namer.sites); id++)
		namer_site_frames(&stacks->namer, id);
	VEC_EACH (binary, &stacks->spaces.binaries.list) {
		if (!(*binary)->image)
			continue;
		finder_symbols(&stacks->finder, *binary, (*binary)->image);
		finder_dwarf(&stacks->finder, *binary, (*binary)->image, "info");
	}
	VEC_EACH (source, &stacks->kernel.sources)
		if ((*source)->image)
			finder_dwarf(&stacks->finder, NULL, (*source)->image, "info");
}

struct error *stacks_pack(struct stacks *stacks, struct pack *pack, struct pack_summary *summary)
{
	call_sites_check(stacks);
	use_everything(stacks);
	VEC_EACH (binary, &stacks->spaces.binaries.list)
		summary->left_out += (*binary)->kind == BINARY_FILE &&
		                     (*binary)->outcome != SEARCH_NOT_TRIED && !(*binary)->image;

	SCOPED(int_map) counted = {0};
	VEC_EACH (used, &stacks->finder.used) {
		TRY(pack_add(pack, used->key, used->name, used->bytes));
		if (int_map_get(&counted, (uintptr_t)used->bytes.data))
			continue;
		int_map_set(&counted, (uintptr_t)used->bytes.data, true);
		summary->files++;
		summary->bytes += used->bytes.length;
	}
	return NULL;
}
