/* Reads the JSON that trace-record leaves beside a capture. */
#pragma once

#include "model/snapshot.h"
#include "parsers/input.h"

/* Fills a zeroed snapshot, which needs snapshot_deinit() even if this fails. */
struct error *snapshot_read(struct input *input, struct snapshot *snapshot);
