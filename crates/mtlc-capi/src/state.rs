//! Reading and writing a module's mutable globals.

use std::ffi::c_char;

use crate::{
    call::Results,
    description::{RawSlot, Slots},
    handles::Module,
    pointer::{give, items, required, store, string},
    status::{Failure, Status, guard},
    value::{Arguments, RawValue},
};

fn globals(module: &Module) -> &[RawSlot] {
    &module.globals.get_or_init(|| Slots::new(&module.inner.program().globals())).raw
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_module_global_count(module: Option<&Module>) -> usize {
    module.map_or(0, |module| globals(module).len())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_module_get_global(
    module: Option<&Module>,
    index: usize,
    slot: *mut RawSlot,
) -> Status {
    guard(|| {
        let all = globals(required(module, "module")?);
        let missing = || Failure::usage(format!("there is no global {index} among {}", all.len()));
        // SAFETY: The crate's contract.
        unsafe { store(slot, *all.get(index).ok_or_else(missing)?, "slot") }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn mtlc_module_read_state(
    module: Option<&Module>,
    values: Option<&mut *mut Results>,
) -> Status {
    give(values, "values", || {
        let state = required(module, "module")?.inner.state()?;
        Ok(Results::new(state.into_iter().map(|(_, value)| value)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn mtlc_module_write_state(
    module: Option<&Module>,
    names: *const *const c_char,
    values: *const RawValue,
    count: usize,
) -> Status {
    // SAFETY: The crate's contract.
    guard(|| unsafe {
        let module = &required(module, "module")?.inner;
        let names: Vec<String> = if names.is_null() {
            module.program().globals().into_iter().filter_map(|slot| slot.name).collect()
        } else {
            let read = |&name: &*const c_char| Ok(string(name, "a name")?.to_string_lossy().into());
            items(names, count, "names")?.iter().map(read).collect::<Result<_, Failure>>()?
        };
        if names.len() != count {
            let all = names.len();
            return Err(Failure::usage(format!("there are {all} globals, and {count} values")));
        }
        let values = Arguments::new(values, count, true)?.values;
        Ok(module.set_state(&Vec::from_iter(names.into_iter().zip(values)))?)
    })
}
