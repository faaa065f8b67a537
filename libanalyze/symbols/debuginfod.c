#include "debuginfod.h"

#include <dlfcn.h>
#include <unistd.h>

#include "base/memory.h"

typedef int find_function(void *client, const unsigned char *id, int length, char **path);

struct debuginfod {
	void *client;
	find_function *find[2]; /* by enum debuginfod_file */
	void (*end)(void *client);
};

struct error *debuginfod_create(struct debuginfod **ret)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!servers || !servers[0])
		return error_usage("--debuginfod needs a server's URL in DEBUGINFOD_URLS");

	/* Linking it would load libcurl and thirty more libraries at every start. */
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	if (!library)
		return error_new("--debuginfod needs libdebuginfod: %s", dlerror());
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	struct debuginfod debuginfod = {
		.find = {dlsym(library, "debuginfod_find_executable"),
	                 dlsym(library, "debuginfod_find_debuginfo")},
		.end = dlsym(library, "debuginfod_end"),
		.client = begin ? begin() : NULL,
	};
	if (!debuginfod.client)
		return error_new("--debuginfod: libdebuginfod could not start a client");
	*ret = NEW(struct debuginfod);
	**ret = debuginfod;
	return NULL;
}

void debuginfod_destroy(struct debuginfod *debuginfod)
{
	if (debuginfod)
		debuginfod->end(debuginfod->client);
	free(debuginfod);
}

char *debuginfod_fetch(struct debuginfod *debuginfod, enum debuginfod_file file,
                       const struct build_id *id)
{
	if (!debuginfod || !id->length)
		return NULL;
	char *path = NULL;
	int fd = debuginfod->find[file](debuginfod->client, id->bytes, id->length, &path);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
