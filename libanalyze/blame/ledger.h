/* Adds up time by who was doing what. */
#pragma once

#include "blame/history.h"
#include "blame/sites.h"
#include "profile/path_builder.h"

struct ledger_key {
	uint32_t owner; /* on whose account: the caller's to define, as is `detail` */
	uint32_t detail;
	thread_id thread; /* NO_THREAD for time that is nobody's */
	comm_id comm;
	stack_id stack;
	uint8_t state, reason;
	uint16_t depth; /* the ledger sets it */
};

struct ledger_entry {
	struct ledger_key key; /* with the leading thread and the representative stack */
	uint64_t ns;
	uint64_t sample_weight;
	uint64_t lead_ns; /* by which its thread outweighs the others */
	uint32_t run;     /* of CPU samples: the entry whose time they share. Otherwise NO_ID */
	bool is_several;
};

struct ledger {
	struct history *history;
	struct sites *sites;
	enum root_frame identity; /* threads that it would name alike share their entries */
	enum site_depth depth;
	VEC(struct ledger_entry) entries;
	struct interner keys;
};

static inline struct ledger ledger_empty(struct history *history, struct sites *sites,
                                         enum root_frame identity, enum site_depth depth)
{
	return (struct ledger){
		.history = history, .sites = sites, .identity = identity, .depth = depth};
}

void ledger_deinit(struct ledger *ledger);

/* The key of a piece, on nobody's account yet. */
struct ledger_key ledger_key_of(struct ledger *ledger, const struct piece *piece);

/* Equal for threads that share their entries, if they have one name. */
uint32_t ledger_identity(const struct ledger *ledger, thread_id thread);

/* Returns the entry's index. */
uint32_t ledger_add(struct ledger *ledger, struct ledger_key key, uint64_t ns);

/* The same for time that another entry will count. It only helps to choose the leading thread. */
uint32_t ledger_note(struct ledger *ledger, struct ledger_key key, enum site_depth depth,
                     uint64_t ns);

/* Adds a piece `times` over, and notes the CPU samples that fell in it. */
void ledger_add_piece(struct ledger *ledger, struct ledger_key key, const struct piece *piece,
                      uint64_t times);

/*
 * Shares each sum of running time, to the nanosecond, among the samples that fell in it. Nothing
 * may be added afterwards.
 */
void ledger_settle(struct ledger *ledger);

/* The indexes of all entries, heaviest first and nobody's last. The caller frees them. */
uint32_t *ledger_ranking(const struct ledger *ledger) __attribute__((returns_nonnull));

struct actor ledger_actor(const struct ledger *ledger, const struct ledger_entry *entry);
struct activity ledger_activity(const struct ledger *ledger, const struct ledger_entry *entry);

/* The thread's name and frames. */
void ledger_push_frames(const struct ledger *ledger, const struct ledger_entry *entry,
                        struct path_builder *builder);

/* A thread under its last name. */
struct actor thread_actor(const struct trace *trace, thread_id id);
