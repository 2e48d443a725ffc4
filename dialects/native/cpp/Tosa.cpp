// Upstream's lowering of TOSA to linalg, tensor, arith and scf.

#include "mlir/CAPI/IR.h"
#include "mlir/Conversion/TosaToArith/TosaToArith.h"
#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Conversion/TosaToTensor/TosaToTensor.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

// TOSA's ops state their own scales and zero points, so a quantized type only names its storage.
static void stripQuantizedTypes(Operation *function) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](quant::QuantizedType type) -> Type {
    return IntegerType::get(type.getContext(), type.getStorageTypeIntegralWidth(),
                            type.isSigned() ? IntegerType::Signless : IntegerType::Unsigned);
  });
  replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

extern "C" {

bool mtlcContextHasLoadedTosa(MlirContext context) {
  return unwrap(context)->getLoadedDialect("tosa");
}

// The passes of `--tosa-to-linalg-pipeline`, without its check of TOSA's profiles, and without the
// folding of weights, which would copy them.
bool mtlcLowerTosa(MlirOperation function) {
  stripQuantizedTypes(unwrap(function));
  PassManager passes(unwrap(function)->getName());
  passes.addPass(tosa::createTosaInferShapesPass());
  passes.addPass(tosa::createTosaOptionalDecompositionsPass());
  passes.addPass(createCanonicalizerPass());
  passes.addPass(tosa::createTosaInferShapesPass());
  passes.addPass(tosa::createTosaMakeBroadcastablePass());
  passes.addPass(createTosaToSCFPass());
  passes.addPass(tosa::createTosaToLinalgNamed());
  passes.addPass(createCanonicalizerPass());
  passes.addPass(tosa::createTosaMakeBroadcastablePass());
  passes.addPass(tosa::createTosaToLinalg());
  passes.addPass(createTosaToArithPass({/*includeApplyRescale=*/true, /*use32Bit=*/false}));
  passes.addPass(createTosaToTensorPass());
  passes.addPass(createCanonicalizerPass());
  return succeeded(passes.run(unwrap(function)));
}
}
