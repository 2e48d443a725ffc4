//! Makes the unoptimised IR of hand-written MSL behave as a SIMD group in lockstep does.
//!
//! Lanes meet at each SIMD-group function and each access to threadgroup memory, and those that are
//! furthest behind go first. For that, each such *step* knows its position: its number in the
//! program with all calls inlined, and the iterations of the loops around it. Functions get both as
//! parameters, so that nothing is left of them where there turns out to be no step.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write,
};

use crate::ir::{self, callee, extend, is_hook};

/// include/lockstep.h calls this where lanes are about to meet.
const LOCATE: &str = "@__mtlc_locate";
/// `Loop` of fiber/host.rs.
const LOOP: &str = "{ ptr, i64, i64 }";
const PARAMETERS: &str = "i64 %mtlc.memory, ptr %mtlc.loop, i64 %mtlc.base";
/// The longest copy whose read and write are two steps.
const MAX_SPLIT_COPY: u32 = 64;

/// Accesses are steps only if the kernel `shares_memory`.
pub fn add(ir: &str, shares_memory: bool) -> String {
    let lines: Vec<&str> = ir.lines().collect();
    let mut pass = Pass::default();
    let mut order = Vec::new();
    for part in lines.split_inclusive(|&line| line == "}") {
        let start = part.iter().position(|line| line.starts_with("define ")).unwrap_or(part.len());
        let (outside, lines) = part.split_at(start);
        let globals = outside.iter().filter(|line| line.starts_with('@'));
        pass.pointed_to.extend(globals.flat_map(|line| symbols(line)));
        let name = lines.first().and_then(|line| callee(line)).map(|(name, _)| name);
        if let Some(name) = name.filter(|name| !is_hook(name)) {
            let function = Function::new(lines, shares_memory, &mut pass.pointed_to);
            pass.functions.insert(name, function);
        }
        order.push((outside, name, lines));
    }
    let mut text = String::new();
    for name in order.iter().filter_map(|&(_, name, _)| name) {
        pass.measure(name);
    }
    for (outside, name, lines) in order {
        outside.iter().for_each(|line| text.extend([line, "\n"]));
        match name.filter(|name| pass.sizes[name] > 0) {
            Some(name) => pass.write(name, &mut text),
            None => lines.iter().for_each(|line| text.extend([line, "\n"])),
        }
    }
    text
}

#[derive(Default)]
struct Pass<'a> {
    functions: HashMap<&'a str, Function<'a>>,
    /// The functions that may be called through a pointer, and so cannot get more parameters.
    pointed_to: HashSet<&'a str>,
    /// How many positions each function takes, with those that it calls.
    sizes: HashMap<&'a str, u64>,
}

#[derive(Default)]
struct Function<'a> {
    lines: &'a [&'a str],
    /// By their lines.
    steps: Vec<(usize, Step<'a>)>,
    /// The line of each loop's first label, and those of the branches back to it.
    loops: Vec<(usize, Vec<usize>)>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Locate,
    Call { name: &'a str, arguments: &'a str },
    Access { pointer: &'a str },
    Copy { target: &'a str, source: &'a str, bytes: Option<u32> },
}

impl<'a> Function<'a> {
    fn new(lines: &'a [&'a str], shares_memory: bool, pointed_to: &mut HashSet<&'a str>) -> Self {
        let mut function = Self { lines, ..Self::default() };
        let (mut labels, mut locals) = (HashMap::new(), HashSet::new());
        for (at, &line) in lines.iter().enumerate().skip(1) {
            if !line.starts_with(' ') {
                labels.extend(line.split_once(':').map(|(label, _)| (label, at)));
                continue;
            }
            if line.starts_with("  unreachable") {
                // Branches back to a trap are no loop.
                let last = labels.values().max().copied();
                labels.retain(|_, start| Some(*start) != last);
            }
            let Some((result, opcode, rest)) = ir::instruction(line) else { continue };
            let called = if opcode == "call" { callee(line) } else { None };
            pointed_to.extend(symbols(called.map_or(rest, |(_, arguments)| arguments)));
            let is_shared = |pointer: &&str| {
                shares_memory && pointer.starts_with('%') && !locals.contains(pointer)
            };
            let last_word = |operand: usize| ir::operands(rest).get(operand)?.last().copied();
            let access = |pointer: Option<&'a str>| {
                Some(Step::Access { pointer: pointer.filter(is_shared)? })
            };
            let step = match (opcode, called) {
                ("alloca", _) => {
                    locals.insert(result);
                    None
                }
                ("getelementptr", _) if shares_memory => {
                    locals
                        .extend(last_word(1).filter(|base| locals.contains(base)).map(|_| result));
                    None
                }
                ("br", _) => {
                    let targets =
                        rest.split("label %").skip(1).filter_map(|it| it.split(',').next());
                    targets
                        .filter_map(|label| labels.get(label))
                        .for_each(|&to| function.go_back(at, to));
                    None
                }
                ("load" | "store", _) if shares_memory => {
                    access(ir::operands(rest).get(1).and_then(|words| words.get(1).copied()))
                }
                ("atomicrmw" | "cmpxchg", _) => access(last_word(0)),
                (_, Some((LOCATE, _))) => Some(Step::Locate),
                (_, Some((name, arguments))) => match ir::transfer(name, arguments) {
                    Some((target, Some(source), bytes))
                        if is_shared(&target) && is_shared(&source) =>
                    {
                        let bytes =
                            bytes.parse().ok().filter(|bytes| (1..=MAX_SPLIT_COPY).contains(bytes));
                        Some(Step::Copy { target, source, bytes })
                    }
                    Some((target, source, _)) => access(Some(target)).or(access(source)),
                    None => Some(Step::Call { name, arguments }),
                },
                _ => None,
            };
            function.steps.extend(step.map(|step| (at, step)));
        }
        function
    }

    fn go_back(&mut self, branch: usize, label: usize) {
        match self.loops.iter_mut().find(|(start, _)| *start == label) {
            Some((_, branches)) => branches.push(branch),
            None => self.loops.push((label, vec![branch])),
        }
    }
}

