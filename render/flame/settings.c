/* What the viewer needs besides the profile: the Settings of viewer/profile.js. */
#include "settings.h"

#include "component.h"
#include "key.h"
#include "paint.h"
#include "render/json.h"

static void set_number(struct json_object *object, const char *key, double number)
{
	json_set(object, key, json_object_new_double(number));
}

static void set_flag(struct json_object *object, const char *key, bool flag)
{
	json_set(object, key, json_object_new_boolean(flag));
}

/* As six hexadecimal digits each. */
static void append_colour(struct buffer *colours, uint32_t colour)
{
	for (int shift = 20; shift >= 0; shift -= 4)
		buffer_putc(colours, "0123456789abcdef"[colour >> shift & 0xf]);
}

static void set_colours(struct json_object *object, const char *key, const uint32_t *colours,
                        size_t count)
{
	SCOPED(buffer) text = {0};
	for (size_t i = 0; i < count; i++)
		append_colour(&text, colours[i]);
	json_set_text(object, key, buffer_string(&text));
}

static void add_entry(struct json_object *array, const char *label, const struct key_entry *entry)
{
	struct json_object *object = json_append_object(array);
	json_set_text(object, "label", label);
	set_colours(object, "fills", entry->fills, entry->fill_count);
	json_set_text(object, "style", entry->style ?: "");
	AUTO_FREE char *frame = entry->frame.length ? string_copy(entry->frame) : NULL;
	json_set_text(object, "frame", frame);
}

static void set_key(struct json_object *settings, const char *name, const struct key *key)
{
	struct json_object *array = json_add_array(settings, name);
	VEC_EACH (entry, &key->entries)
		add_entry(array, entry->label, entry);
}

static void set_state_colours(struct json_object *settings)
{
	uint32_t shades[(WAKER_SHADES + 1) * KIND_COUNT];
	for (size_t i = 0; i < COUNT_OF(shades); i++)
		shades[i] = state_shade(i / KIND_COUNT, i % KIND_COUNT);
	set_colours(settings, "shades", shades, COUNT_OF(shades));

	struct json_object *states = json_add_array(settings, "stateKey");
	for (enum thread_state state = 0; state < STATE_COUNT; state++)
		add_entry(states, state_label(state),
		          &(struct key_entry){.fills = {state_shade(state, KIND_STATE)},
		                              .fill_count = 1});

	struct json_object *causes = json_add_array(settings, "causeKey");
	for (enum cause_key cause = 0; cause < CAUSE_KEY_COUNT; cause++) {
		struct key_entry entry = cause_entry(cause);
		add_entry(causes, entry.label, &entry);
	}
}

static void set_paint(struct json_object *settings, const struct picture *picture)
{
	static const char *const paints[] = {"state", "name", "change", "self-change"};
	json_set_text(settings, "paint", paints[picture->paint]);
	set_number(settings, "steadyShare", STEADY_SHARE_OF_FRAME);
	set_number(settings, "steadyAmount", steady_amount(picture));
	set_colours(settings, "fills", picture->name_fills,
	            picture->name_fills ? picture->tree.frames.count : 0);

	uint32_t ramp[2 * RAMP_STEPS + 1];
	for (int step = -RAMP_STEPS; step <= RAMP_STEPS; step++)
		ramp[RAMP_STEPS + step] = ramp_colour(picture, step);
	set_colours(settings, "ramp", ramp, COUNT_OF(ramp));

	set_state_colours(settings);
	set_key(settings, "key", &picture->key);
	set_key(settings, "changes", &picture->changes);
}

/* The conventions of names are known only to us, so the viewer is told what each row is. */
static void set_row_traits(struct json_object *settings, const struct picture *picture)
{
	const struct flame_tree *tree = &picture->tree;
	AUTO_FREE char *roles = NEW_ARRAY(char, tree->rows.count + 1);
	AUTO_FREE char *by_name = NEW_ARRAY(char, interner_count(&picture->profile->names));
	AUTO_FREE char *traits = NEW_ARRAY(char, tree->rows.count + 1);
	for (size_t i = 0; i < tree->rows.count; i++) {
		const struct flame_row *row = &tree->rows.items[i];
		const struct flame_frame *frame = &tree->frames.items[row->frame];
		unsigned trait = row->type == ROW_FRAME ? frame->kind + frame->is_waker * KIND_COUNT
		                                        : row->state;
		traits[i] = "0123456789ab"[trait];
		roles[i] = '0';
		if (row->type != ROW_FRAME || !picture->options.roles_of)
			continue;
		if (!by_name[frame->name])
			by_name[frame->name] =
				(char)('0' + picture->options.roles_of(&tree->names[frame->name]));
		roles[i] = by_name[frame->name];
	}
	json_set_text(settings, "roles", roles);
	json_set_text(settings, "traits", traits);
}

