use super::TIMEOUT;

/// Each reads as the end of "the store is unavailable: ".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum StoreError {
    /// Nothing was changed, and trying again may help.
    #[error("{0}")]
    Unavailable(String),
    /// The change may have been made.
    #[error("{0}")]
    Unsure(String),
    #[error("another transaction holds a lock on this game")]
    Locked,
    /// The database will not have this one change, as for someone's foreign key or trigger. Others can still be made.
    #[error("{0}")]
    Rejected(String),
    /// It takes an operator: the database is not ours, is too new, or turns us away.
    #[error("{0}")]
    Refused(String),
    #[error("a row does not have the form that this server writes")]
    Damaged,
}

impl From<crate::packed::Damaged> for StoreError {
    fn from(_: crate::packed::Damaged) -> Self {
        Self::Damaged
    }
}

impl StoreError {
    pub(super) fn timed_out() -> Self {
        Self::Unavailable(format!("it did not answer within {} s", TIMEOUT.as_secs()))
    }

    pub(super) fn migrating() -> Self {
        Self::Unavailable("it is being migrated to this server's format".to_owned())
    }

    pub(super) fn no_standby() -> Self {
        Self::Unavailable("its synchronous standby does not confirm commits".to_owned())
    }

    pub(super) fn newer_format(found: i64, known: usize) -> Self {
        Self::Refused(format!(
            "it has format {found}, and this server knows formats up to {known}; run a newer chess-server"
        ))
    }

    /// Combines the errors of two attempts at one thing. The result needs an operator only if both do.
    pub(super) fn then(self, second: Self) -> Self {
        let causes = format!("{self}; then {second}");
        if let (Self::Refused(_), Self::Refused(_)) = (self, second) {
            Self::Refused(causes)
        } else {
            Self::Unavailable(causes)
        }
    }
}
