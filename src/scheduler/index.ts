export { shield, timeout } from "./block.js";
export type { Body } from "./body.js";
export { currentHost, currentSignal } from "./context.js";
export { gather, type GatherOptions } from "./gather.js";
export { run, taskGroup, type RunOptions, type TaskGroup } from "./group.js";
export type { Host, Job } from "./host.js";
export { suspend, type Suspension, type Waker } from "./suspend.js";
export { createTask, Task } from "./task.js";
export { checkpoint, now, shouldYield, sleep } from "./time.js";
