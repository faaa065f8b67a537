#pragma once

/* Defines `name`, the text of a file whose path is given from the top of the source tree. */
#define EMBED_TEXT(name, path)                                                                     \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n.incbin \"" path              \
	        "\"\n.byte 0\n.popsection");                                                       \
	extern const char name[]
