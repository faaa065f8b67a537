/* What the commands that read folded stacks share: their input options, and reading. */
#pragma once

#include "command.h"
#include "parsers/folded.h"

struct profile_settings {
	struct folded_choices choices;
	const char *unit; /* NULL unless given */
};

/* --columns, --unit and --countname, for a struct profile_settings. */
extern const struct option_spec profile_options[];

/*
 * Adds up the operands in an empty profile, and sets its unit. It is an error if they hold no
 * stack, if their units or columns differ, or if a total passes WEIGHT_MAX.
 */
struct error *profiles_read(struct invocation *invocation, const struct profile_settings *settings,
                            struct profile *profile);

/* For a command that keeps its files apart. It remembers the first, with which all must agree. */
struct profile_reader {
	struct invocation *invocation;
	const struct profile_settings *settings;
	char *first_name; /* NULL until a file with stacks has been read */
	char *unit;
	bool is_differential, has_read_stdin;
};

void profile_reader_deinit(struct profile_reader *reader);

/* Fills an empty profile and sets its unit. A file without stacks is an error unless it may be. */
struct error *profile_reader_read(struct profile_reader *reader, const char *path,
                                  bool may_be_empty, struct profile *profile);

/* A --limit that was not given. */
#define DEFAULT_LIMIT UINT64_MAX

/* The rows to write: by default a screenful for people, and all for programs. */
size_t row_limit(uint64_t option, bool is_for_people);

/* A number above zero, to multiply or divide counts by. */
struct error *parse_factor(struct slice text, weight *factor);
option_parser option_factor; /* the same, into a weight */

#define NO_GATE (WEIGHT_MAX + 1)

struct divisors {
	VEC(weight) list;
};

option_parser option_divisors; /* struct divisors, from "243,76" */
option_parser option_percent;  /* weight, from "5%" */
