/* Numbers in TSV and JSON are in the profile's unit; keys that end in _ns are added for time. */
#pragma once

#include "model/changes.h"
#include "model/ranking.h"
#include "render/table.h"

/* Both write at most `limit` rows. Changes in text leave out small ones unless it is SIZE_MAX. */
void ranking_write(FILE *out, const struct ranking *ranking, enum table_format format,
                   size_t limit);
void changes_write(FILE *out, const struct changes *changes, enum table_format format,
                   size_t limit);

/* For people: "+12.5%", "×20", "new", "gone" or "same". */
struct short_text format_growth(const struct change *change);

/* "12.3 ms", "0.0229 samples/op". Counts whose unit is NULL are samples, as in a flame graph. */
struct short_text format_figure(weight value, const char *unit, bool is_per_operation);
