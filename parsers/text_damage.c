#include "text_damage.h"

#include <inttypes.h>

#include "base/text.h"

void text_damage_report(const struct text_damage *damage, const struct input *input,
                        uint64_t last_line, struct capture_info *info, struct findings *findings)
{
	const char *fix = "copy the file again, and check that the disk was not full";
	info->is_cut_short = input_damage(input) || damage->cut_line;
	if (input_damage(input))
		findings_add(findings, "truncated", fix,
		             "%s: cannot decompress it beyond line %" PRIu64 ": %s", info->name,
		             last_line, input_damage(input));
	else if (damage->cut_line)
		findings_add(findings, "truncated", fix,
		             "%s: line %" PRIu64 ": the text ends in the middle of an event",
		             info->name, damage->cut_line);
	if (damage->skipped)
		findings_add(findings, "skipped-lines", damage->cure,
		             "%s: line %" PRIu64
		             ": not an event as %s prints them (%s skipped in all)",
		             info->name, damage->first_skipped_line, damage->printer,
		             format_count(damage->skipped).text);
}
