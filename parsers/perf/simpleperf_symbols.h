/* simpleperf's list of the files that samples hit, with the symbols that they hit. */
#pragma once

#include "base/cursor.h"
#include "model/capture_info.h"

/* Fills `info->embedded`. Damage fails the cursor, and leaves the files before it. */
void simpleperf_read_files(struct capture_info *info, struct cursor *section, bool is_protobuf);
