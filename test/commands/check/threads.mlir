// Races, uninitialised threadgroup memory and divergent barriers, beside sound kernels like them.
// RUN: %python -m planted %s --threadgroup-size 64 --partition module

!shared = memref<64xi32, #gpu.address_space<workgroup>>
!half = memref<32xi32, #gpu.address_space<workgroup>>
!data = memref<?xi32>

gpu.module @kernels {
  // CASE: reverse --threadgroups 2 --input 128xi32=1 --input i1=1 --expect 128xi32=1
  // CASE: reverse --threadgroups 1 --input 64xi32=1 --input i1=0
  gpu.func @reverse(%data: !data, %waits: i1) workgroup(%tile: !shared) kernel {
    %i = gpu.thread_id x
    %global = gpu.global_id x
    %last = arith.constant 63 : index
    %mirror = arith.subi %last, %i : index
    %x = memref.load %data[%global] : !data
    memref.store %x, %tile[%i] : !shared
    // error: data race: thread [32, 0, 0] of threadgroup [0, 0, 0] writes element 32 of threadgroup variable `%tile` (63 more like it)
    scf.if %waits {
      gpu.barrier
    }
    %y = memref.load %tile[%mirror] : !shared
    // note: thread [31, 0, 0] of threadgroup [0, 0, 0] reads it here, and no barrier between the two orders threadgroup memory
    memref.store %y, %data[%global] : !data
    gpu.return
  }

  // A barrier orders device memory within a threadgroup, and not between two.
  // CASE: shift --threadgroups 1 --input 65xi32=1 --expect 65xi32=1
  // CASE: shift --threadgroups 2 --input 129xi32=1
  gpu.func @shift(%data: !data) kernel {
    %i = gpu.global_id x
    %one = arith.constant 1 : index
    %next = arith.addi %i, %one : index
    %x = memref.load %data[%next] : !data
    // note: thread [63, 0, 0] of threadgroup [0, 0, 0] reads it here, and threadgroups run in any order
    gpu.barrier
    memref.store %x, %data[%i] : !data
    // error: data race: thread [0, 0, 0] of threadgroup [1, 0, 0] writes element 64 of `%data` (argument 0)
    gpu.return
  }

  // Stores of one value do not race, and nor do those to neighbouring bytes.
  // CASE: flag --threadgroups 3 --input 1xi32=0 --input 192xi8=0 --input i32=0 --expect 1xi32=1
  // CASE: flag --threadgroups 1 --input 1xi32=0 --input 64xi8=0 --input i32=1
  gpu.func @flag(%flag: memref<1xi32>, %bytes: memref<?xi8>, %step: i32) kernel {
    %i = gpu.global_id x
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : i32
    %n = arith.index_cast %i : index to i32
    %byte = arith.trunci %n : i32 to i8
    memref.store %byte, %bytes[%i] : memref<?xi8>
    %scaled = arith.muli %n, %step : i32
    %x = arith.addi %scaled, %one : i32
    memref.store %x, %flag[%zero] : memref<1xi32>
    // error: data race: thread [1, 0, 0] ... writes element 0 of `%flag` (argument 0) (62 more like it)
    // note: thread [0, 0, 0] of threadgroup [0, 0, 0] writes it here, and no barrier between the two orders device memory
    gpu.return
  }

  // Atomics race with plain accesses only.
  // CASE: count --threadgroups 3 --input 1xi32=0 --input i1=0 --expect 1xi32=192
  // CASE: count --threadgroups 1 --input 1xi32=0 --input i1=1
  gpu.func @count(%total: memref<1xi32>, %clears: i1) kernel {
    %i = gpu.global_id x
    %zero = arith.constant 0 : index
    %none = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %is_first = arith.cmpi eq, %i, %zero : index
    %both = arith.andi %is_first, %clears : i1
    scf.if %both {
      memref.store %none, %total[%zero] : memref<1xi32>
      // note: thread [0, 0, 0] of threadgroup [0, 0, 0] writes it here, ...
    }
    %old = memref.atomic_rmw addi %one, %total[%zero] : (i32, memref<1xi32>) -> i32
    // error: data race: thread [1, 0, 0] ... atomically updates element 0 of `%total` (argument 0) (62 more like it)
    gpu.return
  }

  // What the first threadgroup wrote is of no use to the second.
  // CASE: stale --threadgroups 2 --input 128xi32=1
  gpu.func @stale(%data: !data) workgroup(%tile: !shared) kernel {
    %i = gpu.thread_id x
    %global = gpu.global_id x
    %size = arith.constant 100 : index
    %inside = arith.cmpi ult, %global, %size : index
    scf.if %inside {
      %x = memref.load %data[%global] : !data
      memref.store %x, %tile[%i] : !shared
    }
    gpu.barrier
    %y = memref.load %tile[%i] : !shared
    // error: uninitialised read: thread [36, 0, 0] of threadgroup [1, 0, 0] reads element 36 of threadgroup variable `%tile`, which no thread has written (27 more like it)
    memref.store %y, %data[%global] : !data
    gpu.return
  }

  // CASE: histogram --threadgroups 1 --input 64xi32=0
  gpu.func @histogram(%data: !data) workgroup(%bins: !shared) kernel {
    %i = gpu.thread_id x
    %one = arith.constant 1 : i32
    %old = memref.atomic_rmw addi %one, %bins[%i] : (i32, !shared) -> i32
    // error: uninitialised read: ... atomically updates element 0 of threadgroup variable `%bins`, ...
    memref.store %old, %data[%i] : !data
    gpu.return
  }

  // The frame puts `%second` into the bytes of `%first`, which are written and reach further.
  // CASE: packed --threadgroups 1 --input 64xi32=1 --input index=32 --input index=32 --expect 64xi32=1
  // CASE: packed --threadgroups 1 --input 64xi32=1 --input index=31 --input index=33
  gpu.func @packed(%data: !data, %written: index, %read: index)
      workgroup(%first: !shared, %second: !half) kernel {
    %i = gpu.thread_id x
    %x = memref.load %data[%i] : !data
    memref.store %x, %first[%i] : !shared
    gpu.barrier
    %y = memref.load %first[%i] : !shared
    gpu.barrier
    %writes = arith.cmpi ult, %i, %written : index
    scf.if %writes {
      memref.store %y, %second[%i] : !half
    }
    gpu.barrier
    %j = arith.remui %i, %read : index
    %z = memref.load %second[%j] : !half
    // error: uninitialised read: thread [31, 0, 0] ... reads element 31 of threadgroup variable `%second`, which no thread has written
    // error: out of bounds: thread [32, 0, 0] ... reads element 32 of threadgroup variable `%second`, which has 32 elements
    memref.store %z, %data[%i] : !data
    gpu.return
  }
  // RUN: mtlc compile %s --threadgroup-size 64 --kernel packed --metallib never -o %t.mtl1
  // RUN: grep '"shared": true' %t.mtl1.json

  // CASE: guarded --threadgroups 2 --input index=64
  // CASE: guarded --threadgroups 2 --input index=100
  gpu.func @guarded(%size: index) kernel {
    %i = gpu.global_id x
    %inside = arith.cmpi ult, %i, %size : index
    scf.if %inside {
      gpu.barrier
      // error: divergent barrier: thread [0, 0, 0] of threadgroup [1, 0, 0] waits here, as 36 of 64 threads do; thread [36, 0, 0] has returned
    }
    gpu.return
  }

  // CASE: branches --threadgroups 1 --input 64xi32=0
  gpu.func @branches(%data: !data) kernel {
    %i = gpu.thread_id x
    %half = arith.constant 32 : index
    %x = arith.index_cast %i : index to i32
    %is_low = arith.cmpi ult, %i, %half : index
    scf.if %is_low {
      memref.store %x, %data[%i] : !data
      gpu.barrier
      // error: divergent barrier: thread [0, 0, 0] of threadgroup [0, 0, 0] waits here, as 32 of 64 threads do
    } else {
      gpu.barrier
      // note: thread [32, 0, 0] waits here instead
    }
    gpu.return
  }

  // Every thread reaches this barrier once, but not together.
  // CASE: iterations --threadgroups 1
  gpu.func @iterations() kernel {
    %i = gpu.thread_id x
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %two = arith.constant 2 : index
    %parity = arith.remui %i, %two : index
    scf.for %turn = %zero to %two step %one {
      %is_mine = arith.cmpi eq, %turn, %parity : index
      scf.if %is_mine {
        gpu.barrier
        // error: divergent barrier: ... as 32 of 64 threads do; thread [1, 0, 0] is in another iteration or call
      }
    }
    gpu.return
  }
}
