#include "model/cgroup_name.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

/* The short ids are as long as kubectl's users and `docker ps` abbreviate them. */
enum { CONTAINER_ID_LENGTH = 64, SHORT_CONTAINER_ID = 12, POD_UID_LENGTH = 32, SHORT_POD_UID = 8 };

/* What the components of a path say. Each may be empty. */
struct path_parts {
	struct slice pod, container;
	const char *runtime;
	struct slice unit; /* from the innermost systemd service or scope to the path's end */
};

static struct slice without_suffix(struct slice text, const char *suffix)
{
	text.length -= slice_ends_with(text, suffix) ? strlen(suffix) : 0;
	return text;
}

/* "pod<uid>" or "kubepods-burstable-pod<uid>.slice". A static pod's uid has no separators. */
static struct slice pod_uid(struct slice component)
{
	component = without_suffix(component, ".slice");
	size_t length = 0;
	for (; length < component.length; length++) {
		unsigned char last = component.data[component.length - 1 - length];
		if (!isxdigit(last) && last != '-' && last != '_')
			break;
	}
	/* The "d" of "pod" was taken for a digit. */
	struct slice head = {component.data, component.length - length + 1};
	return length > POD_UID_LENGTH && slice_ends_with(head, "pod")
	               ? slice_from(component, head.length)
	               : (struct slice){0};
}

/* "<id>" or "docker-<id>.scope" */
static struct slice container_id(struct slice component)
{
	component = without_suffix(component, ".scope");
	if (component.length < CONTAINER_ID_LENGTH)
		return (struct slice){0};
	struct slice id = slice_from(component, component.length - CONTAINER_ID_LENGTH);
	for (size_t i = 0; i < id.length; i++)
		if (!isxdigit((unsigned char)id.data[i]))
			return (struct slice){0};
	return id;
}

static struct path_parts parts_of(struct slice path)
{
	struct path_parts parts = {.runtime = "container"};
	for (struct slice rest = path; rest.length;) {
		struct slice component = slice_split(&rest, '/');
		if (pod_uid(component).length)
			parts = (struct path_parts){.pod = pod_uid(component),
			                            .runtime = "container"};
		else if (container_id(component).length)
			parts.container = container_id(component);
		else if (slice_ends_with(component, ".service") ||
		         slice_ends_with(component, ".scope"))
			parts.unit = slice_between(component.data, path.data + path.length);

		if (slice_is(component, "docker") || slice_starts_with(component, "docker-"))
			parts.runtime = "docker";
		else if (slice_starts_with(component, "libpod-"))
			parts.runtime = "podman";
	}
	return parts;
}

/* systemd writes a dash inside a part of a unit's name as \x2d. */
static void append_unit(struct buffer *out, struct slice unit)
{
	while (unit.length) {
		bool is_dash = slice_starts_with(unit, "\\x2d");
		buffer_putc(out, is_dash ? '-' : unit.data[0]);
		unit = slice_from(unit, is_dash ? strlen("\\x2d") : 1);
	}
}

struct cgroup_name cgroup_short_name(const char *path)
{
	struct path_parts parts = parts_of(slice_of(path));
	SCOPED(buffer) text = {0};
	if (parts.pod.length)
		buffer_printf(&text, "pod %.*s%s", SHORT_POD_UID, parts.pod.data,
		              parts.container.length ? " " : "");
	if (parts.container.length)
		buffer_printf(&text, "%s %.*s", parts.pod.length ? "container" : parts.runtime,
		              SHORT_CONTAINER_ID, parts.container.data);
	if (!text.length)
		append_unit(&text, parts.unit.length ? parts.unit : slice_of(path));

	struct cgroup_name name;
	struct slice whole = buffer_slice(&text);
	size_t excess = whole.length < sizeof name.text ? 0 : whole.length + 4 - sizeof name.text;
	snprintf(name.text, sizeof name.text, "%s%.*s", excess ? "..." : "",
	         SLICE_ARGS(excess ? slice_from(whole, excess) : whole));
	return name;
}
