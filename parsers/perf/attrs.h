/* The recorded events' attributes, which give each record its layout, and the ids that name them.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/int_map.h"
#include "base/vec.h"
#include "format.h"
#include "model/event.h"
#include "raw_payload.h"

enum { ABSENT = -1 };

/* Offsets into a sample's fixed head, or into another record's trailer. Each may be ABSENT. */
struct stamp_layout {
	int8_t ip, tid, time, id, cpu, period;
	uint8_t size;
};

struct attr {
	uint32_t type;
	uint64_t config, period_or_frequency, sample_type, read_format, branch_type, register_mask;
	uint64_t flags; /* enum attr_flag */
	uint32_t dump_size;
	int32_t clock_id;
	struct stamp_layout head, trailer;
	uint8_t cgroup_from_end; /* of a sample, in bytes; 0 if it has no cgroup that we can find */

	uint32_t index; /* in `attrs.list`, and in `capture_info.sources` */
	uint32_t id_count;
	bool marks_switch;     /* a sched_switch that is of use even without its payload */
	bool has_long_periods; /* one of the capture's first samples had a period above 1 */
	const char *name;      /* NULL if the capture gives none */
	enum event_kind kind;
	struct payload_layout payload;
};

/* The event that an id stands for and the CPU that it was opened on, or NULL and UNKNOWN_ID. */
struct id_owner {
	struct attr *attr;
	int32_t cpu;
};

/* The kernel hands out ids in sequence, so nearly all are found by their low bits alone. */
enum { ID_SHORTCUTS = 1024 };

struct attrs {
	VEC(struct attr *) list;
	struct int_map by_id; /* to pair_key(CPU + 1, index + 1) */
	struct id_shortcut {
		uint64_t id;
		struct id_owner owner;
	} shortcuts[ID_SHORTCUTS];
	size_t id_count;
	/* perf puts the id at one place for all events. Without ids, these lie outside any record.
	 */
	uint32_t sample_id_at, trailer_id_from_end;
	bool has_thread_buffers; /* --per-thread: a buffer follows its thread from CPU to CPU */
};

void attrs_deinit(struct attrs *attrs);

/* `bytes` begins with a perf_event_attr of any size, and `ids` is an array of u64. */
struct error *attrs_add(struct attrs *attrs, struct cursor bytes, struct cursor ids);

struct error *attrs_add_id(struct attrs *attrs, struct attr *attr, uint64_t id);

/* The size that a perf_event_attr claims to have. */
uint32_t attr_stored_size(struct cursor bytes);

/* Notes the CPU that an id was opened on. */
void attrs_set_cpu(struct attrs *attrs, uint64_t id, int32_t cpu);

struct id_owner attrs_search(const struct attrs *attrs, uint64_t id);

/* For records. Those with the id 0, or with none, belong to the first event. */
static inline struct id_owner attrs_owner(const struct attrs *attrs, uint64_t id)
{
	const struct id_shortcut *shortcut = &attrs->shortcuts[id % ID_SHORTCUTS];
	return shortcut->id == id && shortcut->owner.attr ? shortcut->owner
	                                                  : attrs_search(attrs, id);
}

static inline struct attr *attrs_find(const struct attrs *attrs, uint64_t id)
{
	return attrs_search(attrs, id).attr;
}

static inline bool attr_is_software(const struct attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static inline bool attr_is_dummy(const struct attr *attr)
{
	return attr_is_software(attr, PERF_COUNT_SW_DUMMY);
}
