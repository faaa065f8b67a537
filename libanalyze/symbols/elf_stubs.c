/* PLT stubs have no symbols. Each jumps through a slot, and a relocation says whose that is. */
#include <endian.h>

#include "base/cursor.h"
#include "base/int_map.h"
#include "elf_file.h"

enum { STUB_SIZE = 16, ARM64_INSTRUCTION = 4 };

struct stub_search {
	struct elf_file *file;
	struct symbol_table *table;
	struct int_map symbol_of_slot; /* indexes into .dynsym */
	Elf_Data *symbols;
	size_t names; /* the index of their string table */
};

static void stub_search_deinit(struct stub_search *search)
{
	int_map_deinit(&search->symbol_of_slot);
}

static void read_slots(struct stub_search *search)
{
	Elf_Data *relocations = elf_getdata(elf_file_section(search->file, ".rela.plt"), NULL);
	GElf_Rela entry;
	for (int i = 0; gelf_getrela(relocations, i, &entry); i++)
		int_map_set(&search->symbol_of_slot, entry.r_offset, GELF_R_SYM(entry.r_info));
}

/* `jmp *SLOT(%rip)`, perhaps after endbr64 and a bnd prefix. */
static uint64_t x86_slot(struct slice stub, uint64_t address)
{
	const char *jump = memmem(stub.data, strlen("\xf3\x0f\x1e\xfa\xf2\xff\x25"), "\xff\x25", 2);
	if (!jump)
		return 0;
	size_t operand = (size_t)(jump - stub.data) + 2;
	struct cursor code = cursor_over(slice_from(stub, operand), false);
	int32_t distance = (int32_t)le32toh(cursor_u32(&code));
	return address + operand + sizeof distance + distance;
}

/* `adrp x16, PAGE`, then `ldr x17, [x16, OFFSET]`. */
static uint64_t arm64_slot(struct slice stub, uint64_t address)
{
	struct cursor code = cursor_over(stub, false);
	uint32_t adrp = le32toh(cursor_u32(&code)), ldr = le32toh(cursor_u32(&code));
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = (int64_t)((int32_t)(adrp << 8) >> 13) * 4 + (adrp >> 29 & 3);
	return (address & ~UINT64_C(0xfff)) + pages * 0x1000 + (ldr >> 10 & 0xfff) * 8;
}

static void add_stub(struct stub_search *search, uint64_t address, uint64_t slot)
{
	int index = (int)int_map_get(&search->symbol_of_slot, slot);
	GElf_Sym entry;
	if (!index || !gelf_getsym(search->symbols, index, &entry))
		return;
	const char *target = elf_strptr(search->file->elf, search->names, entry.st_name);
	if (!target)
		return;
	AUTO_FREE char *name = string_format("%s@plt", target);
	vec_push(&search->table->symbols,
	         (struct symbol){address, range_end(address, STUB_SIZE),
	                         slice_of(arena_copy(&search->file->stub_names, slice_of(name))),
	                         .priority = 1, .is_code = true});
}

static void add_section(struct stub_search *search, const char *name)
{
	Elf_Scn *section = elf_file_section(search->file, name);
	Elf_Data *code = elf_rawdata(section, NULL);
	GElf_Shdr header;
	if (!code || !code->d_buf || !gelf_getshdr(section, &header))
		return;
	bool is_arm64 = search->file->header.e_machine == EM_AARCH64;
	for (size_t at = 0; at + STUB_SIZE <= code->d_size;
	     at += is_arm64 ? ARM64_INSTRUCTION : STUB_SIZE) {
		struct slice stub = {(const char *)code->d_buf + at, STUB_SIZE};
		uint64_t address = header.sh_addr + at;
		add_stub(search, address,
		         is_arm64 ? arm64_slot(stub, address) : x86_slot(stub, address));
	}
}

void elf_file_add_stubs(struct elf_file *file, struct symbol_table *table)
{
	Elf_Scn *symbols = elf_file_section(file, ".dynsym");
	GElf_Shdr header;
	if (!gelf_getshdr(symbols, &header) ||
	    (file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_AARCH64))
		return;
	SCOPED(stub_search)
	search = {file, table, .symbols = elf_getdata(symbols, NULL), .names = header.sh_link};
	read_slots(&search);
	add_section(&search, ".plt");
	add_section(&search, ".plt.sec");
}
