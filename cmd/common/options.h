/* Options as tables, from which both parsing and --help are made. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

struct option_spec;

/* Its error need not name the option. */
typedef struct error *option_parser(const struct option_spec *spec, const char *value,
                                    void *target);

/* A table of these ends with a zeroed one. */
struct option_spec {
	char letter;          /* 0 if there is none */
	const char *name;     /* without the dashes */
	const char *argument; /* "FILE"; NULL if it takes none */
	option_parser *parse;
	size_t offset;    /* of the target, in the group's settings */
	const char *help; /* wrapped to fit */
};

/* A list of these ends with a zeroed one. */
struct option_group {
	const char *title; /* NULL continues the group before */
	const struct option_spec *specs;
	void *settings;
};

struct string_list {
	VEC(const char *) strings;
};

struct given_options {
	VEC(struct given_option {
		const struct option_spec *spec;
		const char *value;
	}) list;
};

option_parser option_flag;    /* bool */
option_parser option_string;  /* const char * */
option_parser option_strings; /* struct string_list; one per use, or as "FILE..." all that follow */
option_parser option_choice; /* an enum: the value's place in an argument such as "text|tsv|json" */
option_parser option_count;  /* uint64_t */
option_parser option_number; /* double, finite and above zero */
option_parser option_duration; /* uint64_t ns, from microseconds or a number with a unit */
option_parser option_regex;    /* regex_t *, extended; the caller frees it with regex_destroy() */

enum option_style {
	OPTIONS_ANYWHERE,
	OPTIONS_WITH_ONE_DASH, /* anywhere, and -name means --name */
	OPTIONS_FIRST,         /* the first operand ends them */
};

struct error *options_parse(const struct option_group *groups, enum option_style style, int argc,
                            char **argv, struct string_list *operands, struct given_options *given);
void options_print_help(FILE *out, const struct option_group *groups);

/* Appends a space, and a word as a shell needs it. */
void append_quoted(struct buffer *line, const char *word);

/* Appends those of a table's options that were given, for another command's line. */
void options_repeat(struct buffer *line, const struct given_options *given,
                    const struct option_spec *table);
