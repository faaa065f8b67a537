/* A sorted distribution, for people and for programs. `limit` is how many groups get bars. */
#pragma once

#include <stdio.h>

#include "model/distribution.h"

void distribution_write_text(FILE *out, const struct distribution *distribution, size_t limit);
/* `filters` are the options that selected what was measured, or "". */
void distribution_write_svg(FILE *out, const struct distribution *distribution, size_t limit,
                            const char *filters);
void distribution_write_tsv(FILE *out, const struct distribution *distribution);
/* `baseline` may be NULL. Its groups go under that key, which readers pass over. */
void distribution_write_json(FILE *out, const struct distribution *distribution,
                             const struct distribution *baseline);

/* The figures of all groups together, before and after. Text then draws both distributions. */
void baseline_write_text(FILE *out, const struct distribution *baseline,
                         const struct distribution *current, size_t limit);
void baseline_write_tsv(FILE *out, const struct distribution *baseline,
                        const struct distribution *current);
