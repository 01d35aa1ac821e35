libcore_la_SOURCES += \
	lib/plan/neighbours.c lib/plan/neighbours.h \
	lib/plan/plan.c lib/plan/plan.h \
	lib/plan/stage_terms.c lib/plan/stage_terms.h
