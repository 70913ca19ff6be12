//! Cuts PGN into tokens. It skips space and markup, and also comments and NAGs unless they are wanted.

use super::comment::{self, Overrun};
use super::markup::{self, Markup};
use super::numbering::MoveNumber;
use super::prose::Prose;
use super::result;
use super::source::{Location, NeedMore, Source};
use super::tag_pair::{self, TagPair};
use crate::text::is_blank;

/// A longer symbol is cut into pieces. No move is this long, so the first piece is already a fault.
const SYMBOL_BYTES: usize = 128;
/// A longer game is invalid, so no more of a comment than this needs to be kept.
pub(super) const MAX_GAME_BYTES: usize = 4 << 20;
const CLOSING_COMMENT_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub(super) enum Token {
    Tag(TagPair),
    /// A move number; `is_first` for White's `1.`.
    Number {
        number: MoveNumber,
        is_first: bool,
    },
    /// Digits with no point after them. Only the game can tell whether they are a move number.
    Digits(MoveNumber),
    Symbol,
    Open,
    Close,
    /// A comment, whose text is in [`Lexer::comment`]. One that may overrun is a token even if comments are skipped.
    Comment,
    Nag,
    /// Markup that goes round whole games.
    Wrapper,
    UnclosedComment(Location),
    EndOfFile,
}

#[derive(Clone, Copy)]
enum Inside {
    Nothing,
    /// A comment in braces. The place of the opening brace is saved when that text may be dropped from memory.
    Comment(Option<Location>),
    LineComment,
    IgnoredLine,
    /// A line of a title or a signature.
    Prose,
}

/// What a reader keeps of a game's comments, NAGs and variations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Annotations {
    Skipped,
    Clocks,
    Tree,
    /// A tree for a game that has any but its moves' clocks, and else those clocks.
    TreeIfAnnotated,
}

impl Annotations {
    pub(super) const fn may_need_tree(self) -> bool {
        matches!(self, Self::Tree | Self::TreeIfAnnotated)
    }
}

pub(super) struct Lexer {
    pub(super) source: Source,
    inside: Inside,
    token_start: usize,
    /// The line breaks since the last token. A file starts as if after a blank line.
    line_breaks: u32,
    /// The line breaks before the current token: 1 if it is first on its line, and more after a blank line.
    pub(super) breaks_before: u32,
    pub(super) annotations: Annotations,
    pub(super) comment: String,
    pub(super) overrun: Option<Overrun>,
    pub(super) prose: Prose,
}

/// The ASCII bytes that may continue a symbol. Other bytes are decided by [`Lexer::any_symbol_end`].
static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = b'!';
    while byte < 0x80 {
        table[byte as usize] =
            !matches!(byte, b'{' | b'}' | b'(' | b')' | b'[' | b';' | b'$' | b'*' | b'<' | b'`' | b'&' | b',');
        byte += 1;
    }
    table
};

impl Lexer {
    pub(super) fn new() -> Self {
        Self {
            source: Source::new(),
            inside: Inside::Nothing,
            token_start: 0,
            line_breaks: 2,
            breaks_before: 0,
            annotations: Annotations::Skipped,
            comment: String::new(),
            overrun: None,
            prose: Prose::default(),
        }
    }

    /// Whether comments and NAGs are tokens.
    #[inline(always)]
    pub(super) const fn gives_annotations(&self) -> bool {
        !matches!(self.annotations, Annotations::Skipped)
    }

    /// The current token as written.
    #[inline]
    pub(super) fn text(&self) -> &str {
        self.source.slice(self.token_start, self.source.cursor)
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        self.source.text.as_bytes().get(self.token_start..self.source.cursor).unwrap_or_default()
    }

    pub(super) fn location(&self) -> Location {
        self.source.locate(self.token_start)
    }

    /// Whether it is in no comment, and in no line that is being skipped.
    #[cfg(feature = "server")]
    pub(super) const fn is_outside_text(&self) -> bool {
        matches!(self.inside, Inside::Nothing)
    }

    pub(super) fn ignore_rest_of_line(&mut self) {
        self.inside = Inside::IgnoredLine;
    }

    pub(super) fn add_token_to_prose(&mut self) {
        self.prose.add(self.source.slice(self.token_start, self.source.cursor));
    }

