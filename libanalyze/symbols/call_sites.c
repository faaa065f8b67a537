#include "call_sites.h"

#include "binary_files.h"
#include "debug_files.h"

/* Some byte pattern of a call precedes about one x86 address in ten, so a lone call proves little.
 */
enum { CALL_POINTS = 1, SYSTEM_CALL_POINTS = 2, POINTS_NEEDED = 2 };

/* Coroutines and broken frame-pointer chains leave some return addresses that follow no call. */
enum { POINTS_PER_MISFIT = 10 };

enum { LONGEST_CALL = 7 };

enum instruction {
	INSTRUCTION_OTHER,
	INSTRUCTION_CALL,
	INSTRUCTION_SYSTEM_CALL,
	INSTRUCTION_SPIN_HINT, /* pause; or yield, wfe or isb */
};

struct score {
	uint32_t points, misfits;
};

struct trial {
	struct stacks *stacks;
	VEC(struct score) scores; /* by the binary's id */
	VEC(bool) was_scored;     /* by the site's id */
};

static void trial_deinit(struct trial *trial)
{
	vec_deinit(&trial->scores);
	vec_deinit(&trial->was_scored);
}

static bool is_x86_indirect_call(uint8_t opcode, uint8_t modrm)
{
	return opcode == 0xff && (modrm & 0x38) == 0x10;
}

/* Of `call *OPERAND`, from the two bytes after its opcode. */
static int x86_indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;
	bool has_wide_offset = mode == 2 || (mode == 0 && (has_sib ? sib & 7 : base) == 5);
	return 2 + has_sib + (has_wide_offset ? 4 : mode == 1);
}

static enum instruction x86_instruction_before(const uint8_t *end)
{
	if ((end[-2] == 0x0f && end[-1] == 0x05) || (end[-2] == 0xcd && end[-1] == 0x80))
		return INSTRUCTION_SYSTEM_CALL;
	if (end[-2] == 0xf3 && end[-1] == 0x90)
		return INSTRUCTION_SPIN_HINT;
	for (int length = 2; length <= LONGEST_CALL; length++) {
		const uint8_t *start = end - length;
		if (is_x86_indirect_call(start[0], start[1]) &&
		    x86_indirect_call_length(start[1], length > 2 ? start[2] : 0) == length)
			return INSTRUCTION_CALL;
	}
	return end[-5] == 0xe8 ? INSTRUCTION_CALL : INSTRUCTION_OTHER;
}

/* A branch record has the address of the call itself. A prefix may come before the opcode. */
static bool x86_call_starts_at(const struct elf_file *file, uint64_t offset)
{
	struct cursor code = cursor_section(cursor_over(elf_file_bytes(file), false), offset, 3);
	uint8_t opcode = cursor_u8(&code);
	if (opcode == 0x41 || opcode == 0x67 || opcode == 0x3e)
		opcode = cursor_u8(&code);
	return file->header.e_machine != EM_AARCH64 &&
	       (opcode == 0xe8 || is_x86_indirect_call(opcode, cursor_u8(&code)));
}

static enum instruction arm64_instruction_before(const uint8_t *end)
{
	uint32_t word = end[-4] | end[-3] << 8 | end[-2] << 16 | (uint32_t)end[-1] << 24;
	if (word == 0xd4000001)
		return INSTRUCTION_SYSTEM_CALL;
	if (word == 0xd503203f || word == 0xd503205f || word == 0xd5033fdf)
		return INSTRUCTION_SPIN_HINT;
	bool is_bl = (word & 0xfc000000) == 0x94000000, is_blr = (word & 0xfefff000) == 0xd63f0000;
	return is_bl || is_blr ? INSTRUCTION_CALL : INSTRUCTION_OTHER;
}

static enum instruction instruction_before(const struct elf_file *file, uint64_t offset)
{
	struct slice bytes = elf_file_bytes(file);
	bool is_arm64 = file->header.e_machine == EM_AARCH64;
	if (is_arm64)
		offset += -offset & 3;
	if (offset < LONGEST_CALL || offset > bytes.length)
		return INSTRUCTION_OTHER;
	const uint8_t *end = (const uint8_t *)bytes.data + offset;
	return is_arm64 ? arm64_instruction_before(end) : x86_instruction_before(end);
}

static bool is_in_doubt(struct finder *finder, struct binary *binary)
{
	if (binary->kind != BINARY_FILE || finder_knows_id(finder, binary))
		return false;
	const struct image *image = finder_image(finder, binary);
	if (!image || binary->outcome == SEARCH_FOUND)
		return false;
	int architecture = image->file->header.e_machine;
	return architecture == EM_X86_64 || architecture == EM_386 || architecture == EM_AARCH64;
}

static bool is_signal_return(struct stacks *stacks, const struct site *site)
{
	return site->binary && (site->binary->kind == BINARY_VDSO ||
	                        rules_in_file(&stacks->unwinder.rules, site->binary, site->offset)
	                                ->is_signal_frame);
}

