#include "advice.h"

#include "perf_line.h"

/* A cure that is not a change to the recording command. */
struct remedy {
	unsigned need;
	const char *text;
	const char *lead; /* what an error says before a bare command; may be NULL */
};

static const struct remedy perf_remedies[] = {
	{NEED_BUILD_IDS, .text = "record with --buildid-all"},
	{NEED_FEWER_SAMPLES, .text = "sample less often, as with -e cpu-clock/freq=999/"},
	{NEED_TIME_ORDER, .text = "record to a file, without --overwrite"},
	{NEED_TIMESTAMPS, "perf script --ns", "print it with: "},
	{NEED_DATED_WAITS, .text = "record sched:sched_switch in place of --off-cpu"},
	{NEED_PIDS, "perf script -F +pid,+ip,+sym,+dso", "print it with: "},
	{NEED_ADDRESSES, .text = "use the perf.data file itself, with the binaries at hand"},
	{0},
};

static const struct remedy reprint_in_order = {
	.text = "print one capture, without --deltatime or --show-round-events"};
static const struct remedy keep_frame_pointers = {
	.text = "no dump can be larger: build with -fno-omit-frame-pointer and record with -g"};

static const struct remedy *remedy_for(const struct capture_info *info, unsigned needs)
{
	if (needs == NEED_TIME_ORDER && info->format == CAPTURE_PERF_SCRIPT)
		return &reprint_in_order;
	if (needs == NEED_STACK_DUMPS && capture_dump_size(info) >= PERF_LARGEST_DUMP)
		return &keep_frame_pointers;
	for (const struct remedy *remedy = perf_remedies; remedy->need; remedy++)
		if (remedy->need == needs)
			return remedy;
	return NULL;
}

char *advice_for(const struct capture_info *info, unsigned needs)
{
	const struct remedy *remedy = remedy_for(info, needs);
	return remedy ? string_copy(slice_of(remedy->text)) : perf_line(info, needs);
}

void advice_word_findings(const struct capture_info *info, struct findings *findings)
{
	unsigned shared_needs = 0;
	VEC_EACH (finding, &findings->list)
		if (!remedy_for(info, finding->needs))
			shared_needs |= finding->needs;

	SCOPED(findings) unworded = *findings;
	*findings = (struct findings){0};
	VEC_EACH (finding, &unworded.list) {
		if (finding->needs) {
			AUTO_FREE char *own = finding->fix;
			AUTO_FREE char *advice =
				advice_for(info, remedy_for(info, finding->needs) ? finding->needs
			                                                          : shared_needs);
			finding->fix = own ? string_format("%s; or %s", own, advice) : MOVE(advice);
		}
		findings_append(findings, finding);
	}
}

struct error *advice_word_error(const struct capture_info *info, struct error *error)
{
	if (!error || !error->needs)
		return error;
	const struct remedy *remedy = remedy_for(info, error->needs);
	AUTO_FREE char *advice = advice_for(info, error->needs);
	AUTO_FREE char *cause = error->message;
	error->message = string_format("%s%s %s%s", cause,
	                               slice_ends_with(slice_of(cause), " or") ? "" : ";",
	                               remedy ? remedy->lead ?: "" : "record with: ", advice);
	error->needs = 0;
	return error;
}
