import { withoutComments } from './directives.js';

/** For each function that the text defines, the names that its body calls. */
function callGraph(source: string): Map<string, Set<string>> {
  const graph = new Map<string, Set<string>>();
  let [braces, parentheses, previous, name] = [0, 0, '', ''];
  for (const [token] of withoutComments(source).matchAll(/\w+|[(){}]/g)) {
    if (token === '(' && braces > 0) graph.get(name)?.add(previous);
    if (token === '(' && braces === 0 && parentheses === 0 && previous !== '__attribute__')
      name = previous;
    if (token === '{' && braces === 0 && !graph.has(name)) graph.set(name, new Set());
    braces += Number(token === '{') - Number(token === '}');
    parentheses += Number(token === '(') - Number(token === ')');
    previous = token;
  }
  return graph;
}

/** Whether functions seem to call each other in a circle. It sees no macros, and overloads fool it. */
export function looksRecursive(source: string): boolean {
  const graph = callGraph(source);
  const callers = new Map([...graph.keys()].map((name) => [name, 0]));
  const count = (callees: Iterable<string>, change: number): string[] =>
    [...callees].filter(
      (name) =>
        graph.has(name) && callers.set(name, (callers.get(name) ?? 0) + change).get(name) === 0,
    );
  for (const callees of graph.values()) count(callees, 1);
  // Take away functions that nothing calls, until only circles and what they call are left.
  const taken = [...graph.keys()].filter((name) => callers.get(name) === 0);
  for (const name of taken) for (const freed of count(graph.get(name) ?? [], -1)) taken.push(freed);
  return taken.length < graph.size;
}
