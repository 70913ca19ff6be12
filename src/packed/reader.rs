//! Reads what `writer.rs` wrote. Any bytes at all give either revisions or [`Damaged`], in bounded time and memory.

use super::diagram::Counters;
use super::moves::Move;
use super::numbers::{Formulas, Past};
use super::state::{Shape, State, TRACE_ID_BYTES, flag};
use super::streams::{self, Input, Streams};
use super::{Damaged, REVISIONS_A_SEGMENT, Result};

/// More than the repetition window of any revision.
const MOST_WINDOW_MOVES: usize = 256;

struct Reader<'a> {
    state: State,
    input: Streams<Input<'a>>,
    /// Those of the revision that is being read.
    flags: u16,
    /// The numbers of the revision before. Its buffer and the state's take turns.
    past_numbers: Vec<i64>,
}

/// Shows `visit` each revision of a segment in turn. On an error, what it has been shown must not be used.
pub(crate) fn unpack(segment: &[u8], mut visit: impl FnMut(&State)) -> Result<()> {
    let mut inflated = Vec::new();
    let input = streams::open(segment, &mut inflated)?;
    let mut reader = Reader { state: State::default(), input, flags: 0, past_numbers: Vec::new() };
    let count =
        Some(reader.input.shapes.len()).filter(|count| (1..=REVISIONS_A_SEGMENT).contains(count)).ok_or(Damaged)?;
    let first: i32 = reader.input.numbers.number()?;
    for number in first..first.checked_add(count as i32).ok_or(Damaged)? {
        reader.state.number = number;
        reader.flags = reader.input.flags.number()?;
        reader.shape()?;
        reader.time_and_numbers()?;
        reader.trace_id()?;
        reader.added_moves()?;
        reader.window()?;
        reader.base()?;
        visit(&reader.state);
    }
    Ok(())
}

impl Reader<'_> {
    const fn has(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }

    fn shape(&mut self) -> Result<()> {
        let Streams { shapes, texts, numbers, .. } = &mut self.input;
        self.state.shape = shapes.byte()?.into();
        if self.state.shape == self.state.shapes.len() {
            let shape = Shape {
                kind: texts.text()?,
                player: texts.text()?,
                caller: texts.text()?,
                result: texts.text()?,
                ending: texts.text()?,
                template: texts.text()?,
                claim_draw: numbers.byte()? != 0,
                has_trace_id: numbers.byte()? != 0,
            };
            let formulas = Formulas::of(&shape.template)?;
            self.state.shapes.push((shape, formulas));
        }
        if self.state.shape < self.state.shapes.len() { Ok(()) } else { Err(Damaged) }
    }

    fn time_and_numbers(&mut self) -> Result<()> {
        let elapsed = self.input.noise.duration()?;
        self.state.time = self.state.time.wrapping_add(elapsed);
        let have_changed = self.has(flag::NEW_FORMULAS);
        let (_, formulas) = &mut self.state.shapes[self.state.shape];
        if have_changed {
            formulas.read_changes(&mut self.input.numbers)?;
        }
        std::mem::swap(&mut self.past_numbers, &mut self.state.numbers);
        let past = Past { numbers: &self.past_numbers, elapsed_millis: elapsed / 1000 };
        formulas.work_out(past, &mut self.state.numbers);
        Ok(())
    }

    fn trace_id(&mut self) -> Result<()> {
        let (shape, _) = &self.state.shapes[self.state.shape];
        if shape.has_trace_id {
            self.state.trace_id.copy_from_slice(self.input.noise.bytes(TRACE_ID_BYTES)?);
        }
        Ok(())
    }

    fn added_moves(&mut self) -> Result<()> {
        let count: u16 = if self.has(flag::NOT_ONE_MOVE) { self.input.numbers.number()? } else { 1 };
        self.state.added.clear();
        // Each move takes two bytes or more.
        let room = usize::from(count).min(self.input.squares.len() / 2);
        self.state.added.reserve(room);
        self.state.window.reserve(room);
        for _ in 0..count {
            let played = Move::read(&mut self.state.clocks, &mut self.input)?;
            self.state.added.push(played);
            self.state.window.push(played.without_clock());
        }
        let jump = if self.has(flag::OTHER_PLY) { self.input.numbers.difference()? } else { 0 };
        let ply = jump.saturating_add(i64::from(self.state.ply) + i64::from(count));
        self.state.ply = ply.try_into().map_err(|_| Damaged)?;
        Ok(())
    }

    fn window(&mut self) -> Result<()> {
        if self.has(flag::WINDOW_CUT) {
            self.state.advance_base(self.state.window.len().saturating_sub(1));
        } else if self.has(flag::OTHER_WINDOW) {
            let advanced = Some(self.input.numbers.number()?).filter(|count| *count <= self.state.window.len());
            self.state.advance_base(advanced.ok_or(Damaged)?);
            self.state.window.truncate(self.input.numbers.number()?);
            for _ in 0..self.input.numbers.number::<u8>()? {
                self.state.window.push(Move::read(&mut self.state.clocks, &mut self.input)?);
            }
        }
        if self.state.window.len() <= MOST_WINDOW_MOVES { Ok(()) } else { Err(Damaged) }
    }

    fn base(&mut self) -> Result<()> {
        let flags = self.flags;
        let base = &mut self.state.base;
        let Streams { texts, squares, numbers, .. } = &mut self.input;
        if flags & flag::OTHER_LETTERS != 0 {
            for _ in 0..numbers.number::<u8>()? {
                let letter = base.letters.get_mut(usize::from(squares.byte()?)).ok_or(Damaged)?;
                *letter = squares.byte()?;
            }
        }
        for (flag, text) in [(flag::OTHER_POCKETS, &mut base.pockets), (flag::OTHER_RIGHTS, &mut base.rights)] {
            if flags & flag != 0 {
                *text = texts.text()?;
            }
        }
        if flags & flag::OTHER_COUNTERS != 0 {
            let is_black_to_move = numbers.byte()? != 0;
            base.counters = Counters { is_black_to_move, halfmoves: numbers.number()?, move_number: numbers.number()? };
        }
        Ok(())
    }
}
