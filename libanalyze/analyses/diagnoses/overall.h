/* What is said of a capture as a whole, whether or not anything went wrong. */
#pragma once

#include "analyses/diagnoses.h"

/* Whether a thread's time counts: the kernel's and the recorder's does only if it was asked for. */
bool counts_as_victim(const struct delays *delays, thread_id thread);

void list_hottest(struct delays *delays, struct examined_capture *capture, struct arena *strings);

/* A bit for each cause_kind that the capture cannot show. */
unsigned unchecked_kinds(const struct delays *delays, bool has_reasons);
