#include "options.h"

#include <getopt.h>
#include <math.h>

#include "base/regex.h"
#include "base/text.h"

enum { HELP_COLUMN = 28, HELP_WIDTH = 80, FIRST_LONG_CODE = 256 };

struct error *option_flag(const struct option_spec *spec, const char *value, void *target)
{
	*(bool *)target = true;
	return NULL;
}

struct error *option_string(const struct option_spec *spec, const char *value, void *target)
{
	*(const char **)target = value;
	return NULL;
}

struct error *option_strings(const struct option_spec *spec, const char *value, void *target)
{
	vec_push(&((struct string_list *)target)->strings, value);
	return NULL;
}

struct error *option_choice(const struct option_spec *spec, const char *value, void *target)
{
	struct slice choices = slice_of(spec->argument);
	for (unsigned place = 0; choices.length; place++) {
		if (slice_is(slice_split(&choices, '|'), value)) {
			*(unsigned *)target = place;
			return NULL;
		}
	}
	return error_usage("'%s' is not one of %s", value, spec->argument);
}

struct error *option_count(const struct option_spec *spec, const char *value, void *target)
{
	if (!parse_decimal(slice_of(value), target))
		return error_usage("'%s' is not a whole number", value);
	return NULL;
}

struct error *option_number(const struct option_spec *spec, const char *value, void *target)
{
	char *end;
	double number = strtod(value, &end);
	if (*end || !isfinite(number) || number <= 0)
		return error_usage("'%s' is not a number above zero", value);
	*(double *)target = number;
	return NULL;
}

struct error *option_duration(const struct option_spec *spec, const char *value, void *target)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {{"", NS_PER_US},   {"ns", 1},         {"us", NS_PER_US},
	             {"µs", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S}};

	struct slice number = {value, strspn(value, "0123456789.")};
	struct slice unit = slice_trim(slice_of(value + number.length));
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (slice_is(unit, units[i].name) && parse_scaled(number, units[i].ns, target))
			return NULL;
	return error_usage("'%s' is not a duration; give microseconds, or a unit as in 5ms", value);
}

struct error *option_regex(const struct option_spec *spec, const char *value, void *target)
{
	regex_t **regex = target;
	regex_destroy(MOVE(*regex));
	return regex_create(value, regex);
}

/* The groups in getopt's terms. An option's code is its letter, or its place past all letters. */
struct getopt_tables {
	VEC(struct option) longs;
	VEC(struct bound_option {
		const struct option_spec *spec;
		void *target;
	}) bound; /* parallel to `longs` */
	struct buffer letters;
};

static void getopt_tables_deinit(struct getopt_tables *tables)
{
	vec_deinit(&tables->longs);
	vec_deinit(&tables->bound);
	buffer_deinit(&tables->letters);
}

static void build_tables(struct getopt_tables *tables, const struct option_group *groups)
{
	buffer_putc(&tables->letters, ':');
	for (const struct option_group *group = groups; group->specs; group++) {
		for (const struct option_spec *spec = group->specs; spec->name; spec++) {
			int code = spec->letter ? spec->letter
			                        : FIRST_LONG_CODE + (int)tables->longs.count;
			vec_push(&tables->longs,
			         (struct option){spec->name, spec->argument != NULL, NULL, code});
			vec_push(&tables->bound,
			         (struct bound_option){spec,
			                               (char *)group->settings + spec->offset});
			if (spec->letter)
				buffer_printf(&tables->letters, "%c%s", spec->letter,
				              spec->argument ? ":" : "");
		}
	}
	vec_push(&tables->longs, (struct option){0});
}

static const struct bound_option *find_option(const struct getopt_tables *tables, int code)
{
	for (size_t i = 0; i < tables->bound.count; i++)
		if (tables->longs.items[i].val == code)
			return &tables->bound.items[i];
	return NULL;
}

