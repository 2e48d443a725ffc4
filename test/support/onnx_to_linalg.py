"""ONNX to linalg on tensors: `iree-import-onnx` and `iree-opt` as docs/guide/models.md runs them, in process."""

import importlib

import onnx

OLDEST_OPSET = 17
PIPELINE = (
    "builtin.module(torch-onnx-to-torch-backend-pipeline,"
    "torch-backend-to-linalg-on-tensors-backend-pipeline)"
)


def convert(model: onnx.ModelProto) -> str:
    """The model as MLIR text. On a model that it cannot convert, torch-mlir may end the process."""
    ir, importer, passes = (
        importlib.import_module(f"iree.compiler.{name}")
        for name in ["ir", "extras.onnx_importer", "passmanager"]
    )
    if model.opset_import[0].version < OLDEST_OPSET:
        model = onnx.version_converter.convert_version(model, OLDEST_OPSET)
    info = importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
    context = ir.Context()
    context.enable_multithreading(False)
    module = info.create_module(context=context).operation
    importer.NodeImporter.define_function(info.main_graph, module).import_all()
    module.verify()
    passes.PassManager.parse(PIPELINE, context=context).run(module)
    return str(module.get_asm(assume_verified=True))
