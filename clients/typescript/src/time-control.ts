// Reads a time control as players say it, in the forms of `chess-client start --clock`.

import { create } from "@bufbuild/protobuf";
import { type Duration, durationFromMs } from "@bufbuild/protobuf/wkt";
import { type TimeControl, TimeControlSchema } from "./v1/types_pb.js";

const NUMBER = String.raw`(\d{1,9}(?:\.\d+)?|\.\d+)`;
const STAGE = new RegExp(String.raw`^(?:(\d{1,9})/)?${NUMBER}(?:\+${NUMBER})?(?:d${NUMBER})?$`);
const PER_MOVE = new RegExp(`^${NUMBER}(h|hours?|days?|weeks?)$`);
const UNIT_SECONDS: Record<string, number> = { h: 3600, d: 86_400, w: 604_800 };
const FORMS = "write minutes and seconds as in 5+3, 15d5 or 40/90+30:30+30, or the time for each move as in 3days";

function amount(count: string | undefined, unitSeconds = 1): Duration | undefined {
  return count === undefined ? undefined : durationFromMs(Math.round(Number(count) * unitSeconds * 1000));
}

export function readTimeControl(text: string): TimeControl {
  const compact = text.trim().toLowerCase();
  const [, count, unit] = PER_MOVE.exec(compact) ?? [];
  if (unit) return create(TimeControlSchema, { perMove: amount(count, UNIT_SECONDS[unit.charAt(0)]) });
  const stages = compact.split(":").map((part) => {
    const [, moves, minutes, increment, delay] = STAGE.exec(part) ?? [];
    if (!minutes) throw new TypeError(`${JSON.stringify(text)} is no clock: ${FORMS}`);
    return { moves: Number(moves ?? 0), time: amount(minutes, 60), increment: amount(increment), delay: amount(delay) };
  });
  return create(TimeControlSchema, { stages });
}
