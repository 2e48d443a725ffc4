// Registers the dialects that mtlc reads. Naming only these keeps the rest of MLIR out of the
// binary, which halves its start-up time.

#include "Native.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

extern "C" void mtlcRegisterDialects(MlirDialectRegistry registry) {
  unwrap(registry)
      ->insert<affine::AffineDialect, arith::ArithDialect, bufferization::BufferizationDialect,
               cf::ControlFlowDialect, DLTIDialect, func::FuncDialect, gpu::GPUDialect,
               index::IndexDialect, linalg::LinalgDialect, math::MathDialect,
               memref::MemRefDialect, ml_program::MLProgramDialect, mtlc::native::NativeDialect,
               quant::QuantDialect, scf::SCFDialect, spirv::SPIRVDialect, tensor::TensorDialect,
               tosa::TosaDialect, ub::UBDialect, vector::VectorDialect>();
}
