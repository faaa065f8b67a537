#include "symbols/frame_pointers.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "elf_file.h"

enum { DWARF_RBP = 6, DWARF_RSP = 7, RETURN_ADDRESS_SIZE = 8, ADDRESSES_TRIED = 2000 };

/* Positive where a frame pointer leads to the caller, negative where only the tables do. */
static int vote_at(Dwarf_CFI *tables, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t length;
	if (dwarf_cfi_addrframe(tables, address, &frame) != 0 ||
	    dwarf_frame_cfa(frame, &rule, &length) != 0 || length != 1 || rule->atom != DW_OP_bregx)
		return 0;
	if (rule->number == DWARF_RBP)
		return 1;
	/* Leaves and the edges of functions have no frame either way. */
	return rule->number == DWARF_RSP && rule->number2 > RETURN_ADDRESS_SIZE ? -1 : 0;
}

static bool omits_frame_pointers(const struct elf_file *file)
{
	GElf_Shdr code;
	if (file->damage || file->header.e_machine != EM_X86_64 ||
	    !gelf_getshdr(elf_file_section(file, ".text"), &code))
		return false;
	Dwarf_CFI *tables = dwarf_getcfi_elf(file->elf);
	if (!tables)
		return false;

	int votes = 0;
	uint64_t stride = code.sh_size / ADDRESSES_TRIED + 1;
	for (uint64_t i = 0; i < code.sh_size / stride; i++)
		votes += vote_at(tables, code.sh_addr + i * stride);
	dwarf_cfi_end(tables);
	return votes < 0;
}

bool program_omits_frame_pointers(const char *path)
{
	struct elf_file *file = elf_file_open(path);
	bool omits = file && omits_frame_pointers(file);
	elf_file_destroy(file);
	return omits;
}
