/* Turns a lock's tallies into the lists of a report. */
#pragma once

#include "analyses/tally.h"
#include "model/lock_report.h"

void list_shares(const struct tally *tally, struct lock_shares *shares);

/* Fills a lock's holders from what was charged to each thread. */
void list_holders(const struct tally *charges, enum root_frame identity, enum site_depth depth,
                  struct lock *lock);

void fold_holders(const struct tally *charges, const char *lock_name, struct line_builder *builder);
