/* Each kind of mistake in a graph file, and the whole message that it gets. */
#include <stdio.h>

#include "tests/graph/fixtures.h"

#define NODE(keys) INPUT_X "- {name: a, " keys "}\n"
#define INPUT(keys) "\ninputs:\n- {" keys "}\n"
#define AT_A "g.yaml:3: node 'a': "
#define AT_X "g.yaml:3: input 'x': "

static const struct mistake mistakes[] = {
	/* In the YAML. */
	{ "", "g.yaml:1: the text is empty" },
	{ "# nothing\n", "g.yaml:1: the text is empty" },
	{ "nodes:\n\t- {name: a}\n",
	  "g.yaml:2: bad YAML at column 1: found character that cannot start any token; indent "
	  "with spaces, not tabs, and quote a value that begins with `, @ or %" },
	{ "name:\u00a0g\nnodes: []\n",
	  "g.yaml:2: bad YAML at column 6: mapping values are not allowed in this context; check "
	  "the indentation, that the line before is 'key: value' with an ordinary space, and that "
	  "a value ending in ':' has quotes" },
	{ "nodes:\n- {name: a, op: NoOp\n- {name: b}\n",
	  "g.yaml:3: bad YAML at column 3: did not find expected ',' or '}' while parsing a flow "
	  "mapping from line 2" },
	{ "slice: [:, 0:2]", "g.yaml:1: bad YAML at column 9: did not find expected node content; "
			     "a value is missing, or one such as \":\" needs quotes" },
	{ "slice: [4:]", "g.yaml:1: bad YAML at column 10: found unexpected ':' while scanning a "
			 "plain scalar from line 1; a key's ':' needs a space after it, and a "
			 "value such as \"4:\" needs quotes" },
	{ "name: \"\\ud83d\\ude00\"",
	  "g.yaml:1: bad YAML at column 10: found invalid Unicode character escape code while "
	  "parsing a quoted scalar from line 1; in place of a surrogate pair, write the character "
	  "itself or \\U0001F600" },
	{ "name: g\n# caf\xe9 au lait\n",
	  "g.yaml:2: not UTF-8 text: invalid trailing UTF-8 octet" },
	{ "name: a\n---\nname: b\n",
	  "g.yaml:2: a second YAML document begins here; only one is allowed" },
	{ "\nnodes: !!python/tuple []",
	  "g.yaml:2: YAML tags are not supported; remove 'tag:yaml.org,2002:python/tuple'" },
	{ "\nnodes: *all", "g.yaml:2: no anchor '&all' comes before this alias" },
	{ "nodes: &all\n- *all", "g.yaml:2: the alias '*all' is inside its own anchor" },
	{ "nodes:\n- &a {name: a, op: NoOp}\n- {<<: *a, name: b}",
	  "g.yaml:3: YAML's merge key, <<, is not supported; write the keys out" },

	/* In the top level. */
	{ "- name: a", "g.yaml:1: a graph: expected a mapping, found a list" },
	{ "name: g\nnode: []", "g.yaml:2: unknown key 'node'; did you mean 'nodes'?" },
	{ "nodes: []\nnodes: []", "g.yaml:2: duplicate key 'nodes'" },
	{ "[a]: b", "g.yaml:1: key: expected a single value, found a list" },
	{ "name: ''", "g.yaml:1: the graph's name: a name is missing or empty" },
	{ "nodes:\n  a: {op: NoOp}", "g.yaml:2: node 'a': expected an op, as in {Add: [a, b]}, or "
				     "one of 'value', 'tensor', 'if', 'while' and 'nodes'" },
	{ "nodes:\n- a", "g.yaml:2: nodes: expected a mapping, found a single value" },
	{ "\noutputs: [y]", "g.yaml:2: outputs: expected a mapping, found a list" },

	/* In an input or output. */
	{ INPUT("dtype: bool, shape: []"), "g.yaml:3: an input needs a 'name'" },
	{ INPUT("name: x, shape: []"), AT_X "an input needs a 'dtype'" },
	{ INPUT("name: x, dtype: bool"), AT_X "an input needs a 'shape'" },
	{ INPUT("name: x, type: bool"), "g.yaml:3: unknown key 'type'; did you mean 'dtype'?" },
	{ INPUT("name: x, dtype: flaot32, shape: []"),
	  AT_X "unknown dtype 'flaot32'; did you mean 'float32'?" },
	{ INPUT("name: x, dtype: bool, shape: 2"),
	  AT_X "shape: expected a list, found a single value" },
	{ INPUT("name: x, dtype: bool, shape: [batch, 2]"),
	  AT_X "shape: expected a size, or -1 for any size; found 'batch'" },
	{ INPUT("name: x, dtype: bool, shape: [null, 2]"),
	  AT_X "shape: expected a size, or -1 for any size; found 'null'" },
	{ INPUT("name: x, dtype: bool, shape: [[1], 2]"),
	  AT_X "shape: expected a single value, found a list" },
	{ INPUT("name: x, dtype: bool, shape: [-2]"),
	  AT_X "bool[-2] has a negative size; only -1, for any size, is allowed" },
	{ INPUT("name: x, dtype: bool, shape: [1, 1, 1, 1, 1, 1, 1, 1, 1]"),
	  AT_X "shape: 9 dimensions; the limit is 8" },
	{ INPUT("name: x, dtype: int8, shape: [4294967296, 4294967296]"),
	  AT_X "int8[4294967296, 4294967296] is larger than the limit of 256 GiB for one tensor" },
	{ INPUT_X " []\noutputs: {y: xx}",
	  "g.yaml:4: output 'y': unknown node or input 'xx'; did you mean 'x'?" },
	{ INPUT_X " []\noutputs: {y: ^x}",
	  "g.yaml:4: output 'y': '^x' is a control edge, which carries no value" },
	{ INPUT_X " []\noutputs: {y: }",
	  "g.yaml:4: output 'y': source: expected a single value, found null" },
	{ INPUT_X "outputs:\n  y: x\n  y: x",
	  "g.yaml:5: output 'y': duplicate name; the first is on line 4" },

	/* In one node. */
	{ INPUT_X "- {op: NoOp}", "g.yaml:3: a node needs a 'name'" },
	{ INPUT_X "- {nmae: a, op: NoOp}", "g.yaml:3: unknown key 'nmae'; did you mean 'name'?" },
	{ INPUT_X "- {name: x, op: NoOp}",
	  "g.yaml:3: node 'x': duplicate name; the first is on line 1" },
	{ INPUT_X "- {name: 'a:0', op: NoOp}",
	  "g.yaml:3: node 'a:0': a name cannot begin with '^' or hold ':'" },
	{ INPUT_X "- {name: \"\\e[2J\", op: NoOp}",
	  "g.yaml:3: node '?[2J': a name holds the control character 0x1b" },
	{ INPUT_X "- {name: \"a\\0b\", op: NoOp}", AT_A "name: holds a NUL" },
	{ NODE("inputs: [x]"), AT_A "a node needs an 'op'" },
	{ NODE("op: Matmul"), AT_A "unknown op 'Matmul'; did you mean 'MatMul'?" },
	{ NODE("op: Recv"), AT_A "unknown op 'Recv'; did you mean 'Relu'?" },
	{ NODE("op: Neg, input: [x]"), AT_A "unknown key 'input'; did you mean 'inputs'?" },
	{ NODE("op: Neg, op: Relu"), AT_A "duplicate key 'op'" },
	{ NODE("op: Neg, epsilon: 1"), AT_A "Neg takes no 'epsilon'" },
	{ NODE("op: Neg, inputs: x"), AT_A "inputs: expected a list, found a single value" },
	{ NODE("op: Neg, inputs: [x, x]"), AT_A "Neg takes 1 input, but has 2" },
	{ NODE("op: Add, inputs: [x, ^x]"), AT_A "Add takes 2 inputs, but has 1" },
	{ NODE("op: Neg, inputs: [x:y]"),
	  AT_A "inputs: 'x:y' is not of the form node, node:1 or ^node" },
	{ NODE("op: NoOp, inputs: [^x:0]"),
	  AT_A "inputs: '^x:0' is not of the form node, node:1 or ^node" },
	{ NODE("op: Cast, inputs: [x]"), AT_A "Cast needs a 'dtype'" },
	{ NODE("op: AllReduce, inputs: [x]"), AT_A "AllReduce needs an 'instance'" },
	{ NODE("op: AllReduce, reduction: summ"),
	  AT_A "unknown reduction 'summ'; did you mean 'sum'?" },
	{ NODE("op: MatMul, transpose_a: yes"),
	  AT_A "transpose_a: expected true or false, found 'yes'" },
	{ NODE("op: RMSNorm, epsilon: -1"), AT_A "epsilon: -1 is negative or not finite" },
	{ NODE("op: NoOp, device: cuda:0"),
	  AT_A "device '/device:cuda:0' has type 'cuda'; expected CPU or GPU, in capitals" },
	{ NODE("op: NoOp, device: /task:256/gpu:0"),
	  AT_A "device '/task:256/device:GPU:0': a job has at most 256 hosts" },
	{ NODE("op: NoOp, device: /task:1"),
	  AT_A "the device has no type; write /device:CPU:0 or /device:GPU:0" },
	{ NODE("op: Const, value: 1"), AT_A "a 'value' needs a 'dtype'" },
	{ NODE("op: Const, file: w"), AT_A "Const needs either a 'value', or a 'file' and a "
					   "'tensor' with an optional 'slice'" },
	{ NODE("op: Const, dtype: bool, value: true, slice: ':'"),
	  AT_A "Const needs either a 'value', or a 'file' and a 'tensor' with an optional "
	       "'slice'" },
	{ NODE("op: Const, dtype: int8, value: [1,\n  2,\n  300]"),
	  "g.yaml:5: node 'a': 300 is out of range for int8" },

	/* In how the nodes fit together. */
	{ INPUT_X "- {name: hidden, op: Neg, inputs: [x]}\n- name: b\n  op: Add\n  inputs:\n"
		  "  - x\n  - hiden\n",
	  "g.yaml:8: node 'b': unknown node or input 'hiden'; did you mean 'hidden'?" },
	{ NODE("op: Neg, inputs: [y]") "outputs: {y: x}",
	  AT_A "unknown node or input 'y'; did you mean 'x'?" },
	{ NODE("op: NoOp, inputs: [^cafe\u0301]") "- {name: caf\u00e9, op: NoOp}",
	  AT_A "unknown node or input 'cafe\u0301' (names compare byte for byte, so encode accents "
	       "alike); the nearest is 'caf\u00e9'" },
	{ NODE("op: Neg, inputs: [x:1]"), AT_A "'x' has no output 1; its last is 0" },
	{ NODE("op: Neg, inputs: [b]") "- {name: b, op: NoOp}",
	  AT_A "'b' is a NoOp, which has no output; '^b' would wait for it" },
	{ NODE("op: Neg, inputs: [a]"),
	  AT_A "a cycle, in which each waits for the one before: a -> a" },
	{ NODE("op: Neg, inputs: [x, ^c]") "- {name: b, op: Neg, inputs: [a]}\n"
					   "- {name: c, op: Neg, inputs: [b]}",
	  "g.yaml:4: node 'b': a cycle, in which each waits for the one before: b -> c -> a -> b" },
	{ NODE("op: Add, inputs: [x, b]") "- {name: b, op: Const, dtype: int32, value: 1}",
	  AT_A "the inputs must have one type (Cast converts), but got float32[2] and int32[]" },
	{ "inputs: [{name: x, dtype: float32, shape: [1000000, 1]}]\nnodes:\n"
	  "- {name: a, op: MatMul, inputs: [x, x], transpose_b: true}",
	  AT_A "float32[1000000, 1000000] is larger than the limit of 256 GiB for one tensor" },
};

