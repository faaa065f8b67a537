#include "analyses/paths.h"
#include "model/frame_name.h"
#include "path_search.h"

/*
 * Paths far outnumber the stacks along them. So that a line costs a few words, all the frames of a
 * node are one name in the profile, with their semicolons in it.
 */
struct path_folder {
	const struct tally *paths;
	struct line_builder *builder;
	struct interner nodes;
	VEC(uint32_t) node_names;
};

static void path_folder_deinit(struct path_folder *folder)
{
	interner_deinit(&folder->nodes);
	vec_deinit(&folder->node_names);
}

static uint32_t spell_node(struct path_folder *folder, const struct tally_entry *node, bool is_last)
{
	struct line_builder *builder = folder->builder;
	builder->names.count = 0;
	if (node->key.thread == NO_THREAD)
		line_push_text(builder, PATH_GAP_FRAME);
	else
		tally_push_frames(folder->paths, node, builder);
	if (is_last)
		line_push_state(builder, node->key.state, node->key.reason);
	else
		line_push_text(builder, WAITING_FOR_FRAME);

	SCOPED(buffer) text = {0};
	VEC_EACH (name, &builder->names) {
		buffer_putc(&text, ';');
		buffer_append(&text, interner_key(&builder->profile->names, *name));
	}
	return profile_name(builder->profile, slice_from(buffer_slice(&text), 1));
}

static uint32_t node_name(struct path_folder *folder, const struct tally_entry *node, bool is_last)
{
	struct {
		struct tally_key node;
		uint32_t is_last;
	} key = {node->key, is_last};
	key.node.thread = tally_identity(folder->paths, key.node.thread);
	key.node.owner = NO_NODE;
	uint32_t id = intern(&folder->nodes, BYTES_OF(key));
	if (id == folder->node_names.count)
		vec_push(&folder->node_names, spell_node(folder, node, is_last));
	return folder->node_names.items[id];
}

static void fold_path(struct path_folder *folder, const struct tally_entry *last)
{
	uint32_t names[MAX_PATH_DEPTH], first = MAX_PATH_DEPTH - 1;
	names[first] = node_name(folder, last, true);
	for (const struct tally_entry *node = last; node->key.owner != NO_NODE;) {
		node = &folder->paths->entries.items[node->key.owner];
		names[--first] = node_name(folder, node, false);
	}
	profile_add(folder->builder->profile, (struct path){names + first, MAX_PATH_DEPTH - first},
	            COLUMN_AFTER, weight_of_ns(last->ns));
}

void paths_fold(struct graph *graph, uint64_t slowest, struct line_builder *builder)
{
	SCOPED(path_origins) origins;
	path_origins_init(&origins, graph->query, slowest);
	SCOPED(path_tree) tree;
	path_tree_init(&tree, graph, SITE_WHOLE, NULL);
	path_search(&tree, &origins);

	SCOPED(path_folder) folder = {.paths = &tree.nodes, .builder = builder};
	VEC_EACH (entry, &tree.nodes.entries)
		if (entry->ns)
			fold_path(&folder, entry);
}
