#include "frames/renames.h"

#include <ctype.h>

#include "model/frame_name.h"

#define DIGITS "0123456789"

enum { MAX_GROUPS = 10 };

/* A hidden class ends in its address, or before JDK 11 in a hash. Profilers vary the mark before
 * it. */
#define HIDDEN_CLASS "[/.+](0x[0-9a-f]+|[0-9]+)"

/* The first group is what stays. */
static const struct {
	const char *marker, *pattern;
} generated_names[] = {
	{"$$Lambda", "(\\$\\$Lambda)(\\$[0-9]+)?(" HIDDEN_CLASS ")?"},
	{"LambdaForm$", "(LambdaForm\\$[A-Za-z]+)[0-9]*" HIDDEN_CLASS},
	{"Accessor", "(Generated(Method|Constructor|SerializationConstructor)Accessor)[0-9]+"},
	{"$Proxy", "(jdk[/.]proxy)[0-9]+"},
	{"$Proxy", "(\\$Proxy)[0-9]+"},
	{"$$", "(\\$\\$(Enhancer|FastClass)By[A-Za-z]+)\\$\\$[0-9a-f]+"},
	{"$", "(\\$(HibernateProxy|ByteBuddy|MockitoMock))\\$[0-9A-Za-z]+"},
};

void renames_deinit(struct renames *renames)
{
	VEC_EACH (rename, &renames->list)
		regex_destroy(rename->regex);
	vec_deinit(&renames->list);
}

struct error *renames_add(struct renames *renames, const char *pattern, const char *text)
{
	regex_t *regex;
	TRY(regex_create_with_groups(pattern, &regex));
	vec_push(&renames->list, (struct rename){regex, text, ""});
	for (const char *at = text; (at = strchr(at, '\\')); at += 2)
		if (at[1] != '\\' &&
		    !(isdigit((unsigned char)at[1]) && (size_t)(at[1] - '0') <= regex->re_nsub))
			return error_usage("'%.2s' is no group of '%s'", at, pattern);
	return NULL;
}

void renames_add_generated(struct renames *renames)
{
	for (size_t i = 0; i < COUNT_OF(generated_names); i++) {
		if (renames_add(renames, generated_names[i].pattern, "\\1"))
			memory_exhausted();
		renames->list.items[renames->list.count - 1].marker = generated_names[i].marker;
	}
}

static void append_replacement(struct buffer *out, const char *text, const char *subject,
                               const regmatch_t *groups)
{
	for (; *text; text++) {
		if (*text != '\\' || *++text == '\\') {
			buffer_putc(out, *text);
			continue;
		}
		regmatch_t group = groups[*text - '0'];
		if (group.rm_so >= 0)
			buffer_append(out,
			              slice_between(subject + group.rm_so, subject + group.rm_eo));
	}
}

/* Replaces every match, as sed's s///g does. False, with nothing appended, if there is none. */
static bool append_replaced(struct buffer *out, const struct rename *rename, struct slice name)
{
	AUTO_FREE char *subject = string_copy(name);
	size_t copied = 0;
	bool has_matched = false;
	for (size_t from = 0; from <= name.length;) {
		regmatch_t groups[MAX_GROUPS] = {{(regoff_t)from, (regoff_t)name.length}};
		if (regexec(rename->regex, subject, MAX_GROUPS, groups, REG_STARTEND) != 0)
			break;
		size_t start = groups[0].rm_so, end = groups[0].rm_eo;
		if (end > copied || !has_matched) {
			buffer_append(out, slice_between(subject + copied, subject + start));
			append_replacement(out, rename->text, subject, groups);
		}
		has_matched = true;
		copied = end;
		from = end + (start == end);
	}
	if (has_matched)
		buffer_append(out, slice_from(name, copied));
	return has_matched;
}

struct slice renames_apply(const struct renames *renames, struct slice name, struct buffer *room)
{
	VEC_EACH (rename, &renames->list) {
		if (!memmem(name.data, name.length, rename->marker, strlen(rename->marker)))
			continue;
		struct slice label = name_describe(name).label;
		struct buffer renamed = {0};
		if (append_replaced(&renamed, rename, label))
			buffer_append(&renamed, slice_from(name, renamed.length ? label.length
			                                                        : name.length));
		else if (label.length == name.length || !append_replaced(&renamed, rename, name))
			continue;
		buffer_deinit(room);
		*room = renamed;
		name = buffer_slice(room);
	}
	return name;
}

/* How much of what comes next differs between runs: a clone's suffix, an id, or a serial number. */
static size_t unstable_length(const char *at, char previous)
{
	enum { SHORTEST_ID = 8 };
	static const char *const clones[] = {".isra.", ".constprop.", ".part.",
	                                     ".cold",  ".llvm.",      ".lto_priv."};
	for (size_t i = 0; i < COUNT_OF(clones); i++)
		if (slice_starts_with(slice_of(at), clones[i]))
			return strlen(clones[i]) + strspn(at + strlen(clones[i]), DIGITS);
	size_t prefix = slice_starts_with(slice_of(at), "0x")    ? 2
	                : slice_starts_with(slice_of(at), "pod") ? 3
	                                                         : 0;
	if (isalnum((unsigned char)previous))
		return 0;
	size_t id = strspn(at + prefix, DIGITS "abcdef") < SHORTEST_ID
	                    ? 0
	                    : strspn(at + prefix, DIGITS "abcdef-_");
	if (id && strcspn(at + prefix, DIGITS) < id)
		return prefix + id;
	size_t serial = previous && strchr(":$-#@", previous) ? strspn(at, DIGITS) : 0;
	return at[serial] == '.' && isdigit((unsigned char)at[serial + 1]) ? 0 : serial;
}

void append_stable_name(struct buffer *out, struct slice name)
{
	AUTO_FREE char *text = string_copy(name);
	for (const char *at = text; *at;) {
		char previous = at > text ? at[-1] : '\0';
		size_t skipped = unstable_length(at, previous);
		if (*at == '/' && previous && strchr(" :(", previous))
			skipped = strrchr(at, '/') + 1 - at;
		else if (previous == ':' && strchr("*~^+", *at) && slice_starts_with(name, "JS:"))
			skipped = 1;
		if (!skipped)
			buffer_putc(out, *at);
		at += MAX(skipped, 1);
	}
}
