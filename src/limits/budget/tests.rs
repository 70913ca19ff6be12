use super::*;

const MIB: usize = 1 << 20;

/// A connection that is its own caller.
struct Connection {
    account: Arc<Account>,
    caller: Caller,
}

impl Connection {
    fn new(budgets: &Arc<Budgets>) -> Self {
        Self { account: Arc::new(Account::new(budgets.clone())), caller: Caller::anonymous() }
    }

    fn reserve(&self, purpose: Purpose, bytes: usize) -> Option<Reservation> {
        let mut reservation = self.account.reserve(self.caller.clone(), purpose);
        reservation.grow_to(bytes).ok().map(|()| reservation)
    }

    /// Reserves until it is refused.
    fn fill(&self, purpose: Purpose, bytes: usize) -> Vec<Reservation> {
        std::iter::from_fn(|| self.reserve(purpose, bytes)).take(10_000).collect()
    }
}

fn budgets(limit: usize) -> Arc<Budgets> {
    Arc::new(Budgets::new(limit))
}

#[test]
fn a_heavy_caller_is_refused_while_a_light_one_still_fits() {
    let budgets = budgets(64 * MIB);
    let heavy = Connection::new(&budgets);
    let held = heavy.fill(Purpose::Request, 4 * MIB);
    // A caller must leave free half of what it holds, and twice the request: 1.5 × 36 + 8 fits, and 1.5 × 40 + 8 not.
    assert_eq!(held.len(), 10);
    assert!(Connection::new(&budgets).reserve(Purpose::Request, 4 * MIB).is_some());
}

#[test]
fn a_few_small_calls_fit_in_any_budget() {
    let connection = Connection::new(&budgets(1));
    assert!(connection.reserve(Purpose::Request, SMALL_MESSAGE_BYTES + 1).is_none());
    assert_eq!(connection.fill(Purpose::Request, SMALL_MESSAGE_BYTES).len(), FEW_CALLS);
}

#[test]
fn uploads_leave_more_room_than_requests() {
    let connection = Connection::new(&budgets(64 * MIB));
    let uploads = connection.fill(Purpose::Upload, 4 * MIB);
    assert_eq!(uploads.len(), 7);
    assert!(connection.reserve(Purpose::Request, 4 * MIB).is_some());
}

#[test]
fn replies_and_probes_do_not_share_the_budget_of_requests() {
    let budgets = budgets(MIB);
    let connection = Connection::new(&budgets);
    let mut requests = connection.fill(Purpose::Request, 100 << 10);
    assert!(Connection::new(&budgets).reserve(Purpose::Probe, MIB).is_some());
    // The first reply is let through although it is larger than the budget, and then the budget is full.
    assert!(requests[0].switch_to_reply(6 * MIB).is_ok());
    assert!(requests[1].switch_to_reply(100 << 10).is_err());
    assert!(requests[2].switch_to_reply(CALL_OVERHEAD_BYTES).is_ok());
}

#[test]
fn holders_who_fill_their_budget_of_replies_keep_out_neither_a_backend_nor_a_browser() {
    let budgets = budgets(MIB);
    let holder = || Connection { caller: Caller::holders_of("spectator"), ..Connection::new(&budgets) };
    let unread: Vec<_> = (0..64).flat_map(|_| holder().fill(Purpose::HolderReply, 8 << 10)).collect();
    // Past the budget, each connection gets three replies of 10 KiB.
    assert!((3 * 64..3 * 64 + 52).contains(&unread.len()), "{}", unread.len());
    assert!(holder().reserve(Purpose::Request, 0).unwrap().switch_to_reply(100 << 10).is_err());
    assert!(holder().reserve(Purpose::Request, 0).unwrap().switch_to_reply(8 << 10).is_ok());
    assert!(Connection::new(&budgets).reserve(Purpose::Request, 0).unwrap().switch_to_reply(MIB).is_ok());
}

#[test]
fn every_byte_is_given_back() {
    let budgets = budgets(MIB);
    let connection = Connection::new(&budgets);
    let used = || {
        [&budgets.requests.used, &budgets.replies.used, connection.caller.reserved_bytes()].map(|it| it.load(Relaxed))
    };
    let mut reservation = connection.reserve(Purpose::Request, 100 << 10).unwrap();
    assert!(reservation.grow_to(2 * MIB).is_err());
    assert_eq!(used(), [102 << 10, 0, 102 << 10]);
    reservation.shrink_to(10 << 10);
    assert_eq!(used(), [12 << 10, 0, 12 << 10]);
    assert!(reservation.switch_to_reply(50 << 10).is_ok());
    assert_eq!(used(), [0, 52 << 10, 52 << 10]);
    assert!(!connection.account.is_idle());
    drop(reservation);
    assert_eq!(used(), [0, 0, 0]);
    assert!(connection.account.is_idle());
}
