/* The exact profile inside the picture, for the viewer and for reading back. */
#pragma once

#include "picture.h"
#include "render/xml.h"

void write_stored_profile(struct xml *xml, const struct picture *picture);
