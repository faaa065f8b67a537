/* Takes apart the lines in which each field has a name. */
#pragma once

#include "parsers/request_log.h"

/* A zeroed one is empty. The slices last until it is filled again, and no longer than the line. */
struct named_fields {
	struct slice names[MAX_LOG_COLUMNS], values[MAX_LOG_COLUMNS];
	size_t count;

	/* Private. */
	struct json_tokener *tokener;
	struct json_object *object;
	char paths[16 << 10]; /* the names of nested members */
	size_t paths_used;
};

void named_fields_deinit(struct named_fields *fields);

/* Only the names, of a pattern as formats.h describes. */
void named_fields_of_pattern(struct named_fields *fields, const char *pattern);

/* Only the values. False if the line does not fit the pattern. */
bool named_fields_match(struct named_fields *fields, const char *pattern, struct slice line);

/* Takes the next JSON object off the line. A nested member is called "outer.inner". */
bool named_fields_take_json(struct named_fields *fields, struct slice *line);

/* key=value or key="a value". A date that opens the line is called "time". False without two pairs.
 */
bool named_fields_of_pairs(struct named_fields *fields, struct slice line);
