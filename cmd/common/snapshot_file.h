/* Where a capture's snapshot is kept: beside it, or in a pack. */
#pragma once

#include "model/capture_info.h"
#include "model/findings.h"
#include "model/snapshot.h"
#include "symbols/pack.h"

/*
 * Returns whether the capture at `path` has one. One that is damaged, newer or another capture's
 * gives a finding instead. `pack_path` may be NULL.
 */
bool snapshot_file_read(const char *path, const char *pack_path, struct capture_info *info,
                        struct snapshot *snapshot, struct findings *findings);

struct error *snapshot_file_pack(const struct snapshot *snapshot, const struct capture_info *info,
                                 struct pack *pack);
