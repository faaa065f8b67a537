/* How much of the output rests on stacks with missing names or missing frames, and the cure. */
#include "base/record_line.h"
#include "base/text.h"
#include "host.h"
#include "names.h"
#include "state.h"

enum { MODULES_LISTED = 4, LARGEST_DUMP = 65528 };

enum problem {
	PROBLEM_NONE,
	PROBLEM_MISMATCH,
	PROBLEM_DAMAGED,
	PROBLEM_MISSING,
	PROBLEM_UNVERIFIED,
	PROBLEM_STRIPPED,
	PROBLEM_JIT,
	PROBLEM_INTERPRETED,
	PROBLEM_UNNAMED_IN_TEXT,
	PROBLEM_KERNEL,
	PROBLEM_SHALLOW,
	PROBLEM_TRUNCATED,
	PROBLEM_COUNT,
};

#define PACK_CURE "run trace-pack on the recording machine and pass --pack DIR, or use --symfs DIR"

static const struct {
	const char *id;
	/* Most captures have a few stacks from programs that nobody asked about. */
	double least_share;
	const char *what; /* completes "N% of the result ..." */
	const char *cure; /* NULL if it depends on the capture */
} problems[PROBLEM_COUNT] = {
	[PROBLEM_MISMATCH] = {"binary-mismatch", 0.01,
                              "has unnamed frames, because the file found is not the recorded one",
                              "put the recorded build under --symfs DIR; next time, run trace-pack "
                              "before it changes"},
	[PROBLEM_DAMAGED] = {"unresolved-symbols", 0,
                             "has unnamed frames, because a file is damaged",
                             "put an intact copy under --symfs DIR"},
	[PROBLEM_MISSING] = {"unresolved-symbols", 0.15,
                             "has unnamed frames, because a file was not found", PACK_CURE},
	[PROBLEM_UNVERIFIED] = {"unverified-binary", 0.01,
                                "is named from this machine's files, which fit the capture but may "
                                "be other builds",
                                "record with --buildid-all, or " PACK_CURE},
	[PROBLEM_STRIPPED] = {"unresolved-symbols", 0.15,
                              "has unnamed frames, because a file is stripped",
                              "install its debug symbols, or fetch them with --debuginfod"},
	[PROBLEM_JIT] = {"unresolved-symbols", 0.05,
                         "has unnamed frames in generated code that no /tmp/perf-PID.map covers",
                         "use java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, node "
                         "--perf-basic-prof or python -X perf"},
	[PROBLEM_INTERPRETED] =
		{"unresolved-symbols", 0.05,
                 "is in JavaScript functions that show only as V8's interpreter",
                 "run node with --perf-basic-prof --interpreted-frames-native-stack"},
	[PROBLEM_UNNAMED_IN_TEXT] = {"unresolved-symbols", 0.15,
                                     "has frames that perf script could not name",
                                     "read the perf.data file itself, with the binaries at hand"},
	[PROBLEM_KERNEL] = {"unresolved-symbols", 0.05, "has unnamed kernel frames", NULL},
	[PROBLEM_SHALLOW] = {"shallow-stacks", 0.40,
                             "has user stacks that end before the program's own callers", NULL},
	[PROBLEM_TRUNCATED] = {"truncated-stacks", 0.05,
                               "has stacks deeper than the recorded dump, rooted at [truncated]",
                               NULL},
};

/* The amount that one problem affects, in one module or in all. */
struct tally {
	enum problem problem;
	const char *module;
	const char *complaint; /* may be NULL */
	uint64_t amount;
	uint32_t last_chain; /* so that a chain counts once */
};

struct survey {
	struct stacks *stacks;
	bool is_same_host;
	struct tally totals[PROBLEM_COUNT];
	struct interner keys;
	VEC(struct tally) modules; /* by the key's id */
};

static void survey_deinit(struct survey *survey)
{
	interner_deinit(&survey->keys);
	vec_deinit(&survey->modules);
}

static void add_chain(struct tally *tally, const struct stacks *stacks, uint32_t chain)
{
	if (tally->last_chain != chain)
		tally->amount = range_end(tally->amount, stacks->chains.items[chain].amount);
	tally->last_chain = chain;
}

/* `module` may be NULL. */
static void count(struct survey *survey, enum problem problem, uint32_t chain, const char *module,
                  const char *complaint)
{
	add_chain(&survey->totals[problem], survey->stacks, chain);
	if (!module)
		return;
	AUTO_FREE char *key = string_format("%d %s", problem, module);
	struct tally *tally = vec_slot(&survey->modules, intern(&survey->keys, slice_of(key)));
	if (!tally->module)
		*tally = (struct tally){
			.problem = problem, .module = module, .complaint = complaint};
	add_chain(tally, survey->stacks, chain);
}