static void set_styles(struct json_object *settings, const struct frame_styles *styles)
{
	struct json_object *array = json_add_array(settings, "styles");
	for (uint32_t id = 0; styles && id < styles->by_name.count; id++) {
		const struct frame_style *style = &styles->by_name.items[id];
		if (!style->title && !style->href && !style->attributes.count)
			continue;
		struct json_object *object = json_append_object(array);
		struct json_object *group = json_object_new_object(),
				   *link = json_object_new_object();
		json_set_text(object, "name", interner_key(&styles->names, id).data);
		json_set_text(object, "title", style->title);
		json_set_text(object, "href", style->href);
		VEC_EACH (attribute, &style->attributes)
			json_set_text(attribute->is_of_link ? link : group, attribute->name,
			              attribute->value);
		json_set(object, "group", group);
		json_set(object, "link", link);
	}
}

void write_viewer_settings(struct xml *xml, const struct picture *picture)
{
	static const char *const orders[] = {"name", "weight", "input"};
	const struct flame_options *options = &picture->options;
	struct json_object *settings = json_object_new_object();
	json_set_text(settings, "title", options->title);
	json_set_text(settings, "subtitle", options->subtitle);
	json_set_text(settings, "guide", picture->guide);
	json_set_text(settings, "notes", options->notes);
	json_set_text(settings, "nameType", options->name_type);
	json_set_text(settings, "unit", picture->unit);
	json_set_count(settings, "unitNs", unit_ns(picture->unit));
	set_number(settings, "total", weight_to_double(options->total));
	set_number(settings, "width", picture->fills_window ? 0 : options->width);
	set_number(settings, "rowHeight", options->row_height);
	set_number(settings, "fontSize", options->font_size);
	set_flag(settings, "isInverted", options->is_inverted);
	set_flag(settings, "isReversed", options->is_reversed);
	set_flag(settings, "isDifferential", picture->profile->is_differential);
	json_set_text(settings, "order", orders[options->order]);
	set_paint(settings, picture);
	set_row_traits(settings, picture);
	set_styles(settings, options->styles);

	const char *text = json_object_to_json_string_ext(settings, JSON_C_TO_STRING_PLAIN);
	if (!text)
		memory_exhausted();
	xml_open(xml, "settings");
	xml_text(xml, slice_of(text));
	xml_close_line(xml);
	json_object_put(settings);
}

struct json_object *viewer_time_settings(void)
{
	enum { LOW_ROW_PADDING = 4 };
	static const char *const blanks[] = {"title",  "subtitle", "guide", "notes",
	                                     "traits", "ramp",     "fills"};
	struct json_object *settings = json_object_new_object();
	for (size_t i = 0; i < COUNT_OF(blanks); i++)
		json_set_text(settings, blanks[i], "");
	json_add_array(settings, "key");
	json_add_array(settings, "changes");
	json_set_text(settings, "nameType", "Function:");
	json_set_text(settings, "unit", "us");
	json_set_count(settings, "unitNs", unit_ns("us"));
	json_set_count(settings, "total", 0);
	json_set_count(settings, "rowHeight", DEFAULT_FONT_SIZE + LOW_ROW_PADDING);
	json_set_count(settings, "fontSize", DEFAULT_FONT_SIZE);
	set_flag(settings, "isInverted", false);
	set_flag(settings, "isReversed", false);
	set_flag(settings, "isDifferential", false);
	json_set_text(settings, "order", "weight");
	json_set_text(settings, "paint", "state");
	set_state_colours(settings);
	return settings;
}

unsigned viewer_kind_of(struct slice name)
{
	return flame_kind_of(name_describe(name).kind, false);
}
