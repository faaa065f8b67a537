#include "command.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "diagnostics.h"
#include "output.h"
#include "protect.h"

enum { EXIT_DONE, EXIT_UNUSABLE, EXIT_USAGE, EXIT_GATE };

struct general_settings {
	const char *output;
	bool quiet, strict, help, version;
};

#define AT(field) offsetof(struct general_settings, field)
static const struct option_spec file_output_options[] = {
	{'o', "output", "FILE", option_string, AT(output),
         "write to FILE, which is replaced only on success"},
	{0},
};
static const struct option_spec directory_output_options[] = {
	{'o', "output", "DIR", option_string, AT(output), "the directory to write (required)"},
	{0},
};
static const struct option_spec general_options[] = {
	{'q', "quiet", NULL, option_flag, AT(quiet), "print no warnings, notes or progress"},
	{0, "strict", NULL, option_flag, AT(strict), "exit with status 3 if there is a warning"},
	{'h', "help", NULL, option_flag, AT(help), "print this help"},
	{0, "version", NULL, option_flag, AT(version), "print the version"},
	{0},
};

/* The caller frees the result. */
static struct option_group *all_groups(const struct command *command,
                                       struct general_settings *general)
{
	VEC(struct option_group) groups = {0};
	for (const struct option_group *group = command->groups; group && group->specs; group++)
		vec_push(&groups, *group);
	if (!command->runs_command)
		vec_push(&groups,
		         (struct option_group){"General",
		                               command->writes_directory ? directory_output_options
		                                                         : file_output_options,
		                               general});
	vec_push(&groups, (struct option_group){command->runs_command ? "General" : NULL,
	                                        general_options, general});
	vec_push(&groups, (struct option_group){0});
	return groups.items;
}

static void print_usage(FILE *out, const struct command *command)
{
	fprintf(out, "Usage: %s [OPTION...] %s\n", command->name, command->operands);
}

static void print_help(FILE *out, const struct command *command, const struct option_group *groups)
{
	print_usage(out, command);
	fprintf(out, "\n%s", command->description);
	options_print_help(out, groups);
	fprintf(out, "\nExamples:\n%s", command->examples);
	fputs("\nExit status: 0 done, 1 unusable input or output, 2 wrong usage, 3 gate tripped.\n",
	      out);
}

/* In a script, standard input is often /dev/null, or a pipe that brings nothing. */
static bool has_empty_input(const struct invocation *invocation)
{
	enum { PATIENCE_MS = 3000 };
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	if (poll(&input, 1, PATIENCE_MS) == 0) {
		command_note(invocation, "waiting for standard input; to read perf.data, name it");
		poll(&input, 1, -1);
	}
	struct stat status;
	int waiting;
	return fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode) ||
	       (!S_ISREG(status.st_mode) && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 &&
	        !waiting);
}

static struct error *supply_default_operand(const struct command *command,
                                            struct invocation *invocation)
{
	invocation->has_operands = invocation->operands.strings.count > 0;
	if (invocation->has_operands || command->runs_command)
		return NULL;

	const char *operand = "-";
	if ((isatty(STDIN_FILENO) && command->reads_captures) ||
	    (command->follows_recording && access("perf.data", F_OK) == 0 &&
	     has_empty_input(invocation))) {
		if (!isatty(STDIN_FILENO))
			command_note(invocation,
			             "standard input is empty, so this is about perf.data");
		operand = "perf.data";
	} else if (isatty(STDIN_FILENO) &&
	           !(command->options_name_input && command->options_name_input())) {
		print_usage(stderr, command);
		return error_usage("no input: name a file, or pipe one in");
	}
	vec_push(&invocation->operands.strings, operand);
	return NULL;
}

static struct error *run_with_progress(const struct command *command, struct invocation *invocation)
{
	if (!invocation->is_quiet)
		progress_start(&invocation->progress);
	struct error *error = command->run(invocation);
	progress_stop();
	return error;
}

static struct error *run(const struct command *command, struct invocation *invocation)
{
	TRY(supply_default_operand(command, invocation));
	if (command->writes_directory) {
		if (!invocation->output_path)
			return error_usage("-o DIR is required");
		return run_with_progress(command, invocation);
	}
	TRY(protect_inputs(invocation->output_path, &invocation->operands,
	                   !command->rewrites_in_place, command->groups));

	SCOPED(output) output = {0};
	TRY(output_open(&output, invocation->output_path));
	invocation->out = output.stream;
	TRY(command->runs_command ? command->run(invocation)
	                          : run_with_progress(command, invocation));
	TRY(protect_files_read(invocation->output_path));
	return output_commit(&output);
}

static struct error *describe(const struct command *command, const struct option_group *groups,
                              bool help)
{
	SCOPED(output) output = {0};
	TRY(output_open(&output, NULL));
	if (help)
		print_help(output.stream, command, groups);
	else
		fprintf(output.stream, "%s (offcpu-tools) %s\n", command->name, OFFCPU_VERSION);
	return output_commit(&output);
}

static int conclude(struct invocation *invocation, struct error *error, bool is_strict)
{
	if (error) {
		int status = error->is_usage ? EXIT_USAGE : EXIT_UNUSABLE;
		print_error(error);
		error_destroy(error);
		return status;
	}
	if (!invocation->is_quiet)
		print_findings(&invocation->findings);
	bool has_warned = invocation->has_warned || invocation->findings.list.count > 0;
	if (invocation->exit_status)
		return invocation->exit_status;
	return invocation->gate_tripped || (is_strict && has_warned) ? EXIT_GATE : EXIT_DONE;
}

int command_main(const struct command *command, int argc, char **argv)
{
	text_init();
	diagnostics_init(command->name);

	struct general_settings general = {0};
	struct invocation invocation = {0};
	AUTO_FREE struct option_group *groups = all_groups(command, &general);
	enum option_style style = command->runs_command     ? OPTIONS_FIRST
	                          : command->takes_one_dash ? OPTIONS_WITH_ONE_DASH
	                                                    : OPTIONS_ANYWHERE;
	struct error *error =
		options_parse(groups, style, argc, argv, &invocation.operands, &invocation.options);
	invocation.output_path = general.output;
	invocation.is_quiet = general.quiet;
	if (!error && (general.help || general.version))
		error = describe(command, groups, general.help);
	else if (!error)
		error = run(command, &invocation);

	int status = conclude(&invocation, error, general.strict);
	findings_deinit(&invocation.findings);
	vec_deinit(&invocation.operands.strings);
	vec_deinit(&invocation.options.list);
	return status;
}

void command_note(const struct invocation *invocation, const char *format, ...)
{
	if (invocation->is_quiet)
		return;
	SCOPED(buffer) note = {0};
	BUFFER_APPEND_ARGUMENTS(&note, format);
	print_note(buffer_string(&note));
}
