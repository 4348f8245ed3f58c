import { setImmediate } from "node:timers";
import { enterScope } from "../scheduler/context.js";
import { defaultHost } from "../scheduler/thread-state.js";
import type { Host, Job } from "../scheduler/host.js";
import { TimerHeap } from "../scheduler/timer-heap.js";
import { seededRandom } from "./random.js";

/**
 * Node empties its tick and microtask queues between immediates, so each job
 * gets one. Queueing several at a time saves a trip round the loop for each,
 * so the number doubles for as long as all of them find work.
 */
const FEWEST_STEPS = 4;
const MOST_STEPS = 512;

/** How many spent jobs the ready queue may hold before it is worth copying. */
const COMPACT_AFTER = 256;

/**
 * Tasks that never go idle would hold the clock still, and a hot loop would never time out. So while a timer is set,
 * time creeps on after every ready task has had this many turns.
 */
const BUSY_ROUNDS = 10_000;
const BUSY_ROUNDS_MS = 10;

/**
 * A host with a virtual clock. It runs one job at a time, and moves the clock
 * to the next timer only when no job is ready and no real work is in flight.
 */
export class SimulatedHost implements Host {
  private clock = 0;
  private readonly timers = new TimerHeap();
  /** The ready queue is `ready` from `cursor` on. */
  private ready: Job[] = [];
  private cursor = 0;
  private readonly random: (() => number) | undefined;
  private readonly onStall: () => void;
  private stepsQueued = 0;
  private stepsPerTurn = FEWEST_STEPS;
  private inFlight = 0;
  private busyRounds = 0;
  private askedToYield = false;
  private closed = false;

  /**
   * @param seed Picks among ready jobs. Without one they run first in, first out.
   * @param onStall Called when nothing is left that this host could run.
   */
  constructor(seed: number | undefined, onStall: () => void) {
    this.random = seed === undefined ? undefined : seededRandom(seed);
    this.onStall = onStall;
    this.queueSteps();
  }

  now(): number {
    return this.clock;
  }

  setTimer(ms: number, fire: () => void): () => void {
    if (this.closed) return defaultHost.setTimer(ms, fire);
    if (ms === Infinity) return () => undefined;
    const timer = this.timers.add(this.clock + ms, fire);
    this.queueSteps();
    return () => this.timers.remove(timer);
  }

  schedule(job: Job): void {
    if (this.closed) return defaultHost.schedule(job);
    this.ready.push(job);
    this.queueSteps();
  }

  /**
   * Every checkpoint is a scheduling point. The first plain question of a job
   * gets a no, so that `while (!shouldYield())` makes progress.
   */
  shouldYield(atCheckpoint: boolean): boolean {
    const answer = atCheckpoint || this.askedToYield;
    this.askedToYield = true;
    return answer;
  }

  track(work: Promise<unknown>): void {
    this.inFlight++;
    this.stepsPerTurn = FEWEST_STEPS;
    const done = (): void => {
      this.inFlight--;
      this.queueSteps();
    };
    work.then(done, done);
  }

  /** Makes sure that the host goes on, or reports its stall again. */
  queueSteps(): void {
    if (this.stepsQueued > 0) return;
    const steps = (this.stepsQueued = this.stepsPerTurn);
    this.stepsPerTurn = Math.min(2 * steps, MOST_STEPS);
    enterScope(undefined, () => {
      for (let i = 0; i < steps; i++) setImmediate(this.step);
    });
  }

  /** Ends the simulation. Waits that its end cancelled still get to reject. */
  close(): void {
    this.closed = true;
    for (const job of this.ready.splice(this.cursor)) defaultHost.schedule(job);
  }

  private readonly step = (): void => {
    this.stepsQueued--;
    if (this.closed || this.inFlight > 0) return;
    const job = this.takeJob();
    const deadline = this.timers.nextDeadline;
    if (job) {
      if (deadline !== undefined) this.countBusyJob(deadline);
      this.runJob(job);
    } else if (deadline !== undefined) {
      this.advanceTo(deadline);
      const woken = this.takeJob();
      if (woken) this.runJob(woken);
    } else {
      if (this.stepsQueued === 0) this.onStall();
      return;
    }
    this.queueSteps();
  };

  private countBusyJob(deadline: number): void {
    this.busyRounds += 1 / (this.ready.length - this.cursor + 1);
    if (this.busyRounds >= BUSY_ROUNDS) this.advanceTo(Math.min(deadline, this.clock + BUSY_ROUNDS_MS));
  }

  private advanceTo(time: number): void {
    this.busyRounds = 0;
    this.clock = time;
    this.timers.fireDue(time);
  }

  private runJob(job: Job): void {
    this.askedToYield = false;
    job();
  }

  private takeJob(): Job | undefined {
    const { ready, cursor } = this;
    const first = ready[cursor];
    if (first === undefined) return undefined;
    const skip = Math.floor((this.random?.() ?? 0) * (ready.length - cursor));
    const job = ready[cursor + skip];
    ready[cursor + skip] = first;
    if (++this.cursor >= COMPACT_AFTER && this.cursor * 2 >= ready.length) {
      this.ready = ready.slice(this.cursor);
      this.cursor = 0;
    }
    return job;
  }
}
