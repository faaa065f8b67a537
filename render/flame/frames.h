/* The still picture's frames. */
#pragma once

#include "picture.h"
#include "render/xml.h"

/* Returns their height; with no `xml` it only measures. */
double write_frames(struct xml *xml, const struct picture *picture, double top);
