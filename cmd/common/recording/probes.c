#include "probes.h"

#include <ctype.h>
#include <unistd.h>

#include "perf_trial.h"

/* perf refuses a group or an event of more than 63 characters, prefix and suffix included. */
enum { LONGEST_NAME = 48 };

struct words probe_placing(const struct probe *probe)
{
	struct words command = {0};
	words_add_each(&command, "perf probe -x");
	words_add(&command, probe->file);
	words_add(&command, "--add");
	words_add(&command, probe->definition);
	return command;
}

struct words probe_removal(const struct probe *probe)
{
	struct words command = {0};
	words_add_each(&command, "perf probe --del");
	words_add(&command, probe->event);
	return command;
}

static void probe_deinit(struct probe *probe)
{
	free(probe->event);
	free(probe->file);
	free(probe->definition);
}

void user_probes_deinit(struct user_probes *probes)
{
	VEC_EACH (probe, &probes->list)
		probe_deinit(probe);
	vec_deinit(&probes->list);
}

static char *identifier_from(struct slice text)
{
	text.length = MIN(text.length, LONGEST_NAME);
	char *identifier = string_copy(text);
	for (char *c = identifier; *c; c++)
		if (!isascii(*c) || !isalnum(*c))
			*c = '_';
	return identifier;
}

static void name_function_probe(struct probe *probe, const char *point)
{
	struct slice suffix = slice_of(point), function = slice_split(&suffix, '%');
	AUTO_FREE char *group = identifier_from(slice_of(strrchr(probe->file, '/') + 1));
	AUTO_FREE char *event = identifier_from(function);
	probe->definition = string_format("probe_%s:%s=%s", group, event, point);
	/* perf adds the suffix by itself. */
	probe->event =
		string_format("probe_%s:%s%s", group, event, suffix.length ? "__return" : "");
}

static struct error *parse(const char *name, struct probe *probe)
{
	struct slice point = slice_of(name), file = slice_split(&point, ':');
	if (!file.length || !point.length)
		return error_usage("'%s' is neither GROUP:EVENT nor a probe such as ./app:serve",
		                   name);
	if (!memchr(file.data, '/', file.length)) {
		*probe = (struct probe){.event = string_copy(slice_of(name))};
		return NULL;
	}

	AUTO_FREE char *path = string_copy(file);
	if (access(path, R_OK) != 0)
		return error_errno("%s", path);
	bool is_marker = point.data[0] == '%';
	if (is_marker && !strchr(point.data, ':'))
		return error_usage("'%s' lacks its provider, as in ./app:%%PROVIDER:MARKER", name);
	*probe = (struct probe){.file = MOVE(path)};
	if (is_marker) {
		probe->event = string_format("sdt_%s", point.data + 1);
		probe->definition = string_format("%%%s", probe->event);
	} else {
		name_function_probe(probe, point.data);
	}
	return NULL;
}

struct error *user_probes_add(struct user_probes *probes, const char *name, const char **event)
{
	struct probe added = {0};
	TRY(parse(name, &added));
	VEC_EACH (probe, &probes->list) {
		if (strcmp(probe->event, added.event ?: "") != 0)
			continue;
		*event = probe->event;
		bool is_same = strcmp(probe->file ?: "", added.file ?: "") == 0 &&
		               strcmp(probe->definition ?: "", added.definition ?: "") == 0;
		probe_deinit(&added);
		return is_same ? NULL : error_usage("two probes would both be named %s", *event);
	}
	vec_push(&probes->list, added);
	*event = added.event;
	return NULL;
}

static struct error *place(struct probe *probe)
{
	SCOPED(words) option = {0};
	words_add(&option, "-e");
	words_add(&option, probe->event);
	bool exists = perf_accepts(&option);
	if (!probe->file)
		return exists ? NULL
		              : error_new(
					"%s: no such event; perf list names them, and a program's "
					"function is written as in ./app:serve",
					probe->event);
	/* It may be somebody's, or point into an older build. */
	if (exists)
		return error_new("%s exists already; give that name, or run: perf probe --del %s",
		                 probe->event, probe->event);

	SCOPED(words) command = probe_placing(probe);
	SCOPED(buffer) output = {0};
	probe->is_placed = program_succeeds(&command, &output);
	if (!probe->is_placed)
		return error_new("%s: cannot place %s: %.*s", probe->file, probe->event,
		                 SLICE_ARGS(perf_complaint(&output)));
	return NULL;
}

struct error *user_probes_place(struct user_probes *probes)
{
	VEC_EACH (probe, &probes->list)
		TRY(place(probe));
	return NULL;
}

void user_probes_remove(struct user_probes *probes)
{
	VEC_EACH (probe, &probes->list) {
		if (!probe->is_placed)
			continue;
		SCOPED(words) removal = probe_removal(probe);
		probe->is_placed = !program_succeeds(&removal, NULL);
	}
}