/* A broken frame-pointer chain can pass a function pointer off as a return address. */
static bool is_function_pointer(struct finder *finder, const struct site *site)
{
	uint64_t address;
	struct image *image = finder_locate(finder, site->binary, site->offset + 1, &address);
	const struct symbol *symbol =
		image ? symbol_at(finder_symbols(finder, site->binary, image), address) : NULL;
	return symbol && symbol->start == address;
}

/* `callee` is NULL for the innermost site, which may be anywhere. */
static void score_site(struct trial *trial, const struct site *site, const struct site *callee)
{
	struct score *score = vec_slot(&trial->scores, site->binary->id);
	const struct elf_file *file = site->binary->image->file;
	/* A caller's site is the last byte of its call. */
	enum instruction found = instruction_before(file, site->offset + (callee != NULL));
	if (found == INSTRUCTION_SYSTEM_CALL)
		score->points += SYSTEM_CALL_POINTS;
	else if (callee && (found == INSTRUCTION_CALL || x86_call_starts_at(file, site->offset)))
		score->points += CALL_POINTS;
	else if (callee && !is_signal_return(trial->stacks, site) &&
	         !is_signal_return(trial->stacks, callee) &&
	         !is_function_pointer(&trial->stacks->finder, site))
		score->misfits++;
}

static void score_chain(struct trial *trial, struct chain_sites sites)
{
	const struct site *callee = NULL;
	for (size_t i = 0; i < sites.count; i++) {
		const struct site *site = namer_site(&trial->stacks->namer, sites.ids[i]);
		if (site->kind != SITE_USER || !site->binary)
			return;
		bool *was_scored = vec_slot(&trial->was_scored, sites.ids[i]);
		if (!*was_scored && is_in_doubt(&trial->stacks->finder, site->binary))
			score_site(trial, site, callee);
		*was_scored = true;
		callee = site;
	}
}

static void settle(struct finder *finder, struct binary *binary, struct score score)
{
	bool has_inode = binary->outcome == SEARCH_UNDATED;
	if (score.misfits > (has_inode ? score.points : score.points / POINTS_PER_MISFIT))
		finder_refuse(binary, SEARCH_MISMATCH, "its code does not fit the recorded stacks");
	else if (!has_inode && score.points < POINTS_NEEDED)
		finder_refuse(binary, SEARCH_UNPROVEN, "only its size fits");
	else
		finder_accept(finder, binary);
}

void call_sites_check(struct stacks *stacks)
{
	if (stacks->has_checked_call_sites)
		return;
	stacks->has_checked_call_sites = true;

	SCOPED(trial) trial = {.stacks = stacks};
	for (uint32_t chain = 0; chain < stacks->chains.count; chain++)
		score_chain(&trial, chain_sites(stacks, chain));
	VEC_EACH (binary, &stacks->spaces.binaries.list)
		if ((*binary)->outcome == SEARCH_UNVERIFIED || (*binary)->outcome == SEARCH_UNDATED)
			settle(&stacks->finder, *binary, *vec_slot(&trial.scores, (*binary)->id));
}

/* A load, a test and a jump back to the load, which nothing but another thread can end. */
static bool x86_polling_loop_at(const struct elf_file *file, uint64_t start, uint64_t offset)
{
	enum { LONGEST = 16, LOAD = 0x8b, LOAD_BYTE = 0xb6, EXCHANGE = 0x87, TEST = 0x85 };
	struct slice bytes = elf_file_bytes(file);
	if (start > offset || bytes.length < LONGEST || start > bytes.length - LONGEST)
		return false;
	const uint8_t *first = (const uint8_t *)bytes.data + start,
		      *load = first + (*first == 0x0f);
	bool follows_list = (load[1] >> 3 & 7) == (load[1] & 7);
	bool is_load = load > first ? *load == LOAD_BYTE : *load == LOAD || *load == EXCHANGE;
	if (!is_load || load[1] >> 6 == 3 || follows_list)
		return false;
	const uint8_t *test = load + x86_indirect_call_length(load[1], load[2]), *end = test + 4;
	return (*test | 1) == TEST && test[2] >> 4 == 7 && (int8_t)test[3] == first - end &&
	       offset - start < (uint64_t)(end - first);
}

static bool is_in_polling_loop(const struct elf_file *file, uint64_t offset)
{
	for (uint64_t back = 0; file->header.e_machine == EM_X86_64 && back <= LONGEST_CALL + 3;
	     back++)
		if (x86_polling_loop_at(file, offset - back, offset))
			return true;
	return false;
}

bool code_spins_at(const struct elf_file *file, uint64_t offset)
{
	return instruction_before(file, offset) == INSTRUCTION_SPIN_HINT ||
	       is_in_polling_loop(file, offset);
}
