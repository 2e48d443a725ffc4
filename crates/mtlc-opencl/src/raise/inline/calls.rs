//! Calls: of the file's own functions, of LLVM's intrinsics, and of OpenCL's built-in functions.

use mtlc_ir::{Diagnostic, DiagnosticKind, Result};

use super::{Inliner, Lanes, atomics::ALL_MEMORY};
use crate::raise::{
    flat::{Action, Body, BuiltIn, Id, Query},
    groups::Group,
    llvm::{
        self, Access, Call, Scalar,
        mangling::{self, Parameter},
    },
    refusals,
};

const QUERIES: [(&str, Query); 8] = [
    ("get_global_id", Query::GlobalId),
    ("get_global_size", Query::GlobalSize),
    ("get_global_offset", Query::GlobalOffset),
    ("get_local_id", Query::LocalId),
    ("get_local_size", Query::LocalSize),
    ("get_enqueued_local_size", Query::LocalSize),
    ("get_group_id", Query::GroupId),
    ("get_num_groups", Query::GroupCount),
];

/// The intrinsics of clang's `__builtin_*` functions that are a built-in of OpenCL, with the number
/// of arguments that it takes.
const INTRINSICS: [(&str, &str, usize); 22] = [
    ("ceil", "ceil", 1),
    ("copysign", "copysign", 2),
    ("cos", "cos", 1),
    ("ctlz", "clz", 1),
    ("ctpop", "popcount", 1),
    ("cttz", "ctz", 1),
    ("exp", "exp", 1),
    ("exp2", "exp2", 1),
    ("fabs", "fabs", 1),
    ("floor", "floor", 1),
    ("fma", "fma", 3),
    ("log", "log", 1),
    ("log10", "log10", 1),
    ("log2", "log2", 1),
    ("maxnum", "fmax", 2),
    ("minnum", "fmin", 2),
    ("pow", "pow", 2),
    ("rint", "rint", 1),
    ("round", "round", 1),
    ("sin", "sin", 1),
    ("sqrt", "sqrt", 1),
    ("trunc", "trunc", 1),
];

impl<'a> Inliner<'a> {
    pub(super) fn call(&mut self, call: &Call<'a>, arguments: Vec<Lanes>) -> Result<Lanes> {
        if let Some(function) = self.functions.get(call.callee) {
            return self.inline(function, arguments);
        }
        if call.arguments.iter().any(|argument| argument.ty == llvm::Type::LongLong) {
            return Err(refusals::long_long("in a built-in function", self.location));
        }
        if let Some(name) = call.callee.strip_prefix("llvm.") {
            return self.intrinsic(name.split('.').next().unwrap_or(name), call, &arguments);
        }
        let name = mangling::name(call.callee);
        if name == "printf" {
            return self.printf(call, &arguments);
        } else if let Some(result) = self.image_function(call, &arguments)? {
            return Ok(result);
        }
        let demangled = mangling::demangle(call.callee);
        let (_, parameters) = demangled
            .filter(|(_, parameters)| parameters.len() == arguments.len())
            .ok_or_else(|| self.undefined(name))?;
        self.library(name, &parameters, call, arguments)
    }

    pub(super) fn undefined(&self, name: &str) -> Diagnostic {
        let name = llvm::unescape_text(name);
        let message = format!("`{name}` is declared, but this file does not define it");
        self.error(DiagnosticKind::Invalid, message)
            .help("mtlc does not link files: #include the definition")
    }

