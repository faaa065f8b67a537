/*
 * A worker thread fills slots ahead of the thread that uses them, which gets them in order. Where
 * no thread is wanted or can be had, each slot is filled when it is asked for.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { PIPELINE_SLOTS = 8 };

/* Fills the caller's slot of that number, below PIPELINE_SLOTS. False if it was the last. */
typedef bool pipeline_fill_fn(void *context, size_t slot);

/* Nothing is filled before the first pipeline_next(). */
struct pipeline *pipeline_create(pipeline_fill_fn *fill, void *context);

/* Waits for the slot that is being filled, if any. */
void pipeline_destroy(struct pipeline *pipeline);

/* Gives back the previous slot, and waits for the next. There must be one. */
size_t pipeline_next(struct pipeline *pipeline);

/*
 * For the fill function: waits until all earlier slots have been given back. The user then does
 * nothing until this one is filled, so the function may change what the two threads share. Takes
 * NULL.
 */
void pipeline_drain(struct pipeline *pipeline);
