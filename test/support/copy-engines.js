/** Has any device take the paths of one whose memory is separate, so that a CPU tests them too. */
export function withCopyEngines(context) {
  const internal = Object.getOwnPropertySymbols(context).find(
    ({ description }) => description === 'clhost.internal',
  );
  const state = context[internal];
  if (!state.hasCopyEngines) state.run('test', () => state.staging.prepareSlots());
  state.hasCopyEngines = true;
  return context;
}
