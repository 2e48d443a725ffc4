//! A launch plan as pseudo-code. Buffers are `b0`, `b1`, ... and scalars `s0`, `s1`, ...

use std::fmt::Display;

use mtlc_format::{
    element::ElementType,
    plan::{
        Arena, Buffer, Expr, Extent, Function, Global, Operator, Output, Parameter, Scalar, Step,
    },
    source_type::SourceType,
};

use super::page::{Page, list, spell_element};

/// `kind` is the word before its name.
pub fn function(page: &mut Page, kind: &str, function: &Function) {
    let (types, parameters) = (&function.source_types, function.parameters.iter().enumerate());
    let parameters = list(parameters.map(|(index, each)| {
        named(&function.parameter_names, index) + &parameter(each, types.parameter(index))
    }));
    page.block(format_args!("{kind} {}({parameters})", function.name), |page| {
        if !function.frame.is_empty() {
            arena(page, &function.frame);
        }
        for global in &function.globals {
            page.line(format_args!("{} = {}", parameter(&global.parameter, None), place(global)));
        }
        steps(page, &function.steps);
        for global in &function.globals {
            if let Some(stored) = &global.stored {
                page.line(format_args!("{} = {}", place(global), output(stored, None)));
            }
        }
        let results = function.results.iter().enumerate();
        let results = list(results.map(|(index, each)| {
            named(&function.result_names, index) + &output(each, types.result(index))
        }));
        page.line(format!("return {results}").trim_end());
    });
}

fn named(names: &[String], index: usize) -> String {
    names.get(index).map(|name| format!("{name:?} ")).unwrap_or_default()
}

fn place(Global { state, initializer, position, .. }: &Global) -> String {
    match state {
        Some(name) => format!("state {name:?}"),
        None => format!("result {position} of {initializer}"),
    }
}

fn arena(page: &mut Page, arena: &Arena) {
    let slots = if arena.slots.is_empty() { "" } else { ", and slots sized at launch" };
    page.block(format_args!("frame of {} bytes{slots}", arena.size), |page| {
        for field in &arena.fields {
            let Buffer(b) = field.buffer;
            page.line(format_args!("b{b}: {} bytes at {}", field.size, field.offset));
        }
        for (number, slot) in arena.slots.iter().enumerate() {
            for field in slot {
                let Buffer(b) = field.buffer;
                let ty = array(field.element, &field.shape);
                page.line(format_args!("b{b}: {ty} in slot {number}"));
            }
        }
    });
}

fn parameter(parameter: &Parameter, source_type: Option<SourceType>) -> String {
    let (Parameter::Array { element, .. } | Parameter::Scalar { element, .. }) = parameter;
    let element = spell_element(*element, source_type);
    match parameter {
        Parameter::Array { buffer: Buffer(b), shape, mutable, .. } => {
            let sizes = list(shape.iter().map(|extent| match extent {
                Extent::Fixed(size) => size.to_string(),
                Extent::Into(Scalar(s)) => format!("s{s}"),
            }));
            format!("b{b}: {}{element}[{sizes}]", if *mutable { "mutable " } else { "" })
        }
        Parameter::Scalar { scalar: Scalar(s), .. } => format!("s{s}: {element}"),
    }
}

fn output(output: &Output, source_type: Option<SourceType>) -> String {
    let element = spell_element(output.ty().0, source_type);
    match output {
        Output::Array { buffer: Buffer(b), shape, .. } => {
            format!("b{b}: {}", array(element, shape))
        }
        Output::Element { buffer: Buffer(b), .. } => format!("b{b}[0]: {element}"),
        Output::Scalar { value, .. } => format!("{}: {element}", expr(value)),
    }
}

fn steps(page: &mut Page, steps: &[Step]) {
    for each in steps {
        step(page, each);
    }
}

