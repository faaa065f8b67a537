/* Go's own table of functions, which stripping leaves in. This is its layout since Go 1.18. */
#include "base/cursor.h"
#include "elf_file.h"

#define OLDER_MAGIC 0xfffffff0u
#define NEWER_MAGIC 0xfffffff1u

enum { HEADER_BYTES = 8, CODE_START_IN_MODULE = 22 /* words */ };
enum header_word { FUNCTION_COUNT, CODE_START = 2, NAMES_OFFSET, FUNCTIONS_OFFSET = 7 };

static struct cursor read_section(const struct elf_file *file, const char *name)
{
	Elf_Data *data = elf_rawdata(elf_file_section(file, name), NULL);
	bool is_big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	return cursor_over(data && data->d_buf ? (struct slice){data->d_buf, data->d_size}
	                                       : slice_of(""),
	                   is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__));
}

static struct cursor from(struct cursor whole, uint64_t offset)
{
	cursor_skip(&whole, offset);
	return whole;
}

static uint64_t word_at(const struct elf_file *file, struct cursor words, unsigned index)
{
	bool is_wide = file->header.e_ident[EI_CLASS] == ELFCLASS64;
	cursor_skip(&words, index * (is_wide ? sizeof(uint64_t) : sizeof(uint32_t)));
	return is_wide ? cursor_u64(&words) : cursor_u32(&words);
}

void elf_file_add_go_symbols(const struct elf_file *file, struct symbol_table *table)
{
	struct cursor whole = read_section(file, elf_file_section(file, ".gopclntab")
	                                                 ? ".gopclntab"
	                                                 : ".data.rel.ro.gopclntab"),
		      header = whole;
	uint32_t magic = cursor_u32(&header);
	header = from(whole, HEADER_BYTES);
	/* Since Go 1.26, only the description of the module says where the code starts. */
	uint64_t code =
		word_at(file, header, CODE_START)
			?: word_at(file, read_section(file, ".go.module"), CODE_START_IN_MODULE);
	if ((magic != OLDER_MAGIC && magic != NEWER_MAGIC) || !code)
		return;
	struct cursor names = from(whole, word_at(file, header, NAMES_OFFSET)),
		      functions = from(whole, word_at(file, header, FUNCTIONS_OFFSET)),
		      rows = functions;
	uint64_t start = cursor_u32(&rows);
	for (uint64_t left = word_at(file, header, FUNCTION_COUNT); left && !rows.failed; left--) {
		struct cursor function = from(functions, cursor_u32(&rows) + sizeof(uint32_t));
		struct cursor text = from(names, cursor_u32(&function));
		struct slice name = cursor_string(&text);
		uint64_t end = cursor_u32(&rows);
		if (function.failed || text.failed || end < start)
			return;
		if (name.length)
			vec_push(&table->symbols,
			         (struct symbol){code + start, range_end(code, end), name,
			                         .is_code = true});
		start = end;
	}
}
