libcore_la_SOURCES += \
	lib/graph/allocate.c \
	lib/graph/assignment.c \
	lib/graph/axes.c \
	lib/graph/builder.c \
	lib/graph/cliques.c \
	lib/graph/colocate.c \
	lib/graph/compile.c lib/graph/compile.h \
	lib/graph/configure.c lib/graph/configure.h \
	lib/graph/constants.c \
	lib/graph/document.c lib/graph/document.h \
	lib/graph/draft.c lib/graph/draft.h \
	lib/graph/draft_collective.c \
	lib/graph/draft_stage.c \
	lib/graph/file.c \
	lib/graph/frames.c \
	lib/graph/graph.c lib/graph/graph.h \
	lib/graph/infer.c \
	lib/graph/instances.c \
	lib/graph/ir.h \
	lib/graph/layout.c \
	lib/graph/lists.c lib/graph/lists.h \
	lib/graph/literal.c lib/graph/literal.h \
	lib/graph/loader.c lib/graph/loader.h \
	lib/graph/npy.c lib/graph/npy.h \
	lib/graph/number.c \
	lib/graph/onnx_file.c lib/graph/onnx_file.h \
	lib/graph/partition.c \
	lib/graph/partition_set.h \
	lib/graph/place.c \
	lib/graph/printable.h \
	lib/graph/resolve.c \
	lib/graph/rewrite.c lib/graph/rewrite.h \
	lib/graph/safetensors.c lib/graph/safetensors.h \
	lib/graph/shadows.c \
	lib/graph/short/blocks.c \
	lib/graph/short/lower.c \
	lib/graph/short/lowering.h \
	lib/graph/short/names.c \
	lib/graph/short/needs.c \
	lib/graph/short/nodes.c \
	lib/graph/short/places.c \
	lib/graph/short/reader.h \
	lib/graph/short/shards.c \
	lib/graph/short/short.c \
	lib/graph/short/short.h \
	lib/graph/short/syntax.h \
	lib/graph/short/terms.c \
	lib/graph/short/types.c \
	lib/graph/short/values.c \
	lib/graph/simplify.c \
	lib/graph/slice.c lib/graph/slice.h \
	lib/graph/sort.c \
	lib/graph/spread.c lib/graph/spread.h \
	lib/graph/stages.c \
	lib/graph/steering.c \
	lib/graph/worklist.h \
	lib/graph/write.c
