#include "collectors.h"

#include <endian.h>

#include "base/cursor.h"
#include "base/int_map.h"
#include "debug_files.h"

/* Each does little but call its runtime's collector, whose time goes to that and its own callees.
 */
static const char *const entries[] = {"PyGC_Collect", "rb_gc_mark", "lua_gc"};

enum { LONGEST_FUNCTION = 1 << 16, MOST_FUNCTIONS = 64 };
enum { CALL = 0xe8, JUMP = 0xe9, CALL_LENGTH = 5 };

static struct slice code_of(const struct elf_file *file, struct code_range function)
{
	VEC_EACH (segment, &file->segments) {
		if (function.start - segment->address >= segment->file_size)
			continue;
		struct cursor bytes = cursor_over(elf_file_bytes(file), false);
		cursor_skip(&bytes, segment->file_offset + (function.start - segment->address));
		return cursor_bytes(&bytes, MIN(function.end - function.start, LONGEST_FUNCTION));
	}
	return slice_of("");
}

/* From the start of each function to that of the next, by the unwinder's index. */
static void list_functions(const struct elf_file *file, struct int_map *ends)
{
	static const char usual_encoding[] = "\x01\x1b\x03\x3b";
	Elf_Scn *section = elf_file_section(file, ".eh_frame_hdr");
	GElf_Shdr header;
	Elf_Data *data =
		section && gelf_getshdr(section, &header) ? elf_rawdata(section, NULL) : NULL;
	if (!data || !data->d_buf)
		return;
	struct cursor index = cursor_over((struct slice){data->d_buf, data->d_size}, false);
	if (!slice_equals(cursor_bytes(&index, strlen(usual_encoding)), slice_of(usual_encoding)))
		return;
	cursor_skip(&index, 2 * sizeof(uint32_t));
	for (uint64_t start = 0, next; index.left; start = next) {
		next = header.sh_addr + (int32_t)le32toh(cursor_u32(&index));
		cursor_skip(&index, sizeof(uint32_t));
		if (start)
			int_map_set(ends, start, next);
	}
}

/* Bytes that only look like a call hardly ever point at the start of a function. */
static void add_callees(struct image *image, struct int_map *ends, struct code_range caller)
{
	struct slice code = code_of(image->file, caller);
	for (size_t at = 0;
	     at + CALL_LENGTH <= code.length && image->collectors.count < MOST_FUNCTIONS; at++) {
		if ((uint8_t)code.data[at] != CALL && (uint8_t)code.data[at] != JUMP)
			continue;
		struct cursor operand = cursor_over(slice_from(code, at + 1), false);
		uint64_t target =
			caller.start + at + CALL_LENGTH + (int32_t)le32toh(cursor_u32(&operand));
		uint64_t end = int_map_get(ends, target);
		if (!end || symbol_at(&image->symbols, target))
			continue;
		vec_push(&image->collectors, (struct code_range){target, end});
		int_map_set(ends, target, 0);
	}
}

static void find_collectors(struct image *image, const struct symbol_table *symbols)
{
	SCOPED(int_map) ends = {0};
	for (size_t i = 0; i < COUNT_OF(entries); i++) {
		const struct symbol *entry = symbol_named(symbols, entries[i]);
		if (!entry)
			continue;
		list_functions(image->file, &ends);
		add_callees(image, &ends, (struct code_range){entry->start, entry->end});
	}
	for (size_t i = 0, called_directly = image->collectors.count; i < called_directly; i++)
		add_callees(image, &ends, image->collectors.items[i]);
}

bool is_in_collector(struct finder *finder, const struct site *site, struct image *image)
{
	if (!image->has_sought_collectors && image->file->header.e_machine == EM_X86_64)
		find_collectors(image, finder_symbols(finder, site->binary, image));
	image->has_sought_collectors = true;
	uint64_t address;
	if (!elf_file_address(image->file, site->offset, &address))
		return false;
	VEC_EACH (range, &image->collectors)
		if (address >= range->start && address < range->end)
			return true;
	return false;
}
