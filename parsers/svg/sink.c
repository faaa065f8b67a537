#include "document.h"

struct error *sink_add(struct stack_sink *sink, struct path path, struct profile_weights weights)
{
	sink->frame_count += path.depth;
	if (sink->frame_count > MAX_PICTURE_FRAMES)
		return error_new("its stacks hold more than %d frames in all, which is the limit",
		                 MAX_PICTURE_FRAMES);
	for (int column = 0; column < COLUMN_COUNT; column++) {
		sink->total.of[column] += weights.of[column];
		if (sink->total.of[column] > WEIGHT_MAX)
			return error_new("the total overflows 64 bits");
	}
	profile_add_weights(sink->profile, path, weights);
	return NULL;
}