impl<'a> Pass<'a> {
    /// The size of a function: none without steps. A call that recurses counts as one step.
    fn measure(&mut self, name: &'a str) -> u64 {
        if let Some(&size) = self.sizes.get(name) {
            return size;
        }
        self.sizes.insert(name, self.functions.contains_key(name).into());
        let Some(function) = self.functions.get(name) else { return 0 };
        let (steps, loops) = (function.steps.clone(), function.loops.len() as u64);
        let size = steps.into_iter().fold(0u64, |sum, (_, step)| {
            sum.saturating_add(match step {
                Step::Call { name, .. } => self.measure(name),
                _ => 2,
            })
        });
        let size = if size == 0 { 0 } else { size.saturating_add(loops) };
        self.sizes.insert(name, size);
        size
    }

    fn is_extended(&self, name: &str) -> bool {
        self.sizes[name] > 0 && !name.starts_with("@mtlc_") && !self.pointed_to.contains(name)
    }

    fn write(&self, name: &str, text: &mut String) {
        let Function { lines, steps, loops } = &self.functions[name];
        let mut say = |line: &str| _ = writeln!(text, "{line}");
        if self.is_extended(name) {
            say(&extend(lines[0], callee(lines[0]).expect("it has a name").1, PARAMETERS));
        } else {
            // Others than entries may run while the library is loaded, outside any threadgroup.
            let is_entry = name.starts_with("@mtlc_entry_");
            let memory = if is_entry { "call i64 @__mtlc_step_memory()" } else { "shl i64 1, 63" };
            say(lines[0]);
            say(&format!("  %mtlc.memory = {memory}"));
            say("  %mtlc.loop = inttoptr i64 0 to ptr\n  %mtlc.base = add i64 0, 0");
        }
        for (label, _) in loops {
            say(&format!("  %mtlc.loop{label} = alloca {LOOP}"));
            for (field, name) in [(1, "start"), (2, "count")] {
                let place =
                    format!("getelementptr {LOOP}, ptr %mtlc.loop{label}, i64 0, i32 {field}");
                say(&format!("  %mtlc.{name}{label} = {place}"));
            }
        }

        let (mut steps, mut position) = (steps.iter().peekable(), 0u64);
        let around = |at: usize| {
            let open = loops.iter().filter(|(label, back)| *label < at && back.last() >= Some(&at));
            let innermost = open.map(|(label, _)| label).max();
            innermost.map_or("%mtlc.loop".to_owned(), |label| format!("%mtlc.loop{label}"))
        };
        for (at, &line) in lines.iter().enumerate().skip(1) {
            let mut take = |size: u64| {
                let (name, first) = (format!("%mtlc.at{at}.{position}"), position);
                position = position.wrapping_add(size);
                (format!("  {name} = add i64 %mtlc.base, {first}"), name)
            };
            for (label, back) in loops {
                if back.contains(&at) {
                    let (old, new) =
                        (format!("%mtlc.old{at}.{label}"), format!("%mtlc.new{at}.{label}"));
                    say(&format!(
                        "  {old} = load i64, ptr %mtlc.count{label}\n  {new} = add i64 {old}, 1"
                    ));
                    say(&format!("  store i64 {new}, ptr %mtlc.count{label}"));
                }
                // A blank line parts the label from the branch that enters the loop.
                if at + 2 == *label {
                    let (sum, start) = take(1);
                    say(&format!("{sum}\n  store ptr {}, ptr %mtlc.loop{label}", around(*label)));
                    say(&format!("  store i64 {start}, ptr %mtlc.start{label}"));
                    say(&format!("  store i64 0, ptr %mtlc.count{label}"));
                }
            }
            let Some(&(_, step)) = steps.next_if(|(line, _)| *line == at) else {
                say(line);
                continue;
            };
            let mut place = |size: u64| {
                let (sum, name) = take(size);
                (sum, format!("ptr {}, i64 {name}", around(at)))
            };
            let mut access = |pointer: &str| {
                let (sum, place) = place(1);
                format!(
                    "{sum}\n  call void @__mtlc_step_access(ptr {pointer}, i64 %mtlc.memory, {place})"
                )
            };
            say(&match step {
                Step::Access { pointer } => format!("{}\n{line}", access(pointer)),
                Step::Copy { target, source, bytes: None } => {
                    format!("{}\n{}\n{line}", access(source), access(target))
                }
                Step::Copy { target, source, bytes: Some(bytes) } => format!(
                    "{}\n  %mtlc.copy{at} = load <{bytes} x i8>, ptr {source}, align 1\n{}\n  \
                     store <{bytes} x i8> %mtlc.copy{at}, ptr {target}, align 1",
                    access(source),
                    access(target)
                ),
                Step::Locate => {
                    let (sum, place) = place(1);
                    format!("{sum}\n  call void @__mtlc_step_locate({place})")
                }
                Step::Call { name, arguments } if self.is_extended(name) => {
                    let (sum, place) = place(self.sizes[name]);
                    format!(
                        "{sum}\n{}",
                        extend(line, arguments, &format!("i64 %mtlc.memory, {place}"))
                    )
                }
                Step::Call { .. } => line.to_owned(),
            });
        }
    }
}

/// The global names in `text`.
fn symbols(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('@').filter_map(|(at, _)| text[at..].split([' ', ',', ')']).next())
}
