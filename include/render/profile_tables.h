/* Numbers in TSV and JSON are in the profile's unit; keys that end in _ns are added for time. */
#pragma once

#include "base/ranking.h"
#include "render/table.h"

/* Writes the first `limit` rows. */
void ranking_write(FILE *out, const struct ranking *ranking, enum table_format format,
                   size_t limit);
