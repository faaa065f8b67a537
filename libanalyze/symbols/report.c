/* How much of the output rests on stacks with missing names or missing frames, and the cure. */
#include "base/text.h"
#include "call_sites.h"
#include "names.h"
#include "symbols/stacks.h"

enum { MODULES_LISTED = 3 };

enum problem {
	PROBLEM_NONE,
	PROBLEM_MISMATCH,
	PROBLEM_DAMAGED,
	PROBLEM_MISSING,
	PROBLEM_UNPROVEN,
	PROBLEM_UNVERIFIED,
	PROBLEM_STRIPPED,
	PROBLEM_JIT,
	PROBLEM_INTERPRETED_JAVA,
	PROBLEM_INTERPRETED_JS,
	PROBLEM_UNNAMED_IN_TEXT,
	PROBLEM_KERNEL,
	PROBLEM_NO_KERNEL,
	PROBLEM_OTHER_KERNEL,
	PROBLEM_SHALLOW,
	PROBLEM_TRUNCATED,
	PROBLEM_COUNT,
};

#define PACK_CURE "run trace-pack on the recording machine and pass --pack DIR"

static const struct {
	const char *id;
	/* Most captures have a few stacks from programs that nobody asked about. */
	double least_share;
	const char *what; /* goes before "for N% of the time" */
	const char *cure; /* NULL if it depends on the capture, or `needs` says it all */
	unsigned needs;
} problems[PROBLEM_COUNT] = {
	[PROBLEM_MISMATCH] =
		{"binary-mismatch", 0.01, "wrong build, so some frames lack names",
                 "put the recorded build under --symfs DIR; next time, run trace-pack first", 0},
	[PROBLEM_DAMAGED] = {"unresolved-symbols", 0, "damaged file, so no names",
                             "put an intact copy under --symfs DIR", 0},
	[PROBLEM_MISSING] = {"unresolved-symbols", 0.15, "file not found, so no names",
                             PACK_CURE ", or use --symfs DIR", 0},
	[PROBLEM_UNPROVEN] = {"unverified-binary", 0.01, "recorded on another machine, so no names",
                              PACK_CURE "; --symfs / trusts this machine's files", 0},
	[PROBLEM_UNVERIFIED] = {"unverified-binary", 0.01,
                                "recorded on another machine, so unverified names", PACK_CURE,
                                NEED_BUILD_IDS},
	[PROBLEM_STRIPPED] = {"unresolved-symbols", 0.15,
                              "stripped file, so some frames lack names",
                              "install its debug symbols, or fetch them with --debuginfod", 0},
	[PROBLEM_JIT] = {"unresolved-symbols", 0.05,
                         "no /tmp/perf-PID.map names the generated code",
                         "use java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, node "
                         "--perf-basic-prof or python -X perf",
                         0},
	[PROBLEM_INTERPRETED_JAVA] =
		{"unresolved-symbols", 0.05, "interpreted Java, so no method names",
                 "run java with -Xcomp; -XX:-Inline also shows inlined methods", 0},
	[PROBLEM_INTERPRETED_JS] =
		{"unresolved-symbols", 0.05, "interpreted JavaScript, so no function names",
                 "run node with --perf-basic-prof --interpreted-frames-native-stack", 0},
	[PROBLEM_UNNAMED_IN_TEXT] = {"unresolved-symbols", 0.15, "the text leaves names out", NULL,
                                     NEED_ADDRESSES},
	[PROBLEM_KERNEL] = {"unresolved-symbols", 0.05, "kernel names are missing", NULL, 0},
	[PROBLEM_NO_KERNEL] = {"unresolved-symbols", 0.05,
                               "no kallsyms, so no kernel names or wait reasons", NULL, 0},
	[PROBLEM_OTHER_KERNEL] = {"binary-mismatch", 0.05,
                                  "another kernel's symbols, so no kernel names", NULL, 0},
	[PROBLEM_SHALLOW] = {"shallow-stacks", 0.40, "user stacks end too soon", NULL, 0},
	[PROBLEM_TRUNCATED] = {"truncated-stacks", 0.05, "stacks outgrow the recorded dump", NULL,
                               NEED_STACK_DUMPS},
};

/* The amount that one problem affects, in one module or in all. */
struct tally {
	enum problem problem;
	const char *module;
	const char *complaint; /* may be NULL */
	uint64_t amount;
	uint32_t last_chain; /* so that a chain counts once */
};

struct inspection {
	struct stacks *stacks;
	struct tally totals[PROBLEM_COUNT];
	struct interner keys;
	VEC(struct tally) modules; /* by the key's id */
};

static void inspection_deinit(struct inspection *inspection)
{
	interner_deinit(&inspection->keys);
	vec_deinit(&inspection->modules);
}

