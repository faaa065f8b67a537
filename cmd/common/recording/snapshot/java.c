/*
 * HotSpot parks a thread on a futex of its own, for a lock and for work alike. But the thread's
 * Thread object refers to the lock, and the lock to its owner. The JVM exports a table of its
 * structures' layout for debuggers. Whatever cannot be read is 0, and so leads nowhere.
 */
#include "java.h"

#include "base/text.h"
#include "symbols/exports.h"

enum { MOST_TABLE_ROWS = 4096, MOST_THREADS = 1 << 16, LARGEST_OBJECT = 1024, LONGEST_NAME = 96 };
enum { CLASS_OFFSET = 8, HEADER_BYTES = 12 }; /* of an object */

/* Offsets of members, and addresses of static ones. */
enum place {
	THREAD_LIST,
	LIST_LENGTH,
	LIST_ITEMS,
	THREAD_OBJECT,
	OS_THREAD,
	THREAD_ID,
	HEAP_BASE,
	HEAP_SHIFT,
	CLASS_BASE,
	CLASS_SHIFT,
	CLASS_NAME,
	OBJECT_SIZE,
	NAME_LENGTH,
	NAME_TEXT,
	PLACE_COUNT
};

/* Tried with 17 and 25. */
static const struct {
	enum place place;
	const char *type, *member;
} members[] = {
	{THREAD_LIST, "ThreadsSMRSupport", "_java_thread_list"},
	{LIST_LENGTH, "ThreadsList", "_length"},
	{LIST_ITEMS, "ThreadsList", "_threads"},
	{THREAD_OBJECT, "JavaThread", "_threadObj"},
	{OS_THREAD, "JavaThread", "_osthread"},
	{OS_THREAD, "Thread", "_osthread"},
	{THREAD_ID, "OSThread", "_thread_id"},
	{HEAP_BASE, "CompressedOops", "_narrow_oop._base"},
	{HEAP_BASE, "CompressedOops", "_base"},
	{HEAP_SHIFT, "CompressedOops", "_narrow_oop._shift"},
	{HEAP_SHIFT, "CompressedOops", "_shift"},
	{CLASS_BASE, "CompressedKlassPointers", "_narrow_klass._base"},
	{CLASS_BASE, "CompressedKlassPointers", "_base"},
	{CLASS_SHIFT, "CompressedKlassPointers", "_narrow_klass._shift"},
	{CLASS_SHIFT, "CompressedKlassPointers", "_shift"},
	{CLASS_NAME, "Klass", "_name"},
	{OBJECT_SIZE, "Klass", "_layout_helper"},
	{NAME_LENGTH, "Symbol", "_length"},
	{NAME_TEXT, "Symbol", "_body"},
};

enum class_kind { CLASS_OTHER = 1, CLASS_STRING, CLASS_LOCK };

struct jvm {
	struct look *look;
	int32_t pid;
	uint64_t at[PLACE_COUNT];
	uint64_t heap_base, heap_shift, class_base, class_shift;
	struct int_map kind_of_class, kind_of_object, tid_of_object, object_of_tid;
};

static void jvm_deinit(struct jvm *jvm)
{
	int_map_deinit(&jvm->kind_of_class);
	int_map_deinit(&jvm->kind_of_object);
	int_map_deinit(&jvm->tid_of_object);
	int_map_deinit(&jvm->object_of_tid);
}

static uint64_t read_integer(const struct jvm *jvm, uint64_t address, size_t size)
{
	uint64_t value = 0; /* little-endian */
	look_at_memory(jvm->look, jvm->pid, address, &value, size);
	return value;
}

static uint64_t read_pointer(const struct jvm *jvm, uint64_t address)
{
	return read_integer(jvm, address, sizeof(uint64_t));
}

static void read_layout(struct jvm *jvm, uint64_t table)
{
	struct {
		uint64_t type, member, type_of_member;
		uint32_t is_static;
		uint64_t offset, address;
	} row;
	for (size_t i = 0; i < MOST_TABLE_ROWS &&
	                   look_at_memory(jvm->look, jvm->pid, table + i * sizeof row, &row,
	                                  sizeof row) == sizeof row &&
	                   row.type;
	     i++) {
		char type[LONGEST_NAME] = "", member[LONGEST_NAME] = "";
		look_at_memory(jvm->look, jvm->pid, row.type, type, sizeof type - 1);
		look_at_memory(jvm->look, jvm->pid, row.member, member, sizeof member - 1);
		for (size_t j = 0; j < COUNT_OF(members); j++)
			if (strcmp(members[j].type, type) == 0 &&
			    strcmp(members[j].member, member) == 0)
				jvm->at[members[j].place] =
					row.is_static ? row.address : row.offset;
	}
	jvm->heap_base = read_pointer(jvm, jvm->at[HEAP_BASE]);
	jvm->heap_shift = read_integer(jvm, jvm->at[HEAP_SHIFT], 1) % 32;
	jvm->class_base = read_pointer(jvm, jvm->at[CLASS_BASE]);
	jvm->class_shift = read_integer(jvm, jvm->at[CLASS_SHIFT], 1) % 32;
}

