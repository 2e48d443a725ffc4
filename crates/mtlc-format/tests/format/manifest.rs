use std::{fs, path::Path};

use mtlc_format::{
    element::ElementType,
    json,
    manifest::{self, Argument, BufferType, Kernel, Manifest},
    opencl::Parameter,
    paths,
    plan::{Arena, ArenaField, Buffer, Expr, Function, Operator, Scalar, SlotField, Step},
};
use proptest::{collection::vec, prelude::*};
use serde_json::Value;

use crate::fixed_cases;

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
            source_types: Default::default(),
            parameter_names: Vec::new(),
            result_names: Vec::new(),
            frame: Default::default(),
            name: "f".into(),
            parameters: Vec::new(),
            steps: vec![
                Step::Literal { buffer: Buffer(0), bytes: (100..140).collect() },
                Step::Let { scalar: Scalar(1), value: Expr::Float(f64::NAN.to_bits()) },
                Step::Assert { condition, message: "größe: 1, 2".into() },
            ],
            results: Vec::new(),
            globals: Vec::new(),
            operations: None,
        }],
        initializers: Vec::new(),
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
        error(r#"{"kernels": 5, "version": 3}"#),
        "the manifest has version 3, and this mtlc reads up to version 2; \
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

#[test]
fn a_manifest_that_is_cut_anywhere_says_so() {
    let json = example().to_json();
    for length in 0..json.trim_end().len() {
        let error = Manifest::from_bytes(&json.as_bytes()[..length], EXECUTABLE).unwrap_err();
        assert_eq!(error.to_string(), "the manifest is cut short; compile again", "{length}");
    }
    let error = Manifest::from_bytes(b"{\"\xff\": 1}", EXECUTABLE).unwrap_err();
    assert_eq!(error.to_string(), "the manifest is damaged: byte 2 is not UTF-8");
}

#[test]
fn nesting_without_end_is_refused() {
    let branches = r#"{"step": "if", "then": ["#.repeat(50_000) + &"]}".repeat(50_000);
    let json = format!(r#"{{"version": 1, "functions": [{{"steps": [{branches}]}}]}}"#);
    assert!(error(&json).starts_with("the manifest is damaged: recursion limit exceeded at"));
}

#[test]
fn a_plan_must_agree_with_its_frame_and_the_kernels() {
    let fault = |change: fn(&mut Function)| {
        let (mut manifest, element) = (example(), ElementType::F32);
        let sized = vec![Expr::Scalar(Scalar(0)), Expr::Int(2)];
        let function = &mut manifest.functions[0];
        let body = vec![
            Step::Allocate { buffer: Buffer(1), element, shape: vec![Expr::Int(100)] },
            Step::Allocate { buffer: Buffer(2), element, shape: sized.clone() },
        ];
        function.steps.push(Step::While { before: Vec::new(), condition: Expr::Int(0), body });
        function.frame = Arena {
            size: 512,
            fields: vec![ArenaField { buffer: Buffer(1), offset: 0, size: 400 }],
            slots: vec![vec![SlotField { buffer: Buffer(2), element, shape: sized }]],
        };
        change(function);
        let error = Manifest::from_json(&manifest.to_json(), EXECUTABLE).err()?.to_string();
        Some(error.strip_prefix("the manifest is damaged: in function `f`, ").unwrap().to_owned())
    };
    let unlike = |buffer| Some(format!("buffer {buffer} is not allocated as the frame says"));
    assert_eq!(fault(|_| {}), None);
    assert_eq!(
        fault(|f| f.frame.size = 1 << 33).unwrap(),
        "the frame has 8589934592 bytes, and its fields need 512"
    );
    assert_eq!(fault(|f| f.frame.fields[0].size = 1 << 33), unlike(1));
    assert_eq!(fault(|f| f.frame.fields[0].buffer = Buffer(2)), unlike(2));
    assert_eq!(fault(|f| f.frame.slots[0][0].shape[1] = Expr::Int(1 << 29)), unlike(2));
    let dispatch = |f: &mut Function| {
        let (bindings, constants) = (Vec::new(), Vec::new());
        let threadgroups = [1; 3].map(Expr::Int);
        f.steps.push(Step::Dispatch {
            kernel: "k".into(),
            bindings,
            constants,
            threadgroups,
            faults: vec![],
        });
    };
    assert_eq!(fault(dispatch).unwrap(), "there is no kernel `k` to dispatch");
}

#[test]
fn an_argument_must_fit_in_the_constants() {
    let with_size = |size| {
        let mut manifest = example();
        let declared = Parameter { size: Some(size), ..Parameter::default() };
        manifest.kernels[0].name = "k".into();
        manifest.kernels[0].arguments.push(Argument::Value(declared));
        manifest.to_json()
    };
    Manifest::from_json(&with_size(256), EXECUTABLE).unwrap();
    assert_eq!(
        error(&with_size(u32::MAX)),
        "the manifest is damaged: argument 2 of kernel `k` is too large to be passed"
    );
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = r#"[\[\]{}:, "\\aé\n]{0,60}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        text.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 64, 8, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..8).prop_map(Value::from),
            vec((text, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(fixed_cases(256))]

    #[test]
    fn laying_json_out_changes_no_value(value in any_json()) {
        let text = json::to_readable(&value).unwrap();
        prop_assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), value);
    }

    #[test]
    fn any_other_executable_or_later_version_is_named(
        other in vec(any::<u8>(), 0..40),
        version in manifest::VERSION + 1..,
        kernels in any_json(),
    ) {
        let foreign = Manifest::from_json(&example().to_json(), &other).unwrap_err().to_string();
        prop_assert!(foreign.starts_with("the manifest belongs to another executable"));
        let later = serde_json::json!({"kernels": kernels, "version": version}).to_string();
        let named = format!("the manifest has version {version},");
        prop_assert!(error(&later).starts_with(&named));
    }
}

#[test]
fn companions_add_to_the_whole_name() {
    assert_eq!(paths::manifest_path(Path::new("d/k.mtl1")), Path::new("d/k.mtl1.json"));
    assert_eq!(paths::weights_path(Path::new("k")), Path::new("k.safetensors"));
}
