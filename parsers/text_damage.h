/* The lines of a text capture that could not be read, and the findings about them. */
#pragma once

#include "model/capture_info.h"
#include "model/findings.h"
#include "parsers/input.h"

struct text_damage {
	const char *printer; /* of the text: "perf script" */
	const char *cure;    /* for skipped lines */
	uint64_t skipped, first_skipped_line;
	uint64_t cut_line; /* 0 unless the text ends in the middle of an event */
};

static inline void text_damage_skip(struct text_damage *damage, uint64_t line, bool is_cut_off)
{
	if (is_cut_off)
		damage->cut_line = line;
	else if (!damage->skipped++)
		damage->first_skipped_line = line;
}

/* Call it at the end of the text. It sets `info->is_cut_short`. */
void text_damage_report(const struct text_damage *damage, const struct input *input,
                        uint64_t last_line, struct capture_info *info, struct findings *findings);
