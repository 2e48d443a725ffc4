#!/bin/sh
# usage: prelink.sh libmtlc.a
#
# Replaces the archive that cargo built by one that GNU ld links five times as fast: one object with
# a few sections, which has only what the C API reaches. Apple's linker needs no such help.
set -eu
[ "$(uname)" = Linux ] || exit 0

archive=$(realpath "$1")
folder=$(mktemp -d "$archive.XXXXXX")
trap 'rm -r "$folder"' EXIT
cd "$folder"

# The name of each symbol that a file defines for others. nm would ask a plugin about Rust's bitcode.
globals() {
  readelf --syms --wide "$1" | awk '$5 ~ /^(GLOBAL|WEAK)$/ && $(NF - 1) != "UND" { print $NF }'
}

{
  echo "EXTERN($(globals "$archive" | grep '^mtlc_'))"
  echo 'SECTIONS {'
  for name in text rodata gcc_except_table data.rel.ro data bss tdata tbss; do
    echo ".$name 0 : { *(.$name .$name.*) }"
  done
  echo '.eh_frame 0 : { KEEP(*(.eh_frame)) }'
  echo '/DISCARD/ : { *(.llvmbc .llvmcmd .llvm_addrsig .comment) } }'
} > script
ld --relocatable --gc-sections --strip-debug --force-group-allocation -T script "$archive" -o mtlc.o

# Rust's own symbols would clash with those of another static library. They get a suffix, and are not
# made local, because ld reads the file anew for each use of a local symbol.
globals mtlc.o | awk '!/^mtlc_|\.mtlc$/ { print $1, $1 ".mtlc" }' > names
# ld keeps the names that dropped code used, and makes the weak ones required.
readelf --syms --wide mtlc.o | awk '$7 == "UND" && $8 { print $8 }' > undefined
objcopy --redefine-syms=names --strip-unneeded-symbols=undefined mtlc.o
ar rcsD libmtlc.a mtlc.o

# The old file may be a hard link to one of cargo's, so it is replaced and not written to.
touch -r "$archive" libmtlc.a
mv libmtlc.a "$archive"
