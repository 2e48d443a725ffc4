//! Symbolic reasoning about tensors: their sizes, and which elements an op reads.
//!
//! Fusion and the schedules see a tensor as a function from an index to an element. Indices and
//! sizes are polynomials ([`Index`]), so a reshape costs nothing where its divisions cancel, and
//! static, ragged and dynamic sizes are one case.

mod access;
mod algebra;
mod attention;
mod domain;
mod generic;
mod index;
pub mod limits;
mod order;
mod ordering;
mod shapes;
mod trace;
mod widths;

pub use access::Access;
pub use algebra::{Algebra, Source};
pub use attention::{Attention, Guard};
pub use domain::{Contraction, Place};
pub use generic::{Fold, Form, Generic};
pub use index::{Atom, Index, Term};
pub use order::{Outcome, Pair, Relation, Trial};
pub use ordering::{LONGEST_RUN, Ordering, SHORTEST_RUN};
pub use shapes::{Analysis, Viewpoint};
pub use trace::{Element, Leaves, Site};
