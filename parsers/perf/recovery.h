/* Finds formats for the tracepoints of a capture that was killed or cut before it stored them. */
#pragma once

#include "scanner.h"

bool recovery_is_needed(const struct recording *recording);

/* Adds `lender`'s formats, if there is a lender, and then those that the samples reveal. */
struct error *recover_formats(struct recording *recording, const struct probes *probes,
                              const struct recording *lender);

/* How many tracepoints have samples and are still without a format. */
size_t recovery_count_unknown(const struct recording *recording);