    fn intrinsic(&mut self, name: &str, call: &Call<'_>, arguments: &[Lanes]) -> Result<Lanes> {
        let access = |body: &Body, is_volatile| Access {
            alignment: call.alignment,
            is_volatile: body.bits(is_volatile) != Some(0),
        };
        match (name, &arguments.concat()[..]) {
            ("memcpy" | "memmove", &[to, from, size, is_volatile]) => {
                let how = access(&self.body, is_volatile);
                if !self.copy(to, from, size, how) && name == "memmove" {
                    return Err(self.foreign(call.callee));
                }
            }
            ("memset", &[to, byte, size, is_volatile]) => {
                self.set(to, byte, size, access(&self.body, is_volatile));
            }
            ("assume" | "lifetime" | "prefetch" | "experimental", _) => {}
            ("expect", &[value, ..]) => return Ok(vec![value]),
            ("fmuladd", &[first, ..]) if self.body.ty(first) == Scalar::Float => {
                return Ok(self.lanewise(Action::Plain("math.fma"), arguments, &arguments[0]));
            }
            // Contraction is a permission, and an exact `fma` of halves is the longer way.
            ("fmuladd", _) => {
                let product = self.arithmetic("fmul", &arguments[..2])?;
                return self.arithmetic("fadd", &[product, arguments[2].clone()]);
            }
            _ => {
                let found = INTRINSICS.iter().find(|(intrinsic, ..)| *intrinsic == name);
                let &(_, name, count) = found.ok_or_else(|| self.foreign(call.callee))?;
                let results = vec![self.lanes_of(&call.result)?];
                return Ok(self.built_in(name, &arguments[..count], vec![false; count], results));
            }
        }
        Ok(Vec::new())
    }

    fn library(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        call: &Call<'_>,
        mut arguments: Vec<Lanes>,
    ) -> Result<Lanes> {
        let scalars = arguments.concat();
        if let Some(value) = self.work_item(name, &scalars) {
            return Ok(vec![self.reinterpret(value, self.lanes_of(&call.result)?.0)]);
        }
        let joint = self.group_function(name, parameters, &arguments)?;
        if let Some(lanes) =
            joint.or_else(|| self.integer_dot_product(name, parameters, &arguments))
        {
            return Ok(lanes);
        }
        let is_pointer = |value: Id| self.body.ty(value).is_pointer();
        let ends_in_pointer = scalars.last().copied().is_some_and(is_pointer);
        let starts_with_pointer = scalars.first().copied().is_some_and(is_pointer);
        let atomic = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"));
        match (name, &scalars[..]) {
            // Any scope but the work-item, the work-group and the sub-group reaches the device.
            ("work_group_barrier", &[flags, scope])
                if !matches!(self.body.bits(scope), Some(0 | 1 | 4)) =>
            {
                for action in [Action::Fence, Action::Barrier, Action::Fence] {
                    self.step(action, &[flags], &[]);
                }
            }
            ("sub_group_barrier", &[flags, ref scope @ ..]) => {
                let is_wide =
                    scope.iter().any(|&it| !matches!(self.body.bits(it), Some(0 | 1 | 4)));
                let fence = is_wide.then_some(Action::Fence);
                let actions = [fence.clone(), Some(Action::Group(Group::Barrier)), fence];
                for action in actions.into_iter().flatten() {
                    self.step(action, &[flags], &[]);
                }
            }
            ("barrier" | "work_group_barrier", &[flags, ..]) => {
                self.step(Action::Barrier, &[flags], &[]);
            }
            ("atomic_work_item_fence", &[_, order, _]) if self.body.bits(order) == Some(0) => {}
            (
                "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence",
                &[flags, ..],
            ) => {
                self.step(Action::Fence, &[flags], &[]);
            }
            ("async_work_group_copy", &[to, from, count, event]) => {
                let stride = self.word(1);
                self.group_copy([to, from], count, stride, &parameters[0].ty);
                return Ok(vec![event]);
            }
            ("async_work_group_strided_copy", &[to, from, count, stride, event]) => {
                self.group_copy([to, from], count, stride, &parameters[0].ty);
                return Ok(vec![event]);
            }
            ("wait_group_events", _) => {
                let flags = self.word(ALL_MEMORY);
                self.step(Action::Barrier, &[flags], &[]);
            }
            ("prefetch", _) => {}
            (_, &[index, start]) if ends_in_pointer && name.starts_with("vload") => {
                let ty = self.lanes_of(&call.result)?;
                return Ok(self.vector_load(&name["vload".len()..], [index, start], ty));
            }
            (_, &[_, .., index, start]) if ends_in_pointer && name.starts_with("vstore") => {
                let lanes = arguments.swap_remove(0);
                self.vector_store(&name["vstore".len()..], [index, start], lanes);
            }
            _ if starts_with_pointer => {
                let name = atomic.ok_or_else(|| self.undefined(name))?;
                return self.atomic(name, parameters, &scalars, &call.result);
            }
            _ => return self.pure(name, parameters, call, arguments),
        }
        Ok(Vec::new())
    }

