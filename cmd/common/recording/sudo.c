#include "sudo.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/stacks.h"

/* 0 if it is not set. */
static uint32_t id_from_environment(const char *variable)
{
	uint64_t id;
	return parse_decimal(slice_of(getenv(variable) ?: ""), &id) && id < UINT32_MAX ? id : 0;
}

bool runs_under_sudo(void)
{
	return geteuid() == 0 && id_from_environment("SUDO_UID");
}

/* Checks and changes one and the same file, whatever happens to its name meanwhile. */
static bool give_at(int folder, const char *name, mode_t type)
{
	int file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (file < 0)
		return false;
	struct stat status;
	bool is_done = fstat(file, &status) == 0;
	if (is_done && (status.st_mode & S_IFMT) == type && status.st_uid == 0 &&
	    (type == S_IFDIR || status.st_nlink == 1))
		is_done =
			fchownat(file, "", id_from_environment("SUDO_UID"),
		                 id_from_environment("SUDO_GID") ?: (gid_t)-1, AT_EMPTY_PATH) == 0;
	close(file);
	return is_done;
}

struct error *sudo_give_file(const char *path)
{
	if (runs_under_sudo() && !give_at(AT_FDCWD, path, S_IFREG))
		return error_errno("%s: cannot change its owner", path);
	return NULL;
}

struct error *sudo_give_folder(const char *path, bool is_new)
{
	if (!runs_under_sudo())
		return NULL;
	DIR *folder = opendir(path);
	bool is_done = folder && (!is_new || give_at(dirfd(folder), ".", S_IFDIR));
	for (const struct dirent *entry; is_done && (entry = readdir(folder));)
		is_done = give_at(dirfd(folder), entry->d_name, S_IFREG);
	struct error *error = is_done ? NULL : error_errno("%s: cannot change its owner", path);
	if (folder)
		closedir(folder);
	return error;
}

static bool copy_bytes(int from, int to)
{
	char chunk[1 << 16];
	ssize_t length;
	while ((length = read(from, chunk, sizeof chunk)) > 0)
		if (write(to, chunk, length) != length)
			return false;
	return length == 0;
}

struct error *sudo_save_kallsyms(const char *capture)
{
	int source = runs_under_sudo() ? open("/proc/kallsyms", O_RDONLY | O_CLOEXEC) : -1;
	if (source < 0)
		return NULL;
	AUTO_FREE char *path = string_format("%s" KALLSYMS_SUFFIX, capture);
	int copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	struct error *error =
		copy >= 0 && copy_bytes(source, copy) ? NULL : error_errno("%s", path);
	close(source);
	if (copy >= 0)
		close(copy);
	return error ?: sudo_give_file(path);
}
