//! `mtlc-form-dispatches`.

use std::collections::{HashMap, HashSet};

use mtlc_ir::{
    Block, Builder, Compare, Op, PassContext, Result, Type, Value,
    conventions::{CHEAP, FAULTS, KERNEL, NORM, OWNER, PER_TERM, SCHEDULE, SIBLINGS, UPDATES},
    native,
    shaped::is_tensor_reshape,
    symbols::Symbols,
};
use mtlc_kernel::faults::{self, Check};

use super::{
    build,
    checks::KEEP,
    fuse::{DynamicRows, Fusion, Group, fuse},
    host_blocks, host_ops, limits,
    resolve_sizes::size_of,
    tensor_hosts,
};
use crate::analysis::Ordering;

/// The longest chain of arithmetic on sizes that a dispatch repeats. A size that changes in every
/// layer would otherwise make each layer's kernel longer than the last.
const LONGEST_REPEATED_CHAIN: usize = 64;

/// Fuses the generics of each host function into dispatches called `<function>_dispatch_<n>`, and
/// leaves calls in their place. Equal dispatches of one function share a kernel.
pub fn form_dispatches(module: Op, _: &mut PassContext<'_>) -> Result {
    let mut symbols = Symbols::of(module);
    for host in tensor_hosts(module) {
        let (kernels, chains) = Default::default();
        let mut former = Former { host, symbols: &mut symbols, kernels, chains };
        former.form_all();
        if offload_scalars(host) {
            former.form_all();
        }
    }
    Ok(())
}

/// Gives each scalar op that the host needs and a launch plan cannot compute a generic of its own.
fn offload_scalars(host: Op) -> bool {
    let ops = host_ops(host, |op| is_repeated_inside(op) && crate::plan::lacks_operator(op));
    for &op in &ops {
        let builder = Builder::before(op);
        let offload = |result: Value| {
            let compute = |inner: Builder, _: &[Value]| inner.copy(op).result(result.number());
            let tensor = build::generate(builder, result.ty().tensor(&[]), &[], compute);
            build::extract(builder, tensor, &[])
        };
        op.replace(&op.results().into_iter().map(offload).collect::<Vec<_>>());
    }
    !ops.is_empty()
}

struct Former<'a> {
    host: Op,
    symbols: &'a mut Symbols,
    /// The names of the host's kernels, by their text.
    kernels: HashMap<String, &'static str>,
    /// For each op on sizes, the longest chain of such ops that ends with it.
    chains: HashMap<Op, usize>,
}

/// What goes into one dispatch.
#[derive(Default)]
struct Contents {
    /// Each after those that it uses.
    ops: Vec<Op>,
    arguments: Vec<Value>,
    seen: HashSet<Value>,
    /// Scalars that arrive in a tensor, each with the value that reads it from there.
    packed: Vec<(Value, Value)>,
}

