EXTRA_DIST += tools/build.sh tools/cross.sh tools/demo tools/requirements.txt tools/setup tools/test \
	tools/tidy.mk

# Linked with the library's objects, not with librota: it starts sooner and is no libtool wrapper.
bin_PROGRAMS += tools/rota
tools_rota_LDADD = libcore.la
tools_rota_SOURCES = tools/main.c tools/command.c tools/command.h
tools_rota_SOURCES += tools/count.c tools/count.h tools/inputs.c tools/inputs.h
tools_rota_SOURCES += tools/plan.c tools/plan.h tools/plan_dot.c tools/plan_text.c
tools_rota_SOURCES += tools/float_text.c tools/float_text.h tools/tensor_json.c tools/tensor_json.h
tools_rota_SOURCES += tools/topo.c tools/topo.h tools/topo_json.c tools/topo_text.c
tools_rota_SOURCES += tools/roles.c tools/run.c tools/start.c tools/start.h
tools_rota_SOURCES += tools/status.c tools/status.h tools/status_json.c tools/status_text.c \
	tools/status_watch.c tools/status_words.c
tools_rota_SOURCES += tools/trace/command.c tools/trace/perfetto.c tools/trace/summary.c \
	tools/trace/timeline.c tools/trace/timeline.h tools/trace/trace.h

# bash-completion loads a file that has the command's name.
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = tools/completions/rota
