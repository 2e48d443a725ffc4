// mlir-opt's command line, with passes that are written in Rust.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

extern "C" void mtlcRegisterDialects(MlirDialectRegistry registry);

namespace {

using RunPass = bool (*)(intptr_t index, MlirOperation module, MlirStringRef options);

class RustPass : public OperationPass<ModuleOp> {
public:
  RustPass(TypeID id, std::string flag, std::string summary, intptr_t index, RunPass run)
      : OperationPass(id), flag(std::move(flag)), summary(std::move(summary)), index(index),
        run(run) {}

  StringRef getName() const override { return flag; }
  StringRef getArgument() const override { return flag; }
  StringRef getDescription() const override { return summary; }

  void getDependentDialects(DialectRegistry &registry) const override {
    mtlcRegisterDialects(wrap(&registry));
  }

  LogicalResult initializeOptions(StringRef text,
                                  function_ref<LogicalResult(const Twine &)>) override {
    options = text.str();
    return success();
  }

  std::unique_ptr<Pass> clonePass() const override { return std::make_unique<RustPass>(*this); }

  void runOnOperation() override {
    if (!run(index, wrap(getOperation().getOperation()), wrap(options)))
      signalPassFailure();
  }

private:
  std::string flag, summary, options;
  intptr_t index;
  RunPass run;
};

} // namespace

extern "C" {

void mtlcRegisterPass(MlirStringRef flag, MlirStringRef summary, intptr_t index, RunPass run) {
  static TypeIDAllocator ids;
  registerPass([=, id = ids.allocate(), flag = unwrap(flag).str(), summary = unwrap(summary).str()] {
    return std::make_unique<RustPass>(id, flag, summary, index, run);
  });
}

int mtlcOptMain(int argc, char **argv) {
  registerCanonicalizerPass();
  registerCSEPass();
  registerStripDebugInfoPass();
  registerSymbolDCEPass();
  DialectRegistry registry;
  mtlcRegisterDialects(wrap(&registry));
  return asMainReturnCode(MlirOptMain(argc, argv, "mtlc's passes\n", registry));
}

void mtlcEmitDiagnostic(MlirLocation location, MlirStringRef message, bool isError) {
  (isError ? emitError(unwrap(location)) : emitWarning(unwrap(location))) << unwrap(message);
}
}
