#include "model/diagnosis.h"

void diagnosis_deinit(struct diagnosis *diagnosis)
{
	vec_deinit(&diagnosis->victims);
	vec_deinit(&diagnosis->via);
}

void diagnosis_report_deinit(struct diagnosis_report *report)
{
	VEC_EACH (diagnosis, &report->diagnoses)
		diagnosis_deinit(diagnosis);
	vec_deinit(&report->diagnoses);
	VEC_EACH (capture, &report->captures)
		vec_deinit(&capture->hottest);
	vec_deinit(&report->captures);
	findings_deinit(&report->findings);
	arena_deinit(&report->strings);
}

static int worse_first(const void *a, const void *b)
{
	const struct diagnosis *left = a, *right = b;
	return COMPARE(cause_is_stall(right->cause.kind), cause_is_stall(left->cause.kind))
	       ?: COMPARE(right->cause.delay_ns, left->cause.delay_ns) ?: COMPARE(left->capture, right->capture)
	       ?: COMPARE(left->cause.kind, right->cause.kind) ?: COMPARE(left->worst.victim.thread, right->worst.victim.thread);
}

void diagnosis_report_sort(struct diagnosis_report *report)
{
	vec_sort(&report->diagnoses, worse_first);
}

bool capture_has_doubt(const struct examined_capture *capture)
{
	return capture->has_doubt || capture->unchecked & (1u << CAUSE_LOCK | 1u << CAUSE_DISK |
	                                                   1u << CAUSE_CPU_CONTENTION);
}

enum outcome diagnosis_report_outcome(const struct diagnosis_report *report)
{
	if (report->diagnoses.count && cause_is_stall(report->diagnoses.items[0].cause.kind))
		return OUTCOME_STALL;
	VEC_EACH (capture, &report->captures)
		if (capture_has_doubt(capture))
			return OUTCOME_UNKNOWN;
	return report->captures.count ? OUTCOME_NO_STALL : OUTCOME_UNKNOWN;
}
