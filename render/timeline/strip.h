/*
 * A track at the resolution of the picture. Each column is a stack of the states that its time was
 * spent in, so a track costs the same whether it has a thousand slices or a billion.
 */
#pragma once

#include "model/timeline.h"
#include "render/xml.h"

enum { STRIP_WIDTH = 960, STRIP_HEIGHT = 16 };

struct strip_place {
	int x, y;
	int column_width; /* in pixels; it divides STRIP_WIDTH */
};

struct column_time {
	double share[SHADE_COUNT]; /* of the column's time */
};

/* Divides the timeline into `count` columns, and adds the track's time to them. */
void strip_share_out(const struct timeline *timeline, const struct timeline_track *track,
                     struct column_time *columns, int count);

/* Draws a path for each shade. The strip runs from the timeline's start to its end. */
void strip_draw(struct xml *xml, const struct timeline *timeline,
                const struct timeline_track *track, struct strip_place place);
