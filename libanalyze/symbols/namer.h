/* From places in code to frames with their labels. Each place is looked up once. */
#pragma once

#include "kernel.h"
#include "model/stack.h"
#include "source_lines.h"

enum site_kind { SITE_USER, SITE_KERNEL, SITE_TRUNCATED, SITE_KERNEL_NAME };

/* A place in code, the same in every process that maps it. It is a key, so it has no padding. */
struct site {
	struct binary *binary; /* NULL if nothing was mapped there, and in the kernel's image */
	uint64_t offset;       /* in the binary; or the index of a name; or an enum chain_end */
	uint64_t address;      /* only where it adds something: else 0 */
	int32_t pid;           /* of JIT code; else 0 */
	enum site_kind kind;
};

struct namer {
	struct finder *finder;
	struct kernel *kernel;
	struct source_lines lines;

	struct interner sites, kernel_names;
	VEC(struct frames) frames_of_site; /* by the site's id; empty until it is named */
	struct int_map line_of_site;       /* by site and level: an id of `line_texts` */
	struct interner line_texts;
	struct interner frame_keys;
	VEC(struct frame *) frames; /* by id */
	struct arena arena;
};

void namer_deinit(struct namer *namer);

static inline uint32_t namer_add_site(struct namer *namer, const struct site *site)
{
	return intern(&namer->sites, BYTES_OF(*site));
}

/* For a kernel function that is known only by name. */
static inline uint32_t namer_add_kernel_name(struct namer *namer, struct slice name)
{
	return namer_add_site(namer, &(struct site){.kind = SITE_KERNEL_NAME,
	                                            .offset = intern(&namer->kernel_names, name)});
}

static inline const struct site *namer_site(const struct namer *namer, uint32_t id)
{
	return (const struct site *)interner_key(&namer->sites, id).data;
}

/* The function at a site, then those inlined into it if they were asked for. Never empty. */
struct frames namer_site_frames(struct namer *namer, uint32_t site_id);

/* "cache.c:42" for one of those frames, or NULL. */
const char *namer_source_line(struct namer *namer, uint32_t site_id, uint32_t level);

/* The frames of a call chain, whose sites are innermost first. */
struct frames namer_chain_frames(struct namer *namer, const uint32_t *site_ids, size_t count);

/* "name" or "name+0x40", or NULL. `space` is NULL for the kernel. */
const char *namer_variable(struct namer *namer, const struct space *space, uint64_t address);
