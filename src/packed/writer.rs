//! Writes each revision as its difference from the one before. `reader.rs` has the same steps, in the same order.

use super::diagram::Diagram;
use super::moves::{self, Move};
use super::numbers::{self, Formulas, Past};
use super::state::{Shape, State, flag};
use super::streams::{Output, Streams};
use super::{FrozenRow, WholeRevision};

#[derive(Default)]
struct Writer {
    state: State,
    out: Streams<Output>,
    /// Those of the revision that is being written.
    flags: u16,
}

pub(super) fn write(revisions: &[WholeRevision]) -> Option<Vec<u8>> {
    let mut writer = Writer::default();
    writer.out.numbers.number(revisions.first()?.row.number.try_into().ok()?);
    for WholeRevision { row, moves } in revisions {
        let (template, numbers) = numbers::split(&row.details)?;
        writer.shape(row, template)?;
        writer.time_and_numbers(row.time, numbers);
        writer.trace_id(&row.trace_id)?;
        writer.added_moves(&moves::parse(moves)?, row.ply);
        writer.window(&moves::parse(&row.window_moves)?);
        writer.base(Diagram::parse(&row.base_fen)?);
        writer.out.flags.number(std::mem::take(&mut writer.flags).into());
    }
    writer.out.into_segment()
}

impl Writer {
    /// Sets `flag` if it `applies`, and returns that.
    fn flag_if(&mut self, flag: u16, applies: bool) -> bool {
        if applies {
            self.flags |= flag;
        }
        applies
    }

    fn shape(&mut self, row: &FrozenRow, template: String) -> Option<()> {
        let shape = Shape {
            kind: row.kind.clone(),
            player: row.player.clone(),
            caller: row.caller.clone(),
            result: row.result.clone(),
            ending: row.ending.clone(),
            template,
            claim_draw: row.claim_draw,
            has_trace_id: !row.trace_id.is_empty(),
        };
        let shapes = &mut self.state.shapes;
        self.state.shape = shapes.iter().position(|(known, _)| *known == shape).unwrap_or(shapes.len());
        self.out.shapes.bytes(&[self.state.shape.try_into().ok()?]);
        if self.state.shape == shapes.len() {
            for text in [&shape.kind, &shape.player, &shape.caller, &shape.result, &shape.ending, &shape.template] {
                self.out.texts.text(text);
            }
            self.out.numbers.bytes(&[shape.claim_draw.into(), shape.has_trace_id.into()]);
            let formulas = Formulas::of(&shape.template).ok()?;
            shapes.push((shape, formulas));
        }
        Some(())
    }

    fn time_and_numbers(&mut self, time: i64, numbers: Vec<i64>) {
        let elapsed = time.wrapping_sub(std::mem::replace(&mut self.state.time, time));
        self.out.noise.duration(elapsed);
        let past = Past { numbers: &self.state.numbers, elapsed_millis: elapsed / 1000 };
        let (_, formulas) = &mut self.state.shapes[self.state.shape];
        let have_changed = formulas.write_changes(&numbers, past, &mut self.out.numbers);
        self.flag_if(flag::NEW_FORMULAS, have_changed);
        self.state.numbers = numbers;
    }

    fn trace_id(&mut self, trace_id: &str) -> Option<()> {
        if !trace_id.is_empty() {
            self.out.noise.bytes(&u128::from_str_radix(trace_id, 16).ok()?.to_be_bytes());
        }
        Some(())
    }

    fn added_moves(&mut self, added: &[Move], ply: i32) {
        if self.flag_if(flag::NOT_ONE_MOVE, added.len() != 1) {
            self.out.numbers.count(added.len());
        }
        added.iter().for_each(|played| played.write(&mut self.state.clocks, &mut self.out));
        self.state.window.extend(added.iter().map(|played| played.without_clock()));
        let jump = i64::from(ply) - i64::from(self.state.ply) - added.len() as i64;
        if self.flag_if(flag::OTHER_PLY, jump != 0) {
            self.out.numbers.difference(jump);
        }
        self.state.ply = ply;
    }

    /// In general, some moves go into the base position, some of the rest are kept, and some new ones follow those.
    fn window(&mut self, window: &[Move]) {
        let known = &self.state.window;
        if known == window {
            return;
        }
        let (advanced, kept) = if known.ends_with(window) {
            (known.len() - window.len(), window.len())
        } else {
            (0, known.iter().zip(window).take_while(|(old, new)| old == new).count())
        };
        self.state.advance_base(advanced);
        if self.flag_if(flag::WINDOW_CUT, advanced > 0 && kept == 1) {
            return;
        }
        self.flags |= flag::OTHER_WINDOW;
        for count in [advanced, kept, window.len() - kept] {
            self.out.numbers.count(count);
        }
        for played in &window[kept..] {
            played.write(&mut self.state.clocks, &mut self.out);
        }
        self.state.window = window.to_vec();
    }

    /// Writes what the moves alone have got wrong of the base position.
    fn base(&mut self, base: Diagram) {
        let guess = std::mem::replace(&mut self.state.base, base.clone());
        if self.flag_if(flag::OTHER_LETTERS, base.letters != guess.letters) {
            let wrong =
                (0..).zip(base.letters).filter(|(square, letter)| guess.letters[usize::from(*square)] != *letter);
            self.out.numbers.count(wrong.clone().count());
            for (square, letter) in wrong {
                self.out.squares.bytes(&[square, letter]);
            }
        }
        for (flag, text, guessed) in
            [(flag::OTHER_POCKETS, &base.pockets, &guess.pockets), (flag::OTHER_RIGHTS, &base.rights, &guess.rights)]
        {
            if self.flag_if(flag, text != guessed) {
                self.out.texts.text(text);
            }
        }
        if self.flag_if(flag::OTHER_COUNTERS, base.counters != guess.counters) {
            self.out.numbers.bytes(&[base.counters.is_black_to_move.into()]);
            self.out.numbers.number(base.counters.halfmoves);
            self.out.numbers.number(base.counters.move_number);
        }
    }
}
