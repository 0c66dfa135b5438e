export const internalOf = (object) =>
  object[
    Object.getOwnPropertySymbols(object).find(
      ({ description }) => description === 'clhost.internal',
    )
  ];

/** Has any device take the paths of one whose memory is separate, so that a CPU tests them too. */
export function withCopyEngines(context) {
  const state = internalOf(context);
  if (!state.hasCopyEngines) state.run('test', () => state.staging.prepareSlots());
  state.hasCopyEngines = true;
  return context;
}