static void read_threads(struct jvm *jvm, const struct int_map *outer_tids)
{
	uint64_t list = read_pointer(jvm, jvm->at[THREAD_LIST]);
	uint64_t count = read_integer(jvm, list + jvm->at[LIST_LENGTH], sizeof(uint32_t));
	uint64_t items = read_pointer(jvm, list + jvm->at[LIST_ITEMS]);
	for (uint64_t i = 0; i < MIN(count, MOST_THREADS); i++) {
		uint64_t thread = read_pointer(jvm, items + i * sizeof thread);
		uint64_t object =
			read_pointer(jvm, read_pointer(jvm, thread + jvm->at[THREAD_OBJECT]));
		uint64_t os_thread = read_pointer(jvm, thread + jvm->at[OS_THREAD]);
		uint64_t tid =
			int_map_get(outer_tids, read_integer(jvm, os_thread + jvm->at[THREAD_ID],
		                                             sizeof(pid_t)));
		if (object && tid) {
			int_map_set(&jvm->tid_of_object, object, tid);
			int_map_set(&jvm->object_of_tid, tid, object);
		}
	}
}

static uint64_t object_of(const struct jvm *jvm, uint64_t reference)
{
	return jvm->heap_base + (reference << jvm->heap_shift);
}

static uint64_t class_of(const struct jvm *jvm, uint64_t object)
{
	return jvm->class_base +
	       (read_integer(jvm, object + CLASS_OFFSET, sizeof(uint32_t)) << jvm->class_shift);
}

/* No program can name a lock's inner class, so a Thread refers to one only while parked for it. */
static enum class_kind kind_of(struct jvm *jvm, uint64_t object)
{
	/* Threads share most of what they refer to, and each read is a system call. */
	enum class_kind kind = (enum class_kind)int_map_get(&jvm->kind_of_object, object);
	if (kind)
		return kind;
	uint64_t class = class_of(jvm, object);
	if (!int_map_get(&jvm->kind_of_class, class)) {
		char text[LONGEST_NAME];
		uint64_t symbol = read_pointer(jvm, class + jvm->at[CLASS_NAME]);
		size_t length = read_integer(jvm, symbol + jvm->at[NAME_LENGTH], sizeof(uint16_t));
		struct slice name = {text, look_at_memory(jvm->look, jvm->pid,
		                                          symbol + jvm->at[NAME_TEXT], text,
		                                          MIN(length, sizeof text))};
		bool is_lock = slice_starts_with(name, "java/util/concurrent/locks/Reentrant") &&
		               slice_ends_with(name, "Sync");
		int_map_set(&jvm->kind_of_class, class,
		            is_lock                              ? CLASS_LOCK
		            : slice_is(name, "java/lang/String") ? CLASS_STRING
		                                                 : CLASS_OTHER);
	}
	kind = (enum class_kind)int_map_get(&jvm->kind_of_class, class);
	int_map_set(&jvm->kind_of_object, object, kind);
	return kind;
}

/*
 * Returns whether the thread is now known to wait for a certain owner, or for no lock at all. That
 * takes compressed references, and finding the String that is its name proves that they are.
 */
static bool find_lock(struct jvm *jvm, uint64_t object, struct snapshot_thread *thread)
{
	uint32_t words[LARGEST_OBJECT / sizeof(uint32_t)];
	size_t size =
		read_integer(jvm, class_of(jvm, object) + jvm->at[OBJECT_SIZE], sizeof(uint32_t));
	size = look_at_memory(jvm->look, jvm->pid, object, words, MIN(size, sizeof words));
	bool has_name = false;
	for (size_t i = HEADER_BYTES / sizeof *words; i < size / sizeof *words; i++) {
		uint64_t target = object_of(jvm, words[i]);
		enum class_kind kind = words[i] ? kind_of(jvm, target) : CLASS_OTHER;
		has_name |= kind == CLASS_STRING;
		if (kind != CLASS_LOCK)
			continue;
		/* Its first field is the owner. Readers of a read-write lock are not noted. */
		uint64_t owner = read_integer(jvm, target + HEADER_BYTES, sizeof *words);
		thread->owner = (int32_t)int_map_get(&jvm->tid_of_object, object_of(jvm, owner));
		if (!thread->owner)
			return false;
		thread->call = CALL_MUTEX;
		thread->subject = target;
	}
	return has_name;
}

void look_at_java(struct look *look, int folder, const struct snapshot_mapping *library,
                  const struct int_map *outer_tids, struct snapshot_process *process)
{
	SCOPED(jvm) jvm = {.look = look, .pid = process->pid};
	AUTO_FREE char *path = string_format("/proc/self/fd/%d/root%s", folder, library->path);
	uint64_t table = exported_address(path, "gHotSpotVMStructs");
	if (!table)
		return;
	read_layout(&jvm, read_pointer(&jvm, library->start + table));
	read_threads(&jvm, outer_tids);
	VEC_EACH (thread, &process->threads) {
		uint64_t object = int_map_get(&jvm.object_of_tid, (uint32_t)thread->tid);
		if (object && thread->call == CALL_FUTEX && !thread->is_timed)
			thread->is_java_checked = find_lock(&jvm, object, thread);
	}
}
