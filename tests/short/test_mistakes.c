/* Each mistake in a short-form file is refused at the user's line, under the user's names. */
#include <stdlib.h>

#include "tests/short/header.h"

static const struct mistake mistakes[] = {
	{ INPUT_N " a:", "g.yaml:3: node 'a': expected a name, a literal or a node, found null" },
	{ INPUT_N " a: {}", "g.yaml:3: node 'a': expected an op, as in {Add: [a, b]}, or one of "
			    "'value', 'tensor', 'if', 'while' and 'nodes'" },
	{ INPUT_N " a: {device: CPU:0}", "g.yaml:3: node 'a': expected an op, as in {Add: [a, b]}, "
					 "or one of 'value', 'tensor', 'if', 'while' and 'nodes'" },
	{ INPUT_N " a: {add: [n, n]}",
	  "g.yaml:3: node 'a': unknown op or key 'add'; did you mean 'Add'?" },
	{ INPUT_N " a: {Ad: [n, n]}", "g.yaml:3: node 'a': unknown op 'Ad'; did you mean 'Add'?" },
	{ INPUT_N " a: {iff: true}",
	  "g.yaml:3: node 'a': unknown op or key 'iff'; did you mean 'if'?" },
	{ INPUT_N " a: {op: Neg, inputs: [n]}",
	  "g.yaml:3: node 'a': expected an op, as in {Add: [a, b]}, or one of 'value', 'tensor', "
	  "'if', 'while' and 'nodes'" },
	{ INPUT_N " a: {Neg: n, inputs: [n]}",
	  "g.yaml:3: node 'a': 'inputs' belongs to the low-level form; write name: {Op: [a, b]}" },
	{ INPUT_N " a: {Neg: n, Relu: n}",
	  "g.yaml:3: node 'a': a node has one op, but 'Relu' follows 'Neg'" },
	{ INPUT_N " a: {Add: [n]}", "g.yaml:3: node 'a': Add takes 2 inputs, but has 1" },
	{ INPUT_N " a: {Neg: }", "g.yaml:3: node 'a': Neg takes 1 input, but has 0" },
	{ INPUT_N " a: {Add: n, n}", "g.yaml:3: node 'a': 'n' stands alone; several inputs go in "
				     "brackets, as in {Add: [a, b]}" },
	{ INPUT_N " a: {Neg:n}", "g.yaml:3: node 'a': 'Neg:n' needs a space after its key's ':'" },
	{ INPUT_N " a: n + 0.5", "g.yaml:3: node 'a': 'n + 0.5' is a formula; write it as nodes, "
				 "such as {Less: [i, {Add: [n, 1]}]}" },
	{ INPUT_N " a: {Exp: n}", "g.yaml:3: node 'a': unknown op 'Exp'; the nearest is 'Emit'" },
	{ INPUT_N " a: {b: 1, c: 2}", "g.yaml:3: node 'a': unknown op or key 'b'; named values go "
				      "under 'nodes'; the nearest is 'if'" },
	{ INPUT_N " - a: {Neg: n}",
	  "g.yaml:3: the short form's 'nodes' is no list; remove the '-' before each" },
	{ INPUT_N " a: {tensor: w, shards: 0}",
	  "g.yaml:3: node 'a': unknown key 'shards'; did you mean 'shard'?" },
	{ INPUT_N " a: {Neg: n, device: GPU}",
	  "g.yaml:3: node 'a': device: expected a type and a number, such as GPU:0; found 'GPU'" },
	{ INPUT_N " a: {Neg: n, devise: CPU:0}",
	  "g.yaml:3: node 'a': unknown key 'devise'; did you mean 'device'?" },
	{ INPUT_N " a: {Neg: n, device: CPU:0, device: CPU:1}",
	  "g.yaml:3: node 'a': duplicate key 'device'" },
	{ INPUT_N " a: {Const: [], value: 1}",
	  "g.yaml:3: node 'a': Const belongs to the low-level form; write a literal, {value: 1, "
	  "dtype: int32} or {tensor: NAME}" },
	{ INPUT_N " a: {NoOp: []}", "g.yaml:3: node 'a': NoOp belongs to the low-level form; list "
				    "^name among the inputs of the node that must wait" },
	{ INPUT_N " a: {Switch: [n, true]}",
	  "g.yaml:3: node 'a': Switch belongs to the low-level form; use 'if' or 'while'" },
	{ INPUT_N " a: {value: 1}", "g.yaml:3: node 'a': a 'value' needs a 'dtype'" },
	{ INPUT_N " a: {tensor: w}",
	  "g.yaml:3: node 'a': a 'tensor' needs a 'file', or 'weights' at the top of the file" },
	{ INPUT_N " a: {Add: [n, 1.5]}",
	  "g.yaml:3: node 'a': 1.5 is not a whole number, as int32 needs" },
	{ INPUT_N " a: {Add: [n, [1, n]]}", "g.yaml:3: node 'a': expected an integer, found 'n'" },
	{ INPUT_N " a: {Add: [n, 1x]}", "g.yaml:3: node 'a': expected an integer, found '1x'" },
	{ INPUT_N " a.b: 1", "g.yaml:3: 'a.b' is no name; use letters, digits, '_' and '-'" },
	{ INPUT_N " inf: 1", "g.yaml:3: the name 'inf' would be read as a literal" },
	{ INPUT_N " n: 1", "g.yaml:3: duplicate name 'n'; the first is on line 1" },
	{ INPUT_N " a: 1\n a: 2", "g.yaml:4: duplicate name 'a'; the first is on line 3" },
	{ INPUT_N " total: 1\n a: {Neg: [\n  totl]}",
	  "g.yaml:5: node 'a': unknown name 'totl'; did you mean 'total'?" },
	{ INPUT_N " g: {nodes: {b: 1}}\n a: b",
	  "g.yaml:4: node 'a': 'b' is not visible here; it is 'g.b', on line 3" },
	{ INPUT_N " a: n@x",
	  "g.yaml:3: node 'a': 'n@x' is not of the form name, name.member or name@1" },
	{ INPUT_N " a: n@0", "g.yaml:3: node 'a': 'n' has no 'devices', so no copy 0" },
	{ INPUT_N " a: n.b", "g.yaml:3: node 'a': 'n' is one value, with no member 'b'" },
	{ INPUT_N " a: ^n",
	  "g.yaml:3: node 'a': a control edge carries no value; list it among a node's inputs" },
	{ INPUT_N " g: {nodes: {bb: 1}}\n a: g",
	  "g.yaml:4: node 'a': 'g' is a group, which has no value of its own; name one of its "
	  "nodes after a dot" },
	{ INPUT_N " g: {nodes: {bb: 1}}\n a: g.b",
	  "g.yaml:4: node 'a': 'g' has no node 'b'; did you mean 'bb'?" },
	{ INPUT_N " g: {nodes: [1]}",
	  "g.yaml:3: node 'g': nodes: expected a mapping, found a list" },
	{ INPUT_N " a: b\n b: {Neg: a}",
	  "g.yaml:4: node 'b': a cycle, in which each waits for the one before: b -> a -> b" },
	{ INPUT_N " a: {if: true}", "g.yaml:3: node 'a': this 'if' block has no 'then'" },
	{ INPUT_N " a: {then: 1}", "g.yaml:3: node 'a': this 'if' block has no 'if'" },
	{ INPUT_N " a: {if: true, then: 1, els: 2}",
	  "g.yaml:3: node 'a': unknown key 'els'; did you mean 'else'?" },
	{ INPUT_N " a: {if: true, then: 1}\n b: a",
	  "g.yaml:4: node 'b': 'a' has no 'else', so it has no value" },
	{ INPUT_N " a: {if: true, then: {Neg: a}, else: 1}",
	  "g.yaml:3: node 'a.then': the result of 'a' cannot be used inside it" },
	{ INPUT_N " a:\n  if: n\n  then: 1\n  else: 2\n b: a",
	  "g.yaml:4: node 'a/if': the predicate must be a scalar bool, but got int32[]" },
	{ INPUT_N " a: {if: true, then: n, else: {Less: [n, n]}}\n b: a",
	  "g.yaml:3: node 'a': its branches must have one type and rank, but 'n' is int32[] and "
	  "'a.else' is bool[]" },
	{ INPUT_N " a: {if: true, then: {nodes: {b: 1}}, else: {nodes: {c: 1}}}\n b: a.b",
	  "g.yaml:4: node 'b': 'a.else' has no node 'b'; did you mean 'c'?" },
	{ INPUT_N " a: {if: true, then: {Configure: ^n}}",
	  "g.yaml:3: node 'a.then': Configure runs outside all blocks, so it cannot wait inside "
	  "one" },
	{ INPUT_N " w: {init: {i: 0}, while: true}",
	  "g.yaml:3: node 'w': this 'while' block has no 'next'" },
	{ INPUT_N " w: {init: {}, while: true, next: {}}",
	  "g.yaml:3: node 'w': init: a loop needs at least one variable" },
	{ INPUT_N " w: {init: {i: 0, j: 0}, while: true, next: {i: i}}",
	  "g.yaml:3: node 'w.j': the variable has no value under 'next'" },
	{ INPUT_N " w: {init: {i: 0}, while: true, next: {i: i,\n  k: i}}",
	  "g.yaml:4: node 'w': 'w' has no variable 'k'; did you mean 'i'?" },
	{ INPUT_N " w: {init: {i: 0}, while: true, next: {i: i, i: i}}",
	  "g.yaml:3: node 'w': next: duplicate key 'i'" },
	{ INPUT_N " w: {init: {i: 0}, while: {Less: [i, n]}, next: {i: i}, nodes: {i: 1}}",
	  "g.yaml:3: node 'w': 'i' is a variable of the loop; give its new value under 'next'" },
	{ INPUT_N " w: {init: {i: 0}, while: {Less: [i, n]}, next: {i: i}, nodes: {a: w.i}}",
	  "g.yaml:3: node 'w.a': the result of 'w' cannot be used inside it" },
	{ INPUT_N " w: {init: {i: 0}, while: {Less: [i, n]}, next: {i: i}, parallel_iterations: 0}",
	  "g.yaml:3: node 'w': parallel_iterations: expected a whole number from 1 to 4096, found "
	  "'0'" },
	{ INPUT_N " w: {init: {i: 0}, while: {Less: [i, n]}, next: {i: i}}\n a: w",
	  "g.yaml:4: node 'a': 'w' is a loop, which has no value of its own; name one of its "
	  "variables after a dot" },
	{ INPUT_N " w: {init: {i: 0}, while: {Less: [i, n]}, next: {i: i}, nodes: {b: 1}}\n a: w.b",
	  "g.yaml:4: node 'a': 'b' is in the body of 'w'; only variables, under 'init', outlive an "
	  "iteration" },
	{ INPUT_N " w:\n  init: {i: n}\n  while: i\n  next: {i: i}",
	  "g.yaml:5: node 'w/while': the predicate must be a scalar bool, but got int32[]" },
	{ INPUT_N " w:\n  init: {i: n}\n  while: true\n  next: {i: {Less: [i, n]}}",
	  "g.yaml:4: node 'w.i': a loop variable must keep its type and rank, but this starts as "
	  "int32[] and becomes bool[]" },
	{ INPUT_N " w:\n  init: {i: n}\n  while: true\n  next: {i: {Add: [i, [1, 2]]}}",
	  "g.yaml:4: node 'w.i': a loop variable must keep its type and rank, but this starts as "
	  "int32[] and becomes int32[2]" },
	{ INPUT_N " w: {init: {i: 0}, while: {Less: [b, 1]}, nodes: {b: 1}, next: {i: i}}",
	  "g.yaml:3: node 'w': 'b' is not visible here; it is 'w.b', on line 3, and a loop's "
	  "condition comes before its body" },
	{ INPUT_N " a: {AllReduce: n}", "g.yaml:3: node 'a': AllReduce needs 'devices', here or on "
					"a block around it, or an 'instance'" },
	{ INPUT_N " a: {Neg: n, devices: GPU}", "g.yaml:3: node 'a': devices: GPU needs a count, "
						"such as 'workers: 2', at the top of the file" },
	{ INPUT_N " a: {Neg: n, devices: TPU}", "g.yaml:3: node 'a': devices: expected CPU, GPU or "
						"a list such as [GPU:0, GPU:2]; found 'TPU'" },
	{ INPUT_N " a: {Neg: n, devices: []}",
	  "g.yaml:3: node 'a': devices: expected from 1 to 256, found 0" },
	{ INPUT_N " a: {Neg: n, devices: [CPU:0, /task:0]}",
	  "g.yaml:3: node 'a': devices: each must be one device, such as GPU:1" },
	{ INPUT_N " a: {Neg: n, devices: [CPU:0, /cpu:0]}",
	  "g.yaml:3: node 'a': devices: CPU:0 is listed twice" },
	{ INPUT_N " a: {Neg: n, device: CPU:0, devices: [CPU:0, CPU:1]}",
	  "g.yaml:3: node 'a': give 'device' or 'devices', not both" },
	{ INPUT_N " a: {Neg: n, devices: [CPU:0, CPU:1]}\n b: a@2",
	  "g.yaml:4: node 'b': 'a' has no copy 2; its last is 1" },
	{ INPUT_N " a: {Neg: n, shard: 0, devices: [CPU:0, CPU:1]}",
	  "g.yaml:3: node 'a': only a 'tensor' takes a 'shard'" },
	{ INPUT_N " a: 1\nworkers: 0",
	  "g.yaml:4: workers: expected a whole number from 1 to 256, found '0'" },
	{ INPUT_N " a: 1\nworkers: 2", "g.yaml:4: 'workers' counts the devices of 'devices: CPU' "
				       "or 'devices: GPU', and this graph has neither" },
	{ INPUT_N " - {name: a, op: NoOp}\nworkers: 2",
	  "g.yaml:4: 'workers' belongs to the short form, whose 'nodes' is a mapping" },
	{ INPUT_N " a: 1\noutputs: {y: a, y: n}",
	  "g.yaml:4: output 'y': duplicate name; the first is on line 4" },
	{ INPUT_N " a: 1\noutputs: {y: b}",
	  "g.yaml:4: node 'y': unknown name 'b'; did you mean 'n'?" },
};

