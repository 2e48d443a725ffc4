//! Checks `include/mtlc.h` against this crate: clang reads the header, and then declarations that
//! are written from the Rust types.

use std::{
    ffi::{c_char, c_int, c_void},
    fs,
    mem::offset_of,
    process::Command,
};

use mtlc_runtime::{Buffer, ElementType, Interrupt};

use crate::{
    buffer::*, call::*, description::*, event::*, handles::*, options::*, signature::*, start::*,
    state::*, status::*, value::*,
};

const HEADER: &str = include_str!("../include/mtlc.h");

/// A type that C has a name for.
trait InC {
    fn name() -> String;
}

macro_rules! in_c {
    ($(<$inner:ident> $pointer:ty = $pattern:literal),* ; $($plain:ty = $name:literal),*) => {
        $(impl<$inner: InC> InC for $pointer {
            fn name() -> String {
                format!($pattern, $inner::name())
            }
        })*
        $(impl InC for $plain {
            fn name() -> String {
                $name.into()
            }
        })*
    };
}

in_c!(
    <T> *const T = "{} const *", <T> Option<&T> = "{} const *",
    <T> *mut T = "{} *", <T> Option<&mut T> = "{} *", <T> Option<Box<T>> = "{} *";
    () = "void", c_void = "void", c_char = "char", u32 = "uint32_t", u64 = "uint64_t",
    usize = "size_t", Status = "mtlc_status", Kind = "mtlc_value_kind", Type = "mtlc_type",
    Device = "mtlc_device", Module = "mtlc_module", Kernel = "mtlc_kernel",
    Function = "mtlc_function", Buffer = "mtlc_buffer", Results = "mtlc_results",
    RawValue = "mtlc_value", Counter = "mtlc_counter", c_int = "int", f64 = "double",
    Mapping = "mtlc_mapping", Mode = "mtlc_map_mode", Event = "mtlc_event",
    Interrupt = "mtlc_interrupt", Option<Callback> = "mtlc_callback", RawFile = "mtlc_file",
    RawFiles = "mtlc_files", RawDeviceOptions = "mtlc_device_options", RawSlot = "mtlc_slot",
    RawSignature = "mtlc_signature", RawPassing = "mtlc_passing", RawOptions = "mtlc_options",
    RawGrid = "mtlc_grid", GridKind = "mtlc_grid_kind", [u32; 3] = "__typeof__(uint32_t[3])"
);

/// The declaration of each function, which is listed with a name for each parameter's type.
macro_rules! prototypes {
    ($($function:ident($($parameter:ident)*))*) => {
        [$({
            fn declare<R: InC, $($parameter: InC),*>(
                _: unsafe extern "C" fn($($parameter),*) -> R,
            ) -> String {
                let parameters: &[String] = &[$($parameter::name()),*];
                let list = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
                format!("{} {}({list});", R::name(), stringify!($function))
            }
            declare($function)
        }),*]
    };
}

/// Assertions of the size of each struct, and of the type and offset of each of its fields.
macro_rules! structs {
    ($($ty:ident { $($field:ident)* })*) => {
        vec![$(
            format!("sizeof({}) == {}", $ty::name(), size_of::<$ty>()),
            $({
                fn type_of<T: InC>(_: fn($ty) -> T) -> String {
                    T::name()
                }
                let (owner, name) = ($ty::name(), stringify!($field).trim_start_matches("r#"));
                format!(
                    "offsetof({owner}, {name}) == {} && _Generic(&(({owner} *)0)->{name}, {} *: 1)",
                    offset_of!($ty, $field),
                    type_of(|value| value.$field)
                )
            },)*
        )*]
    };
}

fn enumerators() -> Vec<(String, u32)> {
    use Status::*;
    let errors = [
        Usage,
        Io,
        Executable,
        NotFound,
        Argument,
        NoDevice,
        Unsupported,
        Compile,
        Stopped,
        Fault,
        Timeout,
        OutOfMemory,
        Device,
        Internal,
        StateLost,
        Interrupted,
        Skipped,
    ];
    let words = |status: Status| -> String {
        let letters = format!("{status:?}").into_bytes().into_iter().map(char::from);
        letters.map(|one| if one.is_uppercase() { format!("_{one}") } else { one.into() }).collect()
    };
    let kinds = [
        ("input", Kind::INPUT),
        ("inout", Kind::INOUT),
        ("buffer", Kind::BUFFER),
        ("bytes", Kind::BYTES),
        ("given_up", Kind::GIVEN_UP),
    ];
    let mut all = vec![("ok".to_owned(), Ok as u32)];
    all.extend(errors.map(|status| (format!("error{}", words(status)), status as u32)));
    all.extend(kinds.map(|(name, kind)| (format!("value_{name}"), kind.0)));
    let counters = COUNTERS.iter().zip(1..);
    all.extend(counters.map(|((name, _), number)| (format!("counter_{name}"), number)));
    all.extend(MODES.iter().zip(1..).map(|(mode, number)| (format!("map_{mode:?}"), number)));
    all.extend(PASSINGS.iter().zip(1..).map(|(way, number)| (format!("passing_{way:?}"), number)));
    let grids = [
        ("threadgroups", GridKind::THREADGROUPS),
        ("threads", GridKind::THREADS),
        ("indirect", GridKind::INDIRECT),
    ];
    all.extend(grids.map(|(name, kind)| (format!("grid_{name}"), kind.0)));
    all.push(("untyped".into(), Type::UNTYPED.0));
    all.extend(TYPES.map(|(number, element)| (element.to_string(), number)));
    all.extend(UNSIGNED_TYPES.map(|(number, ty)| (ty.short_name(), number)));
    all
}

