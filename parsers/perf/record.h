/*
 * One record, and its stamp: the event, time and CPU that the kernel wrote it for. A sample begins
 * with its stamp, and the kernel's other records end in one.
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
	uint64_t time; /* NO_TIME if it has none; 0 if perf made the record up */
};

/* Frames the first record of `bytes`. False if it is not all there, or has an impossible size. */
ALWAYS_INLINE bool record_frame(struct cursor bytes, struct record *record)
{
	struct cursor header = cursor_take(&bytes, RECORD_HEADER_SIZE);
	record->type = cursor_u32(&header);
	record->misc = cursor_u16(&header);
	record->size = cursor_u16(&header);
	record->swapped = bytes.swapped;
	record->fields = cursor_bytes(&bytes, (size_t)record->size - RECORD_HEADER_SIZE).data;
	return !bytes.failed;
}

/*
 * Fetches what will be read a few records on. Most of a sample with a stack dump is never read, so
 * there the guess is that the coming samples have its size, give or take a few cache lines.
 */
ALWAYS_INLINE void record_prefetch_after(const struct record *record)
{
	enum { LINE = 64, DISTANCE = 4096, LARGE = 768, SAMPLES_AHEAD = 3, SPREAD = 8 };
	if (record->size < LARGE) {
		for (int line = 0; line * LINE < record->size; line++)
			__builtin_prefetch(record->fields + DISTANCE + line * LINE);
		return;
	}
	const char *guess = record->fields + SAMPLES_AHEAD * record->size;
	for (int line = 0; line < SPREAD; line++)
		__builtin_prefetch(guess + line * LINE);
}

static inline struct cursor record_fields(const struct record *record)
{
	return cursor_over(
		(struct slice){record->fields, (size_t)record->size - RECORD_HEADER_SIZE},
		record->swapped);
}

static inline const struct stamp_layout *record_layout(const struct record *record)
{
	return record->type == PERF_RECORD_SAMPLE ? &record->attr->head : &record->attr->trailer;
}

ALWAYS_INLINE struct cursor record_stamp(const struct record *record)
{
	struct cursor fields = record_fields(record);
	if (record->type == PERF_RECORD_SAMPLE)
		return cursor_take(&fields, record->attr->head.size);
	cursor_skip(&fields, fields.left - record->attr->trailer.size);
	return fields;
}

/* The fields less the stamp. */
ALWAYS_INLINE struct cursor record_body(const struct record *record)
{
	struct cursor fields = record_fields(record);
	if (record->type != PERF_RECORD_SAMPLE)
		return cursor_take(&fields, fields.left - record->attr->trailer.size);
	cursor_skip(&fields, record->attr->head.size);
	return fields;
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

/* 0 if it has none. perf puts it at the same place for all events, so the first one finds it. */
ALWAYS_INLINE uint64_t record_id(const struct record *record, const struct attrs *attrs)
{
	const struct attr *first = attrs->list.items[0];
	struct cursor fields = record_fields(record);
	if (record->type == PERF_RECORD_SAMPLE)
		return first->head.id == ABSENT ? 0 : u64_at(fields, first->head.id);
	if (first->trailer.id == ABSENT)
		return 0;
	return u64_at(fields, fields.left - first->trailer.size + first->trailer.id);
}

/* Reads the stamp of a framed kernel record. Returns NULL, or what is wrong with the record. */
ALWAYS_INLINE const char *record_identify(struct record *record, const struct attrs *attrs)
{
	if (!attrs->list.count)
		return "a record comes before any event is named";
	uint64_t id = record_id(record, attrs);
	struct id_owner owner = attrs_owner(attrs, id);
	if (!owner.attr && id && record->type == PERF_RECORD_SAMPLE && attrs->list.count > 1)
		return "a sample belongs to none of the recorded events";
	record->attr = owner.attr ?: attrs->list.items[0];

	const struct stamp_layout *layout = record_layout(record);
	struct cursor stamp = record_stamp(record);
	if (stamp.failed)
		return "a record is too short for its event";
	record->time = layout->time == ABSENT ? NO_TIME : u64_at(stamp, layout->time);
	record->cpu = layout->cpu == ABSENT ? owner.cpu : (int32_t)u32_at(stamp, layout->cpu);
	record->cpu = MAX(record->cpu, UNKNOWN_ID);
	return NULL;
}
