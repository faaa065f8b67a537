/* What the programs to be recorded are made of, and so what it takes to name their stacks. */
#pragma once

#include "../command.h"
#include "plan.h"

enum { RUNS_PYTHON = 1, RUNS_NODE = 2, RUNS_JAVA = 4 };

struct target_code {
	unsigned runtimes;   /* RUNS_ bits */
	bool has_old_python; /* before 3.12, which cannot name its functions */
	bool omits_frame_pointers;
};

/* Of a running process. */
struct target_code target_code_of_process(uint32_t pid);

/* Of a command, and of the runtimes that its words name. A shell script may start any of them. */
struct target_code target_code_of_command(const struct string_list *command);

/* Sets the variables with which the runtimes that a command starts name their code, and says so. */
void turn_names_on(const struct invocation *invocation, struct target_code code);

/* Says how to get the names of a runtime that runs already. */
void advise_on_names(const struct invocation *invocation, uint32_t pid);
