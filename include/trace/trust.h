/* How far a trace can be trusted: the findings that bear on an answer. */
#pragma once

#include "trace/trace.h"

/* What a command's output is made of. */
enum evidence {
	EVIDENCE_STATES = 1,   /* intervals */
	EVIDENCE_SPLIT = 2,    /* blocked time apart from runnable time */
	EVIDENCE_STACKS = 4,   /* the stacks of waits */
	EVIDENCE_WAKERS = 8,   /* who ended each wait */
	EVIDENCE_SAMPLES = 16, /* CPU samples */
	EVIDENCE_TIMES = 32,   /* when each interval happened */
	EVIDENCE_RUNNING = 64, /* running time, where the capture has switches */
	EVIDENCE_CGROUPS = 128,
};

/* Fails, naming the events to add, if the capture cannot give `needed` at all. */
struct error *trust_require(const struct trace *trace, unsigned needed);

/* Adds the findings that weaken `used` for the selected threads. Call it after trace_finish(). */
void trust_report(const struct trace *trace, unsigned used, struct findings *findings);
