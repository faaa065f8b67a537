#include "trace/cpus/crowds.h"

#include "base/int_map.h"

enum { NAMED_SHARE = 16 };

void crowds_deinit(struct crowds *crowds)
{
	interner_deinit(&crowds->blocks);
	vec_deinit(&crowds->ends);
	vec_deinit(&crowds->turns);
	*crowds = (struct crowds){.kept = crowds->kept};
}

static void add_turn(struct turn *sum, struct turn turn)
{
	sum->thread = turn.thread;
	sum->ns += turn.ns;
	sum->spare.ns += turn.spare.ns;
	if (turn.spare.ns)
		sum->spare.idle_cpu = turn.spare.idle_cpu;
}

static void add_block(struct crowds *crowds, struct stays stays, turn_fn *turn_of, void *context)
{
	const struct stay *first = stays.items, *end = first + stays.count;
	SCOPED(int_map) places = {0};
	AUTO_VEC VEC(struct turn) sums = {0};
	for (const struct stay *stay = first; stay < end; stay++) {
		struct turn turn = turn_of(context, stay);
		add_turn(vec_slot(&sums, int_map_place(&places, turn.thread)), turn);
	}
	struct turn rest = {0};
	VEC_EACH (sum, &sums) {
		if (sum->thread >= IDLE_THREAD ||
		    sum->ns >= (end->start - first->start) / NAMED_SHARE)
			vec_push(&crowds->turns, *sum);
		else
			add_turn(&rest, *sum);
	}
	rest.thread = MANY_THREADS;
	vec_push(&crowds->turns, rest);
	vec_push(&crowds->ends, crowds->turns.count);
}

struct turns crowds_turns(struct crowds *crowds, int32_t cpu, struct stays stays, turn_fn *turn_of,
                          void *context)
{
	if (crowds->kept && crowds->ends.count == crowds->kept)
		crowds_deinit(crowds);
	uint64_t key[] = {cpu, stays.items[0].start, stays.items[stays.count].start};
	uint32_t block = intern(&crowds->blocks, BYTES_OF(key));
	if (block == crowds->ends.count)
		add_block(crowds, stays, turn_of, context);
	size_t start = block ? crowds->ends.items[block - 1] : 0;
	return (struct turns){crowds->turns.items + start, crowds->ends.items[block] - start};
}
