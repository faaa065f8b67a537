/* The findings that only the reader of perf.data can make. */
#pragma once

#include "header.h"
#include "model/findings.h"
#include "scanner.h"

/* Call it once all has been read. */
void report_shortfalls(const struct scanner *scanner, const struct data_section *data,
                       struct findings *findings);
