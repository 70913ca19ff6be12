use tokio::time::advance;

use super::*;

fn allowed_at_once(count_call: impl Fn() -> Result<(), Limit>) -> usize {
    (0..1000).filter(|_| count_call().is_ok()).count()
}

#[tokio::test(start_paused = true)]
async fn a_seat_gets_its_burst_and_then_its_rate() {
    let strangers = Strangers::default();
    let player = || strangers.seat("game", "white", "").count_players_call();
    let spectators = || strangers.seat("game", "spectator", "").count_spectators_call();
    assert_eq!([allowed_at_once(player), allowed_at_once(spectators)], [100, 200]);
    advance(Duration::from_millis(500)).await;
    assert_eq!([allowed_at_once(player), allowed_at_once(spectators)], [10, 100]);
    advance(Duration::from_secs(60)).await;
    assert_eq!([allowed_at_once(player), allowed_at_once(spectators)], [100, 200]);
    assert_eq!(allowed_at_once(|| strangers.seat("game", "black", "").count_players_call()), 100);
    assert_eq!(allowed_at_once(|| strangers.seat("other", "white", "").count_players_call()), 100);
}

#[tokio::test(start_paused = true)]
async fn idle_seats_are_forgotten_but_not_those_in_use_or_in_debt() {
    let strangers = Strangers::default();
    let in_use = strangers.seat("watched", "white", "");
    assert_eq!(allowed_at_once(|| strangers.seat("hurried", "white", "").count_players_call()), 100);
    for game in 0..10 * LEAST_SEATS_TO_SWEEP {
        strangers.seat(&game.to_string(), "white", "");
    }
    assert!(strangers.seats.lock().usage.len() <= LEAST_SEATS_TO_SWEEP);
    assert!(Arc::ptr_eq(&in_use, &strangers.seat("watched", "white", "")));
    assert!(strangers.seat("hurried", "white", "").count_players_call().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_crowd_of_ten_thousand_is_paced_and_gets_in_within_five_seconds() {
    let crowd = Strangers::default().seat("game", "spectator", "");
    let began = Instant::now();
    for _ in 0..10_000 {
        crowd.pace_spectators_watch().await;
    }
    assert!((4800..5000).contains(&began.elapsed().as_millis()), "{:?}", began.elapsed());
}
