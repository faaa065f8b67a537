#include "model/embedded_symbols.h"

void embedded_symbols_deinit(struct embedded_symbols *embedded)
{
	VEC_EACH (file, &embedded->files)
		symbol_table_deinit(&file->symbols);
	vec_deinit(&embedded->files);
	interner_deinit(&embedded->paths);
}

const struct embedded_file *embedded_file_at(const struct embedded_symbols *embedded,
                                             const char *path)
{
	uint32_t id = interner_find(&embedded->paths, slice_of(path));
	return id == NO_ID ? NULL : &embedded->files.items[id];
}
