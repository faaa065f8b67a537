/* How text reports word threads, states and call sites. All that they append is printable. */
#pragma once

#include "base/text.h"
#include "model/activity.h"

void append_name(struct buffer *line, const char *name);

/* "worker (tid 7)", "worker (tid 7 and others)" */
void append_actor(struct buffer *line, struct actor actor);

/* "on CPU", "blocked (disk)", "preempted" */
void append_state(struct buffer *line, const struct activity *activity);

/* Shortened, if it is a long C++ name. */
void append_frame(struct buffer *line, const char *label);

/* " in parse ← handle ← main", or nothing for an empty site. */
void append_site(struct buffer *line, struct call_site site);

/* "1 wait", "1,024 waits" */
struct short_text format_plural(uint64_t count, const char *noun);

/* "  45.6 ms  ": right-aligned, then a gap. */
enum { DURATION_WIDTH = 9 };
void append_duration(struct buffer *line, uint64_t ns);

/* "  12.3%   45.6 ms  ", which is SHARE_WIDTH wide. */
enum { SHARE_WIDTH = 19 };
void append_share(struct buffer *line, uint64_t ns, uint64_t whole_ns);
