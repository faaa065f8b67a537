/* Waits for another program that did not end: signs of a hang, whose culprit does not show. */
#pragma once

#include "analyses/delays/delays.h"

/*
 * Adds a finding if a server took a selected thread's request and went back to sleep. Both look
 * idle, but the server may be waiting for a lock that was never released in the capture.
 */
void report_unanswered_requests(struct delays *delays, struct findings *findings);

/* Adds one if a selected thread ended in a write that nobody read. `yes | make` does so too. */
void report_unread_output(struct delays *delays, struct findings *findings);
