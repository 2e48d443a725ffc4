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

def Native_FrameFieldAttr : Native_Attr<"FrameField", "frame_field"> {
  let summary = "The place of one array in a frame";
  let description = [{
    `kind` is 0 for an array in threadgroup memory, 1 for a temporary of a launch plan, and 2 for a
    temporary that is sized at launch, whose `offset` is the number of its slot and whose `size` is
    0. In `flags`, 1 says that the field shares bytes with another, and 2 that it starts with a
    value. `reserved` is 0.
  }];
  let parameters = (ins
    "uint32_t":$kind,
    "uint32_t":$flags,
    "uint64_t":$offset,
    "uint64_t":$size,
    "uint32_t":$alignment,
    "uint32_t":$reserved);
}

def Native_FrameAttr : Native_Attr<"Frame", "frame"> {
  let summary = "The layout of the storage that outlives a function's suspension sites";
  let description = [{
    A kernel is suspended at barriers and a launch plan at dispatches. `continuations` are the ids
    of those sites, in rising order. `checksum` is a hash of the other parameters.
  }];
  let parameters = (ins
    "uint64_t":$size,
    "uint64_t":$alignment,
    "uint64_t":$checksum,
    "::mlir::DenseI32ArrayAttr":$continuations,
    "::mlir::ArrayAttr":$fields);
}

def Native_FrameSiteAttr : Native_Attr<"FrameSite", "frame_site"> {
  let summary = "One suspension site, and what is live across it";
  let description = [{
    `identity` is the site's id, the number of the block that holds it, and the offset and size of
    the part of the frame that covers all live fields. `types` are the types of those fields.
  }];
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$identity, "::mlir::ArrayAttr":$types);
}

def Native_FrameInputsAttr : Native_Attr<"FrameInputs", "frame_inputs"> {
  let summary = "What a frame was computed from";
  let description = [{
    `identity` is a hash of the exported name, the kind of entry (0 for a kernel, 1 for a launch
    plan) and the frame's address space. `abi` is the frame's size, alignment and checksum, and a
    mask of the buffers that are only read. `continuations` are the sites, and `captures` the
    attributes of the function's arguments, if any has some.
  }];
  let parameters = (ins
    "::mlir::FunctionType":$signature,
    "::mlir::DenseI64ArrayAttr":$identity,
    "::mlir::DenseI64ArrayAttr":$abi,
    "::mlir::ArrayAttr":$continuations,
    "::mlir::ArrayAttr":$captures);
}

def Native_FrameCheckpointAttr : Native_Attr<"FrameCheckpoint", "frame_checkpoint"> {
  let summary = "The functions of a module whose frames are certified";
  let description = [{
    `layout` names the rules and the limits under which the frames were laid out.
  }];
  let parameters = (ins "::mlir::Attribute":$layout, "::mlir::ArrayAttr":$functions);
}

def Native_ElementDefaultAttr : Native_Attr<"ElementDefault", "element_default"> {
  let summary = "The bytes that an array starts with";
  let description = [{
    `typeId` is the bytes of one element, plus 256 times its class: 0 for an integer, 1 for an IEEE
    float, 2 for a bfloat. `image` holds whole elements, little-endian, and repeats to the end of
    the array.
  }];
  let parameters = (ins "uint64_t":$typeId, "::mlir::DenseI8ArrayAttr":$image);
}
