/* The recorded events, which text names on every sample, and under `--header` in advance. */
#pragma once

#include "../tracepoints/tracepoint.h"
#include "base/interner.h"

enum { MAX_SOURCES = 1 << 16 };

struct sources {
	struct capture_info *info;
	struct interner names;                           /* ids index `info->sources` */
	VEC(const struct tracepoint_type *) tracepoints; /* NULL where no payload is read */
};

void sources_deinit(struct sources *sources);

/* Adds it if it is new. NO_ID if there are too many. */
uint32_t sources_find(struct sources *sources, struct slice name);

/* Says that a tracepoint was printed without its payload. */
void sources_drop_payload(struct sources *sources, uint32_t id);
