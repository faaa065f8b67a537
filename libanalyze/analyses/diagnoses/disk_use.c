#include "analyses/diagnoses.h"

void disk_use_deinit(struct disk_use *use)
{
	block_tracker_deinit(&use->tracker);
	vec_deinit(&use->by_thread);
}

static void add_request(void *context, const struct block_request *request)
{
	struct disk_use *use = context;
	if (!request->is_complete)
		return;
	majority_vote(&use->overall, request->device, request->end - request->start);
	if (request->issuer != NO_THREAD)
		majority_vote(vec_slot(&use->by_thread, request->issuer), request->device,
		              request->end - request->start);
}

void disk_use_add_event(struct disk_use *use, const struct event *event, thread_id current)
{
	use->tracker.deliver = add_request;
	use->tracker.context = use;
	block_tracker_feed(&use->tracker, event, current);
}

/* A journal or a flusher may issue a thread's requests; then the busiest device is taken. */
struct short_text disk_use_device(const struct disk_use *use, thread_id thread)
{
	struct seat own = thread < use->by_thread.count
	                          ? majority_leader(&use->by_thread.items[thread])
	                          : (struct seat){0};
	struct seat device = own.votes ? own : majority_leader(&use->overall);
	return device.votes ? format_short("device %u:%u", (unsigned)(device.candidate >> 20),
	                                   (unsigned)(device.candidate & 0xfffff))
	                    : (struct short_text){0};
}
