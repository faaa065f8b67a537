/* A frame is printed as "ADDRESS SYMBOL+0xOFFSET (MODULE)", in which only the address is certain.
 */
#include "callchains.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "parsers/input_kind.h"
#include "parsers/words.h"

/* Context markers, and the -1 with which perf's unwinder gives up, are no frames. */
#define FIRST_MARKER ((uint64_t)-4095)

void callchains_deinit(struct callchains *callchains)
{
	interner_deinit(&callchains->frame_texts);
	interner_deinit(&callchains->names);
	interner_deinit(&callchains->lists);
	interner_deinit(&callchains->digests);
	vec_deinit(&callchains->list);
	vec_deinit(&callchains->list_of_digest);
}

static struct slice without_offset(struct slice name)
{
	size_t at = name.length;
	while (at && isxdigit((unsigned char)name.data[at - 1]))
		at--;
	struct slice stem = {name.data, at};
	return take_suffix(&stem, "+0x") ? stem : name;
}

/* Symbols and paths may both hold parentheses, so the module's are found by balancing. */
static struct slice take_module(struct slice *text)
{
	struct slice rest = *text;
	if (!take_suffix(&rest, ")"))
		return slice_of("");
	const char *open = NULL, *end = slice_end(rest);
	for (size_t at = rest.length, depth = 1; at-- && depth;) {
		depth += (rest.data[at] == ')') - (rest.data[at] == '(');
		if (!depth && (!at || is_blank(rest.data[at - 1])))
			open = rest.data + at;
	}
	if (!open && take_through(&rest, " (/"))
		open = rest.data - strlen("(/");
	if (!open)
		return slice_of("");
	*text = slice_trim(slice_between(text->data, open));
	return slice_between(open + 1, end);
}

static const char *keep_name(struct callchains *callchains, struct slice name)
{
	if (!name.length || slice_is(name, "[unknown]") || slice_is(name, "unknown"))
		return NULL;
	uint32_t id = intern(&callchains->names, name);
	return interner_key(&callchains->names, id).data;
}

/* `text` is what follows the address, with any source lines. */
static void add_frame(struct callchains *callchains, uint64_t address, struct slice text)
{
	struct slice source_lines = text, symbol = slice_trim(slice_split(&source_lines, '\n'));
	struct slice module = take_module(&symbol);
	bool has_no_module = slice_is(module, "inlined");
	vec_push(&callchains->info->named_frames,
	         (struct named_frame){
			 .address = address,
			 .symbol = keep_name(callchains, without_offset(symbol)),
			 .module = has_no_module ? NULL
	                                         : keep_name(callchains, without_offset(module)),
			 .is_inlined = has_no_module || slice_contains(source_lines, " (inlined)"),
		 });
	capture_note_kernel_function(callchains->info, symbol);
}

static bool take_address(struct slice *text, uint64_t *address)
{
	struct slice after = *text, line = without_ctrl_c(slice_split(&after, '\n'));
	if (!parse_hex(take_word(&line), address))
		return false;
	*text = slice_between(line.data, slice_end(*text));
	return true;
}

/* A line, and those after it that have no address of their own. */
static struct slice take_frame_text(struct slice *text)
{
	const char *start = text->data;
	uint64_t address;
	struct slice next;
	do {
		slice_split(text, '\n');
		next = *text;
	} while (next.length && !take_address(&next, &address));
	return slice_between(start, text->data);
}

static bool is_kernel_module(const char *module)
{
	struct slice path = slice_of(module ?: "");
	return slice_starts_with(path, "[kernel.") || slice_starts_with(path, "[guest.kernel") ||
	       slice_contains(path, "vmlinux") || slice_ends_with(path, ".ko") ||
	       slice_contains(path, ".ko.");
}

/*
 * Kernel frames come first. A 64-bit address gives one away even without a module, but the garbage
 * further up a user stack may look the same.
 */
static uint64_t count_kernel_frames(const struct capture_info *info, const uint64_t *frames,
                                    size_t count)
{
	size_t kernel = 0;
	for (size_t i = 0; i < count; i++) {
		const struct named_frame *frame = &info->named_frames.items[frames[i]];
		bool is_high = frame->address >> 56 == 0xff;
		if (is_kernel_module(frame->module) || (is_high && kernel == i))
			kernel = i + 1;
		else if (frame->module && frame->module[0] == '/')
			break;
	}
	return kernel;
}

static uint32_t parse_list(struct callchains *callchains, struct slice text)
{
	callchains->list.count = 0;
	vec_push(&callchains->list, 0);
	while (text.length) {
		struct slice frame_text = take_frame_text(&text), rest = frame_text;
		uint64_t address;
		if (!take_address(&rest, &address) || address >= FIRST_MARKER)
			continue;
		uint32_t frame = intern(&callchains->frame_texts, frame_text);
		if (frame == callchains->info->named_frames.count)
			add_frame(callchains, address, rest);
		vec_push(&callchains->list, frame);
	}
	uint64_t *list = callchains->list.items;
	size_t count = callchains->list.count;
	list[0] = count_kernel_frames(callchains->info, list + 1, count - 1);
	return intern(&callchains->lists, (struct slice){(const char *)list, count * sizeof *list});
}

/* "b00000006 (cookie) ([unknown])" ends a callchain whose user half is printed later. */
static uint64_t take_cookie(struct slice *text)
{
	if (!text->length)
		return 0;
	const char *newline = memrchr(text->data, '\n', text->length - 1);
	struct slice line = newline ? slice_between(newline + 1, slice_end(*text)) : *text,
		     rest = line;
	uint64_t cookie;
	if (!slice_contains(line, " (cookie)") || !take_address(&rest, &cookie))
		return 0;
	text->length -= line.length;
	return cookie;
}

bool callchain_has_frames(struct slice text)
{
	uint64_t address;
	return slice_starts_with(text, "\t") || take_address(&text, &address);
}

void callchains_read(struct callchains *callchains, struct slice text, struct raw_stack *stack)
{
	stack->cookie = take_cookie(&text);
	XXH128_hash_t digest = XXH3_128bits(text.data, text.length);
	uint32_t id = intern(&callchains->digests, BYTES_OF(digest));
	if (id == callchains->list_of_digest.count)
		vec_push(&callchains->list_of_digest, parse_list(callchains, text));

	struct slice bytes = interner_key(&callchains->lists, callchains->list_of_digest.items[id]);
	const unaligned_u64 *list = (const unaligned_u64 *)bytes.data;
	uint32_t count = bytes.length / sizeof *list - 1, kernel = list[0];
	stack->kernel = (struct addresses){list + 1, kernel};
	stack->user = (struct addresses){list + 1 + kernel, count - kernel};
}

bool callchain_seems_whole(struct slice text)
{
	struct slice rest = text, first = slice_trim(slice_split(&rest, '\n'));
	return slice_ends_with(slice_trim(text), ")") ||
	       (rest.length && !slice_ends_with(first, ")"));
}
