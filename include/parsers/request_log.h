/* Reads the log that a server writes anyway. request-report(1) has the rules. */
#pragma once

#include "model/request_log.h"
#include "parsers/input.h"

enum { MAX_LOG_LINE = 1 << 20, MAX_LOG_COLUMNS = 256, MAX_LOG_ROWS = 100 * 1000 * 1000 };

/* What is NULL, the log decides. */
struct log_choices {
	const char *columns; /* "pid,end,duration" in place of any header, or "end=ts" for some */
	const char *pattern; /* "$pid [$msec] $request_time" */
};

struct error *request_log_read(struct input *input, struct log_choices choices,
                               struct request_log *log);
