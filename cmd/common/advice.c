#include "advice.h"

#include "ftrace_line.h"
#include "perf_line.h"
#include "simpleperf_line.h"
#include "trace_record_line.h"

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
	{NEED_WHOLE_STACKS, .text = "record with --call-graph fp, without defer"},
	{NEED_ADDRESSES, .text = "use the perf.data file itself, with the binaries at hand"},
	{0},
};

static const struct remedy tracefs_remedies[] = {
	{NEED_PIDS, "echo 1 >/sys/kernel/tracing/options/record-tgid", "record after: "},
	{NEED_CONTEXTS, .text = "save the kernel's trace file, with its option irq-info on"},
	{NEED_TIME_ORDER, .text = "give one trace, of all CPUs, as the kernel prints it"},
	{NEED_ADDRESSES, .text = "record with perf, since ftrace's text leaves user code unnamed"},
	{0},
};

static const struct remedy trace_cmd_remedies[] = {
	{NEED_PIDS, .text = "save the kernel's trace file, with its option record-tgid on"},
	{NEED_CONTEXTS, "trace-cmd report -t -l", "print it with: "},
	{NEED_TIME_ORDER, "trace-cmd report -t", "print it with: "},
	{0},
};

static const struct remedy simpleperf_remedies[] = {
	{NEED_BUILD_IDS, .text = "record without --no-dump-symbols"},
	{NEED_FEWER_SAMPLES, .text = "sample less often, as with -f 1000"},
	{NEED_CGROUPS, .text = "record with perf and --all-cgroups, which simpleperf lacks"},
	{0},
};

static const struct remedy trace_record_remedies[] = {
	{NEED_FEWER_SAMPLES, .text = "raise the sysctl kernel.perf_event_max_sample_rate"},
	{NEED_TIME_ORDER, .text = "record again, without --ring"},
	{0},
};

static const struct remedy reprint_in_order = {
	.text = "print one capture, without --deltatime or --show-round-events"};
static const struct remedy keep_frame_pointers = {
	.text = "no dump can be larger: build with -fno-omit-frame-pointer and record with -g"};

static const struct remedy *find_remedy(const struct remedy *table, unsigned needs)
{
	while (table->need && table->need != needs)
		table++;
	return table->need ? table : NULL;
}

static bool is_ftrace(const struct capture_info *info)
{
	return info->format == CAPTURE_TRACEFS || info->format == CAPTURE_TRACE_CMD;
}

static const struct remedy *remedy_for(const struct capture_info *info, unsigned needs)
{
	if (info->format == CAPTURE_TRACE_CMD && find_remedy(trace_cmd_remedies, needs))
		return find_remedy(trace_cmd_remedies, needs);
	if (info->format == CAPTURE_SIMPLEPERF && find_remedy(simpleperf_remedies, needs))
		return find_remedy(simpleperf_remedies, needs);
	if (is_ftrace(info) && find_remedy(tracefs_remedies, needs))
		return find_remedy(tracefs_remedies, needs);
	if (is_from_trace_record(info) && find_remedy(trace_record_remedies, needs))
		return find_remedy(trace_record_remedies, needs);
	if (needs == NEED_TIME_ORDER && info->format == CAPTURE_PERF_SCRIPT)
		return &reprint_in_order;
	if (needs == NEED_STACK_DUMPS && capture_dump_size(info) >= PERF_LARGEST_DUMP)
		return &keep_frame_pointers;
	return find_remedy(perf_remedies, needs);
}

char *advice_for(const struct capture_info *info, unsigned needs)
{
	const struct remedy *remedy = remedy_for(info, needs);
	if (remedy)
		return string_copy(slice_of(remedy->text));
	if (info->format == CAPTURE_SIMPLEPERF)
		return simpleperf_line(info, needs);
	if (is_from_trace_record(info))
		return trace_record_line(info, needs);
	return is_ftrace(info) ? ftrace_line(info, needs) : perf_line(info, needs);
}

/* It goes into the message, so that the fix stays a command. */
static void add_growth(const struct capture_info *info, unsigned needs, struct finding *finding)
{
	double growth = perf_line_growth(info, needs);
	if (growth < 1.5 || is_ftrace(info) || info->format == CAPTURE_SIMPLEPERF)
		return;
	AUTO_FREE char *message = finding->message;
	finding->message = string_format("%s; the fix makes a capture about %.0f times as large",
	                                 message, growth);
}

void advice_word_findings(const struct capture_info *info, struct findings *findings)
{
	unsigned shared_needs = 0;
	const struct finding *last_shared = NULL;
	VEC_EACH (finding, &findings->list) {
		if (finding->needs && !remedy_for(info, finding->needs)) {
			shared_needs |= finding->needs;
			last_shared = finding;
		}
	}

	SCOPED(findings) unworded = *findings;
	*findings = (struct findings){0};
	VEC_EACH (finding, &unworded.list) {
		if (finding->needs) {
			AUTO_FREE char *own = finding->fix;
			AUTO_FREE char *advice =
				advice_for(info, remedy_for(info, finding->needs) ? finding->needs
			                                                          : shared_needs);
			finding->fix = own ? string_format("%s; or %s", own, advice) : MOVE(advice);
			if (finding == last_shared)
				add_growth(info, shared_needs, finding);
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
