/* Warnings: what an input cannot show, what that does to the answer, and the cure. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "model/needs.h"

struct finding {
	const char *id; /* a literal such as "lost-records"; scripts depend on these */
	char *message;
	char *fix;      /* NULL if there is none */
	unsigned needs; /* NEED_ bits, which cmd/ words into `fix` once the capture is read */
};

struct findings {
	VEC(struct finding) list; /* those with the same fix stand together */
};

void findings_deinit(struct findings *findings);

/* Copies `fix`. A finding equal to an earlier one is dropped. */
void findings_add(struct findings *findings, const char *id, const char *fix, const char *format,
                  ...) PRINTF(4, 5);

/* Adds a finding that another recording would cure. */
void findings_need(struct findings *findings, const char *id, unsigned needs, const char *format,
                   ...) PRINTF(4, 5);

/* The general form of both. It copies the message and the fix. */
void findings_append(struct findings *findings, const struct finding *finding);

/* For people, a fix that several findings share stands once, after the last. */
bool findings_shows_fix(const struct findings *findings, const struct finding *finding);
