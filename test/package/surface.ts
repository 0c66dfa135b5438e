/** What users can name: exports with their members, and the command's flags. */
import { join } from 'node:path';
import ts from 'typescript';
import { root, runNode } from '../support/child.js';

/** Each export as `module name`, with the members of its type or the strings that it can be. */
export function exportsOf(files) {
  const options = {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ESNext,
    types: ['node'],
  };
  const program = ts.createProgram(Object.values(files), options);
  const checker = program.getTypeChecker();
  const isOwn = ({ name, declarations = [] }) =>
    !/^(__@|#)/.test(name) &&
    !declarations.some((node) => node.getSourceFile().fileName.includes('node_modules'));
  const membersOf = (symbol) => {
    const type = checker.getDeclaredTypeOfSymbol(checker.getAliasedSymbol(symbol));
    const parts = type.isUnion() ? type.types : [type];
    if (parts.every((part) => part.isStringLiteral())) return parts.map(({ value }) => value);
    return type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)
      ? type
          .getProperties()
          .filter(isOwn)
          .map(({ name }) => name)
      : [];
  };
  return Object.entries(files).flatMap(([module, file]) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .map((symbol) => [
        `${module} ${symbol.name}`,
        symbol.flags & ts.SymbolFlags.Alias ? membersOf(symbol) : [],
      ]),
  );
}

export async function flagsOf(command) {
  const { stdout } = await runNode([
    join(root, 'dist/src/cli/main.js'),
    ...command.split(' ').slice(1),
    '--help',
  ]);
  const isItsHelp = stdout.startsWith(`Usage: ${command} `);
  return isItsHelp ? stdout.match(/(?<=^ {2}(-\w, )?)--?[\w-]+/gm) : [];
}
