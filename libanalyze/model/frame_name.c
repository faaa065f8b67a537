#include "model/frame_name.h"

static enum thread_state state_of(struct slice name)
{
	if (!slice_starts_with(name, "[") || !slice_ends_with(name, "]"))
		return NO_STATE;
	struct slice inside = {name.data + 1, name.length - 2};
	if (slice_is(inside, "running"))
		return STATE_RUNNING;
	if (slice_is(inside, "runnable:woken"))
		return STATE_WOKEN;
	if (slice_is(inside, "runnable:preempted"))
		return STATE_PREEMPTED;

	static const enum thread_state with_reasons[] = {STATE_BLOCKED, STATE_UNSPLIT,
	                                                 STATE_UNCERTAIN};
	struct slice word = slice_split(&inside, ':');
	for (size_t i = 0; i < COUNT_OF(with_reasons); i++)
		if (slice_is(word, state_name(with_reasons[i])))
			return with_reasons[i];
	return NO_STATE;
}

struct name_info name_describe(struct slice name)
{
	static const struct spelling {
		const char *text;
		enum name_kind kind;
	} suffixes[] = {{"_[k]", NAME_KERNEL},
	                {"_[i]", NAME_INLINED},
	                {"_[j]", NAME_JIT},
	                {"_[w]", NAME_WAKER}},
	  markers[] = {{KERNEL_SEPARATOR, NAME_KERNEL_SEPARATOR},
	               {WAKER_SEPARATOR, NAME_WAKER_SEPARATOR},
	               {WAITING_FOR_FRAME, NAME_WAITING_FOR}};

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		if (slice_ends_with(name, suffixes[i].text)) {
			name.length -= strlen(suffixes[i].text);
			return (struct name_info){suffixes[i].kind, NO_STATE, name};
		}
	}
	for (size_t i = 0; i < COUNT_OF(markers); i++)
		if (slice_is(name, markers[i].text))
			return (struct name_info){markers[i].kind, NO_STATE, name};
	static const char *const causes[] = {THROTTLED_FRAME ":", THROTTLED_FRAME "]", BEHIND_FRAME,
	                                     UNKNOWN_CAUSE_FRAME};
	if (slice_ends_with(name, "]") && STARTS_WITH_ANY(name, causes))
		return (struct name_info){NAME_CAUSE, NO_STATE, name};
	enum thread_state state = state_of(name);
	return (struct name_info){state == NO_STATE ? NAME_PLAIN : NAME_STATE, state, name};
}

struct name_info *names_describe(const struct profile *profile)
{
	struct name_info *names = NEW_ARRAY(struct name_info, interner_count(&profile->names));
	for (uint32_t id = 0; id < interner_count(&profile->names); id++)
		names[id] = name_describe(interner_key(&profile->names, id));
	return names;
}

enum thread_state path_state(struct path path, const struct name_info *names)
{
	for (uint32_t level = path.depth; level--;)
		if (names[path.names[level]].kind == NAME_STATE)
			return names[path.names[level]].state;
	return NO_STATE;
}

uint32_t path_self_level(struct path path, const struct name_info *names)
{
	uint32_t level = path.depth - 1;
	while (level && (names[path.names[level]].kind == NAME_STATE ||
	                 names[path.names[level]].kind == NAME_CAUSE))
		level--;
	return level;
}

bool profile_has_states(const struct profile *profile)
{
	VEC_EACH (name, &profile->names.keys)
		if (state_of(*name) != NO_STATE)
			return true;
	return false;
}
