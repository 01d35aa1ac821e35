tools_rota_SOURCES += \
	tools/launch/attempt.c tools/launch/attempt.h \
	tools/launch/command.c \
	tools/launch/environment.c tools/launch/environment.h \
	tools/launch/flags.c tools/launch/flags.h \
	tools/launch/hosts.c tools/launch/hosts.h \
	tools/launch/logs.c tools/launch/logs.h \
	tools/launch/options.c tools/launch/options.h \
	tools/launch/output.c tools/launch/output.h \
	tools/launch/pinning.c tools/launch/pinning.h \
	tools/launch/program.c tools/launch/program.h \
	tools/launch/signals.c tools/launch/signals.h \
	tools/launch/words.c tools/launch/words.h
