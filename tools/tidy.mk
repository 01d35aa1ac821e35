# Runs clang-tidy on each C file that has changed since it last passed. From a build folder:
#   make -f SOURCE/tools/tidy.mk tidy
include Makefile

CLANG_TIDY = clang-tidy
# The analyzer's budget for one function. Its own default, 225000, takes five times as long in all.
ANALYZER_NODES ?= 20000

# One set of flags serves every file: those of all the targets together.
target_flags := $(foreach name,$(sort $(filter %_CPPFLAGS,$(.VARIABLES))),$($(name)))
tidy_flags := -std=gnu11 -Wall -Wextra -Wno-missing-field-initializers $(DEFS) $(AM_CPPFLAGS) \
	$(filter-out -include %/config.h,$(target_flags))
tidy_files := $(shell cd $(top_srcdir) && find docs lib shm tests tools -name '*.c' ! -name '*_ptx.c')

.PHONY: tidy
tidy: $(tidy_files:%=tidied/%.ok)

# A file that this configuration does not build is skipped if its headers are missing.
tidied/%.ok: $(top_srcdir)/% $(wildcard $(top_srcdir)/.clang-tidy) | $(BUILT_SOURCES)
	@mkdir -p $(@D)
	@if $(CC) $(tidy_flags) -M -MP -MT $@ -MF $(@:.ok=.d) $< 2> /dev/null || \
			test -n '$(filter $*,$(SOURCES))'; then \
		$(CLANG_TIDY) --quiet --header-filter='^($(top_srcdir)|$(abs_top_srcdir))/' $< -- \
			$(tidy_flags) -fno-caret-diagnostics \
			-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) && touch $@; \
	else \
		echo 'skipped $*: its headers are not installed'; \
	fi

-include $(tidy_files:%=tidied/%.d)
