/* Both calls fill a ranking whose `order` is set, from the profile's last column. */
#pragma once

#include "model/ranking.h"

void rank_frames(const struct profile *profile, struct ranking *ranking);

/*
 * Ranks the direct callers or callees of the frames named `pattern`, or if there are none, of those
 * that it matches as a regular expression. A row's self weight is that of the call's callee.
 */
struct error *rank_neighbours(const struct profile *profile, enum relation relation,
                              const char *pattern, struct ranking *ranking);
