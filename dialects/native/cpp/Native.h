// The `native` dialect's classes.

#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"

#include "NativeDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "NativeAttributes.h.inc"
