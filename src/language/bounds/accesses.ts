export function accessesOf(_a: unknown, _b: unknown): never[] { return []; }
