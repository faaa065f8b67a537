#include "model/request_report.h"

void request_report_deinit(struct request_report *report)
{
	VEC_EACH (request, &report->slow)
		vec_deinit(&request->causes);
	vec_deinit(&report->slow);
	vec_deinit(&report->labels);
	vec_deinit(&report->excesses);
	findings_deinit(&report->findings);
	arena_deinit(&report->strings);
}
