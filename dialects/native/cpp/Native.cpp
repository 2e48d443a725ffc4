// The `native` dialect's verifiers, and the C functions that make and read its attributes.

#include "Native.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mtlc::native;

#include "NativeDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "NativeAttributes.cpp.inc"

void NativeDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "NativeAttributes.cpp.inc"
      >();
}

/// An op's attribute `native.<mnemonic>` holds the attribute of that mnemonic.
template <typename Expected>
static LogicalResult verifyHolds(Operation *op, NamedAttribute attribute) {
  if (isa<Expected>(attribute.getValue()))
    return success();
  return op->emitError("`") << attribute.getName().strref() << "` must be a #" << Expected::name;
}

LogicalResult NativeDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  if (name == "native.partition") {
    auto id = dyn_cast<StringAttr>(attribute.getValue());
    if (!id || id.empty())
      return op->emitError("`native.partition` must be a partition's id, as a string");
    return success();
  }
  if (name == DesignPartitionsAttr::name)
    return verifyHolds<DesignPartitionsAttr>(op, attribute);
  if (name == FrameAttr::name)
    return verifyHolds<FrameAttr>(op, attribute);
  if (name == FrameInputsAttr::name)
    return verifyHolds<FrameInputsAttr>(op, attribute);
  if (name == FrameCheckpointAttr::name)
    return verifyHolds<FrameCheckpointAttr>(op, attribute);
  if (name == ElementDefaultAttr::name)
    return verifyHolds<ElementDefaultAttr>(op, attribute);
  return op->emitError("the native dialect has no attribute named `") << name << "`";
}

using EmitError = function_ref<InFlightDiagnostic()>;

template <typename Element>
static LogicalResult verifySet(EmitError error, ArrayAttr list, StringRef key, StringRef kind) {
  DenseSet<Attribute> seen;
  for (Attribute element : list) {
    if (!isa<Element>(element))
      return error() << "`" << key << "` must hold only " << kind << ", not " << element;
    if (!seen.insert(element).second)
      return error() << "`" << key << "` holds " << element << " twice";
  }
  return success();
}

LogicalResult PartitionAttr::verify(EmitError error, StringAttr id, ArrayAttr owners,
                                    ArrayAttr members, ArrayAttr imports, ArrayAttr exports,
                                    ArrayAttr dependencies) {
  if (id.empty())
    return error() << "a partition's id must not be empty";
  if (failed(verifySet<StringAttr>(error, owners, "owners", "strings")) ||
      failed(verifySet<SymbolRefAttr>(error, members, "members", "symbols")) ||
      failed(verifySet<SymbolRefAttr>(error, imports, "imports", "symbols")) ||
      failed(verifySet<SymbolRefAttr>(error, exports, "exports", "symbols")) ||
      failed(verifySet<StringAttr>(error, dependencies, "dependencies", "strings")))
    return failure();
  DenseSet<Attribute> defined(members.begin(), members.end());
  for (Attribute symbol : exports)
    if (!defined.contains(symbol))
      return error() << "partition " << id << " exports " << symbol << ", which is not a member";
  for (Attribute symbol : imports)
    if (defined.contains(symbol))
      return error() << "partition " << id << " imports its own member " << symbol;
  if (llvm::is_contained(dependencies, id))
    return error() << "partition " << id << " depends on itself";
  return success();
}

LogicalResult DesignPartitionsAttr::verify(EmitError error, StringAttr, ArrayAttr partitions) {
  if (failed(verifySet<PartitionAttr>(error, partitions, "partitions", "#native.partition")))
    return failure();
  DenseSet<Attribute> ids;
  DenseMap<Attribute, PartitionAttr> definers;
  for (auto partition : partitions.getAsRange<PartitionAttr>()) {
    if (!ids.insert(partition.getId()).second)
      return error() << "two partitions have the id " << partition.getId();
    for (Attribute member : partition.getMembers())
      if (!definers.try_emplace(member, partition).second)
        return error() << member << " is a member of two partitions";
  }
  for (auto partition : partitions.getAsRange<PartitionAttr>()) {
    for (Attribute id : partition.getDependencies())
      if (!ids.contains(id))
        return error() << "partition " << partition.getId() << " depends on " << id
                       << ", which does not exist";
    for (Attribute symbol : partition.getImports()) {
      PartitionAttr definer = definers.lookup(symbol);
      if (!definer || !llvm::is_contained(definer.getExports(), symbol) ||
          !llvm::is_contained(partition.getDependencies(), definer.getId()))
        return error() << "partition " << partition.getId() << " imports " << symbol
                       << ", which none of its dependencies exports";
    }
  }
  return success();
}

