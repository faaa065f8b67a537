/* Adds up time by who was doing what. */
#pragma once

#include "analyses/line_builder.h"
#include "trace/history.h"
#include "trace/sites.h"

struct tally_key {
	/* These three are the caller's to define. Entries that differ in them stay apart. */
	uint32_t owner, detail;
	uint8_t outcome;

	uint8_t state, reason;
	uint8_t depth;    /* the tally sets it */
	thread_id thread; /* NO_THREAD for time that is nobody's */
	comm_id comm;
	stack_id stack;
};

struct tally_entry {
	struct tally_key key; /* with the leading thread and the representative stack */
	uint64_t ns;
	uint64_t sample_weight;
	uint64_t lead_ns; /* by which its thread outweighs the others */
	uint32_t run;     /* of CPU samples: the entry whose time they share. Otherwise NO_ID */
	bool is_several;
};

struct tally {
	struct history *history;
	struct sites *sites;
	enum root_frame identity; /* threads that it would name alike share their entries */
	enum site_depth depth;
	VEC(struct tally_entry) entries;
	struct interner keys;
};

static inline struct tally tally_empty(struct history *history, struct sites *sites,
                                       enum root_frame identity, enum site_depth depth)
{
	return (struct tally){
		.history = history, .sites = sites, .identity = identity, .depth = depth};
}

void tally_deinit(struct tally *tally);

/* The key of what a thread did in a slice. */
struct tally_key tally_key_of(struct tally *tally, const struct time_slice *slice);

/* Equal for threads that share their entries, if they have one name. */
uint32_t tally_identity(const struct tally *tally, thread_id thread);

/* Returns the entry's index. */
uint32_t tally_add(struct tally *tally, struct tally_key key, uint64_t ns);

/* Finds or makes an entry without adding to its time; `ns` only helps to choose its thread. */
uint32_t tally_note(struct tally *tally, struct tally_key key, enum site_depth depth, uint64_t ns);

/* CPU samples of one stack: about how long they stand for, and the sum of their periods. */
struct weighed_sample {
	stack_id stack;
	uint64_t ns, weight;
};

/* Gives them a share of the running time of entry `run`, whose key is `key`. */
void tally_add_sample(struct tally *tally, uint32_t run, struct tally_key key,
                      struct weighed_sample sample);

/* Adds a slice once for each of `times` threads that it held up, with its CPU samples. */
void tally_add_slice(struct tally *tally, struct tally_key key, const struct time_slice *slice,
                     uint64_t times);

/*
 * Shares each sum of running time, to the nanosecond, among the samples that fell in it. Nothing
 * may be added afterwards.
 */
void tally_settle(struct tally *tally);

/* The indexes of all entries, heaviest first and nobody's last. The caller frees them. */
uint32_t *tally_ranking(const struct tally *tally) __attribute__((returns_nonnull));

struct actor tally_actor(const struct tally *tally, const struct tally_entry *entry);
struct activity tally_activity(const struct tally *tally, const struct tally_entry *entry);

/* The thread's name and frames. */
void tally_push_frames(const struct tally *tally, const struct tally_entry *entry,
                       struct line_builder *builder);
