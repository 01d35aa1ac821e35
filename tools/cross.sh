# Building for aarch64 and running the result, for tools/test. It changes nothing outside .build.
# shellcheck shell=bash

sysroot=$PWD/.build/aarch64-root

# Unpacks the arm64 libraries from this machine's package sources, with a database of its own.
make_sysroot() {
	local apt=$sysroot.apt package
	local options=(-qy -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
		-o Dir::State="$apt" -o Dir::State::status="$apt/status" -o Dir::Cache="$apt")
	[[ -d $sysroot ]] && return
	mkdir -p "$apt"/{lists,archives}/partial && touch "$apt/status" &&
		apt-get "${options[@]}" update &&
		apt-get "${options[@]}" install --download-only --no-install-recommends check libc6-dev \
			libhwloc-dev libjson-c-dev libopenblas-pthread-dev liburing-dev libyaml-dev || return
	for package in "$apt"/archives/*.deb; do
		dpkg-deb --extract "$package" "$apt/root" || return
	done
	mv "$apt/root" "$sysroot" && rm -rf "$apt"
}

configure_for_aarch64() {
	local libraries=$sysroot/usr/lib/aarch64-linux-gnu
	configure_in aarch64 --host=aarch64-linux-gnu --enable-werror --with-check --without-cuda \
		--without-python CC="aarch64-linux-gnu-gcc --sysroot=$sysroot" CXX=false CFLAGS=-O2 \
		LDFLAGS="-Wl,-rpath-link,$libraries:$sysroot/lib/aarch64-linux-gnu" \
		PKG_CONFIG="env PKG_CONFIG_SYSROOT_DIR=$sysroot pkg-config" \
		PKG_CONFIG_LIBDIR="$libraries/pkgconfig:$libraries/openblas-pthread/pkgconfig"
}

# emulated COMMAND...: with aarch64 programs run by qemu, as a supervisor's workers must be too.
# The rule is in a namespace of the command's own, which takes Linux 6.7.
emulated() {
	local magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
	local mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
	local folder=/proc/sys/fs/binfmt_misc
	QEMU_LD_PREFIX=$sysroot RULE=":aarch64:M::$magic:$mask:$(command -v qemu-aarch64):P" \
		QEMU_SET_ENV=LD_LIBRARY_PATH=$sysroot/usr/lib/aarch64-linux-gnu/openblas-pthread \
		unshare --map-root-user --mount bash -c \
		"mount -t binfmt_misc none $folder && echo \"\$RULE\" > $folder/register && \"\$@\"" \
		emulated "$@"
}
