// The `native` dialect's verifiers, and the C functions that make and read its attributes.

#include "Native.h"

#include "mlir/CAPI/IR.h"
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

LogicalResult NativeDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  if (name == "native.partition") {
    auto id = dyn_cast<StringAttr>(attribute.getValue());
    if (!id || id.empty())
      return op->emitError("`native.partition` must be a partition's id, as a string");
    return success();
  }
  if (name == "native.design_partitions") {
    if (!isa<DesignPartitionsAttr>(attribute.getValue()))
      return op->emitError("`native.design_partitions` must be a #native.design_partitions");
    return success();
  }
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

extern "C" {

// An attribute's parameters, in the order of its definition, are its immediate sub-elements.
intptr_t mtlcNativeAttrGetParameters(MlirAttribute attribute, MlirAttribute *parameters,
                                     intptr_t capacity) {
  intptr_t count = 0;
  if (isa<NativeDialect>(unwrap(attribute).getDialect()))
    unwrap(attribute).walkImmediateSubElements(
        [&](Attribute parameter) {
          if (count < capacity)
            parameters[count++] = wrap(parameter);
        },
        [](Type) {});
  return count;
}

MlirAttribute mtlcNativePartitionAttrGet(MlirAttribute id, const MlirAttribute *lists) {
  auto list = [&](int index) { return cast<ArrayAttr>(unwrap(lists[index])); };
  return wrap(PartitionAttr::get(unwrap(id).getContext(), cast<StringAttr>(unwrap(id)), list(0),
                                 list(1), list(2), list(3), list(4)));
}

MlirAttribute mtlcNativeDesignPartitionsAttrGet(MlirAttribute design, MlirAttribute partitions) {
  return wrap(DesignPartitionsAttr::get(unwrap(design).getContext(),
                                        cast<StringAttr>(unwrap(design)),
                                        cast<ArrayAttr>(unwrap(partitions))));
}
}
