/* From a sample's raw addresses to a stack id while reading, and from the id to names afterwards.
 */
#pragma once

#include "model/capture_info.h"
#include "model/findings.h"
#include "model/stack.h"
#include "symbols/pack.h"
#include "symbols/settings.h"

struct snapshot_process;
struct snapshot_thread;
struct stacks;

/* Borrows `info`. Fails if a file or directory that the user named is unusable. */
struct error *stacks_create(const struct capture_info *info, const struct symbol_settings *settings,
                            struct stacks **ret);
void stacks_destroy(struct stacks *stacks);
DEFINE_OWNED(stacks)

/* Takes every event that is no sample or switch, to follow address spaces and deferred stacks. */
void stacks_follow(struct stacks *stacks, const struct event *event);

/* Unwinds if need be, but names nothing. NO_STACK if the sample has none. */
stack_id stacks_intern(struct stacks *stacks, const struct event *sample);

/* The same for a thread of a snapshot. Call it after the last event, and before any names. */
stack_id stacks_intern_sleeper(struct stacks *stacks, const struct snapshot_process *process,
                               const struct snapshot_thread *thread);

/*
 * A stack whose user half is deferred gets a new id each time. Once that half has come, this gives
 * the id that all equal stacks share. Any other id is returned as it is.
 */
stack_id stacks_settled(struct stacks *stacks, stack_id id);
bool stacks_have_deferred(const struct stacks *stacks);

/* Cached. Call it only after the last event. NO_STACK gives no frames. */
struct stack stacks_resolve(struct stacks *stacks, stack_id id);

/* The same for the kernel's frames alone. It opens no user binary, and may be called at any time.
 */
struct frames stacks_resolve_kernel(struct stacks *stacks, stack_id id);

/*
 * The variable at `address` in the kernel, or in the process where stack `seen_from` was taken:
 * "cache_mutex", "table+0x40". NULL if there is none. Call it only after the last event.
 */
const char *stacks_data_symbol(struct stacks *stacks, stack_id seen_from, uint64_t address);

/*
 * "cache.c:42" for one of the user frames that stacks_resolve() gives. NULL without debug
 * information, or if the labels have lines already.
 */
const char *stacks_source_line(struct stacks *stacks, stack_id id, uint32_t user_depth);

/* What the machine code at its innermost user address does, as far as that shows without a name. */
bool stacks_code_spins(struct stacks *stacks, stack_id id);
bool stacks_code_collects(struct stacks *stacks, stack_id id);

/* A number that is equal for stacks with one innermost user instruction; NO_ID if none is known. */
uint32_t stacks_leaf(struct stacks *stacks, stack_id id);

/* A small number that is equal for stacks with the same kernel half. */
uint32_t stacks_kernel_half(const struct stacks *stacks, stack_id id);

/* Equal for stacks that were taken in one address space. */
uint32_t stacks_space(const struct stacks *stacks, stack_id id);

/* Whether that process maps a file whose base name contains `part`. Text captures never say so. */
bool stacks_process_maps(const struct stacks *stacks, stack_id seen_from, const char *part);

/* Equal for processes of one executable file, taken to be their lowest mapping; or NULL. */
const void *stacks_executable(const struct stacks *stacks, stack_id seen_from);

/* Notes that the output rests on a stack by `amount`, in any one unit. */
void stacks_account(struct stacks *stacks, stack_id id, uint64_t amount);

/* What findings call the amounts: "samples", or by default "time". */
void stacks_set_unit(struct stacks *stacks, const char *unit);

/* Which halves of the stacks the output depends on. */
enum stack_half { STACK_USER = 1, STACK_KERNEL = 2 };

/* Adds the findings about names and depth that matter to the accounted stacks. */
void stacks_report(struct stacks *stacks, unsigned halves, struct findings *findings);

struct pack_summary {
	uint64_t files, bytes;
	uint64_t left_out; /* binaries that a stack touches, but that were not found */
};

/* Adds every file that names or unwinds any interned stack, or that named a variable. */
struct error *stacks_pack(struct stacks *stacks, struct pack *pack, struct pack_summary *summary);
