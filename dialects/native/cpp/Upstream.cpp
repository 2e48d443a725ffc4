// Upstream transformations. Each works on one op without a pass manager, so that several threads
// may call it at once.

#include "mlir/CAPI/IR.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Target/SPIRV/Serialization.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

extern "C" {

bool mtlcLowerAffine(MlirOperation root) {
  MLIRContext *context = unwrap(root)->getContext();
  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  populateAffineToVectorConversionPatterns(patterns);
  affine::populateAffineExpandIndexOpsPatterns(patterns);
  ConversionTarget target(*context);
  target.addIllegalDialect(affine::AffineDialect::getDialectNamespace());
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  // The folders compose and simplify maps, and the simplifier misreads some sums.
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return succeeded(applyPartialConversion(unwrap(root), target, std::move(patterns), config));
}

bool mtlcSerializeSpirv(MlirOperation module, bool lines, MlirStringCallback receive, void *data) {
  spirv::SerializationOptions options;
  options.emitDebugInfo = lines;
  SmallVector<uint32_t, 0> words;
  if (failed(spirv::serialize(cast<spirv::ModuleOp>(unwrap(module)), words, options)))
    return false;
  receive({reinterpret_cast<const char *>(words.data()), words.size_in_bytes()}, data);
  return true;
}
}