static struct error *explain_refusal(const struct getopt_tables *tables, const char *word)
{
	const struct bound_option *known = find_option(tables, optopt);
	if (known && known->spec->argument)
		return error_usage("%s needs a value: %s", word, known->spec->argument);
	if (known)
		return error_usage("--%s takes no value", known->spec->name);
	if (optopt)
		return error_usage("unknown option -%c", optopt);
	return error_usage("unknown or ambiguous option %s", word);
}

struct error *options_parse(const struct option_group *groups, enum option_style style, int argc,
                            char **argv, struct string_list *operands, struct given_options *given)
{
	SCOPED(getopt_tables) tables = {0};
	buffer_puts(&tables.letters, style == OPTIONS_FIRST ? "+" : "");
	build_tables(&tables, groups);

	__auto_type next_option = style == OPTIONS_WITH_ONE_DASH ? getopt_long_only : getopt_long;
	int code;
	while ((code = next_option(argc, argv, tables.letters.data, tables.longs.items, NULL)) !=
	       -1) {
		const struct bound_option *option = find_option(&tables, code);
		if (!option)
			return explain_refusal(&tables, argv[optind - 1]);
		if (style == OPTIONS_FIRST && optarg == argv[optind - 1] && !strcmp(optarg, "--"))
			return error_usage("%s needs a value before --: %s", argv[optind - 2],
			                   option->spec->argument);
		TRY(error_prefix(option->spec->parse(option->spec, optarg, option->target), "--%s",
		                 option->spec->name));
		vec_push(&given->list, (struct given_option){option->spec, optarg});
		while (option->spec->parse == option_strings &&
		       strstr(option->spec->argument, "...") && optind < argc &&
		       (argv[optind][0] != '-' || !argv[optind][1]))
			TRY(option_strings(option->spec, argv[optind++], option->target));
	}
	for (int i = optind; i < argc; i++)
		vec_push(&operands->strings, argv[i]);
	return NULL;
}

static void print_option(FILE *out, const struct option_spec *spec)
{
	size_t column =
		spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "%6s", "");
	column += fprintf(out, "--%s%s%s", spec->name, spec->argument ? " " : "",
	                  spec->argument ?: "");

	bool is_first = true;
	for (struct slice rest = slice_of(spec->help); rest.length; is_first = false) {
		struct slice word = slice_split(&rest, ' ');
		if (is_first ? column + 1 > HELP_COLUMN
		             : column + 1 + text_width(word) > HELP_WIDTH) {
			fputc('\n', out);
			column = 0;
		}
		int gap = column < HELP_COLUMN ? HELP_COLUMN - (int)column : 0;
		fprintf(out, "%*s %.*s", gap, "", SLICE_ARGS(word));
		column += gap + 1 + text_width(word);
	}
	fputc('\n', out);
}

void options_print_help(FILE *out, const struct option_group *groups)
{
	for (const struct option_group *group = groups; group->specs; group++) {
		if (group->title)
			fprintf(out, "\n%s:\n", group->title);
		for (const struct option_spec *spec = group->specs; spec->name; spec++)
			print_option(out, spec);
	}
}

void append_quoted(struct buffer *line, const char *word)
{
	const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
	if (*word && !word[strspn(word, plain)]) {
		buffer_printf(line, " %s", word);
		return;
	}
	buffer_puts(line, " '");
	for (; *word; word++)
		if (*word == '\'')
			buffer_puts(line, "'\\''");
		else
			buffer_putc(line, *word);
	buffer_putc(line, '\'');
}

void options_repeat(struct buffer *line, const struct given_options *given,
                    const struct option_spec *table)
{
	VEC_EACH (option, &given->list) {
		const struct option_spec *spec = table;
		while (spec->name && spec != option->spec)
			spec++;
		if (!spec->name)
			continue;
		if (spec->letter)
			buffer_printf(line, " -%c", spec->letter);
		else
			buffer_printf(line, " --%s", spec->name);
		if (spec->argument)
			append_quoted(line, option->value);
	}
}
