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

struct column_place {
	int place;        /* -1 if there is none */
	uint64_t unit_ns; /* of a number without a unit; 0 if the name gives none */
	bool is_process;  /* an id that is called a pid */
};

struct log_layout {
	struct column_place of[LOG_COLUMN_COUNT];
	struct column_place vague_time; /* called "time", so it may be a start or an end */
	size_t field_count;             /* of the header; 0 without one */
	unsigned known_names;           /* of the header's */
};

static inline bool layout_has(const struct log_layout *layout, enum log_column column)
{
	return layout->of[column].place >= 0;
}

/* tid start end [label] */
extern const struct log_layout usual_layout;

struct log_layout layout_of_header(struct fields names);

/*
 * Applies "duration_ms=took,tid=": each column is the field that has exactly the name after it, or
 * none. Fails if what stands before a = is no column.
 */
struct error *layout_rename(struct log_layout *layout, struct fields names, const char *renames);

/* Whether it has two of start, end and duration. */
bool layout_has_times(const struct log_layout *layout);

/* Fails, naming what is missing, unless it has them. */
struct error *layout_check(const struct log_layout *layout);
