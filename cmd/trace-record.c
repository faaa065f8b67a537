#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "common/command.h"
#include "common/diagnostics.h"
#include "common/recording/outcome.h"
#include "common/recording/perf_trial.h"
#include "common/recording/plan.h"
#include "common/recording/session.h"
#include "common/recording/sudo.h"
#include "common/recording/target_code.h"
#include "model/needs.h"

#define DEFAULT_OUTPUT "perf.data"

static struct settings {
	struct recording_request request;
	struct string_list events;
	const char *begin, *end, *pack;
	bool print, leaves_runtimes;
} settings = {.request.output = DEFAULT_OUTPUT};

static struct error *parse_pids(const struct option_spec *spec, const char *value, void *target)
{
	struct slice rest = slice_of(value);
	do {
		uint64_t pid;
		if (!parse_decimal(slice_split(&rest, ','), &pid) || !pid || pid > INT32_MAX)
			return error_usage("'%s' is not a list of process ids", value);
		vec_push(&((struct recording_request *)target)->pids, pid);
	} while (rest.length);
	return NULL;
}

static struct error *parse_questions(const struct option_spec *spec, const char *value,
                                     void *target)
{
	struct slice rest = slice_of(value);
	do {
		struct slice name = slice_split(&rest, ',');
		unsigned needs = slice_is(name, "disk")    ? NEED_BLOCK_IO
		                 : slice_is(name, "locks") ? NEED_KERNEL_LOCKS | NEED_FUTEX_CALLS
		                 : slice_is(name, "interrupts") ? NEED_INTERRUPTS
		                                                : 0;
		if (!needs)
			return error_usage("'%.*s' is not one of disk, locks or interrupts",
			                   SLICE_ARGS(name));
		*(unsigned *)target |= needs;
	} while (rest.length);
	return NULL;
}

