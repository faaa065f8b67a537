/* The life of every command: options, output, diagnostics and the exit status. */
#pragma once

#include "diagnostics.h"
#include "model/findings.h"
#include "options.h"
#include "parsers/input.h"

struct invocation {
	/* Never empty: "-" or "perf.data" stands in when the user gave none. */
	struct string_list operands;
	size_t current_operand; /* the capture that is being read */
	struct given_options options;
	bool has_operands; /* the user gave some */
	FILE *out;         /* checked and closed for the command; NULL if it writes a directory */
	const char *output_path;  /* of -o, or NULL */
	struct findings findings; /* printed as warnings when the command ends */
	struct work_progress progress;
	bool is_quiet;
	bool has_warned;   /* in its output, which --strict counts as well */
	bool gate_tripped; /* set it for exit status 3 */
	int exit_status;   /* if not 0, it holds even though the result is written */
};

struct command {
	const char *name;
	const char *operands;    /* for the usage line: "[CAPTURE...]" */
	const char *description; /* lines that end in \n */
	const char *examples;    /* likewise, indented by two */
	const struct option_group *groups;
	bool reads_captures;    /* takes ./perf.data when standard input is a terminal */
	bool rewrites_in_place; /* -o may name an operand */
	bool writes_directory;  /* -o is required, and left to the command */
	bool follows_recording; /* takes ./perf.data when standard input is empty, too */
	bool runs_command;   /* its operands are another program's line, and -o is its own option */
	bool takes_one_dash; /* -title for --title, as Perl's scripts do */
	/* Whether the options alone name the input, so that no operand is needed. May be NULL. */
	bool (*options_name_input)(void);
	struct error *(*run)(struct invocation *invocation);
};

/* Returns the exit status. */
int command_main(const struct command *command, int argc, char **argv);

/* A remark on stderr that is no warning: -q silences it and --strict ignores it. */
void command_note(const struct invocation *invocation, const char *format, ...) PRINTF(2, 3);
