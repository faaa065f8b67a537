#include "model/record_line.h"

#include <inttypes.h>

#include "base/buffer.h"

/* The options of `perf record` that take a value, and the flags that matter to us. */
static const struct record_option {
	const char *name;
	char letter;
	bool takes_value;
} record_options[] = {
	{"all-cpus", 'a', false},  {"exclude-perf", 0, false},   {"no-inherit", 'i', false},
	{"per-thread", 0, false},  {"switch-events", 0, false},  {"user-regs", 0, false},
	{"event", 'e', true},      {"output", 'o', true},        {"pid", 'p', true},
	{"tid", 't', true},        {"uid", 'u', true},           {"cgroup", 'G', true},
	{"cpu", 'C', true},        {"freq", 'F', true},          {"count", 'c', true},
	{"mmap-pages", 'm', true}, {"clockid", 'k', true},       {"delay", 'D', true},
	{"realtime", 'r', true},   {"branch-filter", 'j', true}, {"call-graph", 0, true},
	{"filter", 0, true},       {"max-size", 0, true},        {"control", 0, true},
	{"synth", 0, true},        {"affinity", 0, true},        {"proc-map-timeout", 0, true},
};

/* A place among the line's options. */
struct argument {
	const char *const *words, *const *end;
	size_t word_count;                  /* 2 if the value is a word of its own */
	const struct record_option *option; /* NULL if it is not in the table */
	const char *value;                  /* empty if there is none */
	size_t flags_before;                /* in "-agF99", the length of "-ag" */
};

static void find_long_option(struct argument *argument, const char *word)
{
	struct slice value = slice_of(word + 2), name = slice_split(&value, '=');
	for (size_t i = 0; i < COUNT_OF(record_options); i++)
		if (slice_is(name, record_options[i].name))
			argument->option = &record_options[i];
	argument->value = word + strlen(word) - value.length;
}

static void find_short_option(struct argument *argument, const char *word)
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

/* Just before the first word after "record". `words` is NULL if the capture has no such line. */
static struct argument before_options(const struct capture_info *info)
{
	const char *const *words = info->command_line.items;
	for (size_t i = 1; i < info->command_line.count; i++)
		if (strcmp(words[i], "record") == 0)
			return (struct argument){.words = words + i + 1,
			                         .end = words + info->command_line.count};
	return (struct argument){0};
}

