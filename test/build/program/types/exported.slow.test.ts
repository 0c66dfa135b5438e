import ts from 'typescript';
import { expect, test } from 'vitest';
import { entryPoints } from '../../../../scripts/reference/entry-points.js';

/** A type that only computes another, as the helpers of `KernelsOf` do, is no value's type. */
const computes = (node) => ts.isTypeAliasDeclaration(node) && node.typeParameters !== undefined;

/** A shorthand within one file, which needs no name outside it. */
const isLocal = (node) => !(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Export);

const isHidden = (node) =>
  ts.isBlock(node) ||
  ts.getJSDocTags(node).some(({ tagName }) => tagName.text === 'internal') ||
  ts.isConstructorDeclaration(node) ||
  ts.isHeritageClause(node) ||
  (ts.isTypeParameterDeclaration(node) && ts.isClassDeclaration(node.parent)) ||
  (node.name && (ts.isPrivateIdentifier(node.name) || ts.isComputedPropertyName(node.name))) ||
  (ts.isClassElement(node) &&
    ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier);

test('each type that a public signature names is exported', () => {
  const files = Object.values(entryPoints);
  const program = ts.createProgram(files, {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ESNext,
    types: [],
  });
  const checker = program.getTypeChecker();
  const resolve = (symbol) =>
    symbol?.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const exported = new Set(
    files.flatMap((file) =>
      checker
        .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
        .map(resolve),
    ),
  );
  const missing = new Map();
  const seen = new Set(exported);

  function visit(node, user) {
    if (isHidden(node)) return;
    const symbol =
      ts.isTypeReferenceNode(node) && resolve(checker.getSymbolAtLocation(node.typeName));
    const [declaration] = (symbol && symbol.declarations) || [];
    const isOurs = declaration && !declaration.getSourceFile().fileName.includes('node_modules');
    if (isOurs && !exported.has(symbol) && !isLocal(declaration) && !computes(declaration))
      missing.set(symbol, `${symbol.name} in ${user}`);
    ts.forEachChild(node, (child) => void (child !== node.initializer && visit(child, user)));
  }

  // The members that a type inherits are public too.
  for (const symbol of seen) {
    for (const declaration of symbol.declarations ?? []) {
      if (!computes(declaration)) visit(declaration, symbol.name);
      for (const { expression } of declaration.heritageClauses?.flatMap(({ types }) => types) ??
        []) {
        const base = resolve(checker.getSymbolAtLocation(expression));
        if (base && !base.declarations?.[0].getSourceFile().fileName.includes('node_modules'))
          seen.add(base);
      }
    }
  }
  expect([...missing.values()]).toEqual([]);
});