static constexpr uint32_t kSlotKind = 2, kAllFlags = 3;

LogicalResult FrameFieldAttr::verify(EmitError error, uint32_t kind, uint32_t flags,
                                     uint64_t offset, uint64_t size, uint32_t alignment,
                                     uint32_t reserved) {
  if (kind > kSlotKind)
    return error() << "a field's kind is 0, 1 or 2, not " << kind;
  if (flags & ~kAllFlags)
    return error() << "a field's flags are a sum of 1 and 2, unlike " << flags;
  if (reserved != 0)
    return error() << "`reserved` must be 0";
  if (!llvm::isPowerOf2_32(alignment))
    return error() << "a field's alignment must be a power of two, unlike " << alignment;
  if (kind == kSlotKind && size != 0)
    return error() << "a field that is sized at launch must have the size 0";
  if (kind != kSlotKind && offset % alignment != 0)
    return error() << "the offset " << offset << " is not a multiple of the alignment " << alignment;
  return success();
}

LogicalResult FrameAttr::verify(EmitError error, uint64_t size, uint64_t alignment, uint64_t,
                                DenseI32ArrayAttr continuations, ArrayAttr fields) {
  if (!llvm::isPowerOf2_64(alignment))
    return error() << "a frame's alignment must be a power of two, unlike " << alignment;
  int32_t previous = -1;
  for (int32_t id : continuations.asArrayRef())
    if (std::exchange(previous, id) >= id)
      return error() << "`continuations` must rise, and none may be negative";
  for (auto [number, element] : llvm::enumerate(fields)) {
    auto field = dyn_cast<FrameFieldAttr>(element);
    if (!field)
      return error() << "`fields` must hold only #native.frame_field, not " << element;
    if (field.getAlignment() > alignment)
      return error() << "field " << number << " needs more alignment than the frame has";
    if (field.getKind() != kSlotKind &&
        (field.getSize() > size || field.getOffset() > size - field.getSize()))
      return error() << "field " << number << " ends beyond the frame's " << size << " bytes";
  }
  return success();
}

LogicalResult FrameSiteAttr::verify(EmitError error, DenseI64ArrayAttr identity, ArrayAttr types) {
  if (identity.size() != 4 || *llvm::min_element(identity.asArrayRef()) < 0)
    return error() << "a site's `identity` is its id, block, offset and size, none negative";
  for (Attribute element : types)
    if (!isa<TypeAttr>(element))
      return error() << "`types` must hold only types, not " << element;
  return success();
}

LogicalResult FrameInputsAttr::verify(EmitError error, FunctionType signature,
                                      DenseI64ArrayAttr identity, DenseI64ArrayAttr abi,
                                      ArrayAttr continuations, ArrayAttr captures) {
  if (identity.size() != 3)
    return error() << "`identity` is a name's hash, a kind of entry and an address space";
  if (abi.size() != 4)
    return error() << "`abi` is a size, an alignment, a checksum and a mask of read-only buffers";
  if (failed(verifySet<FrameSiteAttr>(error, continuations, "continuations", "#native.frame_site")))
    return failure();
  if (!llvm::all_of(captures, llvm::IsaPred<DictionaryAttr>) ||
      (!captures.empty() && captures.size() != signature.getNumInputs()))
    return error() << "`captures` must be empty, or hold one dictionary for each argument";
  return success();
}

LogicalResult FrameCheckpointAttr::verify(EmitError error, Attribute, ArrayAttr functions) {
  return verifySet<FlatSymbolRefAttr>(error, functions, "functions", "symbols");
}

LogicalResult ElementDefaultAttr::verify(EmitError error, uint64_t typeId, DenseI8ArrayAttr image) {
  if (!llvm::is_contained<uint64_t>({1, 2, 4, 8, 258, 260, 264, 514}, typeId))
    return error() << "no element type has the id " << typeId;
  uint64_t bytes = typeId % 256;
  if (image.empty() || image.size() % bytes != 0)
    return error() << "`image` must hold one or more elements of " << bytes << " bytes";
  return success();
}

namespace {

/// One parameter as it crosses the C API, where a number is an `i64` and a type a `TypeAttr`.
struct Parameter {
  Attribute attribute;

