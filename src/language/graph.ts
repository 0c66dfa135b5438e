/** Walks over a graph that is given as the edges from each node, such as who calls whom. */
import { entryOf } from '../base/maps.js';

export type Graph<Node> = ReadonlyMap<Node, Iterable<Node>>;

/** The nodes that can be reached from `seeds`, those included. */
export function closure<Node>(seeds: Iterable<Node>, edges: Graph<Node>): Set<Node> {
  const reached = new Set(seeds);
  for (const node of reached) for (const next of edges.get(node) ?? []) reached.add(next);
  return reached;
}

export function reversed<Node>(edges: Graph<Node>): Map<Node, Node[]> {
  const back = new Map<Node, Node[]>();
  for (const [from, targets] of edges)
    for (const to of targets) entryOf(back, to, () => []).push(from);
  return back;
}

/** The graph's keys, each after all that it leads to. One that can reach a cycle is left out. */
export function bottomUp<Node>(edges: Graph<Node>): Node[] {
  const back = reversed(edges);
  const waiting = new Map(
    Array.from(edges, ([node, next]) => [node, [...next].filter((one) => edges.has(one)).length]),
  );
  const order = [...waiting.keys()].filter((node) => waiting.get(node) === 0);
  for (const node of order) {
    for (const before of back.get(node) ?? []) {
      waiting.set(before, (waiting.get(before) as number) - 1);
      if (waiting.get(before) === 0) order.push(before);
    }
  }
  return order;
}
