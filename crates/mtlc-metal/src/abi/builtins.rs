//! The attributes by which a kernel asks where its thread is.

pub const POSITION: &str = "thread_position_in_grid";

/// What a built-in depends on. Each also depends on what those before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Grid,
    Threadgroup,
    /// Metal does not say how it divides a smaller threadgroup.
    SimdGroup,
}

pub struct Builtin {
    pub name: &'static str,
    pub is_vector: bool,
    pub scope: Scope,
}

const fn vector(name: &'static str, scope: Scope) -> Builtin {
    Builtin { name, is_vector: true, scope }
}

const fn scalar(name: &'static str, scope: Scope) -> Builtin {
    Builtin { name, is_vector: false, scope }
}

static BUILTINS: [Builtin; 20] = [
    vector(POSITION, Scope::Grid),
    vector("threads_per_grid", Scope::Grid),
    vector("grid_origin", Scope::Grid),
    vector("grid_size", Scope::Grid),
    vector("thread_position_in_threadgroup", Scope::Threadgroup),
    vector("threadgroup_position_in_grid", Scope::Threadgroup),
    vector("threadgroups_per_grid", Scope::Threadgroup),
    vector("threads_per_threadgroup", Scope::Threadgroup),
    vector("dispatch_threads_per_threadgroup", Scope::Threadgroup),
    scalar("thread_index_in_threadgroup", Scope::Threadgroup),
    scalar("thread_execution_width", Scope::Grid),
    scalar("threads_per_simdgroup", Scope::Grid),
    scalar("thread_index_in_simdgroup", Scope::SimdGroup),
    scalar("simdgroup_index_in_threadgroup", Scope::SimdGroup),
    scalar("simdgroups_per_threadgroup", Scope::SimdGroup),
    scalar("dispatch_simdgroups_per_threadgroup", Scope::Threadgroup),
    scalar("thread_index_in_quadgroup", Scope::SimdGroup),
    scalar("quadgroup_index_in_threadgroup", Scope::SimdGroup),
    scalar("quadgroups_per_threadgroup", Scope::SimdGroup),
    scalar("dispatch_quadgroups_per_threadgroup", Scope::Threadgroup),
];

pub fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.name == name)
}

impl Builtin {
    /// Its value, if that is not what Metal passes. `spvSize` is the global size. Where that may
    /// cut threadgroups of size `cut` short, the last are as `dispatchThreads` would make them.
    pub fn computed(&self, cut: Option<[u32; 3]>) -> Option<String> {
        match self.name {
            "threads_per_grid" | "grid_size" => return Some("spvSize".into()),
            "grid_origin" => return Some("uint3(0)".into()),
            _ => {}
        }
        let [x, y, z] = cut?;
        let (whole, at) = (format!("uint3({x}, {y}, {z})"), format!("spv_{POSITION}"));
        let size = format!("::metal::min({whole}, spvSize - {at} / {whole} * {whole})");
        match self.name {
            "threads_per_threadgroup" => Some(size),
            "thread_index_in_threadgroup" => Some(format!(
                "(({at}.z % {z} * {size}.y + {at}.y % {y}) * {size}.x + {at}.x % {x})"
            )),
            _ => None,
        }
    }
}
