#include "model/diagnosis.h"

void diagnosis_report_deinit(struct diagnosis_report *report)
{
	VEC_EACH (diagnosis, &report->diagnoses)
		vec_deinit(&diagnosis->victims);
	vec_deinit(&report->diagnoses);
	VEC_EACH (capture, &report->captures)
		vec_deinit(&capture->hottest);
	vec_deinit(&report->captures);
	findings_deinit(&report->findings);
	arena_deinit(&report->strings);
}
