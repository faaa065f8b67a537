#include "site_merge.h"

#include "base/buffer.h"
#include "base/symbol_table.h"

enum { FEW_SITES = 1024 };

uint32_t site_merge(struct interner *sites, uint32_t *merged_count, uint64_t *amounts, size_t width,
                    struct stacks *stacks, site_settler *settle)
{
	uint32_t count = interner_count(sites);
	if (count / 2 < MAX(*merged_count, FEW_SITES) || !stacks_have_deferred(stacks))
		return count;

	struct interner merged = {0};
	SCOPED(buffer) site = {0};
	for (uint32_t old = 0; old < count; old++) {
		buffer_truncate(&site, 0);
		buffer_append(&site, interner_key(sites, old));
		settle(stacks, site.data);
		uint32_t fresh = interner_count(&merged), id = intern(&merged, buffer_slice(&site));
		for (size_t i = 0; i < width; i++)
			amounts[id * width + i] =
				range_end(id == fresh ? 0 : amounts[id * width + i],
			                  amounts[old * width + i]);
	}
	interner_deinit(sites);
	*sites = merged;
	return *merged_count = interner_count(sites);
}