fn step(page: &mut Page, step: &Step) {
    let line = match step {
        Step::Let { scalar: Scalar(s), value } => format!("s{s} = {}", expr(value)),
        Step::Allocate { buffer: Buffer(b), element, shape } => {
            format!("b{b} = allocate {}", array(*element, shape))
        }
        Step::Fill { buffer: Buffer(b), bytes } => format!("fill b{b} with bytes {bytes:?}"),
        Step::Literal { buffer: Buffer(b), bytes } => {
            format!("b{b} = literal of {} bytes", bytes.len())
        }
        Step::Weight { buffer: Buffer(b), name } => format!("b{b} = weight {name:?}"),
        Step::Alias { buffer: Buffer(b), source: Buffer(source) } => format!("b{b} = b{source}"),
        Step::Borrow { buffer: Buffer(b), source: Buffer(source) } => {
            format!("b{b} = borrow b{source}")
        }
        Step::Update { buffer: Buffer(b), element, shape, kept } => {
            let kept = if *kept == Expr::Int(0) {
                String::new()
            } else {
                format!(" after {}", expr(kept))
            };
            format!("update b{b}: {}{kept}", array(*element, shape))
        }
        Step::Release { buffer: Buffer(b) } => format!("release b{b}"),
        Step::Dispatch { kernel, bindings, constants, threadgroups, faults } => {
            let bindings = bindings.iter().map(|Buffer(b)| format!("b{b}"));
            let constants = constants.iter().map(|c| format!("{}: {}", expr(&c.value), c.element));
            let arguments = list(bindings.chain(constants));
            let counts = list(threadgroups.iter().map(expr));
            let checks =
                if faults.is_empty() { String::new() } else { format!(" checks {faults:?}") };
            format!("dispatch {kernel}({arguments}) threadgroups [{counts}]{checks}")
        }
        Step::Multiply(product) => {
            let [left, right, result] = product.buffers().map(|Buffer(b)| format!("b{b}"));
            let [first, second] = product.transposed.map(|is| if is { " transposed" } else { "" });
            let sizes = array(product.element, &product.sizes);
            format!("multiply {left}{first} by {right}{second} into {result} with MPS: {sizes}")
        }
        Step::Copy { source: Buffer(source), target: Buffer(target), bytes } => {
            format!("copy {} bytes from b{source} to b{target}", expr(bytes))
        }
        Step::Read { scalar: Scalar(s), buffer: Buffer(b), element, index } => {
            format!("s{s} = b{b}[{}]: {element}", expr(index))
        }
        Step::Write { value, buffer: Buffer(b), element, index } => {
            format!("b{b}[{}] = {}: {element}", expr(index), expr(value))
        }
        Step::Assert { condition, message } => format!("assert {}, {message:?}", expr(condition)),
        Step::If { condition, then, otherwise } => {
            page.block(format_args!("if {}", expr(condition)), |page| steps(page, then));
            if !otherwise.is_empty() {
                page.block("else", |page| steps(page, otherwise));
            }
            return;
        }
        Step::Choose { variants, otherwise } => {
            return page.block("choose the first that the device can run", |page| {
                for variant in variants {
                    let gpu = variant.gpu.iter().map(|gpu| format!(" on {gpu:?}"));
                    let sizes = variant.conditions.iter().map(|it| format!(" if {}", expr(it)));
                    let head = format!("variant{}", String::from_iter(gpu.chain(sizes)));
                    page.block(head, |page| steps(page, &variant.steps));
                }
                page.block("otherwise", |page| steps(page, otherwise));
            });
        }
        Step::While { before, condition, body } => {
            return page.block("loop", |page| {
                steps(page, before);
                page.line(format_args!("leave unless {}", expr(condition)));
                steps(page, body);
            });
        }
    };
    page.line(line);
}

fn array(element: impl Display, shape: &[Expr]) -> String {
    format!("{element}[{}]", list(shape.iter().map(expr)))
}

fn expr(value: &Expr) -> String {
    match value {
        Expr::Int(number) => number.to_string(),
        Expr::Float(bits) => format!("{:?}", f64::from_bits(*bits)),
        Expr::Scalar(Scalar(s)) => format!("s{s}"),
        Expr::Apply { op, to, operands, .. } => {
            // Most arithmetic is on sizes, and reads better without its type.
            let ty = match to {
                ElementType::Index | ElementType::I1 => String::new(),
                _ => format!(".{to}"),
            };
            format!("{}{ty}({})", operator(*op), list(operands.iter().map(expr)))
        }
    }
}