impl Former<'_> {
    fn form_all(&mut self) {
        self.chains.clear();
        for op in host_ops(self.host, is_size) {
            if is_repeated_inside(op) {
                let earlier = |value: Value| self.chains.get(&value.defining_op()?).copied();
                let longest = op.operands().into_iter().filter_map(earlier).max();
                self.chains.insert(op, longest.unwrap_or(0) + 1);
            }
        }
        host_blocks(self.host)
            .into_iter()
            .for_each(|block| self.form_block(block, DynamicRows::Few));
        self.host.find_all(KEEP).into_iter().for_each(Op::erase);
        // A dead op may now come before a reshape that it uses, which keeps that alive for one round.
        self.host.erase_dead_ops();
        self.host.erase_dead_ops();
    }

    fn form_block(&mut self, block: Block, rows: DynamicRows) {
        let fusion = fuse(block, rows);
        let positions: HashMap<Op, usize> = block.ops().into_iter().zip(0..).collect();
        let mut groups: Vec<&Group> = fusion.groups.iter().collect();
        groups.sort_by_key(|group| group.members.last().map(|last| positions[last]));
        for group in groups {
            let results: Vec<Value> = group
                .members
                .iter()
                .flat_map(|member| member.results())
                .filter(|result| fusion.stored.contains(result))
                .collect();
            let Some(&last) = group.members.last().filter(|_| !results.is_empty()) else {
                continue;
            };
            let call = self.form_by_rows(&fusion, group, &results, Builder::after(last));
            // The call stands at the last member, so earlier reshapes of its results move behind it.
            let behind_call = Builder::after(call);
            for (old, new) in results.into_iter().zip(call.results()) {
                old.replace_with(new);
                let mut pending = vec![new];
                while let Some(tensor) = pending.pop() {
                    for (user, _) in tensor.uses() {
                        if is_tensor_reshape(user)
                            && positions.get(&user).is_some_and(|&at| at < positions[&last])
                        {
                            behind_call.insert(user);
                            pending.push(user.result(0));
                        }
                    }
                }
            }
        }
    }

    /// Siblings whose dynamic sizes make more than a few rows are fused again, each on its own.
    fn form_by_rows(
        &mut self,
        fusion: &Fusion,
        group: &Group,
        results: &[Value],
        builder: Builder,
    ) -> Op {
        let is_own = |op: Op| group.members.contains(&op) || fusion.inlined.contains(&op);
        let Some(rows) = group.rows.filter(|_| group.has_siblings) else {
            return self.form(fusion, group, results, builder);
        };
        let mut contents = Contents::default();
        let goes_inside = |op: Op| is_own(op) || is_tensor_reshape(op) || op.is("tensor.empty");
        results.iter().for_each(|&result| contents.gather(result, &goes_inside));
        let norm = contents.ops.iter().filter(|op| op.has_attr(NORM)).map(|op| op.result(0));
        let mut conditions = Vec::new();
        for tensor in norm.chain([rows.tensor]) {
            let axes = (0..tensor.ty().rank()).filter(|&axis| tensor.ty().shape()[axis].is_none());
            let sizes = axes.map(|axis| size_of(builder, tensor, axis));
            conditions.extend(sizes.filter(|size| !conditions.contains(size)).collect::<Vec<_>>());
        }
        if conditions.is_empty() {
            return self.form(fusion, group, results, builder);
        }
        let is_one = |size| builder.compare(Compare::Ule, size, builder.index(1));
        let are_few = builder.all(conditions.into_iter().map(is_one));
        let types = Vec::from_iter(results.iter().map(|result| result.ty()));
        let branch = builder.if_else(are_few, &types, |inner, are_few| {
            if are_few {
                return self.form(fusion, group, results, inner).results();
            }
            let mut mapping = HashMap::new();
            contents
                .ops
                .iter()
                .for_each(|&op| inner.copy_mapped(op, &mut mapping).remove_attr(NORM));
            results.iter().map(|result| mapping[result]).collect()
        });
        self.form_block(branch.blocks()[1], DynamicRows::Many);
        branch
    }

    fn form(&mut self, fusion: &Fusion, group: &Group, results: &[Value], builder: Builder) -> Op {
        let (context, updated) = (builder.context(), take_updated(group.members[0]));
        let gather = |[reads_scalars, computes_sizes]: [bool; 2]| {
            let goes_inside = |op: Op| {
                let is_short = self.chains.get(&op).is_none_or(|&n| n <= LONGEST_REPEATED_CHAIN);
                let is_repeated = is_repeated_inside(op)
                    && (reads_scalars || !op.is("tensor.extract"))
                    && (computes_sizes && is_short || !is_size(op) || op.is("arith.constant"));
                group.members.contains(&op) || fusion.inlined.contains(&op) || is_repeated
            };
            let mut contents = Contents::default();
            results.iter().for_each(|&result| contents.gather(result, &goes_inside));
            contents
        };
        // The host takes over more and more, until the rest fits the ABI.
        let mut tries = [[true, true], [false, true], [false, false]].into_iter().map(gather);
        let contents = tries.find(|contents| contents.fits(results)).unwrap_or_else(|| {
            let mut contents = gather([false, true]);
            contents.pack_scalars(builder);
            if !contents.fits(results) {
                contents = gather([false, false]);
                contents.pack_scalars(builder);
            }
            contents
        });
        for read in contents.ops.iter().filter(|op| op.is("tensor.extract")) {
            let (builder, operands) = (builder.located(read.location()), read.operands());
            for (axis, &index) in operands[1..].iter().enumerate() {
                build::assert_below(builder, index, size_of(builder, operands[0], axis));
            }
        }

        let destination = |&result: &Value| updated.unwrap_or_else(|| empty_like(builder, result));
        let operands: Vec<Value> =
            contents.arguments.iter().copied().chain(results.iter().map(destination)).collect();
        let types = |values: &[Value]| values.iter().map(|value| value.ty()).collect::<Vec<Type>>();
        let location = group.members[0].location();
        let kernel = Builder::before(self.host).located(location).function(
            "dispatch",
            &types(&operands),
            &types(results),
        );
        let passed = contents.arguments.iter().chain(results);
        for (argument, value) in kernel.body().arguments().into_iter().zip(passed) {
            argument.set_location(value.location());
        }
        let inner = Builder::at_end(kernel.body(), location);
        let mut mapping: HashMap<Value, Value> =
            contents.arguments.iter().copied().zip(kernel.body().arguments()).collect();
        for &op in &contents.ops {
            // That hint has done its work, and would tell equal dispatches apart.
            inner.copy_mapped(op, &mut mapping).remove_attr(CHEAP);
            if let Some(&(scalar, unpacked)) =
                contents.packed.iter().find(|(_, unpacked)| unpacked.defining_op() == Some(op))
            {
                mapping.insert(scalar, mapping[&unpacked]);
            }
        }
        inner
            .op("func.return")
            .operands(&results.iter().map(|result| mapping[result]).collect::<Vec<_>>())
            .build();

        let is_per_term =
            |result: &Value| result.defining_op().is_some_and(|op| group.per_term.contains(&op));
        if results.iter().any(is_per_term) {
            kernel.set_attr(
                PER_TERM,
                context.i32_array_attr(
                    &results.iter().map(|result| is_per_term(result).into()).collect::<Vec<_>>(),
                ),
            );
        }
        if group.has_siblings {
            let distance = group.pair_distance.map(|distance| context.int_attr(distance));
            kernel.set_attr(SIBLINGS, distance.unwrap_or_else(|| context.unit_attr()));
        }
        if updated.is_some() {
            kernel.set_attr(UPDATES, context.i32_array_attr(&[1]));
        }
        let tuning = contents.ops.iter().find_map(|op| op.attr(SCHEDULE));
        kernel.set_attr(SCHEDULE, tuning.unwrap_or_else(|| context.dictionary_attr(&[])));
        let faults: Vec<_> =
            faults::number_checks(kernel).iter().map(|text| context.string_attr(text)).collect();
        let name = self.name(kernel);
        let call =
            builder.located(location).op("func.call").attr("callee", context.symbol_attr(&[name]));
        let call =
            if faults.is_empty() { call } else { call.attr(FAULTS, context.array_attr(&faults)) };
        call.operands(&operands).results(&types(results)).build()
    }

    /// Names `kernel`, or erases it and gives the name of an equal one.
    fn name(&mut self, kernel: Op) -> &'static str {
        let (context, text) = (kernel.context(), kernel.to_text(false));
        if let Some(&name) = self.kernels.get(&text) {
            kernel.erase();
            return name;
        }
        let owner = self.host.symbol();
        let name = self.symbols.define(kernel, &format!("{owner}_dispatch_{}", self.kernels.len()));
        kernel.set_attr(KERNEL, context.string_attr(name));
        kernel.set_attr(OWNER, context.string_attr(owner));
        kernel.inherit(native::PARTITION, self.host);
        self.kernels.insert(text, name);
        name
    }
}

