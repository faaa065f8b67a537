#include "frames/user_code.h"

#include "base/memory.h"

static bool is_jit_code_of(const struct runtime *runtime, const char *function)
{
	for (const char *const *part = runtime->jit_parts; part && *part; part++)
		if (strstr(function, *part))
			return true;
	/* "void java.lang.Thread.run()" */
	const char *space = strchr(function, ' ');
	return runtime->jit_parts && (starts_with_any_of(function, runtime->functions) ||
	                              (space && starts_with_any_of(space + 1, runtime->functions)));
}

static const struct runtime *runtime_of(const struct frame *frame)
{
	for (size_t i = 0; i < RUNTIME_COUNT; i++)
		if (runtimes[i].is_c_library &&
		    starts_with_any_of(frame->module, runtimes[i].modules))
			return &runtimes[i];
	for (size_t i = 0; i < RUNTIME_COUNT; i++)
		if (frame->kind == FRAME_JIT
		            ? frame->function && is_jit_code_of(&runtimes[i], frame->function)
		            : starts_with_any_of(frame->module, runtimes[i].modules) ||
		                      starts_with_any_of(frame->function, runtimes[i].functions))
			return &runtimes[i];
	struct slice name = slice_of(frame->function ?: "");
	return slice_is(name, "_start") || slice_is(name, "syscall") ? &runtimes[RUNTIME_GLIBC]
	                                                             : NULL;
}

static const struct lock_rule *rule_of(const struct frame *frame)
{
	for (size_t i = 0; frame->function && i < RUNTIME_COUNT; i++)
		for (const struct lock_rule *rule = runtimes[i].rules; rule->text; rule++)
			if (strstr(frame->function, rule->text))
				return rule;
	return NULL;
}

struct user_code read_user_code(const struct frame *frame, struct user_code_cache *cache)
{
	struct user_code unread = {0},
			 *code = cache ? vec_slot(&cache->by_frame, frame->id) : &unread;
	if (!code->is_read) {
		const struct runtime *runtime = runtime_of(frame);
		*code = (struct user_code){runtime, rule_of(frame), frame->function && !runtime,
		                           true};
	}
	return *code;
}

void user_code_cache_deinit(struct user_code_cache *cache)
{
	vec_deinit(&cache->by_frame);
}

bool is_c_library_plumbing(const char *function)
{
	/* Since glibc 2.41, every call that may block goes through the first. */
	return strstr(function, "syscall_cancel") || strstr(function, "libc_start_") ||
	       !strcmp(function, "_start") || !strcmp(function, "start_thread");
}

bool is_wait_routine(struct slice name)
{
	static const char *const prefixes[] = {"__",   "pthread_", "futex_", "lll_",
	                                       "sem_", "std::",    "syscall"};
	return STARTS_WITH_ANY(name, prefixes) || slice_ends_with(name, "nanosleep");
}
