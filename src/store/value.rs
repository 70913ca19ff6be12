//! What goes into a statement and comes out of it, in either database.

/// Names a game inside the store. Unlike an id it is never reused, and it rises with each `Start`.
pub(crate) type Key = i64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Value {
    /// Also stands for what cannot be read, such as text that is not UTF-8.
    Null,
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
    Keys(Vec<Key>),
}

impl Value {
    /// A list of texts, which both databases can take apart.
    pub(super) fn json_list(texts: impl IntoIterator<Item = String>) -> Self {
        serde_json::Value::from_iter(texts).to_string().into()
    }
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<i32> for Value {
    fn from(integer: i32) -> Self {
        Self::Integer(integer.into())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Integer(flag.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&[Key]> for Value {
    fn from(keys: &[Key]) -> Self {
        Self::Keys(keys.to_vec())
    }
}
