#include "analysis.h"
#include "base/text.h"

#define AT(field) offsetof(struct analysis_options, field)
#define STATES                                                                                     \
	"blocked, runnable, woken, preempted, unsplit, uncertain, or after D (2), S (1) or R "     \
	"(0)"

static struct error *parse_ids(const struct option_spec *spec, const char *value, void *target)
{
	struct slice rest = slice_of(value);
	do {
		uint64_t id;
		if (!parse_decimal(slice_trim(slice_split(&rest, ',')), &id) || id > INT32_MAX)
			return error_usage("'%s' is not a list of ids such as 4021,4022", value);
		vec_push(&((struct id_list *)target)->ids, (int32_t)id);
	} while (rest.length);
	return NULL;
}

static bool parse_bound(struct slice text, struct time_bound *bound)
{
	text = slice_trim(text);
	*bound = (struct time_bound){.is_set = text.length,
	                             .is_relative = slice_starts_with(text, "+")};
	return !bound->is_set ||
	       parse_scaled(slice_from(text, bound->is_relative), NS_PER_S, &bound->ns);
}

static struct error *parse_time(const struct option_spec *spec, const char *value, void *target)
{
	struct time_range *range = target;
	if (range->from.is_set || range->to.is_set)
		return error_usage("takes one range, and was given twice");
	struct slice second = slice_of(value), first = slice_split(&second, ',');
	if (!strchr(value, ',') || !parse_bound(first, &range->from) ||
	    !parse_bound(second, &range->to))
		return error_usage("'%s' is not a range of seconds such as 18.2,19.5 or +0.5,+2",
		                   value);
	if (range->to.is_set && range->from.is_relative == range->to.is_relative &&
	    range->from.ns > range->to.ns)
		return error_usage("'%s' ends before it begins", value);
	return NULL;
}

/* `bits_of` gives 0 for a word that it does not know. */
static struct error *parse_words(const char *value, unsigned *bits,
                                 unsigned (*bits_of)(struct slice word), const char *choices)
{
	struct slice rest = slice_of(value);
	do {
		struct slice word = slice_trim(slice_split(&rest, ','));
		if (!bits_of(word))
			return error_usage("'%.*s' is not one of %s", SLICE_ARGS(word), choices);
		*bits |= bits_of(word);
	} while (rest.length);
	return NULL;
}

/* STATE_BITs, and above them a bit for each task_state. The numbers are bcc's. */
static unsigned state_bits(struct slice word)
{
	enum { R = 1 << TASK_RUNNABLE, S = 1 << TASK_SLEEPING, D = 1 << TASK_UNINTERRUPTIBLE };
	static const struct {
		const char *word;
		unsigned task_states;
	} kernel_words[] = {{"R", R}, {"S", S}, {"D", D},    {"0", R},
	                    {"1", S}, {"2", D}, {"3", S | D}};
	for (size_t i = 0; i < COUNT_OF(kernel_words); i++)
		if (slice_is(word, kernel_words[i].word))
			return kernel_words[i].task_states << STATE_COUNT;
	if (slice_is(word, "runnable"))
		return STATE_BIT(STATE_WOKEN) | STATE_BIT(STATE_PREEMPTED);
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		if (state != STATE_RUNNING && slice_is(word, state_name(state)))
			return STATE_BIT(state);
	return 0;
}

static unsigned reason_bits(struct slice word)
{
	for (enum wait_reason reason = 0; reason < REASON_COUNT; reason++)
		if (slice_is(word, reason_name(reason)))
			return 1u << reason;
	return 0;
}

static struct error *parse_states(const struct option_spec *spec, const char *value, void *target)
{
	struct selection *selection = target;
	unsigned bits = 0;
	TRY(parse_words(value, &bits, state_bits, STATES));
	selection->states |= bits % STATE_BIT(STATE_COUNT);
	selection->task_states |= bits >> STATE_COUNT;
	return NULL;
}

static struct error *parse_reasons(const struct option_spec *spec, const char *value, void *target)
{
	return parse_words(value, target, reason_bits, REASON_WORDS);
}

/* A repeated pattern adds to the selection, as a repeated -p does. */
static struct error *parse_alternative(const struct option_spec *spec, const char *value,
                                       void *target)
{
	regex_t *regex;
	TRY(regex_create(value, &regex));
	vec_push(&((struct pattern_list *)target)->list, regex);
	return NULL;
}

static struct error *parse_limit(const struct option_spec *spec, const char *value, void *target)
{
	struct wait_limit *limit = target;
	limit->is_set = true;
	return option_duration(spec, value, &limit->ns);
}

