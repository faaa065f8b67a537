/* Whose code a user frame is: the system's, a language runtime's, or the program's own. */
#pragma once

#include "base/slice.h"
#include "model/stack.h"

/* The C library, the loader and the vDSO. */
bool is_c_library_frame(const struct frame *frame);

/* Named, and in neither the system's libraries nor a language's runtime. */
bool is_program_frame(const struct frame *frame);

/* The C, C++ and Rust runtimes' ways to wait: they tell how a thread waited, but not for what. */
bool is_wait_routine(struct slice name);
