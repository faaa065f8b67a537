#include "frames/kernel_locks.h"

#include "frames/patterns.h"

static const struct primitive {
	const char *pattern;
	enum lock_kind kind;
	bool is_slow_path;
} primitives[] = {
	{"rwsem_down_*", LOCK_KERNEL_RWSEM, true},
	{"percpu_rwsem_wait", LOCK_KERNEL_RWSEM, true},
	{"percpu_down_*", LOCK_KERNEL_RWSEM, false},
	{"down_read*", LOCK_KERNEL_RWSEM, false},
	{"down_write*", LOCK_KERNEL_RWSEM, false},
	{"mutex_lock_slowpath", LOCK_KERNEL_MUTEX, true},
	{"mutex_spin_on_owner", LOCK_KERNEL_MUTEX, true},
	{"mutex_lock*", LOCK_KERNEL_MUTEX, false},
	{"ww_mutex_lock*", LOCK_KERNEL_MUTEX, false},
	{"down", LOCK_KERNEL_SEMAPHORE, false},
	{"down_*", LOCK_KERNEL_SEMAPHORE, false},
	/* These sleep by themselves. */
	{"lock_sock*", LOCK_KERNEL_MUTEX, false},
	{"vma_start_*", LOCK_KERNEL_RWSEM, false},
};

static const char MMAP_LOCK[] = "mmap_lock", VMA_LOCK[] = "per-VMA lock",
		  INODE_LOCK[] = "inode lock", DIRECTORY_LOCK[] = "directory inode lock",
		  FREEZE_LOCK[] = "file system freeze lock";

/* The functions that call a primitive directly, as in Linux 6.1 to 7.3. */
static const struct taker {
	const char *pattern, *lock;
} takers[] = {
	{"mmap_read_lock*", MMAP_LOCK},
	{"mmap_write_lock*", MMAP_LOCK},
	{"lock_mm_and_find_vma", MMAP_LOCK},
	{"do_user_addr_fault", MMAP_LOCK},
	{"do_page_fault", MMAP_LOCK},
	{"vm_mmap_pgoff", MMAP_LOCK},
	{"vm_munmap", MMAP_LOCK},
	{"mm_populate", MMAP_LOCK},
	{"do_mprotect_pkey", MMAP_LOCK},
	{"do_madvise", MMAP_LOCK},
	{"madvise_lock", MMAP_LOCK},
	{"do_mlock", MMAP_LOCK},
	{"sys_brk", MMAP_LOCK},
	{"sys_mremap", MMAP_LOCK},
	{"do_mremap", MMAP_LOCK},
	{"dup_mm*", MMAP_LOCK},
	{"exit_mm*", MMAP_LOCK},
	{"vma_start_*", VMA_LOCK},
	{"shmem_file_write_iter", INODE_LOCK},
	{"generic_file_write_iter", INODE_LOCK},
	{"ext4_buffered_write_iter", INODE_LOCK},
	{"ext4_file_write_iter", INODE_LOCK},
	{"ext4_dio_*", INODE_LOCK},
	{"xfs_ilock*", INODE_LOCK},
	{"btrfs_inode_lock", INODE_LOCK},
	{"ovl_write_iter", INODE_LOCK},
	{"do_truncate", INODE_LOCK},
	{"path_openat", DIRECTORY_LOCK},
	{"open_last_lookups", DIRECTORY_LOCK},
	{"lookup_slow", DIRECTORY_LOCK},
	{"walk_component", DIRECTORY_LOCK},
	{"iterate_dir", DIRECTORY_LOCK},
	{"filename_create", DIRECTORY_LOCK},
	{"do_unlinkat", DIRECTORY_LOCK},
	{"start_dirop", DIRECTORY_LOCK},
	{"vfs_write", FREEZE_LOCK},
	{"mnt_want_write*", FREEZE_LOCK},
	{"sb_start_*", FREEZE_LOCK},
	{"fdget_pos", "file position lock"},
	{"pipe_*", "pipe lock"},
	{"anon_pipe_*", "pipe lock"},
	{"lock_sock*", "socket lock"},
	{"rtnl_lock*", "rtnl_mutex"},
	{"rtnetlink_rcv_msg", "rtnl_mutex"},
};

static const struct primitive *primitive_at(struct frames kernel, uint32_t depth)
{
	return row_of_frame(PATTERN_TABLE(primitives), kernel.items[depth], NULL);
}

struct kernel_lock read_kernel_lock(struct frames kernel)
{
	struct kernel_lock lock = {.kind = LOCK_UNKNOWN};
	uint32_t depth = kernel.count;
	while (depth && !primitive_at(kernel, depth - 1))
		depth--;
	const struct taker *taker = NULL;
	for (const struct primitive *row; depth && (row = primitive_at(kernel, depth - 1));
	     depth--) {
		lock.kind = lock.kind ?: row->kind;
		lock.is_contended |= row->is_slow_path;
		taker = taker ?: row_of_frame(PATTERN_TABLE(takers), kernel.items[depth - 1], NULL);
	}
	if (depth) {
		lock.caller = kernel.items[depth - 1]->function;
		taker = taker ?: row_of_frame(PATTERN_TABLE(takers), kernel.items[depth - 1], NULL);
	}
	lock.name = taker ? taker->lock : NULL;
	lock.is_per_process = lock.name == MMAP_LOCK || lock.name == VMA_LOCK;
	return lock;
}