#[test]
fn the_header_declares_what_the_library_defines() {
    let prototypes = prototypes! {
        mtlc_last_error() mtlc_version()
        mtlc_device_open(A B) mtlc_device_release(A) mtlc_device_name(A)
        mtlc_module_load_file(A B C) mtlc_module_load_memory(A B C D E F G H)
        mtlc_module_release(A) mtlc_module_find_kernel(A B C) mtlc_module_find_function(A B C)
        mtlc_device_count(A B C) mtlc_module_create_instance(A B) mtlc_module_reset(A)
        mtlc_buffer_retain(A B) mtlc_call_keeping(A B C D E F)
        mtlc_buffer_create(A B C D) mtlc_buffer_release(A)
        mtlc_buffer_write(A B C D) mtlc_buffer_read(A B C D)
        mtlc_kernel_threadgroup_size(A B)
        mtlc_dispatch_threadgroups(A B C D E) mtlc_dispatch_threads(A B C D E F)
        mtlc_call(A B C D) mtlc_results_release(A) mtlc_results_count(A) mtlc_results_get(A B C)
        mtlc_device_open_with(A B C) mtlc_device_finish(A)
        mtlc_module_load(A B C) mtlc_module_compile(A B) mtlc_module_fork(A B)
        mtlc_buffer_size(A) mtlc_buffer_range(A B C D) mtlc_buffer_copy(A B C D E)
        mtlc_buffer_fill(A B C D E) mtlc_buffer_map(A B C D E) mtlc_buffer_unmap(A)
        mtlc_mapping_data(A) mtlc_module_export_count(A) mtlc_module_get_export(A B C)
        mtlc_function_signature(A B) mtlc_kernel_signature(A B)
        mtlc_module_global_count(A) mtlc_module_get_global(A B C)
        mtlc_module_read_state(A B) mtlc_module_write_state(A B C D)
        mtlc_interrupt_create(A) mtlc_interrupt_raise(A) mtlc_interrupt_lower(A)
        mtlc_interrupt_release(A) mtlc_call_with(A B C D E) mtlc_dispatch_with(A B C D E)
        mtlc_start_call(A B C D E F G) mtlc_start_dispatch(A B C D E F G H)
        mtlc_start_write(A B C D E F G) mtlc_start_read(A B C D E F G)
        mtlc_start_copy(A B C D E F G H) mtlc_start_fill(A B C D E F G H)
        mtlc_event_wait(A) mtlc_event_results(A B) mtlc_event_poll(A B C) mtlc_event_times(A B C)
        mtlc_event_on_done(A B C) mtlc_event_create(A) mtlc_event_signal(A B) mtlc_event_release(A)
    };
    let enumerators = enumerators();
    let declared = HEADER.lines().filter(|line| line.starts_with(char::is_lowercase));
    let declared = declared.filter(|line| line.contains('(') && !line.starts_with("static"));
    let declared = declared.filter(|line| !line.starts_with("typedef"));
    assert_eq!(declared.count(), prototypes.len());
    assert_eq!(HEADER.matches("\n  MTLC_").count(), enumerators.len());
    assert_eq!(TYPES.map(|(_, element)| element), ElementType::ALL);

    let mut facts = structs! {
        RawValue { kind r#type rank shape data size buffer }
        RawDeviceOptions { cache_folder check harsh }
        RawFile { data size }
        RawFiles { executable manifest weights spirv spirv_count lends_weights }
        RawSlot { name type_name passing r#type has_shape rank shape }
        RawSignature {
            name text function kernel parameter_count parameters result_count results uses_state
        }
        RawOptions { timeout interrupt kept kept_count }
        RawGrid { kind dimensions size offset buffer }
    };
    facts.push(format!("MTLC_RANGE_ALIGNMENT == {}", Buffer::ALIGNMENT));
    facts.push(format!("MTLC_DYNAMIC == {DYNAMIC}u"));
    facts.push(format!("sizeof(mtlc_status) == {}", size_of::<Status>()));
    for (name, number) in enumerators {
        facts.push(format!("MTLC_{} == {number}", name.to_uppercase()));
    }
    let facts = facts.iter().map(|fact| format!("_Static_assert({fact}, \"\");"));
    let lines: Vec<String> = [HEADER.into()].into_iter().chain(prototypes).chain(facts).collect();

    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&file, lines.join("\n")).unwrap();
    let mut clang = Command::new(mtlc_support::clang::find().unwrap());
    let output = clang.args(["-fsyntax-only", "-Werror", "-xc"]).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