  Parameter(MLIRContext *, Attribute value) : attribute(value) {}
  Parameter(MLIRContext *, Type type) : attribute(TypeAttr::get(type)) {}
  Parameter(MLIRContext *context, uint64_t number)
      : attribute(IntegerAttr::get(IntegerType::get(context, 64), APInt(64, number))) {}
};

} // namespace

extern "C" {

// Writes the parameters of `attribute`, at most six, in the order of its definition. Gives their
// number, which is 0 unless the attribute has this mnemonic.
intptr_t mtlcNativeAttrGetParameters(MlirAttribute attribute, MlirStringRef mnemonic,
                                     MlirAttribute *parameters) {
  Attribute whole = unwrap(attribute);
  StringRef name = whole.getAbstractAttribute().getName();
  if (!name.consume_front("native.") || name != unwrap(mnemonic))
    return 0;
  intptr_t count = 0;
  auto give = [&](auto... values) {
    ((parameters[count++] = wrap(Parameter(whole.getContext(), values).attribute)), ...);
  };
  if (auto a = dyn_cast<PartitionAttr>(whole))
    give(a.getId(), a.getOwners(), a.getMembers(), a.getImports(), a.getExports(),
         a.getDependencies());
  else if (auto a = dyn_cast<DesignPartitionsAttr>(whole))
    give(a.getDesign(), a.getPartitions());
  else if (auto a = dyn_cast<FrameFieldAttr>(whole))
    give(a.getKind(), a.getFlags(), a.getOffset(), a.getSize(), a.getAlignment(), a.getReserved());
  else if (auto a = dyn_cast<FrameAttr>(whole))
    give(a.getSize(), a.getAlignment(), a.getChecksum(), a.getContinuations(), a.getFields());
  else if (auto a = dyn_cast<FrameSiteAttr>(whole))
    give(a.getIdentity(), a.getTypes());
  else if (auto a = dyn_cast<FrameInputsAttr>(whole))
    give(a.getSignature(), a.getIdentity(), a.getAbi(), a.getContinuations(), a.getCaptures());
  else if (auto a = dyn_cast<FrameCheckpointAttr>(whole))
    give(a.getLayout(), a.getFunctions());
  else if (auto a = dyn_cast<ElementDefaultAttr>(whole))
    give(a.getTypeId(), a.getImage());
  return count;
}

// The inverse. `parameters` must be as many as the attribute has, each of the right kind.
MlirAttribute mtlcNativeAttrGet(MlirStringRef mnemonic, const MlirAttribute *parameters) {
  auto any = [&](int index) { return unwrap(parameters[index]); };
  auto text = [&](int index) { return cast<StringAttr>(any(index)); };
  auto list = [&](int index) { return cast<ArrayAttr>(any(index)); };
  auto longs = [&](int index) { return cast<DenseI64ArrayAttr>(any(index)); };
  auto number = [&](int index) { return cast<IntegerAttr>(any(index)).getValue().getZExtValue(); };
  MLIRContext *context = any(0).getContext();
  StringRef name = unwrap(mnemonic);
  Attribute made;
  if (name == PartitionAttr::getMnemonic())
    made = PartitionAttr::get(context, text(0), list(1), list(2), list(3), list(4), list(5));
  else if (name == DesignPartitionsAttr::getMnemonic())
    made = DesignPartitionsAttr::get(context, text(0), list(1));
  else if (name == FrameFieldAttr::getMnemonic())
    made = FrameFieldAttr::get(context, number(0), number(1), number(2), number(3), number(4),
                               number(5));
  else if (name == FrameAttr::getMnemonic())
    made = FrameAttr::get(context, number(0), number(1), number(2), cast<DenseI32ArrayAttr>(any(3)),
                          list(4));
  else if (name == FrameSiteAttr::getMnemonic())
    made = FrameSiteAttr::get(context, longs(0), list(1));
  else if (name == FrameInputsAttr::getMnemonic())
    made = FrameInputsAttr::get(context, cast<FunctionType>(cast<TypeAttr>(any(0)).getValue()),
                                longs(1), longs(2), list(3), list(4));
  else if (name == FrameCheckpointAttr::getMnemonic())
    made = FrameCheckpointAttr::get(context, any(0), list(1));
  else if (name == ElementDefaultAttr::getMnemonic())
    made = ElementDefaultAttr::get(context, number(0), cast<DenseI8ArrayAttr>(any(1)));
  return wrap(made);
}
}
