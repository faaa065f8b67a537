#include "recording.h"

void recording_deinit(struct recording *recording)
{
	attrs_deinit(&recording->attrs);
	buffer_deinit(&recording->simpleperf.joined);
	formats_deinit(&recording->formats);
	cgroups_deinit(&recording->cgroups);
	int_map_deinit(&recording->targets.known_cpus);
	int_map_deinit(&recording->targets.traced_cpus);
}