    /// The value of a work-item function, if `name` is one.
    fn work_item(&mut self, name: &str, arguments: &[Id]) -> Option<Id> {
        Some(match (name, arguments) {
            ("get_work_dim", []) => self.query(Query::WorkDim, 0),
            ("get_local_linear_id", []) => {
                self.linear_id(Query::LocalId, Query::LocalSize, Scalar::WORD)
            }
            ("get_global_linear_id", []) => {
                self.linear_id(Query::GlobalId, Query::GlobalSize, Scalar::LONG)
            }
            (_, [_]) => {
                let &(_, query) = QUERIES.iter().find(|(known, _)| *known == name)?;
                self.compute(Action::Query(query), arguments, Scalar::WORD)
            }
            _ => return None,
        })
    }

    /// The number of the work-item among `size`, with x varying fastest.
    pub(super) fn linear_id(&mut self, id: Query, size: Query, ty: Scalar) -> Id {
        let mut linear = self.body.constant(ty, 0);
        for axis in (0..3).rev() {
            let (mut own, size) = (self.query(id, axis), self.query(size, axis));
            if id == Query::GlobalId {
                let offset = self.query(Query::GlobalOffset, axis);
                own = self.apply("arith.subi", &[own, offset]);
            }
            let [own, size] = [own, size].map(|word| self.reinterpret(word, ty));
            let before = self.apply("arith.muli", &[linear, size]);
            linear = self.apply("arith.addi", &[before, own]);
        }
        linear
    }

    /// A function that only computes. What it would store through a last pointer argument, it gives
    /// as a second result.
    fn pure(
        &mut self,
        name: &str,
        parameters: &[Parameter],
        call: &Call<'_>,
        mut arguments: Vec<Lanes>,
    ) -> Result<Lanes> {
        let out = arguments.pop_if(|last| self.body.ty(last[0]).is_pointer());
        let second = out.as_ref().map(|_| &parameters[arguments.len()].ty);
        let results = [&call.result].into_iter().chain(second).map(llvm::Type::lanes);
        let results = results.collect::<Option<Vec<_>>>().filter(|_| {
            !arguments.is_empty() && !arguments.iter().any(|all| self.body.ty(all[0]).is_pointer())
        });
        let results = results.ok_or_else(|| self.undefined(name))?;
        let unsigned = parameters[..arguments.len()].iter().map(|it| it.is_unsigned).collect();
        let first = results[0].1;
        let mut lanes = self.built_in(name, &arguments, unsigned, results);
        if let Some((pointer, ty)) = out.zip(second) {
            self.store(pointer[0], &lanes.split_off(first), Access::aligned(ty.alignment()));
        }
        Ok(lanes)
    }

    /// The lanes of all results of a pure built-in function.
    pub(super) fn built_in(
        &mut self,
        name: &str,
        arguments: &[Lanes],
        unsigned: Vec<bool>,
        results: Vec<(Scalar, usize)>,
    ) -> Lanes {
        let parameters = arguments.iter().map(|all| (self.body.ty(all[0]), all.len())).collect();
        let types: Vec<Scalar> = results.iter().flat_map(|&(ty, lanes)| vec![ty; lanes]).collect();
        let callee = BuiltIn { name: name.to_owned(), parameters, results, unsigned };
        self.step(Action::BuiltIn(callee.into()), &arguments.concat(), &types)
    }
}
