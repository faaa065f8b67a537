/* Allocation that never returns NULL, and cleanup at the end of a scope. */
#pragma once

#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* For small steps of the innermost loops, whose arguments must stay in registers. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
/* For their rare branches, which would otherwise make every call save registers. */
#define NEVER_INLINE static __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF(format_at, values_at) __attribute__((format(printf, format_at, values_at)))
#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Asks for memory that will soon be read. It need not exist. */
static inline void prefetch_bytes(const void *start, size_t size)
{
	enum { LINE = 64 };
	for (size_t at = 0; at < size; at += LINE)
		__builtin_prefetch((const char *)start + at);
	__builtin_prefetch((const char *)start + size - 1);
}

/* `handler` must not return. Without one, running out of memory aborts. */
void memory_on_exhaustion(void (*handler)(void));
_Noreturn void memory_exhausted(void);

/* Call it when a library has failed, before blaming the input: it goes by errno. */
void memory_check(void);

void *allocate_zeroed(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

#define NEW(type) ((type *)allocate_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)allocate_zeroed(count, sizeof(type)))

static inline void free_pointee(void *pointer)
{
	free(*(void **)pointer);
}

/* AUTO_FREE char *text = ...; */
#define AUTO_FREE __attribute__((cleanup(free_pointee), unused))

/* SCOPED(buffer) text = {0}; calls buffer_deinit(&text). */
#define SCOPED(type) __attribute__((cleanup(type##_deinit))) struct type

/* OWNED(input) input = NULL; calls input_destroy(input). Headers opt in with DEFINE_OWNED. */
#define OWNED(type) __attribute__((cleanup(type##_release), unused)) struct type *
#define DEFINE_OWNED(type)                                                                         \
	static inline void type##_release(struct type **owner)                                     \
	{                                                                                          \
		type##_destroy(*owner);                                                            \
	}

/* Hands a scoped pointer to a new owner. */
#define MOVE(pointer)                                                                              \
	({                                                                                         \
		__auto_type moved_ = (pointer);                                                    \
		(pointer) = NULL;                                                                  \
		moved_;                                                                            \
	})
