/* Call frame information, reduced to one small rule per address and cached. */
#pragma once

#include "expression.h"
#include "finder.h"

enum rule_kind {
	RULE_UNMAPPED,  /* no code is known at the address */
	RULE_NONE,      /* there is code, but no call frame information */
	RULE_VDSO,      /* likewise, in the vdso */
	RULE_OUTERMOST, /* the function has no caller */
	RULE_OFFSETS,   /* nearly all frames: a register plus an offset, and saved registers */
	RULE_GENERAL,   /* it has expressions too */
};

/* Where the caller's value of a register is. */
struct saved_register {
	uint32_t number;
	int32_t offset; /* from the CFA */
};

struct computed_register {
	uint32_t number;
	bool is_value; /* the expression gives the value, not its address */
	struct expression expression;
};

struct rule {
	enum rule_kind kind;
	bool is_signal_frame;
	uint8_t cfa_register, return_register;
	uint8_t saved_count, computed_count;
	uint64_t cfa_offset;
	struct expression cfa_expression; /* if it has operations, it gives the CFA */
	const struct computed_register *computed;
	struct saved_register saved[];
};

enum { RECENT_RULES = 4096 };

struct rules {
	struct finder *finder;
	struct recent_rule {
		uint64_t address;
		uint32_t epoch;
		const struct rule *rule;
	} * recent;
	VEC(struct image_rules) of_image; /* by the image's id */
	struct arena arena;
};

void rules_deinit(struct rules *rules);

const struct rule *rules_in_file(struct rules *rules, struct binary *binary, uint64_t offset);

/* The slow half of rules_at(). */
const struct rule *rules_look_up(struct rules *rules, const struct space *space, uint64_t address);

static inline struct recent_rule *rules_slot(struct rules *rules, uint32_t epoch, uint64_t address)
{
	return &rules->recent[(address ^ address >> 12 ^ epoch * UINT64_C(97)) % RECENT_RULES];
}

static inline const struct rule *rules_at(struct rules *rules, const struct space *space,
                                          uint64_t address)
{
	if (rules->recent) {
		const struct recent_rule *slot = rules_slot(rules, space->epoch, address);
		if (slot->address == address && slot->epoch == space->epoch)
			return slot->rule;
	}
	return rules_look_up(rules, space, address);
}

/* NULL if the rule does not save it at an offset. */
const struct saved_register *rule_saved(const struct rule *rule, unsigned number);
