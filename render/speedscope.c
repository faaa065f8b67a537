/* The document is streamed, since it can hold millions of frame numbers. */
#include "render/exports.h"

#include "render/json.h"

static const char *unit_name(const char *unit)
{
	switch (unit_ns(unit)) {
	case 1:
		return "nanoseconds";
	case NS_PER_US:
		return "microseconds";
	case NS_PER_MS:
		return "milliseconds";
	case NS_PER_S:
		return "seconds";
	default:
		return unit && strcmp(unit, "bytes") == 0 ? "bytes" : "none";
	}
}

static void write_frames(FILE *out, const struct profile *profile)
{
	SCOPED(buffer) name = {0};
	for (uint32_t id = 0; id < interner_count(&profile->names); id++) {
		buffer_truncate(&name, 0);
		text_append_printable(&name, interner_key(&profile->names, id));
		struct json_object *frame = json_object_new_object();
		json_set_text(frame, "name", buffer_string(&name));
		fputs(id ? ",\n" : "\n", out);
		json_write_item(out, frame);
	}
}

static void write_stack(FILE *out, const struct profile *profile, uint32_t id, weight amount)
{
	struct path path = profile_path(profile, id);
	for (uint32_t level = 0; level < path.depth; level++)
		fprintf(out, "%c%u", level ? ',' : '[', path.names[level]);
	fputc(']', out);
}

static void write_weight(FILE *out, const struct profile *profile, uint32_t id, weight amount)
{
	fputs(format_weight(amount).text, out);
}

static void write_each(FILE *out, const struct profile *profile, enum profile_column column,
                       void (*write)(FILE *, const struct profile *, uint32_t, weight))
{
	const char *separator = "\n";
	for (uint32_t id = 0; id < profile_path_count(profile); id++) {
		weight amount = profile->weights.items[id].of[column];
		if (!amount)
			continue;
		fputs(separator, out);
		write(out, profile, id, amount);
		separator = ",\n";
	}
}

static void write_series(FILE *out, const struct profile *profile, enum profile_column column)
{
	const char *name = !profile->is_differential ? "all"
	                   : column == COLUMN_BEFORE ? "before"
	                                             : "after";
	fprintf(out,
	        "{\"type\":\"sampled\",\"name\":\"%s\",\"unit\":\"%s\",\"startValue\":0,"
	        "\"endValue\":%s,\n\"samples\":[",
	        name, unit_name(profile->unit),
	        format_weight(profile_total(profile).of[column]).text);
	write_each(out, profile, column, write_stack);
	fputs("],\n\"weights\":[", out);
	write_each(out, profile, column, write_weight);
	fputs("]}", out);
}

void speedscope_write(FILE *out, const struct profile *profile)
{
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
	      "\"exporter\":\"offcpu-tools@" OFFCPU_VERSION "\",\n\"shared\":{\"frames\":[",
	      out);
	write_frames(out, profile);
	fputs("]},\n\"profiles\":[\n", out);
	for (int column = profile_first_column(profile); column < COLUMN_COUNT; column++) {
		write_series(out, profile, column);
		fputs(column + 1 < COLUMN_COUNT ? ",\n" : "]}\n", out);
	}
}
