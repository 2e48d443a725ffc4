// Memrefs that control flow chooses, even between buffers and memory spaces.

// RUN: run-everywhere %s --function select --threadgroups 1 --input 4xi32=1,2,3,4 \
// RUN:   --input 6xi32=10,20,30,40,50,60 --expect 0=4xi32=5,2,7,4 --expect 1=6xi32=10,26,30,46,50,60

// RUN: run-everywhere %s --function scan --threadgroups 1 --input 8xi32=1,2,3,4,5,6,7,8 \
// RUN:   --expect 0=8xi32=1,3,6,10,15,21,28,36

// RUN: run-everywhere %s --function switch --threadgroups 1 --input 4xi32=1,2,3,4 --input 4xi32=0 \
// RUN:   --expect 1=4xi32=1,200,-7,4

// RUN: run-everywhere %s --function halve --threadgroups 1 --input 8xi32=1,2,3,4,5,6,7,8 \
// RUN:   --input 1xi32=0 --expect 1=1xi32=8

// RUN: run-everywhere %s --function branches --threadgroups 1 --input 8xi8=1,0,2,0,3,0,4,0 \
// RUN:   --input 2xi16=0 --expect 1=2xi16=2,4

// RUN: run-everywhere %s --function wide_vectors --threadgroups 1 --input 5xi8=1,2,3,4,5 --input 5xi8=0 \
// RUN:   --input i1=1 --expect 0=5xi8=9,8,7,6,5 --expect 1=5xi8=1,2,3,4,5

!slice = memref<?xi32, strided<[1], offset: ?>>
!tile = memref<8xi32, #spirv.storage_class<Workgroup>>

gpu.module @kernels {
  memref.global "private" constant @table : memref<4xi32> = dense<[100, 200, 300, 400]>

  // Each thread adds the length of its buffer to one element.
  gpu.func @select(%even: memref<?xi32>, %odd: memref<?xi32>) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %c0 = arith.constant 0 : index
    %i = gpu.thread_id x
    %is_odd = arith.index_cast %i : index to i1
    %chosen = arith.select %is_odd, %odd, %even : memref<?xi32>
    %length = memref.dim %chosen, %c0 : memref<?xi32>
    %amount = arith.index_cast %length : index to i32
    %old = memref.atomic_rmw addi %amount, %chosen[%i] : (i32, memref<?xi32>) -> i32
    gpu.return
  }

  // A prefix sum whose two arrays swap roles in every round.
  gpu.func @scan(%data: memref<8xi32>) kernel attributes {known_block_size = array<i32: 8, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %i = gpu.thread_id x
    %ping = memref.alloc() : !tile
    %pong = memref.alloc() : !tile
    %x = memref.load %data[%i] : memref<8xi32>
    memref.store %x, %ping[%i] : !tile
    gpu.barrier
    %last:3 = scf.for %round = %c0 to %c3 step %c1
        iter_args(%from = %ping, %distance = %c1, %to = %pong) -> (!tile, index, !tile) {
      %own = memref.load %from[%i] : !tile
      %reaches = arith.cmpi uge, %i, %distance : index
      %sum = scf.if %reaches -> i32 {
        %j = arith.subi %i, %distance : index
        %other = memref.load %from[%j] : !tile
        %both = arith.addi %own, %other : i32
        scf.yield %both : i32
      } else {
        scf.yield %own : i32
      }
      memref.store %sum, %to[%i] : !tile
      gpu.barrier
      %twice = arith.addi %distance, %distance : index
      scf.yield %to, %twice, %from : !tile, index, !tile
    }
    %total = memref.load %last#0[%i] : !tile
    memref.store %total, %data[%i] : memref<8xi32>
    memref.dealloc %ping : !tile
    gpu.return
  }

  gpu.func @switch(%in: memref<4xi32>, %out: memref<4xi32>) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %i = gpu.thread_id x
    %chosen = scf.index_switch %i -> memref<4xi32>
    case 1 {
      %table = memref.get_global @table : memref<4xi32>
      scf.yield %table : memref<4xi32>
    }
    case 2 {
      %private = memref.alloca() : memref<4xi32>
      %value = arith.constant -7 : i32
      memref.store %value, %private[%i] : memref<4xi32>
      scf.yield %private : memref<4xi32>
    }
    default {
      scf.yield %in : memref<4xi32>
    }
    %x = memref.load %chosen[%i] : memref<4xi32>
    memref.store %x, %out[%i] : memref<4xi32>
    gpu.return
  }

  // Takes the upper half until one element is left.
  gpu.func @halve(%in: memref<?xi32>, %out: memref<1xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %whole = memref.cast %in : memref<?xi32> to !slice
    %left:2 = scf.while (%part = %whole) : (!slice) -> (index, !slice) {
      %size = memref.dim %part, %c0 : !slice
      %more = arith.cmpi ugt, %size, %c1 : index
      scf.condition(%more) %size, %part : index, !slice
    } do {
    ^body(%size: index, %part: !slice):
      %half = arith.shrui %size, %c1 : index
      %upper = memref.subview %part[%half] [%half] [1] : !slice to !slice
      scf.yield %upper : !slice
    }
    %x = memref.load %left#1[%c0] : !slice
    memref.store %x, %out[%c0] : memref<1xi32>
    gpu.return
  }

  gpu.func @wide_vectors(%a: memref<vector<5xi8>>, %b: memref<vector<5xi8>>, %first: i1) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %chosen = arith.select %first, %a, %b : memref<vector<5xi8>>
    %old = memref.load %chosen[] : memref<vector<5xi8>>
    %new = arith.constant dense<[9, 8, 7, 6, 5]> : vector<5xi8>
    memref.store %old, %b[] : memref<vector<5xi8>>
    memref.store %new, %chosen[] : memref<vector<5xi8>>
    gpu.return
  }

  // A block argument that is a typed view at one of two places.
  gpu.func @branches(%bytes: memref<8xi8>, %out: memref<2xi16>) kernel
      attributes {known_block_size = array<i32: 2, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %i = gpu.thread_id x
    %is_first = arith.cmpi eq, %i, %c0 : index
    cf.cond_br %is_first, ^low, ^high
  ^low:
    %low = memref.view %bytes[%c0][] : memref<8xi8> to memref<2xi16>
    cf.br ^read(%low : memref<2xi16>)
  ^high:
    %high = memref.view %bytes[%c4][] : memref<8xi8> to memref<2xi16>
    cf.br ^read(%high : memref<2xi16>)
  ^read(%shorts: memref<2xi16>):
    %x = memref.load %shorts[%c1] : memref<2xi16>
    memref.store %x, %out[%i] : memref<2xi16>
    gpu.return
  }
}