static bool is_stripped(const struct image *image)
{
	return !elf_file_has_symbols(image->file) && !image->debug;
}

static enum problem file_problem(const struct survey *survey, const struct binary *binary,
                                 const struct frame *frame)
{
	if (frame->function)
		return binary->outcome == SEARCH_UNVERIFIED && !survey->is_same_host
		               ? PROBLEM_UNVERIFIED
		               : PROBLEM_NONE;
	if (binary->outcome == SEARCH_MISMATCH)
		return PROBLEM_MISMATCH;
	if (binary->outcome == SEARCH_DAMAGED)
		return PROBLEM_DAMAGED;
	if (binary->kind == BINARY_VDSO)
		return PROBLEM_NONE;
	if (!binary->image)
		return PROBLEM_MISSING;
	/* The runtime's inner functions lack names everywhere, and its public ones say enough. */
	return is_stripped(binary->image) && !name_is_runtime(binary->name) ? PROBLEM_STRIPPED
	                                                                    : PROBLEM_NONE;
}

static enum problem site_problem(const struct survey *survey, const struct site *site,
                                 const struct frame *frame)
{
	if (site->kind == SITE_TRUNCATED)
		return PROBLEM_TRUNCATED;
	if (site->binary && frame->kind == FRAME_USER)
		return file_problem(survey, site->binary, frame);
	if (frame->function || !frame->module)
		return PROBLEM_NONE;
	if (survey->stacks->info->is_text)
		return name_is_runtime(frame->module) ? PROBLEM_NONE : PROBLEM_UNNAMED_IN_TEXT;
	return frame->kind == FRAME_KERNEL ? PROBLEM_KERNEL : PROBLEM_JIT;
}

static const struct frame *site_frame(struct stacks *stacks, uint32_t site)
{
	return namer_site_frames(&stacks->namer, site).items[0];
}

/* perf is in every system-wide capture, waiting for its buffers to fill. */
static bool is_the_recorder(struct stacks *stacks, struct chain_sites sites)
{
	for (size_t i = 0; i < sites.count; i++) {
		struct slice module = slice_of(site_frame(stacks, sites.ids[i])->module ?: "");
		if (slice_is(module, "perf") || slice_starts_with(module, "perf_"))
			return true;
	}
	return false;
}

/* The module in which a chain ends too soon, or NULL if it is deep enough to believe. */
static const char *shallow_end(struct stacks *stacks, struct chain_sites sites)
{
	const struct site *last = NULL;
	const char *outermost = NULL;
	size_t depth = 0;
	bool reaches_program = false;
	for (size_t i = 0; i < sites.count; i++) {
		const struct frame *frame = site_frame(stacks, sites.ids[i]);
		if (!frame->module)
			continue;
		last = namer_site(&stacks->namer, sites.ids[i]);
		outermost = frame->module;
		depth++;
		reaches_program = reaches_program || !name_is_runtime(frame->module);
	}
	bool lacks_caller =
		depth == 1 && last->binary &&
		rules_in_file(&stacks->unwinder.rules, last->binary, last->offset)->kind >=
			RULE_OFFSETS;
	return lacks_caller || !reaches_program ? outermost : NULL;
}

static bool ends_in_interpreter(struct stacks *stacks, struct chain_sites sites)
{
	for (size_t i = 0; i < sites.count; i++) {
		const struct frame *frame = site_frame(stacks, sites.ids[i]);
		if (frame->kind == FRAME_JIT)
			return false;
		if (frame->function &&
		    strcmp(frame->function, "Builtins_InterpreterEntryTrampoline") == 0)
			return true;
	}
	return false;
}

static bool records_call_chains(const struct capture_info *info)
{
	VEC_EACH (source, &info->sources)
		if (source->has_stacks)
			return true;
	return false;
}

static void survey_chain(struct survey *survey, uint32_t chain, unsigned halves)
{
	struct stacks *stacks = survey->stacks;
	struct chain_sites sites = chain_sites(stacks, chain);
	bool is_kernel = namer_site(&stacks->namer, sites.ids[0])->kind == SITE_KERNEL;
	if (!(halves & (is_kernel ? STACK_KERNEL : STACK_USER)) || is_the_recorder(stacks, sites))
		return;

	for (size_t i = 0; i < sites.count; i++) {
		const struct site *site = namer_site(&stacks->namer, sites.ids[i]);
		const struct frame *frame = site_frame(stacks, sites.ids[i]);
		enum problem problem = site_problem(survey, site, frame);
		if (problem == PROBLEM_TRUNCATED || problem == PROBLEM_JIT)
			count(survey, problem, chain, NULL, NULL);
		else if (problem != PROBLEM_NONE)
			count(survey, problem, chain, frame->module,
			      site->binary ? site->binary->complaint : NULL);
	}
	if (ends_in_interpreter(stacks, sites))
		count(survey, PROBLEM_INTERPRETED, chain, NULL, NULL);
	const char *end = is_kernel ? NULL : shallow_end(stacks, sites);
	if (end && records_call_chains(stacks->info))
		count(survey, PROBLEM_SHALLOW, chain, end, NULL);
}

