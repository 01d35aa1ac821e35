/* Pieces of graph files. Each macro that makes nodes takes a line for each. */
#ifndef ROTA_TESTS_FLOW_GRAPHS_H
#define ROTA_TESTS_FLOW_GRAPHS_H

/* Lines 1 and 2 of every graph: nodes follow. */
#define INPUTS                                                                        \
	"inputs: [{name: n, dtype: int32, shape: []}, {name: p, dtype: bool, shape: " \
	"[]}]\nnodes:\n"
#define OUTPUTS(pairs) "outputs: {" pairs "}\n"

/* @keys is empty, or made of the next three. */
#define NODE(name, op, inputs, keys) \
	"- {name: " name ", op: " op ", inputs: [" inputs "]" keys "}\n"
#define ON(index) ", device: CPU:" #index
#define CONSTANT ", constant: true"
#define AT_ONCE(count) ", parallel_iterations: " #count

#define NUMBER(name, value, inputs, keys) \
	NODE(name, "Const", inputs, ", dtype: int32, value: " #value keys)
#define ENTER(name, input, frame, keys) NODE(name, "Enter", input, ", frame: " frame keys)

/* The variable @v of the loop @l, in 6 lines: @v_body in the body, and @v_exit afterwards. */
#define VARIABLE(l, v, first, next, keys)                 \
	ENTER(v "_enter", first, l, keys)                 \
	NODE(v, "Merge", v "_enter, " v "_next", "")      \
	NODE(v "_switch", "Switch", v ", " l "_cond", "") \
	NODE(v "_next", "NextIteration", next, "")        \
	NODE(v "_exit", "Exit", v "_switch", "")          \
	NODE(v "_body", "Identity", v "_switch:1", "")

/* for (l = 0; l < limit; l++), in 12 lines. It is in the frame of @limit, and dead if that is. */
#define COUNTING(l, limit, keys)                       \
	NUMBER(l "_zero", 0, "^" limit, "")            \
	VARIABLE(l, l, l "_zero", l "_more", keys)     \
	ENTER(l "_limit", limit, l, CONSTANT keys)     \
	NODE(l "_less", "Less", l ", " l "_limit", "") \
	NODE(l "_cond", "LoopCond", l "_less", "")     \
	NUMBER(l "_one", 1, "^" l "_body", "")         \
	NODE(l "_more", "Add", l "_body, " l "_one", "")

/* In 3 lines: @name_0 is @value if p is false, and @name_1 if it is true. */
#define FORK(name, value, keys)                    \
	NODE(name, "Switch", value ", p", keys)    \
	NODE(name "_0", "Identity", name ":0", "") \
	NODE(name "_1", "Identity", name ":1", "")

#endif
