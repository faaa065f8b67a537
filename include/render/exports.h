/* Profiles in the formats of other viewers. A differential has a series for each column. */
#pragma once

#include <stdio.h>

#include "model/findings.h"
#include "model/profile.h"

/* Gzipped profile.proto. Its values are signed integers: time is written in nanoseconds. */
struct error *pprof_write(FILE *out, const struct profile *profile, struct findings *findings);

void speedscope_write(FILE *out, const struct profile *profile);
