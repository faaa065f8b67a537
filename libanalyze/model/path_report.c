#include "model/path_report.h"

static void explanation_deinit(struct explanation *explanation)
{
	vec_deinit(&explanation->nodes);
	vec_deinit(&explanation->causes);
	vec_deinit(&explanation->shares);
	vec_deinit(&explanation->occupants);
	vec_deinit(&explanation->cgroups);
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
                           const struct path_node *route[static MAX_PATH_DEPTH])
{
	const struct path_node *nodes = explanation->nodes.items;
	uint32_t count = 0;
	for (uint32_t at = last; at != NO_NODE; at = nodes[at].parent)
		count++;
	for (uint32_t at = last, level = count; at != NO_NODE; at = nodes[at].parent)
		route[--level] = &nodes[at];
	return count;
}
