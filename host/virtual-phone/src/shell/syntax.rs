//! As much of `sh` as clients use: quotes, `$`, `;`, `&&`, `||` and `|`.

#[derive(Debug)]
pub(super) enum Piece {
    Literal(char),
    /// `$NAME` or `$?`.
    Variable(String),
    /// `$(…)` or backquotes.
    Command(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Link {
    #[default]
    Always,
    IfOk,
    IfFailed,
    Pipe,
}

#[derive(Debug, Default)]
pub(super) struct Command {
    /// How it follows the command before.
    pub link: Link,
    pub words: Vec<Vec<Piece>>,
}

type Chars<'a> = std::iter::Peekable<std::str::Chars<'a>>;

fn read_until(chars: &mut Chars<'_>, end: char) -> Result<String, &'static str> {
    let mut text = String::new();
    loop {
        match chars.next().ok_or("no closing quote")? {
            c if c == end => return Ok(text),
            c => text.push(c),
        }
    }
}

/// Reads a character that means the same inside double quotes and outside.
fn read_piece(c: char, chars: &mut Chars<'_>) -> Result<Piece, &'static str> {
    Ok(match c {
        '`' => Piece::Command(read_until(chars, '`')?),
        '$' if chars.next_if_eq(&'(').is_some() => Piece::Command(read_until(chars, ')')?),
        '$' if chars.next_if_eq(&'?').is_some() => Piece::Variable("?".into()),
        '$' if chars.peek().is_some_and(|next| next.is_ascii_alphanumeric()) => Piece::Variable(
            std::iter::from_fn(|| chars.next_if(|c| c.is_ascii_alphanumeric() || *c == '_'))
                .collect(),
        ),
        c => Piece::Literal(c),
    })
}

pub(super) fn parse(line: &str) -> Result<Vec<Command>, &'static str> {
    let mut commands = Vec::new();
    let mut command = Command::default();
    let mut word: Option<Vec<Piece>> = None;
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ' ' | '\t' => command.words.extend(word.take()),
            ';' | '\n' | '&' | '|' => {
                let link = match c {
                    '&' if chars.next_if_eq(&'&').is_some() => Link::IfOk,
                    '|' if chars.next_if_eq(&'|').is_some() => Link::IfFailed,
                    '|' => Link::Pipe,
                    _ => Link::Always,
                };
                command.words.extend(word.take());
                commands.push(std::mem::replace(&mut command, Command { link, words: Vec::new() }));
            }
            '(' | ')' | '<' | '>' => return Err("syntax error: unexpected operator"),
            '\'' => word
                .get_or_insert_default()
                .extend(read_until(&mut chars, '\'')?.chars().map(Piece::Literal)),
            '\\' => word.get_or_insert_default().extend(chars.next().map(Piece::Literal)),
            '"' => {
                let word = word.get_or_insert_default();
                loop {
                    match chars.next().ok_or("no closing quote")? {
                        '"' => break,
                        '\\' => word.push(Piece::Literal(
                            chars.next_if(|c| "\"\\$`".contains(*c)).unwrap_or('\\'),
                        )),
                        c => word.push(read_piece(c, &mut chars)?),
                    }
                }
            }
            c => word.get_or_insert_default().push(read_piece(c, &mut chars)?),
        }
    }
    command.words.extend(word);
    commands.push(command);
    commands.retain(|command| !command.words.is_empty());
    Ok(commands)
}
