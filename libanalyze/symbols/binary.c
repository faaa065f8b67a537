#include "binary.h"

#include "base/buffer.h"
#include "base/symbol_table.h"

#define DELETED " (deleted)"

void binaries_deinit(struct binaries *binaries)
{
	VEC_EACH (binary, &binaries->list) {
		free((*binary)->complaint);
		free(*binary);
	}
	vec_deinit(&binaries->list);
	vec_deinit(&binaries->first_of_path);
	interner_deinit(&binaries->keys);
	interner_deinit(&binaries->paths);
}

bool mapping_is_anonymous(const struct mapping_event *mapping)
{
	static const char *const prefixes[] = {"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
	                                       "/memfd:", "[heap]",    "[stack",         "[anon"};
	return STARTS_WITH_ANY(mapping->path, prefixes) || !mapping->path.length;
}

static struct slice without_deleted(struct slice path)
{
	if (slice_ends_with(path, DELETED))
		path.length -= strlen(DELETED);
	return path;
}

struct slice module_name(struct slice path)
{
	path = without_deleted(path);
	const char *slash = memrchr(path.data, '/', path.length);
	return slash ? slice_between(slash + 1, path.data + path.length) : path;
}

/* "/lib/modules/6.1/dm-mod.ko.xz" and "[dm_mod]" are both "dm_mod", as kallsyms has it. */
static void append_kernel_module_name(struct buffer *out, struct slice path)
{
	struct slice name = module_name(path);
	for (size_t i = 0; i < name.length && name.data[i] != '.'; i++)
		if (name.data[i] != '[' && name.data[i] != ']')
			buffer_putc(out, name.data[i] == '-' ? '_' : name.data[i]);
}

static const char *name_for(struct binaries *binaries, enum binary_kind kind, struct slice path)
{
	if (kind == BINARY_JIT)
		return "jit";
	SCOPED(buffer) name = {0};
	if (kind == BINARY_KERNEL_MODULE)
		append_kernel_module_name(&name, path);
	else
		buffer_append(&name, module_name(path));
	return arena_copy(&binaries->keys.arena, buffer_slice(&name));
}

static bool are_known_to_differ(uint64_t a, uint64_t b)
{
	return a && b && a != b;
}

static void set_path(struct binaries *binaries, struct binary *binary, struct slice path)
{
	uint32_t id = intern(&binaries->paths, without_deleted(path));
	binary->path = interner_key(&binaries->paths, id).data;
	binary->name = name_for(binaries, binary->kind, path);
	binary->was_deleted = slice_ends_with(path, DELETED);

	struct binary **first = vec_slot(&binaries->first_of_path, id);
	if (!*first)
		*first = binary;
	const struct file_identity *a = &(*first)->identity, *b = &binary->identity;
	if (are_known_to_differ(a->inode, b->inode) ||
	    are_known_to_differ(a->generation, b->generation))
		(*first)->shares_path = binary->shares_path = true;
}

struct binary *binaries_add(struct binaries *binaries, enum binary_kind kind, int32_t pid,
                            const struct mapping_event *mapping)
{
	struct binary wanted = {.id = (uint32_t)binaries->list.count, .kind = kind};
	struct slice path = slice_of("");
	if (kind == BINARY_JIT) {
		wanted.pid = pid;
	} else {
		path = mapping->path;
		wanted.build_id = mapping->build_id;
		wanted.identity =
			(struct file_identity){mapping->inode, mapping->inode_generation,
		                               mapping->device_major, mapping->device_minor};
	}

	SCOPED(buffer) key = {0};
	buffer_append(&key, BYTES_OF(wanted.kind));
	buffer_append(&key, BYTES_OF(wanted.pid));
	buffer_append(&key, BYTES_OF(wanted.identity));
	buffer_append(&key,
	              (struct slice){(const char *)&wanted.build_id, 1 + wanted.build_id.length});
	buffer_append(&key, path);
	uint32_t id = intern(&binaries->keys, buffer_slice(&key));
	if (id == wanted.id) {
		struct binary *added = NEW(struct binary);
		*added = wanted;
		added->pid = pid;
		added->first_address = mapping->start;
		added->lowest_offset = UINT64_MAX;
		set_path(binaries, added, path);
		vec_push(&binaries->list, added);
	}

	struct binary *binary = binaries->list.items[id];
	binary->lowest_offset = MIN(binary->lowest_offset, mapping->file_offset);
	binary->end_offset =
		MAX(binary->end_offset, range_end(mapping->file_offset, mapping->length));
	return binary;
}
