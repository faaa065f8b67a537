#include "base/heap.h"

void heap_deinit(struct heap *heap)
{
	vec_deinit(&heap->list);
}

void heap_push(struct heap *heap, struct heap_item item)
{
	vec_push(&heap->list, item);
	struct heap_item *items = heap->list.items;
	size_t at = heap->list.count - 1;
	for (; at && items[(at - 1) / 2].key > item.key; at = (at - 1) / 2)
		items[at] = items[(at - 1) / 2];
	items[at] = item;
}

bool heap_pop(struct heap *heap, struct heap_item *least)
{
	if (!heap->list.count)
		return false;
	struct heap_item *items = heap->list.items;
	*least = items[0];
	size_t count = --heap->list.count, at = 0;
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && items[child + 1].key < items[child].key;
		if (items[child].key >= items[count].key)
			break;
		items[at] = items[child];
	}
	items[at] = items[count];
	return true;
}
