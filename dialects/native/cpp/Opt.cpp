// mlir-opt's command line, with passes that are written in Rust.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;

extern "C" void mtlcRegisterDialects(MlirDialectRegistry registry);

namespace {

using RunPass = bool (*)(intptr_t index, MlirOperation module, MlirStringRef options);
using PrepareText = MlirStringRef (*)(MlirStringRef source);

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

int mtlcOptMain(int argc, char **argv, PrepareText prepare) {
  registerCanonicalizerPass();
  registerCSEPass();
  registerStripDebugInfoPass();
  registerSymbolDCEPass();
  DialectRegistry registry;
  mtlcRegisterDialects(wrap(&registry));
  auto [from, to] = registerAndParseCLIOptions(argc, argv, "mtlc's passes\n", registry);
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, from, to, registry));

  std::string error;
  auto input = openInputFile(from, &error);
  auto output = input ? openOutputFile(to, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << "\n";
    return EXIT_FAILURE;
  }
  StringRef text = unwrap(prepare(wrap(input->getBuffer())));
  if (text.data() != input->getBufferStart())
    input = llvm::MemoryBuffer::getMemBufferCopy(text, input->getBufferIdentifier());
  if (failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return EXIT_FAILURE;
  output->keep();
  return EXIT_SUCCESS;
}

void mtlcEmitDiagnostic(MlirLocation location, MlirStringRef message, bool isError) {
  (isError ? emitError(unwrap(location)) : emitWarning(unwrap(location))) << unwrap(message);
}
}
