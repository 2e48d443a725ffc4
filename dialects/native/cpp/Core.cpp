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
#include "mlir/Transforms/FoldUtils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace {

// An op is large if it has more than this many inside it.
constexpr size_t kLargeOp = 256;
// Up to this many ops with regions are compared with each other as they are.
constexpr size_t kFewRegionOps = 64;

// Lists the ops inside `root` in order, with null for each large one.
void listSmallOps(Operation *root, SmallVectorImpl<Operation *> &ops) {
  for (Region &region : root->getRegions())
    for (Operation &op : region.getOps()) {
      size_t place = ops.size();
      ops.push_back(&op);
      listSmallOps(&op, ops);
      if (ops.size() - place > kLargeOp)
        ops[place] = nullptr;
    }
}

// After each fold, the greedy driver asks whether the ops around it are dead, which goes through all
// that is in them. So its rounds first run without the large ops, and leave it little to do.
void foldInsideLargeOps(Operation *root) {
  SmallVector<Operation *> ops;
  listSmallOps(root, ops);
  GreedyRewriteConfig config;
  config.setScope(&root->getRegion(0)).setStrictness(GreedyRewriteStrictness::ExistingAndNewOps);
  bool goesOn = llvm::is_contained(ops, nullptr);
  for (int64_t round = 0; goesOn && round < config.getMaxIterations(); ++round) {
    OperationFolder folder(root->getContext());
    for (Operation *op : ops)
      if (op && op->hasTrait<OpTrait::ConstantLike>())
        folder.insertKnownConstant(op);
    ops.clear();
    listSmallOps(root, ops);
    llvm::erase(ops, nullptr);
    std::reverse(ops.begin(), ops.end());
    (void)applyOpPatternsGreedily(ops, FrozenRewritePatternSet(), config, &goesOn);
    ops.clear();
    listSmallOps(root, ops);
  }
}

// Gives each op with regions, from `op` inwards, a hash of all that it computes as the attribute
// `name`. Ops that CSE can merge, even after it has merged their operands, get the same.
llvm::hash_code addHashes(Operation *op, StringAttr name, DenseMap<Operation *, size_t> &hashes) {
  auto hashOperand = [&](Value value) {
    if (auto result = dyn_cast<OpResult>(value))
      return llvm::hash_combine(hashes.lookup(result.getOwner()), result.getResultNumber());
    return llvm::hash_value(cast<BlockArgument>(value).getArgNumber());
  };
  llvm::hash_code hash = OperationEquivalence::computeHash(
      op, hashOperand, OperationEquivalence::ignoreHashValue, OperationEquivalence::IgnoreLocations);
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      hash = llvm::hash_combine(hash, addHashes(&inner, name, hashes));
  if (op->getNumRegions() > 0)
    op->setDiscardableAttr(name, Builder(op).getIndexAttr(size_t(hash)));
  hashes[op] = hash;
  return hash;
}

void mergeEqualOps(Operation *root) {
  size_t regionOps = 0;
  bool hasMask = false;
  root->walk([&](Operation *op) {
    regionOps += op->getNumRegions() > 0;
    hasMask |= op->getName().getStringRef() == "vector.mask";
  });
  // MLIR's CSE takes an op inside `vector.mask` for an equal one outside, which drops the mask.
  if (hasMask)
    return;
  // Its own hash leaves out regions, so it would compare all branches on one condition in pairs.
  StringAttr name = StringAttr::get(root->getContext(), "mtlc.hash");
  DenseMap<Operation *, size_t> hashes;
  if (regionOps > kFewRegionOps)
    addHashes(root, name, hashes);
  IRRewriter rewriter(root->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, root);
  if (!hashes.empty())
    root->walk([&](Operation *op) { op->removeDiscardableAttr(name); });
}

} // namespace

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
  foldInsideLargeOps(op);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  // Failure here only means that more could be folded.
  (void)applyPatternsGreedily(op, FrozenRewritePatternSet(), config);
  mergeEqualOps(op);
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
