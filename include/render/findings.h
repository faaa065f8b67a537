/* Findings, where a report holds them. */
#pragma once

#include <json.h>

#include "base/buffer.h"
#include "model/findings.h"

/* Adds "findings": an array with the id, message and fix of each. */
void json_set_findings(struct json_object *object, const struct findings *findings);
