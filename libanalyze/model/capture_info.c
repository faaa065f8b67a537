#include "model/capture_info.h"

#include <stdio.h>

void capture_info_deinit(struct capture_info *info)
{
	vec_deinit(&info->command_line);
	vec_deinit(&info->sources);
	vec_deinit(&info->build_ids);
	vec_deinit(&info->named_frames);
	vec_deinit(&info->cgroups);
	embedded_symbols_deinit(&info->embedded);
	arena_deinit(&info->strings);
}

const struct event_source *capture_source(const struct capture_info *info, enum event_kind kind)
{
	VEC_EACH (source, &info->sources)
		if (source->kind == kind && !source->is_dummy)
			return source;
	return NULL;
}

enum architecture architecture_of(const char *arch)
{
	struct slice name = slice_of(arch ?: "");
	if (slice_is(name, "x86_64") || slice_is(name, "amd64"))
		return ARCH_X86_64;
	if (slice_starts_with(name, "i") && slice_ends_with(name, "86"))
		return ARCH_I386;
	if (slice_starts_with(name, "aarch64") || slice_is(name, "arm64"))
		return ARCH_ARM64;
	return slice_starts_with(name, "arm") ? ARCH_ARM : ARCH_OTHER;
}

bool architecture_calls_futex(enum architecture architecture, uint64_t call)
{
	switch (architecture) {
	case ARCH_X86_64:
		return call == 202;
	case ARCH_ARM64:
		return call == 98;
	case ARCH_I386:
	case ARCH_ARM:
		return call == 240 || call == 422;
	default:
		return false;
	}
}

bool capture_has_stacks(const struct capture_info *info, uint32_t kinds)
{
	VEC_EACH (source, &info->sources)
		if (EVENT_BIT(source->kind) & kinds && source->has_stacks)
			return true;
	return false;
}

uint32_t capture_dump_size(const struct capture_info *info)
{
	uint32_t size = 0;
	VEC_EACH (source, &info->sources)
		size = MAX(size, source->dump_size);
	return size;
}

void capture_note_kernel_function(struct capture_info *info, struct slice symbol)
{
	if (info->arch)
		return;
	if (slice_starts_with(symbol, "entry_SYSCALL_64"))
		info->architecture = ARCH_X86_64;
	else if (slice_starts_with(symbol, "el0_svc"))
		info->architecture = ARCH_ARM64;
}

uint64_t kernel_release_number(const char *kernel_release)
{
	unsigned major, minor, patch = 0;
	if (!kernel_release || sscanf(kernel_release, "%3u.%3u.%4u", &major, &minor, &patch) < 2)
		return UINT64_MAX;
	return KERNEL_RELEASE(major, minor, patch);
}
