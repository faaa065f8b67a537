/* Gathers what any command could need to name a trace's stacks and locks. */
#pragma once

#include "base/interner.h"
#include "trace/trace.h"

struct packing {
	const char *directory;
	struct pack_summary summary;

	/* Private; the last two are of the current trace. */
	struct pack *pack;
	VEC(uint64_t) samples;      /* by stack */
	struct interner lock_pages; /* struct lock_page */
};

void packing_deinit(struct packing *packing);
struct observer packing_observer(struct packing *packing);

/* Call it after trace_finish(). The packing is then ready for another trace. */
struct error *packing_write(struct packing *packing, struct trace *trace);

/* Makes the pack usable. Call it once, after the last packing_write(). */
struct error *packing_finish(struct packing *packing);
