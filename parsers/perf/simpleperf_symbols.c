#include "simpleperf_symbols.h"

#include "../protobuf.h"
#include "parsers/words.h"

enum file_type { TYPE_KERNEL, TYPE_MODULE, TYPE_ELF, TYPE_DEX, TYPE_SYMBOL_MAP };

#define NO_OFFSET UINT64_MAX

struct listed_file {
	struct slice path;
	uint64_t type;
	uint64_t lowest_address;
	uint64_t its_offset; /* in an ELF file, or in a module's memory */
	struct symbol_table symbols;
};

static void listed_file_deinit(struct listed_file *file)
{
	symbol_table_deinit(&file->symbols);
}

static void add_symbol(struct capture_info *info, struct listed_file *file, uint64_t address,
                       uint64_t length, struct slice name)
{
	if (name.length)
		vec_push(&file->symbols.symbols,
		         (struct symbol){
				 .start = address,
				 .end = range_end(address, length),
				 .name = {arena_copy(&info->strings, name), name.length},
				 .is_code = true,
			 });
}

static void read_plain_entry(struct capture_info *info, struct cursor *entry,
                             struct listed_file *file)
{
	file->path = cursor_string(entry);
	file->type = cursor_u32(entry);
	file->lowest_address = cursor_u64(entry);
	for (uint32_t count = cursor_u32(entry); count && !entry->failed; count--) {
		uint64_t address = cursor_u64(entry), length = cursor_u32(entry);
		add_symbol(info, file, address, length, cursor_string(entry));
	}
	file->its_offset = entry->left && file->type != TYPE_DEX ? cursor_u64(entry) : NO_OFFSET;
}

static struct slice text_of(struct protobuf_field *field)
{
	return cursor_padded_string(&field->bytes, field->bytes.left);
}

static void read_protobuf_symbol(struct capture_info *info, struct cursor *message,
                                 struct listed_file *file)
{
	enum { ADDRESS = 1, LENGTH, NAME };
	uint64_t address = 0, length = 0;
	struct slice name = slice_of("");
	for (struct protobuf_field field; protobuf_next(message, &field);) {
		if (field.id == ADDRESS)
			address = field.number;
		else if (field.id == LENGTH)
			length = field.number;
		else if (field.id == NAME)
			name = text_of(&field);
	}
	add_symbol(info, file, address, length, name);
}

static void read_protobuf_entry(struct capture_info *info, struct cursor *entry,
                                struct listed_file *file)
{
	enum { PATH = 1, TYPE, LOWEST_ADDRESS, SYMBOL, DEX, ELF, MODULE, ITS_OFFSET = 1 };
	for (struct protobuf_field field, inner; protobuf_next(entry, &field);) {
		if (field.id == PATH)
			file->path = text_of(&field);
		else if (field.id == TYPE)
			file->type = field.number;
		else if (field.id == LOWEST_ADDRESS)
			file->lowest_address = field.number;
		else if (field.id == SYMBOL)
			read_protobuf_symbol(info, &field.bytes, file);
		while ((field.id == ELF || field.id == MODULE) &&
		       protobuf_next(&field.bytes, &inner))
			file->its_offset = inner.id == ITS_OFFSET ? inner.number : file->its_offset;
		if (field.bytes.failed)
			cursor_fail(entry);
	}
}

/* ART's compiled methods are saved as ELF files, under names that simpleperf makes up. */
static bool is_jit_file(const struct listed_file *file)
{
	return file->type == TYPE_SYMBOL_MAP || slice_contains(file->path, "jit_app_cache") ||
	       slice_contains(file->path, "jit_zygote_cache") ||
	       slice_contains(file->path, "/TemporaryFile-");
}

static struct embedded_file placement_of(const struct listed_file *file)
{
	bool has_offset = file->its_offset != NO_OFFSET;
	uint64_t shift = file->lowest_address - (has_offset ? file->its_offset : 0);
	if (file->type == TYPE_KERNEL)
		return (struct embedded_file){.kind = EMBEDDED_KERNEL};
	if (is_jit_file(file))
		return (struct embedded_file){.kind = EMBEDDED_JIT};
	if (file->type == TYPE_DEX)
		return (struct embedded_file){.kind = EMBEDDED_FILE};
	return (struct embedded_file){
		.kind = file->type == TYPE_ELF && has_offset ? EMBEDDED_FILE : EMBEDDED_SEGMENT,
		.shift = shift};
}

static void keep_file(struct embedded_symbols *embedded, struct listed_file *file)
{
	if (!file->symbols.symbols.count ||
	    intern(&embedded->paths, file->path) < embedded->files.count)
		return;
	struct embedded_file kept = placement_of(file);
	kept.symbols = file->symbols;
	file->symbols = (struct symbol_table){0};
	symbol_table_finish(&kept.symbols);
	vec_push(&embedded->files, kept);
}

void simpleperf_read_files(struct capture_info *info, struct cursor *section, bool is_protobuf)
{
	while (section->left) {
		struct cursor entry = cursor_take(section, cursor_u32(section));
		SCOPED(listed_file) file = {.path = slice_of("")};
		(is_protobuf ? read_protobuf_entry : read_plain_entry)(info, &entry, &file);
		if (entry.failed)
			cursor_fail(section);
		else
			keep_file(&info->embedded, &file);
	}
}
