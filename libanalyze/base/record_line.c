#include "base/record_line.h"

#include "base/buffer.h"

/* The options of `perf record` that take a value, and the flags that we ever remove. */
static const struct record_option {
	const char *name;
	char letter;
	bool takes_value;
} record_options[] = {
	{"all-cpus", 'a', false},
	{"exclude-perf", 0, false},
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
};

/* One option of the line, with its value if that is a word of its own. */
struct argument {
	const struct record_option *option; /* NULL if it is not in the table */
	size_t word_count;
	size_t flags_before; /* in "-agF99", the length of "-ag" */
};

static struct argument read_argument(const char *word)
{
	bool is_long = word[1] == '-';
	struct slice value = slice_of(word + 1 + is_long), name = slice_split(&value, '=');
	for (const char *letter = word + 1; *letter; letter++) {
		for (size_t i = 0; i < COUNT_OF(record_options); i++) {
			const struct record_option *option = &record_options[i];
			if (is_long && slice_is(name, option->name))
				return (struct argument){
					option, 1 + (option->takes_value && !strchr(word, '=')), 0};
			if (!is_long && option->letter == *letter &&
			    (option->takes_value || !word[2]))
				return (struct argument){option,
				                         1 + (option->takes_value && !letter[1]),
				                         letter - word};
		}
	}
	return (struct argument){NULL, 1, 0};
}

static bool lists(const char *words, const char *word)
{
	for (struct slice rest = slice_of(words ?: ""); rest.length;)
		if (slice_is(slice_split(&rest, ' '), word))
			return true;
	return false;
}

static void append_quoted(struct buffer *line, const char *word)
{
	static const char plain[] =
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

static void append_events(struct buffer *line, const struct capture_info *info)
{
	VEC_EACH (source, &info->sources) {
		if (source->is_dummy)
			continue;
		buffer_puts(line, " -e");
		append_quoted(line, source->name);
	}
}

/* Returns the place of the first word after "record", or 0. */
static size_t find_options(const struct capture_info *info)
{
	for (size_t i = 1; i < info->command_line.count; i++)
		if (strcmp(info->command_line.items[i], "record") == 0)
			return i + 1;
	return 0;
}

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1] && strcmp(word, "--") != 0;
}

bool record_line_has(const struct capture_info *info, const char *options)
{
	const char *const *words = info->command_line.items;
	for (size_t at = find_options(info);
	     at && at < info->command_line.count && is_option(words[at]);) {
		struct argument argument = read_argument(words[at]);
		size_t flags = words[at][1] == '-' ? 0 : argument.flags_before ?: strlen(words[at]);
		if ((argument.option && lists(options, argument.option->name)) ||
		    (memchr(words[at], 'a', flags) && lists(options, "all-cpus")))
			return true;
		at += argument.word_count;
	}
	return false;
}

bool record_line_filters(const struct capture_info *info, const char *part)
{
	const char *const *words = info->command_line.items;
	size_t count = info->command_line.count;
	bool applies = true; /* before any -e, to the events of `perf sched record` */
	for (size_t at = find_options(info); at && at < count && is_option(words[at]);) {
		struct argument argument = read_argument(words[at]);
		const char *name = argument.option ? argument.option->name : "";
		at = MIN(at + argument.word_count, count);
		if (strcmp(name, "event") == 0)
			applies = strstr(words[at - 1], part) != NULL;
		if (applies && lists("filter exclude-perf", name))
			return true;
	}
	return false;
}

static void append_own_line(struct buffer *line, const struct capture_info *info, size_t at,
                            struct record_change change)
{
	const char *const *words = info->command_line.items;
	size_t count = info->command_line.count;
	for (size_t i = 1; i < at; i++)
		append_quoted(line, words[i]);

	bool names_events = at > 2; /* as `perf sched record` does by itself */
	while (at < count && is_option(words[at])) {
		struct argument argument = read_argument(words[at]);
		size_t end = MIN(at + argument.word_count, count);
		names_events |= argument.option && argument.option->letter == 'e';
		if (!argument.option || !lists(change.remove, argument.option->name))
			while (at < end)
				append_quoted(line, words[at++]);
		else if (argument.flags_before > 1)
			buffer_printf(line, " %.*s", (int)argument.flags_before, words[at]);
		at = end;
	}

	/* Naming an event would otherwise displace the default one. */
	if (!names_events && lists(change.add, "-e"))
		append_events(line, info);
	if (change.add && *change.add)
		buffer_printf(line, " %s", change.add);
	while (at < count)
		append_quoted(line, words[at++]);
}

static void append_likely_line(struct buffer *line, const struct capture_info *info,
                               struct record_change change)
{
	buffer_puts(line, " record");
	append_events(line, info);
	bool has_stacks = false;
	VEC_EACH (source, &info->sources)
		has_stacks |= source->has_stacks;
	if (has_stacks && !lists(change.add, "--call-graph") && !lists(change.add, "-g"))
		buffer_puts(line, " -g");
	if (info->has_switch_records)
		buffer_puts(line, " --switch-events");
	if (info->scope == SCOPE_SYSTEM)
		buffer_puts(line, " -a");
	if (change.add && *change.add)
		buffer_printf(line, " %s", change.add);
	buffer_puts(line, " -- COMMAND");
}

/* Text shows only what perf script is asked for. Any other -F drops the stacks of tracepoints. */
static void append_printing(struct buffer *line, struct record_change change)
{
	bool needs_records = strstr(buffer_string(line), "--switch-events");
	bool needs_stacks = lists(change.add, "-g");
	if (needs_records || needs_stacks)
		buffer_printf(line, "; perf script%s%s",
		              needs_records ? " --show-switch-events" : "",
		              needs_stacks ? " -F +ip,+sym,+dso" : "");
}

char *record_line(const struct capture_info *info, struct record_change change)
{
	struct buffer line = {0};
	buffer_puts(&line, "perf");
	size_t options = find_options(info);
	if (options)
		append_own_line(&line, info, options, change);
	else
		append_likely_line(&line, info, change);
	if (info->is_text)
		append_printing(&line, change);
	return buffer_take(&line);
}

/* Appends each option of `words`, with its value, unless it is there already. */
static void merge_options(struct buffer *options, const char *words)
{
	while (*words) {
		int length = (int)((strstr(words, " -") ?: strchr(words, '\0')) - words);
		AUTO_FREE char *option = string_format(" %.*s ", length, words);
		AUTO_FREE char *present = string_format(" %s ", buffer_string(options));
		if (!strstr(present, option))
			buffer_printf(options, "%s%.*s", options->length ? " " : "", length, words);
		words += length + (words[length] == ' ');
	}
}

const char *record_line_amend(struct findings *findings, const struct capture_info *info,
                              struct record_change change)
{
	merge_options(&findings->added_options, change.add ?: "");
	buffer_printf(&findings->removed_options, " %s", change.remove ?: "");
	AUTO_FREE char *earlier = findings->record_line;
	findings->record_line = record_line(
		info, (struct record_change){buffer_string(&findings->added_options),
	                                     buffer_string(&findings->removed_options)});
	VEC_EACH (finding, &findings->list) {
		if (!earlier || !finding->fix || strcmp(finding->fix, earlier) != 0)
			continue;
		free(finding->fix);
		finding->fix = string_copy(slice_of(findings->record_line));
	}
	return findings->record_line;
}
