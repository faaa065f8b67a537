#include "look.h"

#include <dirent.h>
#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"

struct slice look_read(struct look *look, int folder, const char *path)
{
	if (look->steps)
		++*look->steps;
	buffer_truncate(&look->text, 0);
	read_file_at(folder, path, &look->text);
	return buffer_slice(&look->text);
}

size_t look_at_memory(struct look *look, int32_t tid, uint64_t address, void *bytes, size_t length)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process
	struct iovec local = {bytes, length}, remote = {(void *)(uintptr_t)address, length};
	++*look->steps;
	ssize_t got = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	return MAX(got, 0);
}

struct slice next_word(struct slice *rest)
{
	*rest = slice_trim(*rest);
	size_t length = 0;
	while (length < rest->length && !is_blank(rest->data[length]) && rest->data[length] != '\n')
		length++;
	struct slice word = {rest->data, length};
	*rest = slice_from(*rest, length);
	return word;
}

/* All text here ends in a NUL, if not sooner in another byte that is no digit. */
uint64_t next_number(struct slice *rest, int base)
{
	struct slice word = next_word(rest);
	return word.length ? strtoull(word.data, NULL, base) : 0;
}

struct slice value_of(struct slice text, const char *key)
{
	while (text.length) {
		struct slice line = slice_split(&text, '\n');
		if (slice_starts_with(line, key))
			return slice_trim(slice_from(line, strlen(key)));
	}
	return slice_of("");
}

void numbers_deinit(struct numbers *numbers)
{
	vec_deinit(&numbers->list);
}

struct numbers list_numbers(int folder, const char *path)
{
	struct numbers numbers = {0};
	int descriptor = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
	uint64_t number;
	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (parse_decimal(slice_of(entry->d_name), &number))
			vec_push(&numbers.list, (int32_t)number);
	if (listing)
		closedir(listing);
	return numbers;
}

struct task_status look_at_status(struct look *look, int folder, const char *path)
{
	enum { STATE = 3, PARENT = 4, FLAGS = 9, BORN = 22, PENDING = 31 }; /* as in proc(5) */
	enum { PF_EXITING = 4, PF_KTHREAD = 0x200000 };
	struct slice text = look_read(look, folder, path);
	const char *open = strchr(text.data, '('), *close = strrchr(text.data, ')');
	if (!open || !close || !close[1])
		return (struct task_status){.name = slice_of(""), .is_dying = true};

	uint64_t fields[PENDING + 1];
	struct slice rest = slice_of(close + 1);
	for (int i = STATE; i <= PENDING; i++)
		fields[i] = next_number(&rest, 10);
	return (struct task_status){
		.name = slice_between(open + 1, close),
		.state = close[2],
		.parent = (int32_t)fields[PARENT],
		.born_ns = fields[BORN] * (NS_PER_S / sysconf(_SC_CLK_TCK)),
		.is_kernel = fields[FLAGS] & PF_KTHREAD,
		/* One that cannot be killed is still there, and is of interest. */
		.is_dying = close[2] != 'D' &&
	                    (fields[FLAGS] & PF_EXITING || fields[PENDING] >> (SIGKILL - 1) & 1),
	};
}
