/* Standard output, or a file that is replaced only once all of it has been written. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct output {
	FILE *stream;
	const char *name;
	char *target;    /* where any symbolic links lead */
	char *temporary; /* NULL unless a file is being replaced */
	bool is_draft;   /* `stream` is a nameless file, to be copied into the target */
};

/* NULL and "-" mean standard output. */
struct error *output_open(struct output *output, const char *path);
struct error *output_commit(struct output *output);

/* Discards what was not committed. */
void output_deinit(struct output *output);

/* The same from a signal handler, on the way out. */
void output_abandon(void);
