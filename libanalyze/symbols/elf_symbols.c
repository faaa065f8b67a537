/* The symbol tables of an ELF file, and the choice among names for one address. */
#include <archive.h>

#include "elf_file.h"

enum { LARGEST_MINI_DEBUG = 256 << 20, HIDDEN_VERSION = 0x8000, MOST_UNDERSCORES = 7 };

/* One table section, with what is needed to read its entries. */
struct symbol_section {
	struct elf_file *file;
	Elf_Data *entries, *versions;
	size_t names;       /* the index of its string table */
	size_t module_code; /* of a kernel module: the section that its mapping starts with */
};

/* A known size counts most, then a public spelling, a current version and a wide binding. */
static uint32_t priority_of(const GElf_Sym *entry, const char *name, bool is_old_version)
{
	size_t underscores = strspn(name, "_");
	if (strncmp(name, "__GI_", strlen("__GI_")) == 0 || strstr(name, ".localalias"))
		underscores = MOST_UNDERSCORES;
	const char *version = strchr(name, '@');
	is_old_version |= version && version[1] != '@';

	uint32_t priority = entry->st_size != 0;
	priority = priority << 3 | (MOST_UNDERSCORES - MIN(underscores, MOST_UNDERSCORES));
	priority = priority << 1 | !is_old_version;
	return priority << 1 | (GELF_ST_BIND(entry->st_info) != STB_LOCAL);
}

static bool has_old_version(const struct symbol_section *section, int index)
{
	GElf_Versym version;
	return section->versions && gelf_getversym(section->versions, index, &version) &&
	       version & HIDDEN_VERSION;
}

/* Hand-written assembly leaves its functions without a type, as are the labels within them. */
static bool is_wanted(const GElf_Sym *entry, const char *name, bool is_code)
{
	switch (GELF_ST_TYPE(entry->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
		return true;
	case STT_OBJECT:
		return entry->st_size != 0;
	case STT_NOTYPE:
		return is_code && name[0] != '$' && name[0] != '.';
	default:
		return false;
	}
}

static void add_symbol(const struct symbol_section *section, int index, const GElf_Sym *entry,
                       struct symbol_table *table)
{
	Elf *elf = section->file->elf;
	if (entry->st_shndx == SHN_UNDEF || entry->st_shndx >= SHN_LORESERVE)
		return;
	if (section->file->header.e_type == ET_REL && entry->st_shndx != section->module_code)
		return;
	const char *name = elf_strptr(elf, section->names, entry->st_name);
	GElf_Shdr home;
	if (!name || !name[0] || !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &home))
		return;
	bool is_code = home.sh_flags & SHF_EXECINSTR;
	if (!is_wanted(entry, name, is_code))
		return;

	uint64_t start = entry->st_value;
	if (section->file->header.e_machine == EM_ARM && is_code)
		start &= ~UINT64_C(1); /* the Thumb bit */
	vec_push(&table->symbols,
	         (struct symbol){
			 .start = start,
			 .end = entry->st_size ? range_end(start, entry->st_size)
	                                       : range_end(home.sh_addr, home.sh_size),
			 .name = slice_of(name),
			 .priority = priority_of(entry, name, has_old_version(section, index)),
			 .is_open = !entry->st_size,
			 .is_code = is_code,
		 });
}

static size_t first_code_section(Elf *elf)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_size)
			return elf_ndxscn(section);
	return SHN_UNDEF;
}

static void add_section(struct elf_file *file, Elf_Scn *symbols, Elf_Scn *versions,
                        struct symbol_table *table)
{
	GElf_Shdr header;
	if (!gelf_getshdr(symbols, &header))
		return;
	struct symbol_section section = {file, elf_getdata(symbols, NULL),
	                                 elf_getdata(versions, NULL), header.sh_link,
	                                 first_code_section(file->elf)};
	GElf_Sym entry;
	for (int i = 0; gelf_getsym(section.entries, i, &entry); i++)
		add_symbol(&section, i, &entry, table);
}

/* Fedora and its relatives keep the local functions in an xz-packed ELF file within the file. */
static struct elf_file *unpack_mini_debug(const struct elf_file *file)
{
	Elf_Data *packed = elf_rawdata(elf_file_section(file, ".gnu_debugdata"), NULL);
	if (!packed || !packed->d_buf)
		return NULL;

	struct archive *archive = archive_read_new();
	archive_read_support_filter_xz(archive);
	archive_read_support_format_raw(archive);
	SCOPED(buffer) image = {0};
	struct archive_entry *entry;
	if (archive_read_open_memory(archive, packed->d_buf, packed->d_size) == ARCHIVE_OK &&
	    archive_read_next_header(archive, &entry) == ARCHIVE_OK) {
		char chunk[1 << 14];
		la_ssize_t count;
		while (image.length < LARGEST_MINI_DEBUG &&
		       (count = archive_read_data(archive, chunk, sizeof chunk)) > 0)
			buffer_append(&image, (struct slice){chunk, (size_t)count});
	}
	archive_read_free(archive);
	return elf_file_from_memory(file->path, buffer_slice(&image));
}

void elf_file_add_symbols(struct elf_file *file, struct symbol_table *table)
{
	if (elf_file_has_symbols(file)) {
		add_section(file, elf_file_section(file, ".symtab"), NULL, table);
		return;
	}
	add_section(file, elf_file_section(file, ".dynsym"), elf_file_section(file, ".gnu.version"),
	            table);
	elf_file_add_go_symbols(file, table);
	if (!file->mini_debug)
		file->mini_debug = unpack_mini_debug(file);
	if (file->mini_debug && !file->mini_debug->damage)
		add_section(file->mini_debug, elf_file_section(file->mini_debug, ".symtab"), NULL,
		            table);
}
