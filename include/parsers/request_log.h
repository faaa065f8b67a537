/* Reads a table of requests, however it is separated and ordered. request-report(1) has the rules.
 */
#pragma once

#include "model/request_log.h"
#include "parsers/input.h"

enum { MAX_LOG_LINE = 1 << 20, MAX_LOG_COLUMNS = 256, MAX_LOG_ROWS = 100 * 1000 * 1000 };

/* `columns` names them, with commas between, in place of any header; or it is NULL. */
struct error *request_log_read(struct input *input, const char *columns, struct request_log *log);
