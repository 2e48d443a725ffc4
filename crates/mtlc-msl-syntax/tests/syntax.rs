//! C++ as people write it.

use mtlc_msl_syntax::{Kind, Lexer, Outline, Tokens};

fn split(text: &str) -> Vec<&str> {
    Lexer::new(text).filter(|token| token.kind != Kind::Comment).map(|token| token.text).collect()
}

fn code(text: &str) -> String {
    let tokens = Tokens::new(text).unwrap();
    Vec::from_iter(tokens.code.iter().map(|token| token.text)).join(" ")
}

#[test]
fn comments_and_strings_hide_what_they_hold() {
    assert_eq!(split("a /*/ { */ b // } \\\n still } \nc /* open"), ["a", "b", "c"]);
    assert_eq!(
        split(r#"'"' "\"//" "\\" '\'' x"#),
        [r#"'"'"#, r#""\"//""#, r#""\\""#, r"'\''", "x"]
    );
    assert_eq!(split("R\"x(\")\"\n})x\" u8R\"()\"R"), ["R\"x(\")\"\n})x\"", "u8R\"()\"", "R"]);
    assert_eq!(split("#error don't {\ny"), ["#", "error", "don", "'t {", "y"]);
}

#[test]
fn a_number_has_its_exponent_and_suffix() {
    let numbers = ["1e-3f", "-", ".5h", "+", "0x1.8p+2", "*", "1'000u", "+", "v", ".", "x"];
    assert_eq!(split(&numbers.concat()), numbers);
}

#[test]
fn any_editor_gives_the_same_places() {
    for (start, newline) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let text = format!("{start}#define A \\ \n  1\n/* \n */ #undef A\nke\\\nep b");
        let text = text.replace('\n', newline);
        let tokens = Tokens::new(&text).unwrap();
        let all = tokens.directives.iter().chain([&tokens.code]);
        let places = all.map(|list| Vec::from_iter(list.iter().map(|it| (it.line, it.column))));
        assert_eq!(
            Vec::from_iter(places),
            [
                vec![(1, 1), (1, 2), (1, 9), (2, 3)],
                vec![(4, 5), (4, 6), (4, 12)],
                vec![(5, 1), (6, 4)]
            ]
        );
    }
}

#[test]
fn brackets_match_across_conditionals() {
    assert_eq!(code("#if 0\n}\n#ifdef A\n]\n#else\n)\n#endif\n#else\na\n#endif\nb"), "a b");
    assert_eq!(code("#if A\na();\n#elif B\nb();\n#else\nc();\n#endif"), "a ( ) ; b ( ) ; c ( ) ;");
    let text = "#if A\nif (a) {\n#else\nif (b) {\n#endif\n}";
    assert_eq!(code(text), "if ( a ) { }");
    assert_eq!(Tokens::new(text).unwrap().left_out.unwrap().line, 4);

    let rejection = Tokens::new("f(a,\n  b];").err().unwrap();
    assert_eq!(
        (rejection.line, rejection.column, &*rejection.message),
        (2, 4, "this `]` closes no `[`")
    );
}

#[test]
fn the_outline_names_what_is_declared() {
    let text = r#"
        template <typename T, int N = (2 > 1)> struct alignas(16) Pair final : Base<T> {
            Pair() : a{1}, b(2) {}
            bool operator<(Pair other) const { return a < other.a; }
            T a, b;
        };
        INSTANTIATE(Pair, float)
        template <int N> enable_if_t<N == (1), array<Pair<int>, 2>> make() { return {}; }
        constant uint sizes[2] [[maybe_unused]] = {1 < 2, 4 > 3};
        extern "C" { namespace a::b { [[kernel]] void inner() {} } }
        [[host_name("named")]] kernel void k(device vec<int, 2>* x [[buffer(0)]], uint i) {}
    "#;
    let tokens = Tokens::new(text).unwrap();
    let outline = Outline::new(&tokens);
    let items = Vec::from_iter(outline.items.iter().map(|item| item.name));
    assert_eq!(items, ["Pair", "INSTANTIATE", "make", "sizes", "extern", "k"]);
    let mut functions = Vec::from_iter(outline.functions.iter().map(|function| function.name));
    functions.sort();
    assert_eq!(functions, ["Pair", "inner", "k", "make", "operator"]);

    assert!(outline.kernel("a::b::inner").is_some() && outline.kernel("k").is_none());
    let parameters = tokens.split_commas(outline.kernel("named").unwrap().parameters.clone());
    let parameters = Vec::from_iter(parameters.into_iter().map(|range| tokens.slice(range)));
    assert_eq!(parameters, ["device vec<int, 2>* x [[buffer(0)]]", "uint i"]);
}

/// Every short sequence of the pieces that the scanners look for.
#[test]
fn the_items_of_any_text_cover_it() {
    let pieces =
        ["template ", "struct ", "f", "()", "{}", "<", ">", ";", ":", "=", "\"", "\\\n", "é"];
    for number in 0..pieces.len().pow(4) {
        let piece = |place| pieces[number / pieces.len().pow(place) % pieces.len()];
        let text: String = (0..4).map(piece).collect();
        let tokens = Tokens::new(&text).unwrap();
        let covered = Outline::new(&tokens).items.into_iter().flat_map(|item| item.range);
        assert!(covered.eq(0..tokens.code.len()), "{text}");
    }
}
