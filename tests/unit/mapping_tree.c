/* The tree of mappings, against an array that says for each address what is mapped there. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../../libanalyze/symbols/binary.h"
#include "../../libanalyze/symbols/mapping_tree.h"

enum { ADDRESSES = 200, PROCESSES = 5, STEPS = 5000 };

struct process {
	struct mapping_tree *tree;
	struct page {
		const struct binary *binary;
		uint64_t offset;
	} pages[ADDRESSES];
};

static void check(const struct process *process)
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const struct page *page = &process->pages[address];
		const struct mapping *from = mapping_from(process->tree, address);
		const struct mapping *up_to = mapping_up_to(process->tree, address);
		if (!page->binary) {
			assert_true(!from || from->start > address);
			assert_true(!up_to || up_to->end <= address);
			continue;
		}
		assert_true(from && from == up_to && from->binary == page->binary &&
		            mapping_offset(from, address) == page->offset);
	}
}

static void maps_holes_and_forks_leave_every_process_with_its_own_view(void **state)
{
	static struct binary binaries[3];
	static struct process processes[PROCESSES];
	unsigned seed = 1;
	for (int step = 0; step < STEPS; step++) {
		struct process *process = &processes[rand_r(&seed) % PROCESSES];
		if (step % 20 == 0) {
			struct process child = processes[rand_r(&seed) % PROCESSES];
			child.tree = mapping_tree_copy(child.tree);
			mapping_tree_destroy(process->tree);
			*process = child;
		}
		uint64_t start = rand_r(&seed) % ADDRESSES,
			 length = 1 + rand_r(&seed) % (step % 9 ? 6 : 80);
		struct mapping added = {start, MIN(start + length, ADDRESSES), rand_r(&seed),
		                        step % 4 ? &binaries[step % 3] : NULL};
		mapping_tree_replace(&process->tree, added);
		for (uint64_t address = start; address < added.end; address++)
			process->pages[address] =
				(struct page){added.binary, added.file_offset + address - start};
		for (int i = 0; i < PROCESSES; i++)
			check(&processes[i]);
	}
	for (int i = 0; i < PROCESSES; i++)
		mapping_tree_destroy(processes[i].tree);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(maps_holes_and_forks_leave_every_process_with_its_own_view),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
