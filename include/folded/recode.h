/* Names in a legacy encoding, such as ISO-8859-1. */
#pragma once

#include "model/profile.h"

/* Whether it is known, and spells every printable ASCII character as ASCII does. */
bool encoding_extends_ascii(const char *encoding);

/* Appends `text` as UTF-8. Text that is UTF-8 already, or is not in `encoding`, stays as it is. */
void append_recoded(struct buffer *out, struct slice text, const char *encoding);

/* The same for all of a profile's names. */
void profile_recode(struct profile *profile, const char *encoding);
