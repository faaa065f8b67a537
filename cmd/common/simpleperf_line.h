/* The command that makes a simpleperf capture again, with what it lacked. */
#pragma once

#include "model/capture_info.h"

/* The caller frees it. */
char *simpleperf_line(const struct capture_info *info, unsigned needs);
