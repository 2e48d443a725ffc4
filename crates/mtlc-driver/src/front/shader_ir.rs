//! What `--emit ir` writes for a shader, which has no form in MLIR: an empty module that lists each
//! kernel's SPIR-V.

use mtlc_ir::{Attribute, Context, Op, Position, Result, conventions::SHADER_KERNELS};
use mtlc_shader::{Binary, import::Origin};

pub fn write(context: &Context, binaries: &[Binary], origin: Origin) -> Result<String> {
    let (module, context) = (context.parse("", &mut Vec::new())?, context.handle());
    let kernel = |Binary { name, position, words }: &Binary| {
        let words: Vec<i32> = words.iter().map(|word| word.cast_signed()).collect();
        context.dictionary_attr(&[
            ("name", context.string_attr(name)),
            ("file", context.string_attr(&position.file)),
            ("at", context.i64_array_attr(&[position.line.into(), position.column.into()])),
            ("words", context.i32_array_attr(&words)),
        ])
    };
    let kernels = context.array_attr(&binaries.iter().map(kernel).collect::<Vec<_>>());
    let checked = context.int_attr((origin == Origin::Source).into());
    let saved = context.dictionary_attr(&[("checked", checked), ("kernels", kernels)]);
    module.op().set_attr(SHADER_KERNELS, saved);
    Ok(module.op().to_text(false))
}

/// The inverse of [`write`], or nothing for any other module.
pub fn read(module: Op) -> Result<Option<(Vec<Binary>, Origin)>> {
    let Some(saved) = module.attr(SHADER_KERNELS) else { return Ok(None) };
    let kernel = |kernel: Attribute| {
        let text = |key| Some(kernel.get(key)?.as_str()?.to_owned());
        let [line, column] = kernel.get("at")?.as_ints()?[..] else { return None };
        let position = Position { file: text("file")?, line: line as u32, column: column as u32 };
        let words = kernel.get("words")?.as_ints()?.into_iter().map(|word| word as u32).collect();
        Some(Binary { name: text("name")?, position, words })
    };
    let whole = || {
        let binaries = saved.get("kernels")?.as_array()?.into_iter().map(kernel);
        let is_checked = saved.get("checked")?.as_int()? != 0;
        Some((
            binaries.collect::<Option<_>>()?,
            if is_checked { Origin::Source } else { Origin::Binary },
        ))
    };
    whole().filter(|_| module.body().ops().is_empty()).map(Some).ok_or_else(|| {
        let message = format!("a module with `{SHADER_KERNELS}` must be as `--emit ir` wrote it");
        module.invalid(message).help("compile the shader itself, and other code as another input")
    })
}
