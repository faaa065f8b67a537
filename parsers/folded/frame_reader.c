#include "frame_reader.h"

/* Bytes: later lines are fetched from memory while this one is split. */
enum { READ_AHEAD = 2048, READ_ONCE = 0 };

/* A guess that has been right survives up to this many misses. */
enum { MAX_CREDIT = 3 };

struct likely_callee {
	const char *name; /* NULL before the first call */
	uint32_t id;
	uint16_t length;
	uint8_t credit;
};

void frame_reader_deinit(struct frame_reader *reader)
{
	vec_deinit(&reader->callees);
}

static inline bool comes_next(const struct likely_callee *callee, struct slice stack)
{
	size_t length = callee->length;
	return callee->name && length <= stack.length &&
	       (length == stack.length || stack.data[length] == ';') &&
	       memcmp(stack.data, callee->name, length) == 0;
}

static uint32_t look_up(struct frame_reader *reader, size_t caller, struct slice name,
                        struct profile *profile)
{
	uint32_t id = profile_name(profile, name);
	vec_slot(&reader->callees, (size_t)id + 1);
	struct likely_callee *callee = &reader->callees.items[caller];
	if (callee->credit)
		callee->credit--;
	else if (name.length <= UINT16_MAX)
		*callee = (struct likely_callee){interner_key(&profile->names, id).data, id,
		                                 name.length, 0};
	return id;
}

void frame_reader_push(struct frame_reader *reader, struct slice stack, struct path_batch *batch)
{
	vec_slot(&reader->callees, 0);
	for (size_t caller = 0; stack.length;) {
		__builtin_prefetch(stack.data + READ_AHEAD, 0, READ_ONCE);
		struct likely_callee *callee = &reader->callees.items[caller];
		uint32_t id = callee->id;
		if (comes_next(callee, stack)) {
			callee->credit = MAX_CREDIT;
			stack = slice_from(stack, MIN(callee->length + 1U, stack.length));
		} else {
			id = look_up(reader, caller, slice_split(&stack, ';'), batch->profile);
		}
		vec_push(&batch->names, id);
		caller = (size_t)id + 1;
	}
}
