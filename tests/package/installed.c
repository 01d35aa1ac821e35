/* A user's program, built against the installed library. Its argument is the release expected. */
#include <stdio.h>
#include <string.h>

#include <rota/rota.h>

int main(int argc, char **argv)
{
	if (argc != 2 || strcmp(rota_version(), argv[1]) != 0) {
		fprintf(stderr, "the installed library is release %s\n", rota_version());
		return 1;
	}
	return 0;
}
