/* Opening files whose paths came from a capture, and so may name anything. */
#pragma once

#include "base/buffer.h"
#include "model/event.h"

/* A descriptor, or -1. Devices and FIFOs are never opened, since that alone can have effects. */
int open_regular(const char *path);

/* False if it is no regular file or cannot be read. */
bool read_regular(const char *path, struct buffer *content);

/* For files that the user named, which may be pipes or compressed. Errors name the file. */
struct error *read_named(const char *path, struct buffer *content);

/* `path` as seen with `root` for the root directory: no ".." leads out. The caller frees it. */
char *path_within(const char *root, const char *path);

/* Fails unless `path` is a directory. */
struct error *check_directory(const char *option, const char *path);

struct build_id_text {
	char text[2 * MAX_BUILD_ID_LENGTH + 1];
};

struct build_id_text build_id_format(const struct build_id *id);
struct build_id build_id_from(struct slice bytes);

/* Old captures pad short ids with zeros, so trailing zeros do not count. */
bool build_id_equals(const struct build_id *a, const struct build_id *b);
