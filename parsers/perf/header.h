/* The start of a perf.data file, and in file mode the sections around its records. */
#pragma once

#include "parsers/input.h"
#include "recording.h"

struct data_section {
	uint64_t start, end;  /* `end` is UINT64_MAX if the records run to the end of the input */
	bool is_unfinished;   /* perf never came back to complete the header */
	struct error *damage; /* to the sections after the records, or NULL; the caller owns it */
};

/* Leaves `input` at the first record. */
struct error *header_read(struct input *input, struct recording *recording,
                          struct data_section *ret);
