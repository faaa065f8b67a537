/* Turns a lock's ledgers into the lists of a report. */
#pragma once

#include "base/lock_report.h"
#include "ledger.h"

void list_shares(const struct ledger *ledger, struct lock_shares *shares);

/* Fills a lock's holders from what was charged to each thread. */
void list_holders(const struct ledger *charges, enum root_frame identity, enum site_depth depth,
                  struct lock *lock);

void fold_holders(const struct ledger *charges, const char *lock_name,
                  struct path_builder *builder);
