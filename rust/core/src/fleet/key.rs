//! What names a member.

use serde::{Deserialize, Serialize};

/// A whole number or text, owned or borrowed. 7 and "7" are different keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Key<S = Box<str>> {
    /// A whole number.
    Number(i128),
    /// Text, compared byte by byte.
    Text(S),
}

impl From<Key<&str>> for Key {
    fn from(key: Key<&str>) -> Self {
        match key {
            Key::Number(number) => Self::Number(number),
            Key::Text(text) => text.into(),
        }
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
