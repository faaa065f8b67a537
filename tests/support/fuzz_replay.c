/* Feeds files to a fuzz target, without libFuzzer. */
#include <stdio.h>
#include <sys/stat.h>

#include "../fuzz/fuzz.h"
#include "base/memory.h"

static int replay(FILE *file)
{
	struct stat status;
	if (fstat(fileno(file), &status) != 0)
		return -1;
	/* Exactly as long as the file, so that a sanitizer sees any read past its end. */
	size_t size = status.st_size;
	AUTO_FREE uint8_t *data = NEW_ARRAY(uint8_t, size);
	return fread(data, 1, size, file) == size ? LLVMFuzzerTestOneInput(data, size) : -1;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		FILE *file = fopen(argv[i], "rb");
		if (!file || replay(file) != 0 || fclose(file) != 0) {
			perror(argv[i]);
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
