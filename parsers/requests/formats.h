/* What we know of the logs of particular servers. A new format is a row in formats.c. */
#pragma once

#include <stddef.h>

/*
 * Patterns are as for --log-format: text that a line must have, and $NAME for a field, which runs
 * up to the text after it. The first that makes a request of a line wins. One without times is for
 * the server's other messages. NULL ends the list.
 */
extern const char *const log_patterns[];

/* How the text ends that a collector of logs puts before each line. NULL ends the list. */
extern const char *const log_prefix_ends[];

/* For JSON and key=value lines whose names alone would mislead. A NULL `key` ends the list. */
extern const struct log_dialect {
	const char *key;     /* that gives the writer away */
	const char *renames; /* as for --columns */
} log_dialects[];
