/* A comparison of captures, as sentences, text and JSON. */
#include "model/work_diff.h"

#include <math.h>

#include "../blame/phrases.h"
#include "layout.h"
#include "render/json.h"
#include "render/profile_tables.h"
#include "render/report.h"

enum { INDENT = 13, NOISE_LINES = 3, NOTABLE_ONE_IN = 50 };

static const struct {
	const char *key, *words;
} units[] = {
	[PER_RUN] = {"run", "run"},
	[PER_REQUEST] = {"request", "request"},
	[PER_WAKEUP] = {"wakeup", "wakeup for input"},
	[PER_SECOND] = {"second", "second"},
	[PER_CPU_SECOND] = {"cpu-second", "second on CPU"},
	[PER_GIVEN] = {"unit", "unit of work"},
};

static struct short_text format_time(weight microseconds)
{
	return format_duration(ns_of_weight(microseconds));
}

static struct short_text format_delta(const struct change *change)
{
	return format_short("%c%s", change_delta(change) < 0 ? '-' : '+',
	                    format_time(change_size(change)).text);
}

bool change_is_notable(const struct work_diff *diff, const struct work_change *change)
{
	return change_size(&change->time) * NOTABLE_ONE_IN >
	       MAX(diff->own.mean[COLUMN_BEFORE], change_size(&diff->own));
}

void append_change_cause(struct buffer *line, const struct work_change *change)
{
	const struct cause *cause = &change->cause;
	if (cause->kind >= CAUSE_RUNNING && cause->kind <= CAUSE_SLEEP &&
	    cause->culprit.activity.actor.comm) {
		append_name(line, cause->culprit.activity.actor.comm);
		buffer_putc(line, ' ');
	}
	if (cause->kind == CAUSE_CPU_CONTENTION && cause->rule == WAIT_ORDINARY)
		buffer_puts(line, "in brief waits for a CPU");
	else
		append_cause(line, cause);
	buffer_puts(line, change->is_diffuse ? ", in no one named function" : "");
}

static void append_amount(struct buffer *line, const struct change *time, enum profile_column side)
{
	buffer_puts(line, time->mean[side] ? format_time(time->mean[side]).text : "none");
	if (time->spread[side])
		buffer_printf(line, " ± %s", format_time(time->spread[side]).text);
}

static void append_amounts(struct buffer *line, const struct change *time)
{
	append_amount(line, time, COLUMN_BEFORE);
	buffer_puts(line, " → ");
	append_amount(line, time, COLUMN_AFTER);
}

void append_change_amounts(struct buffer *line, const struct work_change *change)
{
	append_amounts(line, &change->time);
	buffer_puts(line,
	            change->time.verdict == VERDICT_NOISE ? ", within the spread of the runs" : "");
}

static struct short_text format_number(double number)
{
	return number < 100 ? format_short("%.3g", number) : format_count(llround(number));
}

void append_change_waits(struct buffer *line, const struct work_change *change)
{
	const double *waits = change->waits;
	enum profile_column side = change_delta(&change->time) < 0 ? COLUMN_BEFORE : COLUMN_AFTER;
	if (!waits[side])
		return;
	double each[COLUMN_COUNT];
	for (int i = 0; i < COLUMN_COUNT; i++)
		each[i] = waits[i] ? (double)ns_of_weight(change->time.mean[i]) / waits[i] : 0;
	/* A factor is named if it has a quarter of the change, on a scale of ratios. */
	double by_number = waits[!side] ? log(waits[side] / waits[!side]) : 0,
	       by_length = each[!side] ? log(each[side] / each[!side]) : 0;
	const char *number = 3 * by_number <= by_length ? ""
	                     : side == COLUMN_AFTER     ? "more frequent"
	                                                : "less frequent",
		   *length = 3 * by_length <= by_number ? ""
	                     : side == COLUMN_AFTER     ? "longer"
	                                                : "shorter";
	if (waits[!side])
		buffer_printf(line, "%s%s%s: ", number, *number && *length ? " and " : "", length);
	else
		buffer_puts(line, side == COLUMN_AFTER ? "new: " : "gone: ");
	for (int i = 0; i < COLUMN_COUNT; i++)
		if (waits[i])
			buffer_printf(line, "%s%s × %s", i && waits[0] ? " → " : "",
			              format_number(waits[i]).text,
			              format_duration(llround(each[i])).text);
}

