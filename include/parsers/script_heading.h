/*
 * The line with which `perf script` opens each event:
 *
 *     COMM PID/TID [CPU] SECONDS: PERIOD EVENT: REST
 *
 * Any column may be missing, and COMM may look like any of the others.
 */
#pragma once

#include "model/event.h"

struct script_heading {
	struct slice comm;
	int32_t pid, tid, cpu; /* UNKNOWN_ID if not printed. A lone id is taken for the tid. */
	bool has_ids;
	uint64_t time;      /* NO_TIME if not printed */
	uint64_t period;    /* 0 if not printed */
	struct slice event; /* without its colon, "PERF_RECORD_..." or "DEFERRED"; empty if not
	                       printed */
	struct slice rest;
};

/*
 * False if the line has neither a time nor an event, though `heading` then still holds the best
 * reading of it. Without `may_have_ids`, a number at the end of COMM is part of the name.
 */
bool script_heading_parse(struct slice line, bool may_have_ids, struct script_heading *heading);

/* Whether the line is a callchain's entry exactly as perf indents them. */
bool script_is_callchain_line(struct slice line);
