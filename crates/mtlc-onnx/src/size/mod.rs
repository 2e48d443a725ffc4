//! Integers that the host knows before any kernel runs: sizes, and what is computed from them.
//!
//! A [`Size`] is a handle to a polynomial in normal form, so `a == b` holds for any two that algebra
//! shows to be equal. Like the handles to MLIR it has no lifetime: it belongs to its thread, and
//! lasts until [`forget`].

mod broadcast;
mod polynomial;
mod values;

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    fmt,
    iter::{Product, Sum},
    ops,
    rc::Rc,
};

use mtlc_ir::{Block, Value};

use self::polynomial::Polynomial;

/// A larger polynomial is not multiplied out.
const MOST_TERMS: usize = 64;
const HIGHEST_DEGREE: usize = 12;
/// The bounds of an axis of a tensor that exists.
const AXIS: Bounds = [0, i32::MAX as i64];
const ANY: Bounds = [i64::MIN, i64::MAX];

/// The least and the greatest value.
type Bounds = [i64; 2];

/// A 64-bit integer: a constant, or an expression of values that the host has at run time. A truth
/// is 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Size(Form);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Fixed(i64),
    Listed(u32),
}

/// A variable of the polynomials.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Atom {
    /// An `index` on the host.
    Symbol(Value),
    /// A polynomial that is too large to multiply out.
    Whole(Size),
    /// Rounded down.
    Quotient(Size, Size),
    Min(Size, Size),
    Max(Size, Size),
    Less(Size, Size),
    Equal(Size, Size),
    Select(Size, Size, Size),
    /// The second if the first is one, and else the first. They are equal unless either is one.
    Broadcast(Size, Size),
}

#[derive(Default)]
struct Table {
    polynomials: Vec<(Rc<Polynomial>, Bounds)>,
    places: HashMap<Rc<Polynomial>, u32>,
    atoms: Vec<(Atom, Bounds)>,
    variables: HashMap<Atom, u32>,
    names: HashMap<Size, String>,
    /// The sizes that each block of the host has computed.
    computed: HashMap<(Block, Size), Value>,
    meanings: HashMap<Value, Size>,
    /// Pairs that broadcast to their first in every call that succeeds.
    absorbed: HashSet<(Size, Size)>,
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
}

/// Ends the life of this thread's sizes.
pub fn forget() {
    TABLE.take();
}

impl Size {
    pub const ZERO: Self = Self(Form::Fixed(0));
    pub const ONE: Self = Self(Form::Fixed(1));

    /// The number, if it is known now.
    pub fn fixed(self) -> Option<i64> {
        if let Form::Fixed(number) = self.0 { Some(number) } else { None }
    }

    /// The least and the greatest value that it can have.
    pub fn bounds(self) -> [i64; 2] {
        match self.0 {
            Form::Fixed(number) => [number; 2],
            Form::Listed(place) => TABLE.with_borrow(|table| table.polynomials[place as usize].1),
        }
    }

    /// Has messages call it `name`.
    pub fn named(self, name: &str) -> Self {
        TABLE.with_borrow_mut(|table| table.names.insert(self, name.to_owned()));
        self
    }

    /// Whether it is sure to be at most `other`.
    pub fn is_at_most(self, other: impl Into<Self>) -> bool {
        self.is_at_most_within(other.into(), 3)
    }

    fn is_at_most_within(self, other: Self, depth: u32) -> bool {
        if self.bounds()[1] <= other.bounds()[0] || self == other {
            return true;
        }
        let is_moderate = self.polynomial().is_moderate() && other.polynomial().is_moderate();
        let holds = |a: Self, b: Self| depth > 0 && a.is_at_most_within(b, depth - 1);
        (is_moderate && (other - self).bounds()[0] >= 0)
            || match self.atom() {
                Some(Atom::Min(a, b)) => holds(a, other) || holds(b, other),
                Some(Atom::Max(a, b)) => holds(a, other) && holds(b, other),
                Some(Atom::Quotient(a, b)) => {
                    a.bounds()[0] >= 0 && b.bounds()[0] > 0 && holds(a, other)
                }
                _ => false,
            }
            || match other.atom() {
                Some(Atom::Min(a, b)) => holds(self, a) && holds(self, b),
                Some(Atom::Max(a, b)) => holds(self, a) || holds(self, b),
                _ => false,
            }
    }

    /// The quotient, if algebra shows that there is no remainder.
    pub fn exactly_over(self, divisor: Self) -> Option<Self> {
        self.polynomial().exactly_over(&divisor.polynomial()).map(Self::of_polynomial)
    }

