//! What holds of every value and every damaged file.

use std::time::Duration;

use mtlc_commands::run::{form::Form, npy, text};
use mtlc_format::manifest::Manifest;
use mtlc_runtime::{CpuOptions, Device, ElementType, Number, Program, RunOptions, Value};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed},
};

use crate::fixture::{Folder, constants, identity};

fn any_value() -> impl Strategy<Value = Value> {
    (select(ElementType::ALL), vec(0..4u64, 0..4)).prop_flat_map(|(element, shape)| {
        let most = if element == ElementType::I1 { 1 } else { u8::MAX };
        let bytes = vec(0..=most, Value::count(&shape).unwrap() * element.size());
        bytes.prop_map(move |bytes| Value::new(element, shape.clone(), bytes).unwrap())
    })
}

fn saved(value: &Value) -> Vec<u8> {
    let mut file = Vec::new();
    npy::write(&mut file, value, &Form::Plain).unwrap();
    file
}

/// As text, all NaNs are equal and the zeros differ.
fn numbers(value: &Value) -> String {
    format!("{:?}", (value.shape(), value.numbers().collect::<Vec<Number>>()))
}

fn printed_and_read(value: &Value) -> Value {
    let mut line = Vec::new();
    text::write(&mut line, value).unwrap();
    text::parse(str::from_utf8(&line).unwrap()).unwrap().0
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::with_cases(512)
    })]

    #[test]
    fn what_is_printed_or_saved_reads_back(value in any_value()) {
        let read = printed_and_read(&value);
        prop_assert_eq!((read.element(), numbers(&read)), (value.element(), numbers(&value)));
        prop_assert_eq!(numbers(&npy::parse(saved(&value)).unwrap().0), numbers(&value));
    }

    #[test]
    fn a_cut_numpy_file_says_so(value in any_value(), cut: Index) {
        let file = saved(&value);
        let error = npy::parse(file[..1 + cut.index(file.len() - 1)].into()).unwrap_err();
        prop_assert!(error.to_string().starts_with("it is cut short"), "{}", error);
    }

    /// Nothing can tell a header that describes as many bytes in another way.
    #[test]
    fn an_altered_numpy_header_loses_no_data(
        value in any_value(),
        position in 0..64usize,
        byte in prop_oneof![any::<u8>(), b'0'..=b'9'],
    ) {
        let mut file = saved(&value);
        let length = npy::parse(file.clone()).unwrap().0.bytes().len();
        file[position] = byte;
        if let Ok((read, _)) = npy::parse(file) {
            prop_assert_eq!(read.bytes().len(), length);
        }
    }
}

#[test]
fn every_float_of_16_bits_prints_as_itself() {
    for element in [ElementType::F16, ElementType::BF16] {
        let bytes = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
        let value = Value::new(element, vec![1 << 16], bytes).unwrap();
        assert!(numbers(&printed_and_read(&value)) == numbers(&value), "{element}");
    }
}

#[test]
fn no_number_in_a_manifest_causes_a_panic() {
    let folder = Folder::with_functions(vec![constants(), identity(ElementType::I8, 2)]);
    let [executable, weights] = ["a.mtl1", "a.mtl1.safetensors"].map(|name| folder.read(name));
    let json = Manifest::from_bytes(&folder.read("a.mtl1.json"), &executable).unwrap().to_json();
    let device = Device::cpu(CpuOptions::default());
    let mut options = RunOptions::default();
    options.timeout = Some(Duration::from_secs(10));
    let run = |json: &str| {
        let weights = Some(weights.clone().into());
        let module =
            device.load(Program::from_memory(&executable, Some(json.as_bytes()), weights)?);
        let mut arguments = [Value::new(ElementType::I8, vec![2, 3], vec![1; 6])?];
        module.call("constants", &mut [], &options).and(module.call("i8", &mut arguments, &options))
    };
    run(&json).unwrap();

    let plans = json.find("\"functions\"").unwrap();
    for (at, digit) in json.match_indices(|c: char| c.is_ascii_digit()).filter(|m| m.0 > plans) {
        for number in ["-1", "2147483647", "4294967295", "9223372036854775807", "1e30", "null"] {
            let altered = [&json[..at], number, &json[at + 1..]].concat();
            // Only the scalar result may be any number.
            assert!(run(&altered).is_err() || digit == "7", "{altered}");
        }
    }
}
