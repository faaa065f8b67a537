/* Ids count from 0, so memory that starts zeroed holds them in this form. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_ID UINT32_MAX

/* A zeroed one holds NO_ID. */
typedef struct {
	uint32_t successor;
} optional_id;

static inline optional_id optional_of(uint32_t id)
{
	return (optional_id){id + 1};
}

static inline uint32_t id_in(optional_id optional)
{
	return optional.successor - 1;
}

static inline bool holds_id(optional_id optional)
{
	return optional.successor;
}
