/* What offcpu-fold, oncpu-fold and wall-fold share: from captures to folded text. */
#pragma once

#include "analyses/fold.h"
#include "analysis.h"

struct folding_options {
	struct analysis_options analysis;
	struct fold_settings fold;
	bool precise;
};

/* Each of these fills a struct folding_options. */
extern const struct option_spec folded_time_options[]; /* --precise --no-state */
extern const struct option_spec wait_fold_options[];   /* --causes --no-idle */
extern const struct option_spec event_options[];       /* --event */

enum fold_part { FOLD_WAITS = 1, FOLD_SAMPLES = 2 };

/* Adds up the chosen parts of all operands, and writes them. */
struct error *fold_captures(struct invocation *invocation, struct folding_options *options,
                            unsigned parts);
