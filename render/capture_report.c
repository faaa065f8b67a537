#include "render/capture_report.h"

#include <inttypes.h>

#include "base/text.h"

static const struct {
	const char *key, *text;
} scopes[] = {
	[SCOPE_SYSTEM] = {"system", "the whole machine"},
	[SCOPE_SOME_CPUS] = {"some-cpus", "some CPUs only"},
	[SCOPE_TASKS] = {"tasks", "chosen processes"},
};

static uint64_t duration(const struct capture_summary *summary)
{
	return summary->end - summary->start;
}

static double rate(const struct capture_summary *summary, const struct event_source *source)
{
	return duration(summary) ? (double)source->samples * NS_PER_S / (double)duration(summary)
	                         : 0;
}

static const char *stack_kind(const struct event_source *source)
{
	if (source->dump_size)
		return "dwarf";
	return source->has_stacks ? "callchain" : "none";
}

static bool is_listed(const struct event_source *source)
{
	return !source->is_dummy || source->samples;
}

struct event_rows {
	const struct capture_summary *summary;
	VEC(const struct event_source *) sources;
	struct short_text rate;
};

static void fill_event_row(void *context, size_t row, struct cell *cells)
{
	struct event_rows *rows = context;
	const struct event_source *source = rows->sources.items[row];
	rows->rate = format_short("%.1f", rate(rows->summary, source));
	cells[0].text = source->name;
	cells[1].count = source->samples;
	cells[2] = (struct cell){.is_null = !duration(rows->summary), .text = rows->rate.text};
	cells[3].text = stack_kind(source);
}

static void write_events(FILE *out, const struct capture_summary *summary, enum table_format format)
{
	static const struct column columns[] = {
		{"name", "EVENT", CELL_TEXT},
		{"samples", "SAMPLES", CELL_COUNT},
		{"per_second", "PER SECOND", CELL_NUMBER},
		{"stacks", "STACKS", CELL_TEXT},
	};
	struct event_rows rows = {.summary = summary};
	VEC_EACH (source, &summary->info->sources)
		if (is_listed(source))
			vec_push(&rows.sources, source);
	table_write(out,
	            &(struct table){columns, COUNT_OF(columns), rows.sources.count, fill_event_row,
	                            &rows},
	            format);
	vec_deinit(&rows.sources);
}

void capture_report_write_tsv(FILE *out, const struct capture_summary *summary)
{
	write_events(out, summary, TABLE_TSV);
}

static PRINTF(3, 4) void write_field(FILE *out, const char *label, const char *format, ...)
{
	SCOPED(buffer) raw = {0};
	BUFFER_APPEND_ARGUMENTS(&raw, format);

	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, buffer_slice(&raw));
	fprintf(out, "%-10s %s\n", label, buffer_string(&printable));
}

static void join(struct buffer *out, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s%s", i ? " " : "", words[i]);
}

static void write_origin(FILE *out, const struct capture_info *info)
{
	write_field(out, "File", "%s (%s)", info->name, info->container);
	if (info->kernel_release)
		write_field(out, "Kernel", "%s", info->kernel_release);

	SCOPED(buffer) machine = {0};
	buffer_puts(&machine, info->arch ?: "unknown");
	if (info->cpu_count)
		buffer_printf(&machine, ", %" PRIu32 " CPU%s", info->cpu_count,
		              info->cpu_count == 1 ? "" : "s");
	if (info->hostname && *info->hostname)
		buffer_printf(&machine, ", host %s", info->hostname);
	write_field(out, "Machine", "%s", machine.data);

	SCOPED(buffer) line = {0};
	join(&line, info->command_line.items, info->command_line.count);
	if (line.length)
		write_field(out, "Recorded", "%s", line.data);
	write_field(out, "Scope", "%s%s", scopes[info->scope].text,
	            info->has_switch_records ? ", with switch records" : "");
}

