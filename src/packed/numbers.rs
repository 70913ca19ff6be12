//! The numbers in a revision's `details`, which are mostly its clock.
//!
//! Nearly all of them follow from the revision before and the time that has passed. Each has a [`Formula`] that says how,
//! and that is stored only when it is not the one that held last time. So this needs to know nothing of how a clock works.

use std::fmt::Write;

use super::streams::{Input, Output, difference_code};
use super::{Damaged, Result};

/// Stands for a number in a template.
const PLACEHOLDER: char = '#';
const MOST_NUMBERS: usize = 32;

/// Splits a text into its template and its numbers.
pub(super) fn split(text: &str) -> Option<(String, Vec<i64>)> {
    let mut template = String::with_capacity(text.len());
    let mut numbers = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(|letter: char| letter.is_ascii_digit()) {
        let (before, from_digits) = rest.split_at(start);
        let length = from_digits.bytes().take_while(u8::is_ascii_digit).count();
        let (digits, after) = from_digits.split_at(length);
        template.push_str(before);
        template.push(PLACEHOLDER);
        numbers.push(digits.parse().ok()?);
        rest = after;
    }
    Some((template + rest, numbers))
}

pub(super) fn join(template: &str, numbers: &[i64]) -> String {
    let mut text = String::with_capacity(template.len() + 6 * numbers.len());
    let mut numbers = numbers.iter();
    for part in template.split(PLACEHOLDER) {
        text.push_str(part);
        if let Some(number) = numbers.next() {
            let _ = write!(text, "{number}");
        }
    }
    text
}

/// A number is `plus - minus + constant`.
#[derive(Clone, Copy)]
struct Formula {
    plus: Term,
    minus: Term,
    constant: i64,
}

#[derive(Clone, Copy)]
enum Term {
    Zero,
    /// The milliseconds since the revision before.
    Elapsed,
    /// The number in this place of the revision before.
    Before(u8),
    /// The number in this place of the same revision. It is a later place, since numbers are worked out last to first.
    Beside(u8),
}

/// What a formula can draw on.
#[derive(Clone, Copy)]
pub(super) struct Past<'a> {
    pub(super) numbers: &'a [i64],
    pub(super) elapsed_millis: i64,
}

/// The formulas of one template, as they last were.
pub(super) struct Formulas(Vec<Formula>);

impl Term {
    fn value(self, past: Past<'_>, own: &[i64]) -> i64 {
        let at = |numbers: &[i64], place: u8| numbers.get(usize::from(place)).copied().unwrap_or(0);
        match self {
            Self::Zero => 0,
            Self::Elapsed => past.elapsed_millis,
            Self::Before(place) => at(past.numbers, place),
            Self::Beside(place) => at(own, place),
        }
    }

    const fn code(self) -> u8 {
        match self {
            Self::Zero => 0,
            Self::Elapsed => 1,
            Self::Before(place) => 2 + 2 * place,
            Self::Beside(place) => 3 + 2 * place,
        }
    }

    const fn of_code(code: u8) -> Self {
        match code {
            0 => Self::Zero,
            1 => Self::Elapsed,
            _ if code.is_multiple_of(2) => Self::Before(code / 2 - 1),
            _ => Self::Beside(code / 2 - 1),
        }
    }
}

impl Formula {
    fn value(self, past: Past<'_>, own: &[i64]) -> i64 {
        self.plus.value(past, own).wrapping_sub(self.minus.value(past, own)).wrapping_add(self.constant)
    }

    /// The formula for the number at `place` whose constant is the shortest to write. That one is the most likely to be
    /// the real cause, and so to hold next time too.
    fn find(place: u8, past: Past<'_>, own: &[i64]) -> Option<Self> {
        let before = (0..past.numbers.len() as u8).map(Term::Before);
        let beside = (place + 1..own.len() as u8).map(Term::Beside);
        let pluses = [Term::Zero, Term::Elapsed].into_iter().chain(before).chain(beside);
        let fitted = |plus, minus| {
            let without_constant = Self { plus, minus, constant: 0 }.value(past, own);
            Self { plus, minus, constant: own[usize::from(place)].wrapping_sub(without_constant) }
        };
        let minuses = [Term::Zero, Term::Beside(place + 1), Term::Elapsed];
        let all = minuses.into_iter().flat_map(|minus| pluses.clone().map(move |plus| fitted(plus, minus)));
        all.min_by_key(|formula| difference_code(formula.constant))
    }
}

impl Formulas {
    /// At first, each number is taken to be as it was in the revision before.
    pub(super) fn of(template: &str) -> Result<Self> {
        let count =
            Some(template.matches(PLACEHOLDER).count()).filter(|count| *count <= MOST_NUMBERS).ok_or(Damaged)?;
        let unchanged = |place| Formula { plus: Term::Before(place), minus: Term::Zero, constant: 0 };
        Ok(Self((0..count as u8).map(unchanged).collect()))
    }

    /// Replaces those that do not give `numbers`, and writes the new ones. Returns whether there were any.
    pub(super) fn write_changes(&mut self, numbers: &[i64], past: Past<'_>, out: &mut Output) -> bool {
        let mut changed = Vec::new();
        for ((place, formula), number) in (0..).zip(&mut self.0).zip(numbers) {
            if formula.value(past, numbers) != *number
                && let Some(found) = Formula::find(place, past, numbers)
            {
                *formula = found;
                changed.push((place, found));
            }
        }
        if !changed.is_empty() {
            out.count(changed.len());
        }
        for (place, formula) in &changed {
            out.bytes(&[*place, formula.plus.code(), formula.minus.code()]);
            out.difference(formula.constant);
        }
        !changed.is_empty()
    }

    pub(super) fn read_changes(&mut self, input: &mut Input<'_>) -> Result<()> {
        for _ in 0..input.number::<u8>()? {
            let formula = self.0.get_mut(usize::from(input.byte()?)).ok_or(Damaged)?;
            formula.plus = Term::of_code(input.byte()?);
            formula.minus = Term::of_code(input.byte()?);
            formula.constant = input.difference()?;
        }
        Ok(())
    }

    pub(super) fn work_out(&self, past: Past<'_>, numbers: &mut Vec<i64>) {
        numbers.clear();
        numbers.resize(self.0.len(), 0);
        for (place, formula) in self.0.iter().enumerate().rev() {
            numbers[place] = formula.value(past, numbers);
        }
    }
}
