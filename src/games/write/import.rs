//! Stores the games of a file many at a time, and each only once.
//!
//! A batch is first *sorted*: its games are looked up by their identities, and those that are new are made ready for the store.
//! Several batches can be sorted at once. They are then *stored* one after another, which keeps the file's order. The index
//! of identities settles any race, and a game that has lost one is sorted again.

use std::collections::HashMap;
use std::sync::Arc;

use super::commit::{is_stored, settle_doubt};
use super::report::report;
use super::start::compressed;
use crate::games::model::stored::identity::{Marks, known_tags};
use crate::games::model::stored::line_text;
use crate::games::whole_game::{KeyedGame, WholeGame};
use crate::games::{Author, Error, GameKeeper, Key, Labels, NewGame, Result, Snapshot};
use crate::limits::{Caller, Pace};
use crate::notation::pgn::usual_termination;
use crate::store::{Creation, Identity, Store, StoreError};

/// A valid game of a file.
pub(crate) struct Candidate {
    /// Its first revision, which has its id and its labels.
    first: Snapshot,
    kept_tags: Labels,
    moves: String,
    annotations: Option<String>,
    identity: Identity,
    /// Set if its commentary is part of its identity. An earlier release would have stored it without, and so under this one.
    bare_identity: Option<Identity>,
}

/// What has become of a candidate, with the id of the stored game.
pub(crate) enum Imported {
    Stored(String),
    Known(String),
    /// It also names the parts that differ.
    Different(String, Vec<&'static str>),
}

/// A candidate that has been looked up.
pub(crate) enum Sorted {
    Done(Imported),
    New(Box<NewImport>),
}

pub(crate) struct NewImport {
    candidate: Candidate,
    creation: Creation,
}

enum Committed {
    Stored(String),
    /// Another import has stored the same game first.
    Lost(Box<Candidate>),
}

/// Who imports, and when.
#[derive(Clone)]
pub(crate) struct Importer {
    pub(crate) author: Author,
    pub(crate) caller: Caller,
    /// The store's time when the batch was read.
    pub(crate) time: i64,
    pub(crate) pace: Pace,
}

impl Candidate {
    pub(crate) fn new(mut new: NewGame, importer: &Importer) -> Self {
        let marks = Marks::of(&new.row, &new.kept_tags, &new.moves);
        let commentary = (!marks.names_a_player()).then(|| new.commentary()).flatten();
        let identity = marks.identity(commentary);
        let bare_identity = commentary.map(|_| marks.identity(None));
        let row = std::mem::take(&mut new.row);
        let first = new.first_revision(row, importer.time, &importer.author);
        Self {
            first,
            kept_tags: new.kept_tags,
            moves: new.moves,
            annotations: new.annotations,
            identity,
            bare_identity,
        }
    }

    fn id(&self) -> &String {
        &self.first.header.row.id
    }

    fn into_new(mut self, store: &Store) -> Result<Sorted> {
        self.first.change.skew = store.skew_of(self.first.change.time);
        let revision = self.first.prepare_to_store(self.moves.clone());
        let identity = Some(self.identity.clone());
        let mut creation = store.creation(&self.first.header.row, &self.kept_tags, revision, identity);
        creation.annotations = compressed(self.annotations.as_deref())?;
        Ok(Sorted::New(Box::new(NewImport { candidate: self, creation })))
    }

    fn compared_with(&self, stored: &KeyedGame) -> Imported {
        let id = stored.id.clone();
        match stored.whole.as_ref().and_then(|whole| self.differences(whole).ok()) {
            Some(parts) if parts.is_empty() => Imported::Known(id),
            Some(parts) => Imported::Different(id, parts),
            None => Imported::Different(id, vec!["rows, which are damaged"]),
        }
    }

    fn differences(&self, stored: &WholeGame) -> Result<Vec<&'static str>> {
        let Self { first: own, moves, annotations, .. } = self;
        let WholeGame { game, line, kept_tags, .. } = stored;
        let standing = line.standing_text();
        let same_line = standing == *moves;
        let same_moves = same_line || line_text::without_clocks(&standing).eq(line_text::without_clocks(moves));
        // An export gives a game that had no `Termination` the usual one.
        let [own_termination, stored_termination] = [&own.header.setup, &game.header.setup].map(|setup| {
            setup.import.as_ref()?.termination.as_deref().map(str::trim).or(usual_termination(own.outcome))
        });
        let same_tags = own_termination == stored_termination
            && has_same_tags((&own.header.row.labels, &self.kept_tags), (&game.header.row.labels, kept_tags));
        let stored_annotations = stored.annotations()?;
        let [own_words, stored_words] =
            [annotations, &stored_annotations].map(|text| text.as_deref().unwrap_or_default().split_ascii_whitespace());
        let parts = [
            ("tags", same_tags),
            ("moves", same_moves),
            ("clocks", same_line || !same_moves),
            ("annotations", *annotations == stored_annotations || own_words.eq(stored_words)),
            ("result", own.outcome.map(|outcome| outcome.result) == game.outcome.map(|outcome| outcome.result)),
        ];
        Ok(parts.into_iter().filter(|(_, is_same)| !is_same).map(|(part, _)| part).collect())
    }
}

/// Each has its labels and its kept tags.
fn has_same_tags(one: (&Labels, &Labels), other: (&Labels, &Labels)) -> bool {
    one == other || known_tags(one.0, one.1) == known_tags(other.0, other.1)
}