static struct error *parse_size(const struct option_spec *spec, const char *value, void *target)
{
	static const char *const units[][3] = {
		{"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
	struct slice digits = {value, strspn(value, "0123456789")};
	uint64_t count;
	if (parse_decimal(digits, &count) && count && count <= UINT32_MAX)
		for (size_t unit = 0; unit < COUNT_OF(units); unit++)
			for (size_t i = 0; i < COUNT_OF(units[unit]); i++)
				if (strcasecmp(value + digits.length, units[unit][i]) == 0) {
					*(uint64_t *)target = count << (10 * (unit + 1));
					return NULL;
				}
	return error_usage("'%s' is not a size such as 64M", value);
}

static struct error *parse_ring(const struct option_spec *spec, const char *value, void *target)
{
	struct recording_request *request = target;
	request->is_ring = true;
	request->ring_ns = request->buffer_size = 0;
	/* 64m has always been a size, so minutes are not offered. */
	if (!slice_ends_with(slice_of(value), "s"))
		return parse_size(spec, value, &request->buffer_size);
	TRY(option_duration(spec, value, &request->ring_ns));
	return request->ring_ns ? NULL : error_usage("'%s' would keep nothing", value);
}

static struct error *parse_pressure(const struct option_spec *spec, const char *value, void *target)
{
	static const char *const kinds[] = {"cpu", "io", "memory"};
	struct recording_request *request = target;
	struct slice time = slice_of(value), kind = slice_split(&time, ':');
	request->pressure = NULL;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (slice_is(kind, kinds[i]))
			request->pressure = kinds[i];
	if (!request->pressure)
		return error_usage("'%.*s' is not one of cpu, io or memory", SLICE_ARGS(kind));
	TRY(option_duration(spec, time.length ? time.data : "200ms", &request->pressure_ns));
	if (request->pressure_ns < NS_PER_MS || request->pressure_ns > 2 * NS_PER_S)
		return error_usage("the stall must be from 1ms to 2s");
	return NULL;
}

#define AT(field) offsetof(struct settings, field)
static const struct option_spec target_options[] = {
	{'a', "all", NULL, option_flag, AT(request.whole_machine),
         "the whole machine, which gives the fullest answer"},
	{'p', "pid", "PID,...", parse_pids, AT(request), "these running processes"},
	{0},
};
static const struct option_spec evidence_options[] = {
	{0, "light", NULL, option_flag, AT(request.is_light),
         "cost less: no CPU samples, stack dumps or second wake event"},
	{0, "for", "QUESTION,...", parse_questions, AT(request.extra_needs),
         "add dearer evidence: disk, locks or interrupts"},
	{0, "call-graph", "auto|fp|dwarf|none", option_choice, AT(request.call_graph),
         "auto takes dwarf for a program without frame pointers, and fp with -a"},
	{0, "no-runtime-names", NULL, option_flag, AT(leaves_runtimes),
         "set no variable that makes Python, Node or Java name its functions"},
	{0, "dump-size", "SIZE", parse_size, AT(request.dump_size),
         "how much of the stack dwarf copies (16K), up to 64K"},
	{'e', "event", "EVENT", option_strings, AT(events),
         "record this too: GROUP:NAME, ./FILE:FUNCTION, ./FILE:FUNCTION%return or "
         "./FILE:%PROVIDER:MARKER"},
	{0, "begin", "EVENT", option_string, AT(begin), "likewise, where each request begins"},
	{0, "end", "EVENT", option_string, AT(end), "and where it ends"},
	{0},
};
static const struct option_spec result_options[] = {
	{'o', "output", "FILE", option_string, AT(request.output),
         "write FILE, not perf.data; an earlier one is kept as FILE.old"},
	{0, "ring", "SIZE|TIME", parse_ring, AT(request),
         "keep only the last events, as in 64M or 30s; SIGUSR2 saves them and goes on"},
	{0, "until-pressure", "KIND[:TIME]", parse_pressure, AT(request),
         "end when tasks stall on cpu, io or memory for TIME (200ms) in two seconds"},
	{0, "buffer", "SIZE", parse_size, AT(request.buffer_size),
         "the memory for events that perf has yet to write, for all CPUs together"},
	{0, "pack", "DIR", option_string, AT(pack), "run trace-pack afterwards"},
	{0, "print", NULL, option_flag, AT(print), "print perf's command line, and record nothing"},
	{0},
};

static struct error *check_usage(const struct recording_request *request)
{
	if (request->whole_machine && request->pids.count)
		return error_usage("-a and -p exclude each other");
	if (!request->whole_machine && !request->pids.count && !request->command->strings.count)
		return error_usage("nothing to record: give -a, -p PID or a command");
	if (!settings.begin != !settings.end)
		return error_usage("--begin and --end go together");
	return NULL;
}

static struct error *check_targets(const struct recording_request *request)
{
	VEC_EACH (pid, &request->pids)
		if (kill((pid_t)*pid, 0) != 0 && errno == ESRCH)
			return error_new("-p %u: no such process", *pid);
	if (!request->command->strings.count)
		return NULL;
	const char *name = request->command->strings.items[0];
	AUTO_FREE char *program = program_find(name);
	return program ? NULL : error_new("%s: no such command, or it is not executable", name);
}

/* Afterwards --begin and --end hold the names that the capture will have. */
static struct error *name_events(struct user_probes *probes)
{
	VEC_EACH (event, &settings.events.strings)
		TRY(user_probes_add(probes, *event, event));
	if (!settings.begin)
		return NULL;
	TRY(user_probes_add(probes, settings.begin, &settings.begin));
	return user_probes_add(probes, settings.end, &settings.end);
}

static void report_left_out(struct invocation *invocation, const struct recording_plan *plan)
{
	if (!plan->has_tracepoints)
		findings_add(
			&invocation->findings, "not-recordable",
			"install a perf that has it, such as Debian's linux-perf",
			"this perf was built without libtraceevent, so it records context-switches "
			"in place of tracepoints: waits have stacks, but no wakers");
	else if (plan->unmet_needs & settings.request.extra_needs)
		findings_add(&invocation->findings, "not-recordable", NULL,
		             "--for cannot be answered in full, as this kernel or perf lacks %s",
		             plan->left_out.data);
	else if (plan->left_out.length)
		command_note(invocation, "left out, as this kernel or perf lacks them: %s",
		             plan->left_out.data);
}

static void print_line(FILE *out, struct words command)
{
	SCOPED(buffer) line = {0};
	words_quote(&command, &line);
	fprintf(out, "%s\n", buffer_string(&line));
	words_deinit(&command);
}

static struct error *print_plan(struct invocation *invocation,
                                const struct recording_request *request)
{
	/* The line may be meant for sudo, or for another machine. */
	bool has_tracepoints;
	struct error *obstacle = perf_check_installed(&has_tracepoints);
	bool asks_perf = !obstacle;
	if (obstacle)
		command_note(invocation, "the line is unchecked: %s", obstacle->message);
	error_destroy(obstacle);

	SCOPED(recording_plan) plan;
	TRY(recording_plan_init(&plan, request, asks_perf, has_tracepoints));
	report_left_out(invocation, &plan);
	VEC_EACH (probe, &request->probes.list)
		if (probe->file)
			print_line(invocation->out, probe_placing(probe));
	print_line(invocation->out, recording_command(&plan, request));
	VEC_EACH (probe, &request->probes.list)
		if (probe->file)
			print_line(invocation->out, probe_removal(probe));
	return NULL;
}

/* A name that begins with a dash would be taken for an option. */
static void add_capture(struct words *command, const char *path)
{
	if (path[0] == '-')
		words_add(command, "--");
	words_add(command, path);
}

static struct error *pack_symbols(const struct invocation *invocation, const char *capture)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *packer =
		self ? string_format("%.*strace-pack", (int)(basename(self) - self), self)
		     : string_copy(slice_of("trace-pack"));
	SCOPED(words) command = {0};
	words_add(&command, packer);
	words_add_each(&command, invocation->is_quiet ? "-q -o" : "-o");
	words_add(&command, settings.pack);
	add_capture(&command, capture);

	bool is_new = access(settings.pack, F_OK) != 0;
	if (program_run(&command))
		return error_new("%s is whole, but its symbols were not packed", capture);
	return sudo_give_folder(settings.pack, is_new);
}

static bool is_target(const struct recording_request *request, uint64_t pid)
{
	VEC_EACH (target, &request->pids)
		if (*target == pid)
			return true;
	return false;
}

/* perf follows only the children to come, but a server's workers are there already. */
static void note_missed_children(const struct invocation *invocation,
                                 const struct recording_request *request)
{
	SCOPED(buffer) children = {0};
	SCOPED(buffer) missed = {0};
	VEC_EACH (pid, &request->pids)
		read_file_at(AT_FDCWD, format_short("/proc/%u/task/%u/children", *pid, *pid).text,
		             &children);
	for (struct slice rest = buffer_slice(&children); rest.length;) {
		uint64_t child;
		if (parse_decimal(slice_split(&rest, ' '), &child) && child != (uint64_t)getpid() &&
		    !is_target(request, child))
			buffer_printf(&missed, "%s%u", missed.length ? "," : "", (uint32_t)child);
	}
	if (missed.length)
		command_note(invocation,
		             "children that already run are not recorded; use -a, or add -p %s",
		             missed.data);
}

/* Dumps of every thread on a machine are too dear to take unasked. Returns whether it chose them.
 */
static bool choose_call_graph(struct recording_request *request, struct target_code command)
{
	if (request->call_graph != CALL_GRAPH_AUTO || request->whole_machine || request->is_light)
		return false;
	bool needs_dumps = !request->pids.count && command.omits_frame_pointers;
	VEC_EACH (pid, &request->pids)
		needs_dumps = needs_dumps || target_code_of_process(*pid).omits_frame_pointers;
	request->call_graph = needs_dumps ? CALL_GRAPH_DWARF : CALL_GRAPH_FP;
	return needs_dumps;
}

static void announce(const struct invocation *invocation, const struct recording_request *request,
                     bool chose_dumps)
{
	if (chose_dumps)
		command_note(invocation, "the program or its libraries lack frame pointers, so "
		                         "each event copies its stack; --call-graph fp is cheaper");
	VEC_EACH (pid, &request->pids)
		advise_on_names(invocation, *pid);
	if (request->is_ring && !request->whole_machine && !request->pids.count)
		command_note(invocation, "a ring names functions only in processes that still run "
		                         "when it ends");
	note_missed_children(invocation, request);
}

static struct words next_command(const char *capture)
{
	const char *options[][2] = {
		{"--begin", settings.begin}, {"--end", settings.end}, {"--pack", settings.pack}};
	struct words command = {0};
	words_add(&command, settings.begin ? "request-report" : "trace-report");
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		if (options[i][1]) {
			words_add(&command, options[i][0]);
			words_add(&command, options[i][1]);
		}
	}
	add_capture(&command, capture);
	return command;
}

