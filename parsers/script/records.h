/* The PERF_RECORD_ lines that `--show-switch-events`, `--show-task-events` and their kin print. */
#pragma once

#include "parsers/script_heading.h"

enum reading { ENTRY_READ, ENTRY_IGNORED, ENTRY_UNREADABLE };

/* Fills in what the heading's columns did not. A LOST event is dated at its hole's end. */
enum reading read_printed_record(const struct script_heading *heading, struct event *event);
