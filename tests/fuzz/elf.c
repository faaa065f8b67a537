/* A damaged binary: verify it, name its functions and unwind through them, with itself as the
 * stack. */
/* Its seed is tests/programs/snapshot.c, built with -O2 -g -fno-var-tracking. */
#include "../../libanalyze/symbols/debug_files.h"
#include "../../libanalyze/symbols/source_lines.h"
#include "../../libanalyze/symbols/unwind.h"
#include "../../libanalyze/symbols/verify.h"
#include "fuzz.h"

enum { FUNCTIONS_TRIED = 64, STACK = 0x10000 };

static void unwind_from(struct unwinder *unwinder, const struct space *space, uint64_t pc,
                        struct slice dump)
{
	enum { X86_PERF_PC = 8 };
	uint64_t registers[REGISTER_COUNT];
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		registers[i] = i == X86_PERF_PC || i == ARM64_PC ? pc : STACK;
	struct raw_stack stack = {.register_mask = (UINT64_C(1) << REGISTER_COUNT) - 1,
	                          .registers = registers,
	                          .dump = dump};
	unwind(unwinder, space, &stack);
}

static void use_image(struct finder *finder, struct binary *binary, struct slice bytes)
{
	OWNED(mapping_tree) mappings = NULL;
	mapping_tree_replace(&mappings, (struct mapping){.end = UINT64_MAX, .binary = binary});
	struct space space = {.epoch = 1, .mappings = mappings};
	AUTO_FREE struct unwinder *unwinder = NEW(struct unwinder);
	unwinder->rules.finder = finder;
	unwinder->architecture =
		binary->image->file->header.e_machine == EM_AARCH64 ? ARCH_ARM64 : ARCH_X86_64;

	const struct symbol_table *table = finder_symbols(finder, binary, binary->image);
	Dwarf *dwarf = finder_dwarf(finder, binary, binary->image, "info");
	SCOPED(source_lines) lines = {0};
	AUTO_VEC struct source_levels levels = {0};
	for (size_t i = 0; i < MIN(table->symbols.count, FUNCTIONS_TRIED); i++) {
		const struct symbol *symbol = &table->symbols.items[i];
		uint64_t middle = symbol->start + (symbol->end - symbol->start) / 2;
		unwind_from(unwinder, &space, middle, bytes);
		if (dwarf)
			source_lines_find(&lines, dwarf, middle, &levels);
	}
	rules_deinit(&unwinder->rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct slice bytes = {(const char *)data, size};
	struct image *image = NEW(struct image);
	*image = (struct image){.file = elf_file_from_memory("fuzz", bytes),
	                        .has_sought_debug = true};

	struct capture_info info = {0};
	SCOPED(finder) finder = {.info = &info};
	intern(&finder.paths, slice_of(image->file->path));
	vec_push(&finder.images, image);

	struct binary binary = {.path = "/fuzz",
	                        .name = "fuzz",
	                        .end_offset = size,
	                        .outcome = SEARCH_FOUND,
	                        .image = image};
	if (verify_file(&info, &binary, &binary.build_id, image->file, FROM_USER).outcome !=
	    SEARCH_DAMAGED)
		use_image(&finder, &binary, bytes);
	return 0;
}
