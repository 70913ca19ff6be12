//! Pages through games by key, in either order.

use std::cmp::Reverse;
use std::ops::Range;

use super::{FoundGame, GameKeeper, Key, Labels, Moment, Named, Place, Result, Snapshot};
use crate::engine::{GameResult, Ruleset};
use crate::store::{Filter, Sieve};

/// With several filters, a page looks at this many candidates at most, and may come out short.
const MOST_CANDIDATES: usize = 16_384;
/// The games that ended in a span of time are read whole if they are no more than this. The index has them in order of
/// ending, so for more it is the other filters that are walked.
const MOST_ENDED: usize = 4096;
/// A page's games are read this many at a time, and no more once they are larger than any reply can be.
const GAMES_A_READ: usize = 128;
const MOST_PAGE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    Active,
    Over,
}

/// A game is listed if it meets them all.
#[derive(Clone)]
pub(crate) struct Conditions {
    pub(crate) state: Option<Activity>,
    pub(crate) labels: Labels,
    /// It must have at least one of these labels, unless the list is empty.
    pub(crate) any_labels: Vec<(String, String)>,
    /// It must have these labels too, with values that begin so.
    pub(crate) label_prefixes: Labels,
    pub(crate) ended: Option<Range<i64>>,
    pub(crate) ruleset: Option<Ruleset>,
    pub(crate) result: Option<GameResult>,
}

pub(crate) struct Page {
    /// Decoding a page of rows takes long, so it is left to the caller, who does it on the pool.
    games: Vec<FoundGame>,
    /// For showing the time that running clocks are owed. `None` if the page has no such clock.
    now: Option<Moment>,
    /// The next page holds the games after this key.
    pub(crate) next: Option<Key>,
}

impl Page {
    /// Each game's key and id, and the game as it is now unless it is damaged. They are decoded one by one.
    pub(crate) fn into_games(self) -> impl Iterator<Item = (Key, String, Result<Snapshot>)> {
        self.games.into_iter().map(move |found| {
            let key = found.key;
            let id = found.id.clone();
            let game = Snapshot::of(found).map(|game| match &self.now {
                Some(now) => game.with_time_owed(now),
                None => game,
            });
            (key, id, game)
        })
    }
}

impl GameKeeper {
    /// The keys of a page's games, in their order, and the key to go on after if there may be more.
    pub(crate) async fn matching_keys(
        &self,
        conditions: Conditions,
        place: Place,
        size: usize,
    ) -> Result<(Vec<Key>, Option<Key>)> {
        let Conditions { state, labels, any_labels, label_prefixes, ended, ruleset, result } = conditions;
        let mut filters: Vec<_> =
            labels.into_iter().map(|(name, value)| Filter::AnyLabel(vec![(name.into(), value.into())])).collect();
        filters.extend(label_prefixes.into_iter().map(|(name, start)| Filter::LabelPrefix(name.into(), start.into())));
        filters.extend(state.map(|state| if state == Activity::Active { Filter::Active } else { Filter::Over }));
        filters.extend((!any_labels.is_empty()).then_some(Filter::AnyLabel(any_labels)));
        let mut sieves = Vec::from_iter(ruleset.map(|ruleset| Sieve::Ruleset(ruleset.name())));
        sieves.extend(result.map(|result| Sieve::Result(result.name())));
        if let Some(span) = ended {
            match self.store.ended_in(&span, MOST_ENDED).await? {
                Some(few) => filters.push(few),
                None => {
                    filters.push(Filter::Over);
                    sieves.push(Sieve::EndedIn(span));
                }
            }
        }
        let (mut keys, mut next) = self.matching(filters, &sieves, place, size + 1).await?;
        if keys.len() > size {
            keys.truncate(size);
            next = keys.last().copied();
        }
        Ok((keys, next))
    }

    pub(crate) async fn list(&self, conditions: Conditions, place: Place, size: usize) -> Result<Page> {
        let state = conditions.state;
        let (keys, mut next) = self.matching_keys(conditions, place, size).await?;
        let mut games = Vec::new();
        let mut bytes = 0;
        for some in keys.chunks(GAMES_A_READ) {
            if bytes > MOST_PAGE_BYTES {
                next = games.last().map(|game: &FoundGame| game.key);
                break;
            }
            let mut found = self.store.latest_of(some).await?;
            found.sort_by_key(|game| place.order.rank(game.key));
            bytes += found.iter().flat_map(|game| &game.rows).map(|(header, _)| header.held_bytes()).sum::<usize>();
            games.extend(found);
        }
        // One may have ended since it was found.
        games.retain(|game| {
            state != Some(Activity::Active) || !game.rows.as_ref().is_ok_and(|(_, last)| last.ends_game())
        });
        let now = if games.iter().any(may_be_running) { Some(self.pulse.so_far(&self.store).await?) } else { None };
        Ok(Page { games, now, next })
    }

    /// Returns keys that match every filter and sieve, in their order, and the key to go on from if there may be more.
    ///
    /// It walks the index of the rarest filter and checks the others against what that finds.
    async fn matching(
        &self,
        mut filters: Vec<Filter>,
        sieves: &[Sieve],
        place: Place,
        wanted: usize,
    ) -> Result<(Vec<Key>, Option<Key>)> {
        if filters.is_empty() {
            filters.push(Filter::All);
        }
        let mut samples = Vec::with_capacity(filters.len());
        for filter in filters {
            samples.push((self.store.scan(&filter, place, wanted).await?, filter));
        }
        // The rarest filter is sorted last. It is the one that found the fewest keys. If several found as many as
        // were wanted, it is the one that had to go furthest to find them.
        samples.sort_by_key(|(keys, _)| (Reverse(keys.len()), keys.last().map(|last| place.order.rank(*last))));
        let Some((mut candidates, rarest)) = samples.pop() else { return Ok((Vec::new(), None)) };

        let mut found = Vec::new();
        let mut asked = wanted;
        let mut seen = 0;
        loop {
            let next = candidates.last().copied().filter(|_| candidates.len() == asked);
            seen += asked;
            for (_, other) in samples.iter().rev() {
                if !candidates.is_empty() {
                    candidates = self.store.keep(other, &candidates).await?;
                }
            }
            for sieve in sieves {
                if !candidates.is_empty() {
                    candidates = self.store.sift(sieve, &candidates).await?;
                }
            }
            place.order.sort(&mut candidates);
            found.append(&mut candidates);
            asked = (2 * asked).min(MOST_CANDIDATES.saturating_sub(seen));
            match next {
                Some(next) if found.len() < wanted && asked > 0 => {
                    candidates = self.store.scan(&rarest, Place { after: next, ..place }, asked).await?
                }
                _ => return Ok((found, next)),
            }
        }
    }
}

/// Whether the game may have a running clock, as far as its rows show without being decoded.
fn may_be_running(game: &FoundGame) -> bool {
    game.rows.as_ref().is_ok_and(|(header, last)| !header.setup.is_empty() && !last.ends_game())
}
