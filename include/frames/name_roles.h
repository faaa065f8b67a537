/* What a frame of folded text, known only by its name, says about who waited. */
#pragma once

#include "model/frame_name.h"

/* As in render/flame/viewer/credit.js. Together they fit one digit. */
enum name_role {
	ROLE_MAY_WAIT = 1, /* code that is more than a way to wait */
	ROLE_BEGINS_KERNEL = 2,
	ROLE_SWITCHES = 4,
};

unsigned name_roles(const struct name_info *name);

/* False for states, separators and placeholders such as [unknown]. */
bool names_code(const struct name_info *name);
