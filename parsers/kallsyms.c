#include <ctype.h>

#include "base/text.h"
#include "parsers/input_kind.h"
#include "parsers/symbol_files.h"

/* The file gives no sizes. No function comes near this one. */
enum { LONGEST_SYMBOL = 1 << 20 };

struct line {
	uint64_t address;
	char type;
	struct slice name, module;
};

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	symbol_table_deinit(&kallsyms->core);
	VEC_EACH (module, &kallsyms->modules)
		symbol_table_deinit(module);
	vec_deinit(&kallsyms->modules);
	interner_deinit(&kallsyms->module_names);
	*kallsyms = (struct kallsyms){0};
}

/* ADDRESS TYPE NAME, then perhaps [MODULE]. */
static bool parse_line(struct slice text, struct line *line)
{
	struct slice address = symbol_file_word(&text);
	struct slice type = symbol_file_word(&text);
	*line = (struct line){.name = text};
	if (type.length != 1 || !text.length)
		return false;
	line->type = (char)tolower((unsigned char)type.data[0]);

	const char *bracket =
		slice_ends_with(text, "]") ? memrchr(text.data, '[', text.length) : NULL;
	if (bracket && bracket > text.data && is_blank(bracket[-1])) {
		line->name = slice_trim(slice_between(text.data, bracket));
		line->module = slice_between(bracket + 1, text.data + text.length - 1);
	}
	return slice_is(address, "(null)") || parse_hex(address, &line->address);
}

static struct symbol_table *table_for(struct kallsyms *kallsyms, struct slice module)
{
	if (!module.length)
		return &kallsyms->core;
	return vec_slot(&kallsyms->modules, intern(&kallsyms->module_names, module));
}

/* arm's $x and $d, and the assembler's local labels, lie inside functions. */
static bool is_label(struct slice name)
{
	return name.data[0] == '$' || slice_starts_with(name, ".L");
}

static bool ends_the_code(struct slice name)
{
	return slice_is(name, "_etext") || slice_is(name, "_einittext");
}

static void add_symbol(struct kallsyms *kallsyms, const struct line *line, uint32_t line_number)
{
	bool is_code = (line->type == 't' || line->type == 'w') && !ends_the_code(line->name);
	/* The linker's marks, such as __sched_text_start, share their address with a function. */
	bool is_mark = slice_ends_with(line->name, "text_start") ||
	               slice_ends_with(line->name, "text_end") ||
	               slice_ends_with(line->name, "text");
	struct symbol_table *table = table_for(kallsyms, line->module);
	vec_push(&table->symbols, (struct symbol){
					  .start = line->address,
					  .end = range_end(line->address, LONGEST_SYMBOL),
					  .name = line->name,
					  .priority = is_mark ? 0 : line_number,
					  .is_open = true,
					  .is_code = is_code,
				  });
}

struct error *kallsyms_parse(struct slice text, struct kallsyms *kallsyms)
{
	if (slice_starts_with(text, "\xff\xfe") || slice_starts_with(text, "\xfe\xff"))
		return error_new("is UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8");
	if (slice_starts_with(text, "\177ELF"))
		return error_new(
			"is an ELF file, not a copy of /proc/kallsyms; pass it as --vmlinux");

	bool has_lines = false, has_addresses = false;
	text = without_bom(text);
	struct slice part = slice_of("");
	for (uint32_t number = 1; text.length || part.length; number++) {
		struct slice words = symbol_file_line(&text, &part);
		if (!words.length)
			continue;
		struct line line;
		if (!parse_line(words, &line))
			return error_new(
				"line %u: expected ADDRESS TYPE NAME, as in /proc/kallsyms",
				number);
		has_lines = true;
		if (!line.address || line.type == 'a' || is_label(line.name))
			continue;
		has_addresses = true;
		add_symbol(kallsyms, &line, number);
	}
	if (!has_lines)
		return error_new("is empty; copy /proc/kallsyms with cat, as root");
	if (!has_addresses)
		return error_new("all addresses are zero; read /proc/kallsyms as root");

	symbol_table_finish(&kallsyms->core);
	VEC_EACH (module, &kallsyms->modules)
		symbol_table_finish(module);
	return NULL;
}
