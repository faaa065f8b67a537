/* Who holds the java.util.concurrent locks that a JVM's threads are parked for. */
#pragma once

#include "look.h"

/* `library` is where the process has libjvm.so, from its first byte. `folder` is /proc/PID. */
void look_at_java(struct look *look, int folder, const struct snapshot_mapping *library,
                  const struct int_map *outer_tids, struct snapshot_process *process);