static const struct mistake shard_mistakes[] = {
	{ INPUT_N " a: {tensor: w, shard: 0}",
	  "g.yaml:3: node 'a': a 'shard' needs 'devices', here or on a block around it" },
	{ INPUT_N " a: {tensor: w, shard: x, devices: [CPU:0, CPU:1]}",
	  "g.yaml:3: node 'a': shard: expected the number of an axis, found 'x'" },
	{ INPUT_N " a: {tensor: w, shard: 2, devices: [CPU:0, CPU:1]}",
	  "tensor 'w': shard: int32[2, 5] has no axis 2" },
	{ INPUT_N " a: {Add: [1, {tensor: w, shard: -3}], devices: [CPU:0, CPU:1]}",
	  "tensor 'w': shard: int32[2, 5] has no axis -3" },
	{ INPUT_N " a: {Neg: {tensor: w, shard: 0}, devices: [CPU:0, CPU:1]}\noutputs: {y: a}",
	  "g.yaml:4: node 'y': one value is needed here, but each device has its own, from its "
	  "shard of 'w'; combine them with an AllReduce, or choose one with name@0" },
	{ INPUT_N
	  " a: {Neg: {tensor: w, shard: 0}, devices: [CPU:0, CPU:1]}\n b: {Neg: a, device: CPU:1}",
	  "g.yaml:4: node 'b': one value is needed here, but each device has its own, from its "
	  "shard of 'w'; combine them with an AllReduce, or choose one with name@0" },
	{ INPUT_N " a: {tensor: w, shard: 1, devices: [CPU:0, CPU:1, CPU:2]}\n"
		  " b: {AllReduce: a, devices: [CPU:0, CPU:1]}",
	  "g.yaml:4: node 'b': one value is needed here, but each device has its own" },
	{ INPUT_N " w: {init: {i: {tensor: w, shard: 0}}, while: {Less: [i, n]}, next: {i: i}, "
		  "devices: [CPU:0, CPU:1]}",
	  "g.yaml:3: node 'w': one value is needed here, but each device has its own, from its "
	  "shard of 'w'; combine them with an AllReduce, or choose one with name@0" },
};

