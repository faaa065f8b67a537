/* Text in two columns, wrapped to fit a terminal. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "model/findings.h"

/* Writes `label`, padded to `indent` columns, then printable text that wraps under itself. */
void write_wrapped(FILE *out, const char *label, int indent, const char *text);

/* The same for a command, which stays on one line so that it can be pasted. */
void write_command(FILE *out, const char *label, int indent, const char *command);

/* write_wrapped() for `line`, unless that is empty. It is empty afterwards. */
void flush_wrapped(FILE *out, const char *label, int indent, struct buffer *line);

void write_findings(FILE *out, const struct findings *findings, int indent);