    /// The quotient, rounded down. A call fails if it divides by zero, unless the divisor cancels.
    pub fn floor_div(self, divisor: impl Into<Self>) -> Self {
        let (divisor, dividend) = (divisor.into(), self.polynomial());
        if let Some(quotient) = dividend.exactly_over(&divisor.polynomial()) {
            return Self::of_polynomial(quotient);
        }
        match (self.fixed(), divisor.fixed()) {
            (Some(a), Some(b)) if b != 0 => {
                let (a, b) = (i128::from(a) * i128::from(b.signum()), i128::from(b).abs());
                (a.div_euclid(b) as i64).into()
            }
            (_, Some(by @ 1..)) => {
                // The terms that the divisor divides come out in front.
                let (whole, rest): (Vec<_>, Vec<_>) =
                    dividend.0.iter().cloned().partition(|term| term.1 % by == 0);
                let whole = whole.into_iter().map(|(variables, number)| (variables, number / by));
                let rest = Self::of_polynomial(Polynomial::of(rest));
                let bounds = rest.bounds().map(|bound| bound.div_euclid(by));
                Self::of_polynomial(Polynomial::of(whole))
                    + Self::of_atom(Atom::Quotient(rest, divisor), bounds)
            }
            _ => {
                let is_plain = self.bounds()[0] >= 0 && divisor.bounds()[0] >= 0;
                let bounds = if is_plain { [0, self.bounds()[1].max(1)] } else { ANY };
                Self::of_atom(Atom::Quotient(self, divisor), bounds)
            }
        }
    }

    /// The quotient, rounded up.
    pub fn ceil_div(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        match divisor.fixed() {
            Some(by @ 1..=0xffff_ffff) if self.polynomial().is_moderate() => {
                (self + (by - 1)).floor_div(by)
            }
            _ => -(-self).floor_div(divisor),
        }
    }

    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        let ([a, b], [c, d]) = (self.bounds(), other.bounds());
        match () {
            () if self.is_at_most(other) => self,
            () if other.is_at_most(self) => other,
            () => Self::of_pair(Atom::Min, self, other, [a.min(c), b.min(d)]),
        }
    }

    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        let ([a, b], [c, d]) = (self.bounds(), other.bounds());
        match () {
            () if other.is_at_most(self) => self,
            () if self.is_at_most(other) => other,
            () => Self::of_pair(Atom::Max, self, other, [a.max(c), b.max(d)]),
        }
    }

    /// The truth of `self < other`.
    pub fn less(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        match () {
            () if other.is_at_most(self) => Self::ZERO,
            () if self.bounds()[1] < other.bounds()[0] => Self::ONE,
            () if self.polynomial().is_moderate() && (self + 1).is_at_most(other) => Self::ONE,
            () => Self::of_atom(Atom::Less(self, other), [0, 1]),
        }
    }

    /// The truth of `self == other`.
    pub fn equals(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        match () {
            () if self == other => Self::ONE,
            () if self.less(other) == 1 || other.less(self) == 1 => Self::ZERO,
            () => Self::of_pair(Atom::Equal, self, other, [0, 1]),
        }
    }

    /// Whether this is the truth of some size being one.
    pub fn is_test_for_one(self) -> bool {
        matches!(self.atom(), Some(Atom::Equal(a, b)) if a == 1 || b == 1)
    }

    /// The opposite of this truth.
    pub fn negated(self) -> Self {
        Self::ONE - self
    }

    /// Whether both truths hold.
    pub fn and(self, other: Self) -> Self {
        self.min(other)
    }

    /// Whether either truth holds.
    pub fn or(self, other: Self) -> Self {
        self.max(other)
    }

    /// `then` if this truth holds, and else `otherwise`.
    pub fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        let (then, otherwise) = (then.into(), otherwise.into());
        let is_between = |a, b| [a, b] == [then, otherwise] || [b, a] == [then, otherwise];
        match (self.fixed(), self.atom()) {
            (Some(0), _) => otherwise,
            (Some(_), _) => then,
            _ if then == otherwise => then,
            (_, Some(Atom::Equal(a, b))) if is_between(a, b) => otherwise,
            (_, Some(Atom::Less(a, b))) if [a, b] == [then, otherwise] => a.min(b),
            (_, Some(Atom::Less(a, b))) if [b, a] == [then, otherwise] => a.max(b),
            _ => {
                let ([a, b], [c, d]) = (then.bounds(), otherwise.bounds());
                Self::of_atom(Atom::Select(self, then, otherwise), [a.min(c), b.max(d)])
            }
        }
    }

    fn polynomial(self) -> Rc<Polynomial> {
        match self.0 {
            Form::Fixed(number) => Polynomial::of([(Vec::new(), number)]).into(),
            Form::Listed(place) => {
                TABLE.with_borrow(|table| table.polynomials[place as usize].0.clone())
            }
        }
    }

    fn atom(self) -> Option<Atom> {
        self.fixed().is_none().then(|| self.polynomial().variable().map(atom_numbered))?
    }

    /// An atom whose operands may stand in either order.
    fn of_pair(atom: fn(Self, Self) -> Atom, a: Self, b: Self, bounds: Bounds) -> Self {
        let is_known = TABLE.with_borrow(|table| table.variables.contains_key(&atom(b, a)));
        Self::of_atom(if is_known { atom(b, a) } else { atom(a, b) }, bounds)
    }

    fn of_atom(atom: Atom, bounds: Bounds) -> Self {
        if bounds[0] == bounds[1] {
            return bounds[0].into();
        }
        let variable = TABLE.with_borrow_mut(|table| {
            *table.variables.entry(atom).or_insert_with(|| {
                table.atoms.push((atom, bounds));
                table.atoms.len() as u32 - 1
            })
        });
        Self::of_polynomial(Polynomial(vec![(vec![variable], 1)]))
    }

    fn of_polynomial(polynomial: Polynomial) -> Self {
        if let Some(number) = polynomial.constant() {
            return number.into();
        }
        TABLE.with_borrow_mut(|table| {
            let place = *table.places.entry(polynomial.into()).or_insert_with_key(|polynomial| {
                table.polynomials.push((polynomial.clone(), bounds_of(polynomial, &table.atoms)));
                table.polynomials.len() as u32 - 1
            });
            Self(Form::Listed(place))
        })
    }

    /// Its polynomial, or one variable in place of a large one.
    fn operand(self) -> Rc<Polynomial> {
        let polynomial = self.polynomial();
        if polynomial.0.len() <= MOST_TERMS && polynomial.degree() <= HIGHEST_DEGREE {
            return polynomial;
        }
        Self::of_atom(Atom::Whole(self), self.bounds()).polynomial()
    }
}

