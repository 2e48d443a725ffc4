//! Short SPIR-V fixtures.
//!
//! A fixture is SPIR-V assembly in any order of sections, with a few shorthands:
//!
//! - `%u32`, `%i16`, `%f32`, `%v4f16`, `%bool`, `%u32_7` and `%i32_n1` declare themselves, and so do
//!   pointer types such as `%Function_u32`. `%thread` is the local invocation index.
//! - `BUFFER name type binding [set]` declares a storage buffer that is a runtime array.
//! - `%x = POINTER name index`, `%x = LOAD name index` and `STORE name index value` use one.
//!   An index is a number or an id.
//! - Code outside any `OpFunction` is the body of `main`.

use std::{collections::HashMap, fmt::Write};

use mtlc_format::target::{MathMode, MslVersion, Target};
use mtlc_interface::{Validated, validate};
use mtlc_msl::{Library, entry_point_names};
use mtlc_spirv::Error;
use mtlc_spirv_tools::TargetEnv;

const CAPABILITIES: &str = "Shader Int8 Int16 Int64 Float16 Float64 Int64Atomics \
    StorageBuffer8BitAccess StorageBuffer16BitAccess StoragePushConstant16 VariablePointers \
    GroupNonUniformArithmetic GroupNonUniformShuffle GroupNonUniformVote AtomicFloat32AddEXT \
    AtomicFloat32MinMaxEXT";
const EXTENSIONS: &str =
    "SPV_KHR_8bit_storage SPV_EXT_shader_atomic_float_add SPV_EXT_shader_atomic_float_min_max";

pub fn fast() -> Target {
    Target { math: MathMode::Fast, ..Target::default() }
}

pub fn version(msl_version: MslVersion) -> Target {
    Target { msl_version, ..Target::default() }
}