    /// Makes the lexer add the rest of the line to [`Self::prose`], up to any tag or markup in it.
    pub(super) fn read_line_as_prose(&mut self) {
        self.inside = Inside::Prose;
    }

    /// Ends the current token after `length` bytes. The rest is read again.
    pub(super) fn cut_token(&mut self, length: usize) {
        self.source.cursor = self.token_start + length;
    }

    /// Peeks at the comment that comes next, if all of it is on this line. Otherwise it gives an empty text.
    pub(super) fn comment_on_this_line(&self) -> Result<&str, NeedMore> {
        let brace = self.source.skip(self.source.cursor, SYMBOL_BYTES, |byte| byte == b' ')?;
        if self.source.byte(brace)? != Some(b'{') {
            return Ok("");
        }
        let end = self.source.find(brace, CLOSING_COMMENT_BYTES, |bytes| memchr::memchr2(b'}', b'\n', bytes))?;
        Ok(end.and_then(|end| self.source.slice(brace + 1, end + 1).strip_suffix('}')).unwrap_or_default())
    }

    /// Whether the next token is a symbol that starts with a letter or `@`, with nothing but space before it.
    pub(super) fn is_before_word(&self) -> Result<bool, NeedMore> {
        let start = self.source.skip(self.source.cursor, SYMBOL_BYTES, |byte| byte.is_ascii_whitespace())?;
        Ok(self.source.byte(start)?.is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'@'))
    }

    /// Peeks at the word that comes next, with nothing but space before it.
    pub(super) fn word_ahead(&self) -> Result<&str, NeedMore> {
        let start = self.source.skip(self.source.cursor, SYMBOL_BYTES, |byte| byte.is_ascii_whitespace())?;
        Ok(self.source.slice(start, self.symbol_end(start)?))
    }

    #[inline]
    pub(super) fn next(&mut self) -> Result<Token, NeedMore> {
        let token = self.scan()?;
        // The token after a wrapper counts as the first on its line.
        self.breaks_before = std::mem::replace(&mut self.line_breaks, matches!(token, Token::Wrapper).into());
        Ok(token)
    }

    #[inline]
    fn scan(&mut self) -> Result<Token, NeedMore> {
        if !matches!(self.inside, Inside::Nothing)
            && let Some(token) = self.leave()?
        {
            return Ok(token);
        }
        loop {
            // Most tokens follow one space, and a jump on each byte's kind is hard to predict.
            let start =
                self.source.cursor + usize::from(self.source.text.as_bytes().get(self.source.cursor) == Some(&b' '));
            self.source.cursor = start;
            self.token_start = start;
            let Some(byte) = self.source.byte(start)? else { return Ok(Token::EndOfFile) };
            if byte.is_ascii_alphabetic() {
                self.source.cursor = self.symbol_end(start + 1)?;
                return Ok(Token::Symbol);
            }
            let (token, end) = match byte {
                // Ctrl-Z ends old DOS files.
                b' ' | b'\t' | b'.' | b',' | 0x0b | 0x0c | 0x1a => (None, start + 1),
                b'\n' => {
                    self.line_breaks = self.line_breaks.saturating_add(1);
                    (None, start + 1)
                }
                b'{' => (self.enter(Inside::Comment(None))?, self.source.cursor),
                b';' => (self.enter(Inside::LineComment)?, self.source.cursor),
                b'%' if self.line_breaks > 0 => (self.enter(Inside::IgnoredLine)?, self.source.cursor),
                b'(' => (Some(Token::Open), start + 1),
                b')' => (Some(Token::Close), start + 1),
                b'[' => match tag_pair::read(&self.source, start)? {
                    Some(tag) => (Some(Token::Tag(tag.clone())), tag.end),
                    None => self.markup_or_word(start)?,
                },
                b'<' | b'`' | b'&' => self.markup_or_word(start)?,
                // Mail marks a quoted line with this sign.
                b'>' if self.line_breaks > 0 => (None, start + 1),
                b'$' => match self.digits_end(start + 1)? {
                    end if end == start + 1 => (Some(Token::Symbol), end),
                    end if self.gives_annotations() => (Some(Token::Nag), end),
                    end => {
                        self.line_breaks = 0;
                        (None, end)
                    }
                },
                b'*' => (Some(Token::Symbol), self.source.skip(start, SYMBOL_BYTES, |byte| byte == b'*')?),
                b'0'..=b'9' => self.number_or_word(start)?,
                0x80.. if let Some(filler) = self.filler_at(start) => (None, start + filler.len_utf8()),
                0x80.. if let Some(end) = result::end(&self.source, start)? => (Some(Token::Symbol), end),
                0x80.. => (Some(Token::Symbol), self.symbol_end(start)?),
                _ => (Some(Token::Symbol), self.symbol_end(start + 1)?),
            };
            self.source.cursor = end;
            if let Some(token) = token {
                return Ok(token);
            }
        }
    }

    #[inline]
    fn enter(&mut self, inside: Inside) -> Result<Option<Token>, NeedMore> {
        self.inside = inside;
        self.comment.clear();
        self.overrun = matches!(inside, Inside::LineComment).then_some(Overrun::Semicolon);
        self.source.cursor += 1;
        self.leave()
    }

    /// Moves past the comment or the line that the cursor is in, if any.
    #[inline]
    fn leave(&mut self) -> Result<Option<Token>, NeedMore> {
        let start = self.source.cursor;
        let token = match self.inside {
            Inside::Nothing => return Ok(None),
            Inside::Comment(opened) => match comment::skip(&mut self.source, &mut self.overrun) {
                Ok(true) => self.keep_comment(start, self.source.cursor - 1),
                Ok(false) => Some(Token::UnclosedComment(opened.unwrap_or_else(|| self.location()))),
                Err(NeedMore) => {
                    // Only the rest of the comment can show whether this part is needed.
                    self.add_to_comment(start, self.source.cursor);
                    self.inside = Inside::Comment(Some(opened.unwrap_or_else(|| self.location())));
                    return Err(NeedMore);
                }
            },
            Inside::LineComment | Inside::IgnoredLine => {
                let line_break = self.source.find(start, usize::MAX, |bytes| memchr::memchr(b'\n', bytes));
                self.source.cursor = if let Ok(Some(offset)) = line_break { offset } else { self.source.text.len() };
                let is_comment = matches!(self.inside, Inside::LineComment);
                let token = is_comment.then(|| self.keep_comment(start, self.source.cursor)).flatten();
                line_break?;
                token
            }
            Inside::Prose => self.leave_prose().map(|()| None)?,
        };
        self.inside = Inside::Nothing;
        self.line_breaks = 0;
        self.token_start = self.source.cursor;
        Ok(token)
    }

    #[inline]
    fn keep_comment(&mut self, start: usize, end: usize) -> Option<Token> {
        if !self.gives_annotations() && self.overrun.is_none() {
            return None;
        }
        self.add_to_comment(start, end);
        Some(Token::Comment)
    }

    #[inline]
    fn add_to_comment(&mut self, start: usize, end: usize) {
        if self.comment.len() <= MAX_GAME_BYTES {
            self.comment.push_str(self.source.slice(start, end));
        }
    }

    #[cold]
    fn leave_prose(&mut self) -> Result<(), NeedMore> {
        loop {
            let start = self.source.cursor;
            self.source.cursor = match self.source.byte(start)? {
                None | Some(b'\n') => return Ok(()),
                Some(..=b' ') => start + 1,
                Some(b'[') if tag_pair::opening(&self.source, start)?.is_some() => return Ok(()),
                Some(_) if let Some((markup, end)) = markup::read(&self.source, start)? => match markup {
                    Markup::Space => end,
                    _ => return Ok(()),
                },
                Some(_) => {
                    let end =
                        self.source.skip(start + 1, SYMBOL_BYTES, |byte| byte > b' ' && !b"<[`&".contains(&byte))?;
                    let end = self.source.text.ceil_char_boundary(end);
                    self.prose.add(self.source.slice(start, end));
                    end
                }
            };
        }
    }

    #[cold]
    fn markup_or_word(&mut self, start: usize) -> Result<(Option<Token>, usize), NeedMore> {
        Ok(match markup::read(&self.source, start)? {
            None => (Some(Token::Symbol), self.symbol_end(start + 1)?),
            Some((Markup::Space, end)) => (None, end),
            Some((Markup::LineBreak, end)) => {
                // Most pages have a real line break after the element, which must not count twice.
                let is_doubled = self.source.byte(end)? == Some(b'\n');
                self.line_breaks = self.line_breaks.saturating_add((!is_doubled).into());
                (None, end)
            }
            Some((Markup::Wrapper, end)) => (Some(Token::Wrapper), end),
        })
    }

    /// The space or ellipsis beyond ASCII that starts at `offset`, if one does.
    fn filler_at(&self, offset: usize) -> Option<char> {
        self.source.text.get(offset..)?.chars().next().filter(|letter| is_blank(*letter) || *letter == '…')
    }

    #[inline]
    fn digits_end(&self, start: usize) -> Result<usize, NeedMore> {
        self.source.skip(start, SYMBOL_BYTES, |byte| byte.is_ascii_digit())
    }

    #[inline]
    fn number_or_word(&self, start: usize) -> Result<(Option<Token>, usize), NeedMore> {
        let digits_end = self.digits_end(start)?;
        let digits = self.source.text.as_bytes().get(start..digits_end).unwrap_or_default();
        if matches!(digits, b"0" | b"1")
            && let Some(end) = result::end(&self.source, start)?
        {
            return Ok((Some(Token::Symbol), end));
        }
        // Castling and the null move, as they are typed in zeros.
        if matches!(digits, b"00" | b"000" | b"0000") {
            return Ok((Some(Token::Symbol), self.symbol_end(digits_end)?));
        }
        let number = MoveNumber::read(digits, &self.source, digits_end)?;
        if self.source.byte(digits_end)? == Some(b'.') {
            let end = self.source.skip(digits_end, SYMBOL_BYTES, |byte| byte == b'.')?;
            return Ok((Some(Token::Number { number, is_first: digits == b"1" && end == digits_end + 1 }), end));
        }
        // The zeros of `1,000` in a title are not castling.
        let thousands = self.source.end_of_any(digits_end, &[",000"])?;
        let end = self.symbol_end(thousands.unwrap_or(digits_end))?;
        Ok((Some(if end == digits_end { Token::Digits(number) } else { Token::Symbol }), end))
    }

    #[inline(always)]
    fn symbol_end(&self, start: usize) -> Result<usize, NeedMore> {
        // Most words end at a space within a few bytes. Finding it takes no branch on the symbol's length.
        if let Some(next) = self.source.text.as_bytes().get(start..).and_then(<[u8]>::first_chunk::<8>) {
            let stops =
                next.iter().rev().fold(1_u32, |stops, byte| stops << 1 | u32::from(!IN_WORD[usize::from(*byte)]));
            let length = stops.trailing_zeros() as usize;
            if next.get(length).is_some_and(|stop| *stop <= b' ') {
                return Ok(start + length);
            }
        }
        self.any_symbol_end(start)
    }

    #[inline(never)]
    fn any_symbol_end(&self, start: usize) -> Result<usize, NeedMore> {
        let mut end = start;
        while end - start < SYMBOL_BYTES {
            match self.source.byte(end)? {
                Some(byte) if IN_WORD[usize::from(byte)] => end += 1,
                Some(0x80..) if self.filler_at(end).is_none() => end = self.source.text.ceil_char_boundary(end + 1),
                Some(b',') if self.is_half_point(end)? => end += 1,
                Some(b'(') if self.is_bracketed_promotion(end)? => end += 3,
                _ => break,
            }
        }
        Ok(end)
    }

    /// Whether the comma at `offset` is that of the score `0,5`.
    fn is_half_point(&self, offset: usize) -> Result<bool, NeedMore> {
        Ok(self.source.slice(0, offset).ends_with('0') && self.source.byte(offset + 1)? == Some(b'5'))
    }

    /// Whether the `(` at `offset` opens the `(Q)` of `e8(Q)`, not a variation.
    fn is_bracketed_promotion(&self, offset: usize) -> Result<bool, NeedMore> {
        let names_piece = self.source.byte(offset + 1)?.is_some_and(|letter| b"QRBNKqrbnk".contains(&letter));
        Ok(names_piece && self.source.byte(offset + 2)? == Some(b')'))
    }
}
