/* Memory that a test shares with the test plug-in, in every worker. $STAGE_PANEL names its file. */
#ifndef ROTA_TESTS_STAGE_PANEL_H
#define ROTA_TESTS_STAGE_PANEL_H

#include <stdatomic.h>
#include <stdint.h>

/* First elements of an input that make the plug-in behave in a certain way. */
enum {
	HOLD = -1,	     /* it waits until the gate opens */
	HOLD_IF_WANTED = -2, /* or until its row is abandoned */
	UNLUCKY = -13,	     /* it fails; of copies, only the second does */
	ODD_COUNT = -14,     /* the second copy reduces one element less */
	NO_OUTPUT = -15,
	WRONG_SHAPE = -16,
};

enum {
	PANEL_LOG = 256
};

struct panel {
	_Atomic int is_open;
	_Atomic int held; /* calls that have come to the gate */
	_Atomic int stages;
	_Atomic int states;
	_Atomic int wrongly_blamed; /* errors of collectives that do not name CPU:1 */
	_Atomic int logged;
	int32_t firsts[PANEL_LOG]; /* of each call, the first element */
	int32_t sizes[PANEL_LOG];  /* and the rows, or the first size of a stack */
};

#endif
