//! As much of Python's literals as a header needs, read in one pass.
//!
//! The crates for `.npy` files share a parser that takes exponential time on nested lists, and that
//! refuses what Python 2 wrote.

/// The deepest nesting of brackets.
const MOST_DEPTH: usize = 32;

/// A value, and the text that it was written as.
pub(super) struct Literal<'a> {
    pub text: &'a str,
    pub value: Value<'a>,
}

pub(super) enum Value<'a> {
    /// What lies between its quotes.
    String(&'a str),
    /// A number or a name.
    Word,
    Tuple(Vec<Literal<'a>>),
    List,
    /// Keys and values in turn.
    Dictionary(Vec<Literal<'a>>),
}

impl Literal<'_> {
    /// Its value, if it is a whole number that is not negative.
    pub fn count(&self) -> Option<usize> {
        // Python 2 marked its long integers.
        let digits = self.text.trim_end_matches('L').replace('_', "").to_ascii_lowercase();
        let based = |(prefix, radix)| digits.strip_prefix(prefix).zip(Some(radix));
        let found = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(based);
        let (digits, radix) = found.unwrap_or((&digits, 10));
        usize::from_str_radix(digits, radix).ok()
    }
}

/// The one literal that `text` is, or what is wrong with it.
pub(super) fn parse(mut text: &str) -> Result<Literal<'_>, String> {
    let literal = take(&mut text, 0)?;
    if skip_blanks(&mut text).is_empty() { Ok(literal) } else { Err(unexpected(text)) }
}

fn unexpected(rest: &str) -> String {
    match rest.trim_end() {
        "" => "its header ends too soon".into(),
        rest => {
            format!("its header has an unexpected {:?}", rest.chars().take(12).collect::<String>())
        }
    }
}

fn skip_blanks<'a>(text: &mut &'a str) -> &'a str {
    *text = text.trim_ascii_start();
    while let Some(comment) = text.strip_prefix('#') {
        *text = comment.trim_start_matches(|c| c != '\n').trim_ascii_start();
    }
    text
}

fn eat(text: &mut &str, mark: char) -> bool {
    skip_blanks(text).strip_prefix(mark).inspect(|rest| *text = rest).is_some()
}

fn take<'a>(text: &mut &'a str, depth: usize) -> Result<Literal<'a>, String> {
    if depth > MOST_DEPTH {
        return Err(format!("its header is nested more than {MOST_DEPTH} deep"));
    }
    let start = skip_blanks(text);
    let unprefixed = start.strip_prefix(['u', 'U', 'r', 'R']).unwrap_or(start);
    let value = if let Some(quote) = unprefixed.chars().next().filter(|c| ['\'', '"'].contains(c)) {
        let (inside, mut is_escaped) = (&unprefixed[1..], false);
        let is_end = |c| {
            let was_escaped = is_escaped;
            is_escaped = !was_escaped && c == '\\';
            !was_escaped && c == quote
        };
        let end = inside.find(is_end).ok_or_else(|| unexpected(""))?;
        *text = &inside[end + 1..];
        Value::String(&inside[..end])
    } else if eat(text, '(') {
        match items(text, ')', depth)? {
            (mut one, false) if one.len() == 1 => return Ok(one.remove(0)),
            (items, _) => Value::Tuple(items),
        }
    } else if eat(text, '[') {
        items(text, ']', depth).map(|_| Value::List)?
    } else if eat(text, '{') {
        Value::Dictionary(items(text, '}', depth)?.0)
    } else {
        *text = start.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_+-.".contains(c));
        if text.len() == start.len() {
            return Err(unexpected(start));
        }
        Value::Word
    };
    Ok(Literal { text: &start[..start.len() - text.len()], value })
}

/// What lies before a closing bracket, and whether a comma ends that.
fn items<'a>(
    text: &mut &'a str,
    close: char,
    depth: usize,
) -> Result<(Vec<Literal<'a>>, bool), String> {
    let (mut items, mut has_comma) = (Vec::new(), true);
    while !eat(text, close) {
        if !has_comma {
            return Err(unexpected(text));
        }
        items.push(take(text, depth + 1)?);
        if close == '}' {
            items.push(if eat(text, ':') {
                take(text, depth + 1)?
            } else {
                return Err(unexpected(text));
            });
        }
        has_comma = eat(text, ',');
    }
    Ok((items, has_comma))
}
