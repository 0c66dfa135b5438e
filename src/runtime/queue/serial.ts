/** Numbers this thread's commands in the order of their calls. */
let latest = 0;

export const nextSerial = (): number => ++latest;
export const latestSerial = (): number => latest;
