libcore_la_SOURCES += lib/collective/all_reduce.c lib/collective/all_reduce.h
