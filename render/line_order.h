/* The bytewise order of folded lines, found without spelling them out. */
#pragma once

#include "model/profile.h"

struct folded_line {
	const uint32_t *names;
	uint32_t depth;     /* above zero */
	uint32_t key;       /* scratch space for the sort */
	const char *counts; /* what follows the last name: " 12" */
};

/* No name may contain a semicolon. */
void sort_folded_lines(struct folded_line *lines, size_t count, const struct interner *names);
