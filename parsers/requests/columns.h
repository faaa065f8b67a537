/* Which field of a row is which. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

enum log_column { LOG_ID, LOG_START, LOG_END, LOG_DURATION, LOG_LABEL, LOG_COLUMN_COUNT };

struct fields {
	const struct slice *items;
	size_t count;
};

struct log_layout {
	int places[LOG_COLUMN_COUNT];       /* -1 if there is none */
	uint64_t unit_ns[LOG_COLUMN_COUNT]; /* of a number without a unit */
	size_t field_count;                 /* of the header; 0 without one */
	bool has_pids;
	unsigned known_names; /* of the header's */
	bool has_vague_time;  /* a column is called "time", which may be a start or an end */
};

/* tid start end [label] */
extern const struct log_layout usual_layout;

struct log_layout layout_of_header(struct fields names);

/* Fails, naming what is missing, unless it has a thread and two of start, end and duration. */
struct error *layout_check(const struct log_layout *layout);
