//! The validator, the assembler and the disassembler of SPIRV-Tools.
//!
//! Internal to mtlc. Each error is SPIRV-Tools' own text.

use std::{ffi::CStr, ptr, slice};

pub use spirv_tools_sys::shared::TargetEnv;
use spirv_tools_sys::{
    assembler,
    diagnostics::{self, Diagnostic},
    shared::{self, Binary, SpirvResult, ToolContext},
    val,
};

unsafe extern "C" {
    fn spvValidatorOptionsSetFriendlyNames(options: *mut val::ValidatorOptions, value: bool);
}

/// Checks `words` against the rules of `environment`, with scalar block layout.
pub fn validate(words: &[u32], environment: TargetEnv) -> Result<(), String> {
    let binary = Binary { code: words.as_ptr(), size: words.len() };
    let check = |with_names| {
        // SAFETY: the options live from their creation to the end, and `binary` describes `words`.
        call(environment, |context, diagnostic| unsafe {
            let options = val::validator_options_create();
            val::validator_options_set_scalar_block_layout(options, true);
            spvValidatorOptionsSetFriendlyNames(options, with_names);
            let result = val::validate_with_options(context, options, &binary, diagnostic);
            val::validator_options_destroy(options);
            result
        })
    };
    // Naming every id takes a pass of its own, and only a message needs it.
    check(false).map_err(|plain| check(true).err().unwrap_or(plain))
}

/// The words of a module in SPIR-V's assembly language.
pub fn assemble(text: &str, environment: TargetEnv) -> Result<Vec<u32>, String> {
    let mut binary = ptr::null_mut();
    // SAFETY: the text's length goes with it.
    call(environment, |context, diagnostic| unsafe {
        assembler::assemble(context, text.as_ptr().cast(), text.len(), 0, &mut binary, diagnostic)
    })?;
    // SAFETY: on success `binary` has at least a header, and is ours to destroy.
    unsafe {
        let words = slice::from_raw_parts((*binary).code, (*binary).size).to_vec();
        shared::binary_destroy(binary);
        Ok(words)
    }
}

/// The text of a module, if each instruction follows its grammar and each string is UTF-8.
pub fn disassemble(words: &[u32], environment: TargetEnv) -> Result<String, String> {
    let mut text = ptr::null_mut();
    // SAFETY: the count of words goes with them.
    call(environment, |context, diagnostic| unsafe {
        assembler::disassemble(context, words.as_ptr(), words.len(), 0, &mut text, diagnostic)
    })?;
    // SAFETY: on success, and without the option that prints, `text` is set and ours to destroy.
    let bytes = unsafe {
        let bytes = slice::from_raw_parts((*text).data.cast(), (*text).length).to_vec();
        assembler::text_destroy(text);
        bytes
    };
    String::from_utf8(bytes).map_err(|error| error.to_string())
}

/// Gives `function` a context, and a place for a diagnostic.
fn call(
    environment: TargetEnv,
    function: impl FnOnce(*const ToolContext, &mut *mut Diagnostic) -> SpirvResult,
) -> Result<(), String> {
    // SAFETY: it takes any environment, and gives null for one that it has dropped.
    let context = unsafe { shared::context_create(environment) };
    assert!(!context.is_null(), "SPIRV-Tools lacks the environment {environment}");
    let mut diagnostic = ptr::null_mut();
    let result = function(context, &mut diagnostic);
    // SAFETY: `diagnostic` is null or holds a C string, and neither pointer is used again.
    let message = unsafe {
        let message = diagnostic.as_ref().map(|diagnostic| CStr::from_ptr(diagnostic.error));
        let message = message.map(|text| text.to_string_lossy().trim_end().to_owned());
        diagnostics::diagnostic_destroy(diagnostic);
        shared::context_destroy(context);
        message
    };
    match result {
        SpirvResult::Success => Ok(()),
        failure => Err(message.unwrap_or_else(|| failure.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENVIRONMENT: TargetEnv = TargetEnv::Vulkan_1_2;

    fn kernel(body: &str) -> Vec<u32> {
        let text = format!(
            "OpCapability Shader OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize 1 1 1
            %void = OpTypeVoid %signature = OpTypeFunction %void
            %word = OpTypeInt 32 0 %seven = OpConstant %word 7
            %main = OpFunction %void None %signature %entry = OpLabel {body} OpReturn OpFunctionEnd"
        );
        assemble(&text, ENVIRONMENT).unwrap()
    }

    #[test]
    fn a_message_names_ids() {
        assert_eq!(validate(&kernel("%sum = OpIAdd %word %seven %seven"), ENVIRONMENT), Ok(()));
        let message = validate(&kernel("OpStore %seven %seven"), ENVIRONMENT).unwrap_err();
        assert!(message.contains("'5[%uint_7]' is not a logical pointer"), "{message}");
    }

    #[test]
    fn malformed_input_is_an_error() {
        let words = kernel("");
        assert!(disassemble(&words, ENVIRONMENT).unwrap().contains("OpConstant %4 7"));
        assert!(disassemble(&words[..6], ENVIRONMENT).is_err());
        assert!(validate(&[], ENVIRONMENT).is_err());
        assert!(assemble("OpNonsense", ENVIRONMENT).unwrap_err().contains("OpNonsense"));
    }
}
