/* A sorted distribution, for people and for programs. `limit` is how many groups get bars. */
#pragma once

#include <stdio.h>

#include "model/distribution.h"

void distribution_write_text(FILE *out, const struct distribution *distribution, size_t limit);
/* `filters` are the options that selected what was measured, or "". */
void distribution_write_svg(FILE *out, const struct distribution *distribution, size_t limit,
                            const char *filters);
void distribution_write_tsv(FILE *out, const struct distribution *distribution);
void distribution_write_json(FILE *out, const struct distribution *distribution);
