#include "base/symbol_table.h"

/* Keeps a lookup quick even if one huge symbol spans all the others. */
enum { MAX_OVERLAPS = 1024 };

void symbol_table_deinit(struct symbol_table *table)
{
	vec_deinit(&table->symbols);
	free(table->reach);
	*table = (struct symbol_table){0};
}

static int compare_starts(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	return COMPARE(a->start, b->start);
}

static bool is_sorted(const struct symbol_table *table)
{
	for (size_t i = 1; i < table->symbols.count; i++)
		if (table->symbols.items[i - 1].start > table->symbols.items[i].start)
			return false;
	return true;
}

void symbol_table_finish(struct symbol_table *table)
{
	if (!is_sorted(table))
		vec_sort(&table->symbols, compare_starts);

	struct symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count;
	uint64_t next_start = UINT64_MAX;
	for (size_t i = count; i-- > 0;) {
		if (i + 1 < count && symbols[i + 1].start > symbols[i].start)
			next_start = symbols[i + 1].start;
		if (symbols[i].is_open)
			symbols[i].end = MIN(symbols[i].end, next_start);
	}

	table->reach = reallocate(table->reach, count + 1, sizeof *table->reach);
	uint64_t reach = 0;
	for (size_t i = 0; i < count; i++)
		table->reach[i] = reach = MAX(reach, symbols[i].end);
}

/* A total order, so that the answer does not depend on how the sort left equal starts. */
static bool is_better(const struct symbol *a, const struct symbol *b)
{
	if (a->priority != b->priority)
		return a->priority > b->priority;
	if (a->start != b->start)
		return a->start > b->start;
	if (a->name.length != b->name.length)
		return a->name.length < b->name.length;
	return memcmp(a->name.data, b->name.data, a->name.length) < 0;
}

const struct symbol *symbol_at(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->symbols.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table->symbols.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}

	const struct symbol *best = NULL;
	for (size_t i = low; i-- > 0 && table->reach[i] > address && low - i <= MAX_OVERLAPS;) {
		const struct symbol *symbol = &table->symbols.items[i];
		if (address < symbol->end && (!best || is_better(symbol, best)))
			best = symbol;
	}
	return best;
}

const struct symbol *symbol_named(const struct symbol_table *table, const char *name)
{
	struct slice wanted = slice_of(name);
	VEC_EACH (symbol, &table->symbols)
		if (slice_equals(symbol->name, wanted))
			return symbol;
	return NULL;
}
