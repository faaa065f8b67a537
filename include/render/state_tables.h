/* The tables of thread-states. */
#pragma once

#include "model/thread_summary.h"
#include "model/timeline.h"
#include "render/table.h"

/* A row per thread, in the order given. Text only counts the silent ones if they are many. */
void thread_table_write(FILE *out, const struct thread_summaries *summaries, enum summing by,
                        enum table_format format);

/* A row per cgroup and CPU. */
void throttling_table_write(FILE *out, const struct throttlings *throttlings,
                            enum table_format format);

/* A row per interval that has a length, by start. */
void interval_table_write(FILE *out, const struct timeline *timeline, enum table_format format);
