libcore_la_SOURCES += \
	lib/topology/device_id.c lib/topology/device_id.h \
	lib/topology/device_name.c lib/topology/device_name.h \
	lib/topology/placement.h
