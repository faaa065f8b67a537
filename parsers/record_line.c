#include "parsers/record_line.h"

/* The options of `perf record` that take a value, and the flags that matter to us. */
static const struct record_option {
	const char *name;
	char letter;
	bool takes_value;
} record_options[] = {
	{"all-cpus", 'a', false},
	{"exclude-perf", 0, false},
	{"no-inherit", 'i', false},
	{"per-thread", 0, false},
	{"switch-events", 0, false},
	{"user-regs", 0, false},
	{"event", 'e', true},
	{"output", 'o', true},
	{"pid", 'p', true},
	{"tid", 't', true},
	{"uid", 'u', true},
	{"cgroup", 'G', true},
	{"cpu", 'C', true},
	{"freq", 'F', true},
	{"count", 'c', true},
	{"mmap-pages", 'm', true},
	{"clockid", 'k', true},
	{"delay", 'D', true},
	{"realtime", 'r', true},
	{"branch-filter", 'j', true},
	{"call-graph", 0, true},
	{"filter", 0, true},
	{"max-size", 0, true},
	{"control", 0, true},
	{"synth", 0, true},
	{"affinity", 0, true},
	{"proc-map-timeout", 0, true},
	{"mmap-flush", 0, true},
	{"vmlinux", 0, true},
	{"switch-max-files", 0, true},
	{"switch-output-event", 0, true},
	{"num-thread-synthesize", 0, true},
	{"off-cpu-thresh", 0, true},
	{"overwrite", 0, false},
	{"quiet", 'q', false},
};

static void find_long_option(struct record_argument *argument, const char *word)
{
	struct slice value = slice_of(word + 2), name = slice_split(&value, '=');
	for (size_t i = 0; i < COUNT_OF(record_options); i++)
		if (slice_is(name, record_options[i].name))
			argument->option = &record_options[i];
	argument->value = word + strlen(word) - value.length;
}

static void find_short_option(struct record_argument *argument, const char *word)
{
	for (const char *letter = word + 1; *letter; letter++) {
		for (size_t i = 0; i < COUNT_OF(record_options); i++) {
			const struct record_option *option = &record_options[i];
			if (option->letter != *letter || (!option->takes_value && word[2]))
				continue;
			argument->option = option;
			argument->value = letter + 1;
			argument->flags_before = letter - word;
			return;
		}
	}
}

struct record_argument record_line_start(const struct capture_info *info)
{
	const char *const *words = info->command_line.items;
	for (size_t i = 1; i < info->command_line.count; i++)
		if (strcmp(words[i], "record") == 0)
			return (struct record_argument){.words = words + i + 1,
			                                .end = words + info->command_line.count};
	return (struct record_argument){0};
}

bool record_line_next(struct record_argument *argument)
{
	if (!argument->words)
		return false;
	*argument = (struct record_argument){
		.words = argument->words + argument->word_count, .end = argument->end, .value = ""};
	const char *word = argument->words < argument->end ? argument->words[0] : "";
	if (word[0] != '-' || !word[1] || strcmp(word, "--") == 0)
		return false;

	if (word[1] == '-')
		find_long_option(argument, word);
	else
		find_short_option(argument, word);
	argument->word_count = 1;
	if (argument->option && argument->option->takes_value && !*argument->value &&
	    argument->words + 1 < argument->end)
		argument->value = argument->words[argument->word_count++];
	return true;
}

bool words_include(const char *words, const char *word)
{
	for (struct slice rest = slice_of(words ?: ""); rest.length;)
		if (slice_is(slice_split(&rest, ' '), word))
			return true;
	return false;
}

bool record_argument_is(const struct record_argument *argument, const char *options)
{
	return argument->option && words_include(options, argument->option->name);
}

bool record_line_has(const struct capture_info *info, const char *options)
{
	for (struct record_argument argument = record_line_start(info);
	     record_line_next(&argument);) {
		const char *word = argument.words[0];
		size_t flags = word[1] == '-' ? 0 : argument.flags_before ?: strlen(word);
		if (record_argument_is(&argument, options) ||
		    (memchr(word, 'a', flags) && words_include(options, "all-cpus")))
			return true;
	}
	return false;
}

const char *record_line_value(const struct capture_info *info, const char *option)
{
	const char *value = NULL;
	for (struct record_argument argument = record_line_start(info);
	     record_line_next(&argument);)
		if (record_argument_is(&argument, option))
			value = argument.value;
	return value;
}

/* -m takes pages, or a size with its unit. */
uint64_t record_line_buffer_size(const struct capture_info *info)
{
	static const char units[] = "BKMG";
	char *unit;
	uint64_t count = strtoull(record_line_value(info, "mmap-pages") ?: "0", &unit, 10);
	const char *known = *unit ? strchr(units, *unit) : NULL;
	return MIN(count, UINT32_MAX) << (known ? 10 * (known - units) : 12);
}

bool record_line_runs_command(const struct capture_info *info)
{
	struct record_argument argument = record_line_start(info);
	while (record_line_next(&argument))
		continue;
	return argument.words != argument.end;
}

size_t record_line_command(const struct capture_info *info)
{
	struct record_argument argument = record_line_start(info);
	if (!argument.words)
		return MIN(info->command_line.count, 1);
	while (record_line_next(&argument))
		continue;
	bool has_dashes = argument.words < argument.end && strcmp(argument.words[0], "--") == 0;
	return argument.words + has_dashes - info->command_line.items;
}

bool record_line_filters(const struct capture_info *info, const char *part)
{
	bool applies = true; /* before any -e, to the events of `perf sched record` */
	for (struct record_argument argument = record_line_start(info);
	     record_line_next(&argument);) {
		if (record_argument_is(&argument, "event"))
			applies = strstr(argument.value, part) != NULL;
		if (applies && record_argument_is(&argument, "filter exclude-perf"))
			return true;
	}
	return false;
}

void record_line_describe(struct capture_info *info)
{
	info->starts_delayed = record_line_has(info, "delay");
	info->listed_tids = record_line_value(info, "tid");
}
