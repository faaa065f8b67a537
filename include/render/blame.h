/* Lock reports and critical paths, for people and for programs. */
#pragma once

#include <stdio.h>

#include "model/lock_report.h"
#include "model/path_report.h"

/* Text shows at most `limit` entries of a list, and counts the rest. */
void lock_report_write_text(FILE *out, const struct lock_report *report, uint64_t limit);
void lock_report_write_tsv(FILE *out, const struct lock_report *report);
void lock_report_write_json(FILE *out, const struct lock_report *report);

void path_report_write_text(FILE *out, const struct path_report *report, uint64_t limit);
void path_report_write_json(FILE *out, const struct path_report *report);
