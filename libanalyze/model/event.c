#include "model/event.h"

const struct raw_stack empty_stack = {.dump = {"", 0}};
