/* One record, and its stamp: the event, time and CPU that the kernel wrote it for. */
#pragma once

#include "attrs.h"

struct record {
	uint32_t type;
	uint16_t misc, size;
	struct cursor body; /* once stamped, without the fields of the stamp */

	struct attr *attr;
	const struct stamp_layout *layout;
	struct cursor stamp;
	uint64_t time; /* NO_TIME if it has none; 0 if perf made the record up */
};

/* Frames the first record of `bytes`. False if it is not all there, or has an impossible size. */
static inline bool record_frame(struct cursor bytes, struct record *record)
{
	record->type = cursor_u32(&bytes);
	record->misc = cursor_u16(&bytes);
	record->size = cursor_u16(&bytes);
	record->body = cursor_take(&bytes, (size_t)record->size - RECORD_HEADER_SIZE);
	return !bytes.failed;
}

/* Whether we read this kind of kernel record. Others may not even have a stamp. */
static inline bool record_is_wanted(const struct record *record)
{
	const uint32_t wanted =
		1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_LOST | 1 << PERF_RECORD_COMM |
		1 << PERF_RECORD_EXIT | 1 << PERF_RECORD_THROTTLE | 1 << PERF_RECORD_FORK |
		1 << PERF_RECORD_SAMPLE | 1 << PERF_RECORD_MMAP2 | 1 << PERF_RECORD_LOST_SAMPLES |
		1 << PERF_RECORD_SWITCH | 1 << PERF_RECORD_SWITCH_CPU_WIDE |
		1 << PERF_RECORD_KSYMBOL | 1 << RECORD_DEFERRED_CALLCHAIN;
	return record->type < 32 && wanted >> record->type & 1;
}

static inline uint64_t u64_at(struct cursor bytes, size_t offset)
{
	cursor_skip(&bytes, offset);
	return cursor_u64(&bytes);
}

static inline uint32_t u32_at(struct cursor bytes, size_t offset)
{
	cursor_skip(&bytes, offset);
	return cursor_u32(&bytes);
}

/* perf puts the id at the same place for all events, so the first one's layout finds it. */
static inline struct attr *record_find_attr(const struct record *record, const struct attrs *attrs)
{
	if (attrs->list.count <= 1)
		return attrs->list.count ? attrs->list.items[0] : NULL;
	struct attr *first = attrs->list.items[0];
	if (record->type == PERF_RECORD_SAMPLE) {
		uint64_t id = first->head.id == ABSENT ? 0 : u64_at(record->body, first->head.id);
		return attrs_find(attrs, id) ?: id ? NULL : first;
	}
	if (first->trailer.id == ABSENT)
		return first;
	size_t from_end = first->trailer.size - first->trailer.id;
	return attrs_find(attrs, u64_at(record->body, record->body.left - from_end)) ?: first;
}

/* Splits the stamp off a framed kernel record. Returns NULL, or what is wrong with the record. */
static inline __attribute__((always_inline)) const char *record_stamp(struct record *record,
                                                                      const struct attrs *attrs)
{
	record->attr = record_find_attr(record, attrs);
	if (!record->attr)
		return "a record belongs to none of the recorded events";
	if (record->type == PERF_RECORD_SAMPLE) {
		record->layout = &record->attr->head;
		record->stamp = cursor_take(&record->body, record->layout->size);
	} else {
		record->layout = &record->attr->trailer;
		record->stamp = record->body;
		record->body =
			cursor_take(&record->stamp, record->body.left - record->layout->size);
	}
	if (record->stamp.failed)
		return "a record is too short for its event";
	int8_t time_at = record->layout->time;
	record->time = time_at == ABSENT ? NO_TIME : u64_at(record->stamp, time_at);
	return NULL;
}

/* 0 if it has none. */
static inline uint64_t record_id(const struct record *record)
{
	return record->layout->id == ABSENT ? 0 : u64_at(record->stamp, record->layout->id);
}

/* Below MAX_CPUS, or UNKNOWN_ID. Without a CPU field, the id may tell. */
static inline int32_t record_cpu(const struct record *record, const struct attrs *attrs)
{
	if (record->layout->cpu == ABSENT)
		return attrs_cpu_of(attrs, record_id(record));
	uint32_t cpu = u32_at(record->stamp, record->layout->cpu);
	return cpu < MAX_CPUS ? (int32_t)cpu : UNKNOWN_ID;
}

static inline bool record_exceeds_cpu_limit(const struct record *record)
{
	return record->layout->cpu != ABSENT &&
	       (int32_t)u32_at(record->stamp, record->layout->cpu) >= MAX_CPUS;
}
