//! `stone`: the puzzle's text form, which is `KING STONE N` and then N steps.

use std::io::IsTerminal;
use std::path::Path;

use crate::client::lines::{self, LineReader};
use crate::client::{Client, Failure, Result, Verdict};
use crate::proto::PushStoneRequest;
use crate::text::{excerpt, is_blank, quoted};

const MAX_STEPS: usize = 100_000;
const MAX_TITLE_LINES: usize = 20;
const FORM: &str = "the puzzle starts with KING STONE N, such as A1 A2 5";

pub(in crate::client) async fn solve(client: &Client, file: &Path) -> Result {
    let response = client.server.rules().push_stone(read(file)?).await?.into_inner();
    client.out.response(&response, || format!("{}\n{}", response.king, response.stone).to_ascii_uppercase())?;
    Ok(Verdict::Yes)
}

fn words(line: &str) -> Vec<&str> {
    let is_gap = |letter| is_blank(letter) || matches!(letter, ',' | ';' | '"' | '\x1a');
    line.split('#').next().unwrap_or_default().split(is_gap).filter(|word| !word.is_empty()).collect()
}

/// Checks only the form of a square's name. The server says whether it is on the board.
fn is_like_square(word: &&str) -> bool {
    matches!(word.as_bytes(), [file, rank @ ..] if file.is_ascii_alphabetic() && !rank.is_empty() && rank.iter().all(u8::is_ascii_digit))
}

fn read(file: &Path) -> Result<PushStoneRequest> {
    let wrong = |line: usize, cause: &str| Failure::Input(format!("{}:{line}: {cause}", lines::name(file)));
    let is_typed = lines::is_standard_input(file) && std::io::stdin().is_terminal();
    let mut all = Vec::new();
    let mut count = None;
    let mut titles = 0;
    let mut first_line = None;
    for (number, line) in (1..).zip(LineReader::open(file)?) {
        let line = line.map_err(|error| lines::unreadable(file, error))?;
        let words = words(&line);
        if words.is_empty() {
            continue;
        }
        let first_line = *first_line.get_or_insert(number);
        if all.is_empty() && !words.iter().take(2).all(is_like_square) {
            titles += 1;
            if titles > MAX_TITLE_LINES {
                return Err(wrong(first_line, FORM));
            }
            continue;
        }
        all.extend(words.into_iter().map(excerpt));
        if let (None, Some(word)) = (count, all.get(2)) {
            count = Some(step_count(word).map_err(|cause| wrong(number, &cause))?);
        }
        match count {
            Some(count) if all.len() > 3 + count => {
                return Err(wrong(number, &format!("there are more steps than the {count} announced")));
            }
            // Someone typing should not have to end the input.
            Some(count) if is_typed && all.len() == 3 + count => break,
            _ => {}
        }
    }
    match (all.as_slice(), count) {
        ([king, stone, _, steps @ ..], Some(count)) if steps.len() == count => {
            Ok(PushStoneRequest { king: king.clone(), stone: stone.clone(), steps: steps.to_vec() })
        }
        ([_, _, _, steps @ ..], Some(count)) => {
            Err(lines::unreadable(file, format_args!("it announces {count} steps, and ends after {}", steps.len())))
        }
        _ => Err(wrong(first_line.unwrap_or(1), FORM)),
    }
}

fn step_count(word: &str) -> std::result::Result<usize, String> {
    match word.parse() {
        Ok(count) if count <= MAX_STEPS => Ok(count),
        _ if word.bytes().all(|byte| byte.is_ascii_digit()) => {
            Err(format!("{word} steps are more than the limit of {MAX_STEPS}"))
        }
        _ => Err(format!("{} is not a number of steps; {FORM}", quoted(word))),
    }
}