impl GameKeeper {
    /// Finds out which of the candidates are there already. Gives them back in their order.
    pub(crate) async fn sort_imports(&self, candidates: Vec<Candidate>, importer: &Importer) -> Result<Vec<Sorted>> {
        let pace = importer.pace;
        let keys = self.keys_of(&candidates).await?;
        let mut unsorted: Vec<_> = keys.into_iter().zip(candidates).map(Some).collect();
        let mut sorted: Vec<Option<Sorted>> = unsorted.iter().map(|_| None).collect();

        let mut known: Vec<Key> = unsorted.iter().flatten().filter_map(|(key, _)| *key).collect();
        known.sort_unstable();
        known.dedup();
        let mut unread = known.as_slice();
        while !unread.is_empty() {
            let stored = self.whole_games(&mut unread, &importer.caller, pace).await?;
            let comparing = async move {
                let stored: HashMap<_, _> = stored.into_iter().map(|game| (game.key, game)).collect();
                for (place, slot) in unsorted.iter_mut().enumerate() {
                    let Some(stored) = slot.as_ref().and_then(|(key, _)| stored.get(key.as_ref()?)) else { continue };
                    sorted[place] = slot.take().map(|(_, candidate)| Sorted::Done(candidate.compared_with(stored)));
                    pace.yield_after(place + 1).await;
                }
                (unsorted, sorted)
            };
            (unsorted, sorted) = self.pool.run(&importer.caller, comparing).await?;
        }
        if !known.is_empty() {
            self.store.confirm().await?;
        }

        // What is left is new, or has been deleted since it was looked up.
        let store = self.store.clone();
        let packing = async move {
            for (place, slot) in unsorted.into_iter().enumerate() {
                let Some((_, candidate)) = slot else { continue };
                sorted[place] = Some(candidate.into_new(&store)?);
                pace.yield_after(place + 1).await;
            }
            Ok(sorted.into_iter().flatten().collect())
        };
        self.pool.run(&importer.caller, packing).await?
    }

    /// The key of the stored game that each candidate is, if there is one.
    async fn keys_of(&self, candidates: &[Candidate]) -> Result<Vec<Option<Key>>> {
        let identities: Vec<_> =
            candidates.iter().flat_map(|own| own.bare_identity.iter().chain([&own.identity])).collect();
        let found = self.store.identified(&identities).await?;
        let key_of = |candidate: &Candidate| {
            let bare = || found.get(candidate.bare_identity.as_ref()?).filter(|game| game.is_of_earlier_release);
            found.get(&candidate.identity).or_else(bare).map(|game| game.key)
        };
        Ok(candidates.iter().map(key_of).collect())
    }

    /// Stores those of the games that are new, in one commit unless another import gets in between.
    pub(crate) async fn store_imports(&self, mut games: Vec<Sorted>, importer: &Importer) -> Result<Vec<Imported>> {
        let mut done: Vec<Option<Imported>> = games.iter().map(|_| None).collect();
        let mut places: Vec<usize> = (0..games.len()).collect();
        while !games.is_empty() {
            let mut candidates = Vec::new();
            let mut creations = Vec::new();
            let mut new_places = Vec::new();
            for (place, game) in places.drain(..).zip(games) {
                match game {
                    Sorted::Done(imported) => done[place] = Some(imported),
                    Sorted::New(new) => {
                        new_places.push(place);
                        candidates.push(new.candidate);
                        creations.push(new.creation);
                    }
                }
            }
            let mut losers = Vec::new();
            for (place, committed) in
                new_places.into_iter().zip(self.commit_imports(candidates, creations, importer).await?)
            {
                match committed {
                    Committed::Stored(id) => done[place] = Some(Imported::Stored(id)),
                    Committed::Lost(candidate) => {
                        places.push(place);
                        losers.push(*candidate);
                    }
                }
            }
            games = if losers.is_empty() { Vec::new() } else { self.sort_imports(losers, importer).await? };
        }
        done.into_iter().collect::<Option<_>>().ok_or(Error::Damaged)
    }

    /// Gives what has become of each candidate, in their order.
    async fn commit_imports(
        &self,
        candidates: Vec<Candidate>,
        creations: Vec<Creation>,
        importer: &Importer,
    ) -> Result<Vec<Committed>> {
        let Some(witness) = candidates.first().map(|own| Arc::new(own.first.clone())) else { return Ok(Vec::new()) };
        let store = self.store.clone();
        let pool = self.pool.clone();
        let caller = importer.caller.clone();
        let report_all = |games: Vec<Candidate>| games.iter().for_each(|game| report(&game.first, false));
        let committing = async move {
            let ids = match store.import(creations).await {
                Ok(ids) => ids,
                Err(error) => {
                    if matches!(error, StoreError::Unsure(_)) {
                        settle_doubt(move || is_stored(store.clone(), witness.clone()), move || report_all(candidates));
                    }
                    return Err(error);
                }
            };
            let mut stored = Vec::with_capacity(ids.len());
            let settle = |candidate: Candidate| match ids.contains(candidate.id()) {
                true => Committed::Stored(stored.push_mut(candidate).id().clone()),
                false => Committed::Lost(Box::new(candidate)),
            };
            let committed = candidates.into_iter().map(settle).collect();
            // The next commit need not wait for so many lines of the log.
            tokio::spawn(async move { pool.run(&caller, async move { report_all(stored) }).await });
            Ok(committed)
        };
        self.wait_for(committing).await
    }
}