/// Assembles a whole module, without shorthands, as SPIR-V 1.3.
pub fn assemble(text: &str) -> Vec<u32> {
    let words = mtlc_spirv_tools::assemble(text, TargetEnv::Vulkan_1_1);
    words.unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn words(fixture: &str) -> Vec<u32> {
    assemble(&expand(fixture))
}

pub fn module(fixture: &str) -> Validated {
    validate(words(fixture)).unwrap_or_else(|error| panic!("{error}\n{}", expand(fixture)))
}

/// One library of `modules`, as kernels `k0`, `k1` and so on.
pub fn library(modules: &[Validated], target: Target) -> Result<String, Error> {
    let names = entry_point_names((0..modules.len()).map(|index| format!("k{index}")))?;
    let mut library = Library::new(target);
    for (module, name) in modules.iter().zip(&names) {
        library.add(module, name)?;
    }
    Ok(library.finish())
}

pub fn msl(fixture: &str, target: Target) -> String {
    library(&[module(fixture)], target).unwrap()
}

#[derive(Default)]
struct Sections {
    preamble: String,
    imports: String,
    entry: String,
    names: String,
    decorations: String,
    globals: String,
    functions: String,
    main: String,
    declared: Vec<String>,
    /// The element type of each buffer.
    buffers: HashMap<String, String>,
    is_in_function: bool,
    pointers: usize,
}

pub fn expand(fixture: &str) -> String {
    let mut s = Sections::default();
    s.add("%void = OpTypeVoid");
    s.add("%procedure = OpTypeFunction %void");
    let mut interface = "";
    if fixture.contains("%thread") {
        interface = "%index";
        s.add("OpDecorate %index BuiltIn LocalInvocationIndex");
        s.add("%index = OpVariable %Input_u32 Input");
        s.add("%thread = OpLoad %u32 %index");
    }
    fixture.lines().for_each(|line| s.add(line.trim()));
    if !s.entry.contains("OpEntryPoint") {
        s.entry.insert_str(0, &format!("OpEntryPoint GLCompute %main \"main\" {interface}\n"));
        if !s.entry.contains("LocalSize") {
            s.entry += "OpExecutionMode %main LocalSize 1 1 1\n";
        }
    }
    let mut text = String::new();
    CAPABILITIES.split(' ').for_each(|name| writeln!(text, "OpCapability {name}").unwrap());
    text += &s.preamble;
    EXTENSIONS.split(' ').for_each(|name| writeln!(text, "OpExtension \"{name}\"").unwrap());
    text += &s.imports;
    text += "%glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel Logical GLSL450\n";
    text.extend([s.entry, s.names, s.decorations, s.globals, s.functions]);
    let (variables, code): (Vec<_>, Vec<_>) =
        s.main.lines().partition(|l| l.contains("OpVariable"));
    let body = [variables, code].concat().join("\n");
    text + &format!(
        "%main = OpFunction %void None %procedure\n%entry = OpLabel\n{body}\nOpReturn\nOpFunctionEnd\n"
    )
}

impl Sections {
    fn add(&mut self, line: &str) {
        let tokens: Vec<&str> = line.split_whitespace().collect();
        match tokens[..] {
            [] => {}
            ["BUFFER", name, ty, binding] => self.add_buffer(name, ty, binding, "0"),
            ["BUFFER", name, ty, binding, set] => self.add_buffer(name, ty, binding, set),
            [result, "=", "POINTER", name, index] => {
                let ty = self.buffers[name].clone();
                let index =
                    if index.starts_with('%') { index.into() } else { format!("%u32_{index}") };
                self.add(&format!(
                    "{result} = OpAccessChain %StorageBuffer_{ty} %{name} %u32_0 {index}"
                ));
            }
            [result, "=", "LOAD", name, index] => {
                let pointer = self.add_pointer(name, index);
                self.add(&format!("{result} = OpLoad %{} {pointer}", self.buffers[name]));
            }
            ["STORE", name, index, value] => {
                let pointer = self.add_pointer(name, index);
                self.add(&format!("OpStore {pointer} {value}"));
            }
            [_, "=", op, ..] | [op, ..] => {
                tokens.iter().filter_map(|t| t.strip_prefix('%')).for_each(|id| self.declare(id));
                self.is_in_function |= op == "OpFunction";
                let is_local = tokens.get(4) == Some(&"Function");
                let section = match op {
                    _ if self.is_in_function => &mut self.functions,
                    "OpCapability" | "OpExtension" => &mut self.preamble,
                    "OpExtInstImport" => &mut self.imports,
                    "OpEntryPoint" | "OpExecutionMode" | "OpExecutionModeId" => &mut self.entry,
                    "OpName" | "OpMemberName" => &mut self.names,
                    "OpDecorate" | "OpMemberDecorate" => &mut self.decorations,
                    "OpVariable" if !is_local => &mut self.globals,
                    _ if ["OpType", "OpConstant", "OpSpec"].iter().any(|p| op.starts_with(p)) => {
                        &mut self.globals
                    }
                    _ => &mut self.main,
                };
                writeln!(section, "{line}").unwrap();
                self.is_in_function &= op != "OpFunctionEnd";
            }
        }
    }

    fn add_pointer(&mut self, name: &str, index: &str) -> String {
        self.pointers += 1;
        let pointer = format!("%pointer{}", self.pointers);
        self.add(&format!("{pointer} = POINTER {name} {index}"));
        pointer
    }

    fn add_buffer(&mut self, name: &str, ty: &str, binding: &str, set: &str) {
        if !self.buffers.values().any(|known| known == ty) {
            let (lanes, _, width) = numeric(ty).unwrap();
            self.add(&format!("OpDecorate %array_{ty} ArrayStride {}", lanes * width / 8));
            self.add(&format!("OpDecorate %block_{ty} Block"));
            self.add(&format!("OpMemberDecorate %block_{ty} 0 Offset 0"));
            self.add(&format!("%array_{ty} = OpTypeRuntimeArray %{ty}"));
            self.add(&format!("%block_{ty} = OpTypeStruct %array_{ty}"));
        }
        self.buffers.insert(name.to_owned(), ty.to_owned());
        self.add(&format!("OpDecorate %{name} DescriptorSet {set}"));
        self.add(&format!("OpDecorate %{name} Binding {binding}"));
        self.add(&format!("%{name} = OpVariable %StorageBuffer_block_{ty} StorageBuffer"));
    }

    /// Declares `id` if it is one of the self-declaring names, and new.
    fn declare(&mut self, id: &str) {
        if self.declared.iter().any(|declared| declared == id) {
            return;
        }
        let (definition, part) = match (numeric(id), id.split_once('_')) {
            (Some((1, 'b', _)), _) => ("OpTypeBool".to_owned(), ""),
            (Some((1, 'f', width)), _) => (format!("OpTypeFloat {width}"), ""),
            (Some((1, kind, width)), _) => {
                (format!("OpTypeInt {width} {}", u8::from(kind == 'i')), "")
            }
            (Some((lanes, ..)), _) => (format!("OpTypeVector %{} {lanes}", &id[2..]), &id[2..]),
            (_, Some((ty, value))) if numeric(ty).is_some() => {
                (format!("OpConstant %{ty} {}", value.replace('n', "-")), ty)
            }
            (_, Some((class, ty))) if class.starts_with(char::is_uppercase) => {
                (format!("OpTypePointer {class} %{ty}"), ty)
            }
            _ => return,
        };
        self.declare(part);
        self.declared.push(id.to_owned());
        writeln!(self.globals, "%{id} = {definition}").unwrap();
    }
}

/// The lanes, kind and width that a type's name spells.
fn numeric(name: &str) -> Option<(u32, char, u32)> {
    let (lanes, scalar) = match name.strip_prefix('v') {
        Some(rest) => (rest.get(..1)?.parse().ok()?, &rest[1..]),
        None => (1, name),
    };
    if scalar == "bool" {
        return Some((lanes, 'b', 1));
    }
    let width = scalar.strip_prefix(['u', 'i', 'f'])?.parse().ok();
    Some((lanes, scalar.chars().next()?, width.filter(|w| [8, 16, 32, 64].contains(w))?))
}
