/** Asks TypeScript about code that imports 'clhost', which here means the source. */
import { join } from 'node:path';
import ts from 'typescript';
import { entryPoints } from '../../../../scripts/reference/entry-points.js';
import { root } from '../../../support/child.js';

const options = {
  ...ts.getParsedCommandLineOfConfigFile(join(root, 'tsconfig.json'), {}, ts.sys).options,
  paths: Object.fromEntries(Object.entries(entryPoints).map(([name, file]) => [name, [file]])),
  rootDir: undefined,
  typeRoots: [join(root, 'node_modules/@types')],
};
const host = ts.createCompilerHost(options);
const parsed = new Map();

/** The code is a module in `folder`, so that it can import what is there. */
export function compile(code, folder = root) {
  const path = join(folder, 'virtual.mts').replaceAll('\\', '/');
  const file = ts.createSourceFile(path, code, options.target, true);
  const getSourceFile = (name, ...rest) => {
    if (name === path) return file;
    if (!parsed.has(name)) parsed.set(name, host.getSourceFile(name, ...rest));
    return parsed.get(name);
  };
  const program = ts.createProgram([path], options, { ...host, getSourceFile });
  const errors = [
    ...program.getSyntacticDiagnostics(file),
    ...program.getSemanticDiagnostics(file),
  ];
  const described = errors.map(({ start, messageText }) => {
    const { line } = file.getLineAndCharacterOfPosition(start);
    const text = code.split('\n')[line].trim().slice(0, 200);
    return `${text}\n${ts.flattenDiagnosticMessageText(messageText, '\n')}`;
  });
  return { file, checker: program.getTypeChecker(), errors: described };
}

const prelude = `
  import { createContext, local } from 'clhost';
  const context = await createContext();`;

/** The compiler's errors, each under its line. The code has `context` and `local`. */
export function errorsIn(code) {
  return compile(`${prelude}\n${code}`).errors;
}

/**
 * What the compiler makes of `context.build(CALL)` for each call: the declarations of each kernel,
 * or null for an untyped one, and whether it allows other names.
 */
export function readingsOf(calls) {
  const lines = calls.map((call) => `(await context.build(${call})).kernels;`);
  const { file, checker, errors } = compile([prelude, ...lines].join('\n'));
  if (errors.length > 0) throw new Error(errors.join('\n'));
  const declarationsOf = (property) => {
    const type = checker.getTypeOfSymbol(property);
    if (type.symbol?.name === 'Kernel') return null;
    const [list] = checker.getTypeArguments(type);
    return checker.getTypeArguments(list).map(({ value }) => value);
  };
  return file.statements.slice(-calls.length).map(({ expression }) => {
    const type = checker.getTypeAtLocation(expression);
    const kernels = type.getProperties().map((item) => [item.name, declarationsOf(item)]);
    return { kernels: Object.fromEntries(kernels), more: !!type.getStringIndexType() };
  });
}
