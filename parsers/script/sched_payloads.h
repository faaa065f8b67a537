/* The payloads that hold task names, which can contain anything, even the text around them. */
#pragma once

#include "payloads.h"

payload_fn read_switch_payload, read_wake_payload;
