#include "base/path_report.h"

static void explanation_deinit(struct explanation *explanation)
{
	vec_deinit(&explanation->hops);
	vec_deinit(&explanation->causes);
	vec_deinit(&explanation->occupants);
}

void path_report_deinit(struct path_report *report)
{
	vec_deinit(&report->threads);
	explanation_deinit(&report->whole);
	VEC_EACH (wait, &report->waits)
		explanation_deinit(&wait->explanation);
	vec_deinit(&report->waits);
}

uint32_t explanation_route(const struct explanation *explanation, uint32_t last,
                           const struct path_hop *route[static MAX_PATH_HOPS])
{
	const struct path_hop *hops = explanation->hops.items;
	uint32_t count = 0;
	for (uint32_t at = last; at != NO_HOP; at = hops[at].parent)
		count++;
	for (uint32_t at = last, level = count; at != NO_HOP; at = hops[at].parent)
		route[--level] = &hops[at];
	return count;
}
