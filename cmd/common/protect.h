/* A capture or its symbols cannot be made again, so they are never overwritten with a result. */
#pragma once

#include "command.h"

/* Fails if -o names a capture, a file that an option names, or a part of such a directory. */
struct error *protect_inputs(const struct command *command, const struct invocation *invocation);
