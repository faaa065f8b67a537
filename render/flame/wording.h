/* Figures as text, and the room that text takes. viewer/format.js is its counterpart. */
#pragma once

#include "picture.h"

/* "12.3 ms" or "1,234 samples". The caller frees it. */
char *amount_text(const struct picture *picture, weight amount);

/* "+12.3%", "new", "gone" or "unchanged" */
struct short_text growth_text(struct profile_weights weights);

/* "name (1,234 samples, 12.34%)" */
void append_frame_title(struct buffer *out, const struct picture *picture,
                        const struct flame_frame *frame, enum side side);

/* An estimate, in pixels at the picture's font size. */
double text_pixels(const struct picture *picture, struct slice printable);

/* How many bytes of the text fit in `room`. */
size_t text_fitting(const struct picture *picture, struct slice printable, double room);
