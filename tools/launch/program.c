#include "tools/launch/program.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/process.h"
#include "stage/interpreter.h"
#include "tools/command.h"

static int find_python(struct launch_program *out)
{
	struct rota_error err;

	if (rota_python_find(out->path, &err))
		return rota_command_misuse("%s", err.message);
	return ROTA_EXIT_OK;
}

static int find_executable(const char *name, struct launch_program *out)
{
	const int cause = rota_program_find(name, out->path);

	if (cause && !strchr(name, '/') && access(name, F_OK) == 0)
		return rota_command_misuse("%s is not on the PATH; did you mean ./%s?", name, name);
	if (cause)
		return rota_command_misuse("cannot run %s: %s", name, strerror(cause));
	return ROTA_EXIT_OK;
}

static bool is_module(const struct launch_flags *flags)
{
	return flags->values[FLAG_MODULE] && !flags->values[FLAG_RUN_PATH];
}

int launch_program_find(const struct launch_flags *flags, struct launch_program *out)
{
	const char *name = flags->words[0], *suffix = strrchr(name, '.') ?: "";

	if (is_module(flags) && flags->values[FLAG_NO_PYTHON])
		return rota_command_misuse("--module and --no-python exclude each other");
	out->is_python = is_module(flags) || flags->values[FLAG_RUN_PATH] ||
			 (!flags->values[FLAG_NO_PYTHON] && strcmp(suffix, ".py") == 0);
	if (!out->is_python)
		return find_executable(name, out);
	if (!is_module(flags) && access(name, R_OK))
		return rota_command_misuse("cannot read %s: %s", name, strerror(errno));
	return find_python(out);
}

void launch_program_arguments(const struct launch_program *program,
			      const struct launch_flags *flags, unsigned local_rank,
			      struct launch_words *out)
{
	char number[16];
	const struct launch_macro macros[] = { { "${local_rank}", number }, { 0 } };

	snprintf(number, sizeof(number), "%u", local_rank);
	if (program->is_python) {
		launch_words_add(out, "%s", program->path);
		launch_words_add(out, "-u");
	}
	if (is_module(flags))
		launch_words_add(out, "-m");
	for (char **word = flags->words; *word; word++)
		launch_words_add_expanded(out, *word, macros);
}
