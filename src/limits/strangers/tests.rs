use tokio::time::advance;

use super::*;

fn allowed_at_once(count_call: impl Fn() -> Result<(), Limit>) -> usize {
    (0..1000).filter(|_| count_call().is_ok()).count()
}

#[tokio::test(start_paused = true)]
async fn a_seat_gets_its_burst_and_then_its_rate() {
    let strangers = Strangers::new(2, 2);
    let player = || strangers.seat("game", "white").count_players_call();
    let spectators = || strangers.seat("game", "spectator").count_spectators_call();
    assert_eq!([allowed_at_once(player), allowed_at_once(spectators)], [100, 200]);
    advance(Duration::from_millis(500)).await;
    assert_eq!([allowed_at_once(player), allowed_at_once(spectators)], [10, 100]);
    advance(Duration::from_secs(60)).await;
    assert_eq!([allowed_at_once(player), allowed_at_once(spectators)], [100, 200]);
    assert_eq!(allowed_at_once(|| strangers.seat("game", "black").count_players_call()), 100);
    assert_eq!(allowed_at_once(|| strangers.seat("other", "white").count_players_call()), 100);
}

#[tokio::test(start_paused = true)]
async fn idle_seats_are_forgotten_but_not_those_in_use_or_in_debt() {
    let strangers = Strangers::new(2, 2);
    let in_use = strangers.seat("watched", "white");
    assert_eq!(allowed_at_once(|| strangers.seat("hurried", "white").count_players_call()), 100);
    for game in 0..10 * LEAST_SEATS_TO_SWEEP {
        strangers.seat(&game.to_string(), "white");
    }
    assert!(locked(&strangers.seats).by_game_and_name.len() <= LEAST_SEATS_TO_SWEEP);
    assert!(Arc::ptr_eq(&in_use, &strangers.seat("watched", "white")));
    assert!(strangers.seat("hurried", "white").count_players_call().is_err());
}

#[test]
fn a_connection_takes_one_place_for_as_long_as_it_has_a_spectators_watch() {
    let strangers = Strangers::new(6, 2);
    let first = SpectatorPlace::default();
    let second = SpectatorPlace::default();
    let mut watches: Vec<_> = (0..2).map(|_| strangers.open_spectators_watch(&first).unwrap()).collect();
    assert!(strangers.open_spectators_watch(&second).is_err());
    watches.push(strangers.open_spectators_watch(&first).unwrap());
    assert!(strangers.open_spectators_watch(&first).is_err());
    watches.truncate(1);
    assert!(strangers.open_spectators_watch(&second).is_err());
    watches.clear();
    assert!(strangers.open_spectators_watch(&second).is_ok());
}
