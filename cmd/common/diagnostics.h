/* All that reaches standard error. Text from the input is made printable on its way. */
#pragma once

#include "model/findings.h"
#include "parsers/input.h"

/* Also arranges a clean exit on a fatal signal or a lack of memory. */
void diagnostics_init(const char *command_name);

void print_error(const struct error *error);
void print_findings(const struct findings *findings);
void print_note(const char *note);

/* Shows progress after the first second, if standard error is a terminal. */
void progress_start(const struct progress *progress);
void progress_stop(void);
