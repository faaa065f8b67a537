/*
 * A server that takes a request and goes back to sleep looks idle, and so does its client. It may
 * be waiting for a lock that was never released in the capture, which therefore names no holder.
 */
#pragma once

#include "analyses/delays/delays.h"

/* Adds a finding if selected threads were still waiting for such answers at the end. */
void report_unanswered_requests(struct delays *delays, struct findings *findings);
