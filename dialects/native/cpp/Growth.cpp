// How large attributes, types and locations are when they are written out. They share their parts,
// so a small file can hold huge ones.

#include "mlir/CAPI/IR.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseMap.h"

using namespace mlir;

namespace {

class Meter {
public:
  Meter(size_t maxDepth, size_t maxParts) : maxDepth(maxDepth), maxParts(maxParts) {}

  // Whether an attribute or type is within the limits. After one that is not, no other may follow.
  template <typename T> bool admits(T element) { return isWithin(measure(element, 1)); }

private:
  struct Extent {
    size_t depth = 1, parts = 1;
  };

  bool isWithin(Extent extent) const { return extent.depth <= maxDepth && extent.parts <= maxParts; }

  template <typename T> Extent measure(T element, size_t level) {
    if (level > maxDepth)
      return {level, 1};
    // The entry also ends the cycle of a recursive type.
    auto [known, isNew] = extents.try_emplace(element.getAsOpaquePointer());
    if (!isNew)
      return known->second;
    Extent whole;
    auto add = [&](auto part) {
      if (!isWithin(whole))
        return;
      Extent inner = measure(part, level + 1);
      whole = {std::max(whole.depth, inner.depth + 1), whole.parts + inner.parts};
    };
    element.walkImmediateSubElements(add, add);
    return extents[element.getAsOpaquePointer()] = whole;
  }

  size_t maxDepth, maxParts;
  llvm::DenseMap<const void *, Extent> extents;
};

} // namespace

// The first op in `root` with an attribute, type or location that is past a limit, or null.
extern "C" MlirOperation mtlcFindOvergrownOp(MlirOperation root, size_t maxDepth, size_t maxParts) {
  Meter meter(maxDepth, maxParts);
  auto admitsValue = [&](Value value) {
    return meter.admits(value.getType()) && meter.admits(Attribute(value.getLoc()));
  };
  SmallVector<Operation *> pending{unwrap(root)};
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val();
    bool isSound = meter.admits(Attribute(op->getLoc())) && llvm::all_of(op->getResults(), admitsValue);
    for (NamedAttribute attribute : op->getAttrDictionary())
      isSound = isSound && meter.admits(attribute.getValue());
    for (Region &region : op->getRegions()) {
      for (Block &block : region) {
        isSound = isSound && llvm::all_of(block.getArguments(), admitsValue);
        llvm::append_range(pending, llvm::make_pointer_range(llvm::reverse(block)));
      }
    }
    if (!isSound)
      return wrap(op);
  }
  return {nullptr};
}
