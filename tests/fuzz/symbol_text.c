/* kallsyms and JIT maps: a lookup gives a symbol that covers the address, and any name tidies. */
#include <assert.h>

#include "../../libanalyze/symbols/names.h"
#include "fuzz.h"
#include "parsers/symbol_files.h"

static void check_table(const struct symbol_table *table)
{
	VEC_EACH (symbol, &table->symbols) {
		const struct symbol *found = symbol_at(table, symbol->start);
		assert(!found || (found->start <= symbol->start && symbol->start < found->end));
		SCOPED(buffer) name = {0};
		name_append_tidy(&name, symbol->name);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct slice text = {(const char *)data, size};
	SCOPED(symbol_table) generated = {0};
	jit_map_parse(text, &generated);
	check_table(&generated);

	SCOPED(kallsyms) kallsyms = {0};
	struct error *error = kallsyms_parse(text, &kallsyms);
	if (!error) {
		check_table(&kallsyms.core);
		VEC_EACH (module, &kallsyms.modules)
			check_table(module);
	}
	error_destroy(error);
	return 0;
}
