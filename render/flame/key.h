/* The legend: what the colours mean. */
#pragma once

#include "picture.h"

/* Fills the picture's key, and its list of changes. */
void make_key(struct picture *picture);

/* "runnable: woken" */
const char *state_label(enum thread_state state);
