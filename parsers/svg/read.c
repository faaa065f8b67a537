/*
 * One pass over the markup with libxml2's event parser. With no handlers for entities or for a DTD,
 * it has none to load or expand.
 */
#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <math.h>

#include "document.h"
#include "model/stored_profile.h"
#include "parsers/input_kind.h"

#define INFERNO_NAMESPACE "http://github.com/jonhoo/inferno"
enum { CHUNK = 1 << 18, MAX_NESTING = 256 };

/* Makes percentages with four decimals as coarse as pixels with two. */
enum { PERCENT_SCALE = 100 };

struct document {
	xmlParserCtxt *parser;
	struct error *error; /* the first */
	unsigned nesting;
	struct buffer *capture; /* takes the text of the innermost element, unless NULL */
	struct stored_profile stored;
	struct drawn_frames drawn;

	/* Of the frame being read. */
	bool has_title, has_rectangle;
	struct buffer title, label;
	struct drawn_frame frame;
};

struct element {
	const char *name;
	int attribute_count;
	const xmlChar **attributes; /* five each: name, prefix, namespace, value and its end */
};

static void document_deinit(struct document *document)
{
	/* The parser makes a document of its own to hold any entity that it meets. */
	xmlFreeDoc(document->parser->myDoc);
	xmlFreeParserCtxt(document->parser);
	error_destroy(document->error);
	buffer_deinit(&document->stored.unit);
	buffer_deinit(&document->stored.names);
	buffer_deinit(&document->stored.rows);
	vec_deinit(&document->drawn.list);
	arena_deinit(&document->drawn.text);
	buffer_deinit(&document->title);
	buffer_deinit(&document->label);
}

static void fail(struct document *document, struct error *error)
{
	if (document->error)
		error_destroy(error);
	else
		document->error =
			error_prefix(error, "line %d", xmlSAX2GetLineNumber(document->parser));
}

/* Empty if there is none. */
static struct slice attribute_of(const struct element *element, const char *space, const char *name)
{
	for (int i = 0; i < element->attribute_count; i++) {
		const xmlChar **fields = element->attributes + 5 * i;
		if (xmlStrEqual(fields[0], BAD_CAST name) && xmlStrEqual(fields[2], BAD_CAST space))
			return slice_between((const char *)fields[3], (const char *)fields[4]);
	}
	return slice_of("");
}

/* inferno gives positions as percentages, and exactly in attributes of its own. */
static double position_of(const struct element *element, const char *name, const char *exact_name)
{
	struct slice exact = attribute_of(element, INFERNO_NAMESPACE, exact_name);
	struct slice text = exact.length ? exact : attribute_of(element, NULL, name);
	AUTO_FREE char *copy = string_copy(text);
	double value = strtod(copy, NULL) * (slice_ends_with(text, "%") ? PERCENT_SCALE : 1);
	return isfinite(value) ? value : 0;
}

static void open_stored_profile(struct document *document, const struct element *element)
{
	struct slice text = attribute_of(element, NULL, "version");
	uint64_t version;
	if (document->stored.is_present)
		fail(document, error_new("it holds more than one profile"));
	else if (!parse_decimal(text, &version) || version != STORED_VERSION)
		fail(document, error_new("the stored profile has format version '%.*s', and this "
		                         "program reads version %d; use a newer offcpu-tools",
		                         (int)MIN(text.length, 20), text.data, STORED_VERSION));
	document->stored.is_present = true;
	document->stored.is_differential = slice_is(attribute_of(element, NULL, "columns"), "2");
	document->stored.is_reversed = slice_is(attribute_of(element, NULL, "reversed"), "true");
}

static void open_stored_element(struct document *document, const struct element *element)
{
	if (strcmp(element->name, "profile") == 0)
		open_stored_profile(document, element);
	else if (strcmp(element->name, "unit") == 0)
		document->capture = &document->stored.unit;
	else if (strcmp(element->name, "names") == 0)
		document->capture = &document->stored.names;
	else if (strcmp(element->name, "rows") == 0)
		document->capture = &document->stored.rows;
}

static bool can_be_frame(const char *element_name)
{
	return strcmp(element_name, "g") == 0 || strcmp(element_name, "a") == 0;
}

static void open_drawn_element(struct document *document, const struct element *element)
{
	/* An older flamegraph.pl opens a link after the title. */
	if (strcmp(element->name, "g") == 0) {
		document->has_title = document->has_rectangle = false;
	} else if (strcmp(element->name, "title") == 0) {
		document->has_title = true;
		document->has_rectangle = false;
		buffer_truncate(&document->title, 0);
		buffer_truncate(&document->label, 0);
		document->capture = &document->title;
	} else if (strcmp(element->name, "rect") == 0 && !document->has_rectangle) {
		document->has_rectangle = true;
		document->frame.x = position_of(element, "x", "x");
		document->frame.y = position_of(element, "y", "y");
		document->frame.width = position_of(element, "width", "w");
	} else if (strcmp(element->name, "text") == 0 && !document->label.length) {
		document->capture = &document->label;
	}
}

