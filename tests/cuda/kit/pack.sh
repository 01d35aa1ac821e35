#!/bin/sh
# pack.sh FOLDER SOURCE SHARED, from the build folder: gathers what `make gpu-kit` has built.
set -eu
kit=$1 source=$2 shared=$3
most_kib=$((50 * 1024))

rm -rf "$kit"
mkdir -p "$kit/bin" "$kit/lib" "$kit/own/bin" "$kit/own/lib" "$kit/doubles"
cp "$source/tests/cuda/kit/run" "$kit"
cp tools/rota tests/cuda/test_hardware tests/cuda/kit/probe "$kit/bin"
for program in rota test_hardware probe; do
	cp "tests/cuda/kit/own_$program" "$kit/own/bin/$program"
done
for double in tests/cuda/doubles/.libs/*.so.*; do
	case $double in *.so.*.*) ;; *) cp -L "$double" "$kit/doubles" ;; esac
done
if [ -d "$shared/conformance/graphs" ]; then
	mkdir "$kit/conformance"
	cp -R "$shared/conformance/graphs" "$kit/conformance"
	chmod -R u+w "$kit/conformance"
fi
git -C "$source" describe --always --dirty > "$kit/version" 2> /dev/null ||
	tools/rota --version > "$kit/version"

# With OpenBLAS, which the tests load for the CPU's answers.
list_libraries() {
	for program in "$kit"/bin/*; do
		LD_PRELOAD=libopenblas.so.0 LD_TRACE_LOADED_OBJECTS=1 "$program"
	done | grep -o '/[^ ]*' | sort -u
}

# The parts of glibc must all be of one release, so those that NVIDIA's libraries use come too.
list_libraries | while read -r library; do
	case ${library##*/} in
	ld-*) cp -L "$library" "$kit/own/lib/ld.so" ;;
	libopenblas.so.0) gzip -c < "$library" > "$kit/libopenblas.so.0.gz" ;;
	libm.so.* | libgcc_s.so.*) cp -L "$library" "$kit/own/lib" ;;
	libc.so.*)
		for part in libc.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1; do
			cp -L "${library%/*}/$part" "$kit/own/lib"
		done
		;;
	*) cp -L "$library" "$kit/lib" ;;
	esac
done
"${STRIP:-strip}" --strip-debug "$kit"/bin/* "$kit"/own/bin/* "$kit"/doubles/*

size_kib=$(du -sk "$kit" | cut -f1)
if [ "$size_kib" -gt "$most_kib" ]; then
	echo "$kit has $size_kib KiB, which is more than $most_kib" >&2
	exit 1
fi
echo "$kit has $size_kib KiB. Copy it to a machine with a GPU, and there: $kit/run"
