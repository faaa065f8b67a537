#include "base/text.h"
#include "parsers/input_kind.h"
#include "parsers/symbol_files.h"

void jit_map_parse(struct slice text, struct symbol_table *table)
{
	text = without_bom(text);
	struct slice part = slice_of("");
	for (uint32_t number = 1; text.length || part.length; number++) {
		struct slice line = symbol_file_line(&text, &part);
		if (!line.length)
			continue;
		uint64_t start, size;
		if (!parse_hex(symbol_file_word(&line), &start) ||
		    !parse_hex(symbol_file_word(&line), &size) || !line.length) {
			continue;
		}
		vec_push(&table->symbols, (struct symbol){start, range_end(start, size), line,
		                                          .priority = number, .is_code = true});
	}
	symbol_table_finish(table);
}
