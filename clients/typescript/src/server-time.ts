// The server's clock and the network's delay, measured from replies. This machine's wall clock plays no part.

import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";

const ROUND_TRIPS = 5;

export class ServerTime {
  /** The server's time, less `performance.now()`. */
  offset: number | undefined;
  /** How long a request takes to reach the server. */
  lagMs = 0;
  private roundTrips: number[] = [];

  now(): number {
    return performance.now() + (this.offset ?? 0);
  }

  /** Takes a time that the server read during a call, which began at `sent` and has just ended. */
  note(serverTime: Timestamp, sent: number): void {
    const received = performance.now();
    const least = timestampMs(serverTime) - received;
    const most = timestampMs(serverTime) - sent;
    // A slow reply says little, so the offset changes only if the reply shows it to be wrong.
    if (this.offset === undefined || this.offset < least || this.offset > most) this.offset = (least + most) / 2;
    this.roundTrips = [...this.roundTrips, received - sent].slice(-ROUND_TRIPS);
    const sorted = [...this.roundTrips].sort((a, b) => a - b);
    this.lagMs = (sorted[Math.floor((sorted.length - 1) / 2)] ?? 0) / 2;
  }
}
