/*
 * The kernel prints "=> SYMBOL+0xOFFSET/0xSIZE [MODULE] <ADDRESS>", of which the symbol or the
 * address may stand alone, and "=> FILE[+0xOFFSET]" for user code. trace-cmd prints
 * "=> SYMBOL (ADDRESS)" or "=> 0xADDRESS".
 */
#include "frames.h"

#include "parsers/words.h"

void ftrace_frames_deinit(struct ftrace_frames *frames)
{
	interner_deinit(&frames->lines);
	interner_deinit(&frames->texts);
	vec_deinit(&frames->stacks);
}

static bool take_last_address(struct slice *text, uint64_t *address)
{
	struct slice rest = *text, word = take_last_word(&rest);
	bool is_marked = (take_prefix(&word, "<") && take_suffix(&word, ">")) ||
	                 (take_prefix(&word, "(") && take_suffix(&word, ")")) ||
	                 slice_starts_with(word, "0x");
	if (!is_marked || !parse_hex(word, address))
		return false;
	*text = slice_trim(rest);
	return true;
}

/* False for the padding at a stack's end, and for the marks that stand for no frame. */
static bool parse_frame(struct arena *strings, struct slice text, struct named_frame *frame)
{
	*frame = (struct named_frame){0};
	if (take_last_address(&text, &frame->address) &&
	    (!frame->address || frame->address == UINT64_MAX || frame->address == UINT32_MAX))
		return false;
	if (slice_is(text, "0") || slice_is(text, "??") || slice_is(text, "[FTRACE TRAMPOLINE]"))
		return false;

	struct slice offset = text;
	if (take_through(&offset, "[+0x")) {
		frame->module =
			arena_copy(strings, without_last(text, offset.length + strlen("[+0x")));
		parse_hex(slice_split(&offset, ']'), &frame->address);
	} else if (text.length) {
		struct slice symbol = take_word(&text), module = take_word(&text);
		frame->symbol = arena_copy(strings, slice_split(&symbol, '+'));
		frame->module = module.length ? arena_copy(strings, module) : "[kernel.kallsyms]";
	}
	return true;
}

/* NO_ID if the line holds no frame. */
static uint32_t frame_of_line(struct ftrace_frames *frames, struct slice line)
{
	take_through(&line, "=>");
	line = slice_trim(line);
	take_suffix(&line, "\\n\\");
	uint32_t id = interner_find(&frames->lines, line);
	struct named_frame frame;
	if (id != NO_ID || !parse_frame(&frames->info->strings, line, &frame))
		return id;
	vec_push(&frames->info->named_frames, frame);
	capture_note_kernel_function(frames->info, slice_of(frame.symbol ?: ""));
	return intern(&frames->lines, line);
}

static struct addresses parse_stack(struct ftrace_frames *frames, struct slice text)
{
	AUTO_VEC VEC(uint64_t) list = {0};
	vec_reserve(&list, 1);
	while (text.length) {
		uint32_t frame = frame_of_line(frames, slice_split(&text, '\n'));
		if (frame != NO_ID)
			vec_push(&list, frame);
	}
	struct slice bytes = {(const char *)list.items, list.count * sizeof *list.items};
	return (struct addresses){(const void *)arena_copy(&frames->info->strings, bytes),
	                          (uint32_t)list.count};
}

struct addresses ftrace_frames_read(struct ftrace_frames *frames, struct slice text)
{
	uint32_t id = intern(&frames->texts, text);
	if (id == frames->stacks.count)
		vec_push(&frames->stacks, parse_stack(frames, text));
	return frames->stacks.items[id];
}

bool is_stack_of_kernel_thread(const struct capture_info *info, struct addresses stack)
{
	enum { FRAMES_BELOW_KTHREAD = 2 }; /* ret_from_fork, and its part in assembly */
	for (uint32_t i = 0; i <= FRAMES_BELOW_KTHREAD && i < stack.count; i++) {
		const char *symbol =
			info->named_frames.items[stack.items[stack.count - 1 - i]].symbol;
		if (symbol && strcmp(symbol, "kthread") == 0)
			return true;
	}
	return false;
}
