/* Names of cgroups for people. */
#pragma once

#define UNKNOWN_CGROUP "[unknown]"

struct cgroup_name {
	char text[96];
};

/*
 * Shortens the paths that Kubernetes, container runtimes and systemd make, to
 * "pod 3f2a9c1e container 8d1b07aa52c4", "docker 8d1b07aa52c4" or "nginx.service". Any other path
 * is kept, or its end if it is too long. The text is as untrusted as the path.
 */
struct cgroup_name cgroup_short_name(const char *path);
