#pragma once

#include <stdint.h>

/* The address that an ELF file's dynamic symbols give `name`, or 0. */
uint64_t exported_address(const char *path, const char *name);
