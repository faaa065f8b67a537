/* Finds the files behind a capture's addresses, each at most once and only when asked. */
#pragma once

#include "finder.h"

/* The verified file behind a binary, or NULL; either way `binary->outcome` tells. */
struct image *finder_image(struct finder *finder, struct binary *binary);

/* Whether a build id decides which file is the binary's. It opens nothing. */
bool finder_knows_id(struct finder *finder, struct binary *binary);

/* A file that was found with doubts is packed only once accepted; a refusal takes it away again. */
void finder_accept(struct finder *finder, struct binary *binary);
void finder_refuse(struct binary *binary, enum search_outcome outcome, const char *reason);

/* That image, and the address in it of a file offset. NULL if either is unknown. */
struct image *finder_locate(struct finder *finder, struct binary *binary, uint64_t offset,
                            uint64_t *address);

const struct jit_map *finder_jit_map(struct finder *finder, int32_t pid);
