/* What directions.c has found, for messages.c. */
#pragma once

#include "steps.h"

struct study;

/* 1 if `thread` is the client of `other`, -1 if it is its server, and 0 if that is not known. */
int direction(const struct graph *graph, thread_id thread, thread_id other);

/* Whether its program accepts connections, or answers on sockets. */
bool is_server(const struct study *study, thread_id thread);

/* Whether the writer hardly hears anything else from the reader. */
bool only_makes_room(struct study *study, thread_id writer, thread_id reader);

void judge_messages(struct graph *graph, struct study *study);
