/*
 * A capture is written under a name of its own, and takes the place of the last one only when it is
 * whole. So neither a failure nor another recording can cost a capture.
 */
#pragma once

#include "base/error.h"

/* Makes an empty private file beside `output`. The caller frees its name. */
struct error *draft_create(const char *output, char **draft);

/* Renames a draft and the files that go with it. What was at `output` becomes OUTPUT.old. */
struct error *draft_publish(const char *draft, const char *output);

/* Removes a draft and the files that go with it. */
void draft_discard(const char *draft);
