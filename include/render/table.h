#pragma once

#include <stdio.h>

#include "model/table.h"

/* In the order of the option's argument, "text|tsv|json". */
enum table_format { TABLE_TEXT, TABLE_TSV, TABLE_JSON };

/* JSON is an array with an object per row. */
void table_write(FILE *out, const struct table *table, enum table_format format);