START_TEST(mistakes_are_explained)
{
	assert_refused(mistakes[_i].text, mistakes[_i].message);
}
END_TEST

START_TEST(mistakes_with_shards_are_explained)
{
	struct rota_error err;
	const char *text = with_weights(shard_mistakes[_i].text);

	assert_fails(compile_text(text, strlen(text), NULL, NULL, &err), ROTA_INVALID_ARGUMENT,
		     shard_mistakes[_i].message);
}
END_TEST

START_TEST(aliases_cannot_nest_past_the_limit)
{
	char text[4096] = "nodes:\n a0: &a0 1\n";
	struct rota_error err;

	for (int i = 1; i < 70; i++)
		snprintf(text + strlen(text), 64, " a%d: &a%d {Neg: *a%d}\n", i, i, i - 1);
	assert_fails(compile_text(text, strlen(text), NULL, NULL, &err), ROTA_INVALID_ARGUMENT,
		     "node 'a64': nested more than 64 levels deep");
}
END_TEST

START_TEST(a_name_has_a_limit)
{
	char text[256];

	snprintf(text, sizeof(text), "nodes: {a%0200d: 1}", 0);
	assert_refused(text, "g.yaml:1: a name has 201 bytes; the limit is 200");
}
END_TEST

START_TEST(expansion_has_a_limit)
{
	struct rota_error err;
	size_t size;
	char *text;
	FILE *file = open_memstream(&text, &size);

	fputs("workers: 256\ndevices: CPU\n" INPUT_N, file);
	for (int i = 0; i < 20000; i++)
		fprintf(file, " a%d: n\n", i);
	fclose(file);
	assert_fails(compile_text(text, size, NULL, NULL, &err), ROTA_INVALID_ARGUMENT,
		     "the graph expands past the limit of 4194304 nodes");
	free(text);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("short mistakes");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, mistakes_are_explained, 0, ROTA_COUNT(mistakes));
	tcase_add_loop_test(tests, mistakes_with_shards_are_explained, 0,
			    ROTA_COUNT(shard_mistakes));
	tcase_add_test(tests, aliases_cannot_nest_past_the_limit);
	tcase_add_test(tests, a_name_has_a_limit);
	tcase_add_test(tests, expansion_has_a_limit);
	suite_add_tcase(suite, tests);
	return suite;
}
