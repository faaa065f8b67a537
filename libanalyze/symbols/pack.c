#include "symbols/pack.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "files.h"

#define INDEX_NAME "pack.json"
#define TEMPORARY_PREFIX ".unfinished-"
#define UNFINISHED_KEY "unfinished"
#define FORMAT_NAME "offcpu-tools pack"

enum { FORMAT_VERSION = 1, LONGEST_NAME = 64 };

struct pack {
	const char *directory;
	DIR *listing; /* while writing; it holds the lock that makes other writers wait */
	json_object *index;
	json_object *files; /* within the index: file names by key */
};

void pack_destroy(struct pack *pack)
{
	if (!pack)
		return;
	if (pack->listing)
		closedir(pack->listing);
	json_object_put(pack->index);
	free(pack);
}

static json_object *member(const json_object *object, const char *key, json_type type)
{
	json_object *value = json_object_object_get(object, key);
	return json_object_is_type(value, type) ? value : NULL;
}

static struct error *read_index(struct pack *pack)
{
	AUTO_FREE char *path = string_format("%s/" INDEX_NAME, pack->directory);
	SCOPED(buffer) text = {0};
	if (!read_regular(path, &text))
		return error_new("%s: is not a pack: it has no readable " INDEX_NAME
		                 "; trace-pack writes one",
		                 pack->directory);

	pack->index = json_tokener_parse(buffer_string(&text));
	const char *format =
		json_object_get_string(member(pack->index, "format", json_type_string));
	json_object *version = member(pack->index, "version", json_type_int);
	bool is_ours = format && strcmp(format, FORMAT_NAME) == 0 && version;
	if (is_ours && json_object_get_int(version) != FORMAT_VERSION)
		return error_new(
			"%s: the pack has format version %d, and this program reads version %d",
			path, json_object_get_int(version), FORMAT_VERSION);
	pack->files = member(pack->index, "files", json_type_object);
	if (!is_ours || !pack->files)
		return error_new("%s: is damaged, or is not the index of a pack", path);
	return NULL;
}

struct error *pack_open(const char *directory, struct pack **ret)
{
	TRY(check_directory("--pack", directory));
	OWNED(pack) pack = NEW(struct pack);
	pack->directory = directory;
	TRY(read_index(pack));
	if (member(pack->index, UNFINISHED_KEY, json_type_boolean))
		return error_new("%s: trace-pack did not finish this pack; run it again",
		                 directory);
	*ret = MOVE(pack);
	return NULL;
}

/* A rename replaces a symbolic link that is in the way, where a plain write would follow it. */
static struct error *replace_file(const struct pack *pack, const char *name, struct slice bytes)
{
	AUTO_FREE char *path = string_format("%s/%s", pack->directory, name);
	AUTO_FREE char *temporary =
		string_format("%s/" TEMPORARY_PREFIX "%d", pack->directory, getpid());
	/* It may hold the kernel's addresses, or a binary that only its owner could read. */
	int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	if (!file)
		return error_errno("%s", path);
	bool is_written = fwrite(bytes.data, 1, bytes.length, file) == bytes.length;
	if (fclose(file) == 0 && is_written && rename(temporary, path) == 0)
		return NULL;
	struct error *error = error_errno("%s", path);
	unlink(temporary);
	return error;
}

/* A signal waits until there is no temporary file to leave behind. */
static struct error *write_file(const struct pack *pack, const char *name, struct slice bytes)
{
	sigset_t deferred, before;
	sigfillset(&deferred);
	sigdelset(&deferred, SIGBUS);
	pthread_sigmask(SIG_BLOCK, &deferred, &before);
	struct error *error = replace_file(pack, name, bytes);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

static struct error *write_index(const struct pack *pack)
{
	int style =
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	AUTO_FREE char *text =
		string_format("%s\n", json_object_to_json_string_ext(pack->index, style));
	return write_file(pack, INDEX_NAME, slice_of(text));
}

/* The mark keeps readers off, and the index lets another run take the directory up again. */
static struct error *start_index(struct pack *pack)
{
	pack->index = json_object_new_object();
	pack->files = json_object_new_object();
	json_object_object_add(pack->index, "format", json_object_new_string(FORMAT_NAME));
	json_object_object_add(pack->index, "version", json_object_new_int(FORMAT_VERSION));
	json_object_object_add(pack->index, UNFINISHED_KEY, json_object_new_boolean(true));
	json_object_object_add(pack->index, "files", pack->files);
	return write_index(pack);
}

static bool is_empty(DIR *listing)
{
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    !slice_starts_with(slice_of(entry->d_name), TEMPORARY_PREFIX))
			return false;
	return true;
}

struct error *pack_open_for_writing(const char *directory, struct pack **ret)
{
	if (mkdir(directory, S_IRWXU) != 0 && errno != EEXIST)
		return error_errno("%s", directory);
	OWNED(pack) pack = NEW(struct pack);
	pack->directory = directory;
	pack->listing = opendir(directory);
	if (!pack->listing)
		return error_errno("%s", directory);
	/* Some network file systems cannot lock a directory. One writer is safe there too. */
	flock(dirfd(pack->listing), LOCK_EX);
	bool is_new = is_empty(pack->listing);

	AUTO_FREE char *index_path = string_format("%s/" INDEX_NAME, directory);
	if (!is_new && access(index_path, F_OK) != 0)
		return error_new("%s: is neither empty nor a pack; name a new directory",
		                 directory);

	TRY(is_new ? start_index(pack) : read_index(pack));
	*ret = MOVE(pack);
	return NULL;
}

char *pack_find(const struct pack *pack, const char *key)
{
	const char *name =
		pack ? json_object_get_string(member(pack->files, key, json_type_string)) : NULL;
	return name && !strchr(name, '/') ? string_format("%s/%s", pack->directory, name) : NULL;
}

struct error *pack_add(struct pack *pack, const char *key, const char *name, struct slice bytes)
{
	SCOPED(buffer) file_name = {0};
	buffer_printf(&file_name, "%016llx-",
	              (unsigned long long)XXH3_64bits(bytes.data, bytes.length));
	for (size_t i = 0; name[i] && i < LONGEST_NAME; i++) {
		bool is_plain = isascii(name[i]) && (isalnum(name[i]) || strchr(".+-", name[i]));
		buffer_putc(&file_name, is_plain ? name[i] : '_');
	}
	TRY(write_file(pack, file_name.data, bytes));
	json_object_object_add(pack->files, key, json_object_new_string(file_name.data));
	return NULL;
}

struct error *pack_commit(struct pack *pack)
{
	json_object_object_del(pack->index, UNFINISHED_KEY);
	return write_index(pack);
}
