/* What the text and the plot both say about a distribution. */
#pragma once

#include "base/text.h"
#include "model/distribution.h"
#include "model/interval.h"

const char *quantity_title(enum quantity of);      /* "Wake-up latency" */
const char *quantity_definition(enum quantity of); /* "from wakeup to switch-in" */

/* "db (tid 7)", "CPU 3" */
void describe_group(struct buffer *out, enum grouping by, const struct group *group);

/* Each appends a sentence, or nothing if there is nothing to say. */
void describe_worst(struct buffer *out, const struct group *group);
void describe_censored(struct buffer *out, const struct group *group);

/* The state whose colour its bars have. */
enum thread_state quantity_colour(enum quantity of);
