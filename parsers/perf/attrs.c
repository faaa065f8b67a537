#include "attrs.h"

#include "base/parallel.h"

void attrs_deinit(struct attrs *attrs)
{
	VEC_EACH (attr, &attrs->list)
		free(*attr);
	vec_deinit(&attrs->list);
	int_map_deinit(&attrs->by_id);
}

/* Makes room for an 8-byte field if the event has it. */
static int8_t place(struct stamp_layout *layout, uint64_t is_present)
{
	if (!is_present)
		return ABSENT;
	layout->size += sizeof(uint64_t);
	return layout->size - sizeof(uint64_t);
}

static struct stamp_layout head_layout(uint64_t type)
{
	struct stamp_layout layout = {0};
	int8_t identifier = place(&layout, type & PERF_SAMPLE_IDENTIFIER);
	layout.ip = place(&layout, type & PERF_SAMPLE_IP);
	layout.tid = place(&layout, type & PERF_SAMPLE_TID);
	layout.time = place(&layout, type & PERF_SAMPLE_TIME);
	place(&layout, type & PERF_SAMPLE_ADDR);
	layout.id = place(&layout, type & PERF_SAMPLE_ID);
	place(&layout, type & PERF_SAMPLE_STREAM_ID);
	layout.cpu = place(&layout, type & PERF_SAMPLE_CPU);
	layout.period = place(&layout, type & PERF_SAMPLE_PERIOD);
	if (identifier != ABSENT)
		layout.id = identifier;
	return layout;
}

static struct stamp_layout trailer_layout(uint64_t type)
{
	struct stamp_layout layout = {.ip = ABSENT, .period = ABSENT};
	layout.tid = place(&layout, type & PERF_SAMPLE_TID);
	layout.time = place(&layout, type & PERF_SAMPLE_TIME);
	layout.id = place(&layout, type & PERF_SAMPLE_ID);
	place(&layout, type & PERF_SAMPLE_STREAM_ID);
	layout.cpu = place(&layout, type & PERF_SAMPLE_CPU);
	if (type & PERF_SAMPLE_IDENTIFIER)
		layout.id = place(&layout, true);
	return layout;
}

/* Only page sizes follow it, and a hardware trace, whose length is not fixed. */
static uint8_t cgroup_from_end(uint64_t type)
{
	if (!(type & SAMPLE_CGROUP) || type & SAMPLE_AUX)
		return 0;
	return sizeof(uint64_t) * (1 + __builtin_popcountll(type & SAMPLE_PAGE_SIZES));
}

/* A big-endian compiler hands out bit-fields from the top of the word. */
static uint64_t read_flags(struct cursor *bytes)
{
	uint64_t word = cursor_u64(bytes);
	if (bytes->swapped == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
		return word;
	uint64_t mirrored = 0;
	for (int bit = 0; bit < 64; bit++)
		mirrored |= (word >> bit & 1) << (63 - bit);
	return mirrored;
}

/* Fields that an old, short attr lacks read as 0. */
static void read_fields(struct attr *attr, struct cursor bytes)
{
	attr->type = cursor_u32(&bytes);
	cursor_skip(&bytes, sizeof(uint32_t)); /* size */
	attr->config = cursor_u64(&bytes);
	attr->period_or_frequency = cursor_u64(&bytes);
	attr->sample_type = cursor_u64(&bytes);
	attr->read_format = cursor_u64(&bytes);
	attr->flags = read_flags(&bytes);
	cursor_skip(&bytes, 3 * sizeof(uint64_t)); /* wakeup mark, breakpoint, config1, config2 */
	attr->branch_type = cursor_u64(&bytes);
	attr->register_mask = cursor_u64(&bytes);
	attr->dump_size = cursor_u32(&bytes);
	attr->clock_id = cursor_u32(&bytes);

	attr->head = head_layout(attr->sample_type);
	attr->cgroup_from_end = cgroup_from_end(attr->sample_type);
	attr->trailer = trailer_layout(attr->flags & ATTR_SAMPLE_ID_ALL ? attr->sample_type : 0);
}

uint32_t attr_stored_size(struct cursor bytes)
{
	cursor_skip(&bytes, sizeof(uint32_t));
	return cursor_u32(&bytes) ?: PERF_ATTR_SIZE_VER0;
}

static void set_owner(struct attrs *attrs, uint64_t id, struct id_owner owner)
{
	int_map_set(&attrs->by_id, id, pair_key(owner.cpu + 1, owner.attr->index + 1));
	attrs->shortcuts[id % ID_SHORTCUTS] = (struct id_shortcut){id, owner};
}

struct id_owner attrs_search(const struct attrs *attrs, uint64_t id)
{
	uint64_t entry = int_map_get(&attrs->by_id, id);
	uint32_t position = (uint32_t)entry;
	return (struct id_owner){position ? attrs->list.items[position - 1] : NULL,
	                         (int32_t)(entry >> 32) - 1};
}

static void adopt_first(struct attrs *attrs, struct attr *attr)
{
	attrs->sample_id_at = attr->head.id == ABSENT ? MAX_RECORD_SIZE : attr->head.id;
	attrs->trailer_id_from_end =
		attr->trailer.id == ABSENT ? 0 : attr->trailer.size - attr->trailer.id;
	attrs->shortcuts[0].owner = (struct id_owner){attr, UNKNOWN_ID};
}

struct error *attrs_add(struct attrs *attrs, struct cursor bytes, struct cursor ids)
{
	uint32_t size = attr_stored_size(bytes);
	size_t id_count = ids.left / sizeof(uint64_t);
	if (size < PERF_ATTR_SIZE_VER0 || size > bytes.left)
		return error_new("an event's attributes claim an impossible size, %u", size);
	if (ids.failed)
		return error_new("an event's ids lie outside the file");
	if (attrs->list.count == MAX_EVENTS)
		return error_new("more than %d events, which is the limit", MAX_EVENTS);
	attrs->id_count += id_count;
	if (attrs->id_count > MAX_EVENT_IDS)
		return error_new("more than %d event ids, which is the limit", MAX_EVENT_IDS);

	struct attr *attr = NEW_UNSHARED(struct attr);
	read_fields(attr, cursor_take(&bytes, size));
	attr->index = attrs->list.count;
	attr->id_count = id_count;
	vec_push(&attrs->list, attr);
	if (attrs->list.count == 1)
		adopt_first(attrs, attr);
	for (size_t i = 0; i < id_count; i++)
		set_owner(attrs, cursor_u64(&ids), (struct id_owner){attr, UNKNOWN_ID});
	return NULL;
}

struct error *attrs_add_id(struct attrs *attrs, struct attr *attr, uint64_t id)
{
	if (++attrs->id_count > MAX_EVENT_IDS)
		return error_new("more than %d event ids, which is the limit", MAX_EVENT_IDS);
	set_owner(attrs, id, (struct id_owner){attr, UNKNOWN_ID});
	return NULL;
}

void attrs_set_cpu(struct attrs *attrs, uint64_t id, int32_t cpu)
{
	struct attr *attr = attrs_find(attrs, id);
	if (attr)
		set_owner(attrs, id, (struct id_owner){attr, cpu});
}
