//! glslang's C interface. The safe `glslang` crate cannot ask for lines in the SPIR-V, nor show the
//! text between preprocessing and parsing.

use std::{
    ffi::{CStr, CString, c_char, c_void},
    mem, ptr, slice,
    sync::Once,
};

use glslang_sys as sys;

const VERSION: i32 = 460;
const STAGE: sys::glslang_stage_t = sys::glslang_stage_t::Compute;
/// Of a threadgroup, along each axis.
const MAX_THREADS: i32 = 1024;

/// What a step made, unless it failed, and glslang's messages.
pub(super) type Outcome<T> = (Option<T>, String);

/// Given the name in an `#include` and that of the file which has it, gives a file's name and text.
pub(super) type Includer<'a> = &'a mut dyn FnMut(&str, &str) -> Option<(String, String)>;

/// Expands `preamble` and then `text`. Each included file starts with `#line 1 "NAME"`.
pub(super) fn preprocess(preamble: &str, text: &str, includer: Includer<'_>) -> Outcome<String> {
    let mut includes = Includes { includer, given: Vec::new() };
    with_shader(preamble, text, |shader, input| {
        let mut input = *input;
        // glslang asks for a system file when it finds no local one.
        input.callbacks.include_system = Some(include);
        input.callbacks_ctx = (&raw mut includes).cast();
        // SAFETY: The shader and `includes` outlive these calls, and the strings are copied.
        unsafe {
            let is_done = sys::glslang_shader_preprocess(shader, &input) != 0;
            let text = is_done.then(|| copy(sys::glslang_shader_get_preprocessed_code(shader)));
            (text, copy(sys::glslang_shader_get_info_log(shader)))
        }
    })
}

/// Compiles `preamble` and then `text`, which includes nothing, to SPIR-V 1.5 with `OpLine`s.
pub(super) fn compile(preamble: &str, text: &str) -> Outcome<Vec<u32>> {
    // SAFETY: The shader outlives the program. Each step runs only if the last one succeeded, and
    // what glslang owns is copied before it is deleted.
    with_shader(preamble, text, |shader, input| unsafe {
        sys::glslang_shader_set_preprocessed_code(shader, input.code);
        let is_parsed = sys::glslang_shader_parse(shader, input) != 0;
        let mut log = copy(sys::glslang_shader_get_info_log(shader));
        if !is_parsed {
            return (None, log);
        }
        let program = sys::glslang_program_create();
        sys::glslang_program_add_shader(program, shader);
        let is_linked = sys::glslang_program_link(program, input.messages.0) != 0;
        log += &copy(sys::glslang_program_get_info_log(program));
        let words = is_linked.then(|| {
            let mut options =
                sys::glslang_spv_options_t { generate_debug_info: true, ..mem::zeroed() };
            sys::glslang_program_set_source_file(program, STAGE, c"0".as_ptr());
            sys::glslang_program_SPIRV_generate_with_options(program, STAGE, &mut options);
            log += &copy(sys::glslang_program_SPIRV_get_messages(program));
            let count = sys::glslang_program_SPIRV_get_size(program);
            slice::from_raw_parts(sys::glslang_program_SPIRV_get_ptr(program), count).to_vec()
        });
        sys::glslang_program_delete(program);
        (words, log)
    })
}

/// Lends `work` a new shader and its description. Threads may do this at once: each shader has
/// its own memory, and glslang locks the tables of built-in functions while it fills them.
fn with_shader<T>(
    preamble: &str,
    text: &str,
    work: impl FnOnce(*mut sys::glslang_shader_t, &sys::glslang_input_t) -> T,
) -> T {
    static START: Once = Once::new();
    // SAFETY: The call has no conditions, and cannot fail.
    START.call_once(|| _ = unsafe { sys::glslang_initialize_process() });
    let (preamble, text) = (c_string(preamble), c_string(text));
    let limits = sys::glslang_resource_t {
        max_compute_work_group_count_x: i32::MAX,
        max_compute_work_group_count_y: i32::MAX,
        max_compute_work_group_count_z: i32::MAX,
        max_compute_work_group_size_x: MAX_THREADS,
        max_compute_work_group_size_y: MAX_THREADS,
        max_compute_work_group_size_z: MAX_THREADS,
        min_program_texel_offset: -32,
        max_program_texel_offset: 31,
        limits: sys::glslang_limits_t::default(),
        // SAFETY: The other limits are integers. They concern OpenGL and other stages.
        ..unsafe { mem::zeroed() }
    };
    let input = sys::glslang_input_t {
        language: sys::glslang_source_t::GLSL,
        stage: STAGE,
        client: sys::glslang_client_t::Vulkan,
        client_version: sys::glslang_target_client_version_t::Vulkan1_2,
        target_language: sys::glslang_target_language_t::SPIRV,
        target_language_version: sys::glslang_target_language_version_t::SPIRV1_5,
        code: text.as_ptr(),
        default_version: VERSION,
        default_profile: sys::glslang_profile_t::Core,
        force_default_version_and_profile: 1,
        forward_compatible: 0,
        messages: sys::glslang_messages_t::SPV_RULES
            | sys::glslang_messages_t::VULKAN_RULES
            | sys::glslang_messages_t::DISPLAY_ERROR_COLUMN,
        resource: &limits,
        callbacks: sys::glsl_include_callbacks_t {
            include_system: None,
            include_local: None,
            free_include_result: None,
        },
        callbacks_ctx: ptr::null_mut(),
    };
    // SAFETY: The shader points to `input` and `preamble`, which stay in place until it is deleted.
    unsafe {
        let shader = sys::glslang_shader_create(&input);
        sys::glslang_shader_set_preamble(shader, preamble.as_ptr());
        let result = work(shader, &input);
        sys::glslang_shader_delete(shader);
        result
    }
}

struct Includes<'a> {
    includer: Includer<'a>,
    /// What glslang has been handed, with the strings that it points to.
    given: Vec<(Box<sys::glsl_include_result_t>, [CString; 2])>,
}

/// # Safety
///
/// `includes` points to an [`Includes`] that nothing else uses, and the names are C strings.
unsafe extern "C" fn include(
    includes: *mut c_void,
    name: *const c_char,
    from: *const c_char,
    _depth: usize,
) -> *mut sys::glsl_include_result_t {
    // SAFETY: By the caller's promise.
    let (includes, name, from) =
        unsafe { (&mut *includes.cast::<Includes<'_>>(), copy(name), copy(from)) };
    let Some((name, text)) = (includes.includer)(&name, &from) else { return ptr::null_mut() };
    let [name, text] = [name, text].map(|string| c_string(&string));
    let result = sys::glsl_include_result_t {
        header_name: name.as_ptr(),
        header_data: text.as_ptr(),
        header_length: text.count_bytes(),
    };
    &raw mut *includes.given.push_mut((Box::new(result), [name, text])).0
}

/// A NUL becomes another control character, which only a comment may hold.
fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\x7f")).expect("no NUL is left")
}

/// # Safety
///
/// `text` is null or a C string.
unsafe fn copy(text: *const c_char) -> String {
    // SAFETY: By the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}
