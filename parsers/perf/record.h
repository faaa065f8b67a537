/*
 * One record, and its stamp: the event, time and CPU that the kernel wrote it for. A sample begins
 * with its stamp, and the kernel's other records end in one.
 *
 * All of this is inlined, so that a loop in which `swapped` is a constant never tests it.
 */
#pragma once

#include "attrs.h"

struct record {
	const char *fields; /* all that follows the header */
	uint32_t type;
	uint16_t misc, size;
	bool swapped;

	/* Set by record_identify(). */
	int32_t cpu; /* or UNKNOWN_ID; not yet checked against MAX_CPUS */
	struct attr *attr;
	const char *stamp; /* whole, so the offsets of its layout need no check */
	uint64_t time;     /* NO_TIME if it has none; 0 if perf made the record up */
};

/* Frames the first record of `bytes`. False if it is not all there, or has an impossible size. */
ALWAYS_INLINE bool record_frame(struct cursor bytes, struct record *record)
{
	struct cursor header = cursor_take(&bytes, RECORD_HEADER_SIZE);
	record->type = cursor_u32(&header);
	record->misc = cursor_u16(&header);
	record->size = cursor_u16(&header);
	record->swapped = bytes.swapped;
	record->fields = bytes.at;
	return (size_t)record->size - RECORD_HEADER_SIZE <= bytes.left;
}

/*
 * Fetches what will be read `distance` bytes on. Most of a sample with a stack dump is never read,
 * so there the guess is that the coming samples have its size, give or take a few cache lines.
 */
ALWAYS_INLINE void record_prefetch_after(const struct record *record, size_t distance)
{
	enum { LINE = 64, LARGE = 768, SAMPLES_AHEAD = 3 };
	const char *ahead = record->fields + distance;
	if (UNLIKELY(record->size >= LARGE)) {
		ahead = record->fields + SAMPLES_AHEAD * record->size;
		for (int line = 5; line < 8; line++)
			__builtin_prefetch(ahead + line * LINE);
	}
	/* A loop as long as the record would end in a mispredicted branch. */
#pragma GCC unroll 5
	for (int line = 0; line < 5; line++)
		__builtin_prefetch(ahead + line * LINE);
}

ALWAYS_INLINE struct cursor record_fields(const struct record *record)
{
	return cursor_over(
		(struct slice){record->fields, (size_t)record->size - RECORD_HEADER_SIZE},
		record->swapped);
}

/* The fields less the stamp. */
ALWAYS_INLINE struct cursor record_body(const struct record *record)
{
	struct cursor body = record_fields(record);
	if (record->type == PERF_RECORD_SAMPLE) {
		body.at += record->attr->head.size;
		body.left -= record->attr->head.size;
	} else {
		body.left -= record->attr->trailer.size;
	}
	return body;
}

ALWAYS_INLINE uint32_t stamp_u32(const struct record *record, size_t offset)
{
	return load_u32(record->stamp + offset, record->swapped);
}

ALWAYS_INLINE uint64_t stamp_u64(const struct record *record, size_t offset)
{
	return load_u64(record->stamp + offset, record->swapped);
}

ALWAYS_INLINE uint64_t u64_at(struct cursor bytes, size_t offset)
{
	cursor_skip(&bytes, offset);
	return cursor_u64(&bytes);
}

ALWAYS_INLINE uint32_t u32_at(struct cursor bytes, size_t offset)
{
	cursor_skip(&bytes, offset);
	return cursor_u32(&bytes);
}

/* 0 if it has none. */
ALWAYS_INLINE uint64_t record_id(const struct record *record, const struct attrs *attrs)
{
	uint32_t length = record->size - RECORD_HEADER_SIZE;
	size_t at = record->type == PERF_RECORD_SAMPLE ? attrs->sample_id_at
	                                               : length - attrs->trailer_id_from_end;
	return at + sizeof(uint64_t) <= length ? load_u64(record->fields + at, record->swapped) : 0;
}

ALWAYS_INLINE const char *record_read_stamp(struct record *record, const struct attrs *attrs,
                                            bool is_sample)
{
	uint64_t id = record_id(record, attrs);
	struct id_owner owner = attrs_owner(attrs, id);
	if (UNLIKELY(!owner.attr)) {
		if (!attrs->list.count)
			return "a record comes before any event is named";
		if (id && is_sample && attrs->list.count > 1)
			return "a sample belongs to none of the recorded events";
		owner.attr = attrs->list.items[0];
	}
	record->attr = owner.attr;

	const struct stamp_layout *layout = is_sample ? &owner.attr->head : &owner.attr->trailer;
	size_t length = (size_t)record->size - RECORD_HEADER_SIZE;
	if (length < layout->size)
		return "a record is too short for its event";
	record->stamp = record->fields + (is_sample ? 0 : length - layout->size);
	record->time = layout->time == ABSENT ? NO_TIME : stamp_u64(record, layout->time);
	record->cpu = layout->cpu == ABSENT ? owner.cpu : (int32_t)stamp_u32(record, layout->cpu);
	record->cpu = MAX(record->cpu, UNKNOWN_ID);
	return NULL;
}

/* Reads the stamp of a framed kernel record. Returns NULL, or what is wrong with the record. */
ALWAYS_INLINE const char *record_identify(struct record *record, const struct attrs *attrs)
{
	return record->type == PERF_RECORD_SAMPLE ? record_read_stamp(record, attrs, true)
	                                          : record_read_stamp(record, attrs, false);
}
