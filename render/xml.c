#include "render/xml.h"

#include <ctype.h>
#include <libxml/xmlwriter.h>
#include <math.h>

#include "base/text.h"

struct xml {
	xmlTextWriter *writer;
	struct buffer formatted, printable;
};

/* Since writes never fail, libxml2 can fail only for lack of memory. */
static void check(int status)
{
	if (status < 0)
		memory_exhausted();
}

/* Hides a failure, which libxml2 would print; whoever closes the stream reports it. */
static int write_bytes(void *out, const char *bytes, int length)
{
	fwrite(bytes, 1, length, out);
	return length;
}

bool xml_knows_encoding(const char *encoding)
{
	/* The declaration allows fewer names than iconv does. */
	for (const char *c = encoding; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("._-", *c))
			return false;
	if (!isalpha((unsigned char)*encoding))
		return false;
	xmlCharEncodingHandler *handler = xmlFindCharEncodingHandler(encoding);
	if (handler)
		xmlCharEncCloseFunc(handler);
	return handler != NULL;
}

struct xml *xml_begin(FILE *out, const char *encoding)
{
	struct xml *xml = NEW(struct xml);
	xml->writer = xmlNewTextWriter(xmlOutputBufferCreateIO(write_bytes, NULL, out, NULL));
	check(xmlTextWriterStartDocument(xml->writer, NULL, encoding ?: "UTF-8", NULL));
	return xml;
}

void xml_finish(struct xml *xml)
{
	check(xmlTextWriterEndDocument(xml->writer));
	xmlFreeTextWriter(xml->writer);
	buffer_deinit(&xml->formatted);
	buffer_deinit(&xml->printable);
	free(xml);
}

void xml_open(struct xml *xml, const char *element)
{
	check(xmlTextWriterStartElement(xml->writer, BAD_CAST element));
}

void xml_close(struct xml *xml)
{
	check(xmlTextWriterEndElement(xml->writer));
}

void xml_newline(struct xml *xml)
{
	check(xmlTextWriterWriteRaw(xml->writer, BAD_CAST "\n"));
}

void xml_close_line(struct xml *xml)
{
	xml_close(xml);
	xml_newline(xml);
}

static const xmlChar *printable(struct xml *xml, struct slice bytes)
{
	buffer_truncate(&xml->printable, 0);
	text_append_printable(&xml->printable, bytes);
	return BAD_CAST buffer_string(&xml->printable);
}

static PRINTF(2, 0) struct slice formatted(struct xml *xml, const char *format, va_list values)
{
	buffer_truncate(&xml->formatted, 0);
	buffer_vprintf(&xml->formatted, format, values);
	return buffer_slice(&xml->formatted);
}

void xml_attribute(struct xml *xml, const char *name, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	const xmlChar *value = printable(xml, formatted(xml, format, values));
	va_end(values);
	check(xmlTextWriterWriteAttribute(xml->writer, BAD_CAST name, value));
}

void xml_number(struct xml *xml, const char *name, double value)
{
	/* A picture has tens of thousands of numbers, and printf would take longer than all else.
	 */
	char text[32], *at = text + sizeof text;
	unsigned long long hundredths = llround(fabs(value) * 100);
	*--at = '\0';
	if (hundredths % 100) {
		*--at = (char)('0' + hundredths % 10);
		*--at = (char)('0' + hundredths / 10 % 10);
		*--at = '.';
	}
	unsigned long long whole = hundredths / 100;
	do
		*--at = (char)('0' + whole % 10);
	while (whole /= 10);
	if (value < 0 && hundredths)
		*--at = '-';
	check(xmlTextWriterWriteAttribute(xml->writer, BAD_CAST name, BAD_CAST at));
}

void xml_text(struct xml *xml, struct slice bytes)
{
	check(xmlTextWriterWriteString(xml->writer, printable(xml, bytes)));
}

void xml_printf(struct xml *xml, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	xml_text(xml, formatted(xml, format, values));
	va_end(values);
}

void xml_source(struct xml *xml, const char *source)
{
	check(xmlTextWriterWriteCDATA(xml->writer, BAD_CAST source));
}
