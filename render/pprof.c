/* Each frame is one function at one location; the id of both is the name's, plus one. */
#include "render/exports.h"

#define ZLIB_CONST
#include <zlib.h>

#include "model/frame_name.h"
#include "model/pprof_fields.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_TYPE_BITS = 3 };
enum { ONLY_MAPPING = 1, GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8, BLOCK = 64 << 10 };

struct encoder {
	const struct profile *profile;
	struct interner strings;
	struct buffer whole, message, part; /* three levels of nesting */
};

static void encoder_deinit(struct encoder *encoder)
{
	interner_deinit(&encoder->strings);
	buffer_deinit(&encoder->whole);
	buffer_deinit(&encoder->message);
	buffer_deinit(&encoder->part);
}

static void put_varint(struct buffer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_putc(out, (char)(value | 0x80));
	buffer_putc(out, (char)value);
}

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
	put_varint(out, field << WIRE_TYPE_BITS | WIRE_VARINT);
	put_varint(out, value);
}

static void put_bytes(struct buffer *out, unsigned field, struct slice bytes)
{
	put_varint(out, field << WIRE_TYPE_BITS | WIRE_BYTES);
	put_varint(out, bytes.length);
	buffer_append(out, bytes);
}

/* Leaves `inner` empty. */
static void put_nested(struct buffer *out, unsigned field, struct buffer *inner)
{
	put_bytes(out, field, buffer_slice(inner));
	buffer_truncate(inner, 0);
}

static uint32_t string_index(struct encoder *encoder, struct slice text)
{
	SCOPED(buffer) printable = {0};
	text_append_printable(&printable, text);
	return intern(&encoder->strings, buffer_slice(&printable));
}

static void put_sample_type(struct encoder *encoder, const char *type, const char *unit)
{
	put_number(&encoder->message, VALUE_TYPE_TYPE, string_index(encoder, slice_of(type)));
	put_number(&encoder->message, VALUE_TYPE_UNIT, string_index(encoder, slice_of(unit)));
	put_nested(&encoder->whole, PROFILE_SAMPLE_TYPE, &encoder->message);
}

static void put_sample_types(struct encoder *encoder)
{
	const char *type = encoder->profile->unit ?: "samples", *unit = "count";
	if (unit_ns(type)) {
		type = "time";
		unit = "nanoseconds";
	} else if (strcmp(type, "bytes") == 0) {
		type = "space";
		unit = "bytes";
	}
	if (encoder->profile->is_differential)
		put_sample_type(encoder, "before", unit);
	put_sample_type(encoder, encoder->profile->is_differential ? "after" : type, unit);
}

/* In billionths of the value to write. */
static weight converted(const struct profile *profile, weight value)
{
	return weight_scale(value, unit_ns(profile->unit) ?: 1, 1);
}

/* Returns whether the values are exact. */
static bool put_sample(struct encoder *encoder, uint32_t id, const struct name_info *names)
{
	const struct profile *profile = encoder->profile;
	struct path path = profile_path(profile, id);
	for (uint32_t level = path.depth; level--;)
		put_varint(&encoder->part, path.names[level] + 1);
	put_nested(&encoder->message, SAMPLE_LOCATION, &encoder->part);

	bool is_exact = true;
	for (int column = profile_first_column(profile); column < COLUMN_COUNT; column++) {
		weight value = converted(profile, profile->weights.items[id].of[column]);
		put_varint(&encoder->part, weight_round(value, WEIGHT_ONE) / WEIGHT_ONE);
		is_exact &= value % WEIGHT_ONE == 0;
	}
	put_nested(&encoder->message, SAMPLE_VALUE, &encoder->part);

	enum thread_state state = path_state(path, names);
	if (state != NO_STATE) {
		put_number(&encoder->part, LABEL_KEY, string_index(encoder, slice_of("state")));
		put_number(&encoder->part, LABEL_STRING,
		           string_index(encoder, slice_of(state_name(state))));
		put_nested(&encoder->message, SAMPLE_LABEL, &encoder->part);
	}
	put_nested(&encoder->whole, PROFILE_SAMPLE, &encoder->message);
	return is_exact;
}

static void put_frame(struct encoder *encoder, uint32_t name)
{
	put_number(&encoder->message, LOCATION_ID, name + 1);
	put_number(&encoder->message, LOCATION_MAPPING, ONLY_MAPPING);
	put_number(&encoder->part, LINE_FUNCTION, name + 1);
	put_nested(&encoder->message, LOCATION_LINE, &encoder->part);
	put_nested(&encoder->whole, PROFILE_LOCATION, &encoder->message);

	put_number(&encoder->message, FUNCTION_ID, name + 1);
	put_number(&encoder->message, FUNCTION_NAME,
	           string_index(encoder, interner_key(&encoder->profile->names, name)));
	put_nested(&encoder->whole, PROFILE_FUNCTION, &encoder->message);
}

/* It tells pprof that the names are there already, so that it looks for no binary. */
static void put_mapping(struct encoder *encoder)
{
	put_number(&encoder->message, MAPPING_ID, ONLY_MAPPING);
	put_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
	put_nested(&encoder->whole, PROFILE_MAPPING, &encoder->message);
}

static void write_gzipped(FILE *out, struct slice bytes)
{
	z_stream stream = {0};
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
	                 Z_DEFAULT_STRATEGY) != Z_OK)
		memory_exhausted();
	for (int status = Z_OK; status == Z_OK;) {
		unsigned char block[BLOCK];
		stream.next_in = (const unsigned char *)bytes.data + stream.total_in;
		stream.avail_in = MIN(bytes.length - stream.total_in, BLOCK);
		stream.next_out = block;
		stream.avail_out = sizeof block;
		bool is_last = stream.total_in + stream.avail_in == bytes.length;
		status = deflate(&stream, is_last ? Z_FINISH : Z_NO_FLUSH);
		fwrite(block, 1, sizeof block - stream.avail_out, out);
	}
	deflateEnd(&stream);
}

struct error *pprof_write(FILE *out, const struct profile *profile, struct findings *findings)
{
	struct profile_weights total = profile_total(profile);
	if (converted(profile, MAX(total.of[COLUMN_BEFORE], total.of[COLUMN_AFTER])) >
	    INT64_MAX * WEIGHT_ONE)
		return error_new("the total overflows pprof's 63 bits; reduce it with --scale");

	SCOPED(encoder) encoder = {.profile = profile};
	string_index(&encoder, slice_of("")); /* the format wants it first */
	put_sample_types(&encoder);

	AUTO_FREE struct name_info *names = names_describe(profile);
	bool is_exact = true;
	for (uint32_t id = 0; id < profile_path_count(profile); id++)
		is_exact &= put_sample(&encoder, id, names);
	if (!is_exact)
		findings_add(findings, "rounded", "name a unit of time with --unit, or use --scale",
		             "pprof holds whole numbers, so fractions were rounded");

	put_mapping(&encoder);
	for (uint32_t name = 0; name < interner_count(&profile->names); name++)
		put_frame(&encoder, name);
	VEC_EACH (string, &encoder.strings.keys)
		put_bytes(&encoder.whole, PROFILE_STRING, *string);
	write_gzipped(out, buffer_slice(&encoder.whole));
	return NULL;
}
