//! Reading what `mtlc compile --depfile` writes.

/// The inputs of the first rule.
pub fn inputs(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut rest = text.lines().next().unwrap_or_default().chars().peekable();
    while let Some(character) = rest.next() {
        let word = words.last_mut().expect("there is a word from the start");
        match character {
            '\\' => {
                let mut run = 1;
                while rest.next_if_eq(&'\\').is_some() {
                    run += 1;
                }
                let escaped = rest.next_if(|next| " #:".contains(*next));
                *word += &"\\".repeat(match escaped {
                    Some(' ') => run / 2,
                    Some(_) => run - 1,
                    None => run,
                });
                word.extend(escaped);
            }
            '$' => word.extend(rest.next()),
            ' ' => words.push(String::new()),
            _ => word.push(character),
        }
    }
    words.split_off(1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_are_undone() {
        let text = [r"o\ ut: k.cl a\\\ b\:c\d.h \#$$", "k.h:"].join("\n");
        assert_eq!(super::inputs(&text), ["k.cl", r"a\ b:c\d.h", "#$"]);
    }
}
