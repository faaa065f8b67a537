/* What a document needs in order to mount the flame graph viewer. */
#pragma once

#include "base/buffer.h"
#include "render/json.h"
#include "render/theme.h"

/* Sets the theme's colours, as the variables that the viewer's rules use, on `selector`. */
void viewer_append_theme(struct buffer *sheet, const char *selector, const struct theme *theme,
                         bool is_dark);
void viewer_append_rules(struct buffer *sheet);

/*
 * One script of the viewer's modules and then the document's own, each of which must follow those
 * that it needs as it loads. They share one scope, so no two may declare the same name.
 */
void viewer_append_script(struct buffer *script, const char *const *modules, size_t count);

/* The viewer's Settings for microseconds that are painted by state, the heaviest first. */
struct json_object *viewer_time_settings(void);

/* The viewer's Kind of a frame, where no separator precedes it. */
unsigned viewer_kind_of(struct slice name);
