#include "verify.h"

#include <sys/sysmacros.h>

#include "base/text.h"
#include "files.h"
#include "host.h"

/* A capture does not say which its machine had. */
static const uint64_t page_sizes[] = {4096, 16384, 65536};

static uint64_t page_floor(uint64_t value, uint64_t page)
{
	return value & ~(page - 1);
}

static uint64_t page_ceiling(uint64_t value, uint64_t page)
{
	return page_floor(value + page - 1, page);
}

static bool architecture_fits(enum architecture architecture, const struct elf_file *file)
{
	int found = file->header.e_machine;
	switch (architecture) {
	case ARCH_X86_64:
	case ARCH_I386:
		return found == EM_X86_64 || found == EM_386;
	case ARCH_ARM64:
	case ARCH_ARM:
		return found == EM_AARCH64 || found == EM_ARM;
	default:
		return true;
	}
}

/* A loader maps whole code segments, or the whole file's span when it reserves the room. */
static bool mappings_fit_pages(const struct binary *binary, const struct elf_file *file,
                               uint64_t page)
{
	const struct segment *first = file->segments.items,
			     *last = first + file->segments.count - 1;
	uint64_t start = binary->lowest_offset, end = binary->end_offset;
	uint64_t span = page_ceiling(last->address + last->memory_size, page) -
	                page_floor(first->address, page);
	if (start == page_floor(first->file_offset, page) &&
	    (end - start == span || end == page_ceiling(last->file_offset + last->file_size, page)))
		return true;

	bool start_fits = false, end_fits = false;
	VEC_EACH (segment, &file->segments) {
		if (!segment->is_executable)
			continue;
		uint64_t low = page_floor(segment->file_offset, page);
		uint64_t high = page_ceiling(segment->file_offset + segment->file_size, page);
		start_fits |=
			start == low || (binary->may_be_partial && low < start && start < high);
		end_fits |= end == high || (binary->may_be_partial && low < end && end < high);
	}
	return start_fits && end_fits;
}

static bool mappings_fit(const struct binary *binary, const struct elf_file *file)
{
	if (binary->kind != BINARY_FILE)
		return true;
	for (size_t i = 0; i < COUNT_OF(page_sizes) && file->segments.count; i++)
		if (mappings_fit_pages(binary, file, page_sizes[i]))
			return true;
	return false;
}

static bool is_after(struct timespec time, uint64_t ns)
{
	return ns && time.tv_sec > 0 && time.tv_sec * NS_PER_S + time.tv_nsec > ns;
}

/* Package managers replace files, and never write over them. */
static bool is_packaged(const struct elf_file *file)
{
	struct slice path = slice_of(file->path);
	return slice_starts_with(path, "/lib") || slice_starts_with(path, "/usr/lib") ||
	       slice_starts_with(path, "/usr/bin/");
}

/*
 * `cp -p` over a file keeps its inode and backdates it, which leaves only the change time to tell.
 * That also moves when a link is made, so it is no evidence for linked or packaged files.
 */
static struct timespec last_write(const struct elf_file *file, bool same_inode)
{
	return same_inode && file->status.st_nlink == 1 && !is_packaged(file)
	               ? file->status.st_ctim
	               : file->status.st_mtim;
}

static struct verdict mismatch(const char *reason)
{
	return (struct verdict){SEARCH_MISMATCH, reason};
}

/*
 * Inodes mean something only on the recording machine. Even there, overlayfs and btrfs give stat()
 * another device than they give perf, and overlayfs may set an inode's high bits.
 */
static struct verdict verify_identity(const struct capture_info *info, const struct binary *binary,
                                      const struct elf_file *file)
{
	if (binary->was_deleted)
		return mismatch("the recorded one had been deleted");
	enum likeness host = host_likeness(info);
	const struct file_identity *recorded = &binary->identity;
	bool same_device =
		makedev(recorded->device_major, recorded->device_minor) == file->status.st_dev;
	bool same_inode = (uint32_t)recorded->inode == (uint32_t)file->status.st_ino;
	if (host == LIKENESS_OTHER && !(same_device && same_inode))
		return (struct verdict){SEARCH_UNVERIFIED, NULL};

	if (recorded->inode && !same_inode && (same_device || host == LIKENESS_SAME))
		return mismatch("its inode differs");
	if (same_inode && recorded->generation && file->generation &&
	    (uint32_t)recorded->generation != file->generation)
		return mismatch("its inode's generation differs");
	if (is_after(last_write(file, same_inode), info->written_at))
		return mismatch("it was changed after the capture was written");
	if (!same_inode && host != LIKENESS_SAME)
		return (struct verdict){SEARCH_UNVERIFIED, NULL};
	return (struct verdict){
		info->written_at || is_packaged(file) ? SEARCH_FOUND : SEARCH_UNDATED, NULL};
}

struct verdict verify_file(const struct capture_info *info, const struct binary *binary,
                           const struct build_id *id, const struct elf_file *file,
                           enum provenance provenance)
{
	if (file->damage)
		return (struct verdict){SEARCH_DAMAGED, file->damage};
	if (id->length && !build_id_equals(id, &file->build_id))
		return mismatch("its build id differs");
	/* The capture's table goes by path, so it cannot tell two files of one path apart. */
	if (id->length &&
	    (binary->build_id.length || !(binary->shares_path || binary->was_deleted)))
		return (struct verdict){SEARCH_FOUND, NULL};

	if (!architecture_fits(info->architecture, file))
		return mismatch("it is for another architecture");
	if (!mappings_fit(binary, file))
		return mismatch("its code does not fit the recorded mappings");
	if (provenance == FROM_USER)
		return (struct verdict){SEARCH_FOUND, NULL};
	return verify_identity(info, binary, file);
}

bool verify_debug_only(const struct binary *binary, const struct elf_file *debug, uint64_t *shift)
{
	for (size_t i = 0; i < COUNT_OF(page_sizes); i++) {
		VEC_EACH (segment, &debug->segments) {
			uint64_t low = page_floor(segment->address, page_sizes[i]);
			uint64_t high = page_ceiling(segment->address + segment->memory_size,
			                             page_sizes[i]);
			*shift = low - binary->lowest_offset;
			if (segment->is_executable &&
			    high - low == binary->end_offset - binary->lowest_offset)
				return true;
		}
	}
	return false;
}