static struct error *summarise(struct invocation *invocation, const struct recording_plan *plan,
                               const struct session_result *result,
                               const struct recording_request *request)
{
	const char *capture = request->output;
	struct outcome outcome;
	if (!invocation->is_quiet)
		progress_start(&invocation->progress);
	struct error *error =
		outcome_read(capture, &invocation->findings, invocation->progress.of, &outcome);
	progress_stop();
	TRY(error);

	if (outcome.lost_records)
		findings_add(&invocation->findings, "lost-records",
		             plan->needs & NEED_STACK_DUMPS
		                     ? "record with --call-graph fp, or with a larger --buffer"
		                     : "record with a larger --buffer, or to a faster disk",
		             "perf lost %s records, so some waits will be uncertain",
		             format_count(outcome.lost_records).text);
	SCOPED(words) next = next_command(capture);
	SCOPED(buffer) line = {0};
	words_quote(&next, &line);
	/* Of a ring, only the time that it kept counts. */
	uint64_t span_ns = outcome.was_overwritten ? outcome.duration_ns : result->duration_ns;
	command_note(invocation, "wrote %s: %.*f MB, %s events in %s, %s lost", capture,
	             outcome.bytes < 1000000 ? 2 : 1, (double)outcome.bytes / 1e6,
	             format_count(outcome.events).text, format_duration(span_ns).text,
	             outcome.lost_records ? format_count(outcome.lost_records).text : "none");
	if (outcome.was_overwritten && span_ns < request->ring_ns)
		command_note(invocation, "the ring kept less than %s; try --light, or --ring SIZE",
		             format_round_duration(request->ring_ns).text);
	command_note(invocation,
	             "cost: roughly %s of the programs' CPU time in %s, or %s of one CPU; perf "
	             "itself took %s",
	             format_duration(outcome.cost_ns).text, format_duration(span_ns).text,
	             format_share((double)outcome.cost_ns, (double)MAX(span_ns, 1)).text,
	             format_duration(result->perf_cpu_ns).text);
	command_note(invocation, "next: %s", buffer_string(&line));
	return NULL;
}

