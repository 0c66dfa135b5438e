import { describe, expect, test } from 'vitest';
import { constantsModule } from '../../scripts/generate/constants.js';
import {
  functionsModule,
  handlesModule,
  structsModule,
} from '../../scripts/generate/declarations.js';
import { parseRegistry } from '../../scripts/generate/registry.js';
import { runNode } from '../support/child.js';

const xml = `<?xml version="1.0" encoding="UTF-8"?>
<registry>
  <types>
    <type category="define">typedef <type>int32_t</type> <name>cl_int</name>;</type>
    <type category="define">typedef <type>uint64_t</type> <name>cl_ulong</name>;</type>
    <type category="define">typedef <type>cl_ulong</type> <name>cl_toy_flags</name>;</type>
    <type category="define">typedef struct _cl_toy* <name>cl_toy</name>;</type>
    <type category="define">typedef struct _cl_box* <name>cl_box</name>;</type>
    <type category="struct" name="cl_label">
      <member><type>char</type> <name>text</name>[<enum>CL_LABEL_SIZE</enum>]</member>
    </type>
    <type category="struct" name="cl_toy_desc">
      <member><type>cl_label</type> <name>label</name></member>
      <member>const <type>size_t</type>* <name>sizes</name></member>
      <member>union { cl_toy older; cl_toy newer; }</member>
    </type>
  </types>
  <enums name="Constants"><enum name="CL_M_PI" value="3.14"/></enums>
  <enums name="ErrorCodes.0"><enum name="CL_BROKEN_TOY" value="-7"/></enums>
  <enums name="toys">
    <enum name="CL_LABEL_SIZE" value="16"/>
    <enum name="CL_TOY_NAME" value="0x10AB"/>
    <enum name="CL_TOY_ALIAS" value="CL_TOY_NAME"/>
    <enum name="CL_TOY_HIGH" bitpos="40"/>
    <enum name="CL_TOY_SHIFTED" value="(1 &lt;&lt; 3)"/>
    <enum name="CL_TOY_END" value="((cl_toy_flags)0 - 1)"/>
    <enum name="CL_TOY_WHOLE" value="SIZE_MAX"/>
  </enums>
  <commands>
    <command>
      <proto><type>cl_toy</type> <name>clCreateToy</name></proto>
      <param><type>cl_toy_flags</type> <name>flags</name></param>
      <param>const <type>char</type>** <name>names</name></param>
      <param>void (CL_CALLBACK* <name>notify</name>)(cl_int a, void* b)</param>
      <param><type>cl_int</type>* <name>errcode_ret</name></param>
    </command>
    <command>
      <proto><type>cl_int</type> <name>clShakeToyEXT</name></proto>
      <param><type>cl_toy</type> <name>toy</name></param>
      <param><type>size_t</type> <name>times</name>[]</param>
    </command>
    <command>
      <proto><type>void</type>* <name>clFindToy</name></proto>
      <param>const <type>char</type>* <name>name</name></param>
    </command>
  </commands>
  <feature number="1.0"><require><command name="clFindToy"/></require></feature>
  <feature number="2.1"><require><command name="clCreateToy"/></require></feature>
</registry>`;

const registry = parseRegistry(xml);

/** The value of the object that a generated module exports under `name`. */
function exported(module, name) {
  const [, literal] = new RegExp(
    `export const ${name}\\b[^=]*= ({.*?\\n})(?: as const)?;`,
    's',
  ).exec(module);
  return new Function(`return ${literal}`)();
}

describe('the generator', () => {
  test('evaluates integer constants, and takes bigints only where numbers fall short', () => {
    const module = constantsModule(registry);
    expect(exported(module, 'CL')).toEqual({
      BROKEN_TOY: -7,
      LABEL_SIZE: 16,
      TOY_NAME: 0x10ab,
      TOY_ALIAS: 0x10ab,
      TOY_HIGH: 2 ** 40,
      TOY_SHIFTED: 8,
      TOY_END: -1,
      TOY_WHOLE: 2n ** 64n - 1n,
    });
    expect(exported(module, 'statuses')).toEqual({ CL_BROKEN_TOY: -7 });
  });

  test('follows typedefs, and finds where each function has its status and since when', () => {
    expect(exported(functionsModule(registry), 'signatures')).toEqual({
      clCreateToy: ['void *', ['uint64', 'str *', 'void *', 'void *'], 'parameter', 2.1],
      clShakeToyEXT: ['int32', ['void *', 'void *'], 'result'],
      clFindToy: ['void *', ['str'], 'none', 1],
    });
  });

  test('types functions with branded handles, and without their status', () => {
    const module = functionsModule(registry);
    expect(module.match(/readonly cl\w+:.*/g)).toEqual([
      'readonly clCreateToy: (flags: number | bigint, names: readonly string[] | null, notify: Pointer) => cl_toy;',
      'readonly clShakeToyEXT: (toy: cl_toy, times: Pointer) => void;',
      'readonly clFindToy: (name: string | Pointer) => bigint | null;',
    ]);
    expect(module).toContain("import type { cl_toy } from './handles.js'");
    expect(handlesModule(registry).match(/Handle<.*>/g)).toEqual([
      "Handle<'cl_toy'>",
      "Handle<'cl_box'>",
    ]);
  });

  test('writes structs with arrays, nested structs and unions', () => {
    expect(exported(structsModule(registry), 'structs')).toEqual({
      cl_label: { text: 'char[16]' },
      cl_toy_desc: { label: 'cl_label', sizes: 'void *', newer: 'void *' },
    });
  });

  test('stops at a type that it does not know', () => {
    const strange = parseRegistry(xml.replace('uint64_t', 'quad_t'));
    expect(() => functionsModule(strange)).toThrow('unknown type quad_t');
  });

  test('asks for the registry when it is given none', async () => {
    const { code, stderr } = await runNode(['--import=tsx', 'scripts/generate/main.ts']);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('cl.xml') });
  });
});
