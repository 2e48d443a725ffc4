// The `native` dialect: facts that mtlc's passes and its driver hand to each other in the IR.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/DialectBase.td"

def Native_Dialect : Dialect {
  let name = "native";
  let summary = "Partitions, frames and their certificates";
  let description = [{
    The dialect has attributes only. They annotate modules and functions of other dialects.
  }];
  let cppNamespace = "::mtlc::native";
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

class Native_Attr<string name, string keyword> : AttrDef<Native_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Native_PartitionAttr : Native_Attr<"Partition", "partition"> {
  let summary = "The kernels and helpers that become one Metal library";
  let description = [{
    `owners` names the functions of the source on whose behalf the partition exists, and `members`
    the symbols that it defines. `imports` are the helpers that it takes from the partitions listed
    in `dependencies`; `exports` are its members that other partitions import.
  }];
  let parameters = (ins
    "::mlir::StringAttr":$id,
    "::mlir::ArrayAttr":$owners,
    "::mlir::ArrayAttr":$members,
    "::mlir::ArrayAttr":$imports,
    "::mlir::ArrayAttr":$exports,
    "::mlir::ArrayAttr":$dependencies);
}

def Native_DesignPartitionsAttr : Native_Attr<"DesignPartitions", "design_partitions"> {
  let summary = "All partitions of one input module";
  let parameters = (ins "::mlir::StringAttr":$design, "::mlir::ArrayAttr":$partitions);
}
