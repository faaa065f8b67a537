#include "layout.h"

#include "base/text.h"

enum { LINE_WIDTH = 100 };

void write_wrapped(FILE *out, const char *label, int indent, const char *text)
{
	size_t column = MAX((size_t)indent, text_width(slice_of(label)));
	fprintf(out, "%s%*s", label, (int)(column - text_width(slice_of(label))), "");
	bool is_first = true;
	for (struct slice rest = slice_of(text); rest.length; is_first = false) {
		struct slice word = slice_split(&rest, ' ');
		if (!is_first && column + 1 + text_width(word) > LINE_WIDTH) {
			fprintf(out, "\n%*s", indent, "");
			column = indent;
		} else if (!is_first) {
			fputc(' ', out);
			column++;
		}
		fwrite(word.data, 1, word.length, out);
		column += text_width(word);
	}
	fputc('\n', out);
}

void write_command(FILE *out, const char *label, int indent, const char *command)
{
	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, slice_of(command));
	fprintf(out, "%-*s%s\n", indent, label, buffer_string(&printable));
}

void flush_wrapped(FILE *out, const char *label, int indent, struct buffer *line)
{
	if (line->length)
		write_wrapped(out, label, indent, line->data);
	buffer_truncate(line, 0);
}

void write_findings(FILE *out, const struct findings *findings, int indent)
{
	VEC_EACH (finding, &findings->list) {
		SCOPED(buffer) text = {0};
		text_append_printable(&text, slice_of(finding->message));
		buffer_printf(&text, " [%s]", finding->id);
		write_wrapped(out, "Limit", indent, text.data);
		if (findings_shows_fix(findings, finding))
			write_command(out, "  fix", indent, finding->fix);
	}
}
