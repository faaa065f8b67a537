/* The names that only a snapshot has. */
#pragma once

#include "analyses/blame.h"
#include "model/snapshot.h"

/* "vda", or without a snapshot "device 254:0". */
const char *name_device(const struct snapshot *snapshot, uint32_t device, struct arena *strings);

/* Adds titles, the value of a limit, and the pipe or socket that was waited on. */
void add_snapshot_names(const struct blame *blame, const struct blamed_cause *blamed,
                        struct cause *cause, struct arena *strings);
