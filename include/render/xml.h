/*
 * XML through libxml2's writer. Values and text may be any bytes: what cannot be shown becomes
 * \xNN, and markup stays text. Names of elements and attributes are trusted.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/slice.h"

struct xml;

bool xml_knows_encoding(const char *encoding);

/* Writes the declaration. `encoding` is a known one, or NULL for UTF-8. */
struct xml *xml_begin(FILE *out, const char *encoding) __attribute__((returns_nonnull));

/* Closes what is open and frees `xml`. A failed write is left in the stream's error flag. */
void xml_finish(struct xml *xml);

void xml_open(struct xml *xml, const char *element);
void xml_close(struct xml *xml);

/* Closes the element and ends the line. */
void xml_close_line(struct xml *xml);

void xml_attribute(struct xml *xml, const char *name, const char *format, ...) PRINTF(3, 4);

/* With at most two decimals. */
void xml_number(struct xml *xml, const char *name, double value);

void xml_text(struct xml *xml, struct slice bytes);
void xml_printf(struct xml *xml, const char *format, ...) PRINTF(2, 3);
void xml_newline(struct xml *xml);

/* A script or a style sheet of our own, which must not contain "]]>". */
void xml_source(struct xml *xml, const char *source);