START_TEST(a_mistake_gets_its_line_and_cause)
{
	assert_refused(mistakes[_i].text, mistakes[_i].message);
}
END_TEST

START_TEST(a_long_cycle_is_abridged)
{
	char text[4096] = "nodes:\n";

	for (int i = 0; i < 20; i++)
		sprintf(text + strlen(text), "- {name: %c, op: NoOp, inputs: [^%c]}\n", 'a' + i,
			'a' + (i + 19) % 20);
	assert_refused(text, "g.yaml:3: node 'b': a cycle, in which each waits for the one before: "
			     "b -> c -> d -> e -> f -> g -> h -> i -> j -> k -> l -> m -> "
			     "(8 more) -> b");
}
END_TEST

START_TEST(an_alias_bomb_is_refused)
{
	char text[4096] = "a: &a [x, x, x, x]\n";

	for (int name = 'b'; name <= 'z'; name++)
		sprintf(text + strlen(text), "%c: &%c [*%c, *%c, *%c, *%c]\n", name, name, name - 1,
			name - 1, name - 1, name - 1);
	assert_refused(text, "g.yaml:11: aliases expand to more than the limit of 64 MiB");
}
END_TEST

START_TEST(deep_nesting_is_refused)
{
	static const char *const openings[] = { "[[", "{{", "- ", "? " };
	static char text[1 << 20];

	for (size_t i = 0; i + 1 < sizeof(text); i++)
		text[i] = openings[_i][i % 2];
	assert_refused(text, "g.yaml:1: nested more than 64 levels deep");
}
END_TEST

START_TEST(a_file_that_cannot_be_read_is_named)
{
	struct rota_graph *graph = NULL;
	struct rota_error err;

	assert_fails(rota_graph_load("/nonexistent/g.yaml", &graph, &err), ROTA_NOT_FOUND,
		     "/nonexistent/g.yaml: No such file");
	assert_fails(rota_graph_load("/", &graph, &err), ROTA_INVALID_ARGUMENT,
		     "/: Is a directory");
	ck_assert_ptr_null(graph);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("graph errors");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, a_mistake_gets_its_line_and_cause, 0, ROTA_COUNT(mistakes));
	tcase_add_test(tests, a_long_cycle_is_abridged);
	tcase_add_test(tests, an_alias_bomb_is_refused);
	tcase_add_loop_test(tests, deep_nesting_is_refused, 0, 4);
	tcase_add_test(tests, a_file_that_cannot_be_read_is_named);
	suite_add_tcase(suite, tests);
	return suite;
}
