//! Changes to JSON that leave it JSON. Changes to its bytes seldom get past the parser.

use serde_json::Value;

const NUMBERS: [i64; 14] = [
    0,
    1,
    2,
    3,
    -1,
    255,
    256,
    1 << 16,
    (1 << 31) - 1,
    1 << 31,
    -1 << 31,
    1 << 32,
    i64::MAX,
    i64::MIN,
];

/// Words of a manifest. Each may be replaced by one from its own line.
const WORDS: [&str; 3] = [
    "i1 i8 i16 i32 i64 index f16 bf16 f32 f64",
    "addi subi muli divsi divui remsi remui ceildivsi ceildivui floordivsi andi ori xori shli \
     shrsi shrui minsi maxsi minui maxui absi addf subf mulf divf remf negf absf minimumf maximumf \
     minnumf maxnumf floor ceil round roundeven trunc sqrt exp log powf extsi extui trunci extf \
     truncf sitofp uitofp fptosi fptoui bitcast select",
    "fill literal",
];

/// Changes one place in `root`. A new value may come from a like place in `donor`.
pub fn mutate(root: &mut Value, donor: &Value, seed: u32) {
    let mut stream = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
    let mut below = |bound: usize| {
        let mut bytes = [0; 4];
        stream.fill(&mut bytes);
        u32::from_le_bytes(bytes) as usize % bound
    };
    let own = places(root);
    let place = &own[below(own.len())];
    let mut like = places(donor);
    like.retain(|other| role(other) == role(place));
    let given = like.get(below(like.len().max(1))).and_then(|other| donor.pointer(other));
    let value = root.pointer_mut(place).expect("it is one of its places");
    match (value, given, below(4)) {
        (Value::Array(items), Some(Value::Array(more)), 0 | 1) if !more.is_empty() => {
            items.insert(below(items.len() + 1), more[below(more.len())].clone());
        }
        (value, Some(given), 0 | 1) if value != given => *value = given.clone(),
        (Value::Array(items), ..) if !items.is_empty() => drop(items.remove(below(items.len()))),
        (Value::Bool(flag), ..) => *flag = !*flag,
        (value @ Value::Number(_), _, 2) if below(2) == 0 => {
            *value = [Value::Null, u64::MAX.into(), u32::MAX.into()][below(3)].clone();
        }
        (value @ (Value::Number(_) | Value::Null), ..) => {
            *value = NUMBERS[below(NUMBERS.len())].into();
        }
        (Value::String(text), ..) => {
            let mut lines = WORDS.iter().map(|line| Vec::from_iter(line.split(' ')));
            if let Some(words) = lines.find(|words| words.contains(&text.as_str())) {
                *text = words[below(words.len())].into();
            }
        }
        _ => {}
    }
}

/// The JSON pointer of every value.
fn places(root: &Value) -> Vec<String> {
    let (mut found, mut pending) = (Vec::new(), vec![(String::new(), root)]);
    while let Some((place, value)) = pending.pop() {
        let items = value.as_array().into_iter().flatten().enumerate();
        pending.extend(items.map(|(index, item)| (format!("{place}/{index}"), item)));
        let fields = value.as_object().into_iter().flatten();
        let fields = fields.filter(|(key, _)| !key.contains(['/', '~']));
        pending.extend(fields.map(|(key, field)| (format!("{place}/{key}"), field)));
        found.push(place);
    }
    found
}

/// Places with the same role take the same kinds of value.
fn role(place: &str) -> (&str, bool) {
    let key = place.rsplit('/').find(|part| part.parse::<usize>().is_err()).unwrap_or_default();
    match (key, !place.ends_with(key)) {
        ("then" | "otherwise" | "before" | "body", is_item) => ("steps", is_item),
        ("operands" | "threadgroups", true) | ("condition" | "index", false) => ("value", false),
        other => other,
    }
}