static void write_contents(FILE *out, const struct capture_summary *summary)
{
	if (duration(summary))
		write_field(out, "Duration", "%s, from %s to %s",
		            format_duration(duration(summary)).text,
		            format_timestamp(summary->start).text,
		            format_timestamp(summary->end).text);
	double span = (double)states_sum(summary->ns);
	if (span > 0) {
		write_field(out, "Threads", "%s, of which %s silent throughout",
		            format_count(summary->threads).text,
		            format_count(summary->silent_threads).text);
		write_field(out, "Time",
		            "%s running, %s runnable, %s blocked, %s unsplit, %s uncertain",
		            format_share((double)summary->ns[STATE_RUNNING], span).text,
		            format_share((double)states_runnable(summary->ns), span).text,
		            format_share((double)summary->ns[STATE_BLOCKED], span).text,
		            format_share((double)summary->ns[STATE_UNSPLIT], span).text,
		            format_share((double)summary->ns[STATE_UNCERTAIN], span).text);
	}
	if (summary->info->lost_records)
		write_field(out, "Lost", "%s records",
		            format_count(summary->info->lost_records).text);

	SCOPED(buffer) commands = {0};
	join(&commands, summary->commands.items, summary->commands.count);
	write_field(out, "Supports", "%s", commands.data ?: "no other command");
}

void capture_report_write_text(FILE *out, const struct capture_summary *summary)
{
	write_origin(out, summary->info);
	write_contents(out, summary);
	fputc('\n', out);
	write_events(out, summary, TABLE_TEXT);
	fputc('\n', out);

	const struct findings *findings = summary->findings;
	if (!findings->list.count)
		write_field(out, "Findings", "none");
	VEC_EACH (finding, &findings->list) {
		write_field(out, "Finding", "%s [%s]", finding->message, finding->id);
		if (findings_shows_fix(findings, finding))
			write_field(out, "  fix", "%s", finding->fix);
	}
}

static void set_words(struct json_object *object, const char *key, const char *const *words,
                      size_t count)
{
	struct json_object *array = json_add_array(object, key);
	for (size_t i = 0; i < count; i++)
		json_append(array, json_text(words[i]));
}

static void set_events(struct json_object *report, const struct capture_summary *summary)
{
	struct json_object *events = json_add_array(report, "events");
	VEC_EACH (source, &summary->info->sources) {
		if (!is_listed(source))
			continue;
		struct json_object *event = json_append_object(events);
		AUTO_FREE char *per_second = string_format("%.1f", rate(summary, source));
		json_set_text(event, "name", source->name);
		json_set_count(event, "samples", source->samples);
		json_set(event, "per_second",
		         json_object_new_double_s(rate(summary, source), per_second));
		json_set_text(event, "stacks", stack_kind(source));
	}
}

struct json_object *capture_report_json(const struct capture_summary *summary)
{
	const struct capture_info *info = summary->info;
	struct json_object *report = json_object_new_object();
	json_set_text(report, "file", info->name);
	json_set_text(report, "container", info->container);
	json_set_text(report, "kernel", info->kernel_release);
	json_set_text(report, "arch", info->arch);
	json_set_text(report, "hostname", info->hostname);
	json_set_text(report, "perf_version", info->perf_version);
	json_set(report, "cpus", info->cpu_count ? json_object_new_uint64(info->cpu_count) : NULL);
	set_words(report, "command_line", info->command_line.items, info->command_line.count);
	json_set_text(report, "scope", scopes[info->scope].key);
	json_set_count(report, "start_ns", summary->start);
	json_set_count(report, "duration_ns", duration(summary));
	set_events(report, summary);
	json_set_count(report, "lost_records", info->lost_records);
	json_set_count(report, "threads", summary->threads);
	json_set_count(report, "silent_threads", summary->silent_threads);
	json_set_count(report, "span_ns", states_sum(summary->ns));
	json_set_count(report, "unsplit_ns", summary->ns[STATE_UNSPLIT]);
	json_set_count(report, "uncertain_ns", summary->ns[STATE_UNCERTAIN]);
	set_words(report, "commands", summary->commands.items, summary->commands.count);

	json_set_findings(report, summary->findings);
	return report;
}
