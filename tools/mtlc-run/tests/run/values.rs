//! Values as text, and `--expect`.

use mtlc_format::element::ElementType;

use crate::fixture::{Folder, constants, identity};

fn identities() -> Folder {
    Folder::with_functions(
        ElementType::ALL.iter().copied().map(|element| identity(element, 1)).collect(),
    )
}

fn flags(value: &str) -> String {
    let element = value.split_once('x').unwrap().1.split_once('=').unwrap().0;
    format!("--function {element} --input {value}")
}

#[test]
fn values_print_in_the_syntax_that_reads_them() {
    let folder = identities();
    for (given, printed) in [
        ("3xi1=true,0,1", "3xi1=1,0,1"),
        ("3xi8=-128,255,0x10", "3xi8=-128,-1,16"),
        ("2xi64=18446744073709551615,3", "2xi64=-1,3"),
        ("3xindex=-4", "3xindex=-4,-4,-4"),
        ("0xf32=", "0xf32="),
        ("6xf32=0.1,-0.0,1e30,NaN,-inf,16777217", "6xf32=0.1,-0,1e30,nan,-inf,16777216"),
        ("4xf16=0.1,65504,6e-8,3.14159", "4xf16=0.1,65504,6e-8,3.14"),
        ("2xbf16=0.1,1e30", "2xbf16=0.1,1e30"),
    ] {
        for value in [given, printed] {
            folder.check(&flags(value), 0, &format!("{printed}\n"));
        }
    }
}

#[test]
fn a_malformed_value_is_wrong_usage() {
    let folder = identities();
    for (value, message) in [
        ("3xf32=1,2", "3xf32 has 3 elements, and 2 were given"),
        ("2xf32=1,,2", "in the elements of 2xf32, a comma follows no number"),
        ("1xi8=0x-5", "`0x-5` is not a number of type i8"),
        ("1xi8=256", "256 is outside the range of i8"),
        ("1xindex=2147483648", "2147483648 is outside the range of index"),
        ("1xf16=70000", "70000 is outside the range of f16"),
        ("1xi32=1.5", "`1.5` is not a number of type i32"),
        ("7", "`7` is neither a file nor a value such as 2x2xf32=1,2,3,4 or i32=7"),
        (
            "2xu70=1",
            "`2xu70` is not a type: it has sizes, each followed by `x`, and then one of \
             i1, i8, i16, i32, i64, index, f16, bf16, f32, f64, u8, u16, u32, u64, or a small \
             type such as i4 or f8E4M3FN",
        ),
    ] {
        folder.check(&format!("--function f32 --input {value}"), 2, &format!("input 0: {message}"));
    }
}

#[test]
fn expectations_that_hold() {
    let folder = identities();
    for (input, rest) in [
        ("3xf32=nan,inf,1.000001", "--expect 3xf32=nan,inf,1"),
        ("1xf32=105", "--expect 1xf32=100 --rtol 0.04 --atol 1.5"),
        ("2xindex=3", "--expect 2xi64=3 --expect 0=2xindex=3"),
    ] {
        folder.check(&format!("{} {rest}", flags(input)), 0, "");
    }
}

#[test]
fn expectations_that_fail() {
    let folder = identities();
    let check = |input: &str, rest: &str, message: &str| {
        folder.check(
            &format!("{} {rest}", flags(input)),
            1,
            &format!("result 0 is not as expected: {message}"),
        );
    };
    check(
        "4xf32=1,1.5,4,1",
        "--expect 4xf32=1",
        "2 of 4 elements differ (rtol 1.0e-5, atol 1.0e-6)
  first at [1]: got 1.5, expected 1
  worst at [2]: got 4, expected 1, off by 3.000e0",
    );
    check(
        "3xf32=1e38,nan,-inf",
        "--expect 3xf32=inf,0,inf --rtol 1 --atol 1",
        "3 of 3 elements differ (rtol 1.0e0, atol 1.0e0)
  first at [0]: got 1e38, expected inf
  worst at [0]: got 1e38, expected inf, off by inf",
    );
    check(
        "1xi64=9007199254740993",
        "--expect 1xi64=9007199254740992 --atol 5",
        "1 of 1 elements differ
  first at [0]: got 9007199254740993, expected 9007199254740992
  worst at [0]: got 9007199254740993, expected 9007199254740992, off by 1.000e0",
    );
    check("2xf32=1", "--expect 1x2xf32=1", "it is 2xf32, and 1x2xf32 was expected");
}

#[test]
fn flags_must_name_something() {
    let folder = Folder::with_functions(vec![constants()]);
    folder.check("--expect 0=i8=1", 2, "`0=` names no input: 0 were given, counted from 0");
    folder.check(
        &"--expect i8=1 ".repeat(3),
        2,
        "--expect is given more often than there are results (2)",
    );
}
