#include "header.h"

#include <inttypes.h>

#include "metadata.h"
#include "parsers/input_kind.h"
#include "record.h"

enum { SECTION_SIZE = 2 * sizeof(uint64_t), BITMAP_WORDS = FEATURE_COUNT / 64 };

static struct cursor section_at(struct input *file, bool swapped, uint64_t offset, uint64_t size)
{
	struct slice bytes;
	bool is_whole = input_part(file, offset, size, &bytes);
	struct cursor section = cursor_over(is_whole ? bytes : slice_of(""), swapped);
	section.failed = !is_whole;
	return section;
}

/* Reads an (offset, size) pair. */
static struct cursor read_section(struct cursor *table, struct input *file)
{
	uint64_t offset = cursor_u64(table);
	struct cursor section = section_at(file, table->swapped, offset, cursor_u64(table));
	section.failed |= table->failed;
	return section;
}

static struct error *read_attrs(struct recording *recording, struct cursor table, uint64_t stride,
                                struct input *file)
{
	if (table.failed)
		return error_new(
			"the list of events lies outside the file, which may be cut short");
	if (stride < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || !table.left || table.left % stride)
		return error_new("the list of events is damaged");
	while (table.left) {
		struct cursor attr = cursor_take(&table, stride - SECTION_SIZE);
		TRY(attrs_add(&recording->attrs, attr, read_section(&table, file)));
	}
	return NULL;
}

static bool has_feature(const uint64_t *bitmap, unsigned feature)
{
	return bitmap[feature / 64] >> feature % 64 & 1;
}

/* The bitmap is made of the writer's longs, whose size only the ever-present hostname betrays. */
static void read_bitmap(struct cursor bytes, uint64_t *bitmap)
{
	struct cursor halves = bytes;
	for (int i = 0; i < BITMAP_WORDS; i++)
		bitmap[i] = cursor_u64(&bytes);
	if (has_feature(bitmap, FEATURE_HOSTNAME) || !(u32_at(halves, 0) >> FEATURE_HOSTNAME & 1))
		return;
	for (int i = 0; i < BITMAP_WORDS; i++) {
		uint64_t low = cursor_u32(&halves);
		bitmap[i] = low | (uint64_t)cursor_u32(&halves) << 32;
	}
}

/* Reads every section that is whole, and returns what was wrong with the first that is not. */
static struct error *read_features(struct recording *recording, const uint64_t *bitmap,
                                   struct input *file, uint64_t table_offset)
{
	struct error *damage = NULL;
	struct cursor table =
		section_at(file, recording->swapped, table_offset,
	                   MIN(FEATURE_COUNT * SECTION_SIZE, input_size(file) - table_offset));
	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!has_feature(bitmap, feature))
			continue;
		struct cursor section = read_section(&table, file);
		struct error *error =
			section.failed ? error_new("the file ends inside its closing sections")
				       : recording_read_feature(recording, feature, section);
		if (damage)
			error_destroy(error);
		else
			damage = error;
	}
	return damage;
}

static struct error *read_file_header(struct recording *recording, struct input *file,
                                      uint64_t header_size, struct data_section *ret)
{
	struct cursor header = section_at(file, recording->swapped, 0, header_size);
	cursor_skip(&header, PIPE_HEADER_SIZE);
	uint64_t attr_stride = cursor_u64(&header);
	struct cursor attrs = read_section(&header, file);
	ret->start = cursor_u64(&header);
	uint64_t data_size = cursor_u64(&header);
	cursor_skip(&header, SECTION_SIZE);
	if (header.failed)
		return error_new("the file ends inside its header");
	TRY(read_attrs(recording, attrs, attr_stride, file));
	if (ret->start < header_size || ret->start > input_size(file))
		return error_new("the header puts the records at offset %" PRIu64
		                 ", outside the file",
		                 ret->start);

	ret->is_unfinished = data_size == 0;
	if (ret->is_unfinished)
		return NULL;
	ret->end = ret->start + MIN(data_size, UINT64_MAX - 1 - ret->start);
	if (ret->end <= input_size(file)) {
		uint64_t bitmap[BITMAP_WORDS];
		read_bitmap(header, bitmap);
		ret->damage = read_features(recording, bitmap, file, ret->end);
	}
	return NULL;
}

/* The early magic is the same in both byte orders, so go by which gives a sensible size. */
static struct error *read_magic(struct slice start, struct recording *recording,
                                uint64_t *header_size)
{
	struct cursor header = cursor_over(start, false);
	struct slice magic = cursor_bytes(&header, sizeof(uint64_t));
	*header_size = cursor_u64(&header);
	if (header.failed)
		return error_new("the file ends inside its header");
	if (!has_perf_magic(magic))
		return error_new("not a perf.data file");

	recording->swapped = *header_size > UINT32_MAX;
	if (recording->swapped)
		*header_size = __builtin_bswap64(*header_size);
	recording->is_pipe = *header_size == PIPE_HEADER_SIZE;
	if (!recording->is_pipe &&
	    (*header_size < OLD_FILE_HEADER_SIZE || *header_size > UINT16_MAX))
		return error_new("the header is damaged: it claims a size of %" PRIu64 " bytes",
		                 *header_size);
	return NULL;
}

struct error *header_read(struct input *input, struct recording *recording,
                          struct data_section *ret)
{
	const char *name = input_name(input);
	*ret = (struct data_section){.start = PIPE_HEADER_SIZE, .end = UINT64_MAX};
	struct slice bytes;
	uint64_t header_size;
	TRY(input_peek(input, PIPE_HEADER_SIZE, &bytes));
	TRY(error_prefix(read_magic(bytes, recording, &header_size), "%s", name));
	if (!recording->is_pipe) {
		TRY(input_make_seekable(input));
		TRY(error_prefix(read_file_header(recording, input, header_size, ret), "%s", name));
	}
	input_consume(input, ret->start);
	return NULL;
}
