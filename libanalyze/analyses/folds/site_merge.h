/* Keeps a table of amounts by site small when each deferred stack arrives under an id of its own.
 */
#pragma once

#include "base/interner.h"
#include "symbols/stacks.h"

/* Replaces the stack ids in a site with what stacks_settled() makes of them. */
typedef void site_settler(struct stacks *stacks, void *site);

/*
 * Adds up the sites that have turned out equal, once `sites` has doubled since `merged_count`. That
 * renumbers them. `amounts` has `width` numbers for each site. Returns the number of sites.
 */
uint32_t site_merge(struct interner *sites, uint32_t *merged_count, uint64_t *amounts, size_t width,
                    struct stacks *stacks, site_settler *settle);