static void add_chain(struct tally *tally, const struct stacks *stacks, uint32_t chain)
{
	if (tally->last_chain != chain)
		tally->amount = range_end(tally->amount, stacks->chains.items[chain].amount);
	tally->last_chain = chain;
}

/* `module` may be NULL. */
static void count(struct inspection *inspection, enum problem problem, uint32_t chain,
                  const char *module, const char *complaint)
{
	add_chain(&inspection->totals[problem], inspection->stacks, chain);
	if (!module)
		return;
	AUTO_FREE char *key = string_format("%d %s", problem, module);
	struct tally *tally =
		vec_slot(&inspection->modules, intern(&inspection->keys, slice_of(key)));
	if (!tally->module)
		*tally = (struct tally){
			.problem = problem, .module = module, .complaint = complaint};
	add_chain(tally, inspection->stacks, chain);
}

static bool is_stripped(const struct image *image)
{
	return !elf_file_has_symbols(image->file) && !image->debug;
}

static enum problem file_problem(const struct binary *binary, const struct frame *frame)
{
	if (frame->function)
		return binary->outcome == SEARCH_UNVERIFIED ? PROBLEM_UNVERIFIED : PROBLEM_NONE;
	if (binary->outcome == SEARCH_MISMATCH)
		return PROBLEM_MISMATCH;
	if (binary->outcome == SEARCH_UNPROVEN)
		return PROBLEM_UNPROVEN;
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

static enum problem kernel_problem(const struct kernel *kernel)
{
	if (kernel->sources.count)
		return PROBLEM_KERNEL;
	return kernel->mismatch ? PROBLEM_OTHER_KERNEL : PROBLEM_NO_KERNEL;
}

static enum problem site_problem(const struct inspection *inspection, const struct site *site,
                                 const struct frame *frame)
{
	if (site->kind == SITE_TRUNCATED)
		return site->offset == CHAIN_OUTGREW_DUMP ? PROBLEM_TRUNCATED : PROBLEM_NONE;
	if (site->binary && frame->kind == FRAME_USER)
		return file_problem(site->binary, frame);
	if (frame->function || !frame->module)
		return PROBLEM_NONE;
	if (inspection->stacks->info->has_named_frames)
		return name_is_runtime(frame->module) ? PROBLEM_NONE : PROBLEM_UNNAMED_IN_TEXT;
	return frame->kind == FRAME_KERNEL ? kernel_problem(&inspection->stacks->kernel)
	                                   : PROBLEM_JIT;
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

/* What is interpreted even then is the JVM's own threads, which start before its compiler. */
static bool compiles_all_java(const struct capture_info *info)
{
	VEC_EACH (word, &info->command_line)
		if (strcmp(*word, "-Xcomp") == 0)
			return true;
	return false;
}

/* Whether the function that waited is hidden behind its runtime's interpreter. */
static enum problem interpreter_problem(struct stacks *stacks, struct chain_sites sites)
{
	for (size_t i = 0; i < sites.count; i++) {
		const struct frame *frame = site_frame(stacks, sites.ids[i]);
		struct slice function = slice_of(frame->function ?: "");
		if (frame->kind == FRAME_JIT)
			return slice_is(function, "Interpreter") && !compiles_all_java(stacks->info)
			               ? PROBLEM_INTERPRETED_JAVA
			               : PROBLEM_NONE;
		if (slice_is(function, "Builtins_InterpreterEntryTrampoline"))
			return PROBLEM_INTERPRETED_JS;
	}
	return PROBLEM_NONE;
}

static void inspect_chain(struct inspection *inspection, uint32_t chain, unsigned halves)
{
	struct stacks *stacks = inspection->stacks;
	struct chain_sites sites = chain_sites(stacks, chain);
	bool is_kernel = namer_site(&stacks->namer, sites.ids[0])->kind == SITE_KERNEL;
	if (!(halves & (is_kernel ? STACK_KERNEL : STACK_USER)) || is_the_recorder(stacks, sites))
		return;

	for (size_t i = 0; i < sites.count; i++) {
		const struct site *site = namer_site(&stacks->namer, sites.ids[i]);
		const struct frame *frame = site_frame(stacks, sites.ids[i]);
		enum problem problem = site_problem(inspection, site, frame);
		if (problem == PROBLEM_TRUNCATED || problem == PROBLEM_JIT ||
		    problem == PROBLEM_NO_KERNEL)
			count(inspection, problem, chain, NULL, NULL);
		else if (problem == PROBLEM_OTHER_KERNEL)
			count(inspection, problem, chain, "kernel", stacks->kernel.mismatch);
		else if (problem != PROBLEM_NONE)
			count(inspection, problem, chain, frame->module,
			      site->binary ? site->binary->complaint : NULL);
	}
	enum problem interpreted = interpreter_problem(stacks, sites);
	if (interpreted != PROBLEM_NONE)
		count(inspection, interpreted, chain, NULL, NULL);
	const char *end = is_kernel ? NULL : shallow_end(stacks, sites);
	if (end && capture_has_stacks(stacks->info, ANY_KIND))
		count(inspection, PROBLEM_SHALLOW, chain, end, NULL);
}

static unsigned needs_for(const struct stacks *stacks, enum problem problem)
{
	if (problem == PROBLEM_SHALLOW && !capture_dump_size(stacks->info))
		return NEED_STACK_DUMPS;
	return problems[problem].needs;
}

static const char *cure_for(const struct stacks *stacks, enum problem problem)
{
	if (problems[problem].cure || needs_for(stacks, problem))
		return problems[problem].cure;
	if (problem == PROBLEM_SHALLOW)
		return "unwinding needs a 64-bit program's own files: " PACK_CURE;
	if (stacks->kernel.addresses_are_hidden)
		return "sudo cat /proc/kallsyms > kallsyms, then pass --kallsyms kallsyms";
	return "pass the recording machine's /proc/kallsyms as --kallsyms FILE, or run trace-pack "
	       "there";
}

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;
	return COMPARE(b->amount, a->amount) ?: strcmp(a->module, b->module);
}

static struct short_text share_of(const struct inspection *inspection, uint64_t amount)
{
	return format_share((double)amount, (double)inspection->stacks->total_amount);
}

/* The worst module, with what is wrong with its file, and a few more if they matter. */
static void list_modules(const struct inspection *inspection, enum problem problem,
                         struct buffer *out)
{
	uint64_t least = inspection->stacks->total_amount / 100;
	AUTO_VEC VEC(const struct tally *) all = {0};
	VEC_EACH (tally, &inspection->modules)
		if (tally->problem == problem && (!all.count || tally->amount >= least))
			vec_push(&all, tally);

