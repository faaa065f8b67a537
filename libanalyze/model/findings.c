#include "model/findings.h"

void findings_deinit(struct findings *findings)
{
	VEC_EACH (finding, &findings->list) {
		free(finding->message);
		free(finding->fix);
	}
	vec_deinit(&findings->list);
	buffer_deinit(&findings->added_options);
	buffer_deinit(&findings->removed_options);
	free(findings->record_line);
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

void findings_add(struct findings *findings, const char *id, const char *fix, const char *format,
                  ...)
{
	SCOPED(buffer) message = {0};
	BUFFER_APPEND_ARGUMENTS(&message, format);

	VEC_EACH (finding, &findings->list)
		if (strcmp(finding->id, id) == 0 &&
		    slice_is(buffer_slice(&message), finding->message))
			return;
	vec_push(&findings->list, (struct finding){id, buffer_take(&message),
	                                           fix ? string_copy(slice_of(fix)) : NULL});
	group_by_fix(findings);
}

bool findings_shows_fix(const struct findings *findings, const struct finding *finding)
{
	const struct finding *next = finding + 1;
	bool is_last = next == findings->list.items + findings->list.count;
	return finding->fix && (is_last || !next->fix || strcmp(finding->fix, next->fix) != 0);
}
