/* CPU quotas, from cgroups of either version. */
#ifndef ROTA_TOPOLOGY_CGROUP_H
#define ROTA_TOPOLOGY_CGROUP_H

/*
 * The tightest quota, in cores, on the cgroups that the file @membership lists (in the form of
 * /proc/self/cgroup) and on their ancestors, mounted under @root. 0 if there is none.
 */
double rota_cgroup_quota_cores(const char *root, const char *membership);

#endif
