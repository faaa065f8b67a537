/* All that reaches standard error. Text from the input is made printable on its way. */
#pragma once

#include "model/findings.h"
#include "parsers/input.h"

/* Also arranges a clean exit on a fatal signal or a lack of memory. */
void diagnostics_init(const char *command_name);

void print_error(const struct error *error);
void print_findings(const struct findings *findings);
void print_note(const char *note);

enum { MOST_LOADINGS = 4 };

/* The progress of the inputs that are read at once. Input N has `of[N % MOST_LOADINGS]`. */
struct work_progress {
	struct progress of[MOST_LOADINGS];
	_Atomic size_t current, captures; /* the input to show; how many there are, if captures */
};

/* Shows progress after the first second, if standard error is a terminal. */
void progress_start(const struct work_progress *progress);
void progress_stop(void);
