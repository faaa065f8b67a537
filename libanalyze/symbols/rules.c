#include "rules.h"

#include "binary_files.h"
#include "debug_files.h"

#include <dwarf.h>

struct image_rules {
	bool is_open;
	Dwarf_CFI *eh_frame;
	struct int_map by_address; /* pointers to rules */
};

static const struct rule unmapped = {.kind = RULE_UNMAPPED}, no_rule = {.kind = RULE_NONE},
			 no_vdso_rule = {.kind = RULE_VDSO}, outermost = {.kind = RULE_OUTERMOST};

void rules_deinit(struct rules *rules)
{
	VEC_EACH (known, &rules->of_image) {
		if (known->eh_frame)
			dwarf_cfi_end(known->eh_frame);
		int_map_deinit(&known->by_address);
	}
	vec_deinit(&rules->of_image);
	free(rules->recent);
	arena_deinit(&rules->arena);
}

const struct saved_register *rule_saved(const struct rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].number == number)
			return &rule->saved[i];
	return NULL;
}

static const void *keep(struct rules *rules, const void *items, size_t count, size_t size)
{
	return arena_copy(&rules->arena, (struct slice){items, count * size});
}

/* A rule's registers while it is being made. */
struct draft {
	struct saved_register saved[REGISTER_COUNT];
	struct computed_register computed[REGISTER_COUNT];
	uint8_t saved_count, computed_count;
};

static bool is_cfa_offset(const Dwarf_Op *ops, size_t count, int32_t *offset)
{
	if (ops[0].atom != DW_OP_call_frame_cfa || count > 2 ||
	    (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return false;
	int64_t wide = count == 2 ? (int64_t)ops[1].number : 0;
	*offset = (int32_t)wide;
	return *offset == wide;
}

static bool is_cfa_itself(const Dwarf_Op *ops, size_t count)
{
	return count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
	       ops[1].atom == DW_OP_stack_value;
}

/* libdw calls some preserved registers undefined, so both kinds are left as they are. */
static void add_register(struct rules *rules, struct draft *draft, Dwarf_Frame *frame,
                         uint32_t number, bool is_stack_pointer)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	if (dwarf_frame_register(frame, (int)number, room, &ops, &count) != 0 || !count ||
	    (is_stack_pointer && is_cfa_itself(ops, count)))
		return;
	int32_t offset;
	if (is_cfa_offset(ops, count, &offset)) {
		draft->saved[draft->saved_count++] = (struct saved_register){number, offset};
		return;
	}
	unsigned last = ops[count - 1].atom;
	draft->computed[draft->computed_count++] = (struct computed_register){
		.number = number,
		.is_value = last == DW_OP_stack_value || last == DW_OP_regx,
		.expression = {keep(rules, ops, count, sizeof *ops), count},
	};
}

static bool is_undefined(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	return dwarf_frame_register(frame, number, room, &ops, &count) == 0 && !count && ops;
}

static const struct rule *reduce(struct rules *rules, Dwarf_Frame *frame, bool is_arm64)
{
	bool is_signal_frame;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	Dwarf_Op *cfa;
	size_t cfa_count;
	if (return_register < 0 || return_register >= REGISTER_COUNT ||
	    dwarf_frame_cfa(frame, &cfa, &cfa_count) != 0 || !cfa_count)
		return &no_rule;
	if (is_undefined(frame, return_register))
		return &outermost;

	struct draft draft = {0};
	for (uint32_t number = 0; number <= (is_arm64 ? ARM64_PC : X86_PC); number++)
		add_register(rules, &draft, frame, number,
		             number == (is_arm64 ? ARM64_SP : X86_SP));

	size_t saved_size = draft.saved_count * sizeof *draft.saved;
	struct rule *rule = arena_allocate(&rules->arena, sizeof *rule + saved_size);
	*rule = (struct rule){
		.is_signal_frame = is_signal_frame,
		.return_register = (uint8_t)return_register,
		.saved_count = draft.saved_count,
		.computed_count = draft.computed_count,
		.computed =
			keep(rules, draft.computed, draft.computed_count, sizeof *draft.computed),
	};
	memcpy(rule->saved, draft.saved, saved_size);
	if (cfa_count == 1 && cfa->atom == DW_OP_bregx && cfa->number < REGISTER_COUNT) {
		rule->cfa_register = (uint8_t)cfa->number;
		rule->cfa_offset = cfa->number2;
	} else {
		rule->cfa_expression =
			(struct expression){keep(rules, cfa, cfa_count, sizeof *cfa), cfa_count};
	}
	rule->kind =
		rule->cfa_expression.count || rule->computed_count ? RULE_GENERAL : RULE_OFFSETS;
	return rule;
}

static Dwarf_CFI *debug_frame(struct rules *rules, const struct binary *binary)
{
	Dwarf *dwarf = finder_dwarf(rules->finder, binary, binary->image, "frame");
	return dwarf ? dwarf_getcfi(dwarf) : NULL;
}

static const struct rule *read_rule(struct rules *rules, const struct binary *binary,
                                    Dwarf_CFI *eh_frame, uint64_t address)
{
	int architecture = binary->image->file->header.e_machine;
	if (architecture != EM_X86_64 && architecture != EM_AARCH64)
		return &no_rule;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (dwarf_cfi_addrframe(eh_frame, address, &frame) != 0 &&
	    dwarf_cfi_addrframe(debug_frame(rules, binary), address, &frame) != 0)
		return &no_rule;
	return reduce(rules, frame, architecture == EM_AARCH64);
}

const struct rule *rules_in_file(struct rules *rules, struct binary *binary, uint64_t offset)
{
	uint64_t address;
	const struct image *image = finder_locate(rules->finder, binary, offset, &address);
	if (!image)
		return &no_rule;
	struct image_rules *known = vec_slot(&rules->of_image, image->id);
	if (!known->is_open && !binary->is_debug_only)
		known->eh_frame = dwarf_getcfi_elf(image->file->elf);
	known->is_open = true;

	/* By exact address: the range that libdw reports for a row can be too wide. */
	uint64_t cached = int_map_get(&known->by_address, address);
	if (cached)
		return (const struct rule *)(uintptr_t)cached;
	const struct rule *rule = read_rule(rules, binary, known->eh_frame, address);
	int_map_set(&known->by_address, address, (uintptr_t)rule);
	return rule;
}

const struct rule *rules_look_up(struct rules *rules, const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_find(space, address);
	const struct rule *rule = &unmapped;
	if (mapping)
		rule = rules_in_file(rules, mapping->binary, mapping_offset(mapping, address));
	if (mapping && rule != &no_rule)
		mapping->binary->gave_rules = true;
	if (rule == &no_rule && mapping->binary->kind == BINARY_VDSO)
		rule = &no_vdso_rule;

	if (!rules->recent)
		rules->recent = NEW_ARRAY(struct recent_rule, RECENT_RULES);
	*rules_slot(rules, space->epoch, address) =
		(struct recent_rule){address, space->epoch, rule};
	return rule;
}
