//! Splits SQL into statements and finds their placeholders, by PostgreSQL's rules for quotes and comments.

use serde::Serialize;

use super::{Problem, split_run};

/// Each takes far more memory than its text.
const MAX_STATEMENTS: usize = 50_000;
/// The most that every version of the protocol can count.
const MAX_PLACEHOLDER: u16 = 32_767;

#[derive(Serialize)]
pub(super) struct Statement<'a> {
    text: &'a str,
    /// Where it starts, from 1.
    line: usize,
    column: usize,
    pub(super) placeholders: Vec<Placeholder>,
}

/// Such as `$1`. It serialises to its number.
#[derive(Serialize)]
#[serde(transparent)]
pub(super) struct Placeholder {
    pub(super) number: u16,
    /// The byte of the source that follows it.
    #[serde(skip)]
    pub(super) end: usize,
}

enum Token {
    /// White space, or a comment that starts with `--`.
    Blank,
    Semicolon,
    Placeholder(u16),
    Other,
}

/// As in Windmill, a lone `;` or `/* … */` is a statement too.
pub(super) fn split(source: &str) -> Result<Vec<Statement<'_>>, Problem> {
    if let Some(offset) = source.find('\0') {
        return Err(Problem::syntax(offset, "SQL cannot hold a NUL character"));
    }
    let mut statements = Vec::new();
    let mut open: Option<(usize, Statement<'_>)> = None;
    let (mut offset, mut line, mut column) = (0, 1, 1);
    while offset < source.len() {
        let (token, length) = first_token(&source[offset..]).map_err(|why| Problem::syntax(offset, why))?;
        let end = offset + length;
        if !matches!(token, Token::Blank) {
            if statements.len() == MAX_STATEMENTS {
                return Err(Problem::syntax(offset, format!("a step may have at most {MAX_STATEMENTS} statements")));
            }
            let (start, statement) =
                open.get_or_insert((offset, Statement { text: "", line, column, placeholders: Vec::new() }));
            statement.text = &source[*start..end];
            match token {
                Token::Placeholder(number) => statement.placeholders.push(Placeholder { number, end }),
                Token::Semicolon => statements.extend(open.take().map(|(_, statement)| statement)),
                Token::Blank | Token::Other => {}
            }
        }
        for character in source[offset..end].chars() {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        offset = end;
    }
    statements.extend(open.map(|(_, statement)| statement));
    Ok(statements)
}

/// The token that `text` starts with, and its length in bytes.
fn first_token(text: &str) -> Result<(Token, usize), String> {
    let closed = |length: Option<usize>, what: &str| {
        length.map(|length| (Token::Other, length)).ok_or_else(|| format!("this {what} is never closed"))
    };
    match text.as_bytes() {
        [b';', ..] => Ok((Token::Semicolon, 1)),
        [b'-', b'-', ..] => Ok((Token::Blank, text.find(['\n', '\r']).unwrap_or(text.len()))),
        [b'/', b'*', ..] => closed(comment_length(text), "comment"),
        [b'\'', ..] => closed(quoted_length(text, false), "string"),
        [b'e' | b'E', b'\'', ..] => closed(quoted_length(&text[1..], true).map(|length| length + 1), "string"),
        [b'"', ..] => closed(quoted_length(text, false), "quoted name"),
        [b'$', b'0'..=b'9', ..] => {
            let (digits, _) = split_run(&text[1..], |character| character.is_ascii_digit());
            let number = digits.parse().ok().filter(|number| (1..=MAX_PLACEHOLDER).contains(number));
            let number = number.ok_or_else(|| format!("parameters go from $1 to ${MAX_PLACEHOLDER}"))?;
            Ok((Token::Placeholder(number), 1 + digits.len()))
        }
        [b'$', ..] => match split_run(&text[1..], is_in_name) {
            (tag, rest) if rest.starts_with('$') => {
                let (quote, body) = text.split_at(tag.len() + 2);
                closed(body.find(quote).map(|length| length + 2 * quote.len()), "string")
            }
            _ => Ok((Token::Other, 1)),
        },
        [first, ..] if first.is_ascii_whitespace() => Ok((Token::Blank, 1)),
        _ if text.starts_with(is_in_name) => {
            Ok((Token::Other, split_run(text, |character| is_in_name(character) || character == '$').0.len()))
        }
        _ => Ok((Token::Other, 1)),
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || !character.is_ascii()
}

/// Of the text between the quote that `text` starts with and the one that closes it, with both.
fn quoted_length(text: &str, has_escapes: bool) -> Option<usize> {
    let (quote, mut rest) = text.as_bytes().split_first()?;
    loop {
        rest = match rest {
            [] => return None,
            [b'\\', _, after @ ..] if has_escapes => after,
            [first, second, after @ ..] if first == quote && second == quote => after,
            [first, after @ ..] if first == quote => return Some(text.len() - after.len()),
            [_, after @ ..] => after,
        };
    }
}

/// Comments nest.
fn comment_length(text: &str) -> Option<usize> {
    let (mut rest, mut depth) = (text.as_bytes(), 0_usize);
    loop {
        (rest, depth) = match rest {
            [] => return None,
            [b'*', b'/', after @ ..] if depth == 1 => return Some(text.len() - after.len()),
            [b'*', b'/', after @ ..] => (after, depth - 1),
            [b'/', b'*', after @ ..] => (after, depth + 1),
            [_, after @ ..] => (after, depth),
        };
    }
}
