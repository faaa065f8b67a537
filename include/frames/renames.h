/* Rewrites the names of frames, so that the same code has the same name in every run. */
#pragma once

#include "base/buffer.h"
#include "base/regex.h"
#include "base/vec.h"

/* They apply in order. A zeroed list changes nothing. */
struct renames {
	VEC(struct rename {
		regex_t *regex;
		const char *text;   /* borrowed */
		const char *marker; /* a name without it cannot match */
	}) list;
};

void renames_deinit(struct renames *renames);

/* In `text`, \0 to \9 stand for the match and its groups, and \\ for a backslash. */
struct error *renames_add(struct renames *renames, const char *pattern, const char *text);

/* Adds those that take the serial numbers and addresses out of the JVM's generated classes. */
void renames_add_generated(struct renames *renames);

/* Returns `name`, or its new spelling, which lies in `room`. A suffix such as _[k] stays. */
struct slice renames_apply(const struct renames *renames, struct slice name, struct buffer *room);

/*
 * Appends the name of a frame or a cgroup without what differs between builds and runs: the
 * directories of source files, line and serial numbers, ids, and the marks of compilers.
 */
void append_stable_name(struct buffer *out, struct slice name);
