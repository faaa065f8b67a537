/* Whether the kernel can walk a program's stacks by itself. */
#pragma once

#include <stdbool.h>

/*
 * Whether the unwind tables of an x86-64 program show that most of its code keeps no frame pointer.
 * False for any other file, and for one without tables, as Go's are.
 */
bool program_omits_frame_pointers(const char *path);
