/*
 * A parent of many children, such as make, wakes at every exit, but goes on only after the slowest.
 * So its waits during that child's life are waits for that child, whoever ended them.
 */
#pragma once

#include "trace/history.h"

/* Fills the history's `awaited`. */
void find_awaited_children(struct history *history);
