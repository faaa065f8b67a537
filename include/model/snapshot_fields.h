/* The members of a snapshot as tables, from which its JSON is both written and read. */
#pragma once

#include "model/snapshot.h"

enum field_type { FIELD_TEXT, FIELD_NUMBER, FIELD_ID, FIELD_FLAG, FIELD_LIST };

/* A table of these ends with a zeroed one. */
struct field {
	const char *key;
	enum field_type type;
	size_t offset;
	const struct field *item; /* of a list */
	size_t item_size;
};

/* Any VEC. */
struct __attribute__((may_alias)) any_list {
	char *items;
	size_t count, capacity;
};

extern const struct field snapshot_fields[];
