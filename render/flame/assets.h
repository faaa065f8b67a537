/* The viewer's style sheet and script. */
#pragma once

#include "picture.h"
#include "render/xml.h"

void write_style(struct xml *xml, const struct picture *picture);
void write_script(struct xml *xml);
