/*
 * Splits a line's stack into frames, and gives each its id. A function mostly calls what it called
 * before, so one comparison usually replaces the search for the semicolon and the hashing.
 */
#pragma once

#include "model/profile.h"

/* A zeroed one knows nothing yet. It serves one profile. */
struct frame_reader {
	VEC(struct likely_callee) callees; /* by the caller's id plus one; the first is for roots */
};

void frame_reader_deinit(struct frame_reader *reader);

/* Pushes the names of a stack, which is not empty, on the batch. */
void frame_reader_push(struct frame_reader *reader, struct slice stack, struct path_batch *batch);
