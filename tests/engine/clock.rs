//! The clock, handed the time. Most of these are faults that chess sites have had.

use std::time::Duration;

use chess_rules::clock::{Clock, ClockError, Stage, TimeControl};
use chess_rules::engine::Color::{Black, White};

const NO_LAG: Duration = Duration::ZERO;

fn s(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn control(stages: &[Stage]) -> TimeControl {
    TimeControl::staged(stages.iter().copied(), []).unwrap()
}

fn start(control: TimeControl) -> Clock {
    Clock::start(control, White, 0, s(0))
}

/// Presses at each of `times`, and gives the seconds that both sides then have.
fn play(clock: &mut Clock, times: &[u64]) -> [u64; 2] {
    times.iter().for_each(|time| clock.press(s(*time), NO_LAG).unwrap());
    [White, Black].map(|side| clock.left(side).as_secs())
}

#[test]
fn the_increment_comes_after_the_move_and_saves_no_late_one() {
    let mut clock = start(control(&[Stage::new(s(10)).with_increment(s(5))]));
    assert_eq!((play(&mut clock, &[]), clock.deadline()), ([10, 10], Some(s(10))));
    let before = clock.clone();
    for late in [10, 12] {
        assert_eq!(clock.press(s(late), NO_LAG), Err(ClockError::OutOfTime));
    }
    assert_eq!(clock, before);
    assert_eq!((play(&mut clock, &[9]), clock.running(), clock.deadline()), ([6, 10], Some(Black), Some(s(19))));
}

#[test]
fn a_delay_is_neither_saved_nor_renewed_and_will_do_with_no_time() {
    let mut clock = start(control(&[Stage::new(s(0)).with_delay(s(5))]));
    assert_eq!((play(&mut clock, &[4, 8]), clock.deadline()), ([0, 0], Some(s(13))));
    clock.pause(s(11));
    assert_eq!((clock.deadline(), clock.press(s(12), NO_LAG)), (None, Err(ClockError::Paused)));
    clock.resume(s(100));
    assert_eq!(clock.deadline(), Some(s(102)));

    let mut clock = start(control(&[Stage::new(s(60)).with_delay(s(5))]));
    assert_eq!(play(&mut clock, &[1, 9, 16]), [58, 57]);
}

#[test]
fn a_new_stage_adds_its_own_time_and_the_last_repeats() {
    let stages = [Stage::new(s(100)).for_moves(2).with_increment(s(1)), Stage::new(s(30)).for_moves(2)];
    let mut clock = start(control(&stages));
    let whites: Vec<_> = (0..6).map(|_| play(&mut clock, &[0, 0])[0]).collect();
    assert_eq!(whites, [101, 132, 132, 162, 162, 192]);

    let mut clock = start(TimeControl::staged([stages[0], Stage::new(s(7))], [Stage::new(s(50))]).unwrap());
    assert_eq!(play(&mut clock, &[0; 12]), [109, 50]);
}

#[test]
fn lag_is_cut_to_its_limit_and_earns_nothing() {
    let mut clock = start(control(&[Stage::new(s(10))]).with_max_lag(s(2)).unwrap());
    clock.press(s(1), s(2)).unwrap();
    assert_eq!(clock.clone().press(s(13), s(60)), Err(ClockError::OutOfTime));
    // Time that was shown as used up may turn out to have been lag.
    clock.advance(s(12));
    assert_eq!(clock.left(Black), s(0));
    clock.press(s(12), s(60)).unwrap();
    assert_eq!(play(&mut clock, &[]), [10, 1]);
}

#[test]
fn first_moves_have_their_own_time_and_no_increment() {
    let control = control(&[Stage::new(s(10)).with_increment(s(5))]).with_first_move_time(s(30)).unwrap();
    let mut clock = start(control.clone());
    assert_eq!((play(&mut clock, &[29]), clock.running(), clock.deadline()), ([10, 10], None, Some(s(59))));
    assert_eq!((play(&mut clock, &[58]), clock.running(), clock.deadline()), ([10, 10], Some(White), Some(s(68))));
    assert_eq!(play(&mut Clock::start(control, Black, 1, s(0)), &[20, 21]), [14, 10]);
}

#[test]
fn correspondence_resets_only_the_movers_clock() {
    let mut clock = start(TimeControl::per_move(s(100)).unwrap());
    clock.add(Black, s(5), s(1));
    assert_eq!((play(&mut clock, &[99]), clock.deadline()), ([100, 105], Some(s(204))));
    clock.deduct(White, s(30), s(100)).unwrap();
    assert_eq!(play(&mut clock, &[203]), [70, 100]);
    assert_eq!(play(&mut clock, &[204]), [100, 100]);
}

#[test]
fn a_first_stage_with_only_an_increment_starts_with_that_or_three_seconds() {
    let only = |increment| Stage::new(s(0)).with_increment(s(increment));
    for (stage, start_time) in [(only(1), 3), (only(10), 10), (only(10).with_delay(s(2)), 0)] {
        assert_eq!(play(&mut start(control(&[stage])), &[]), [start_time; 2]);
    }
    assert_eq!(play(&mut start(control(&[only(1).for_moves(1)])), &[2, 2]), [2, 4]);
}

#[test]
fn berserk_costs_the_increment_and_half_the_time_unless_that_is_short() {
    for (time, increment, left) in [(180, 2, 90), (80, 2, 40), (79, 2, 79), (60, 0, 30), (0, 1, 3)] {
        let mut clock = start(control(&[Stage::new(s(time)).with_increment(s(increment))]));
        for _ in 0..2 {
            clock.berserk(White, s(0)).unwrap();
        }
        let whole = clock.left(Black).as_secs();
        assert_eq!(play(&mut clock, &[1, 2]), [left - 1, whole - 1 + increment], "{time}+{increment}");
        assert_eq!(clock.berserk(Black, s(2)), Err(ClockError::HasMoved));
    }

    let mut clock = start(control(&[Stage::new(s(60)).with_delay(s(5))]));
    let earlier = clock.clone();
    assert_eq!(clock.berserk(White, s(35)), Err(ClockError::WouldLeaveNothing));
    clock.berserk(White, s(34)).unwrap();
    assert_eq!(clock.deadline(), Some(s(35)));
    clock.take_back(&earlier, s(34));
    assert_eq!((play(&mut clock, &[]), clock.is_berserk(White), clock.is_berserk(Black)), ([30, 60], true, false));
    assert_eq!(start(TimeControl::per_move(s(60)).unwrap()).berserk(White, s(0)), Err(ClockError::NotOneStage));
}

#[test]
fn a_takeback_restores_each_sides_own_clock_and_stage() {
    let mut clock = start(control(&[Stage::new(s(100)).for_moves(2), Stage::new(s(30))]));
    play(&mut clock, &[1, 11]);
    let earlier = clock.clone();
    play(&mut clock, &[15]);
    clock.add(Black, s(60), s(16));
    clock.take_back(&earlier, s(20));
    assert_eq!((play(&mut clock, &[]), clock.running(), clock.deadline()), ([99, 90], Some(White), Some(s(119))));
    assert_eq!(play(&mut clock, &[21]), [128, 90]);
    clock.pause(s(22));
    clock.take_back(&earlier, s(23));
    assert!(clock.is_paused());
}

#[test]
fn time_is_given_and_taken_within_bounds() {
    let mut clock = start(control(&[Stage::new(s(60)).with_delay(s(5))]));
    assert_eq!(clock.deduct(White, s(55), s(10)), Err(ClockError::WouldLeaveNothing));
    clock.deduct(White, s(54), s(10)).unwrap();
    clock.credit(s(8), s(10));
    assert_eq!((clock.left(White), clock.deadline()), (s(6), Some(s(19))));
    clock.add(Black, Duration::MAX, s(0));
    assert_eq!((clock.left(Black), clock.time()), (s(3650 * 86_400), s(10)));
    clock.stop(Duration::MAX);
    assert_eq!((clock.left(White), clock.deadline()), (s(0), None));
}

#[test]
fn a_control_that_makes_no_sense_names_its_fault() {
    let minute = Stage::new(s(60));
    let year = TimeControl::LONGEST_TIME;
    for (wrong, field) in [
        (TimeControl::staged([], [minute]), "stages"),
        (TimeControl::staged([minute.for_moves(1); 9], []), "stages"),
        (TimeControl::staged([minute, minute], []), "stages[0].moves"),
        (TimeControl::staged([minute], [Stage::new(s(0)).with_increment(s(0))]), "black_stages[0].time"),
        (TimeControl::staged([minute.with_delay(year + s(1))], []), "stages[0].delay"),
        (TimeControl::per_move(Duration::from_micros(999)), "per_move"),
        (control(&[minute]).with_max_lag(s(3)), "max_lag"),
    ] {
        assert_eq!(wrong.unwrap_err().field, field);
    }
}