static struct error *carry_out(struct invocation *invocation, struct recording_request *request)
{
	TRY(check_usage(request));
	TRY(name_events(&request->probes));
	struct target_code code = request->command->strings.count && !request->pids.count
	                                  ? target_code_of_command(request->command)
	                                  : (struct target_code){0};
	bool chose_dumps = choose_call_graph(request, code);
	if (settings.print)
		return print_plan(invocation, request);

	TRY(check_targets(request));
	bool has_tracepoints;
	TRY(perf_check_installed(&has_tracepoints));
	SCOPED(recording_plan) plan;
	TRY(recording_plan_init(&plan, request, true, has_tracepoints));
	TRY(recording_plan_try(&plan, request));
	if (request->ring_ns)
		TRY(session_size_ring(&plan, request));
	report_left_out(invocation, &plan);
	announce(invocation, request, chose_dumps);
	if (!settings.leaves_runtimes)
		turn_names_on(invocation, code);

	struct session_result result = {0};
	struct error *error = session_run(invocation, &plan, request, &result);
	if (error && result.has_capture)
		command_note(invocation, "what was recorded until then is kept");
	TRY(error);
	invocation->exit_status = result.exit_status;
	if (result.is_set_aside)
		return NULL;
	if (settings.pack)
		TRY(pack_symbols(invocation, request->output));
	return summarise(invocation, &plan, &result, request);
}

static struct error *run(struct invocation *invocation)
{
	settings.request.command = &invocation->operands;
	struct error *error = carry_out(invocation, &settings.request);
	user_probes_deinit(&settings.request.probes);
	vec_deinit(&settings.request.pids);
	vec_deinit(&settings.events.strings);
	return error;
}

static const struct command command = {
	.name = "trace-record",
	.operands = "[-a | -p PID,...] [-- COMMAND...]",
	.description =
		"Runs perf record with what this machine has and the analyses need, until COMMAND\n"
		"ends or Ctrl-C. Without -a or -p it records COMMAND alone. It passes on "
		"COMMAND's\n"
		"exit status.\n",
	.examples = "  trace-record -a -- sleep 10 && trace-report\n"
		    "  trace-record -- ./server\n"
		    "  trace-record -a --for disk --ring 256M --pack perf.pack\n"
		    "  trace-record -p 1234 --begin ./app:serve --end ./app:serve%return\n",
	.groups =
		(const struct option_group[]){
			{"What to record", target_options, &settings},
			{"Evidence", evidence_options, &settings},
			{"Result", result_options, &settings},
			{0},
		},
	.runs_command = true,
	.run = run,
};

int main(int argc, char **argv)
{
	return command_main(&command, argc, argv);
}
