//! PyTorch, for the examples of the Python package. PyPI's build for Linux brings gigabytes of CUDA.

use anyhow::Result;

use super::packages;

const CONDA: [&str; 2] = ["python=3.12", "pytorch-cpu=2.13.0"];
const PINS: [&str; 3] = ["ml_dtypes==0.7.0", "onnxscript==0.7.2", "transformers==5.27.1"];

/// Installs it in target/pytorch. Its Python is not that of target/venv, which tries the stable ABI.
pub fn install() -> Result<()> {
    packages::python_environment("pytorch", &CONDA, &PINS)
}
