#include "shortfalls.h"

#include "base/text.h"
#include "parsers/record_line.h"
#include "recovery.h"

static void report_truncation(const struct scanner *scanner, const struct data_section *data,
                              struct findings *findings)
{
	const char *name = scanner->recording->info->name;
	const char *copy_again = "copy the file again, and check that the disk was not full";
	if (data->is_unfinished)
		findings_add(findings, "truncated",
		             "record to a disk with room, stop perf with Ctrl-C or SIGTERM, and "
		             "let it finish writing",
		             "%s: is truncated, as the disk filled up, or perf was killed or is "
		             "still running; its last "
		             "records and its build ids are missing",
		             name);
	else if (scanner->damage)
		findings_add(findings, "truncated", copy_again,
		             "%s; the capture is truncated, and was read up to there",
		             scanner->damage->message);
	else if (data->damage)
		findings_add(
			findings, "truncated", copy_again,
			"%s: %s; the capture is truncated after its records, so names and build "
			"ids may be missing",
			name, data->damage->message);
}

static void report_unwritten(const struct scanner *scanner, struct findings *findings)
{
	enum { NEGLIGIBLE_PARTS = 20 };
	const struct losses *losses = &scanner->losses;
	uint64_t ns = losses->latest - losses->unwritten.since;
	if (!losses->unwritten.since ||
	    ns <= (losses->latest - losses->earliest) / NEGLIGIBLE_PARTS)
		return;
	struct short_text where = format_short(" on CPU %d", losses->unwritten.cpu);
	findings_add(findings, "truncated", "record without -z, or for longer than you need",
	             "%s: perf left its last %s%s unwritten, so waits in that time are uncertain",
	             scanner->recording->info->name, format_duration(ns).text,
	             losses->unwritten.cpu == UNKNOWN_ID ? "" : where.text);
}

static void report_unread(const struct scanner *scanner, struct findings *findings)
{
	size_t unknown = recovery_count_unknown(scanner->recording);
	if (unknown)
		findings_add(
			findings, "unknown-tracepoints",
			"pass --formats-from with a whole capture of the same events on the same "
			"kernel",
			"%s: lacks the format of %zu of its tracepoints, whose samples were "
			"counted but not read",
			scanner->recording->info->name, unknown);
	if (scanner->bad_records)
		findings_add(findings, "damaged-records", "copy the file again",
		             "%s; such records count as lost (%s in all)",
		             scanner->first_bad_record->message,
		             format_count(scanner->bad_records).text);
}

static void report_hidden(const struct scanner *scanner, struct findings *findings)
{
	const struct capture_info *info = scanner->recording->info;
	const struct losses *losses = &scanner->losses;
	if (record_line_filters(info, "sched:") &&
	    (capture_source(info, EVENT_SWITCH) || capture_source(info, EVENT_WAKING) ||
	     capture_source(info, EVENT_WAKEUP))) {
		findings_need(
			findings, "filtered", NEED_NO_FILTER,
			"a filter hid some scheduler events, so the threads that they concern "
			"may have wrong or uncertain times");
	}
	if (losses->overwritten_until)
		findings_need(
			findings, "overwritten", NEED_LARGER_BUFFERS,
			"the busiest CPUs' earliest records were overwritten, so waits in the "
			"first %s are uncertain",
			format_duration(losses->overwritten_until - losses->earliest).text);
}

void report_shortfalls(const struct scanner *scanner, const struct data_section *data,
                       struct findings *findings)
{
	report_truncation(scanner, data, findings);
	report_unwritten(scanner, findings);
	report_unread(scanner, findings);
	report_hidden(scanner, findings);
}
