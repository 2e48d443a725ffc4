// RUN: mtlc-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a partition's id must not be empty}}
module attributes {mtlc.any = #native.partition<id = "", owners = [], members = [], imports = [], exports = [], dependencies = []>} {}

// -----

// expected-error @+1 {{`members` must hold only symbols, not "k"}}
module attributes {mtlc.any = #native.partition<id = "p", owners = [], members = ["k"], imports = [], exports = [], dependencies = []>} {}

// -----

// expected-error @+1 {{`members` holds @k twice}}
module attributes {mtlc.any = #native.partition<id = "p", owners = [], members = [@k, @k], imports = [], exports = [], dependencies = []>} {}

// -----

// expected-error @+1 {{exports @k, which is not a member}}
module attributes {mtlc.any = #native.partition<id = "p", owners = [], members = [], imports = [], exports = [@k], dependencies = []>} {}

// -----

// expected-error @+1 {{imports its own member @k}}
module attributes {mtlc.any = #native.partition<id = "p", owners = [], members = [@k], imports = [@k], exports = [], dependencies = []>} {}

// -----

// expected-error @+1 {{depends on itself}}
module attributes {mtlc.any = #native.partition<id = "p", owners = [], members = [], imports = [], exports = [], dependencies = ["p"]>} {}

// -----

// expected-error @+1 {{two partitions have the id "p"}}
module attributes {mtlc.any = #native.design_partitions<design = "d", partitions = [#native.partition<id = "p", owners = [], members = [], imports = [], exports = [], dependencies = []>, #native.partition<id = "p", owners = ["a"], members = [], imports = [], exports = [], dependencies = []>]>} {}

// -----

// expected-error @+1 {{@k is a member of two partitions}}
module attributes {mtlc.any = #native.design_partitions<design = "d", partitions = [#native.partition<id = "p", owners = [], members = [@k], imports = [], exports = [], dependencies = []>, #native.partition<id = "q", owners = [], members = [@k], imports = [], exports = [], dependencies = []>]>} {}

// -----

// expected-error @+1 {{depends on "q", which does not exist}}
module attributes {mtlc.any = #native.design_partitions<design = "d", partitions = [#native.partition<id = "p", owners = [], members = [], imports = [], exports = [], dependencies = ["q"]>]>} {}

// -----

// expected-error @+1 {{imports @k, which none of its dependencies exports}}
module attributes {mtlc.any = #native.design_partitions<design = "d", partitions = [#native.partition<id = "p", owners = [], members = [], imports = [@k], exports = [], dependencies = []>]>} {}

// -----

// expected-error @+1 {{a field's kind is 0, 1 or 2, not 3}}
module attributes {mtlc.any = #native.frame_field<kind = 3, flags = 0, offset = 0, size = 4, alignment = 4, reserved = 0>} {}

// -----

// expected-error @+1 {{flags are a sum of 1 and 2, unlike 4}}
module attributes {mtlc.any = #native.frame_field<kind = 0, flags = 4, offset = 0, size = 4, alignment = 4, reserved = 0>} {}

// -----

// expected-error @+1 {{`reserved` must be 0}}
module attributes {mtlc.any = #native.frame_field<kind = 0, flags = 0, offset = 0, size = 4, alignment = 4, reserved = 1>} {}

// -----

// expected-error @+1 {{a field's alignment must be a power of two, unlike 0}}
module attributes {mtlc.any = #native.frame_field<kind = 0, flags = 0, offset = 0, size = 4, alignment = 0, reserved = 0>} {}

// -----

// expected-error @+1 {{sized at launch must have the size 0}}
module attributes {mtlc.any = #native.frame_field<kind = 2, flags = 0, offset = 0, size = 4, alignment = 4, reserved = 0>} {}

// -----

// expected-error @+1 {{the offset 2 is not a multiple of the alignment 4}}
module attributes {mtlc.any = #native.frame_field<kind = 0, flags = 0, offset = 2, size = 4, alignment = 4, reserved = 0>} {}

// -----

// expected-error @+1 {{a frame's alignment must be a power of two, unlike 3}}
module attributes {mtlc.any = #native.frame<size = 4, alignment = 3, checksum = 0, continuations = [], fields = []>} {}

// -----

// expected-error @+1 {{`continuations` must rise}}
module attributes {mtlc.any = #native.frame<size = 4, alignment = 4, checksum = 0, continuations = [1, 1], fields = []>} {}

// -----

// expected-error @+1 {{`fields` must hold only #native.frame_field}}
module attributes {mtlc.any = #native.frame<size = 4, alignment = 4, checksum = 0, continuations = [], fields = [1]>} {}

// -----

// expected-error @+1 {{field 0 needs more alignment than the frame has}}
module attributes {mtlc.any = #native.frame<size = 4, alignment = 4, checksum = 0, continuations = [], fields = [#native.frame_field<kind = 0, flags = 0, offset = 0, size = 4, alignment = 8, reserved = 0>]>} {}

// -----

// expected-error @+1 {{field 0 ends beyond the frame's 4 bytes}}
module attributes {mtlc.any = #native.frame<size = 4, alignment = 4, checksum = 0, continuations = [], fields = [#native.frame_field<kind = 0, flags = 0, offset = 18446744073709551612, size = 4, alignment = 4, reserved = 0>]>} {}

// -----

// expected-error @+1 {{is its id, block, offset and size}}
module attributes {mtlc.any = #native.frame_site<identity = [], types = []>} {}

// -----

// expected-error @+1 {{none negative}}
module attributes {mtlc.any = #native.frame_site<identity = [0, 0, -1, 0], types = []>} {}

// -----

// expected-error @+1 {{`types` must hold only types}}
module attributes {mtlc.any = #native.frame_site<identity = [0, 0, 0, 0], types = [1]>} {}

// -----

// expected-error @+1 {{`identity` is a name's hash}}
module attributes {mtlc.any = #native.frame_inputs<signature = () -> (), identity = [0], abi = [0, 0, 0, 0], continuations = [], captures = []>} {}

// -----

// expected-error @+1 {{`abi` is a size}}
module attributes {mtlc.any = #native.frame_inputs<signature = () -> (), identity = [0, 0, 0], abi = [0], continuations = [], captures = []>} {}

// -----

// expected-error @+1 {{`continuations` must hold only #native.frame_site}}
module attributes {mtlc.any = #native.frame_inputs<signature = () -> (), identity = [0, 0, 0], abi = [0, 0, 0, 0], continuations = [0], captures = []>} {}

// -----

// expected-error @+1 {{one dictionary for each argument}}
module attributes {mtlc.any = #native.frame_inputs<signature = () -> (), identity = [0, 0, 0], abi = [0, 0, 0, 0], continuations = [], captures = [{}]>} {}

// -----

// expected-error @+1 {{`functions` must hold only symbols}}
module attributes {mtlc.any = #native.frame_checkpoint<layout = 1, functions = [@a::@b]>} {}

// -----

// expected-error @+1 {{`functions` holds @a twice}}
module attributes {mtlc.any = #native.frame_checkpoint<layout = 1, functions = [@a, @a]>} {}

// -----

// expected-error @+1 {{no element type has the id 3}}
module attributes {mtlc.any = #native.element_default<typeId = 3, image = [0, 0, 0]>} {}

// -----

// expected-error @+1 {{one or more elements of 4 bytes}}
module attributes {mtlc.any = #native.element_default<typeId = 260, image = [0, 0]>} {}

// -----

// expected-error @+1 {{one or more elements of 1 bytes}}
module attributes {mtlc.any = #native.element_default<typeId = 1, image = []>} {}

// -----

// expected-error @+1 {{`native.design_partitions` must be a #native.design_partitions}}
module attributes {native.design_partitions = 1} {}

// -----

// expected-error @+1 {{`native.frame` must be a #native.frame}}
module attributes {native.frame = 1} {}

// -----

// expected-error @+1 {{`native.frame_inputs` must be a #native.frame_inputs}}
module attributes {native.frame_inputs = 1} {}

// -----

// expected-error @+1 {{`native.frame_checkpoint` must be a #native.frame_checkpoint}}
module attributes {native.frame_checkpoint = 1} {}

// -----

// expected-error @+1 {{`native.element_default` must be a #native.element_default}}
module attributes {native.element_default = 1} {}

// -----

// expected-error @+1 {{`native.partition` must be a partition's id}}
module attributes {native.partition = 1} {}

// -----

// expected-error @+1 {{the native dialect has no attribute named `native.frames`}}
module attributes {native.frames} {}