	for (size_t i = 0; i < MIN(all.count, MODULES_LISTED); i++) {
		const struct tally *tally = all.items[i];
		buffer_puts(out, i ? ", " : ": ");
		bool explains = i == 0 && tally->complaint;
		text_append_printable(out, slice_of(explains ? tally->complaint : tally->module));
		if (all.count > 1)
			buffer_printf(out, " (%s)", share_of(inspection, tally->amount).text);
	}
	if (all.count > MODULES_LISTED)
		buffer_printf(out, " and %zu more", all.count - MODULES_LISTED);
}

static void report_problem(const struct inspection *inspection, enum problem problem,
                           struct findings *findings)
{
	const struct stacks *stacks = inspection->stacks;
	uint64_t amount = inspection->totals[problem].amount;
	if (!amount ||
	    (double)amount < problems[problem].least_share * (double)stacks->total_amount)
		return;

	SCOPED(buffer) modules = {0};
	list_modules(inspection, problem, &modules);
	AUTO_FREE char *message = string_format("%s for %s of the %s%s", problems[problem].what,
	                                        share_of(inspection, amount).text, stacks->unit,
	                                        buffer_string(&modules));
	findings_append(findings, &(struct finding){problems[problem].id, message,
	                                            (char *)cure_for(stacks, problem),
	                                            needs_for(stacks, problem)});
}

/* The kernel sends a deferred user half when the thread returns to user code, if it ever does. */
static void report_unfinished(const struct inspection *inspection, struct findings *findings)
{
	const struct int_map *unfinished = &inspection->stacks->unfinished;
	uint64_t amount = 0;
	for (size_t i = 0; unfinished->slots && i <= unfinished->mask; i++)
		amount = range_end(amount, MAX(unfinished->slots[i].value, 1) - 1);
	if (amount && amount >= inspection->stacks->total_amount / 100)
		findings_need(findings, "deferred-stacks", NEED_WHOLE_STACKS,
		              "the deferred user half of the stack never came for %s of the %s, as "
		              "when a thread is still waiting at the end",
		              share_of(inspection, amount).text, inspection->stacks->unit);
}

void stacks_report(struct stacks *stacks, unsigned halves, struct findings *findings)
{
	call_sites_check(stacks);
	SCOPED(inspection) inspection = {.stacks = stacks};
	for (uint32_t chain = EMPTY_CHAIN + 1; chain < stacks->chains.count; chain++)
		if (stacks->chains.items[chain].amount)
			inspect_chain(&inspection, chain, halves);
	vec_sort(&inspection.modules, compare_tallies);
	for (enum problem problem = PROBLEM_NONE + 1; problem < PROBLEM_COUNT; problem++)
		report_problem(&inspection, problem, findings);
	if (halves & STACK_USER)
		report_unfinished(&inspection, findings);
}
