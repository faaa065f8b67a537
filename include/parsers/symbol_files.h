/* Symbols in text files. The results borrow their names from the text. */
#pragma once

#include "base/error.h"
#include "base/interner.h"
#include "base/symbol_table.h"

struct kallsyms {
	struct symbol_table core;
	struct interner module_names;     /* "ext4", "bpf" */
	VEC(struct symbol_table) modules; /* by the name's id */
};

void kallsyms_deinit(struct kallsyms *kallsyms);

/* /proc/kallsyms or System.map. Fails if the addresses are hidden. Errors do not name the file. */
struct error *kallsyms_parse(struct slice text, struct kallsyms *kallsyms);

/*
 * perf-PID.map, in which a later line overrides an earlier one. Its writer may be killed at any
 * byte, so lines that make no sense are skipped.
 */
void jit_map_parse(struct slice text, struct symbol_table *table);

/* The next line, trimmed. It may end in LF, CRLF or CR; `part` holds what is left before an LF. */
static inline struct slice symbol_file_line(struct slice *text, struct slice *part)
{
	if (!part->length)
		*part = slice_split(text, '\n');
	return slice_trim(slice_split(part, '\r'));
}

/* Removes and returns the first word of a trimmed line, and the blanks after it. */
static inline struct slice symbol_file_word(struct slice *line)
{
	size_t length = 0;
	while (length < line->length && !is_blank(line->data[length]))
		length++;
	struct slice word = {line->data, length};
	*line = slice_trim(slice_from(*line, length));
	return word;
}
