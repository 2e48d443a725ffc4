// Loops and branches, with the orders of evaluation that a translator to C++ tends to break.

// DEFINE: %{run} = run-everywhere %s --threadgroups 1

// RUN: %{run} --function rotate --input index=4 --input 4xi32=0 --expect 1=4xi32=2,3,1,3
// RUN: %{run} --function load_before_loop --input index=3 --input 1xi32=5 --expect 1=1xi32=20
// RUN: %{run} --function gcd --input 3xi32=1071,17,0 --input 3xi32=462,5,9 --expect 0=3xi32=21,1,9
// RUN: %{run} --function nested --input index=3 --input 1xi32=0 --expect 1=1xi32=27
// RUN: %{run} --function collatz --input 4xi32=1,6,27,-1 --expect 0=4xi32=0,8,111,-1
// RUN: %{run} --function irreducible --input 2xi32=0,1 --expect 0=2xi32=21,22
// RUN: %{run} --function wide_switch --input 4xi64=1,4294967297,-1,4294967295 --expect 0=4xi64=10,20,30,0
// RUN: %{run} --function parallel --input 2x3xi32=1,2,3,4,5,6 --input 1xi32=0 \
// RUN:   --expect 0=2x3xi32=1,4,9,16,25,36 --expect 1=1xi32=91

// Counters near the end of their type, bounds in the wrong order, and negative ones.
// RUN: %{run} --function trips --input index=2147483000 --input index=2147483647 --input index=500 \
// RUN:   --input 4xi32=0 --expect 3=4xi32=2,2,1,2
// RUN: %{run} --function trips --input index=5 --input index=-5 --input index=3 \
// RUN:   --input 4xi32=0 --expect 3=4xi32=0,0,82,0
// RUN: %{run} --function trips --input index=-5 --input index=5 --input index=3 \
// RUN:   --input 4xi32=0 --expect 3=4xi32=4,4,0,4

