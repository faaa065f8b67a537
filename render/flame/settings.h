/* What the viewer needs besides the profile. */
#pragma once

#include "picture.h"
#include "render/xml.h"

void write_viewer_settings(struct xml *xml, const struct picture *picture);
