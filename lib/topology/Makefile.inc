libcore_la_SOURCES += \
	lib/topology/cgroup.c lib/topology/cgroup.h \
	lib/topology/clique_key.c lib/topology/clique_key.h \
	lib/topology/device_id.c lib/topology/device_id.h \
	lib/topology/device_name.c lib/topology/device_name.h \
	lib/topology/gpus.c lib/topology/gpus.h \
	lib/topology/hosts.c lib/topology/hosts.h \
	lib/topology/links.c lib/topology/links.h \
	lib/topology/machine.c lib/topology/machine.h \
	lib/topology/placement.c lib/topology/placement.h \
	lib/topology/share.c lib/topology/share.h \
	lib/topology/strengths.c lib/topology/strengths.h
