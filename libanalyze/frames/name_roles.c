#include "frames/name_roles.h"

#include "frames/kernel_paths.h"
#include "frames/user_code.h"

bool names_code(const struct name_info *name)
{
	bool is_placeholder =
		slice_starts_with(name->label, "[") && slice_ends_with(name->label, "]");
	return !is_placeholder && name->kind != NAME_KERNEL_SEPARATOR &&
	       name->kind != NAME_WAKER_SEPARATOR;
}

unsigned name_roles(const struct name_info *name)
{
	unsigned marks = name_marks(name->label), roles = 0;
	if (name->kind == NAME_KERNEL || name->kind == NAME_KERNEL_SEPARATOR || marks & MARK_ENTRY)
		roles |= ROLE_BEGINS_KERNEL;
	if (marks & MARK_SWITCH)
		roles |= ROLE_SWITCHES;
	else if (names_code(name) && !is_wait_routine(name->label))
		roles |= ROLE_MAY_WAIT;
	return roles;
}
