#include "state.h"

void stacks_report(struct stacks *stacks, unsigned halves, struct findings *findings)
{
}
