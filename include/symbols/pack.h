/* The directory that trace-pack writes: files named by their content, and an index of keys. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/slice.h"

struct pack;

struct error *pack_open(const char *directory, struct pack **ret);

/* Opens the pack in `directory` to add to it, or starts one if that is absent or empty. */
struct error *pack_open_for_writing(const char *directory, struct pack **ret);

void pack_destroy(struct pack *pack);
DEFINE_OWNED(pack)

/* The path of the file stored under `key`, or NULL. `pack` may be NULL. The caller frees it. */
char *pack_find(const struct pack *pack, const char *key);

/* `name` only makes the file recognisable: whatever it is, the file lands inside the pack. */
struct error *pack_add(struct pack *pack, const char *key, const char *name, struct slice bytes);

/* Writes the index. Until then, readers see an older pack as it was, and refuse a new one. */
struct error *pack_commit(struct pack *pack);
