#include "source_lines.h"

#include <dwarf.h>
#include <errno.h>

enum { MAX_NESTING = 128 };

/* Clang and rustc write no .debug_aranges, and libdw searches a unit afresh for each address. */
struct die_index {
	VEC(Dwarf_Die) dies;
	struct symbol_table ranges; /* the priority is the place in `dies` */
};

void source_lines_deinit(struct source_lines *lines)
{
	VEC_EACH (index, &lines->indexes) {
		vec_deinit(&(*index)->dies);
		symbol_table_deinit(&(*index)->ranges);
		free(*index);
	}
	vec_deinit(&lines->indexes);
	int_map_deinit(&lines->index_of);
}

static void index_add(struct die_index *index, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	size_t before = index->ranges.symbols.count;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1) /* linkers move discarded code to 0 or 1 */
			vec_push(&index->ranges.symbols,
			         (struct symbol){start, end, slice_of(""),
			                         .priority = (uint32_t)index->dies.count});
	if (index->ranges.symbols.count > before)
		vec_push(&index->dies, *die);
}

static Dwarf_Die *index_find(const struct die_index *index, uint64_t address)
{
	const struct symbol *range = symbol_at(&index->ranges, address);
	return range ? &index->dies.items[range->priority] : NULL;
}

static void add_units(struct die_index *index, void *dwarf)
{
	Dwarf_Die unit;
	for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
		index_add(index, &unit);
}

static void add_functions_within(struct die_index *index, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram)
			index_add(index, &die);
		if (tag != DW_TAG_inlined_subroutine)
			add_functions_within(index, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void add_functions(struct die_index *index, void *unit)
{
	add_functions_within(index, unit, 0);
}

static const struct die_index *index_for(struct source_lines *lines, void *owner,
                                         void fill(struct die_index *index, void *owner))
{
	size_t place = int_map_place(&lines->index_of, (uintptr_t)owner);
	if (place < lines->indexes.count)
		return lines->indexes.items[place];
	struct die_index *index = NEW(struct die_index);
	fill(index, owner);
	symbol_table_finish(&index->ranges);
	vec_push(&lines->indexes, index);
	return index;
}

static const char *function_name(Dwarf_Die *die)
{
	static const unsigned choices[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
	for (size_t i = 0; i < COUNT_OF(choices); i++) {
		Dwarf_Attribute attribute;
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, choices[i], &attribute));
		if (name)
			return name;
	}
	return NULL;
}

static void set_call_site(struct source_level *caller, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	size_t count;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
	    dwarf_getsrcfiles(unit, &files, &count) != 0)
		return;
	caller->file = dwarf_filesrc(files, file, NULL, NULL);
	caller->line = (int)line;
}

/* Moves `scope` to its block or inlined call that holds `address`. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	if (dwarf_child(scope, scope) != 0)
		return false;
	do {
		if (dwarf_haspc(scope, address) > 0)
			return true;
	} while (dwarf_siblingof(scope, scope) == 0);
	return false;
}

void source_lines_find(struct source_lines *lines, Dwarf *dwarf, uint64_t address,
                       struct source_levels *levels)
{
	Dwarf_Die *unit = index_find(index_for(lines, dwarf, add_units), address);
	if (!unit)
		return;
	Dwarf_Die *function = index_find(index_for(lines, unit, add_functions), address);
	struct source_level level = {0};
	if (function) {
		level.function = function_name(function);
		Dwarf_Die scope = *function;
		for (int depth = 0; depth < MAX_NESTING && descend(&scope, address); depth++) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
				continue;
			set_call_site(&level, unit, &scope);
			vec_push(&levels->list, level);
			level = (struct source_level){.function = function_name(&scope)};
		}
	}
	errno = 0;
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	if (!row)
		memory_check();
	else if (dwarf_lineno(row, &level.line) == 0)
		level.file = dwarf_linesrc(row, NULL, NULL);
	vec_push(&levels->list, level);
}
