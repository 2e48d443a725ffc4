use std::fs;

use mtlc_format::{
    element::ElementType,
    json,
    manifest::{self, Argument, BufferType, Kernel, Manifest},
    plan::{Buffer, Expr, Function, Operator, Scalar, Step},
};

const EXECUTABLE: &[u8] = b"the executable";

fn example() -> Manifest {
    let buffer = BufferType {
        element: ElementType::F32,
        shape: vec![None, Some(4)],
        vector: Vec::new(),
        layout: None,
    };
    let condition = Expr::Apply {
        op: Operator::CmpI(2),
        from: ElementType::Index,
        to: ElementType::I1,
        operands: vec![Expr::Scalar(Scalar(0)), Expr::Int(i64::MIN)],
    };
    Manifest {
        version: manifest::VERSION,
        executable_hash: manifest::hash(EXECUTABLE),
        weights_hash: None,
        kernels: vec![Kernel {
            name: "a\"],{\\".into(),
            arguments: vec![
                Argument::Buffer(buffer),
                Argument::Scalar { element: ElementType::I8 },
            ],
            ..Kernel::default()
        }],
        functions: vec![Function {
            frame: Default::default(),
            name: "f".into(),
            parameters: Vec::new(),
            steps: vec![
                Step::Literal { buffer: Buffer(0), bytes: (100..140).collect() },
                Step::Let { scalar: Scalar(1), value: Expr::Float(f64::NAN.to_bits()) },
                Step::Assert { condition, message: "größe: 1, 2".into() },
            ],
            results: Vec::new(),
            operations: None,
        }],
        designs: Vec::new(),
    }
}

fn error(json: &str) -> String {
    Manifest::from_json(json, EXECUTABLE).unwrap_err().to_string()
}

#[test]
fn the_text_is_readable_and_reads_back() {
    let json = example().to_json();
    insta::assert_snapshot!(json);
    assert_eq!(Manifest::from_json(&json, EXECUTABLE).unwrap(), example());
    let from_windows = format!("\u{feff}{}", json.replace('\n', "\r\n"));
    assert_eq!(Manifest::from_json(&from_windows, EXECUTABLE).unwrap(), example());
}

#[test]
fn a_value_wider_than_a_line_stays_whole() {
    let long = "x".repeat(200);
    let value = serde_json::json!({ &long: [], "z": [&long, 1] });
    let expected = format!("{{\n  \"{long}\": [],\n  \"z\": [\n    \"{long}\",\n    1\n  ]\n}}\n");
    assert_eq!(json::to_readable(&value).unwrap(), expected);
}

#[test]
fn a_newer_version_is_named_whatever_its_fields() {
    assert_eq!(
        error(r#"{"kernels": 5, "version": 2}"#),
        "the manifest has version 2, and this mtlc reads up to version 1; \
         update mtlc or compile again"
    );
}

#[test]
fn damage_is_located() {
    assert_eq!(
        error(r#"{"version": 1}"#),
        "the manifest is damaged: missing field `executable_hash` at line 1 column 14"
    );
}

#[test]
fn a_manifest_beside_a_file_is_optional_but_must_be_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.mtl1");
    assert_eq!(Manifest::read_beside(&path, EXECUTABLE).unwrap(), None);

    let beside = folder.path().join("k.mtl1.json");
    fs::write(&beside, example().to_json()).unwrap();
    assert_eq!(Manifest::read_beside(&path, EXECUTABLE).unwrap(), Some(example()));
    assert_eq!(
        Manifest::read_beside(&path, b"another").unwrap_err().to_string(),
        format!(
            "{}: the manifest belongs to another executable; compile again, or remove it",
            beside.display()
        )
    );
}
