#include "parsers/input_kind.h"
#include "parsers/words.h"
#include "rows.h"

/* The first lines decide between the two readers. A server's own may begin with a long banner. */
enum { TABLE_TRIAL_BYTES = 16 << 10, LINES_TRIAL_BYTES = 1 << 20 };

static bool is_table(struct slice text, const char *renames)
{
	SCOPED(request_log) table = {0}, lines = {0};
	SCOPED(log_rows) as_table = {.log = &table, .renames = renames}, as_lines = {.log = &lines};
	read_log_table(&as_table, NULL,
	               (struct slice){text.data, MIN(text.length, TABLE_TRIAL_BYTES)}, NULL);
	if (table.requests.count > as_table.failed)
		return true;
	read_log_lines(&as_lines, NULL,
	               (struct slice){text.data, MIN(text.length, LINES_TRIAL_BYTES)}, NULL);
	return !lines.requests.count && (table.requests.count || !as_lines.is_recognised);
}

/* `columns` either lists a table's columns in order, or renames some. */
static struct error *layout_of_option(const char *columns, struct log_layout *layout)
{
	struct slice names[MAX_LOG_COLUMNS];
	struct fields fields = {names, 0};
	if (strchr(columns, '='))
		return layout_rename(layout, fields, columns);
	for (struct slice rest = slice_of(columns); rest.length && fields.count < MAX_LOG_COLUMNS;)
		names[fields.count++] = slice_split(&rest, ',');
	*layout = layout_of_header(fields);
	return layout_check(layout);
}

static struct error *map_text(struct input *input, enum input_kind *kind, struct slice *text)
{
	TRY(input_identify(input, kind));
	TRY(input_map(input, text));
	/* logrotate's copytruncate can leave a hole of zeros at the start. */
	for (; *kind == INPUT_BINARY && text->length && !text->data[0];
	     *text = slice_from(*text, 1))
		if (text->length > 1 && isprint((unsigned char)text->data[1]))
			*kind = INPUT_OTHER_TEXT;
	/* A line with a time and an id may pass for one of a capture's, so those get their chance.
	 */
	if (*kind != INPUT_OTHER_TEXT && *kind != INPUT_FOLDED && *kind != INPUT_JSON &&
	    *kind != INPUT_PERF_SCRIPT)
		return input_wrong_kind(input, *kind, "a log of requests");
	*text = without_bom(*text);
	return input_damage(input) ? error_new("%s: %s", input_name(input), input_damage(input))
	                           : NULL;
}

struct error *request_log_read(struct input *input, struct log_choices choices,
                               struct request_log *log)
{
	struct log_layout given;
	struct error *misuse = choices.columns ? layout_of_option(choices.columns, &given) : NULL;
	if (misuse) {
		misuse->is_usage = true;
		return error_prefix(misuse, "--columns");
	}
	bool has_order = choices.columns && !strchr(choices.columns, '=');
	if (has_order && choices.pattern)
		return error_usage(
			"--log-format gives the order, so --columns can only rename, as in end=ts");
	enum input_kind kind;
	struct slice text;
	TRY(map_text(input, &kind, &text));

	SCOPED(log_rows) rows = {.log = log, .renames = has_order ? NULL : choices.columns};
	if (has_order || (!choices.pattern && kind != INPUT_JSON && is_table(text, rows.renames)))
		read_log_table(&rows, has_order ? &given : NULL, text, input);
	else
		read_log_lines(&rows, choices.pattern, text, input);
	if (kind == INPUT_JSON && !rows.is_recognised && !has_order && !choices.pattern)
		return error_new("%s: is JSON, but no line of it is a whole object; rewrite it "
		                 "with jq -c '.[]'",
		                 input_name(input));
	return error_prefix(log_rows_finish(&rows), "%s", input_name(input));
}
