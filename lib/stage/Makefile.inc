libcore_la_SOURCES += lib/stage/kinds.c lib/stage/kinds.h

# The adapters.
libcore_la_SOURCES += \
	lib/stage/interpreter.c lib/stage/interpreter.h \
	lib/stage/onnx/abi.h \
	lib/stage/onnx/model.c lib/stage/onnx/model.h \
	lib/stage/onnx/onnx.h \
	lib/stage/onnx/runtime.c lib/stage/onnx/runtime.h \
	lib/stage/onnx/stage.c \
	lib/stage/onnx/values.c lib/stage/onnx/values.h \
	lib/stage/python.c lib/stage/python.h
