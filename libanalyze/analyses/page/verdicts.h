#pragma once

#include "analyses/page.h"

/* Copies what the wait graph says to each wait and run that the page keeps whole. */
void page_add_verdicts(struct graph *graph, struct page *page);
