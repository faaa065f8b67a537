/* The report of trace-info. */
#pragma once

#include "model/capture_summary.h"
#include "render/json.h"
#include "render/table.h"

void capture_report_write_text(FILE *out, const struct capture_summary *summary);

/* A row per event. */
void capture_report_write_tsv(FILE *out, const struct capture_summary *summary);

struct json_object *capture_report_json(const struct capture_summary *summary);