gpu.module @kernels {
  // (a, b, c) = (b, c, a), and a Fibonacci pair.
  gpu.func @rotate(%n: index, %out: memref<4xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %0 = arith.constant 0 : i32
    %1 = arith.constant 1 : i32
    %2 = arith.constant 2 : i32
    %3 = arith.constant 3 : i32
    %r:5 = affine.for %i = 0 to %n iter_args(%a = %1, %b = %2, %c = %3, %f = %0, %g = %1)
        -> (i32, i32, i32, i32, i32) {
      %sum = arith.addi %f, %g : i32
      affine.yield %b, %c, %a, %g, %sum : i32, i32, i32, i32, i32
    }
    %all = vector.from_elements %r#0, %r#1, %r#2, %r#3 : vector<4xi32>
    affine.vector_store %all, %out[0] : memref<4xi32>, vector<4xi32>
    gpu.return
  }

  // The first value is added each time, not the latest.
  gpu.func @load_before_loop(%n: index, %cell: memref<1xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %first = affine.load %cell[0] : memref<1xi32>
    affine.for %i = 0 to %n {
      %latest = affine.load %cell[0] : memref<1xi32>
      %sum = arith.addi %latest, %first : i32
      affine.store %sum, %cell[0] : memref<1xi32>
    }
    gpu.return
  }

  gpu.func @gcd(%left: memref<3xi32>, %right: memref<3xi32>) kernel
      attributes {known_block_size = array<i32: 3, 1, 1>} {
    %zero = arith.constant 0 : i32
    %i = gpu.thread_id x
    %x = memref.load %left[%i] : memref<3xi32>
    %y = memref.load %right[%i] : memref<3xi32>
    %r:2 = scf.while (%a = %x, %b = %y) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi ne, %b, %zero : i32
      scf.condition(%more) %b, %a : i32, i32
    } do {
    ^body(%b: i32, %a: i32):
      %rest = arith.remui %a, %b : i32
      scf.yield %b, %rest : i32, i32
    }
    memref.store %r#1, %left[%i] : memref<3xi32>
    gpu.return
  }

  // A loop that is the first op in another loop's condition. It adds 3, n * n times.
  gpu.func @nested(%n: index, %out: memref<1xi32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %three = arith.constant 3 : i32
    %r:2 = scf.while (%round = %c1, %total = %zero) : (index, i32) -> (index, i32) {
      %inner = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %total) -> i32 {
        %next = arith.addi %sum, %three : i32
        scf.yield %next : i32
      }
      %more = arith.cmpi ult, %round, %n : index
      scf.condition(%more) %round, %inner : index, i32
    } do {
    ^body(%round: index, %total: i32):
      %next = arith.addi %round, %c1 : index
      scf.yield %next, %total : index, i32
    }
    memref.store %r#1, %out[%c0] : memref<1xi32>
    gpu.return
  }

  // An early return, a loop made of branches, and blocks that nothing reaches.
  gpu.func @collatz(%data: memref<4xi32>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %three = arith.constant 3 : i32
    %i = gpu.thread_id x
    %start = memref.load %data[%i] : memref<4xi32>
    %is_positive = arith.cmpi sgt, %start, %zero : i32
    cf.cond_br %is_positive, ^test(%start, %zero : i32, i32), ^leave
  ^leave:
    gpu.return
  ^dead(%unused: i32):
    cf.cond_br %is_positive, ^dead(%unused : i32), ^test(%unused, %unused : i32, i32)
  ^test(%x: i32, %steps: i32):
    %is_one = arith.cmpi eq, %x, %one : i32
    cf.cond_br %is_one, ^done, ^step
  ^step:
    %next = arith.addi %steps, %one : i32
    %is_odd = arith.trunci %x : i32 to i1
    %half = arith.shrui %x, %one : i32
    cf.cond_br %is_odd, ^odd, ^test(%half, %next : i32, i32)
  ^odd:
    %triple = arith.muli %x, %three : i32
    %up = arith.addi %triple, %one : i32
    cf.br ^test(%up, %next : i32, i32)
  ^done:
    memref.store %steps, %data[%i] : memref<4xi32>
    gpu.return
  }

  // A loop with two entries. One thread counts 0, 10, 11, 21, and the other 1, 2, 12, 13, 23.
  gpu.func @irreducible(%data: memref<2xi32>) kernel attributes {known_block_size = array<i32: 2, 1, 1>} {
    %one = arith.constant 1 : i32
    %ten = arith.constant 10 : i32
    %twenty = arith.constant 20 : i32
    %i = gpu.thread_id x
    %start = memref.load %data[%i] : memref<2xi32>
    %is_odd = arith.trunci %start : i32 to i1
    cf.cond_br %is_odd, ^small(%start : i32), ^large(%start : i32)
  ^small(%a: i32):
    %plus_one = arith.addi %a, %one : i32
    cf.br ^large(%plus_one : i32)
  ^large(%b: i32):
    %plus_ten = arith.addi %b, %ten : i32
    %more = arith.cmpi slt, %plus_ten, %twenty : i32
    cf.cond_br %more, ^small(%plus_ten : i32), ^done
  ^done:
    %result = arith.subi %plus_ten, %start : i32
    memref.store %result, %data[%i] : memref<2xi32>
    gpu.return
  }

  // The cases differ only above bit 31.
  gpu.func @wide_switch(%data: memref<4xi64>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %0 = arith.constant 0 : i64
    %10 = arith.constant 10 : i64
    %20 = arith.constant 20 : i64
    %30 = arith.constant 30 : i64
    %i = gpu.thread_id x
    %x = memref.load %data[%i] : memref<4xi64>
    cf.switch %x : i64, [
      default: ^done(%0 : i64),
      1: ^done(%10 : i64),
      4294967297: ^done(%20 : i64),
      -1: ^done(%30 : i64)
    ]
  ^done(%result: i64):
    memref.store %result, %data[%i] : memref<4xi64>
    gpu.return
  }

  gpu.func @parallel(%data: memref<2x3xi32>, %out: memref<1xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    scf.forall (%i, %j) in (2, 3) {
      %x = memref.load %data[%i, %j] : memref<2x3xi32>
      %square = arith.muli %x, %x : i32
      memref.store %square, %data[%i, %j] : memref<2x3xi32>
    }
    %sum = affine.parallel (%i, %j) = (0, 0) to (2, 3) reduce ("addi") -> i32 {
      %x = affine.load %data[%i, %j] : memref<2x3xi32>
      affine.yield %x : i32
    }
    affine.store %sum, %out[0] : memref<1xi32>
    gpu.return
  }

  // Counts the iterations with a counter of index, of i32, of unsigned i8 and of signed i16.
  gpu.func @trips(%lower: index, %upper: index, %step: index, %out: memref<4xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %bounds = vector.from_elements %lower, %upper, %step : vector<3xindex>
    %0 = scf.for %i = %lower to %upper step %step iter_args(%n = %zero) -> i32 {
      %next = arith.addi %n, %one : i32
      scf.yield %next : i32
    }
    %words = arith.index_cast %bounds : vector<3xindex> to vector<3xi32>
    %w:3 = vector.to_elements %words : vector<3xi32>
    %1 = scf.for %i = %w#0 to %w#1 step %w#2 iter_args(%n = %zero) -> i32 : i32 {
      %next = arith.addi %n, %one : i32
      scf.yield %next : i32
    }
    %bytes = arith.index_cast %bounds : vector<3xindex> to vector<3xi8>
    %b:3 = vector.to_elements %bytes : vector<3xi8>
    %2 = scf.for unsigned %i = %b#0 to %b#1 step %b#2 iter_args(%n = %zero) -> i32 : i8 {
      %next = arith.addi %n, %one : i32
      scf.yield %next : i32
    }
    %shorts = arith.index_cast %bounds : vector<3xindex> to vector<3xi16>
    %s:3 = vector.to_elements %shorts : vector<3xi16>
    %3 = scf.for %i = %s#0 to %s#1 step %s#2 iter_args(%n = %zero) -> i32 : i16 {
      %next = arith.addi %n, %one : i32
      scf.yield %next : i32
    }
    %all = vector.from_elements %0, %1, %2, %3 : vector<4xi32>
    affine.vector_store %all, %out[0] : memref<4xi32>, vector<4xi32>
    gpu.return
  }
}
