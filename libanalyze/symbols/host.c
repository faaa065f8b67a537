#include "host.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "base/cursor.h"
#include "files.h"

static enum likeness compare_text(const char *recorded, const char *local)
{
	if (!recorded)
		return LIKENESS_UNKNOWN;
	return strcmp(recorded, local) == 0 ? LIKENESS_SAME : LIKENESS_OTHER;
}

enum likeness host_likeness(const struct capture_info *info)
{
	struct utsname local;
	return uname(&local) == 0 ? compare_text(info->hostname, local.nodename) : LIKENESS_UNKNOWN;
}

static struct build_id running_kernel_id(void)
{
	SCOPED(buffer) notes = {0};
	read_regular("/sys/kernel/notes", &notes);
	struct cursor cursor = cursor_over(buffer_slice(&notes), false);
	while (cursor.left) {
		uint32_t owner_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		struct slice owner = cursor_padded_string(&cursor, (owner_size + UINT64_C(3)) & ~3);
		struct slice content = cursor_bytes(&cursor, size);
		if (type == NT_GNU_BUILD_ID && slice_is(owner, "GNU"))
			return build_id_from(content);
		cursor_skip(&cursor, -size & 3);
	}
	return (struct build_id){0};
}

enum likeness host_kernel_likeness(const struct capture_info *info, const struct build_id *kernel)
{
	struct build_id running = running_kernel_id();
	if (kernel->length && running.length)
		return build_id_equals(kernel, &running) ? LIKENESS_SAME : LIKENESS_OTHER;

	struct utsname local;
	if (uname(&local) != 0 ||
	    compare_text(info->kernel_release, local.release) == LIKENESS_OTHER)
		return LIKENESS_OTHER;
	/* Distributions ship many builds under one release. */
	return info->kernel_release && host_likeness(info) == LIKENESS_SAME ? LIKENESS_SAME
	                                                                    : LIKENESS_UNKNOWN;
}

struct slice host_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return slice_of("");
	return (struct slice){(const char *)header,
	                      header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
}
