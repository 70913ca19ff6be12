// One connection at a time, to the address that last worked.

import { required } from "./errors.js";
import type { Link } from "./options.js";

export interface Connection extends Link {
  address: string;
  calls: number;
}

export class Connections {
  private place = 0;
  private current: Connection | undefined;

  constructor(
    readonly addresses: string[],
    private readonly connect: (address: string) => Link,
  ) {}

  get address(): string {
    return required(this.addresses[this.place]);
  }

  acquire(): Connection {
    this.current ??= { ...this.connect(this.address), address: this.address, calls: 0 };
    this.current.calls++;
    return this.current;
  }

  release(connection: Connection): void {
    if (--connection.calls === 0 && connection !== this.current) connection.close();
  }

  /** Later calls get a new connection, to the next address. This one is closed when its last call ends. */
  moveOn(connection: Connection): void {
    if (connection !== this.current) return;
    this.current = undefined;
    this.place = (this.place + 1) % this.addresses.length;
  }

  close(): void {
    if (this.current?.calls === 0) this.current.close();
    this.current = undefined;
  }
}
