#include "analyses/line_builder.h"

#include "base/text.h"
#include "model/cgroup_name.h"
#include "model/frame_name.h"

unsigned stack_style_halves(const struct stack_style *style)
{
	return (style->kernel_only ? 0 : STACK_USER) | (style->user_only ? 0 : STACK_KERNEL);
}

void line_builder_deinit(struct line_builder *builder)
{
	vec_deinit(&builder->names);
	vec_deinit(&builder->frame_names);
}

void line_push_text(struct line_builder *builder, const char *text)
{
	SCOPED(buffer) name = {0};
	for (struct slice rest = slice_of(text); rest.length;) {
		size_t length = strcspn(rest.data, "\r\n");
		text_append_printable(&name, (struct slice){rest.data, length});
		if (length < rest.length)
			buffer_putc(&name, ' ');
		rest = slice_from(rest, MIN(length + 1, rest.length));
	}
	vec_push(&builder->names, profile_name_of_text(builder->profile, buffer_slice(&name)));
}

static void append_id(struct buffer *name, char separator, int32_t id)
{
	if (id == UNKNOWN_ID)
		buffer_printf(name, "%c?", separator);
	else
		buffer_printf(name, "%c%d", separator, id);
}

void line_push_thread(struct line_builder *builder, thread_id thread, comm_id comm)
{
	const struct scheduler *scheduler = builder->trace->scheduler;
	const char *name = scheduler_comm(scheduler, comm);
	if (builder->style.root == ROOT_NONE)
		return;
	if (builder->style.root == ROOT_CGROUP)
		line_push_text(builder, thread_cgroup(builder->trace, thread) ?: UNKNOWN_CGROUP);
	if (builder->style.root == ROOT_COMM || builder->style.root == ROOT_CGROUP) {
		line_push_text(builder, name);
		return;
	}
	const struct thread *ids = scheduler_thread(scheduler, thread);
	SCOPED(buffer) root = {0};
	buffer_puts(&root, name);
	append_id(&root, '-', ids->pid);
	if (builder->style.root == ROOT_TID)
		append_id(&root, '/', ids->tid);
	line_push_text(builder, root.data);
}

static void push_frames(struct line_builder *builder, struct frames frames)
{
	for (uint32_t i = 0; i < frames.count; i++) {
		const struct frame *frame = frames.items[i];
		optional_id *known = vec_slot(&builder->frame_names, frame->id);
		if (!holds_id(*known))
			*known = optional_of(
				profile_name_of_text(builder->profile, slice_of(frame->label)));
		vec_push(&builder->names, id_in(*known));
	}
}

struct stack line_resolve(const struct line_builder *builder, stack_id id)
{
	struct stacks *stacks = builder->trace->stacks;
	if (builder->style.kernel_only)
		return (struct stack){.kernel = stacks_resolve_kernel(stacks, id)};
	return stacks_resolve(stacks, id);
}

void line_push_stack(struct line_builder *builder, struct stack stack)
{
	if (builder->style.kernel_only)
		stack.user.count = 0;
	if (builder->style.user_only)
		stack.kernel.count = 0;
	push_frames(builder, stack.user);
	if (builder->style.delimited && stack.user.count && stack.kernel.count)
		line_push_text(builder, KERNEL_SEPARATOR);
	push_frames(builder, stack.kernel);
}

void line_push_state(struct line_builder *builder, enum thread_state state, enum wait_reason reason)
{
	const char *kind = state_name(state), *detail = NULL;
	if (state == STATE_WOKEN || state == STATE_PREEMPTED) {
		detail = kind;
		kind = "runnable";
	} else if (state != STATE_RUNNING && reason != REASON_NONE) {
		detail = reason_name(reason);
	}

	optional_id *known = &builder->state_names[state][reason];
	if (!holds_id(*known)) {
		AUTO_FREE char *frame = detail ? string_format("[%s:%s]", kind, detail)
		                               : string_format("[%s]", kind);
		*known = optional_of(profile_name(builder->profile, slice_of(frame)));
	}
	vec_push(&builder->names, id_in(*known));
}

void line_push_cause(struct line_builder *builder, const struct runnable_share *share,
                     comm_id occupant)
{
	SCOPED(buffer) frame = {0};
	if (share->throttled_cgroup)
		buffer_printf(&frame, THROTTLED_FRAME ":%s]", share->throttled_cgroup);
	else if (share->cause == RUNNABLE_THROTTLED)
		buffer_puts(&frame, THROTTLED_FRAME "]");
	else if (share->occupant != NO_THREAD)
		buffer_printf(&frame, BEHIND_FRAME "%s]",
		              scheduler_comm(builder->trace->scheduler, occupant));
	else
		buffer_puts(&frame, UNKNOWN_CAUSE_FRAME);
	line_push_text(builder, frame.data);
}

void line_add(struct line_builder *builder, weight amount)
{
	size_t depth = builder->names.count;
	if (!depth)
		line_push_text(builder,
		               "[unknown]"); /* a line needs a frame, or its weight is lost */
	profile_add(builder->profile, (struct path){builder->names.items, builder->names.count},
	            COLUMN_AFTER, amount);
	builder->names.count = depth;
}
