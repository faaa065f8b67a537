/* POSIX extended regular expressions on the heap. */
#pragma once

#include <regex.h>

#include "base/error.h"

struct error *regex_create(const char *pattern, regex_t **ret);
struct error *regex_create_with_groups(const char *pattern, regex_t **ret); /* for regexec() */
void regex_destroy(regex_t *regex);

/* Whether it matches anywhere in `text`. */
bool regex_matches(const regex_t *regex, const char *text);
