/* Times and durations as logs spell them. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

enum { DATE_LENGTH = sizeof "2026-12-25" - 1 };

/* "0.047", "47ms", "4,7e-2 s", "1m4.7s". A bare number counts `unit` nanoseconds. */
bool parse_amount_of_time(struct slice text, uint64_t unit, uint64_t *ns);

/* Milli-, micro- or nanoseconds since 1970, which their size tells apart. */
bool parse_unix_time(struct slice text, uint64_t *ns);

/* Whether it begins as 2026-12-25 does. */
bool looks_like_date(struct slice text);

/* ISO 8601, as "2026-12-25T19:38:22.125+01:00", into ns since 1970. Without a zone it is UTC. */
bool parse_date(struct slice text, uint64_t *ns, bool *lacks_zone);

/* Whether the word after a time belongs to it: a time of day, a zone or a unit. */
bool continues_time(struct slice time, struct slice word);
