// Parts of MLIR's core that its C API does not reach.

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

extern "C" {

// Parses and verifies text, or parses bytecode. A NUL must follow `source`.
MlirOperation mtlcParse(MlirContext context, MlirStringRef name, MlirStringRef source) {
  auto buffer = llvm::MemoryBuffer::getMemBuffer(unwrap(source), unwrap(name));
  bool isText = !isBytecode(*buffer);
  if (!isText) {
    // Bytecode states the alignment of its sections, and the reader holds the buffer to it.
    auto aligned = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(source.length, unwrap(name),
                                                                     llvm::Align(4096));
    std::memcpy(aligned->getBufferStart(), source.data, source.length);
    buffer = std::move(aligned);
  }
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(buffer), llvm::SMLoc());
  ParserConfig config(unwrap(context), /*verifyAfterParse=*/isText);
  ModuleOp module = parseSourceFile<ModuleOp>(sources, config).release();
  return wrap(module ? module.getOperation() : nullptr);
}

// Keeps diagnostics to the source's own terms: no dump of the op in generic form.
void mtlcContextOmitOpsFromDiagnostics(MlirContext context) {
  unwrap(context)->printOpOnDiagnostic(false);
}

bool mtlcContextHasLoadedTosa(MlirContext context) {
  return unwrap(context)->getLoadedDialect("tosa");
}

bool mtlcOperationHasNoEffects(MlirOperation op) { return isMemoryEffectFree(unwrap(op)); }

bool mtlcOperationIsTriviallyDead(MlirOperation op) { return isOpTriviallyDead(unwrap(op)); }

// Folds, deletes dead code and merges equal ops inside `root`, which is isolated from above.
void mtlcSimplify(MlirOperation root) {
  Operation *op = unwrap(root);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  // Failure here only means that more could be folded.
  (void)applyPatternsGreedily(op, FrozenRewritePatternSet(), config);
  // MLIR's CSE takes an op inside `vector.mask` for an equal one outside, which drops the mask.
  auto findMask = [](Operation *inner) {
    bool isMask = inner->getName().getStringRef() == "vector.mask";
    return isMask ? WalkResult::interrupt() : WalkResult::advance();
  };
  if (op->walk(findMask).wasInterrupted())
    return;
  IRRewriter rewriter(op->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, op);
}

// The storage of a `dense` or `dense_resource` attribute. False if it has none.
bool mtlcElementsAttrGetRawData(MlirAttribute attribute, MlirStringRef *data) {
  ArrayRef<char> bytes;
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(unwrap(attribute))) {
    bytes = dense.getRawData();
  } else {
    auto resource = dyn_cast<DenseResourceElementsAttr>(unwrap(attribute));
    if (!resource || !resource.getRawHandle().getBlob())
      return false;
    bytes = resource.getData();
  }
  *data = {bytes.data(), bytes.size()};
  return true;
}

// The bits of an integer or float attribute of at most 64 bits, zero-extended.
bool mtlcScalarAttrGetBits(MlirAttribute attribute, uint64_t *bits) {
  APInt value;
  if (auto integer = dyn_cast<IntegerAttr>(unwrap(attribute)))
    value = integer.getValue();
  else if (auto real = dyn_cast<FloatAttr>(unwrap(attribute)))
    value = real.getValue().bitcastToAPInt();
  else
    return false;
  if (value.getBitWidth() > 64)
    return false;
  *bits = value.getZExtValue();
  return true;
}

// The integer or float attribute of `type` whose bits are the low bits of `bits`.
MlirAttribute mtlcScalarAttrFromBits(MlirType type, uint64_t bits) {
  Type scalar = unwrap(type);
  APInt value = APInt(64, bits).zextOrTrunc(scalar.isIndex() ? 64 : scalar.getIntOrFloatBitWidth());
  if (auto real = dyn_cast<FloatType>(scalar))
    return wrap(FloatAttr::get(real, APFloat(real.getFloatSemantics(), value)));
  return wrap(IntegerAttr::get(scalar, value));
}

// Element `index`, in row-major order, of a `dense` attribute.
MlirAttribute mtlcDenseElementsAttrGetElement(MlirAttribute attribute, intptr_t index) {
  return wrap(*(cast<DenseElementsAttr>(unwrap(attribute)).value_begin<Attribute>() + index));
}
}
