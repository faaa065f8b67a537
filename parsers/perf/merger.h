/* The second pass over the records, in time order: it fills batches with their events. */
#pragma once

#include "decoder.h"
#include "scanner.h"

struct merger {
	struct scanner *scanner;
	struct sorter *sorter;
	struct decoder decoder;
	uint64_t time;        /* of the latest event */
	uint64_t late_events; /* whose time was raised to that */
};

/* Adds events until the batch is full, or the sorter needs more input. */
struct error *merger_fill(struct merger *merger, struct batch *batch);
