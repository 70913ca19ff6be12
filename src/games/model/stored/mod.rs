//! How a game is spelled in the store's columns. All of it is part of the store's format.

pub(in crate::games) mod changed_keys;
pub(in crate::games) mod details;
pub(in crate::games) mod header;
pub(in crate::games) mod identity;
pub(in crate::games) mod line_text;
pub(in crate::games) mod names;
pub(in crate::games) mod words;
