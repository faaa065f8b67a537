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

/* Adds the members of the viewer's Settings that painting by state needs. */
void viewer_set_state_colours(struct json_object *settings);
