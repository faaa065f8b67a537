#pragma once

#include <stdio.h>

#include "model/snapshot.h"

void snapshot_write(FILE *out, const struct snapshot *snapshot);
