/* The still picture's title, totals and legend. */
#pragma once

#include "picture.h"
#include "render/xml.h"

/* Returns its height; with no `xml` it only measures. */
double write_heading(struct xml *xml, const struct picture *picture);
