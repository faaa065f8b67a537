#include "embedded.h"

#include "base/text.h"

static struct embedded_name name_in(const struct embedded_file *file, uint64_t address)
{
	const struct symbol *symbol = file ? symbol_at(&file->symbols, address) : NULL;
	if (!symbol)
		return (struct embedded_name){0};
	return (struct embedded_name){symbol->name, address, file->kind == EMBEDDED_JIT};
}

static struct embedded_name name_in_binary(const struct embedded_symbols *embedded,
                                           const struct binary *binary, uint64_t offset)
{
	const struct embedded_file *file = embedded_file_at(embedded, binary->path);
	if (file && file->kind == EMBEDDED_SEGMENT)
		offset -= binary->lowest_offset;
	return name_in(file, file ? offset + file->shift : 0);
}

struct embedded_name embedded_user_name(const struct embedded_symbols *embedded,
                                        const struct binary *binary, uint64_t offset, int32_t pid)
{
	if (binary->kind == BINARY_JIT)
		return name_in(embedded_file_at(embedded, format_short("perf-%d.map", pid).text),
		               offset);
	return name_in_binary(embedded, binary, offset);
}

struct embedded_name embedded_kernel_name(const struct embedded_symbols *embedded, uint64_t address,
                                          const struct binary *module, uint64_t offset)
{
	if (!module)
		return name_in(embedded_file_at(embedded, "[kernel.kallsyms]"), address);
	/* Where the module's file was not at hand, its symbols were taken from kallsyms. */
	struct embedded_name name = name_in(embedded_file_at(embedded, module->path), address);
	return name.symbol.length ? name : name_in_binary(embedded, module, offset);
}