static void on_open(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *space,
                    int space_count, const xmlChar **spaces, int attribute_count, int default_count,
                    const xmlChar **attributes)
{
	struct document *document = context;
	struct element element = {(const char *)name, attribute_count, attributes};
	document->capture = NULL;
	if (++document->nesting > MAX_NESTING)
		fail(document, error_new("elements are nested more than %d deep", MAX_NESTING));
	else if (xmlStrEqual(space, BAD_CAST STORED_NAMESPACE))
		open_stored_element(document, &element);
	else if (!document->stored.is_present)
		open_drawn_element(document, &element);
}

static struct slice keep_text(struct document *document, const struct buffer *text)
{
	return (struct slice){arena_copy(&document->drawn.text, buffer_slice(text)), text->length};
}

static void on_close(void *context, const xmlChar *name, const xmlChar *prefix,
                     const xmlChar *space)
{
	struct document *document = context;
	document->nesting--;
	document->capture = NULL;
	if (!can_be_frame((const char *)name))
		return;
	if (document->has_title && document->has_rectangle) {
		document->frame.title = keep_text(document, &document->title);
		document->frame.label = keep_text(document, &document->label);
		vec_push(&document->drawn.list, document->frame);
	}
	document->has_title = document->has_rectangle = false;
}

static void on_text(void *context, const xmlChar *text, int length)
{
	struct document *document = context;
	if (document->capture)
		buffer_append(document->capture, (struct slice){(const char *)text, length});
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libxml2 sets the signature */
static void on_entity(void *context, const xmlChar *name, int type, const xmlChar *public_id,
                      const xmlChar *system_id, xmlChar *content)
{
	struct document *document = context;
	fail(document, error_new("it declares an XML entity, which no flame graph does"));
	xmlStopParser(document->parser);
}

/* The constness of the second argument depends on libxml2's version, hence the cast below. */
static void on_problem(void *context, const xmlError *problem)
{
	if (problem->level < XML_ERR_FATAL && problem->code != XML_WAR_UNDECLARED_ENTITY)
		return;
	struct slice message = slice_of(problem->message ?: "");
	fail(context, error_new("the XML is damaged or cut short: %.*s",
	                        (int)strcspn(message.data, "\n"), message.data));
}

/* libxml2 prints some failures of character conversion that it also reports properly. */
static void ignore_message(void *context, const char *format, ...)
{
}

/* XML allows nothing before its declaration, but a file that was pasted often has something. */
static struct error *skip_opening_blanks(struct input *input)
{
	struct slice window;
	TRY(input_peek(input, CHUNK, &window));
	size_t length = window.length - without_bom(window).length;
	while (length < window.length &&
	       (is_blank(window.data[length]) || window.data[length] == '\n'))
		length++;
	input_consume(input, length);
	return NULL;
}

static struct error *parse(struct input *input, struct document *document)
{
	TRY(skip_opening_blanks(input));
	struct slice window;
	do {
		TRY(input_peek(input, CHUNK, &window));
		int length = (int)MIN(window.length, CHUNK);
		int status = xmlParseChunk(document->parser, window.data, length, !length);
		if (status != XML_ERR_OK && !document->parser->wellFormed)
			fail(document, error_new("the XML is damaged"));
		input_consume(input, length);
	} while (window.length && !document->error);
	if (document->nesting)
		fail(document, error_new("the XML is damaged or cut short"));
	return error_prefix(MOVE(document->error), "%s", input_name(input));
}

struct error *svg_read(struct input *input, struct profile *profile, struct findings *findings)
{
	xmlSAXHandler handlers = {
		.initialized = XML_SAX2_MAGIC,
		.startElementNs = on_open,
		.endElementNs = on_close,
		.characters = on_text,
		.ignorableWhitespace = on_text,
		.cdataBlock = on_text,
		.entityDecl = on_entity,
		.serror = (xmlStructuredErrorFunc)on_problem,
	};
	xmlSetGenericErrorFunc(NULL, ignore_message);
	SCOPED(document) document = {0};
	document.parser = xmlCreatePushParserCtxt(&handlers, &document, NULL, 0, NULL);
	if (!document.parser)
		memory_exhausted();
	xmlCtxtUseOptions(document.parser, XML_PARSE_NONET);
	TRY(parse(input, &document));

	const char *file = input_name(input);
	return error_prefix(document.stored.is_present
	                            ? read_stored_profile(&document.stored, profile)
	                            : read_drawn_frames(&document.drawn, file, profile, findings),
	                    "%s", file);
}
