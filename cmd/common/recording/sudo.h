/* Leaving a recording that was made under sudo to the user who called it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

bool runs_under_sudo(void);

/* These do nothing without sudo. They follow no link, and give away only what root owns. */
struct error *sudo_give_file(const char *path);
struct error *sudo_give_folder(const char *path, bool is_new);

/* Copies the kernel's symbols, whose addresses that user cannot see, to CAPTURE.kallsyms. */
struct error *sudo_save_kallsyms(const char *capture);
