/* Finds the garbage collector of a stripped interpreter, by the calls that its exported API makes.
 */
#pragma once

#include "finder.h"
#include "namer.h"

/* `image` is that of the site's binary. */
bool is_in_collector(struct finder *finder, const struct site *site, struct image *image);
