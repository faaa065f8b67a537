/* What this machine has in common with the one that made a capture. */
#pragma once

#include "model/capture_info.h"

enum likeness { LIKENESS_UNKNOWN, LIKENESS_SAME, LIKENESS_OTHER };

/* By host name. */
enum likeness host_likeness(const struct capture_info *info);

/* By build id; without one, by release and host name. */
enum likeness host_kernel_likeness(const struct capture_info *info, const struct build_id *kernel);

/* This process's own; empty if it has none. */
struct slice host_vdso(void);
