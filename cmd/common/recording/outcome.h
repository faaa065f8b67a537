/* What a recording left behind. */
#pragma once

#include <sys/stat.h>

#include "model/findings.h"
#include "parsers/input.h"

/* Fails unless perf can write `path`. `before` is zeroed if there is no such file yet. */
struct error *capture_check_writable(const char *path, struct stat *before);

/* Whether perf has put a new capture there since. */
bool capture_is_new(const char *path, const struct stat *before);

struct outcome {
	uint64_t bytes, duration_ns, events, lost_records;
};

/* Reads the capture through. Damage goes to `findings`. */
struct error *outcome_read(const char *path, struct findings *findings, struct progress *progress,
                           struct outcome *outcome);
