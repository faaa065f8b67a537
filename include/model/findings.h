/* Warnings: what an input cannot show, what that does to the answer, and the cure. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

struct finding {
	const char *id; /* a literal such as "lost-records"; scripts depend on these */
	char *message;
	char *fix; /* NULL if there is none */
};

struct findings {
	VEC(struct finding) list; /* those with the same fix stand together */
	/* For record_line_amend(): the changes so far, and the line that they make. */
	struct buffer added_options, removed_options;
	char *record_line;
};

void findings_deinit(struct findings *findings);

/* Copies `fix`. A finding equal to an earlier one is dropped. */
void findings_add(struct findings *findings, const char *id, const char *fix, const char *format,
                  ...) PRINTF(4, 5);

/* For people, a fix that several findings share stands once, after the last. */
bool findings_shows_fix(const struct findings *findings, const struct finding *finding);
