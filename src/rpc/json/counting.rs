//! Counts what a JSON request holds, and keeps none of it: `{"parent":1}` is some 700 bytes once it is read.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::rpc::{CallError, Method, Result};
use crate::text::excerpt;

/// A shorter request cannot come near the limits that only JSON has. Its lists are counted later, in protobuf.
const SHORT_BYTES: usize = 2 << 10;
const MAX_VALUES: usize = 500_000;
const MAX_OBJECTS: usize = 101_000;
/// Twice as deep as the schema goes.
const MAX_DEPTH: usize = 12;

pub(super) fn check(method: &Method, json: &[u8]) -> Result<()> {
    if json.len() <= SHORT_BYTES {
        return Ok(());
    }
    let mut count = Counter { method, field: "request".to_owned(), depth: 0, values: 0, objects: 0, exceeded: None };
    // A syntax error is ignored here. Reading the request reports it, with its place.
    let _ = (&mut count).deserialize(&mut serde_json::Deserializer::from_slice(json));
    let exceeded =
        |(most, what)| CallError::over_limit(&count.field, format_args!("it has more {what} than the limit of {most}"));
    count.exceeded.map(exceeded).map_or(Ok(()), Err)
}

struct Counter<'a> {
    method: &'a Method,
    /// The request's own field that is being counted.
    field: String,
    depth: usize,
    values: usize,
    objects: usize,
    exceeded: Option<(usize, &'static str)>,
}

impl Counter<'_> {
    fn limit<E: Error>(&mut self, count: usize, most: usize, what: &'static str) -> std::result::Result<(), E> {
        if count > most {
            self.exceeded = Some((most, what));
            return Err(E::custom(what));
        }
        Ok(())
    }

    /// Goes through a list or an object, for as long as `next` finds an item.
    fn enter<E: Error>(
        &mut self,
        mut next: impl FnMut(&mut Self) -> std::result::Result<bool, E>,
    ) -> std::result::Result<(), E> {
        let most = (self.depth == 1).then(|| self.method.most_items(&self.field)).flatten().unwrap_or(MAX_VALUES);
        self.depth += 1;
        self.limit(self.depth, MAX_DEPTH, "levels of nesting")?;
        let mut items = 0;
        while next(self)? {
            items += 1;
            self.limit(items, most, "items")?;
        }
        self.depth -= 1;
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Counter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> std::result::Result<(), D::Error> {
        self.values += 1;
        self.limit(self.values, MAX_VALUES, "JSON values")?;
        json.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($kind:ty)?)),+) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> std::result::Result<(), E> {
            Ok(())
        }
    )+};
}

impl<'de> Visitor<'de> for &mut Counter<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> std::result::Result<(), A::Error> {
        self.enter(|count| Ok(items.next_element_seed(count)?.is_some()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> std::result::Result<(), A::Error> {
        self.objects += 1;
        self.limit(self.objects, MAX_OBJECTS, "JSON objects")?;
        self.enter(|count| {
            let Some(name) = fields.next_key::<String>()? else { return Ok(false) };
            if count.depth == 1 {
                count.field = excerpt(&name);
            }
            fields.next_value_seed(count).map(|()| true)
        })
    }
}