impl Contents {
    fn fits(&self, results: &[Value]) -> bool {
        let has_checks = self.ops.iter().any(|&op| !Check::all(op).is_empty());
        limits::fits(&[&self.arguments, results].concat(), has_checks)
    }

    /// Passes the scalars in one tensor that the host writes. Sizes stay, because grids need them.
    fn pack_scalars(&mut self, builder: Builder) {
        let mut sizes = HashSet::new();
        for op in self.ops.iter().rev().filter(|op| !op.is("linalg.generic")) {
            if op.results().iter().any(|result| result.ty().is_tensor() || sizes.contains(result)) {
                sizes.extend(op.operands());
            }
        }
        let is_packed = |value: &mut Value| match value.ty() {
            ty if ty.is_index() => !sizes.contains(value),
            ty => !ty.is_f64() && (ty.is_float() || ty.integer_width().is_some_and(|n| n <= 64)),
        };
        let scalars: Vec<Value> = self.arguments.extract_if(.., is_packed).collect();
        if scalars.is_empty() {
            return;
        }
        let word = builder.context().integer(64);
        let bits_type = |ty: Type| ty.float_width().map_or(ty, |n| ty.context().integer(n));
        let resize = |name, ty: Type| if ty.is_index() { "arith.index_cast" } else { name };
        let widen = |&scalar: &Value| {
            let bits = builder.cast("arith.bitcast", scalar, bits_type(scalar.ty()));
            builder.cast(resize("arith.extui", scalar.ty()), bits, word)
        };
        let words: Vec<Value> = scalars.iter().map(widen).collect();
        let ty = word.tensor(&[Some(words.len() as i64)]);
        let tensor = builder.value("tensor.from_elements", &words, ty);

        let users = std::mem::take(&mut self.ops);
        for (scalar, position) in scalars.into_iter().zip(0..) {
            let word = build::extract(builder, tensor, &[builder.index(position)]);
            let bits =
                builder.cast(resize("arith.trunci", scalar.ty()), word, bits_type(scalar.ty()));
            let unpacked = builder.cast("arith.bitcast", bits, scalar.ty());
            self.gather(unpacked, &|op| is_repeated_inside(op) || op.is("arith.index_cast"));
            self.packed.push((scalar, unpacked));
        }
        self.ops.extend(users);
    }

