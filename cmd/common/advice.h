/* Words the needs of findings and errors in the terms of the tool that made the capture. */
#pragma once

#include "model/capture_info.h"
#include "model/findings.h"

/* How to get a capture that has these NEED_ bits: mostly a command. The caller frees it. */
char *advice_for(const struct capture_info *info, unsigned needs);

/*
 * Gives a fix to each finding with needs; call it once, after the last has been added. Those that
 * ask for another recording share one command, so that recording once more cures them all.
 */
void advice_word_findings(const struct capture_info *info, struct findings *findings);

/* Appends the cure to an error with needs. Others, and NULL, pass through. */
struct error *advice_word_error(const struct capture_info *info, struct error *error);
