#include "state.h"

struct chain_sites chain_sites(const struct stacks *stacks, uint32_t chain)
{
	struct slice key = interner_key(&stacks->chain_keys, chain);
	struct chain_sites sites = {(const uint32_t *)key.data, key.length / sizeof(uint32_t)};
	for (size_t i = 0; i < sites.count; i++) {
		const struct binary *binary = namer_site(&stacks->namer, sites.ids[i])->binary;
		if (binary && binary->gave_rules && !binary->image)
			sites.count = i + 1;
	}
	return sites;
}