    fn gather(&mut self, value: Value, goes_inside: &impl Fn(Op) -> bool) {
        if self.seen.contains(&value) {
            return;
        }
        match value.defining_op().filter(|&op| goes_inside(op)) {
            Some(op) => {
                self.seen.extend(op.results());
                op.used_values().for_each(|used| self.gather(used, goes_inside));
                self.ops.push(op);
            }
            None => {
                self.seen.insert(value);
                self.arguments.push(value);
            }
        }
    }
}

/// If `op` is a scatter, the tensor that it changes. The dispatch finds that in its destination, so
/// `op` keeps only its shape.
fn take_updated(op: Op) -> Option<Value> {
    let position =
        Ordering::of(op).filter(|it| it.is_scatter()).map(|_| op.operands().len() - 1)?;
    let updated = op.operand(position);
    op.set_operand(position, empty_like(Builder::before(op), updated));
    Some(updated)
}

fn empty_like(builder: Builder, tensor: Value) -> Value {
    let sizes = (0..tensor.ty().rank()).map(|axis| size_of(builder, tensor, axis));
    build::empty(builder, tensor.ty(), &Vec::from_iter(sizes))
}

fn is_size(op: Op) -> bool {
    op.dialect() == "arith" && op.result(0).ty().is_index()
}

/// Whether a dispatch computes `op` itself rather than take its result from the host. That spares
/// the host reading elements back, and lets a schedule see how sizes relate. Other `index` values
/// stay with the host, which needs them for grids and allocations, and has all their 64 bits.
fn is_repeated_inside(op: Op) -> bool {
    let is_wide = |value: &Value| value.ty().is_f64() && value.constant().is_none();
    match op.name() {
        _ if is_tensor_reshape(op) => true,
        "tensor.empty" | "arith.addi" | "arith.subi" | "arith.muli" => true,
        "arith.constant" => !op.result(0).ty().is_shaped(),
        name if name == "tensor.extract" || matches!(op.dialect(), "arith" | "math") => {
            let needs_all_bits = |value: &Value| value.ty().is_index() && name != "tensor.extract";
            !op.results().iter().any(|result| result.ty().is_index())
                && !op.operands().iter().any(needs_all_bits)
                && !op.operands().iter().chain(&op.results()).any(is_wide)
        }
        _ => false,
    }
}
