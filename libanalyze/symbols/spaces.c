#include "spaces.h"

#include "base/buffer.h"
#include "base/symbol_table.h"

void spaces_deinit(struct spaces *spaces)
{
	VEC_EACH (space, &spaces->list) {
		mapping_tree_destroy((*space)->mappings);
		free(*space);
	}
	mapping_tree_destroy(spaces->kernel.mappings);
	vec_deinit(&spaces->list);
	int_map_deinit(&spaces->by_pid);
	binaries_deinit(&spaces->binaries);
	free(spaces->layout.reference);
}

struct space *spaces_start(struct spaces *spaces, int32_t pid)
{
	struct space *space = NEW(struct space);
	*space = (struct space){(uint32_t)spaces->list.count, pid, ++spaces->epochs, NULL};
	vec_push(&spaces->list, space);
	int_map_set_id(&spaces->by_pid, (uint32_t)pid, spaces->list.count - 1);
	return space;
}

static const struct mapping *first_overlap(const struct space *space, uint64_t start, uint64_t end)
{
	const struct mapping *mapping = mapping_from(space->mappings, start);
	return mapping && mapping->start < end ? mapping : NULL;
}

const struct mapping *space_find(const struct space *space, uint64_t address)
{
	return first_overlap(space, address, range_end(address, 1));
}

const struct mapping *space_find_file_below(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = mapping_up_to(space->mappings, address);
	while (mapping && mapping->binary->kind != BINARY_FILE)
		mapping =
			mapping->start ? mapping_up_to(space->mappings, mapping->start - 1) : NULL;
	return mapping;
}

static void replace_range(struct spaces *spaces, struct space *space, struct mapping added)
{
	mapping_tree_replace(&space->mappings, added);
	space->epoch = ++spaces->epochs;
}

/* Programs that move their code to huge pages leave anonymous memory next to the rest of it. */
static void note_neighbour(struct binary *binary, const struct mapping *neighbour)
{
	if (neighbour && (neighbour->binary->kind == BINARY_JIT) != (binary->kind == BINARY_JIT))
		binary->may_be_partial = neighbour->binary->may_be_partial = true;
}

static void add_code(struct spaces *spaces, struct space *space, enum binary_kind kind,
                     const struct mapping_event *event)
{
	struct mapping added = {event->start, range_end(event->start, event->length),
	                        .binary = binaries_add(&spaces->binaries, kind, space->pid, event)};
	if (kind == BINARY_FILE)
		added.file_offset = event->file_offset;
	else if (kind == BINARY_JIT)
		added.file_offset = event->start;

	/* A JIT compiler announces the same pages again each time it has written to them. */
	const struct mapping *old = space_find(space, added.start);
	if (old && old->binary == added.binary && old->end >= added.end &&
	    mapping_offset(old, added.start) == added.file_offset)
		return;
	if (added.start == added.end)
		return;
	replace_range(spaces, space, added);
	note_neighbour(added.binary, space_find(space, added.start - 1));
	note_neighbour(added.binary, space_find(space, added.end));
}

/* Unmapping has no record, so data mapped over code is the only sign that the code has gone. */
static void add_data(struct spaces *spaces, struct space *space, const struct mapping_event *event)
{
	struct mapping hole = {.start = event->start,
	                       .end = range_end(event->start, event->length)};
	const struct mapping *old = first_overlap(space, hole.start, hole.end);
	if (old && hole.start < hole.end &&
	    !(old->binary->kind == BINARY_JIT && mapping_is_anonymous(event)))
		replace_range(spaces, space, hole);
}

static void add_kernel_mapping(struct spaces *spaces, const struct mapping_event *event)
{
	struct slice rest = event->path;
	struct slice name = slice_split(&rest, ']');
	if (slice_starts_with(name, "[guest"))
		return;
	if (!slice_starts_with(name, "[kernel.kallsyms") && !slice_ends_with(name, "vmlinux")) {
		add_code(spaces, &spaces->kernel, BINARY_KERNEL_MODULE, event);
		return;
	}
	free(spaces->layout.reference);
	spaces->layout = (struct kernel_layout){
		.reference = string_copy(rest.length ? rest : slice_of("_text")),
		.address = event->file_offset,
		.end = range_end(event->start, event->length),
		.build_id = event->build_id,
	};
}

/* A 32-bit process gets other code under the same name. */
static void add_vdso(struct spaces *spaces, struct space *space, struct mapping_event event)
{
	if (event.start <= UINT32_MAX && spaces->is_64_bit)
		event.path = slice_of("[vdso32]");
	event.file_offset = 0;
	add_code(spaces, space, BINARY_VDSO, &event);
}

static void follow_mapping(struct spaces *spaces, int32_t pid, const struct mapping_event *event)
{
	if (event->is_kernel) {
		add_kernel_mapping(spaces, event);
		return;
	}
	struct space *space = spaces_current(spaces, pid);
	if (!event->is_executable)
		add_data(spaces, space, event);
	else if (mapping_is_anonymous(event))
		add_code(spaces, space, BINARY_JIT, event);
	else if (slice_starts_with(event->path, "[vdso"))
		add_vdso(spaces, space, *event);
	else
		add_code(spaces, space, BINARY_FILE, event);
}

static void follow_fork(struct spaces *spaces, const struct event *event)
{
	/* A thread shares its space, and a process that predates the capture lists its own. */
	if (event->pid != event->tid || event->pid == event->fork.parent_pid ||
	    event->fork.is_synthesized || event->time == NO_TIME)
		return;
	const struct space *parent = spaces_current(spaces, event->fork.parent_pid);
	spaces_start(spaces, event->pid)->mappings = mapping_tree_copy(parent->mappings);
}

void spaces_follow(struct spaces *spaces, const struct event *event)
{
	if (event->kind == EVENT_MAP)
		follow_mapping(spaces, event->pid, &event->mapping);
	else if (event->kind == EVENT_FORK)
		follow_fork(spaces, event);
	else if (event->kind == EVENT_COMM && event->rename.is_exec)
		spaces_start(spaces, event->pid);
	else if (event->kind == EVENT_KERNEL_SYMBOL)
		add_code(spaces, &spaces->kernel, BINARY_KERNEL_CODE,
		         &(struct mapping_event){.start = event->kernel_symbol.start,
		                                 .length = event->kernel_symbol.length,
		                                 .path = event->kernel_symbol.name});
}