const struct option_spec thread_options[] = {
	{'p', "pid", "PID,...", parse_ids, AT(selection.pids), "only threads of these processes"},
	{'t', "tid", "TID,...", parse_ids, AT(selection.tids), "only these threads"},
	{0, "comm", "REGEX", parse_alternative, AT(selection.comm),
         "only threads whose last name matches"},
	{0, "cgroup", "REGEX", parse_alternative, AT(selection.cgroup),
         "only threads whose cgroup's path matches"},
	{'u', "user-threads-only", NULL, option_flag, AT(selection.user_only), "only user threads"},
	{'k', "kernel-threads-only", NULL, option_flag, AT(selection.kernel_only),
         "only kernel threads"},
	{0},
};

const struct option_spec time_options[] = {
	{0, "time", "A,B", parse_time, AT(selection.time),
         "only this time, in perf's seconds, or as +A,+B from the capture's start"},
	{0},
};

const struct option_spec wait_options[] = {
	{0, "state", "STATE,...", parse_states, AT(selection), "only time that is " STATES},
	{0, "reason", "REASON,...", parse_reasons, AT(selection.reasons),
         "only waits for " REASON_WORDS},
	{0, "exclude-reason", "REASON,...", parse_reasons, AT(selection.excluded_reasons),
         "all waits but these"},
	{'m', "min-block-time", "TIME", option_duration, AT(selection.min_wait_ns),
         "only waits at least this long, in microseconds or with a unit as in 5ms"},
	{'M', "max-block-time", "TIME", parse_limit, AT(selection.max_wait),
         "only waits at most this long"},
	{0},
};

const struct option_spec stack_options[] = {
	{'U', "user-stacks-only", NULL, option_flag, AT(style.user_only), "user frames only"},
	{'K', "kernel-stacks-only", NULL, option_flag, AT(style.kernel_only), "kernel frames only"},
	{'d', "delimited", NULL, option_flag, AT(style.delimited),
         "put a frame named - between user and kernel frames"},
	{0, "root", "comm|pid|tid|none|cgroup", option_choice, AT(style.root),
         "the first frame: the thread's name (default), with its ids, nothing, or its cgroup"},
	{0, "inline", NULL, option_flag, AT(symbols.inline_frames), "show inlined functions"},
	{0, "lines", NULL, option_flag, AT(symbols.lines), "add source files and lines"},
	{0, "addrs", NULL, option_flag, AT(symbols.addrs), "add addresses"},
	{0},
};

static struct error *option_depth(const struct option_spec *spec, const char *value, void *target)
{
	enum { MAX_DEPTH = 1000 };
	TRY(option_count(spec, value, target));
	uint64_t depth = *(uint64_t *)target;
	return depth && depth <= MAX_DEPTH ? NULL : error_usage("give 1 to %d frames", MAX_DEPTH);
}

const struct option_spec site_options[] = {
	{0, "depth", "N", option_depth, AT(style.site_depth),
         "how many frames a call site has (up to 4)"},
	{0},
};

const struct option_spec symbol_options[] = {
	{0, "symfs", "DIR", option_string, AT(symbols.symfs),
         "look for the recorded binaries under DIR first"},
	{0, "kallsyms", "FILE", option_string, AT(symbols.kallsyms),
         "the recording machine's /proc/kallsyms"},
	{0, "vmlinux", "FILE", option_string, AT(symbols.vmlinux),
         "the recording machine's kernel image"},
	{0, "buildid-dir", "DIR", option_string, AT(symbols.buildid_dir),
         "a build-id cache or an unpacked perf archive, instead of ~/.debug"},
	{0, "pack", "DIR", option_string, AT(symbols.pack), "a directory written by trace-pack"},
	{0, "debuginfod", NULL, option_flag, AT(symbols.debuginfod),
         "fetch missing files from $DEBUGINFOD_URLS"},
	{0},
};

const struct option_spec capture_options[] = {
	{0, "clock-hz", "N", option_count, AT(clock_hz),
         "the rate of an ftrace clock that is printed as a count: 1000000000 for nanoseconds"},
	{0, "formats-from", "CAPTURE", option_string, AT(formats_from),
         "take tracepoint formats from this capture, for a file that lost its own"},
	{0, "command-lines", NULL, option_flag, AT(shows_command_lines),
         "show all the arguments of programs, which may hold secrets"},
	{'f', "folded", NULL, option_flag, AT(folded), "accepted as in bcc; changes nothing"},
	{0},
};
