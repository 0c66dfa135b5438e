/** The key under which a public object keeps its implementation. */
export const internal = Symbol('clhost.internal');