fn atom_numbered(variable: u32) -> Atom {
    TABLE.with_borrow(|table| table.atoms[variable as usize].0)
}

/// Arithmetic on sizes is taken not to overflow, so bounds saturate.
fn bounds_of(polynomial: &Polynomial, atoms: &[(Atom, Bounds)]) -> Bounds {
    let times = |a: [i128; 2], variable: &u32| {
        let b = atoms[*variable as usize].1.map(i128::from);
        let ends = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j)| a[i].saturating_mul(b[j]));
        let limit = 1 << 100;
        [ends.into_iter().fold(limit, i128::min), ends.into_iter().fold(-limit, i128::max)]
            .map(|end| end.clamp(-limit, limit))
    };
    let terms = polynomial.0.iter().map(|term| term.0.iter().fold([term.1.into(); 2], times));
    let sum = terms.fold([0; 2], |sum, term| [sum[0] + term[0], sum[1] + term[1]]);
    sum.map(|end| end.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

impl From<i64> for Size {
    fn from(number: i64) -> Self {
        Self(Form::Fixed(number))
    }
}

impl PartialEq<i64> for Size {
    fn eq(&self, number: &i64) -> bool {
        self.fixed() == Some(*number)
    }
}

impl<T: Into<Self>> ops::Add<T> for Size {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        match self.fixed().zip(other.fixed()) {
            Some((a, b)) => a.wrapping_add(b).into(),
            None => Self::of_polynomial(self.operand().plus(1, &other.operand())),
        }
    }
}

impl<T: Into<Self>> ops::Sub<T> for Size {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        let other = other.into();
        match self.fixed().zip(other.fixed()) {
            Some((a, b)) => a.wrapping_sub(b).into(),
            None => Self::of_polynomial(self.operand().plus(-1, &other.operand())),
        }
    }
}

impl<T: Into<Self>> ops::Mul<T> for Size {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        match self.fixed().zip(other.fixed()) {
            Some((a, b)) => a.wrapping_mul(b).into(),
            None => Self::of_polynomial(self.operand().times(&other.operand())),
        }
    }
}

impl ops::Neg for Size {
    type Output = Self;

    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl<T: std::borrow::Borrow<Self>> Sum<T> for Size {
    fn sum<I: Iterator<Item = T>>(sizes: I) -> Self {
        sizes.fold(Self::ZERO, |sum, size| sum + *size.borrow())
    }
}

impl<T: std::borrow::Borrow<Self>> Product<T> for Size {
    fn product<I: Iterator<Item = T>>(sizes: I) -> Self {
        sizes.fold(Self::ONE, |product, size| product * *size.borrow())
    }
}

/// The number, the name, or `?`.
impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fixed() {
            Some(number) => write!(f, "{number}"),
            None => {
                TABLE.with_borrow(|table| f.write_str(table.names.get(self).map_or("?", |it| it)))
            }
        }
    }
}

impl fmt::Debug for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
