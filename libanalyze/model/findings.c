#include "model/findings.h"

void findings_deinit(struct findings *findings)
{
	VEC_EACH (finding, &findings->list) {
		free(finding->message);
		free(finding->fix);
	}
	vec_deinit(&findings->list);
	*findings = (struct findings){0};
}

/* Moves the newest finding up to the last one that has its fix. */
static void group_by_fix(struct findings *findings)
{
	struct finding *items = findings->list.items, newest = items[findings->list.count - 1];
	for (size_t at = findings->list.count - 1; at && newest.fix; at--) {
		if (!items[at - 1].fix || strcmp(items[at - 1].fix, newest.fix) != 0)
			continue;
		memmove(&items[at + 1], &items[at],
		        (findings->list.count - 1 - at) * sizeof newest);
		items[at] = newest;
		return;
	}
}

void findings_append(struct findings *findings, const struct finding *finding)
{
	VEC_EACH (earlier, &findings->list)
		if (strcmp(earlier->id, finding->id) == 0 &&
		    strcmp(earlier->message, finding->message) == 0)
			return;
	struct finding copy = *finding;
	copy.message = string_copy(slice_of(finding->message));
	copy.fix = finding->fix ? string_copy(slice_of(finding->fix)) : NULL;
	vec_push(&findings->list, copy);
	group_by_fix(findings);
}

void findings_add(struct findings *findings, const char *id, const char *fix, const char *format,
                  ...)
{
	SCOPED(buffer) message = {0};
	BUFFER_APPEND_ARGUMENTS(&message, format);
	findings_append(findings, &(struct finding){id, message.data, .fix = (char *)fix});
}

void findings_need(struct findings *findings, const char *id, unsigned needs, const char *format,
                   ...)
{
	SCOPED(buffer) message = {0};
	BUFFER_APPEND_ARGUMENTS(&message, format);
	findings_append(findings, &(struct finding){id, message.data, .needs = needs});
}

bool findings_shows_fix(const struct findings *findings, const struct finding *finding)
{
	const struct finding *next = finding + 1;
	bool is_last = next == findings->list.items + findings->list.count;
	return finding->fix && (is_last || !next->fix || strcmp(finding->fix, next->fix) != 0);
}
