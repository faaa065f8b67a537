#include "elf_file.h"

#include <elfutils/libdwelf.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "files.h"

static const char *read_segments(struct elf_file *file, uint64_t file_size)
{
	size_t count;
	if (elf_getphdrnum(file->elf, &count) != 0)
		return "its program headers are unreadable";
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;
		if (!gelf_getphdr(file->elf, (int)i, &header))
			return "its program headers are unreadable";
		if (header.p_type == PT_LOAD)
			vec_push(&file->segments,
			         (struct segment){header.p_offset, header.p_filesz, header.p_vaddr,
			                          header.p_memsz, header.p_flags & PF_X});
	}
	uint64_t table_size = (uint64_t)file->header.e_shnum * file->header.e_shentsize;
	if (range_end(file->header.e_shoff, table_size) > file_size)
		return "it is cut short";
	return NULL;
}

static void read_headers(struct elf_file *file)
{
	if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header)) {
		file->damage = "it is not an ELF file";
		return;
	}
	file->damage = read_segments(file, elf_file_bytes(file).length);

	const void *id;
	ssize_t length = dwelf_elf_gnu_build_id(file->elf, &id);
	if (length > 0)
		file->build_id = build_id_from((struct slice){id, (size_t)length});
}

static struct elf_file *elf_file_create(const char *path)
{
	elf_version(EV_CURRENT);
	struct elf_file *file = NEW(struct elf_file);
	file->path = string_copy(slice_of(path));
	return file;
}

struct elf_file *elf_file_open(const char *path)
{
	int fd = open_regular(path);
	if (fd < 0)
		return NULL;
	struct elf_file *file = elf_file_create(path);
	fstat(fd, &file->status);
	long generation = 0;
	if (ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
		file->generation = (uint32_t)generation;

	/* A capture can touch more files than a process may keep open. */
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	elf_cntl(file->elf, ELF_C_FDDONE);
	close(fd);
	read_headers(file);
	if (file->damage)
		memory_check();
	return file;
}

struct elf_file *elf_file_from_memory(const char *name, struct slice bytes)
{
	struct elf_file *file = elf_file_create(name);
	buffer_append(&file->image, bytes);
	file->elf = elf_memory(file->image.data, file->image.length);
	read_headers(file);
	return file;
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	elf_file_destroy(file->mini_debug);
	elf_end(file->elf);
	buffer_deinit(&file->image);
	arena_deinit(&file->stub_names);
	vec_deinit(&file->segments);
	free(file->path);
	free(file);
}

struct slice elf_file_bytes(const struct elf_file *file)
{
	size_t length = 0;
	const char *bytes = elf_rawfile(file->elf, &length);
	return bytes ? (struct slice){bytes, length} : slice_of("");
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;
		const char *found = elf_strptr(file->elf, names, header.sh_name);
		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

bool elf_file_has_symbols(const struct elf_file *file)
{
	return elf_file_section(file, ".symtab");
}

bool elf_file_has_dwarf(const struct elf_file *file, const char *section)
{
	AUTO_FREE char *plain = string_format(".debug_%s", section);
	AUTO_FREE char *compressed = string_format(".zdebug_%s", section);
	return elf_file_section(file, plain) || elf_file_section(file, compressed);
}

void elf_file_inflate_dwarf(const struct elf_file *file)
{
	static const char *const names[] = {
		".debug_info",     ".debug_abbrev", ".debug_line",        ".debug_line_str",
		".debug_str",      ".debug_addr",   ".debug_str_offsets", ".debug_ranges",
		".debug_rnglists", ".debug_frame",
	};
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		Elf_Scn *section = elf_file_section(file, names[i]);
		GElf_Shdr header;
		if (section && gelf_getshdr(section, &header) &&
		    (header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0)
			memory_check();
	}
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	/* A kernel module has no segments, and its mapping starts with its code. */
	if (file->header.e_type == ET_REL) {
		*address = offset;
		return true;
	}
	/* A mapping starts on a page boundary, which may be a little before its segment. */
	VEC_EACH (segment, &file->segments) {
		if (segment->is_executable &&
		    offset < range_end(segment->file_offset, segment->file_size)) {
			*address = offset - segment->file_offset + segment->address;
			return true;
		}
	}
	return false;
}
