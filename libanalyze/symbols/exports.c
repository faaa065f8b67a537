#include "symbols/exports.h"

#include <string.h>

#include "elf_file.h"

uint64_t exported_address(const char *path, const char *name)
{
	struct elf_file *file = elf_file_open(path);
	Elf_Scn *section = file && !file->damage ? elf_file_section(file, ".dynsym") : NULL;
	GElf_Shdr header;
	Elf_Data *symbols =
		section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;
	uint64_t address = 0;
	for (int i = 0; symbols && !address && gelf_getsym(symbols, i, &symbol); i++)
		if (strcmp(elf_strptr(file->elf, header.sh_link, symbol.st_name) ?: "", name) == 0)
			address = symbol.st_value;
	elf_file_destroy(file);
	return address;
}
