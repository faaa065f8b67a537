/* The tracepoint formats that a capture carries, parsed by libtraceevent. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/int_map.h"
#include "base/regex.h"
#include "base/vec.h"

enum field_kind { FIELD_PLAIN, FIELD_DATA_LOC, FIELD_REL_LOC };

/* Where a field lies in a payload. One that the format lacks has size 0. */
struct field {
	uint16_t offset, size;
	enum field_kind kind;
};

struct format {
	const char *name; /* "sched:sched_switch" */
	const char *print_format;
	struct tep_event *parsed;
};

/* A zeroed set is empty. */
struct formats {
	struct tep_handle *parser;
	regex_t *heading, *field; /* made with the parser */
	VEC(const struct format *) list;
	struct int_map by_id; /* to index + 1 */
	struct arena arena;
};

void formats_deinit(struct formats *formats);

/* Adds the formats in a capture's tracing data. Those before any damage are kept. */
struct error *formats_read(struct formats *formats, struct slice tracing_data);

/* Adds the text of one tracefs `format` file. NULL if it does not parse. */
const struct format *formats_add(struct formats *formats, struct slice system, struct slice text);

/* Adds a format of another set, which must outlive this one. */
void formats_adopt(struct formats *formats, const struct format *format);

/* NULL if there is none. */
const struct format *formats_find(const struct formats *formats, uint64_t id);

struct field format_field(const struct format *format, const char *name);

/* The bytes that the format's fixed fields take. */
size_t format_fixed_size(const struct format *format);