/* The largest change of the work's own in one direction, if it is notable. */
static const struct work_change *largest(const struct work_diff *diff, bool grew)
{
	VEC_EACH (change, &diff->changes)
		if (!change->is_noise && (change_delta(&change->time) > 0) == grew &&
		    change_is_real(&change->time))
			return change_is_notable(diff, change) ? change : NULL;
	return NULL;
}

static void append_named_change(struct buffer *line, const char *lead,
                                const struct work_change *change)
{
	buffer_printf(line, "%s%s ", lead, format_delta(&change->time).text);
	buffer_puts(line, change->cause.kind == CAUSE_RUNNING || change->cause.kind == CAUSE_SLEEP
	                          ? "with "
	                          : "");
	append_change_cause(line, change);
}

void append_diff_verdict(struct buffer *line, const struct work_diff *diff)
{
	static const char *const openings[] = {[DIFF_SAME] = "No clear change",
	                                       [DIFF_SLOWER] = "Slower",
	                                       [DIFF_FASTER] = "Faster",
	                                       [DIFF_UNKNOWN] = "These captures cannot tell"};
	const struct change *total = diff->is_due_to_noise ? &diff->all : &diff->own;
	buffer_printf(line, "%s: ", openings[diff->outcome]);
	append_name(line, diff->program);
	buffer_printf(line, " takes %s%s per %s, against %s (%s)",
	              format_time(total->mean[COLUMN_AFTER]).text,
	              diff->unit == PER_RUN ? " of thread time" : "", units[diff->unit].words,
	              format_time(total->mean[COLUMN_BEFORE]).text, format_growth(total).text);
	const struct work_change *grown = largest(diff, true), *shrunk = largest(diff, false),
				 *lead = diff->is_due_to_noise          ? diff->changes.items
	                                 : diff->outcome == DIFF_SLOWER ? grown
	                                                                : shrunk;
	if (diff->outcome == DIFF_SLOWER || diff->outcome == DIFF_FASTER) {
		if (lead)
			append_named_change(line,
			                    2 * change_size(&lead->time) > change_size(total)
			                            ? "; most of that is "
			                            : "; the largest part is ",
			                    lead);
	} else if (grown && shrunk && grown->cause.kind != shrunk->cause.kind &&
	           4 * MIN(change_size(&grown->time), change_size(&shrunk->time)) >
	                   total->mean[COLUMN_BEFORE]) {
		buffer_printf(line, "; one cause was traded for another: %s %s, %s %s",
		              cause_kind_name(grown->cause.kind), format_delta(&grown->time).text,
		              cause_kind_name(shrunk->cause.kind),
		              format_delta(&shrunk->time).text);
	}
	buffer_putc(line, '.');
}

void append_diff_basis(struct buffer *line, const struct work_diff *diff)
{
	for (const struct diff_side *side = diff->sides; side < diff->sides + COLUMN_COUNT;
	     side++) {
		buffer_puts(line, side == diff->sides ? "" : " → ");
		append_name(line, side->name);
		if (side->captures > 1)
			buffer_printf(line, " and %zu more", side->captures - 1);
		buffer_puts(line, " (");
		if (diff->unit != PER_RUN && diff->unit != PER_SECOND)
			buffer_printf(line, "%s in ", format_number(side->units).text);
		buffer_printf(line, "%s)", format_duration(llround(side->elapsed_ns)).text);
	}
	buffer_printf(line, ". Times are per %s, summed over the threads, without idle time.",
	              units[diff->unit].words);
}

/* Noise that decides the outcome is listed in full. */
static bool is_apart(const struct work_diff *diff, const struct work_change *change)
{
	return change->is_noise && !(diff->is_due_to_noise && change == diff->changes.items);
}

static void write_change(FILE *out, size_t rank, const struct work_change *change)
{
	SCOPED(buffer) line = {0};
	fprintf(out, "\n%zu. %s%s, %s\n", rank, cause_kind_name(change->cause.kind),
	        change->is_noise ? " (the machine's noise)" : "", format_delta(&change->time).text);
	append_change_cause(&line, change);
	flush_wrapped(out, "   cause", INDENT, &line);
	append_change_amounts(&line, change);
	flush_wrapped(out, "   time", INDENT, &line);
	append_change_waits(&line, change);
	flush_wrapped(out, "   waits", INDENT, &line);
	write_command(out, "   next", INDENT, change->next);
}

