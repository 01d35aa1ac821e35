#include "topology/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads the two numbers that a file starts with. What is missing, or is "max", reads as 0. */
static void read_numbers(const char *directory, const char *name, long long numbers[2])
{
	char path[PATH_MAX];
	char text[64];
	char *next = text;

	numbers[0] = numbers[1] = 0;
	if (snprintf(path, sizeof(path), "%s/%s", directory, name) >= (int)sizeof(path))
		return;

	FILE *file = fopen(path, "re");

	if (!file)
		return;
	if (fgets(text, sizeof(text), file))
		for (int i = 0; i < 2; i++)
			numbers[i] = strtoll(next, &next, 10);
	fclose(file);
}

static double cores(long long quota_us, long long period_us)
{
	return quota_us > 0 && period_us > 0 ? (double)quota_us / (double)period_us : 0;
}

static double read_v1_quota(const char *directory)
{
	long long quota_us[2];
	long long period_us[2];

	read_numbers(directory, "cpu.cfs_quota_us", quota_us);
	read_numbers(directory, "cpu.cfs_period_us", period_us);
	return cores(quota_us[0], period_us[0]);
}

static double read_v2_quota(const char *directory)
{
	long long limit[2];

	read_numbers(directory, "cpu.max", limit);
	return cores(limit[0], limit[1]);
}

static double tighter(double a, double b)
{
	return a > 0 && (b <= 0 || a < b) ? a : b;
}

/*
 * Climbs from @group to the mount point. A container may have only its own cgroup mounted, under
 * the host's name for it: then the mount point is the one step that exists.
 */
static double tightest_above(const char *root, const char *mount, const char *group,
			     double (*read_quota)(const char *directory))
{
	char directory[PATH_MAX];
	size_t mount_length = strlen(root) + strlen(mount);
	double tightest = 0;

	if (snprintf(directory, sizeof(directory), "%s%s%s/", root, mount,
		     strcmp(group, "/") == 0 ? "" : group) >= (int)sizeof(directory))
		return 0;
	for (char *slash; (slash = strrchr(directory + mount_length, '/'));) {
		*slash = '\0';
		tightest = tighter(tightest, read_quota(directory));
	}
	return tightest;
}

static bool lists_cpu(char *controllers)
{
	for (const char *name; (name = strsep(&controllers, ","));)
		if (strcmp(name, "cpu") == 0)
			return true;
	return false;
}

/* @line is "id:controllers:group", with no controllers for version 2. */
static double quota_of_line(const char *root, char *line)
{
	strsep(&line, ":");

	char *controllers = strsep(&line, ":");
	const char *group = strsep(&line, "\n");

	if (!group)
		return 0;
	if (!controllers[0])
		return tightest_above(root, "", group, read_v2_quota);
	return lists_cpu(controllers) ? tightest_above(root, "/cpu", group, read_v1_quota) : 0;
}

double rota_cgroup_quota_cores(const char *root, const char *membership)
{
	/* A quota at the root binds everything under it, whatever the membership says. */
	double tightest = read_v2_quota(root);
	FILE *file = fopen(membership, "re");
	char line[PATH_MAX];

	if (!file)
		return tightest;
	while (fgets(line, sizeof(line), file))
		tightest = tighter(tightest, quota_of_line(root, line));
	fclose(file);
	return tightest;
}
