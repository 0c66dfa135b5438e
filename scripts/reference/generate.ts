/** The API reference, from the doc comments: one Markdown page for each entry point. */
import {
  Application,
  Converter,
  IntrinsicType,
  ReflectionKind,
  type Context,
  type DeclarationReflection,
} from 'typedoc';
import type { PluginOptions } from 'typedoc-plugin-markdown';
import { inCheckout } from '../setup/checkout.js';
import { entryPoints } from './entry-points.js';

const layout: PluginOptions = {
  hidePageHeader: true,
  hideBreadcrumbs: true,
  useCodeBlocks: true,
  expandParameters: true,
  parametersFormat: 'table',
  interfacePropertiesFormat: 'table',
  classPropertiesFormat: 'table',
  typeAliasPropertiesFormat: 'table',
  typeDeclarationFormat: 'table',
  propertyMembersFormat: 'table',
  tableColumnSettings: { hideInherited: true, hideOverrides: true, hideModifiers: true },
};

/** The runtime makes all objects itself, and keeps what is its own under symbols. */
function isInternal({ name, kind }: DeclarationReflection): boolean {
  return kind === ReflectionKind.Constructor || /^\[(?!.*(dispose|iterator))/i.test(name);
}

function tidy({ project }: Context): void {
  for (const [index, name] of Object.keys(entryPoints).entries()) {
    Object.assign(project.children?.[index] ?? {}, { name });
  }
  for (const item of Object.values(project.reflections)) {
    if (item.isDeclaration() || item.isSignature())
      item.inheritedFrom = item.overwrites = item.implementationOf = undefined;
    if (!item.isDeclaration()) continue;
    item.extendedTypes = item.extendedTypes?.filter(
      (base) => base.type === 'reference' && base.reflection,
    );
    // A thousand constants, and a parser written in types, are no help to a reader.
    if (item.name === 'CL' || item.name === 'KernelsOf') item.type = new IntrinsicType('…');
    if (isInternal(item)) project.removeReflection(item);
  }
}

export async function generateReference(out: string): Promise<void> {
  const application = await Application.bootstrapWithPlugins({
    name: 'API reference',
    entryPoints: Object.values(entryPoints),
    tsconfig: inCheckout('tsconfig.build.json'),
    plugin: ['typedoc-plugin-markdown'],
    outputs: [{ name: 'markdown', path: out }],
    router: 'module',
    groupOrder: ['Functions', 'Classes', 'Interfaces', '*'],
    readme: 'none',
    disableSources: true,
    excludeExternals: true,
    excludeProtected: true,
    excludeInternal: true,
    skipErrorChecking: true,
    validation: { notExported: false },
    logLevel: 'Warn',
    ...layout,
  });
  application.converter.on(Converter.EVENT_RESOLVE_BEGIN, tidy, -1000);
  const project = await application.convert();
  if (!project) throw new Error('TypeDoc could not read the source. Run `npm run typecheck`.');
  await application.generateOutputs(project);
}
