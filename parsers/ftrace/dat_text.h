/* Prints trace-cmd's trace.dat, through libtracecmd, as the kernel would have printed the trace. */
#pragma once

#include <stdio.h>

enum dat_outcome { DAT_DAMAGED, DAT_PRINTED, DAT_UNTIMED, DAT_UNWRITTEN };

/* For a process of its own: it leaks, and the libraries may crash or hang on damage. */
enum dat_outcome dat_print(int fd, FILE *out);