static uint32_t dump_size(const struct capture_info *info)
{
	uint32_t size = 0;
	VEC_EACH (source, &info->sources)
		size = MAX(size, source->dump_size);
	return size;
}

/* Dumps overflow perf's default buffers, so they come with larger ones. */
static const char *line_with_dump(struct findings *findings, const struct capture_info *info,
                                  uint32_t size)
{
	AUTO_FREE char *options =
		string_format("--call-graph dwarf,%u%s", size,
	                      record_line_has(info, "mmap-pages") ? "" : " -m 64M");
	return record_line_amend(findings, info, (struct record_change){options, "call-graph"});
}

static const char *cure_for(const struct stacks *stacks, enum problem problem,
                            struct findings *findings)
{
	uint32_t dump = dump_size(stacks->info);
	if (problems[problem].cure)
		return problems[problem].cure;
	if (problem == PROBLEM_KERNEL && stacks->kernel.addresses_are_hidden)
		return "sudo cat /proc/kallsyms > kallsyms, then pass --kallsyms kallsyms";
	if (problem == PROBLEM_KERNEL)
		return "pass the recording machine's /proc/kallsyms as --kallsyms FILE, "
		       "or run trace-pack there";
	if (problem == PROBLEM_TRUNCATED && dump < LARGEST_DUMP)
		return line_with_dump(findings, stacks->info,
		                      MIN(MAX(4 * dump, 8192), LARGEST_DUMP));
	if (problem == PROBLEM_TRUNCATED)
		return "no dump can be larger: build with -fno-omit-frame-pointer and record with "
		       "-g";
	if (!dump)
		return line_with_dump(findings, stacks->info, 8192);
	return "unwinding needs a 64-bit program's own files: " PACK_CURE;
}

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;
	return COMPARE(b->amount, a->amount) ?: strcmp(a->module, b->module);
}

static struct short_text share_of(const struct survey *survey, uint64_t amount)
{
	return format_share((double)amount, (double)survey->stacks->total_amount);
}

static void list_modules(const struct survey *survey, enum problem problem, struct buffer *out)
{
	size_t listed = 0;
	VEC_EACH (tally, &survey->modules) {
		if (tally->problem != problem || ++listed > MODULES_LISTED)
			continue;
		buffer_printf(out, "%s%s %s", listed == 1 ? ": " : ", ", tally->module,
		              share_of(survey, tally->amount).text);
		if (tally->complaint) {
			buffer_puts(out, " (");
			text_append_printable(out, slice_of(tally->complaint));
			buffer_puts(out, ")");
		}
	}
	if (listed > MODULES_LISTED)
		buffer_printf(out, " and %zu more", listed - MODULES_LISTED);
}

static void report_problem(const struct survey *survey, enum problem problem,
                           struct findings *findings)
{
	const struct stacks *stacks = survey->stacks;
	uint64_t amount = survey->totals[problem].amount;
	if (!amount ||
	    (double)amount < problems[problem].least_share * (double)stacks->total_amount)
		return;

	const char *id = problems[problem].id;
	SCOPED(buffer) modules = {0};
	if (problem == PROBLEM_KERNEL && stacks->kernel.mismatch && !stacks->kernel.sources.count) {
		id = problems[PROBLEM_MISMATCH].id;
		buffer_puts(&modules, ", because the symbols found are another kernel's (");
		text_append_printable(&modules, slice_of(stacks->kernel.mismatch));
		buffer_puts(&modules, ")");
	} else if (problem == PROBLEM_KERNEL && !stacks->kernel.sources.count) {
		buffer_puts(&modules, ", and so no wait reasons");
	} else {
		list_modules(survey, problem, &modules);
	}
	const char *cure = cure_for(stacks, problem, findings);
	findings_add(findings, id, cure, "%s of the result %s%s", share_of(survey, amount).text,
	             problems[problem].what, buffer_string(&modules));
}

void stacks_report(struct stacks *stacks, unsigned halves, struct findings *findings)
{
	SCOPED(survey)
	survey = {stacks, .is_same_host = host_likeness(stacks->info) == LIKENESS_SAME};
	for (uint32_t chain = EMPTY_CHAIN + 1; chain < stacks->chains.count; chain++)
		if (stacks->chains.items[chain].amount)
			survey_chain(&survey, chain, halves);
	vec_sort(&survey.modules, compare_tallies);
	for (enum problem problem = PROBLEM_NONE + 1; problem < PROBLEM_COUNT; problem++)
		report_problem(&survey, problem, findings);
}
