/* The colour of each frame. viewer/paint.js is its counterpart. */
#pragma once

#include "picture.h"

/* Runs always differ a little: a change below both of these shares has no colour and no figure. */
#define STEADY_SHARE_OF_FRAME 0.1
#define STEADY_SHARE_OF_ALL 0.01

/* Of the colours of change, on each side of "unchanged". */
enum { RAMP_STEPS = 6 };

/* Shades go by state, then NO_STATE, then this. */
enum { WAKER_SHADES = NO_STATE + 1 };

/* Sets the picture's theme, paint, and what they need. */
void choose_paint(struct picture *picture);

uint32_t frame_fill(const struct picture *picture, const struct flame_frame *frame, enum side side);
uint32_t state_shade(unsigned state, enum flame_kind kind);

/* `step` is from -RAMP_STEPS, for what is gone, to RAMP_STEPS, for what is new. */
uint32_t ramp_colour(const struct picture *picture, int step);

/* From -1 to 1, as a share of the larger weight; 0 if it is steady. */
double relative_change(const struct picture *picture, double before, double after);
double steady_amount(const struct picture *picture);
uint32_t change_colour(const struct picture *picture, double change);

/* Why a thread was runnable, as the legend tells it. */
enum cause_key { KEY_THROTTLED, KEY_BEHIND, KEY_UNKNOWN_CAUSE, CAUSE_KEY_COUNT };

/* Its label is a literal, and its `frame` is how the names of such frames begin. */
struct key_entry cause_entry(enum cause_key cause);

/* CAUSE_KEY_COUNT for a frame that is no cause. */
enum cause_key frame_cause(const struct picture *picture, const struct flame_frame *frame);
