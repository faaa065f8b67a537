/* Profiles in pprof's format, as Go, continuous profilers and fold-filter write them. */
#pragma once

#include "model/profile.h"
#include "parsers/input.h"

/* Counted over all of a profile's samples. */
enum { MAX_PPROF_FRAMES = 1 << 28 };

/* `head` may be only the start of the input. */
bool looks_like_pprof(struct slice head);

/* Fills an empty profile with the values of one sample type; with NULL, of the default one. */
struct error *pprof_read(struct input *input, const char *sample_type, struct profile *profile);
