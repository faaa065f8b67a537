/* Puts the page together. All that comes from a capture is in its JSON, and none in its markup. */
#include <inttypes.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "../embed.h"
#include "../flame/component.h"
#include "base/text.h"
#include "data.h"

EMBED_TEXT(page_style, "render/html/page/style.css");

/* Each module comes after those that it needs as it loads. */
// clang-format off
#define PAGE_MODULES(EACH) \
	EACH(capture) EACH(slice) EACH(view) EACH(rows) EACH(strips) EACH(drawing) EACH(widgets) \
	EACH(timeline) EACH(details) EACH(gestures) EACH(profiles) EACH(flame) EACH(locks) \
	EACH(latency) EACH(topics) EACH(page) EACH(main)
// clang-format on
#define EMBED_MODULE(name) EMBED_TEXT(page_module_##name, "render/html/page/" #name ".js");
#define LIST_MODULE(name) page_module_##name,
PAGE_MODULES(EMBED_MODULE)
EMBED_MODULE(diff)

void append_json(struct buffer *data, struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
	if (!text)
		memory_exhausted();
	for (const char *angle; (angle = strchr(text, '<')); text = angle + 1) {
		buffer_append(data, (struct slice){text, angle - text});
		buffer_puts(data, "\\u003c");
	}
	buffer_puts(data, text);
	json_object_put(value);
}

void html_append_capture(struct buffer *data, const struct capture_info *info,
                         const struct page *page, const struct lock_report *locks)
{
	struct json_object *capture = json_object_new_object();
	json_set_text(capture, "name", info->name);
	json_set_text(capture, "host", info->hostname);
	json_set_text(capture, "kernel", info->kernel_release);
	json_set_text(capture, "origin", format_short("%" PRIu64, page->start).text);
	json_set_count(capture, "length", page->end - page->start);
	struct json_object *losses = json_add_array(capture, "losses");
	VEC_EACH (loss, &page->losses) {
		if (loss->end < page->start || loss->start > page->end)
			continue;
		struct json_object *item = json_append_object(losses);
		json_set_count(item, "start", page_time(page, loss->start));
		json_set_count(item, "end", page_time(page, MAX(loss->start, loss->end)));
		json_set_id(item, "cpu", loss->cpu);
	}
	struct json_object *rules = json_add_array(capture, "rules");
	for (enum wait_rule rule = 0; rule < WAIT_RULE_COUNT; rule++)
		json_append(rules, json_text(wait_rules[rule].name));
	struct json_object *causes = json_add_array(capture, "causes");
	for (enum cause_kind kind = 0; kind < CAUSE_KIND_COUNT; kind++)
		json_append(causes, json_text(cause_kind_name(kind)));
	set_locks(capture, locks);
	set_histograms(capture, page);

	append_json(data, capture);
	buffer_truncate(data, data->length - 1);
	append_tracks(data, page);
	buffer_putc(data, '}');
}

static struct json_object *report_json(const struct html_report *report)
{
	struct json_object *data = json_object_new_object();
	json_add_array(data, "overviews");
	if (report->requests)
		set_requests(data, report->requests);
	else
		set_diagnoses(data, report);
	json_set_findings(data, report->findings);
	json_set_text(data, "threadOptions", report->thread_options);
	json_set_text(data, "stackOptions", report->stack_options);
	json_set_text(data, "inputArguments", report->input_arguments);
	json_set_flag(data, "limitsTime", report->limits_time);
	json_set(data, "flameSettings", viewer_time_settings());
	return data;
}

static void append_theme(struct buffer *sheet, const struct theme *theme)
{
	viewer_append_theme(sheet, ":root", theme, theme == &dark_theme);
	buffer_puts(sheet, ":root {");
	for (int shade = 0; shade < SHADE_COUNT; shade++)
		buffer_printf(sheet, " --shade-%d: #%06x;", shade, theme->states[shade]);
	buffer_puts(sheet, " }\n");
}

static void write_style(FILE *out, const char *nonce)
{
	SCOPED(buffer) sheet = {0};
	append_theme(&sheet, &light_theme);
	buffer_puts(&sheet, "@media (prefers-color-scheme: dark) {\n");
	append_theme(&sheet, &dark_theme);
	buffer_puts(&sheet, "}\n");
	viewer_append_rules(&sheet);
	fprintf(out, "<style nonce=\"%s\">\n%s%s</style>\n", nonce, sheet.data, page_style);
}

static void write_script(FILE *out, const char *nonce, const char *const *modules, size_t count)
{
	SCOPED(buffer) script = {0};
	viewer_append_script(&script, modules, count);
	fprintf(out, "<script nonce=\"%s\">\n%s</script>\n", nonce, script.data);
}

static void write_data(FILE *out, const char *id, struct slice json)
{
	fprintf(out, "<script type=\"application/json\" id=\"%s\">", id);
	fwrite(json.data, 1, json.length, out);
	fputs("</script>\n", out);
}

static void write_document(FILE *out, struct json_object *report, struct slice capture_data,
                           const char *const *modules, size_t count)
{
	SCOPED(buffer) data = {0};
	append_json(&data, report);
	/* A digest of the data is the same on every run, yet no name in the data can foretell it.
	 */
	XXH128_hash_t digest = XXH3_128bits_withSeed(
		data.data, data.length, XXH3_64bits(capture_data.data, capture_data.length));
	struct short_text nonce =
		format_short("%016" PRIx64 "%016" PRIx64, digest.high64, digest.low64);

	fprintf(out,
	        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	        "script-src 'nonce-%s'; style-src 'nonce-%s'; base-uri 'none'; form-action "
	        "'none'\">\n"
	        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	        "<title>offcpu-tools report</title>\n",
	        nonce.text, nonce.text);
	write_style(out, nonce.text);
	fputs("<body>\n<noscript>This report needs scripts. Where a site shows attachments without "
	      "them, save the file and open it.</noscript>\n",
	      out);
	write_data(out, "report", buffer_slice(&data));
	write_data(out, "capture", capture_data);
	write_script(out, nonce.text, modules, count);
	fputs("</html>\n", out);
}

void html_write(FILE *out, const struct html_report *report)
{
	static const char *const modules[] = {PAGE_MODULES(LIST_MODULE)};
	write_document(out, report_json(report), report->capture_data, modules, COUNT_OF(modules));
}

void write_diff_document(FILE *out, struct json_object *report)
{
	static const char *const modules[] = {page_module_widgets, page_module_topics,
	                                      page_module_diff};
	write_document(out, report, slice_of("null"), modules, COUNT_OF(modules));
}