fn operator(op: Operator) -> String {
    const INTEGER: [&str; 10] =
        ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
    const FLOAT: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult",
        "ule", "une", "uno", "true",
    ];
    let predicate = match op {
        Operator::CmpI(number) => INTEGER.get(usize::from(number)).map(|p| format!("cmpi.{p}")),
        Operator::CmpF(number) => FLOAT.get(usize::from(number)).map(|p| format!("cmpf.{p}")),
        _ => None,
    };
    predicate.unwrap_or_else(|| format!("{op:?}").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_has_a_line() {
        let plan = r#"{
          "name": "f\n",
          "parameters": [
            {"kind": "array", "buffer": 0, "element": "f32", "shape": [{"into": 0}, {"fixed": 4}],
             "mutable": true},
            {"kind": "scalar", "scalar": 1, "element": "i32"}],
          "steps": [
            {"step": "allocate", "buffer": 1, "element": "f16", "shape": [{"scalar": 0}]},
            {"step": "fill", "buffer": 1, "bytes": [0, 60]},
            {"step": "literal", "buffer": 2, "bytes": [1, 2]},
            {"step": "weight", "buffer": 3, "name": "w"},
            {"step": "while",
             "before": [
               {"step": "read", "scalar": 2, "buffer": 0, "element": "i8", "index": {"int": 3}}],
             "condition": {"apply": {"op": {"cmpi": 2}, "from": "i8", "to": "i1",
                                     "operands": [{"scalar": 2}, {"int": -1}]}},
             "body": [{"step": "if", "condition": {"scalar": 1},
               "then": [{"step": "alias", "buffer": 4, "source": 1}],
               "otherwise": [{"step": "release", "buffer": 4}]}]},
            {"step": "let", "scalar": 3, "value": {"apply": {"op": "sitofp", "from": "i32",
                                                    "to": "f32", "operands": [{"scalar": 1}]}}},
            {"step": "dispatch", "kernel": "k", "bindings": [0, 1],
             "constants": [{"element": "f32", "value": {"float": 4607182418800017408}}],
             "threadgroups": [{"scalar": 0}, {"int": 2}, {"int": 1}]},
            {"step": "choose", "otherwise": [{"step": "release", "buffer": 5}], "variants": [
              {"gpu": "M1", "conditions": [{"scalar": 0}], "steps": [{"step": "release", "buffer": 6}]}]},
            {"step": "multiply", "left": 0, "right": 2, "result": 1, "element": "f16", "transposed": [false, true],
             "sizes": [{"int": 1}, {"scalar": 0}, {"int": 3}, {"int": 4}]},
            {"step": "copy", "source": 2, "target": 1, "bytes": {"int": 2}},
            {"step": "write", "value": {"int": 7}, "buffer": 0, "element": "i8", "index": {"int": 0}},
            {"step": "assert", "condition": {"scalar": 1}, "message": "no"}],
          "results": [
            {"kind": "array", "buffer": 1, "element": "f16", "shape": [{"scalar": 0}]},
            {"kind": "scalar", "value": {"scalar": 3}, "element": "f32"}]
        }"#;
        let mut page = Page::default();
        function(&mut page, "function", &serde_json::from_str(plan).unwrap());
        let expected = r#"function f\n(b0: mutable f32[s0, 4], s1: i32)
  b1 = allocate f16[s0]
  fill b1 with bytes [0, 60]
  b2 = literal of 2 bytes
  b3 = weight "w"
  loop
    s2 = b0[3]: i8
    leave unless cmpi.slt(s2, -1)
    if s1
      b4 = b1
    else
      release b4
  s3 = sitofp.f32(s1)
  dispatch k(b0, b1, 1.0: f32) threadgroups [s0, 2, 1]
  choose the first that the device can run
    variant on "M1" if s0
      release b6
    otherwise
      release b5
  multiply b0 by b2 transposed into b1 with MPS: f16[1, s0, 3, 4]
  copy 2 bytes from b2 to b1
  b0[0] = 7: i8
  assert s1, "no"
  return b1: f16[s0], s3: f32
"#;
        assert_eq!(page.into_text(), expected);
    }
}
