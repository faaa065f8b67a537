/* What the timeline and the histogram share: a static SVG in the reader's light or dark theme. */
#pragma once

#include "model/interval.h"
#include "render/xml.h"

enum {
	CHART_WIDTH = 1200,
	CHART_MARGIN = 20,
	CHART_LINE_HEIGHT = 18,
	CHART_HEADER_HEIGHT = 62, /* the title and the subtitle */
};

/*
 * Elements are styled by class. For shapes there is each shade_name(), "band" and "hover"; for
 * lines "rule" and "mark"; for text "faint", "strong", "small", "middle" and "end".
 */
struct xml *chart_begin(FILE *out, double height, const char *title, const char *subtitle);

/* These leave the element open, for more attributes or a tooltip. */
void chart_open_text(struct xml *xml, const char *class, double x, double y);
void chart_open_rect(struct xml *xml, const char *class, double x, double y, double width,
                     double height);

void chart_text(struct xml *xml, const char *class, double x, double y, const char *text);
void chart_line(struct xml *xml, const char *class, double x1, double y1, double x2, double y2);
void chart_tooltip(struct xml *xml, const char *format, ...) PRINTF(2, 3);

/* Text cut to about `width` pixels, left open. */
void chart_open_label(struct xml *xml, const char *class, double x, double y, const char *text,
                      double width);

/* An estimate that errs on the wide side, since the reader's font is not known. */
double chart_text_width(const char *text);
