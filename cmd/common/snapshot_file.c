#include "snapshot_file.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"
#include "parsers/record_line.h"
#include "parsers/snapshot.h"
#include "render/snapshot.h"
#include "symbols/settings.h"

/* The name that perf wrote to, as the snapshot spells it. Empty if perf kept no arguments. */
static char *recorded_name(const struct capture_info *info)
{
	struct buffer name = {0};
	text_append_printable(&name, slice_of(basename(record_line_value(info, "output") ?: "")));
	return buffer_take(&name);
}

/* A capture that comes through a link, or by redirection, has its snapshot beside the real file. */
static char *find_beside(const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	AUTO_FREE char *real_path = realpath(is_stdin ? "/proc/self/fd/0" : path, NULL);
	const char *places[] = {is_stdin ? NULL : path, real_path};
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		AUTO_FREE char *beside =
			places[i] ? string_format("%s" SNAPSHOT_SUFFIX, places[i]) : NULL;
		struct stat status;
		if (beside && stat(beside, &status) == 0 && S_ISREG(status.st_mode))
			return MOVE(beside);
	}
	return NULL;
}

static char *pack_key(const struct capture_info *info)
{
	AUTO_FREE char *name = recorded_name(info);
	return *name ? string_format("snapshot of %s", name)
	             : string_format("snapshot at %" PRIu64, info->clock_reference.wall_time);
}

static char *find_in_pack(const char *pack_path, const struct capture_info *info)
{
	OWNED(pack) pack = NULL;
	AUTO_FREE char *key = pack_key(info);
	if (pack_path)
		error_destroy(pack_open(pack_path, &pack));
	return pack_find(pack, key);
}

bool snapshot_file_read(const char *path, const char *pack_path, struct capture_info *info,
                        struct snapshot *snapshot, struct findings *findings)
{
	AUTO_FREE char *name = recorded_name(info);
	AUTO_FREE char *found = find_beside(path) ?: find_in_pack(pack_path, info);
	if (!found || info->is_cut_short)
		return false;
	OWNED(input) input = NULL;
	struct error *error = input_open(found, NULL, &input) ?: snapshot_read(input, snapshot);
	/* Without a name, only its time can show that it is another's. */
	if (!error && *name && strcmp(snapshot->capture, name) != 0)
		error = error_new("%s: belongs to another capture", found);
	if (!error) {
		info->has_snapshot = info->starts_delayed = true;
		return true;
	}
	findings_add(findings, "unusable-snapshot", NULL,
	             "%s; without it, waits that began before the recording cannot be seen",
	             error->message);
	error_destroy(error);
	return false;
}

struct error *snapshot_file_pack(const struct snapshot *snapshot, const struct capture_info *info,
                                 struct pack *pack)
{
	AUTO_FREE char *text = NULL;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);
	if (!out)
		memory_exhausted();
	snapshot_write(out, snapshot);
	if (fclose(out) != 0)
		memory_exhausted();
	AUTO_FREE char *key = pack_key(info);
	return pack_add(pack, key, "capture" SNAPSHOT_SUFFIX, (struct slice){text, length});
}