void work_diff_write_text(FILE *out, const struct work_diff *diff, uint64_t limit)
{
	SCOPED(buffer) line = {0};
	append_diff_verdict(&line, diff);
	write_wrapped(out, "", 0, line.data);
	buffer_truncate(&line, 0);
	size_t shown = 0, left = 0, noisy = 0;
	VEC_EACH (change, &diff->changes) {
		if (is_apart(diff, change) || !change_delta(&change->time))
			continue;
		if (!limit || (shown < limit && change_is_notable(diff, change)))
			write_change(out, ++shown, change);
		else
			left++;
	}
	if (left)
		fprintf(out, "\n%s; -n 0 shows all.\n", format_plural(left, "smaller change").text);
	fputc('\n', out);
	VEC_EACH (change, &diff->changes) {
		if (!is_apart(diff, change) ||
		    (limit && (noisy == NOISE_LINES || !change_is_notable(diff, change))))
			continue;
		append_change_cause(&line, change);
		buffer_puts(&line, ": ");
		append_change_amounts(&line, change);
		flush_wrapped(out, noisy++ ? "" : "Noise", INDENT, &line);
	}
	append_amounts(&line, &diff->own);
	if (diff->all.mean[COLUMN_BEFORE] + diff->all.mean[COLUMN_AFTER] >
	    diff->own.mean[COLUMN_BEFORE] + diff->own.mean[COLUMN_AFTER]) {
		buffer_puts(&line, "; with the machine's noise, ");
		append_amounts(&line, &diff->all);
	}
	flush_wrapped(out, "Total", INDENT, &line);
	append_diff_basis(&line, diff);
	flush_wrapped(out, "Compared", INDENT, &line);
	write_findings(out, &diff->findings, INDENT);
}

static void set_times(struct json_object *object, const struct work_diff *diff,
                      const struct change *time)
{
	static const char *const spreads[] = {"before_spread_ns", "after_spread_ns"};
	json_set_count(object, "before_ns", ns_of_weight(time->mean[COLUMN_BEFORE]));
	json_set_count(object, "after_ns", ns_of_weight(time->mean[COLUMN_AFTER]));
	for (int side = 0; side < COLUMN_COUNT; side++)
		json_set(object, spreads[side],
		         diff->sides[side].captures > 1
		                 ? json_object_new_uint64(ns_of_weight(time->spread[side]))
		                 : NULL);
}

static void set_number(struct json_object *object, const char *key, double number)
{
	json_set(object, key, json_object_new_double_s(number, format_short("%.9g", number).text));
}

static void set_change(struct json_object *object, const struct work_diff *diff,
                       const struct work_change *change)
{
	SCOPED(buffer) summary = {0};
	append_named_change(&summary, "", change);
	json_set_text(object, "kind", cause_kind_name(change->cause.kind));
	json_set_text(object, "summary", summary.data);
	json_set(object, "culprit", culprit_json(&change->cause));
	json_set(object, "origin", origin_json(&change->cause));
	set_times(object, diff, &change->time);
	set_number(object, "before_waits", change->waits[COLUMN_BEFORE]);
	set_number(object, "after_waits", change->waits[COLUMN_AFTER]);
	json_set(object, "is_noise", json_object_new_boolean(change->is_noise));
	json_set(object, "is_within_spread",
	         json_object_new_boolean(change->time.verdict == VERDICT_NOISE));
	json_set_text(object, "next", change->next);
}

void work_diff_write_json(FILE *out, const struct work_diff *diff)
{
	static const char *const outcomes[] = {[DIFF_SAME] = "same",
	                                       [DIFF_SLOWER] = "slower",
	                                       [DIFF_FASTER] = "faster",
	                                       [DIFF_UNKNOWN] = "unknown"};
	struct json_object *document = json_object_new_object(), *own = json_object_new_object();
	SCOPED(buffer) verdict = {0};
	append_diff_verdict(&verdict, diff);
	json_set_text(document, "outcome", outcomes[diff->outcome]);
	json_set_text(document, "verdict", verdict.data);
	json_set_text(document, "program", diff->program);
	json_set_text(document, "per", units[diff->unit].key);
	set_times(document, diff, &diff->all);
	set_times(own, diff, &diff->own);
	json_set(document, "without_noise", own);
	set_number(document, "before_units", diff->sides[COLUMN_BEFORE].units);
	set_number(document, "after_units", diff->sides[COLUMN_AFTER].units);
	json_set_count(document, "before_elapsed_ns",
	               llround(diff->sides[COLUMN_BEFORE].elapsed_ns));
	json_set_count(document, "after_elapsed_ns", llround(diff->sides[COLUMN_AFTER].elapsed_ns));
	struct json_object *changes = json_add_array(document, "changes");
	VEC_EACH (change, &diff->changes)
		set_change(json_append_object(changes), diff, change);
	json_set_findings(document, &diff->findings);
	json_write_document(out, document);
}