/* After the last option, `words` is left at the recorded command. */
static bool next_option(struct argument *argument)
{
	if (!argument->words)
		return false;
	*argument = (struct argument){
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

/* A frequency that came from -F goes into the event itself, where it thins no tracepoint. */
static char *spell_event(const struct event_source *source)
{
	enum { DEFAULT_FREQUENCY = 4000 };
	struct slice modifiers = slice_of(source->name), name = slice_split(&modifiers, ':');
	if (source->kind != EVENT_SAMPLE || !source->frequency ||
	    source->frequency == DEFAULT_FREQUENCY || strchr(source->name, '/'))
		return string_copy(slice_of(source->name));
	return string_format("%.*s/freq=%" PRIu64 "/%.*s", (int)name.length, name.data,
	                     source->frequency, (int)modifiers.length, modifiers.data);
}

static void append_events(struct buffer *line, const struct capture_info *info)
{
	VEC_EACH (source, &info->sources) {
		if (source->is_dummy)
			continue;
		buffer_puts(line, " -e");
		AUTO_FREE char *event = spell_event(source);
		append_quoted(line, event);
	}
}

static bool is_one_of(const struct argument *argument, const char *options)
{
	return argument->option && lists(options, argument->option->name);
}

bool record_line_has(const struct capture_info *info, const char *options)
{
	for (struct argument argument = before_options(info); next_option(&argument);) {
		const char *word = argument.words[0];
		size_t flags = word[1] == '-' ? 0 : argument.flags_before ?: strlen(word);
		if (is_one_of(&argument, options) ||
		    (memchr(word, 'a', flags) && lists(options, "all-cpus")))
			return true;
	}
	return false;
}

const char *record_line_value(const struct capture_info *info, const char *option)
{
	const char *value = NULL;
	for (struct argument argument = before_options(info); next_option(&argument);)
		if (is_one_of(&argument, option))
			value = argument.value;
	return value;
}

bool record_line_runs_command(const struct capture_info *info)
{
	struct argument argument = before_options(info);
	while (next_option(&argument))
		continue;
	return argument.words != argument.end;
}

bool record_line_filters(const struct capture_info *info, const char *part)
{
	bool applies = true; /* before any -e, to the events of `perf sched record` */
	for (struct argument argument = before_options(info); next_option(&argument);) {
		if (is_one_of(&argument, "event"))
			applies = strstr(argument.value, part) != NULL;
		if (applies && is_one_of(&argument, "filter exclude-perf"))
			return true;
	}
	return false;
}

static void append_words(struct buffer *line, const char *const *words, const char *const *end)
{
	while (words < end)
		append_quoted(line, *words++);
}

static bool is_removed(const struct argument *argument, struct record_change change)
{
	bool adds_tracepoint = change.add && strchr(change.add, ':');
	return is_one_of(argument, change.remove) ||
	       (adds_tracepoint && is_one_of(argument, "freq count"));
}

static void append_own_line(struct buffer *line, const struct capture_info *info,
                            struct record_change change)
{
	struct argument argument = before_options(info);
	append_words(line, info->command_line.items + 1, argument.words);

	/* `perf sched record` names them by itself. */
	bool names_events = argument.words - info->command_line.items > 2;
	while (next_option(&argument)) {
		names_events |= is_one_of(&argument, "event");
		if (!is_removed(&argument, change))
			append_words(line, argument.words, argument.words + argument.word_count);
		else if (argument.flags_before > 1)
			buffer_printf(line, " %.*s", (int)argument.flags_before, argument.words[0]);
	}

	/* Naming an event would otherwise displace the default one. */
	if (!names_events && lists(change.add, "-e"))
		append_events(line, info);
	if (change.add && *change.add)
		buffer_printf(line, " %s", change.add);
	append_words(line, argument.words, argument.end);
}

static void append_likely_line(struct buffer *line, const struct capture_info *info,
                               struct record_change change)
{
	buffer_puts(line, " record");
	append_events(line, info);
	if (capture_has_stacks(info, ANY_KIND) && !lists(change.add, "--call-graph") &&
	    !lists(change.add, "-g"))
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
		buffer_printf(
			line, "; perf script%s%s",
			needs_records
				? " --show-switch-events --show-task-events --show-lost-events"
				: "",
			needs_stacks ? " -F +ip,+sym,+dso" : "");
}

char *record_line(const struct capture_info *info, struct record_change change)
{
	struct buffer line = {0};
	buffer_puts(&line, "perf");
	if (before_options(info).words)
		append_own_line(&line, info, change);
	else
		append_likely_line(&line, info, change);
	if (info->is_text)
		append_printing(&line, change);
	return buffer_take(&line);
}

/* Appends each option of `words`, with its value, unless it is there already or unwanted. */
static void merge_options(struct buffer *options, const char *words, const char *unwanted)
{
	while (*words) {
		int length = (int)((strstr(words, " -") ?: strchr(words, '\0')) - words);
		AUTO_FREE char *option = string_format(" %.*s ", length, words);
		AUTO_FREE char *present = string_format(" %s ", buffer_string(options));
		const char *start = words + strspn(words, "-");
		AUTO_FREE char *name = string_copy((struct slice){start, strcspn(start, "= ")});
		if (!strstr(present, option) && !lists(unwanted, name))
			buffer_printf(options, "%s%.*s", options->length ? " " : "", length, words);
		words += length + (words[length] == ' ');
	}
}

const char *record_line_amend(struct findings *findings, const struct capture_info *info,
                              struct record_change change)
{
	AUTO_FREE char *added = buffer_take(&findings->added_options);
	merge_options(&findings->added_options, added, change.remove);
	merge_options(&findings->added_options, change.add ?: "", NULL);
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
